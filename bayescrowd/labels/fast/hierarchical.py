"""The hierarchical model, compiled.

A state is a true class and a clarity. Tables have the shape (cell, given label, state), with the clarity changing
fastest. A cell is a worker or, where tasks have topics, a worker on one topic.
"""

import math
from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.
from scipy.special import log_softmax, logsumexp, softmax

from bayescrowd.inference.laplace import Hessian
from bayescrowd.labels.context import Context
from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.features import Regression
from bayescrowd.labels.logits import MATRIX
from bayescrowd.labels.models.hierarchical import CLARITIES, OF_WORKERS, SHARED_SD, SHARES
from bayescrowd.labels.starts import off_balance
from bayescrowd.labels.tables import expected_table, posterior
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Codes, Floats, Params, flatten, flatten_as, logs, normalise, split
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store

N_LEVELS, _LOG_SHARES = 3, np.log(SHARES)
_MOST_ROUNDS, _SETTLED, _DECIMALS = 60, 0.005, 2
_EXACT_ROUNDS, _PROBES, _PROBE_TOL, _PROBE_STEPS = 3, 12, 0.01, 100


class HierarchicalRoute(EffectRoute):
    """Steps that sum out each task's clarity along with its class."""

    _FIRST_REDUCTION, _REDUCTION = 1e-3, 0.05  # The climb soon leaves the first step far behind.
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

    def learn_sds(self, names: Collection[str], imagined: float) -> tuple[dict[str, float], float]:
        """Return the sds of the named priors that best explain the votes, and the approximate log evidence.

        The joint mode of effects and their scale is useless, since it sends the scale to 0. So each effect's posterior
        is taken as Normal, with the curvature in that entry, and the scales climb the evidence by MacKay's rule. That
        overrates what is known of effects that the classes or other effects can mimic, so their scales come out low.
        Some ``imagined`` effects of the starting size hold a scale that the votes say little about.
        """
        route, first = self, {name: self.priors[name].sd for name in names}
        params = route.m_step(off_balance(self.data, self.rough_start()))
        probabilities = route.e_step(params).probabilities

        def updated(n_determined: dict[str, float]) -> dict[str, float]:
            return {
                name: math.sqrt((_squares(route, params, name) + imagined * sd**2) / (n_determined[name] + imagined))
                for name, sd in first.items()
            }

        for _ in range(_MOST_ROUNDS):
            params = route.m_step(probabilities, params)
            expectation = route.e_step(params)
            probabilities = expectation.probabilities
            evidence, n_determined = _laplace(route, params, probabilities)
            evidence += float(self.data.total(expectation.log_likelihood))
            sds = updated(n_determined)
            if all(abs(np.log(sd / route.priors[name].sd)) < _SETTLED for name, sd in sds.items()):
                break
            route = route.with_sds(sds)
        for _ in range(_EXACT_ROUNDS if self.context.terms else 0):  # The groups' intervals rest on these scales.
            route = route.with_sds(sds)
            params = route.m_step(route.e_step(params).probabilities, params)
            sds = updated(n_determined | _n_determined(route, params, OF_WORKERS))
        return {name: max(round(sd, _DECIMALS), 10**-_DECIMALS) for name, sd in sds.items()}, evidence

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
        table, by_class, counts = self._given_classes(params)
        return by_class, lambda rows: self._by_effect(*_surplus(counts(rows), table, CLARITIES))

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        """The anchor is part of it, since it shares the passes over the votes."""
        if self.model.anchor:
            return self._anchored(effects, log_prevalence)
        if self.tilts or not self.voices.are_whole or self.data.has_counts:
            return super().marginal(effects, log_prevalence)
        table, log_table = _responses(*self.logits(effects), CLARITIES)
        value, n_tasks, counts = expected_table(
            self._in_cells.votes.by_task, log_table, _of_states(log_prevalence), N_LEVELS
        )
        gradient = self._by_effect(*_surplus(counts, table, CLARITIES))
        return value, n_tasks.reshape(-1, N_LEVELS).sum(axis=1), gradient

    def log_prior(self, params: Params) -> float:
        if not self.model.anchor:
            return super().log_prior(params)
        joint = self.joint(params, logs(params["prevalence"]))[0]
        return super().log_prior(params) + float(
            np.vdot(self.data.over_tasks(self._anchors), log_softmax(joint, axis=1))
        )

    def second_opinions(self, params: Params) -> Floats:
        """Return for each vote the class probabilities of its task, had its voice not been there."""
        votes, voices, log_table = self.data, self.voices, _responses(*self.logits(params), CLARITIES)[1]
        rows = log_table[self.context.cells[0], votes.label_codes]
        by_level = voices.of_others(rows).reshape(len(rows), -1, N_LEVELS)
        logits = logs(params["prevalence"]) + logsumexp(by_level + _LOG_SHARES, axis=-1)
        if "class_mix" in self.priors:
            is_staff = np.sign(voices.shares(self.model.referees))[:, None]
            n_others = voices.of_others(is_staff).clip(1)
            logits += voices.of_others(is_staff * params["class_mix"][votes.worker_codes]) / n_others
        return softmax(logits, axis=1)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Maximise the expected log density on the first step, and then climb the density itself.

        Class shares and shared errors can stand in for each other, and plain EM is slow along that ridge.
        """
        if params is None:
            return super().m_step(probabilities)
        return self._climbed(params, probabilities, self._REDUCTION)

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        table, _, counts = self._given_classes(effects)
        totals = counts(probabilities).sum(axis=1, keepdims=True)
        variances = self._by_clarity(totals * table * (1 - table))
        by_logit, by_slope = variances.sum(axis=2), np.einsum("wclk,l->wck", variances, CLARITIES**2)
        return self._by_effect(by_logit, by_slope, power=2)

    def confusion(self, params: Params) -> Floats:
        by_cell = self.confusion_by_cell(params)
        if not self.context.topics:
            return by_cell
        return normalise(self.context.by_worker(self._in_cells.votes.votes_by_worker()[:, None, None] * by_cell))

    def confusion_by_cell(self, params: Params) -> Floats:
        return np.einsum("wclk,l->wck", self._responses(params), SHARES)

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        clarity, task = rng.choice(len(SHARES), len(truth), p=SHARES), self.data.task_codes
        return self._responses(params)[self.context.cells[0], truth[task], clarity[task]]

    @cached_property
    def _in_cells(self) -> Voices:
        of_row, worker, _ = self.context.cells
        return self.voices.in_cells(of_row, len(worker)) if self.context.topics else self.voices

    @cached_property
    def _anchors(self) -> Floats:
        return self.model.anchors(self.voices)

    @cached_property
    def _no_gold(self) -> Codes:
        return self.data.without_gold().gold_codes

    def _anchored(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        (joint, pullback), flat = self.joint(effects, log_prevalence), np.zeros_like(log_prevalence)
        blind, of_votes = posterior(joint.copy(), flat, self._no_gold, 1)
        held = self._anchors @ np.ones(len(flat))
        of_anchor = np.vdot(self.data.over_tasks(self._anchors), joint) - self.data.over_tasks(held) @ of_votes
        probabilities, log_likelihood = posterior(joint, flat, self.data.gold_codes, 1)
        weights = probabilities + self._anchors - held[:, None] * blind
        return float(self.data.total(log_likelihood) + of_anchor), *pullback(weights)

    def _given_classes(self, effects: Params) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Return the table of responses, the log-likelihood by task and class, and the counts under any weights."""
        table, log_table = _responses(*self.logits(effects), CLARITIES)
        by_level = self._in_cells.gather(log_table).reshape(-1, N_LEVELS)
        within, by_class = posterior(by_level, _LOG_SHARES, np.full(len(by_level), NO_GOLD, np.int32), 1)

        def counts(weights: Floats) -> Floats:
            return self._in_cells.scatter((within * weights.reshape(-1, 1)).reshape(len(weights), -1))

        return table, by_class.reshape(-1, self.data.n_classes), counts

    def _responses(self, params: Params) -> Floats:
        return self._by_clarity(_responses(*self.logits(params), CLARITIES)[0])

    def _by_clarity(self, table: Floats) -> Floats:
        """Return a kernel's table with the shape (worker, true class, clarity, given label)."""
        return np.moveaxis(table.reshape(*table.shape[:2], -1, N_LEVELS), 1, -1)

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


