"""Running a sampler's chains side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import numpy as np

POLL_SECONDS = 0.2  # Windows cannot interrupt an endless wait.

Chain = Callable[[int, np.random.Generator, Event], None]


def run_chains(run_chain: Chain, generators: Sequence[np.random.Generator], *, parallel: bool = True) -> None:
    """Run a chain for each generator. On Ctrl-C, or if one fails, the event tells the others to return."""
    stop = Event()
    with ThreadPoolExecutor(min(len(generators), os.cpu_count() or 1) if parallel else 1) as pool:
        try:
            pending = {pool.submit(run_chain, chain, rng, stop) for chain, rng in enumerate(generators)}
            while pending:
                finished, pending = wait(pending, timeout=POLL_SECONDS)
                for chain in finished:
                    chain.result()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
