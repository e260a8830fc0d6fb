"""Blocked Gibbs sampling: all true labels given the parameters, then the parameters given the labels."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from bayescrowd.arrays import Floats, draw_categorical
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import GibbsSteps
from bayescrowd.progress import Progress


def run_gibbs(
    steps: GibbsSteps, start: Floats, record: Record, *, tune: int, rng: np.random.Generator, progress: bool
) -> None:
    """Fill a record from chains that run side by side, each from its own labels drawn from ``start``."""
    stop = threading.Event()
    counter = Progress("Sampling", record.n_chains * (tune + record.n_draws), shown=progress)

    def run_chain(chain: int, rng: np.random.Generator) -> None:
        probabilities = start
        for draw in range(-tune, record.n_draws):
            if stop.is_set():
                return
            params = steps.gibbs_step(draw_categorical(probabilities, rng), rng)
            expectation = steps.e_step(params)
            probabilities = expectation.probabilities
            if draw >= 0:
                record.add(chain, draw, params, expectation)
            counter.advance()

    warm_up, *generators = rng.spawn(1 + record.n_chains)
    with counter, ThreadPoolExecutor(min(record.n_chains, os.cpu_count() or 1)) as pool:
        # Kernels compile on their first call. Only in this thread can Ctrl-C interrupt that.
        steps.gibbs_step(draw_categorical(start, warm_up), warm_up)
        try:
            pending = {pool.submit(run_chain, *job) for job in enumerate(generators)}
            while pending:
                finished, pending = wait(pending, timeout=0.2)  # Windows cannot interrupt an endless wait.
                for chain in finished:
                    chain.result()
        finally:
            stop.set()
