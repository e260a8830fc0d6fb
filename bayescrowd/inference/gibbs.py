"""Blocked Gibbs sampling: all true labels given the parameters, then the parameters given the labels."""

from threading import Event

import numpy as np

from bayescrowd.arrays import Floats, draw_categorical
from bayescrowd.inference.chains import run_chains
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import GibbsSteps
from bayescrowd.progress import Progress


def run_gibbs(
    steps: GibbsSteps, start: Floats, record: Record, *, tune: int, rng: np.random.Generator, progress: bool
) -> None:
    """Fill a record from chains that run side by side, each from its own labels drawn near ``start``."""
    counter = Progress("Sampling", record.n_chains * (tune + record.n_draws), shown=progress)
    beliefs, first = steps.first_beliefs(start), steps.m_step(start)

    def run_chain(chain: int, rng: np.random.Generator, stop: Event) -> None:
        probabilities, params = beliefs, first
        for draw in range(-tune, record.n_draws):
            if stop.is_set():
                return
            params = steps.gibbs_step(draw_categorical(probabilities, rng), params, rng)
            expectation = steps.e_step(params)
            probabilities = expectation.probabilities
            if draw >= 0:
                record.add(chain, draw, params, expectation, rng)
            counter.advance()

    warm_up, *generators = rng.spawn(1 + record.n_chains)
    with counter:
        # Kernels compile on their first call. Only in this thread can Ctrl-C interrupt that.
        steps.gibbs_step(draw_categorical(start, warm_up), first, warm_up)
        run_chains(run_chain, generators)
