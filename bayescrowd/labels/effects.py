"""What the groups of workers and the features of tasks do, each with an interval."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayescrowd.core import terms
from bayescrowd.core.fit import interval
from bayescrowd.inference.laplace import Hessian
from bayescrowd.labels import features
from bayescrowd.labels.logits import leanings
from bayescrowd.support.arrays import Floats, flatten, flatten_as
from bayescrowd.support.errors import DataError, check_share
from bayescrowd.support.progress import Progress

# A variable, and the weights on its entries.
Effect = tuple[str, Floats]

_MOST_SOLVED = 60  # Effects of features that get intervals from a point estimate. Each costs about as much as a fit.
_TOL, _MAX_ITER = 1e-3, 1000


def effects(fit: Any, ci_prob: float) -> pd.DataFrame:
    """Return the table of `LabelFit.effects`."""
    check_share("ci_prob", ci_prob)
    fit.refuse_prediction("ask for the effects of")
    fit.route  # noqa: B018 (it refuses a fit that was opened without its model)
    of_groups, of_features = dict(_of_groups(fit)), dict(_of_features(fit))
    if not (every := of_groups | of_features):
        raise DataError(
            "this fit has no effects; fit a model with groups= (--groups) or features= (--features), on columns "
            "that are not constant."
        )
    estimate = np.array([np.vdot(fit.mean(name), weights) for name, weights in every.values()])
    if fit.is_posterior:
        draws = [np.tensordot(fit.draws(name), weights, weights.ndim) for name, weights in every.values()]
        (low, high), p_positive = np.transpose([interval(x, ci_prob) for x in draws]), [(x > 0).mean() for x in draws]
    else:
        solved = list((every if len(of_features) <= _MOST_SOLVED else of_groups).values())
        sd = np.append(_laplace_sds(fit, solved), np.full(len(every) - len(solved), np.nan))
        low, high = estimate + np.outer([-1, 1], sd) * NormalDist().inv_cdf((1 + ci_prob) / 2)
        p_positive = ndtr(estimate / sd)
    columns = {"estimate": estimate, "low": low, "high": high, "p_positive": p_positive}
    return pd.DataFrame(columns, pd.Index(list(every), name="term"))


def _of_groups(fit: Any) -> Iterator[tuple[str, Effect]]:
    if not fit.has("group_skill", "group_term"):
        return
    ways = leanings(fit.data.classes, fit.model.ordinal is True).index
    contrasts = terms.contrasts(fit.model.group_terms)
    yield from ((f"skill: {name}", ("group_skill", weights)) for name, weights in contrasts.items())
    # A constant added to all the labels' leanings changes nothing.
    for way, of_way in zip(ways, np.eye(len(ways)) - (len(ways) > 1) / len(ways), strict=True):
        for name, weights in contrasts.items():
            yield f"leaning to {way}: {name}", ("group_leaning", np.outer(weights, of_way))


def _of_features(fit: Any) -> Iterator[tuple[str, Effect]]:
    if not fit.has(features.NAME, *features.DIMS):
        return
    ways, contrasts = leanings(fit.data.classes, ordinal=False), terms.contrasts(fit.model.feature_terms)
    for way, of_way in ways.iterrows():
        for name, weights in contrasts.items():
            yield (
                f"class {way}: {name}",
                (features.NAME, np.outer(weights, of_way / of_way.max() if len(ways) == 1 else of_way)),
            )


def _laplace_sds(fit: Any, wanted: list[Effect]) -> Floats:
    """Return the sds under the Normal that curves as the posterior does at its mode. All else is integrated out."""
    if not wanted:
        return np.empty(0)
    density, information = fit.route.local_density(params := fit.means())
    hessian = Hessian(density, point := flatten(density.unconstrain(params)), flatten_as(information, density.shapes))
    nothing, variances = {name: np.zeros(shape) for name, shape in density.shapes.items()}, []
    with Progress("Finding the effects' intervals", len(wanted)) as counter:
        for name, weights in wanted:
            force = flatten(nothing | {name: weights})
            is_free = name in nothing  # A replaced prior may work it out from other variables.
            variances.append(
                force @ hessian.solve(force, np.arange(len(point)), _TOL, _MAX_ITER) if is_free else np.nan
            )
            counter.advance()
    return np.sqrt([variance if variance > 0 else np.nan for variance in map(float, variances)])
