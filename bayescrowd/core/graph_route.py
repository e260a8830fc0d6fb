"""The route that needs nothing but the graph."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph
from bayescrowd.core.ids import as_index
from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.route import Route
from bayescrowd.inference.coordinates import Target, Whitened, Whitening
from bayescrowd.inference.graph import Density, Function, by_name, initial_point, is_flat, log_densities
from bayescrowd.inference.map import Mode, curvature, learned_scales, without_mode
from bayescrowd.inference.steps import Estimate, Expectation
from bayescrowd.support.arrays import Dims, Floats, Params, Tensor
from bayescrowd.support.errors import DataError, NoModeError, listing

# With fewer numbers in memory, MAP ends sooner on NumPy than a first compilation of the graph would.
_WORTH_COMPILING = 500_000


class GraphRoute(Route):
    """Parameters are the graph's free variables, and a fit holds its deterministic ones too."""

    method = "map"

    @property
    @abstractmethod
    def graph(self) -> Graph: ...

    @cached_property
    def dims(self) -> Dims:
        """An axis that ``define`` left unnamed is called as PyMC would call it."""
        named = self.graph.model.named_vars_to_dims
        dims = {name: (*named.get(name, ()), *[None] * x.ndim)[: x.ndim] for name, x in self._example.items()}
        return {name: tuple(dim or f"{name}_dim_{n}" for n, dim in enumerate(axes)) for name, axes in dims.items()}

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        coords = {dim: as_index(ids) for dim, ids in self.graph.model.coords.items() if ids is not None}
        coords |= self.graph.coords
        for name, example in self._example.items():
            for dim, size in zip(self.dims[name], example.shape, strict=True):
                if len(coords.setdefault(dim, pd.RangeIndex(size))) != size:
                    raise DataError(
                        f"{type(self.model).__name__}.define gives {name!r} {size} entries along {dim!r}, which has "
                        f"{len(coords[dim])}; correct its shape or its dims."
                    )
        return coords

    def function(self, outputs: Mapping[str, Tensor], **inputs: Tensor) -> Function:
        """Return quantities of the graph as a function of the parameters and of any further ``inputs``."""
        return Function(outputs, by_name(self.graph.model.free_RVs) | inputs)

    def e_step(self, params: Params) -> Expectation:
        return Expectation(**self._e_step(params))

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        return self._mode.m_step(probabilities, params or self._initial)

    def log_priors(self, params: Params) -> Params:
        """Return the log density of each variable but the votes."""
        return self._log_priors(params)

    def log_prior(self, params: Params) -> float:
        return float(sum(self.log_priors(params).values()))

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        return {name: params[name] for name in self._initial} | self._deterministics(params)

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return self._prior({}, rng)

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Return the mode. Chains only start from it, so for a posterior any learned scale is held at its start."""
        self.graph.require_continuous()
        if not self.posterior:
            self._require_mode()
        fast = self.model.fast_route(self.data)

        def runaway(params: Params) -> str | None:
            return fast and fast.runaway(params | self.reported(params, start))

        return self._mode.search(self, start, options.max_iter, options.tol, runaway)

    def posterior_density(self, params: Params) -> Whitened:
        is_own = params.keys() == self._initial.keys()
        density = self._density if is_own else Density(self.graph, params, jacobian=True, compiled=True)
        information = curvature(density, params, self.e_step(params).probabilities)
        return Whitened(density, params, Whitening.of(information, density.shapes))

    def local_density(self, params: Params) -> tuple[Target, Params]:
        return self._density, curvature(self._density, params, self.e_step(params).probabilities)

    def _require_mode(self) -> None:
        name = self.model.describe()
        if self._scales:
            raise NoModeError(
                f"{name} learns the scale {listing(self._scales)}, and a point estimate of a scale with its effects "
                "collapses or explodes. Use sample(), or give the scale a fixed value."
            )
        if infinite := without_mode(self.graph.model, self._initial):
            raise NoModeError(
                f"{name} has no point estimate, since the prior of {listing(infinite)} has a concentration under 1 and "
                "so is infinite at 0. Use sample(), or raise the concentration."
            )

    @cached_property
    def _initial(self) -> Params:
        return initial_point(self.graph.model)

    @cached_property
    def _example(self) -> Params:
        return self._initial | self.function(by_name(self.graph.model.deterministics))(self._initial)

    @cached_property
    def _scales(self) -> list[str]:
        return learned_scales(self.graph, self._initial, self.dims)

    @cached_property
    def _density(self) -> Density:
        """For a posterior it has the Jacobian, which keeps the chains' start clear of any bound."""
        compiled = self.posterior or self.working_size() > _WORTH_COMPILING
        return Density(self.graph, self._initial, jacobian=self.posterior, compiled=compiled)

    @cached_property
    def _mode(self) -> Mode:
        return Mode(self._density, self._scales)

    @cached_property
    def _e_step(self) -> Function:
        return self.function(dict(zip(Expectation._fields, self.graph.expectation(self.graph.log_terms), strict=True)))

    @cached_property
    def _log_priors(self) -> Function:
        return self.function({name: term for name, term in log_densities(self.graph.model).items() if name != "votes"})

    @cached_property
    def _deterministics(self) -> Function:
        return self.function(by_name(self.graph.model.deterministics))

    @cached_property
    def _prior(self) -> Function:
        model = self.graph.model
        if names := list(by_name([*filter(is_flat, model.free_RVs), *model.potentials])):
            raise DataError(f"nothing can be drawn from a prior with {listing(names)}; use proper distributions only.")
        return Function(by_name(model.free_RVs), {})

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.model, self.data, self.posterior)
