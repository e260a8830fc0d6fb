"""Tables of effects, each of which is a weighted sum of some variables' entries."""

from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayescrowd.core import tree as trees
from bayescrowd.core.fit import interval
from bayescrowd.inference.laplace import Hessian
from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as
from bayescrowd.support.progress import Progress

_TOL, _MAX_ITER, _STEP = 1e-3, 1000, 1e-4


def table_of(
    fit: Any, effects: Mapping[str, Params], ci_prob: float, n_solved: int, by_unit: Callable[[Params], Floats] | None
) -> pd.DataFrame:
    """Return the estimates and intervals of effects, which are given as weights by variable.

    A point estimate has intervals for the first ``n_solved``, each of which costs about as much as a fit. Where its
    model takes related answers for independent, ``by_unit`` gives the log-likelihood of units that really are.
    """
    estimate = np.array([sum(np.vdot(fit.mean(name), x) for name, x in each.items()) for each in effects.values()])
    if fit.is_posterior:
        kept = trees.complete_draws(fit.tree)
        draws = [
            np.ravel(sum(np.tensordot(kept[name], x, x.ndim) for name, x in each.items())) for each in effects.values()
        ]
        (low, high), p_positive = np.transpose([interval(x, ci_prob) for x in draws]), [(x > 0).mean() for x in draws]
    else:
        sd = np.full(len(effects), np.nan)
        sd[:n_solved] = _laplace_sds(fit, list(effects.values())[:n_solved], by_unit)
        low, high = estimate + np.outer([-1, 1], sd) * NormalDist().inv_cdf((1 + ci_prob) / 2)
        p_positive = ndtr(estimate / sd)
    columns = {"estimate": estimate, "low": low, "high": high, "p_positive": p_positive}
    return pd.DataFrame(columns, pd.Index(list(effects), name="term"))


def _laplace_sds(fit: Any, wanted: list[Params], by_unit: Callable[[Params], Floats] | None) -> Floats:
    """Return the sds under the Normal that curves as the posterior does at its mode. All else is integrated out.

    With ``by_unit``, each is at least that of the sandwich estimator.
    """
    if not wanted:
        return np.empty(0)
    density, information = fit.route.local_density(params := fit.means())
    hessian = Hessian(density, point := flatten(density.unconstrain(params)), flatten_as(information, density.shapes))
    nothing, variances = {name: np.zeros(shape) for name, shape in density.shapes.items()}, np.full(len(wanted), np.nan)
    with Progress("Finding the effects' intervals", len(wanted)) as counter:
        for n, weights in enumerate(wanted):
            if weights.keys() <= nothing.keys():  # A replaced prior may work it out from other variables.
                force = flatten(nothing | weights)
                variances[n] = force @ (move := hessian.solve(force, np.arange(len(point)), _TOL, _MAX_ITER))
                if by_unit:
                    step = _STEP / np.abs(move).max()
                    after, before = (by_unit(density.constrain(point + side * step * move)) for side in (1, -1))
                    variances[n] = max(variances[n], (((after - before) / (2 * step)) ** 2).sum())
            counter.advance()
    return np.sqrt(np.where(variances > 0, variances, np.nan))
