"""Running a sampler's chains side by side."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Event
from typing import NamedTuple

import numpy as np

from bayescrowd.inference import jobs
from bayescrowd.inference.record import Kept, Record
from bayescrowd.support.arrays import Params
from bayescrowd.support.progress import Progress

Statistics = dict[str, np.ndarray]


class Run(NamedTuple):
    """One chain's share of the work."""

    record: Record
    chain: int
    rng: np.random.Generator
    counter: Progress
    stop: Event  # Set on Ctrl-C, or if another chain fails.

    def add(self, draw: int, params: Params) -> None:
        self.record.add(self.chain, draw, params, self.record.steps.e_step(params), self.rng)


Sampler = Callable[[Run], Statistics]


def run_chains(sampler: Sampler, record: Record, generators: Sequence[np.random.Generator], counter: Progress) -> None:
    """Fill a record with a chain for each generator. The draws are the same wherever the chains run."""
    stop = _Stop()
    if jobs.is_local():
        local = [partial(sampler, Run(record, chain, rng, counter, stop)) for chain, rng in enumerate(generators)]
        statistics = list(jobs.results(local, stop=stop.set))
    else:
        statistics, sent = [], [partial(_run_apart, sampler, record.for_one_chain, rng, stop) for rng in generators]
        for chain, (kept, of_chain) in enumerate(jobs.results(sent, stop=stop.set)):
            record.adopt(chain, kept)
            statistics.append(of_chain)
            counter.advance((counter.total or 0) // len(sent))
    record.sampler_stats = {name: np.stack([each[name] for each in statistics]) for name in statistics[0]}


class _Stop(Event):
    """An event that reaches any thread. Another process gets one that is never set."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Stop, ()


def _run_apart(
    sampler: Sampler, blank: Callable[[], Record], rng: np.random.Generator, stop: Event
) -> tuple[Kept, Statistics]:
    record = blank()
    statistics = sampler(Run(record, 0, rng, Progress(""), stop))
    return record.kept, statistics
