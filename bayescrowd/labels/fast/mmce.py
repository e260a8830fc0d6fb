"""Minimax conditional entropy, compiled.

The odds are the exponentials of the workers' and the tasks' matrices, as tables of given label by true class.
Multiplying them spares an exponential for each vote, true class and answer.
"""

from functools import cached_property

import numpy as np

from bayescrowd.inference.steps import Expectation
from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.logits import MATRIX, Form, expected_logits, skill_pattern
from bayescrowd.labels.models.mmce import BIAS_SD, SHARED_SD, SKILL_SD
from bayescrowd.labels.tables import VotesByTask, transposed
from bayescrowd.support.arrays import Codes, Floats, Params, normalise
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, Lanes, exp, first, largest, load, log, spread, store

_SMALL = 1e-100  # Products are cheaper than logs, so one is taken only when a product grows this small.


class MmceRoute(EffectRoute):
    """The paper's Algorithm 1: `e_step` is equation 16b, and `m_step` solves 16a, after the first time only in part."""

    def effects(self) -> Effects:
        model, (worker_sd, task_sd) = self.model, self.model.sds(self.data)
        effects: Effects = {"worker_effect": (0, worker_sd, "worker", *self._forms[0].dims)}
        effects["task_effect"] = 0, task_sd, "task", *self._forms[1].dims
        if model.prior_accuracy is not None:
            expected = expected_logits(model.prior_accuracy, self.data.n_classes, model.ordinal)
            effects |= {"shared_effect": (expected, SHARED_SD, *MATRIX), "skill": (0, SKILL_SD, "worker")}
            effects["bias"] = 0, BIAS_SD, "worker", "given_label"
        return effects

    def logits(self, params: Params) -> tuple[Floats, Floats]:
        """Return the workers' and the tasks' matrices, the paper's sigma and tau."""
        of_workers = self._forms[0].matrices(params["worker_effect"])
        if "shared_effect" in self.priors:
            of_skill = params["skill"][:, None, None] * self._skill_pattern
            of_workers = of_workers + params["shared_effect"] + of_skill + params["bias"][:, None, :]
        return of_workers, self._forms[1].matrices(params["task_effect"])

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        arrays = self.data.by_task, *self._odds(params)
        by_class, scales = _likelihood(*arrays)
        return by_class, lambda weights: self._by_effect(*_surplus(*arrays, scales, weights))

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        counts = self.data.expected_counts(probabilities)
        by_worker = counts.sum(axis=-1, keepdims=True) * (answers := normalise(counts + 1)) * (1 - answers)
        n_votes = self.data.votes_by_task[:, None, None]
        by_task = n_votes * probabilities[:, :, None] * normalise(by_worker.sum(axis=0)) / 2
        return self._by_effect(by_worker, by_task) | {"skill": (by_worker * self._skill_pattern**2).sum(axis=(1, 2))}

    def confusion(self, params: Params) -> Floats:
        return normalise(_summed_responses(self.data.by_task, *self._odds(params)))

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        (worker_odds, task_odds), votes = self._odds(params), self.data
        true = truth[votes.task_codes]
        return normalise(worker_odds[votes.worker_codes, :, true] * task_odds[votes.task_codes, :, true])

    def relabelled(self, params: Params, expectation: Expectation) -> tuple[Params, Expectation]:
        """Rename the classes that the prior cannot tell apart, so that they best match the votes."""
        replaced = self.class_prior.fixed is not None and np.ptp(params["prevalence"]) > 0
        if len(movable := self._interchangeable) < 2 or replaced:
            return params, expectation
        from scipy.optimize import linear_sum_assignment

        agreement = self._vote_shares[:, movable].T @ expectation.probabilities[:, movable]
        order = np.arange(self.data.n_classes)
        order[movable] = movable[linear_sum_assignment(agreement, maximize=True)[1]]
        renamed = {name: params[name][..., order] for name in ("prevalence", *self.tilts.regressions)}
        for name, form in zip(("worker_effect", "task_effect"), self._forms, strict=True):
            renamed[name] = params[name] if form.kind == "vector" else params[name].take(order, axis=-2)
        return renamed, expectation._replace(probabilities=expectation.probabilities[:, order])

    @property
    def _may_climb(self) -> bool:
        # Under the paper's prior EM is also slow near saddles, where a faster climb may pick another mode.
        return "shared_effect" in self.priors and super()._may_climb

    @cached_property
    def _interchangeable(self) -> Codes:
        """The classes whose names can be exchanged without changing the density."""
        fixed, n_classes = self.class_prior.fixed, self.data.n_classes
        ordinal = self.model.ordinal and n_classes > 2
        if "shared_effect" in self.priors or ordinal or (fixed is not None and np.ptp(fixed) > 0):
            return np.arange(0)
        return np.setdiff1d(np.arange(n_classes), self.data.gold_codes)

    @cached_property
    def _forms(self) -> tuple[Form, Form]:
        return self.model.forms(self.data.n_classes)

    @cached_property
    def _skill_pattern(self) -> Floats:
        return skill_pattern(self.data.n_classes, self.model.ordinal)

    @cached_property
    def _vote_shares(self) -> Floats:
        return self.start()

    def _odds(self, params: Params) -> tuple[Floats, Floats]:
        of_workers, of_tasks = self.logits(params)
        return _table_of_odds(of_workers), _table_of_odds(of_tasks)

    def _by_effect(self, by_worker: Floats, by_task: Floats) -> Params:
        return {
            "shared_effect": by_worker.sum(axis=0),
            "skill": by_worker.reshape(len(by_worker), -1) @ self._skill_pattern.ravel(),
            "bias": np.einsum("wck->wk", by_worker),
            "worker_effect": self._forms[0].sums(by_worker),
            "task_effect": self._forms[1].sums(by_task),
        }


