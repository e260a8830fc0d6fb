"""Keeping posterior draws within a memory budget."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.inference.steps import Expectation, Steps
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.progress import Progress


class Trace:
    """The draws of one variable: all of them, or every ``stride``-th with running moments of all."""

    def __init__(self, shape: tuple[int, ...], n_chains: int, n_draws: int, mb_per_chain: float) -> None:
        affordable = max(1, mb_per_chain * 1e6 // (8 * max(1, math.prod(shape))))
        # Strides are powers of two, so that the sparsest variable's draws are kept for all the others too.
        self.stride = 1
        while -(-n_draws // self.stride) > affordable:
            self.stride *= 2
        self.draws = np.arange(0, n_draws, self.stride)
        self.values = np.empty((n_chains, len(self.draws), *shape))
        self._n_draws = n_draws
        self._mean, self._squares = np.zeros((2, n_chains if self.stride > 1 else 0, *shape))

    def add(self, chain: int, draw: int, value: Floats) -> None:
        if draw % self.stride == 0:
            self.values[chain, draw // self.stride] = value
        if self.stride > 1:
            deviation = value - self._mean[chain]
            self._mean[chain] += deviation / (draw + 1)
            self._squares[chain] += deviation * (value - self._mean[chain])

    def adopt(self, chain: int, other: Self) -> None:
        """Take over the draws of a trace of one chain."""
        self.values[chain] = other.values[0]
        if self.stride > 1:
            self._mean[chain], self._squares[chain] = other._mean[0], other._squares[0]

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation over all the draws of a thinned variable."""
        variance = (self._squares / self._n_draws).mean(axis=0) + self._mean.var(axis=0)
        return self._mean.mean(axis=0), np.sqrt(variance)


class Kept(NamedTuple):
    """A record's arrays, without the votes and the model."""

    traces: dict[str, Trace]
    log_density: Floats
    probability_sums: Floats


class Record:
    """What is kept of a run, whichever sampler makes it. Each chain may be filled by its own thread."""

    def __init__(self, steps: Steps, example: Params, n_chains: int, n_draws: int, budget_mb: float) -> None:
        self.steps, self.n_chains, self.n_draws = steps, n_chains, n_draws
        self.relabel = True  # Only under the model's own priors may a draw's classes be renamed.
        probabilities = steps.e_step(example).probabilities
        self.traces = {
            name: Trace(np.shape(value), n_chains, n_draws, budget_mb / n_chains)
            for name, value in steps.reported(example, probabilities).items()
        }
        self.log_density = np.empty((n_chains, n_draws))
        self.sampler_stats: dict[str, np.ndarray] = {}
        self._probability_sums = np.zeros((n_chains, *probabilities.shape))
        self.for_one_chain = partial(Record, steps, example, 1, n_draws, budget_mb / n_chains)

    def add(self, chain: int, draw: int, params: Params, expectation: Expectation, rng: np.random.Generator) -> None:
        if self.relabel:
            params, expectation = self.steps.relabelled(params, expectation)
        variables = self.steps.reported(params, expectation.probabilities, rng)
        for name, value in variables.items():
            self.traces[name].add(chain, draw, value)
        self.log_density[chain, draw] = self.steps.log_density(params, expectation)
        self._probability_sums[chain] += self.steps.conclusion(variables, expectation.probabilities)

    @property
    def kept(self) -> Kept:
        return Kept(self.traces, self.log_density, self._probability_sums)

    def adopt(self, chain: int, kept: Kept) -> None:
        """Take over a chain from a record that `for_one_chain` made."""
        for name, trace in self.traces.items():
            trace.adopt(chain, kept.traces[name])
        self.log_density[chain], self._probability_sums[chain] = kept.log_density[0], kept.probability_sums[0]

    def fill(self, draws: Iterator[Params]) -> None:
        """Add draws that were made elsewhere, chain after chain."""
        rng = np.random.default_rng(0)
        with Progress("Averaging over draws", self.n_chains * self.n_draws) as counter:
            for (chain, draw), params in zip(np.ndindex(self.n_chains, self.n_draws), draws, strict=True):
                self.add(chain, draw, params, self.steps.e_step(params), rng)
                counter.advance()

    @property
    def chain_probabilities(self) -> Floats:
        """Each chain's class probabilities, averaged over its draws rather than counted from sampled labels."""
        return self._probability_sums / self.n_draws
