"""The parts that every label model's PyMC graph shares."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.compat import import_pymc, quiet_old_stack
from bayescrowd.data.ids import as_coordinate
from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError, listing
from bayescrowd.results.tree import Dims, dimensions

Tensor = Any
Priors = Mapping[str, Any]


class Graph:
    """A PyMC model under construction. It holds the votes as ``pm.Data``, so compiled code fits any shape."""

    def __init__(self, votes: Votes, dims: Dims, priors: Priors) -> None:
        self.pm = import_pymc()
        self.votes = votes
        self._dims, self._priors = dims, priors
        self._replaceable: list[str] = []
        used = {*votes.coords, *(dim for names in dims.values() for dim in names)}
        coords = {dim: as_coordinate(index) for dim, index in dimensions(votes).items() if dim in used}
        self.model = self.pm.Model(coords={**coords, "vote": np.arange(votes.n_votes)}, model=None)
        with self.model:
            self.task_index = self.pm.Data("task_index", votes.task_codes, dims="vote")
            self.worker_index = self.pm.Data("worker_index", votes.worker_codes, dims="vote")

    def prior(self, name: str, default: Callable[[], Tensor]) -> Tensor:
        """Add a named variable: the user's replacement if there is one, and else what ``default`` returns."""
        self._replaceable.append(name)
        if name not in self._priors:
            return self.report(name, default())
        prior, dims = self._priors[name], self._dims[name]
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
        dims = self._dims[name]
        return self.pm.Dirichlet(name, self.pm.Data(f"{name}_concentration", concentration, dims=dims), dims=dims)

    def normal(self, name: str, mean: np.ndarray, sd: float) -> Tensor:
        """Add independent Normal entries, or flat ones if ``sd`` is infinite."""
        dims = self._dims[name]
        if np.isinf(sd):
            return self.pm.Flat(name, dims=dims)
        return self.pm.Normal(
            name, self.pm.Data(f"{name}_mean", mean, dims=dims), self.pm.Data(f"{name}_sd", float(sd)), dims=dims
        )

    def constant(self, name: str, value: np.ndarray) -> Tensor:
        """Add the value of a variable that is not learned."""
        return self.pm.Data(f"fixed_{name}", value, dims=self._dims[name])

    def report(self, name: str, value: Tensor) -> Tensor:
        """Make sure that a trace records a quantity under its name."""
        if name in self.model.named_vars:
            return value
        return self.pm.Deterministic(name, value, dims=self._dims[name])

    def observe(self, prevalence: Tensor, confusion: Tensor) -> None:
        """Add the votes of workers who each have one response matrix, and the workers' accuracy."""
        self._observe(prevalence, confusion, self.pm.math.log(confusion), self.worker_index)

    def observe_each(self, prevalence: Tensor, log_response: Tensor) -> Tensor:
        """Add votes that each have their own matrix of log P(given label | true label), and what follows from them.

        Returns each task's class probabilities.
        """
        import pytensor.tensor as pt

        # The speck gives a worker without votes a uniform matrix.
        sums = pt.full([self.model.dim_lengths[dim] for dim in self._dims["confusion"]], 1e-300, dtype="float64")
        sums = pt.inc_subtensor(sums[self.worker_index], pt.exp(log_response))
        confusion = self.report("confusion", sums / sums.sum(axis=-1, keepdims=True))
        inputs = self._observe(prevalence, confusion, log_response, pt.arange(self.task_index.shape[0]))
        return pt.special.softmax(_log_joint(self.model["label_index"], *inputs), axis=-1)

    def _observe(self, prevalence: Tensor, confusion: Tensor, log_response: Tensor, matrix: Tensor) -> list[Tensor]:
        """Add the votes as one observed variable, whose log density has an entry a task, and return its inputs.

        ``matrix`` picks each vote's matrix from ``log_response``.
        """
        self.report("accuracy", (confusion.diagonal(axis1=1, axis2=2) * prevalence).sum(axis=-1))
        gold_mask = self.pm.Data("gold_mask", _gold_mask(self.votes), dims=("task", "label"))
        inputs = [self.pm.math.log(prevalence) + gold_mask, log_response, matrix, self.task_index]
        with quiet_old_stack():
            self.pm.CustomDist(
                "votes",
                *inputs,
                dist=_draw_votes,
                logp=_log_likelihood,
                signature="(t,k),(m,k,k),(n),(n)->(n)",
                dtype="int64",
                observed=self.pm.Data("label_index", self.votes.label_codes, dims="vote"),
                dims="vote",
            )
        return inputs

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

        shape, found = self._shape(self._dims[name]), _shape_of(distribution)
        if len(found) > len(shape) or any(
            n not in (1, size) for n, size in zip(found[::-1], shape[::-1], strict=False)
        ):
            self._check_shape(name, distribution)
        return change_dist_size(distribution, shape[: len(shape) - distribution.owner.op.ndim_supp])

    def _check_shape(self, name: str, variable: Tensor) -> None:
        dims = self._dims[name]
        found = _shape_of(variable) if hasattr(variable, "owner") else None
        if found != self._shape(dims):
            raise DataError(
                f"the prior for {name!r} must return a variable with dims {dims} and shape {self._shape(dims)}, "
                f"but gave {found or type(variable).__name__}."
            )


def holds(model: Any, votes: Votes) -> bool:
    """Return whether a PyMC model was built from these votes and this gold, in any row order."""
    names = ("task_index", "worker_index", "label_index", "gold_mask")
    if not all(name in model.named_vars for name in names):
        return True  # A graph written from scratch cannot be checked.
    task, worker, label, gold_mask = (model[name].get_value() for name in names)
    built_from = replace(votes, task_codes=task, worker_codes=worker, label_codes=label)
    return built_from == votes and np.array_equal(gold_mask, _gold_mask(votes))


def _shape_of(variable: Tensor) -> tuple[int, ...]:
    return tuple(variable.shape.eval(mode="FAST_COMPILE").tolist())


def _gold_mask(votes: Votes) -> np.ndarray:
    """Return 0 for the classes that each task may have, and minus infinity for those that its gold rules out."""
    allowed = ~votes.is_gold[:, None] | (votes.gold_codes[:, None] == np.arange(votes.n_classes))
    return np.where(allowed, 0.0, -np.inf)


def _log_joint(labels: Tensor, log_prior: Tensor, log_response: Tensor, matrix: Tensor, task: Tensor) -> Tensor:
    import pytensor.tensor as pt

    return pt.inc_subtensor(log_prior[task], log_response[matrix, :, labels])


def _log_likelihood(labels: Tensor, *inputs: Tensor) -> Tensor:
    return import_pymc().math.logsumexp(_log_joint(labels, *inputs), axis=-1, keepdims=False)


def _draw_votes(log_prior: Tensor, log_response: Tensor, matrix: Tensor, task: Tensor, size: Tensor) -> Tensor:
    categorical = import_pymc().Categorical.dist
    truth = categorical(logit_p=log_prior)
    return categorical(logit_p=log_response[matrix, truth[task]])
