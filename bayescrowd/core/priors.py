"""Priors on real-valued parameters, each as a graph's variable, a density with its gradient, and a draw."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayescrowd.core.graph import Graph, Tensor
from bayescrowd.support.arrays import Floats, Params, flatten
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, load, spread, store, total


@dataclass(frozen=True)
class Normal:
    """Independent Normal priors on the entries of an array. An infinite ``sd`` makes them flat."""

    mean: Floats
    sd: float

    @property
    def precision(self) -> float:
        return self.sd**-2

    def define(self, graph: Graph, name: str) -> Tensor:
        """Add a variable with this prior to a graph, unless the user has replaced it."""
        return graph.prior(name, lambda: self._variable(graph, name))

    def log_density(self, value: Floats) -> tuple[float, Floats]:
        """Return the log density of the whole array, and its gradient."""
        deviation = self.mean - value
        return self._log_density(deviation, value.size), self.precision * deviation

    def draw(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.normal(self.mean, self.sd))

    def _variable(self, graph: Graph, name: str) -> Tensor:
        pm, dims = graph.pm, graph.dims[name]
        if not self.precision:
            return pm.Flat(name, dims=dims)
        return pm.Normal(name, pm.Data(f"{name}_mean", self.mean, dims=dims), self._sd(graph, name), dims=dims)

    def _sd(self, graph: Graph, name: str) -> Tensor:
        return graph.pm.Data(f"{name}_sd", float(self.sd))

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

    def _variable(self, graph: Graph, name: str) -> Tensor:
        pm, dims = graph.pm, graph.dims[name]
        if not self.precision:
            return pm.Flat(name, dims=dims, default_transform=pm.distributions.transforms.ZeroSumTransform([-1]))
        return pm.ZeroSumNormal(name, self._sd(graph, name), dims=dims)


@dataclass(frozen=True)
class Ramp:
    """A number whose density falls in a straight line, from its peak at 0 to nothing at ``upper``."""

    upper: float
    precision = 0.0

    @property
    def mean(self) -> Floats:
        return np.asarray(self.upper / 3)

    def define(self, graph: Graph, name: str) -> Tensor:
        return graph.prior(name, lambda: graph.pm.Triangular(name, lower=0, c=0, upper=self.upper))

    def log_density(self, value: Floats) -> tuple[float, Floats]:
        if not 0 <= value < self.upper:  # A draw under a user's own prior.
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
    squares = spread(0.0)
    for n in range(0, len(vector), WIDTH):
        deviation = load(means, n) - load(vector, n)
        pull = load(precisions, n) * deviation
        store(gradient, n, load(gradient, n) + pull)
        squares += pull * deviation
    return -total(squares) / 2


def with_priors(priors: Mapping[str, Prior], params: Params, value: float, gradient: Params) -> tuple[float, Params]:
    """Add the priors to a log-likelihood and its gradient."""
    total = {}
    for name, prior in priors.items():
        log_density, pull = prior.log_density(params[name])
        value, total[name] = value + log_density, gradient[name] + pull
    return value, total
