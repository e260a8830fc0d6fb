"""The arithmetic of the hierarchical model."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Codes, Floats, Params, draw_categorical, flatten
from bayescrowd.inference.ascent import ascend
from bayescrowd.inference.kernel_density import KernelDensity
from bayescrowd.models import hierarchical_kernels as kernels
from bayescrowd.models.effects import EffectSteps, Pullback
from bayescrowd.models.graph import Tensor

# Murky, ordinary and clear tasks: the three points that share a standard Normal's first five moments.
CLARITIES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
SHARES = np.array([1, 4, 1]) / 6

_REDUCTION = 0.05


@dataclass(frozen=True)
class HierarchicalSteps(EffectSteps):
    """Steps that sum out each task's clarity along with its class."""

    skill_pattern: Floats

    def logits(self, params: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return each worker's matrix on an ordinary task and its change with clarity, as arrays or in a graph."""
        own = params["skill"][:, None, None] * self.skill_pattern + params["bias"][:, None, :] + params["worker_effect"]
        return params["shared_effect"] + own, params["sensitivity"]

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        table, logs = kernels.responses(*self.logits(params), CLARITIES)
        by_class, within = kernels.likelihood(*self.votes.by_task, logs, SHARES)

        def pullback(weights: Floats) -> Params:
            counts = kernels.expected_counts(*self.votes.by_task, within, weights)
            return self._by_effect(*kernels.surplus(counts, table, CLARITIES), self.skill_pattern)

        return by_class, pullback

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Maximise the expected log density on the first step, and then climb the density itself.

        Class shares and shared errors can stand in for each other, and plain EM crawls along that ridge.
        """
        if params is None:
            return super().m_step(probabilities)
        density = KernelDensity(self, params, jacobian=False)
        curvature = {"prevalence": self.class_prior.counts(probabilities), **self._information(probabilities, params)}
        of_free = flatten({name: np.resize(curvature[name], shape) for name, shape in density.shapes.items()})
        return density.constrain(ascend(density, flatten(density.unconstrain(params)), of_free, _REDUCTION))

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        table, logs = kernels.responses(*self.logits(effects), CLARITIES)
        within = kernels.likelihood(*self.votes.by_task, logs, SHARES)[1]
        totals = kernels.expected_counts(*self.votes.by_task, within, probabilities).sum(axis=1, keepdims=True)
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

    def _responses(self, params: Params) -> Floats:
        return self._by_clarity(kernels.responses(*self.logits(params), CLARITIES)[0])

    def _by_clarity(self, table: Floats) -> Floats:
        """Return a kernel's table with the shape (worker, true class, clarity, given label)."""
        return np.moveaxis(table.reshape(*table.shape[:2], -1, len(CLARITIES)), 1, -1)

    def _by_effect(self, by_logit: Floats, by_slope: Floats, pattern: Floats) -> Params:
        return {
            "shared_effect": by_logit.sum(axis=0),
            "skill": by_logit.reshape(len(by_logit), -1) @ pattern.ravel(),
            "bias": by_logit.sum(axis=1),
            "worker_effect": by_logit,
            "sensitivity": by_slope,
        }