def _laplace(route: EffectRoute, params: Params, probabilities: Floats) -> tuple[float, dict[str, float]]:
    """Return what the effects add to the log evidence, and how many entries of each the votes determine."""
    curvature, n_classes = route.curvatures(probabilities, params), route.data.n_classes
    evidence, n_determined = 0.0, {}
    for name, prior in route.priors.items():
        # A row of logits has one entry too many, since a constant added to it changes nothing.
        free = max(n_classes - 1, 1) / n_classes if route.dims[name][-1] in MATRIX else 1.0
        gain = curvature[name] / free / prior.precision
        n_determined[name] = free * float((gain / (1 + gain)).sum())
        evidence -= (prior.precision * _squares(route, params, name) + free * np.log1p(gain).sum()) / 2
    return float(evidence), n_determined


def _n_determined(route: EffectRoute, params: Params, names: Collection[str]) -> dict[str, float]:
    """Return how many entries of each effect the votes determine, with the classes and all other effects unknown.

    It takes the trace of the inverse Hessian, which each probe gives for a share of the entries.
    """
    density, information = route.local_density(params)
    hessian = Hessian(density, point := flatten(density.unconstrain(params)), flatten_as(information, density.shapes))
    entries, signs = np.arange(len(point)), np.random.default_rng(0).choice([-1.0, 1.0], len(point))
    probes = (signs * (entries % _PROBES == n) for n in range(_PROBES))
    diagonal = np.sum([x * hessian.solve(x, entries, _PROBE_TOL, _PROBE_STEPS) for x in probes], axis=0)
    variances = split(diagonal, density.shapes)
    return {name: max(float((1 - route.priors[name].precision * variances[name]).sum()), 0.0) for name in names}


