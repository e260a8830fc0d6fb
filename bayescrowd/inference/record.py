"""Keeping posterior draws within a memory budget."""

import math
from collections.abc import Iterator

import numpy as np

from bayescrowd.arrays import Floats, Params
from bayescrowd.inference.steps import Expectation, Steps
from bayescrowd.progress import Progress

DRAWS = 1000
MEMORY_BUDGET_MB = 512


class Trace:
    """The draws of one variable: all of them, or every ``stride``-th with running moments of all."""

    def __init__(self, shape: tuple[int, ...], n_chains: int, n_draws: int, budget_mb: float) -> None:
        affordable = max(1, budget_mb * 1e6 // (8 * n_chains * max(1, math.prod(shape))))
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

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation over all the draws of a thinned variable."""
        variance = (self._squares / self._n_draws).mean(axis=0) + self._mean.var(axis=0)
        return self._mean.mean(axis=0), np.sqrt(variance)


class Record:
    """What is kept of a run, whichever sampler makes it. Each chain may be filled by its own thread."""

    def __init__(self, steps: Steps, example: Params, n_chains: int, n_draws: int, budget_mb: float) -> None:
        self.steps, self.n_chains, self.n_draws = steps, n_chains, n_draws
        self.relabel = True  # Only under the model's own priors may a draw's classes be renamed.
        probabilities = steps.e_step(example).probabilities
        self.traces = {
            name: Trace(np.shape(value), n_chains, n_draws, budget_mb)
            for name, value in steps.reported(example, probabilities).items()
        }
        self.log_density = np.empty((n_chains, n_draws))
        self.sampler_stats: dict[str, np.ndarray] = {}
        self._probability_sums = np.zeros((n_chains, *probabilities.shape))

    def add(self, chain: int, draw: int, params: Params, expectation: Expectation, rng: np.random.Generator) -> None:
        if self.relabel:
            params, expectation = self.steps.relabelled(params, expectation)
        for name, value in self.steps.reported(params, expectation.probabilities, rng).items():
            self.traces[name].add(chain, draw, value)
        self.log_density[chain, draw] = self.steps.log_density(params, expectation)
        self._probability_sums[chain] += expectation.probabilities

    def fill(self, draws: Iterator[Params], *, progress: bool) -> None:
        """Add draws that were made elsewhere, chain after chain."""
        rng = np.random.default_rng(0)
        with Progress("Averaging over draws", self.n_chains * self.n_draws, shown=progress) as counter:
            for (chain, draw), params in zip(np.ndindex(self.n_chains, self.n_draws), draws, strict=True):
                self.add(chain, draw, params, self.steps.e_step(params), rng)
                counter.advance()

    @property
    def chain_probabilities(self) -> Floats:
        """Each chain's class probabilities, averaged over its draws rather than counted from sampled labels."""
        return self._probability_sums / self.n_draws
