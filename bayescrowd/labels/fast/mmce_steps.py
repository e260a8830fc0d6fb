"""The arithmetic of minimax conditional entropy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.core.graph import Tensor
from bayescrowd.inference.steps import Expectation
from bayescrowd.labels.fast import mmce as kernels
from bayescrowd.labels.fast.effects import EffectSteps, Pullback
from bayescrowd.labels.fast.evidence import expected_counts
from bayescrowd.labels.fast.mmce_forms import Form
from bayescrowd.labels.logits import skill_pattern
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Codes, Floats, Params, normalise


@dataclass(frozen=True)
class MmceSteps(EffectSteps):
    """The paper's Algorithm 1: `e_step` is equation 16b, and `m_step` solves 16a, after the first time only in part."""

    worker_form: Form
    task_form: Form

    def logits(self, params: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the workers' and the tasks' matrices, the paper's sigma and tau, as arrays or in a graph."""
        of_workers = self.worker_form.matrices(params["worker_effect"])
        if "shared_effect" in self.priors:
            of_skill = params["skill"][:, None, None] * self._skill_pattern
            of_workers = of_workers + params["shared_effect"] + of_skill + params["bias"][:, None, :]
        return of_workers, self.task_form.matrices(params["task_effect"])

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        arrays = self.votes.by_task, *self._odds(params)
        by_class, scales = kernels.likelihood(*arrays)
        return by_class, lambda weights: self._by_effect(*kernels.surplus(*arrays, scales, weights))

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        counts = expected_counts(self.votes.by_task, probabilities)
        by_worker = counts.sum(axis=-1, keepdims=True) * (answers := normalise(counts + 1)) * (1 - answers)
        n_votes = np.diff(self.votes.by_task.offsets)[:, None, None]
        by_task = n_votes * probabilities[:, :, None] * normalise(by_worker.sum(axis=0)) / 2
        return self._by_effect(by_worker, by_task) | {"skill": (by_worker * self._skill_pattern**2).sum(axis=(1, 2))}

    def confusion(self, params: Params) -> Floats:
        return normalise(kernels.summed_responses(self.votes.by_task, *self._odds(params)))

    def response(self, params: Params, truth: Codes) -> Floats:
        (worker_odds, task_odds), votes = self._odds(params), self.votes
        true = truth[votes.task_codes]
        return normalise(worker_odds[votes.worker_codes, :, true] * task_odds[votes.task_codes, :, true])

    def relabelled(self, params: Params, expectation: Expectation) -> tuple[Params, Expectation]:
        """Rename the classes that the prior cannot tell apart, so that they best match the votes."""
        replaced = self.class_prior.fixed is not None and np.ptp(params["prevalence"]) > 0
        if len(movable := self._interchangeable) < 2 or replaced:
            return params, expectation
        from scipy.optimize import linear_sum_assignment

        agreement = self._vote_shares[:, movable].T @ expectation.probabilities[:, movable]
        order = np.arange(self.votes.n_classes)
        order[movable] = movable[linear_sum_assignment(agreement, maximize=True)[1]]
        renamed = {"prevalence": params["prevalence"][order]}
        for name, form in (("worker_effect", self.worker_form), ("task_effect", self.task_form)):
            renamed[name] = params[name] if form.kind == "vector" else params[name].take(order, axis=-2)
        return renamed, expectation._replace(probabilities=expectation.probabilities[:, order])

    @property
    def _may_hurry(self) -> bool:
        # Under the paper's prior EM also crawls past saddles, where a faster climb may pick another hill.
        return "shared_effect" in self.priors and super()._may_hurry

    @cached_property
    def _interchangeable(self) -> Codes:
        """The classes whose names can be exchanged without changing the density."""
        fixed, n_classes = self.class_prior.fixed, self.votes.n_classes
        ordinal = self.worker_form.kind == "ordinal" and n_classes > 2
        if "shared_effect" in self.priors or ordinal or (fixed is not None and np.ptp(fixed) > 0):
            return np.arange(0)
        return np.setdiff1d(np.arange(n_classes), self.votes.gold_codes)

    @cached_property
    def _skill_pattern(self) -> Floats:
        return skill_pattern(self.votes.n_classes, self.worker_form.kind == "ordinal")

    @cached_property
    def _vote_shares(self) -> Floats:
        return vote_shares(self.votes)

    def _odds(self, params: Params) -> tuple[Floats, Floats]:
        of_workers, of_tasks = self.logits(params)
        return kernels.odds(of_workers), kernels.odds(of_tasks)

    def _by_effect(self, by_worker: Floats, by_task: Floats) -> Params:
        return {
            "shared_effect": by_worker.sum(axis=0),
            "skill": by_worker.reshape(len(by_worker), -1) @ self._skill_pattern.ravel(),
            "bias": np.einsum("wck->wk", by_worker),
            "worker_effect": self.worker_form.sums(by_worker),
            "task_effect": self.task_form.sums(by_task),
        }