def _squares(route: EffectRoute, params: Params, name: str) -> float:
    return float(((params[name] - route.priors[name].mean) ** 2).sum())


def _of_states(log_prevalence: Floats) -> Floats:
    return np.add.outer(log_prevalence, _LOG_SHARES).ravel()


@kernel
def _responses(logits: Floats, slopes: Floats, clarities: Floats) -> tuple[Floats, Floats]:
    """Return the tables of answer probabilities and of their logs, from matrices of true class by given label."""
    n_workers, n_classes, _ = logits.shape
    table = np.empty((n_workers, n_classes, n_classes * N_LEVELS))
    logs = np.empty(table.shape)
    for w in range(n_workers):
        for k in range(n_classes):
            for c in range(n_classes):
                for level in range(N_LEVELS):
                    logs[w, k, c * N_LEVELS + level] = logits[w, c, k] + clarities[level] * slopes[w, c, k]
    for w in range(n_workers):
        for state in range(0, table.shape[2], WIDTH):
            peak, total = spread(-np.inf), spread(0.0)
            for k in range(n_classes):
                logit = load(logs, (w, k, state))
                peak = if_less(peak, logit, logit, peak)
            for k in range(n_classes):
                odds = exp(load(logs, (w, k, state)) - peak)
                store(table, (w, k, state), odds)
                total += odds
            scale, log_total = 1.0 / total, peak + log(total)
            for k in range(n_classes):
                store(table, (w, k, state), load(table, (w, k, state)) * scale)
                store(logs, (w, k, state), load(logs, (w, k, state)) - log_total)
    return table, logs


@kernel
def _surplus(counts: Floats, table: Floats, clarities: Floats) -> tuple[Floats, Floats]:
    """Return counted less expected votes, plain and weighted by clarity: the gradient in the logits and the slopes."""
    n_workers, n_classes, n_states = table.shape
    excess = np.empty(table.shape)
    for w in range(n_workers):
        for state in range(0, n_states, WIDTH):
            total = spread(0.0)
            for k in range(n_classes):
                total += load(counts, (w, k, state))
            for k in range(n_classes):
                store(excess, (w, k, state), load(counts, (w, k, state)) - total * load(table, (w, k, state)))
    by_logit, by_slope = np.empty((n_workers, n_classes, n_classes)), np.empty((n_workers, n_classes, n_classes))
    for w in range(n_workers):
        for k in range(n_classes):
            for c in range(n_classes):
                plain, weighted = 0.0, 0.0
                for level in range(N_LEVELS):
                    plain += excess[w, k, c * N_LEVELS + level]
                    weighted += clarities[level] * excess[w, k, c * N_LEVELS + level]
                by_logit[w, c, k], by_slope[w, c, k] = plain, weighted
    return by_logit, by_slope
