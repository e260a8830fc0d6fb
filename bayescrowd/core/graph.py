"""What a model's ``define`` is handed, whatever the kind of answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.ids import as_coordinate, as_index
from bayescrowd.inference.graph import Function, by_name, initial_point, using_pytensor
from bayescrowd.support.arrays import Floats, Tensor
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, listing

SMALLEST = 1e-300  # Stands in for a probability of 0, whose log has no gradient.
_ROUNDING = 1e-6
_NO_COINCIDENCE = 12  # A shorter axis may be as long as the tasks or the workers by chance.


class Graph(ABC):
    """A model's PyMC graph on some data. Its arrays are ``pm.Data``, so that compiled code serves every data shape.

    Attributes
    ----------
    model : pymc.Model
        The model inside which ``define`` runs.
    posterior : bool
        False if the graph is for a point estimate, which a learned scale does not have.
    """

    log_terms: Tensor = None

    def __init__(self, story: Any, data: Any, posterior: bool, coords: Mapping[str, pd.Index]) -> None:
        self._owner, self._data, self.posterior, self.coords = story, data, posterior, dict(coords)
        self._priors, self._replaceable = dict(story.replaced_priors), list[str]()
        self.model = import_pymc().Model(coords={dim: as_coordinate(ids) for dim, ids in coords.items()}, model=None)
        with using_pytensor(), self.model:
            self._add_data()
            self.model.register_rv = self._register  # Every named distribution of PyMC's passes through here.
            try:
                story.define(self)
            except KeyError as error:
                if "unknown to the model" not in str(error):
                    raise
                raise self._mistake(f"uses a dim that these data lack; they have {listing(self.coords)}") from error
            del self.model.register_rv
        if self.log_terms is None:
            raise self._mistake("never calls graph.observe, so the model says nothing of the votes; end it with that")
        if unknown := [name for name in self._priors if name not in self._replaceable]:
            raise DataError(f"the model has no prior {listing(unknown)}; it has {listing(self._replaceable)}.")

    def add_dim(self, name: str, ids: Sequence[Any] | pd.Index) -> None:
        """Add a dimension that variables can name in ``dims``.

        Parameters
        ----------
        name
            The name of the dimension.
        ids
            Its coordinates.
        """
        self.coords[name] = as_index(ids)
        self.model.add_coord(name, as_coordinate(self.coords[name]))

    def fixed(self, name: str, value: Floats, *, dims: str) -> Tensor:
        """Add a variable that is not learned, unless ``with_priors`` gives it a prior."""
        pm = import_pymc()
        self._replaceable.append(name)
        if name in self._priors:
            return self._replacement(name, (dims,), value.shape)
        return pm.Deterministic(name, pm.Data(f"fixed_{name}", value, dims=dims), dims=dims)

    def require_continuous(self) -> None:
        """Refuse a variable that has no gradient. PyMC's own samplers can take one."""
        if discrete := self.model.discrete_value_vars:
            raise self._mistake(
                f"has the discrete variable {discrete[0].name!r}; sum it out, as graph.observe does the truth"
            )

    @staticmethod
    def shape_of(variable: Tensor) -> tuple[int, ...]:
        """Return a variable's shape on these data."""
        return tuple(variable.shape.eval(mode="FAST_COMPILE").tolist())

    def expectation(self, log_terms: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-likelihood's derivative in each term, and that of each row of terms: here their mixture."""
        import pytensor.tensor as pt

        peak = log_terms.max(axis=-1, keepdims=True)
        total = (odds := pt.exp(log_terms - peak)).sum(axis=-1, keepdims=True)
        return odds / total, (peak + pt.log(total))[:, 0]

    @abstractmethod
    def _add_data(self) -> None:
        """Add who was asked what."""

    def _mistake(self, problem: str) -> DataError:
        return DataError(f"{type(self._owner).__name__}.define {problem}.")

    def _one_of(self, **arguments: Tensor) -> tuple[str, Tensor]:
        """Return the name and the value of the one argument to ``observe``, among these, that was given."""
        if self.log_terms is not None:
            raise self._mistake("calls graph.observe twice; call it once, for all the votes")
        if len(given := [name for name, value in arguments.items() if value is not None]) != 1:
            raise self._mistake(f"must give graph.observe exactly one of {'=, '.join(arguments)}=")
        return given[0], arguments[given[0]]

    def _checked(self, name: str, value: Tensor, *shapes: Mapping[str, int], sums_to_one: bool = True) -> Tensor:
        """Return the logs of probabilities, once they have passed checks at PyMC's start. A shape names its axes."""
        import pytensor.tensor as pt

        value = pt.as_tensor_variable(value).astype("float64")
        try:
            found = Function({name: value}, by_name(self.model.free_RVs))(initial_point(self.model))[name]
        except (ValueError, IndexError, AssertionError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise self._mistake(f"builds a {name} that cannot be computed on these data ({cause})") from error
        if found.shape not in [tuple(shape.values()) for shape in shapes]:
            wanted = " or ".join(f"({', '.join(shape)}), here {tuple(shape.values())}" for shape in shapes)
            raise self._mistake(f"gives {name} the shape {found.shape}; it must have the shape {wanted}")
        probabilities = np.exp(found) if (is_log := name.startswith("log_")) else found
        if len(strays := probabilities[~((probabilities > -_ROUNDING) & (probabilities < 1 + _ROUNDING))]):
            hint = ", also for ids that it has never seen" * bool(np.isnan(strays[0]))
            raise self._mistake(f"gives {name} a probability of {strays[0]:.3g}; each must lie between 0 and 1{hint}")
        totals = probabilities.sum(axis=-1).ravel()
        if sums_to_one and totals.size and abs(total := totals[np.abs(totals - 1).argmax()] - 1) > _ROUNDING:
            raise self._mistake(
                f"gives {name} a row whose probabilities sum to {1 + total:.6g}; each row must sum to one"
            )
        return value if is_log else pt.log(pt.maximum(value, SMALLEST))

    def _require_dims(self, name: str, *choices: tuple[str, ...]) -> None:
        """Give a variable that the package reads the dims with which it is read, refusing another shape."""
        shape = self.shape_of(self.model[name])
        for dims in choices:
            if shape == tuple(len(self.coords[dim]) for dim in dims):
                self.model.named_vars_to_dims[name] = dims
                return
        raise self._mistake(f"gives {name!r} the shape {shape}, but that name is kept for {choices[0]}; rename it")

    def _register(self, variable: Tensor, name: str, **options: Any) -> Tensor:
        if options.get("observed") is None:
            self._replaceable.append(name)
            if name in self._priors:
                return self._replacement(name, options.get("dims"), self.shape_of(variable))
            shape, dims = self.shape_of(variable), options.get("dims") or ()
            if variable.owner.op.name == "dirichlet" and shape[-1] == 1:  # With one class, there is nothing to learn.
                return import_pymc().Deterministic(name, variable.ones_like(), dims=dims or None).copy()
            for dim, ids in () if dims else self.coords.items():
                if dim in ("task", "worker") and len(ids) in shape and len(ids) >= _NO_COINCIDENCE:
                    raise self._mistake(f"gives {name!r} an entry for each {dim} but no dims; say so with dims={dim!r}")
        return import_pymc().Model.register_rv(self.model, variable, name, **options)

    def _replacement(self, name: str, dims: tuple[str, ...] | None, shape: tuple[int, ...]) -> Tensor:
        """Add the user's prior. A distribution is repeated along the leading dimensions that it lacks."""
        from pymc.distributions.shape_utils import change_dist_size

        if callable(prior := self._priors.pop(name)):
            variable = prior(name, dims=dims)
        else:
            variable, found = prior, self.shape_of(prior)
            if len(found) <= len(shape) and all(n in (1, m) for n, m in zip(found[::-1], shape[::-1], strict=False)):
                expanded = change_dist_size(prior, shape[: len(shape) - prior.owner.op.ndim_supp])
                variable = self._register(expanded, name, dims=dims)
        self._replaceable = list(dict.fromkeys(self._replaceable))
        if (gave := self.shape_of(variable) if hasattr(variable, "owner") else type(variable).__name__) != shape:
            raise DataError(
                f"the prior for {name!r} must return a variable with dims {dims} and shape {shape}, but gave {gave}."
            )
        if name in self.model.named_vars:
            return variable if variable in self.model.free_RVs else variable.copy()
        # PyMC gives what it gets back the printed form of a distribution, so it must get a copy.
        return import_pymc().Deterministic(name, variable, dims=dims).copy()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self._owner, self._data, self.posterior)


def normal(name: str, mean: Any, sd: float | None, dims: str | tuple[str, ...] = ()) -> Tensor:
    """Add a Normal variable to the PyMC model or, if ``sd`` is None, one without a prior."""
    pm = import_pymc()
    if sd is None:
        return pm.Flat(name, dims=dims)
    mean, sd = pm.Data(f"prior_mean_of_{name}", np.asarray(mean, float)), pm.Data(f"prior_sd_of_{name}", float(sd))
    return pm.Normal(name, mean, sd, dims=dims)
