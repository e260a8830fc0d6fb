"""A model's own kernels as a function of one flat, unconstrained vector."""

import numpy as np

from bayescrowd.arrays import Floats, Params, flatten, softmax, split
from bayescrowd.inference.steps import GradientSteps


class KernelDensity:
    """The log density and its gradient, in the same coordinates as PyMC's graph.

    Only a learned prevalence is constrained. It has centred logits, of which the last is left out.
    """

    thread_safe = True

    def __init__(self, steps: GradientSteps, example: Params, *, jacobian: bool) -> None:
        self._steps, self._example, self._jacobian = steps, example, jacobian
        self._free = steps.free
        self.shapes = {name: value.shape for name, value in self.unconstrain(example).items()}

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        """Return the log density and its gradient. Far out they may not be finite, which NUTS takes as divergence."""
        with np.errstate(all="ignore"):
            params = self.constrain(vector)
            value, gradient = self._steps.gradient(params)
            if "prevalence" in gradient:
                shares, by_log = params["prevalence"], gradient["prevalence"]
                if self._jacobian:
                    value, by_log = value + float(np.log(shares).sum() + np.log(len(shares))), by_log + 1
                by_logit = by_log - shares * by_log.sum()
                gradient["prevalence"] = by_logit[:-1] - by_logit[-1]
        return value, flatten(gradient)

    def unconstrain(self, params: Params) -> Params:
        """Return the free variables on their unconstrained scale."""
        free = {name: params[name] for name in self._free}
        if "prevalence" in free:
            logs = np.log(free["prevalence"])
            free["prevalence"] = (logs - logs.mean())[:-1]
        return free

    def constrain(self, vector: Floats) -> Params:
        """Return all the parameters on their natural scale."""
        free = split(vector, self.shapes)
        if "prevalence" in free:
            free["prevalence"] = softmax(np.append(free["prevalence"], -free["prevalence"].sum()))
        return self._example | free
