"""The hierarchical model, compiled. A cell is a worker or, where tasks have topics, a worker on one topic."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.
from scipy.special import log_softmax

from bayescrowd.inference.coordinates import Block
from bayescrowd.labels import clarity
from bayescrowd.labels.clarity import CLARITIES, N_LEVELS, SHARES
from bayescrowd.labels.context import Context
from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.fast.pooling import Rows, pooled
from bayescrowd.labels.fast.scales import Scales, best_search
from bayescrowd.labels.features import Regression
from bayescrowd.labels.logits import MATRIX
from bayescrowd.labels.models.hierarchical import OF_WORKERS, SHARED_SD
from bayescrowd.labels.tables import posterior, transposed
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Codes, Floats, Params, logs, normalise, row_sums


class HierarchicalRoute(EffectRoute):
    """Steps that sum out each task's clarity along with its class."""

    # Class shares and shared errors can stand in for each other. EM is slow along that ridge, so one step is enough.
    _FIRST_REDUCTION, _REDUCTION, _SHORT_STEP = 0.05, 0.05, np.inf
    weighs_counts = True

    def effects(self) -> Effects:
        (expected, _, sensitivity), sds = self.model.patterns(self.data.classes), self.model.sds()
        effects: Effects = {
            "shared_effect": (expected, SHARED_SD, *MATRIX),
            "skill": (0, sds["skill"], "worker"),
            "bias": (0, sds["bias"], "worker", "given_label"),
            "worker_effect": (0, sds["worker_effect"], "worker", *MATRIX),
            "sensitivity": (sensitivity, sds["sensitivity"], "worker", *MATRIX),
        }
        return effects | self.context.effects()

    @cached_property
    def context(self) -> Context:
        return Context(self.model, self.data)

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        return super().coords | self.context.coords

    def regressions(self) -> dict[str, Regression]:
        """The terms of ``class_mix`` are each worker's share in each task."""
        if not (sd := self.model.class_mix_sd):
            return super().regressions()
        votes, shares = self.data, self.voices.shares(self.model.referees)
        cells, shape = (votes.task_codes, votes.worker_codes), (len(votes.tasks), votes.n_workers)
        staff = Regression(scipy.sparse.csr_array((shares, cells), shape), sd, votes.coords["worker"])
        return {"class_mix": staff} | super().regressions()

    @cached_property
    def skill_pattern(self) -> Floats:
        return self.model.patterns(self.data.classes)[1]

    @staticmethod
    def learn_sds(
        routes: Sequence["HierarchicalRoute"], names: Collection[str], imagined: float
    ) -> tuple[int, dict[str, float]]:
        """Return which route best explains the votes, and its sds of the named priors."""
        searches = [Scales(route, names, imagined, OF_WORKERS if route.context.terms else ()) for route in routes]
        return (best := best_search(searches)), searches[best].finish()

    def logits(self, params: Params) -> tuple[Floats, Floats]:
        """Return each cell's matrix on an ordinary task and its change with clarity."""
        skill, bias = self.context.with_groups(params)
        logits = params["shared_effect"] + (
            skill[:, None, None] * self.skill_pattern + bias[:, None, :] + params["worker_effect"]
        )
        if not self.context.topics:
            return logits, params["sensitivity"]
        worker, of_topic = self.context.cells[1], self.context.gains(params)[:, None, None] * self.skill_pattern
        return logits[worker] + of_topic, params["sensitivity"][worker]

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        by_class, counts = self._given_classes(params)
        return by_class, lambda rows: self._by_effect(*clarity.surplus(counts(rows), self._table(params)))

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        """The anchor is part of it, since it shares the passes over the votes."""
        if not self._takes_products:
            return (self._anchored if self.model.anchor else super().marginal)(effects, log_prevalence)
        value, n_tasks, table, counts = self._in_one_pass(effects, np.exp(log_prevalence))
        return value, n_tasks, self._by_effect(*clarity.surplus(counts, table))

    def survey(self, params: Params) -> tuple[float, Params]:
        if not self._takes_products:
            return super().survey(params)
        value, n_tasks, table, counts = self._in_one_pass(params, params["prevalence"])
        return value, self._curvature(table, counts) | {
            "prevalence": self.class_prior.dirichlet.pseudo_counts + n_tasks
        }

    def log_prior(self, params: Params) -> float:
        if not self.model.anchor:
            return super().log_prior(params)
        joint = self.joint(params, logs(params["prevalence"]))[0]
        return super().log_prior(params) + float(
            np.vdot(self.data.over_tasks(self._anchors), log_softmax(joint, axis=1))
        )

    def second_opinions(self, params: Params) -> Floats:
        """Return for each vote the class probabilities of its task, had its voice not been there."""
        votes, voices, log_table = self.data, self.voices, self._table(params, as_logs=True)
        logits = np.empty((votes.n_rows, votes.n_classes))
        clarity.sum_out(voices.of_others(log_table[self.context.cells[0], votes.label_codes]), logits)
        if "class_mix" in self.priors:
            is_staff = np.sign(voices.shares(self.model.referees))[:, None]
            n_others = voices.of_others(is_staff).clip(1)
            logits += voices.of_others(is_staff * params["class_mix"][votes.worker_codes]) / n_others
        return posterior(logits, logs(params["prevalence"]), np.full(len(logits), NO_GOLD, np.int32))[0]

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        return self._curvature(self._table(effects), self._given_classes(effects)[1](probabilities))

    def _curvature(self, table: Floats, counts: Floats) -> Params:
        expected = np.einsum("wks->ws", counts)[:, None] * table
        by_logit, by_slope = (self._over_clarity(expected * (1 - table), CLARITIES**n) for n in (0, 2))
        plain, weighted = (self.context.by_worker(self._over_clarity(expected, CLARITIES**n)) for n in (0, 2))
        return self._by_effect(by_logit, by_slope, power=2) | {"expected votes": plain, "expected clarity": weighted}

    def blocks(self, curvature: Params) -> list[Block]:
        of_slopes = Rows("sensitivity", curvature["expected clarity"], self.priors["sensitivity"].precision)
        return [*pooled(curvature["expected votes"], self.skill_pattern, None, self.priors), of_slopes]

    def confusion(self, params: Params) -> Floats:
        by_cell = self.confusion_by_cell(params)
        if not self.context.topics:
            return by_cell
        return normalise(self.context.by_worker(self._in_cells.votes.votes_by_worker()[:, None, None] * by_cell))

    def confusion_by_cell(self, params: Params) -> Floats:
        return self._over_clarity(self._table(params), SHARES)

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        level, task = rng.choice(len(SHARES), len(truth), p=SHARES), self.data.task_codes
        table = self._table(params)
        return table[self.context.cells[0], :, (truth * N_LEVELS + level)[task]]

    @cached_property
    def _in_cells(self) -> Voices:
        of_row, worker, _ = self.context.cells
        return self.voices.in_cells(of_row, len(worker)) if self.context.topics else self.voices

    @cached_property
    def _anchors(self) -> Floats:
        return self.model.anchors(self.voices)

    @cached_property
    def _takes_products(self) -> bool:
        return self._in_cells.cells.takes_products and not (self.model.anchor or self.tilts)

    def _in_one_pass(self, effects: Params, prevalence: Floats) -> tuple[float, Floats, Floats, Floats]:
        """Return the log-likelihood, the expected tasks by class, the table of responses and the expected votes."""
        table, prior = self._table(effects), np.outer(prevalence, SHARES).ravel()
        chances, gold = table.reshape(-1, len(prior)), self.data.gold_codes
        found, counts = self._in_cells.cells.tabled(
            lambda some, tasks, counts: clarity.by_products(some, chances, prior, gold[tasks], counts), len(prior)
        )
        return found[0], found[1:].reshape(-1, N_LEVELS).sum(axis=1), table, counts

    def _anchored(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        (joint, pullback), flat = self.joint(effects, log_prevalence), np.zeros_like(log_prevalence)
        blind, of_votes = posterior(joint.copy(), flat, self.data.without_gold().gold_codes)
        held = row_sums(self._anchors)
        of_anchor = np.vdot(self.data.over_tasks(self._anchors), joint) - self.data.over_tasks(held) @ of_votes
        probabilities, log_likelihood = posterior(joint, flat, self.data.gold_codes)
        weights = probabilities + self._anchors - held[:, None] * blind
        return float(self.data.total(log_likelihood) + of_anchor), *pullback(weights)

    def _table(self, effects: Params, as_logs: bool = False) -> Floats:
        return clarity.responses(*self.logits(effects), as_logs)

    def _given_classes(self, effects: Params) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return the log-likelihood by task and class, and the expected votes under any weights."""
        log_table = self._table(effects, as_logs=True)
        cells, shape = self._in_cells.cells, (len(self.data.tasks), self.data.n_classes)
        by_class, within = np.empty(shape), np.empty((shape[0], n_states := log_table.shape[2]))
        rows = log_table.reshape(-1, n_states)
        cells.in_parts(lambda some, tasks: clarity.likelihood(some, rows, by_class[tasks], within[tasks]), n_states)

        def counts(weights: Floats) -> Floats:
            weights = self.data.over_tasks(np.ascontiguousarray(weights))
            return cells.tabled(
                lambda some, tasks, sums: clarity.count(some, weights[tasks], within[tasks], sums), n_states
            )[1]

        return by_class, counts

    def _over_clarity(self, table: Floats, weights: Floats) -> Floats:
        """Return a table's weighted sums over the clarities, as matrices of true class by given label."""
        return transposed((table.reshape(-1, N_LEVELS) @ weights).reshape(*table.shape[:2], -1))

    def _by_effect(self, by_logit: Floats, by_slope: Floats, power: int = 1) -> Params:
        """Return gradients in the effects from those in the cells' matrices. The ``power`` 2 gives curvatures."""
        by_gain = by_logit.reshape(len(by_logit), -1) @ self.skill_pattern.ravel() ** power
        by_skill, by_logit, by_slope = map(self.context.by_worker, (by_gain, by_logit, by_slope))
        by_bias = np.einsum("wck->wk", by_logit)
        return {
            "shared_effect": by_logit.sum(axis=0),
            "skill": by_skill,
            "bias": by_bias,
            "worker_effect": by_logit,
            "sensitivity": by_slope,
        } | self.context.pulled_back(by_gain, by_skill, by_bias, power)
