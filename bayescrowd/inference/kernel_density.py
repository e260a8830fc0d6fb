"""A model's own kernels as a function of one flat, unconstrained vector."""

import numpy as np

from bayescrowd.inference.steps import GradientSteps
from bayescrowd.support.arrays import Floats, Params, logs, split
from bayescrowd.support.kernel import kernel


class KernelDensity:
    """The log density and its gradient, in the same coordinates as PyMC's graph.

    Only a learned prevalence is constrained. It has centred logits, of which the last is left out.
    """

    def __init__(self, steps: GradientSteps, example: Params, *, jacobian: bool) -> None:
        self._steps, self._example, self._jacobian = steps, example, jacobian
        self._free = steps.free
        self.shapes = {name: value.shape for name, value in self.unconstrain(example).items()}
        self._log_prevalence = logs(example["prevalence"])
        self._n_logits = len(self._log_prevalence) - 1 if "prevalence" in self._free else 0

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        """Return the log density and its gradient. Far out they may not be finite, which NUTS takes as divergence."""
        with np.errstate(all="ignore"):
            if not self._n_logits:
                return self._steps.gradient(self._log_prevalence, vector)[::2]
            log_shares = _log_shares(vector[: self._n_logits])
            value, by_log, by_effect = self._steps.gradient(log_shares, vector[self._n_logits :])
            of_jacobian, by_logit = _by_logit(log_shares, by_log, float(self._jacobian))
        return value + of_jacobian, np.concatenate([by_logit, by_effect])

    def unconstrain(self, params: Params) -> Params:
        """Return the free variables on their unconstrained scale."""
        free = {name: params[name] for name in self._free}
        if "prevalence" in free:
            log_shares = np.log(free["prevalence"])
            free["prevalence"] = (log_shares - log_shares.mean())[:-1]
        return free

    def constrain(self, vector: Floats) -> Params:
        """Return all the parameters on their natural scale."""
        free = split(vector, self.shapes)
        if "prevalence" in free:
            free["prevalence"] = np.exp(_log_shares(free["prevalence"]))
        return self._example | free


@kernel
def _log_shares(free: Floats) -> Floats:
    logits = np.append(free, -free.sum())
    return logits - logits.max() - np.log(np.exp(logits - logits.max()).sum())


@kernel
def _by_logit(log_shares: Floats, by_log: Floats, jacobian: float) -> tuple[float, Floats]:
    """Return the log of the Jacobian, if it counts, and the gradient in the free logits."""
    by_logit = by_log + jacobian - np.exp(log_shares) * (by_log + jacobian).sum()
    return jacobian * (log_shares.sum() + np.log(len(log_shares))), by_logit[:-1] - by_logit[-1]