@kernel
def _table_of_odds(logits: Floats) -> Floats:
    """Return the table of odds for matrices of true class by given label."""
    table = transposed(logits)
    entries = table.reshape(-1)
    for entry in range(0, len(entries), WIDTH):
        store(entries, entry, exp(load(entries, entry)))
    return table


@kernel
def _likelihood(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> tuple[Floats, Floats]:
    """Return each task's log-likelihood under each class, and 1 / Z of equation 5 for each vote and class."""
    offsets, worker, label, gold, _, n_classes = votes
    by_class, scales = np.empty((len(gold), n_classes)), np.empty((len(worker), n_classes))
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            product, logs = spread(1.0), spread(0.0)
            for vote in range(offsets[task], offsets[task + 1]):
                w, given = worker[vote], label[vote]
                scale = _scale(worker_odds, task_odds, w, task, c)
                store(scales, (vote, c), scale)
                product *= load(worker_odds, (w, given, c)) * load(task_odds, (task, given, c)) * scale
                if largest(first(n_classes - c, _SMALL - product, 0.0)) > 0:
                    product, logs = spread(1.0), logs + log(product)
            store(by_class, (task, c), logs + log(product))
    return by_class, scales


@kernel
def _surplus(
    votes: VotesByTask, worker_odds: Floats, task_odds: Floats, scales: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return observed less expected confusion counts by worker and by task: equation 2, and the gradient."""
    offsets, worker, label, gold, _, n_classes = votes
    by_worker, by_task, one_hot = np.zeros(worker_odds.shape), np.empty(task_odds.shape), np.eye(n_classes)
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            weight = load(weights, (task, c))
            for k in range(n_classes):
                of_task, row = weight * load(task_odds, (task, k, c)), spread(0.0)
                for vote in range(offsets[task], offsets[task + 1]):
                    place = worker[vote], k, c
                    expected = of_task * load(worker_odds, place) * load(scales, (vote, c))
                    excess = weight * one_hot[k, label[vote]] - expected
                    store(by_worker, place, load(by_worker, place) + excess)
                    row += excess
                store(by_task, (task, k, c), row)
    return transposed(by_worker), transposed(by_task)


@kernel
def _summed_responses(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> Floats:
    """Return for each worker the sum of the response matrices of that worker's votes."""
    offsets, worker, _, gold, _, n_classes = votes
    sums = np.zeros(worker_odds.shape)
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            for vote in range(offsets[task], offsets[task + 1]):
                scale = _scale(worker_odds, task_odds, worker[vote], task, c)
                for k in range(n_classes):
                    place = worker[vote], k, c
                    chance = load(worker_odds, place) * load(task_odds, (task, k, c)) * scale
                    store(sums, place, load(sums, place) + chance)
    return transposed(sums)


@inlined
def _scale(worker_odds: Floats, task_odds: Floats, worker: int, task: int, c: int) -> Lanes:
    total = spread(0.0)
    for k in range(worker_odds.shape[1]):
        total += load(worker_odds, (worker, k, c)) * load(task_odds, (task, k, c))
    return 1.0 / total
