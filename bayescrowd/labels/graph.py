"""The votes as every label model's PyMC graph observes them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph, Priors, Tensor
from bayescrowd.core.tree import Dims, dimensions
from bayescrowd.labels.data import Votes
from bayescrowd.support.compat import import_pymc, quiet_old_stack


class LabelGraph(Graph):
    """A label model under construction."""

    def __init__(self, votes: Votes, dims: Dims, priors: Priors) -> None:
        used = {*votes.coords, *(dim for names in dims.values() for dim in names)}
        coords = {dim: index for dim, index in dimensions(votes).items() if dim in used}
        super().__init__({**coords, "vote": pd.RangeIndex(votes.n_votes)}, dims, priors)
        self.votes = votes
        with self.model:
            self.task_index = self.pm.Data("task_index", votes.task_codes, dims="vote")
            self.worker_index = self.pm.Data("worker_index", votes.worker_codes, dims="vote")

    def observe(self, prevalence: Tensor, confusion: Tensor) -> None:
        """Add the votes of workers who each have one response matrix, and the workers' accuracy."""
        self._observe(prevalence, confusion, self.pm.math.log(confusion), self.worker_index)

    def observe_each(self, prevalence: Tensor, log_response: Tensor) -> Tensor:
        """Add votes that each have their own matrix of log P(given label | true label), and what follows from them.

        Returns each task's class probabilities.
        """
        import pytensor.tensor as pt

        # The speck gives a worker without votes a uniform matrix.
        sums = pt.full([self.model.dim_lengths[dim] for dim in self.dims["confusion"]], 1e-300, dtype="float64")
        sums = pt.inc_subtensor(sums[self.worker_index], pt.exp(log_response))
        confusion = self.report("confusion", sums / sums.sum(axis=-1, keepdims=True))
        inputs = self._observe(prevalence, confusion, log_response, pt.arange(self.task_index.shape[0]))
        return pt.special.softmax(_log_joint(self.model["label_index"], *inputs), axis=-1)

    def observe_kinds(self, prevalence: Tensor, shares: np.ndarray, log_response: Tensor) -> None:
        """Add votes on tasks that are also of a hidden kind, drawn from ``shares`` whatever their class.

        ``log_response`` has the shape (worker, true class, kind, given label).
        """
        confusion = self.report("confusion", (self.pm.math.exp(log_response) * shares[:, None]).sum(axis=2))
        by_state = log_response.reshape((log_response.shape[0], -1, log_response.shape[-1]))
        self._observe(prevalence, confusion, by_state, self.worker_index, shares)

    def _observe(
        self,
        prevalence: Tensor,
        confusion: Tensor,
        log_response: Tensor,
        matrix: Tensor,
        kinds: np.ndarray | None = None,
    ) -> list[Tensor]:
        """Add the votes as one observed variable, whose log density has an entry a task, and return its inputs.

        ``matrix`` picks each vote's matrix from ``log_response``. A matrix has a row a class, or a class and kind.
        """
        self.report("accuracy", (confusion.diagonal(axis1=1, axis2=2) * prevalence).sum(axis=-1))
        gold_mask = self.pm.Data("gold_mask", _gold_mask(self.votes), dims=("task", "label"))
        log_prior = self.pm.math.log(prevalence) + gold_mask
        if kinds is not None:
            log_prior = (log_prior[:, :, None] + np.log(kinds)).reshape((log_prior.shape[0], -1))
        inputs = [log_prior, log_response, matrix, self.task_index]
        with quiet_old_stack():
            self.pm.CustomDist(
                "votes",
                *inputs,
                dist=_draw_votes,
                logp=_log_likelihood,
                signature="(t,s),(m,s,k),(n),(n)->(n)",
                dtype="int64",
                observed=self.pm.Data("label_index", self.votes.label_codes, dims="vote"),
                dims="vote",
            )
        return inputs


def holds(model: Any, votes: Votes) -> bool:
    """Return whether a PyMC model was built from these votes and this gold, in any row order."""
    names = ("task_index", "worker_index", "label_index", "gold_mask")
    if not all(name in model.named_vars for name in names):
        return True  # A graph written from scratch cannot be checked.
    task, worker, label, gold_mask = (model[name].get_value() for name in names)
    built_from = replace(votes, task_codes=task, worker_codes=worker, label_codes=label)
    return built_from == votes and np.array_equal(gold_mask, _gold_mask(votes))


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
