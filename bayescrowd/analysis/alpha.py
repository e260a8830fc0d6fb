"""Krippendorff's alpha: how far workers agree beyond chance, before any model is fitted."""

import numpy as np
import pandas as pd

from bayescrowd.core.ids import number_rows
from bayescrowd.core.rows import Rows
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError

_ON_SCALE = np.array([0, 2, 1])  # A tie lies between a win for either item.


def agreement(votes: Votes | Comparisons | pd.DataFrame) -> dict[str, float]:
    """Return how far the votes on a task agree, as Krippendorff's alpha.

    Alpha is 1 for full agreement, 0 for agreement by chance, and negative for less than that. For comparisons, the
    votes on one pair of items on one task are compared, and the outcomes form a scale.

    Parameters
    ----------
    votes
        Labels or comparisons, or a table of labels.

    Returns
    -------
    dict
        ``alpha_nominal`` counts all disagreements alike. Ordered labels also have ``alpha_ordinal``, which counts near
        misses as less. ``observed`` is the share of a task's other votes that agree with a vote. ``n_tasks`` is the
        number of tasks with two votes or more, which alone count. Alpha is NaN if all their votes are the same.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"ann": ["x", "x", "y", "y"], "bo": ["x", "x", "y", "x"]})
    >>> round(bc.agreement(bc.Votes.from_wide(table))["alpha_nominal"], 3)
    0.533
    """
    if isinstance(votes, Rows):
        raise DataError(f"agreement is for labels and comparisons, not for {type(votes).__name__.lower()}.")
    if isinstance(votes, Comparisons):
        tallies, ordered = _by_pair(votes), votes.n_ties > 0
        sizes = np.ones(len(tallies))
    else:
        votes = as_votes(votes)
        tallies, ordered = votes.tally(), votes.ordered
        sizes = votes.over_tasks(np.ones(len(tallies)))
    tallies, sizes = tallies[tallies.sum(axis=1) > 1], sizes[tallies.sum(axis=1) > 1]
    if not len(tallies):
        raise DataError(
            "no task has two votes, so there is no agreement to measure; give some tasks to several workers."
        )
    weighted = sizes[:, None] * tallies / (tallies.sum(axis=1, keepdims=True) - 1)
    coincidences = weighted.T @ tallies - np.diag(weighted.sum(axis=0))
    if isinstance(votes, Comparisons):  # Which item of a pair comes first is arbitrary.
        coincidences = (coincidences + coincidences[::-1, ::-1]) / 2

    totals = coincidences.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    alphas = {"alpha_nominal": _alpha(coincidences, 1 - np.eye(len(totals)))}
    if ordered:
        alphas["alpha_ordinal"] = _alpha(coincidences, np.subtract.outer(ranks, ranks) ** 2)
    return {**alphas, "observed": float(coincidences.trace() / totals.sum()), "n_tasks": int(sizes.sum())}


def _alpha(coincidences: Floats, distances: Floats) -> float:
    totals = coincidences.sum(axis=0)
    by_chance = totals @ distances @ totals / (totals.sum() - 1)
    return float(1 - (coincidences * distances).sum() / by_chance) if by_chance > 0 else np.nan


def _by_pair(pairs: Comparisons) -> Floats:
    """Return for each pair on each task the wins of its first item, the ties, and the wins of its second."""
    left, right, levels = pairs.left_codes, pairs.right_codes, _ON_SCALE[pairs.outcome_codes]
    cell, example = number_rows(pairs.task_codes, np.minimum(left, right), np.maximum(left, right))
    counts = np.bincount(cell * 3 + np.where(left < right, levels, 2 - levels), pairs.counts, 3 * len(example))
    return counts.reshape(-1, 3).astype(float)
