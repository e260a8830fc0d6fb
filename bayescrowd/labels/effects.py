"""What the groups of workers and the features of tasks do, each with an interval."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import terms
from bayescrowd.core.effects import table_of
from bayescrowd.labels import features
from bayescrowd.labels.logits import leanings
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, check_share

# A variable, and the weights on its entries.
Effect = tuple[str, Floats]

_MOST_SOLVED = 60  # Effects of features that get intervals from a point estimate.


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
    n_solved = len(every if len(of_features) <= _MOST_SOLVED else of_groups)
    return table_of(fit, {term: dict([effect]) for term, effect in every.items()}, ci_prob, n_solved, None)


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
