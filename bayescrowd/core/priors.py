"""The priors of the compiled routes: their densities and draws, without PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

from bayescrowd.support.arrays import Floats, flatten
from bayescrowd.support.kernel import kernel


class Dirichlet:
    """Pseudo-counts on a flat prior, along the last axis. No concentration is under 1, so a mode exists."""

    def __init__(self, pseudo_counts: Floats) -> None:
        self.pseudo_counts = pseudo_counts
        self.concentration, self._all_count = 1 + pseudo_counts, pseudo_counts.all()
        self.log_constant = float(gammaln(self.concentration.sum(axis=-1)).sum() - gammaln(self.concentration).sum())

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

    def updated(self, successes: Floats, failures: Floats) -> Self:
        return type(self)(self.successes + successes, self.failures + failures)

    def log_density(self, value: Floats) -> float:
        return self._dirichlet.log_density(np.stack([value, 1 - value], axis=-1))

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.beta(1 + self.successes, 1 + self.failures))

    @cached_property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(np.stack([self.successes, self.failures], axis=-1))


@dataclass(frozen=True)
class Normal:
    """Independent Normal priors on the entries of an array. An infinite ``sd`` makes them flat."""

    mean: Floats
    sd: float

    @property
    def precision(self) -> float:
        return self.sd**-2

    def log_density(self, value: Floats) -> float:
        return self._log_density(self.mean - value, value.size)

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.normal(self.mean, self.sd))

    def quantile(self, z: Floats, *_: object) -> Floats:
        """Return the values that lie ``z`` standard deviations from the mean."""
        return self.mean + self.sd * z

    def _log_density(self, deviation: Floats, n_free: int) -> float:
        constant = n_free * np.log(self.precision / (2 * np.pi)) if self.precision else 0.0
        return float(constant - self.precision * np.vdot(deviation, deviation)) / 2


class ZeroSumNormal(Normal):
    """A Normal vector less its own mean. A vector that does not sum to zero has the density of one that does."""

    def log_density(self, value: Floats) -> float:
        return self._log_density(self.mean + value.mean() - value, value.size - 1)

    def draw(self, rng: np.random.Generator) -> Floats:
        value = super().draw(rng)
        return value - value.mean()


@dataclass(frozen=True)
class Ramp:
    """A number whose density falls in a straight line, from its peak at 0 to nothing at ``upper``."""

    upper: float
    precision = 0.0

    @property
    def mean(self) -> Floats:
        return np.asarray(self.upper / 3)

    def log_density(self, value: Floats) -> float:
        return float(np.log(2 * (self.upper - value) / self.upper**2)) if 0 <= value < self.upper else -np.inf

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.triangular(0, 0, self.upper))


Prior = Normal | Ramp


class JointNormal:
    """Several `Normal` priors as one, on their variables' entries in one flat vector."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self.shapes = {name: prior.mean.shape for name, prior in priors.items()}
        self._means = flatten({name: prior.mean for name, prior in priors.items()})
        self._precisions = flatten({name: np.full(prior.mean.shape, prior.precision) for name, prior in priors.items()})
        self._peak = sum(prior.log_density(prior.mean) for prior in priors.values())

    def added(self, vector: Floats, value: float, gradient: Floats) -> tuple[float, Floats]:
        """Add the priors to a log-likelihood and, in place, to its gradient."""
        return value + self._peak + _add_pull(gradient, vector, self._means, self._precisions), gradient


@kernel
def _add_pull(gradient: Floats, vector: Floats, means: Floats, precisions: Floats) -> float:
    squares = 0.0
    for n in range(len(vector)):
        gradient[n] += precisions[n] * (means[n] - vector[n])
        squares += precisions[n] * (means[n] - vector[n]) ** 2
    return -squares / 2


def log_polya(tallies: Floats, concentration: Floats) -> Floats:
    """Return the log probability of each row's answers, in one order, if their chances are drawn from a Dirichlet."""
    of_labels = (gammaln(tallies + concentration) - gammaln(concentration)).sum(axis=1)
    total = concentration.sum(axis=-1)
    return of_labels - gammaln(tallies.sum(axis=1) + total) + gammaln(total)
