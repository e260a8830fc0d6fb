"""What the routes of numbers, tags and whole rankings share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.priors import JointNormal, Normal
from bayescrowd.core.route import Route
from bayescrowd.inference import diagnostics
from bayescrowd.inference.coordinates import Whitened, Whitening
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.inference.lbfgs import ascend, iterates
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate
from bayescrowd.support.arrays import Codes, Floats, Params, flatten, flatten_as, log_mean, split
from bayescrowd.support.progress import Progress

_REDUCTION = 0.01  # Of the gradient, in an M step.
_ROUNDING = 1e-3  # Where rounding ends a climb, this scaled gradient is small enough.


class RowRoute(Route):
    """A route on `Rows`, with what the functions of a fit ask of it."""

    unit = "task"

    @abstractmethod
    def statistics(self, answers: np.ndarray) -> dict[str, float]:
        """Return what a check compares between real and replicated answers, which are coded as ``votes`` is."""

    def predictive(self, data: Any, draws: Sequence[Params]) -> Floats:
        whole = type(self)(self.model, data, self.posterior)
        return log_mean(whole.log_likelihood(params) - self.log_likelihood(params) for params in draws)

    def replicas(self, codes: Codes) -> xr.DataArray:
        return trees.labelled("answer", codes, ("draw", *trees.ANSWER_DIMS)[: codes.ndim], self.coords)

    def diagnose(self, record: Record, draws: Mapping[str, Floats], expected: Floats | None) -> Diagnostics:
        return diagnostics.check_chains(draws, record.sampler_stats.get("diverging"), [])

    def holds(self, graph: Any) -> bool:
        own = self.model.graph_route(self.data, self.posterior).graph.model.data_vars
        shared = [x for x in own if x.name in graph.named_vars and not x.name.startswith("prior_")]
        return all(np.array_equal(graph[x.name].get_value(), x.get_value()) for x in shared)

    def working_size(self) -> int:
        return 20 * self.data.codes["votes"].size


class NormalRoute(RowRoute):
    """A compiled route whose free variables all have Normal priors. It needs only the likelihood and its gradient."""

    @property
    @abstractmethod
    def priors(self) -> dict[str, Normal]: ...

    @abstractmethod
    def likelihood(self, params: Params, weights: Floats | None = None) -> tuple[float, Params]:
        """Return the log-likelihood and its gradient or, given what is summed out, their expectations."""

    @abstractmethod
    def information(self) -> Params:
        """Return the likelihood's rough curvature in each entry."""

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        density = NormalDensity(self, probabilities)
        start = params or {name: prior.mean for name, prior in self.priors.items()}
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            top = ascend(density, flatten(density.unconstrain(start)), self._curvature, _REDUCTION)
        return density.constrain(top)

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Take EM's first step, which picks the mode, and then climb the density itself."""
        density, objective = NormalDensity(self, None), []
        # The norm is about the distance to the mode in posterior sds, and ``tol`` is a share of that for each vote.
        goal = max(options.tol, min(options.tol * self.data.n_votes, 10 * _ROUNDING))
        with Progress("Fitting by EM") as counter, np.errstate(all="ignore"):
            for point, value, norm in iterates(density, flatten(self.m_step(start)), self._curvature):  # noqa: B007
                objective.append(value)
                counter.advance()
                if norm <= goal or len(objective) == options.max_iter:
                    break
        return Estimate(density.constrain(point), objective, norm <= max(goal, _ROUNDING))

    def log_prior(self, params: Params) -> float:
        return sum(prior.log_density(params[name]) for name, prior in self.priors.items())

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {name: prior.draw(rng) for name, prior in self.priors.items()}

    def posterior_density(self, params: Params) -> Whitened:
        return Whitened(NormalDensity(self, None), params, Whitening(self._curvature))

    @cached_property
    def _curvature(self) -> Floats:
        information = self.information()
        shapes = {name: prior.mean.shape for name, prior in self.priors.items()}
        return flatten_as({name: information[name] + (x.precision or 1e-3) for name, x in self.priors.items()}, shapes)


class NormalDensity:
    """Such a route's log density, as a function of one flat vector."""

    def __init__(self, route: NormalRoute, weights: Floats | None) -> None:
        self._route, self._weights, self._prior = route, weights, JointNormal(route.priors)
        self.shapes = self._prior.shapes

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        value, gradient = self._route.likelihood(split(vector, self.shapes), self._weights)
        return self._prior.added(vector, value, flatten({name: gradient[name] for name in self.shapes}))

    def unconstrain(self, params: Params) -> Params:
        return {name: params[name] for name in self.shapes}

    def constrain(self, vector: Floats) -> Params:
        return split(vector.copy(), self.shapes)
