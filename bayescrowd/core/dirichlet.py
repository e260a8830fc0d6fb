"""Priors on probabilities."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayescrowd.core.graph import Graph, Tensor
from bayescrowd.support.arrays import Floats


class Dirichlet:
    """Pseudo-counts on a flat prior, along the last axis. No concentration is under 1, so a mode exists."""

    def __init__(self, pseudo_counts: Floats) -> None:
        self.pseudo_counts = pseudo_counts
        self.concentration, self._all_count = 1 + pseudo_counts, pseudo_counts.all()
        self.log_constant = _sum_log_gamma(self.concentration.sum(axis=-1)) - _sum_log_gamma(self.concentration)

    def log_density(self, value: Floats) -> float:
        """Return the log density, summed over all the vectors."""
        logs = np.log(value if self._all_count else np.where(self.pseudo_counts > 0, value, 1.0))
        return self.log_constant + float((self.pseudo_counts * logs).sum())


@dataclass(frozen=True)
class Beta:
    """Imagined or counted successes and failures on a flat prior, for each of several probabilities."""

    successes: Floats
    failures: Floats

    @property
    def mode(self) -> Floats:
        return self.successes / (self.successes + self.failures)

    @property
    def information(self) -> Floats:
        """The log density's curvature in the log odds, at the mode."""
        return self.mode * self.failures

    def updated(self, successes: Floats, failures: Floats) -> Self:
        return type(self)(self.successes + successes, self.failures + failures)

    def define(self, graph: Graph, name: str) -> Tensor:
        """Add a variable with this prior to a graph, unless the user has replaced it."""
        pm, dims = graph.pm, graph.dims[name]

        def variable() -> Tensor:
            alpha = pm.Data(f"{name}_alpha", 1 + self.successes, dims=dims)
            return pm.Beta(name, alpha, pm.Data(f"{name}_beta", 1 + self.failures, dims=dims), dims=dims)

        return graph.prior(name, variable)

    def log_density(self, value: Floats) -> float:
        return self._dirichlet.log_density(np.stack([value, 1 - value], axis=-1))

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.beta(1 + self.successes, 1 + self.failures))

    @cached_property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(np.stack([self.successes, self.failures], axis=-1))


def log_polya(tallies: np.ndarray, concentration: Floats) -> Floats:
    """Return the log probability of each row's answers, in one order, if their chances are drawn from a Dirichlet."""
    from scipy.special import gammaln

    of_labels, total = (
        (gammaln(tallies + concentration) - gammaln(concentration)).sum(axis=1),
        concentration.sum(axis=-1),
    )
    return of_labels - gammaln(tallies.sum(axis=1) + total) + gammaln(total)


def _sum_log_gamma(values: Floats) -> float:
    # Priors hold few distinct values, and importing SciPy would take longer than most fits.
    distinct, counts = np.unique(values, return_counts=True)
    return float(sum(count * math.lgamma(value) for value, count in zip(distinct, counts, strict=True)))
