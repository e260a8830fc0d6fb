"""Averaging over a task's own effects, where a few votes say too little for a point estimate to stand for them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from bayescrowd.core.priors import Normal
from bayescrowd.inference.steps import Expectation, LabelSteps
from bayescrowd.labels.fast.effects import EffectSteps
from bayescrowd.support.arrays import Params, split

if TYPE_CHECKING:
    from bayescrowd.core.tree import Dims

_POINTS = 64


def task_priors(steps: LabelSteps, dims: Dims) -> dict[str, Normal]:
    """Return the priors of the effects that each task has for itself."""
    priors = steps.priors if isinstance(steps, EffectSteps) else {}
    return {name: prior for name, prior in priors.items() if dims[name][0] == "task"}


def integrated(steps: LabelSteps, priors: dict[str, Normal], params: Params) -> tuple[Expectation, Params]:
    """Return the E step with the effects averaged over quasi-random points of their priors, and their posterior means.

    An effect without a prior keeps its value in ``params``.
    """
    priors = {name: prior for name, prior in priors.items() if prior.precision}
    shapes = {name: prior.mean.shape[1:] for name, prior in priors.items()}
    if not (size := sum(map(math.prod, shapes.values()))):
        return steps.e_step(params), {}
    from scipy.stats.qmc import MultivariateNormalQMC

    points = MultivariateNormalQMC(np.zeros(size), rng=0).random(_POINTS // 2)
    means: Params = {}
    total = np.array(-np.inf)
    for point in (*points, *-points):
        effects = {name: priors[name].mean + priors[name].sd * value for name, value in split(point, shapes).items()}
        probabilities, log_likelihood = steps.e_step(params | effects)
        total = np.logaddexp(total, log_likelihood)
        share = np.exp(log_likelihood - total)
        for name, value in (effects | {"class": probabilities}).items():
            means[name] = (mean := means.get(name, value)) + ((value - mean).T * share).T
    return Expectation(means.pop("class"), total - np.log(_POINTS)), means
