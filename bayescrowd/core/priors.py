"""The priors of the compiled routes: their densities, gradients and draws, without PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

from bayescrowd.support.arrays import Floats, Params, flatten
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

    def log_density(self, value: Floats) -> tuple[float, Floats]:
        """Return the log density of the whole array, and its gradient."""
        deviation = self.mean - value
        return self._log_density(deviation, value.size), self.precision * deviation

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

    def log_density(self, value: Floats) -> tuple[float, Floats]:
        deviation = value.mean() - value
        return self._log_density(deviation, value.size - 1), self.precision * deviation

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

    def log_density(self, value: Floats) -> tuple[float, Floats]:
        if not 0 <= value < self.upper:  # A draw from a user's own graph.
            return -np.inf, np.zeros(())
        return float(np.log(2 * (self.upper - value) / self.upper**2)), 1 / (value - self.upper)

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.triangular(0, 0, self.upper))


Prior = Normal | Ramp


class JointNormal:
    """Several `Normal` priors as one, on their variables' entries in one flat vector."""

    def __init__(self, priors: Mapping[str, Normal]) -> None:
        self.shapes = {name: prior.mean.shape for name, prior in priors.items()}
        self._means = flatten({name: prior.mean for name, prior in priors.items()})
        self._precisions = flatten({name: np.full(prior.mean.shape, prior.precision) for name, prior in priors.items()})
        self._peak = sum(prior.log_density(prior.mean)[0] for prior in priors.values())

    def added(self, vector: Floats, value: float, gradient: Params) -> tuple[float, Floats]:
        """Add the priors to a log-likelihood and its gradient."""
        flat = flatten({name: gradient[name] for name in self.shapes})
        return value + self._peak + _add_pull(flat, vector, self._means, self._precisions), flat


@kernel
def _add_pull(gradient: Floats, vector: Floats, means: Floats, precisions: Floats) -> float:
    squares = 0.0
    for n in range(len(vector)):
        gradient[n] += precisions[n] * (means[n] - vector[n])
        squares += precisions[n] * (means[n] - vector[n]) ** 2
    return -squares / 2


def add_priors(priors: Mapping[str, Prior], params: Params, value: float, gradient: Params) -> tuple[float, Params]:
    """Add the priors to a log-likelihood and its gradient."""
    total = {}
    for name, prior in priors.items():
        log_density, pull = prior.log_density(params[name])
        value, total[name] = value + log_density, gradient[name] + pull
    return value, total


def log_polya(tallies: Floats, concentration: Floats) -> Floats:
    """Return the log probability of each row's answers, in one order, if their chances are drawn from a Dirichlet."""
    of_labels, total = (
        (gammaln(tallies + concentration) - gammaln(concentration)).sum(axis=1),
        concentration.sum(axis=-1),
    )
    return of_labels - gammaln(tallies.sum(axis=1) + total) + gammaln(total)
