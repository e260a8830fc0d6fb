"""The arithmetic of the hierarchical model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescrowd.core.graph import Tensor
from bayescrowd.inference.steps import Expectation
from bayescrowd.labels.data import NO_GOLD
from bayescrowd.labels.fast import hierarchical as kernels
from bayescrowd.labels.fast.effects import EffectSteps, Pullback
from bayescrowd.labels.fast.hierarchical import CLARITIES, N_LEVELS, SHARES
from bayescrowd.labels.fast.tables import expected_table, gather, posterior, scatter
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, logs, normalise

_LOG_SHARES = np.log(SHARES)


@dataclass(frozen=True)
class HierarchicalSteps(EffectSteps):
    """Steps that sum out each task's clarity along with its class."""

    skill_pattern: Floats

    _FIRST_REDUCTION, _REDUCTION = 1e-3, 0.05  # The climb soon leaves the first step far behind.

    def logits(self, params: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return each worker's matrix on an ordinary task and its change with clarity, as arrays or in a graph."""
        own = params["skill"][:, None, None] * self.skill_pattern + params["bias"][:, None, :] + params["worker_effect"]
        return params["shared_effect"] + own, params["sensitivity"]

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        table, by_class, counts = self._given_classes(params)
        return by_class, lambda weights: self._by_effect(*kernels.surplus(counts(weights), table), self.skill_pattern)

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        table, log_table = kernels.responses(*self.logits(effects))
        value, n_tasks, counts = expected_table(self.votes.by_task, log_table, _of_states(log_prevalence), N_LEVELS)
        gradient = self._by_effect(*kernels.surplus(counts, table), self.skill_pattern)
        return value, n_tasks.reshape(-1, N_LEVELS).sum(axis=1), gradient

    def e_step(self, params: Params) -> Expectation:
        votes, log_prior = self.votes.by_task, _of_states(logs(params["prevalence"]))
        by_state = gather(votes, kernels.responses(*self.logits(params))[1])
        states, log_likelihood = posterior(by_state, log_prior, votes.gold, N_LEVELS)
        by_class = states.reshape(-1, N_LEVELS) @ np.ones(N_LEVELS)
        return Expectation(normalise(by_class.reshape(len(states), -1)), log_likelihood)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Maximise the expected log density on the first step, and then climb the density itself.

        Class shares and shared errors can stand in for each other, and plain EM crawls along that ridge.
        """
        if params is None:
            return super().m_step(probabilities)
        return self._climbed(params, probabilities, self._REDUCTION)

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        table, _, counts = self._given_classes(effects)
        totals = counts(probabilities).sum(axis=1, keepdims=True)
        variances = self._by_clarity(totals * table * (1 - table))
        by_logit, by_slope = variances.sum(axis=2), np.einsum("wclk,l->wck", variances, CLARITIES**2)
        return self._by_effect(by_logit, by_slope, self.skill_pattern**2)

    def confusion(self, params: Params) -> Floats:
        return np.einsum("wclk,l->wck", self._responses(params), SHARES)

    def response(self, params: Params, truth: Codes) -> Floats:
        return self.confusion(params)[self.votes.worker_codes, truth[self.votes.task_codes]]

    def draw_answers(self, params: Params, truth: Codes, rng: np.random.Generator) -> Codes:
        clarity, task = rng.choice(len(SHARES), len(truth), p=SHARES), self.votes.task_codes
        return draw_categorical(self._responses(params)[self.votes.worker_codes, truth[task], clarity[task]], rng)

    def _given_classes(self, effects: Params) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Return the table of responses, the log-likelihood by task and class, and the counts under any weights."""
        votes, (table, log_table) = self.votes.by_task, kernels.responses(*self.logits(effects))
        by_level = gather(votes, log_table).reshape(-1, N_LEVELS)
        within, by_class = posterior(by_level, _LOG_SHARES, np.full(len(by_level), NO_GOLD, np.int32), 1)

        def counts(weights: Floats) -> Floats:
            return scatter(votes, (within * weights.reshape(-1, 1)).reshape(len(weights), -1))

        return table, by_class.reshape(-1, votes.n_classes), counts

    def _responses(self, params: Params) -> Floats:
        return self._by_clarity(kernels.responses(*self.logits(params))[0])

    def _by_clarity(self, table: Floats) -> Floats:
        """Return a kernel's table with the shape (worker, true class, clarity, given label)."""
        return np.moveaxis(table.reshape(*table.shape[:2], -1, N_LEVELS), 1, -1)

    def _by_effect(self, by_logit: Floats, by_slope: Floats, pattern: Floats) -> Params:
        return {
            "shared_effect": by_logit.sum(axis=0),
            "skill": by_logit.reshape(len(by_logit), -1) @ pattern.ravel(),
            "bias": np.einsum("wck->wk", by_logit),
            "worker_effect": by_logit,
            "sensitivity": by_slope,
        }


def _of_states(log_prevalence: Floats) -> Floats:
    return np.add.outer(log_prevalence, _LOG_SHARES).ravel()
