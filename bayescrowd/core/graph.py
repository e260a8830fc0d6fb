"""The parts that every model's PyMC graph shares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.ids import as_coordinate
from bayescrowd.core.tree import Dims
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, listing

Tensor = Any
Priors = Mapping[str, Any]


class Graph:
    """A PyMC model under construction. It holds its arrays as ``pm.Data``, so compiled code fits any shape."""

    def __init__(self, coords: Mapping[str, pd.Index], dims: Dims, priors: Priors) -> None:
        self.pm = import_pymc()
        self.dims, self._priors = dims, priors
        self._replaceable: list[str] = []
        self.model = self.pm.Model(coords={dim: as_coordinate(index) for dim, index in coords.items()}, model=None)

    def prior(self, name: str, default: Callable[[], Tensor]) -> Tensor:
        """Add a named variable: the user's replacement if there is one, and else what ``default`` returns."""
        self._replaceable.append(name)
        if name not in self._priors:
            return self.report(name, default())
        prior, dims = self._priors[name], self.dims[name]
        if callable(prior):
            variable = prior(name, dims=dims)
        elif hasattr(getattr(getattr(prior, "owner", None), "op", None), "ndim_supp"):
            variable = self.model.register_rv(self._expanded(name, prior), name, dims=dims)
        else:
            raise DataError(
                f"the prior for {name!r} must be a distribution such as pm.Dirichlet.dist(...), or a function "
                f"prior(name, dims) that returns the variable, not a {type(prior).__name__}."
            )
        self._check_shape(name, variable)
        return self.report(name, variable)

    def dirichlet(self, name: str, concentration: np.ndarray) -> Tensor:
        """Add probability vectors along a variable's last dimension."""
        if concentration.shape[-1] == 1:
            return self.constant(name, np.ones_like(concentration))
        dims = self.dims[name]
        return self.pm.Dirichlet(name, self.pm.Data(f"{name}_concentration", concentration, dims=dims), dims=dims)

    def constant(self, name: str, value: np.ndarray) -> Tensor:
        """Add the value of a variable that is not learned."""
        return self.pm.Data(f"fixed_{name}", value, dims=self.dims[name])

    def report(self, name: str, value: Tensor) -> Tensor:
        """Make sure that a trace records a quantity under its name."""
        if name in self.model.named_vars:
            return value
        return self.pm.Deterministic(name, value, dims=self.dims[name])

    def finished(self) -> Any:
        """Return the PyMC model, once every replacement has found its place."""
        if unknown := [name for name in self._priors if name not in self._replaceable]:
            raise DataError(f"the model has no prior {listing(unknown)}; it has {listing(self._replaceable)}.")
        return self.model

    def _shape(self, dims: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(len(self.model.coords[dim]) for dim in dims)

    def _expanded(self, name: str, distribution: Tensor) -> Tensor:
        """Return a copy of a distribution, repeated along the leading dimensions that it lacks."""
        from pymc.distributions.shape_utils import change_dist_size

        shape, found = self._shape(self.dims[name]), _shape_of(distribution)
        if len(found) > len(shape) or any(
            n not in (1, size) for n, size in zip(found[::-1], shape[::-1], strict=False)
        ):
            self._check_shape(name, distribution)
        return change_dist_size(distribution, shape[: len(shape) - distribution.owner.op.ndim_supp])

    def _check_shape(self, name: str, variable: Tensor) -> None:
        dims = self.dims[name]
        found = _shape_of(variable) if hasattr(variable, "owner") else None
        if found != self._shape(dims):
            raise DataError(
                f"the prior for {name!r} must return a variable with dims {dims} and shape {self._shape(dims)}, "
                f"but gave {found or type(variable).__name__}."
            )


def _shape_of(variable: Tensor) -> tuple[int, ...]:
    return tuple(variable.shape.eval(mode="FAST_COMPILE").tolist())
