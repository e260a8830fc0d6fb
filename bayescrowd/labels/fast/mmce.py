"""Minimax conditional entropy, compiled.

The odds are the exponentials of the workers' and the tasks' matrices, as tables of given label by true class.
Multiplying them spares an exponential for each vote, true class and answer.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from bayescrowd.core.options import ROUGH, Options
from bayescrowd.inference import em
from bayescrowd.inference.coordinates import Block
from bayescrowd.inference.steps import Estimate, Expectation
from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.fast.pooling import pooled
from bayescrowd.labels.logits import MATRIX, Form, expected_logits, skill_pattern
from bayescrowd.labels.models.mmce import BIAS_SD, SHARED_SD, SKILL_SD
from bayescrowd.labels.tables import VotesByTask, transposed
from bayescrowd.support.arrays import Codes, Floats, Params, logs, normalise, row_sums
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, Lanes, exp, first, largest, load, log, spread, store
from bayescrowd.support.progress import Progress

_HELD = 10.0  # The tasks' effects are eliminated if their prior outweighs their votes so many times.
_ROUND_REDUCTION, _ROUNDING = 1e-3, 1e-12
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

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        arrays = self.data.by_task, *self._odds(params)
        by_class, scales = _likelihood(*arrays)

        def pullback(weights: Floats) -> Params:
            by_worker, by_task = _surplus(*arrays, scales, weights)
            return self._by_effect(by_worker) | {"task_effect": self._forms[1].sums(by_task)}

        return by_class, pullback

    @property
    def eliminated(self) -> tuple[str, ...]:
        n_votes = self.data.votes_by_task.max(initial=0) * self._forms[1].overlap
        is_held = self.model.sds(self.data)[1] ** -2 >= _HELD * n_votes
        return ("task_effect",) * bool(is_held and self.model.prior_accuracy is not None and not self.tilts)

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Where their prior all but holds the tasks' effects at 0, eliminate them.

        They have K^2 entries each, and without them a pass is as cheap as Dawid-Skene's. So that simpler model picks
        the mode. Then each round takes a Newton step in the tasks' effects, and climbs the simpler model again with its
        gradient corrected to this one's. A few rounds are enough; should one fall, the usual climb takes over.
        """
        if not (self.eliminated and self.short_step):
            return super().climb(start, options)
        prior, simple = self.priors["task_effect"], _WithoutTasks(self.model, self.data)
        params, objective, _ = simple.climb(start, replace(options, tol=max(options.tol, ROUGH.tol)))
        params, curvature = params | {"task_effect": prior.mean}, simple.survey(params)[1]
        objective, moved = [value + prior.log_density(prior.mean) for value in objective[:-1]], np.inf
        with Progress("Fitting by EM") as counter:
            while True:
                value, by_log, gradient = self.marginal(params, logs(params["prevalence"]))
                objective.append(value + self.log_prior(params))
                counter.advance()
                if objective[-1] < max(objective) - _ROUNDING * abs(value):
                    return super().climb(start, options)
                if moved <= options.tol or len(objective) >= options.max_iter:
                    ordered = {name: params[name] for name in ("prevalence", *self.priors)}
                    return Estimate(ordered, objective, moved <= options.tol)
                stepped = simple.corrected(params, by_log, gradient).climbed(params, curvature, _ROUND_REDUCTION)
                stepped["task_effect"] = gradient.pop("task_effect") / prior.precision
                moved, params = em.distance(stepped, params), stepped

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        n_met = self.data.expected_counts(probabilities).sum(axis=-1, keepdims=True)
        answers = softmax(self._of_workers(effects), axis=-1)
        by_worker = n_met * answers * (1 - answers)
        found = self._by_effect(by_worker) | {"skill": (by_worker * self._skill_pattern**2).sum(axis=(1, 2))}
        if "task_effect" in self.priors:
            n_votes = self.data.votes_by_task[:, None, None] * probabilities[:, :, None]
            found["task_effect"] = self._forms[1].sums(n_votes * normalise(by_worker.sum(axis=0)) / 2)
        return found | {"expected votes": n_met * answers}

    def blocks(self, curvature: Params) -> list[Block]:
        if "shared_effect" not in self.priors:
            return []
        own = self._forms[0].basis if self.model.ordinal else None
        return pooled(curvature["expected votes"], self._skill_pattern, own, self.priors)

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
    def short_step(self) -> float:
        # Under the paper's prior EM is also slow near saddles, where a faster climb may pick another mode.
        return super().short_step if "shared_effect" in self.priors else 0.0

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
        return _table_of_odds(self._of_workers(params)), _table_of_odds(self._forms[1].matrices(params["task_effect"]))

    def _of_workers(self, params: Params) -> Floats:
        """Return the workers' matrices, the paper's sigma."""
        own = self._forms[0].matrices(params["worker_effect"])
        if "shared_effect" not in self.priors:
            return own
        of_skill = params["skill"][:, None, None] * self._skill_pattern
        return own + params["shared_effect"] + of_skill + params["bias"][:, None, :]

    def _by_effect(self, by_worker: Floats) -> Params:
        return {
            "shared_effect": by_worker.sum(axis=0),
            "skill": by_worker.reshape(len(by_worker), -1) @ self._skill_pattern.ravel(),
            "bias": np.einsum("wck->wk", by_worker),
            "worker_effect": self._forms[0].sums(by_worker),
        }


class _WithoutTasks(MmceRoute):
    """The model with every task's effect at 0, and perhaps with a constant added to its gradient."""

    _FIRST_REDUCTION = 1e-3
    eliminated = ()
    _correction: tuple[Floats, Params] | None = None

    def effects(self) -> Effects:
        return {name: effect for name, effect in super().effects().items() if name != "task_effect"}

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        log_answers = log_softmax(self._of_workers(params), axis=-1)

        def pullback(weights: Floats) -> Params:
            counts = self.data.expected_counts(weights)
            return self._by_effect(counts - row_sums(counts)[..., None] * np.exp(log_answers))

        return self.data.gather(transposed(log_answers)), pullback

    def corrected(self, params: Params, by_log: Floats, gradient: Params) -> Self:
        """Return the route whose `marginal` has this gradient at these parameters."""
        route, (_, own_by_log, own) = copy(self), self.marginal(params, logs(params["prevalence"]))
        route._correction = by_log - own_by_log, {name: gradient[name] - own[name] for name in self.priors}  # noqa: SLF001
        return route

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        value, by_log, gradient = super().marginal(effects, log_prevalence)
        if self._correction is None:
            return value, by_log, gradient
        of_logs, of_effects = self._correction
        value += sum(float(np.vdot(slope, effects[name])) for name, slope in of_effects.items())
        corrected = {name: gradient[name] + slope for name, slope in of_effects.items()}
        return value + float(of_logs @ np.nan_to_num(log_prevalence, neginf=0)), by_log + of_logs, corrected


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
