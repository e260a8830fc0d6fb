"""A pairwise model's kernels as a function of one flat, unconstrained vector."""

import numpy as np

from bayescrowd.arrays import Floats, Params, flatten, split
from bayescrowd.models.pairwise.design import SCALES
from bayescrowd.models.pairwise.steps import PairSteps


class PairDensity:
    """The log density with its Jacobian, and the gradient. Scales are on the log scale.

    The vector holds the scores plus a constant, on which nothing depends. Were their plain mean held at zero, the
    doubt about a rarely compared item would move all the others together, and slow the sampler. So their mean
    weighted by information gets an independent Normal density instead. That leaves the centred scores exact.
    """

    thread_safe = True

    def __init__(self, steps: PairSteps) -> None:
        self._steps = steps
        self.shapes = {name: prior.mean.shape for name, prior in steps.priors.items()}
        self._scales = [name for name in SCALES.values() if name in self.shapes]
        self._information = steps.information(steps.start)["score"]
        self._weights = self._information / self._information.sum()

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):
            free = split(vector, self.shapes)
            params = self._natural(free)
            value, gradient = self._steps.gradient(params)
            for name in self._scales:
                value, gradient[name] = value + float(free[name]), gradient[name] * params[name] + 1
            level = self._weights @ free["score"]
            gradient["score"] -= level * self._information
        return value - float(level**2 * self._information.sum()) / 2, flatten(gradient)

    def unconstrain(self, params: Params) -> Params:
        """Return the free variables as the vector holds them."""
        free = {name: np.log(params[name]) if name in self._scales else params[name] for name in self.shapes}
        return free | {"score": params["score"] - self._weights @ params["score"]}

    def constrain(self, vector: Floats) -> Params:
        """Return the parameters on their natural scale."""
        return self._natural(split(vector, self.shapes))

    def _natural(self, free: Params) -> Params:
        scales = {name: np.exp(free[name]) for name in self._scales}
        return free | scales | {"score": free["score"] - free["score"].mean()}
