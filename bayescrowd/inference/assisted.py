"""Intervals for one of many groups that the others make shorter, without any loss of coverage (Yu and Hoff, 2018).

Shrinking a group toward the others would miss whenever it is the exception. Here the others only decide how the
chance of a miss is shared between the two tails, so the interval holds however wrong their forecast is.
"""

import numpy as np
from scipy.special import expit, softmax

from bayescrowd.support.arrays import Floats

_SPREADS = 2.0 ** np.arange(-2, 6, 0.5)  # Of the groups around their line, in usual standard errors.
_SLOPE_SD = 2.0
_LEAST_OTHERS = 3
_LEAST_TAIL = 0.03  # Each tail's least share of the misses, which bounds the width where the forecast is wrong.


def assisted_interval(draws: Floats, guides: Floats, contrast: Floats, ci_prob: float) -> Floats:
    """Return the ends of an interval for ``draws @ contrast``.

    ``draws`` has a column for each group, and ``guides`` a rough guess at each that owes nothing to its draws.
    """
    target, others = draws @ contrast, contrast == 0
    tail, sd = np.full(len(target), 0.5), target.std()
    if others.sum() >= _LEAST_OTHERS and sd > 0:
        forecasts, variance = _forecast(draws, guides, contrast)
        # The forecast may share some of the target's error. Were each draw the truth, this is what would be left of it.
        shared = np.cov(forecasts, target)[0, 1] / sd**2
        leads = target - forecasts.mean() - shared * (target - target.mean())
        tail = expit(4 * sd * leads / variance).clip(_LEAST_TAIL, 1 - _LEAST_TAIL)
    levels = (target.argsort().argsort() + 0.5) / len(target)
    kept = target[(levels >= (1 - ci_prob) * (1 - tail)) & (levels <= 1 - (1 - ci_prob) * tail)]
    return np.array([kept.min(initial=np.median(target)), kept.max(initial=np.median(target))])


def _forecast(draws: Floats, guides: Floats, contrast: Floats) -> tuple[Floats, float]:
    """Return draws of what a line through the other groups says of the contrast, and the variance of its error."""
    others, design = contrast == 0, np.column_stack([np.ones(len(guides)), guides - guides.mean()])
    gaps, noise = draws[:, others] - guides[others], draws[:, others].var(axis=0) + 1e-12
    spreads, wanted = _SPREADS**2 * np.median(noise), contrast @ design
    weighted = design[others].T / (spreads[:, None, None] + noise)
    precisions = weighted @ design[others] + np.diag([0, _SLOPE_SD**-2])
    solvers, means = np.linalg.solve(precisions, weighted), gaps.mean(axis=0)
    misfits = ((means - (solvers @ means) @ design[others].T) * means / (spreads[:, None] + noise)).sum(axis=1)
    volumes = np.log(spreads[:, None] + noise).sum(axis=1) + np.linalg.slogdet(precisions)[1]
    chances = softmax(-(misfits + volumes) / 2)
    variances = spreads * (contrast @ contrast) + np.linalg.inv(precisions) @ wanted @ wanted
    return guides @ contrast + gaps @ (chances @ (wanted @ solvers)), float(chances @ variances)
