"""Which pairs of items are most worth comparing next. Each difference of scores is taken as Normal."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import tree as trees
from bayescrowd.rankings.design import SCALES
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Codes, Floats

_HORIZONS = np.array([1, 2, 5, 10, 20, 50, 100])
_NEIGHBOURS = 50  # The places in the ranking within which pairs are considered.
_MOST_INVERTED = 3000  # Items. Beyond that, each one's uncertainty is judged by its own comparisons alone.
_MOST_DRAWS = 1000
_VAGUE = 1e-2  # The precision that stands in where the scores have no prior.


def of_pairs(fit: RankFit) -> pd.DataFrame:
    """Return pairs that are near each other in the ranking, by how fast votes should settle their order."""
    from scipy.special import ndtr, owens_t

    scores = fit.scores.to_numpy()
    order = np.argsort(-scores, kind="stable")
    steps = range(1, min(_NEIGHBOURS + 1, len(order)))
    left, right = np.concatenate([order[:-n] for n in steps]), np.concatenate([order[n:] for n in steps])
    lead, variance = scores[left] - scores[right], _variances(fit, left, right)

    z, shrinking = lead / np.sqrt(variance), np.outer(variance * _information(fit, lead), _HORIZONS)
    # The chance that the order will still be wrong once the votes are in, whatever they say.
    later = 2 * owens_t(z[:, None], 1 / np.sqrt(shrinking.clip(1e-300)))
    by_vote = ((ndtr(-z)[:, None] - later) / _HORIZONS).round(12).clip(0)
    columns = {
        "p_swapped": ndtr(-z),
        "n_votes": _n_votes(fit, left, right),
        "more_votes": _HORIZONS[by_vote.argmax(axis=1)],
        "gain": by_vote.max(axis=1),
    }
    index = pd.MultiIndex.from_arrays([fit.data.items[left], fit.data.items[right]], names=["left", "right"])
    return pd.DataFrame(columns, index).sort_values(["gain", "p_swapped"], ascending=False, kind="stable")


def _information(fit: RankFit, lead: Floats) -> Floats:
    """Return what one vote by this crowd, on a new task, tells of a difference of scores."""
    means = {name: trees.posterior_mean(fit.tree, name).to_numpy() for name in trees.kept_draws(fit.tree)}
    tie = np.full(lead.shape, np.exp(means.get("tie_effect", -np.inf)))
    odds = np.stack([np.exp(lead.clip(-60, 60) / 2), np.exp(-lead.clip(-60, 60) / 2), tie])
    of_readers = odds / odds.sum(axis=0)
    slopes = of_readers * (np.array([[0.5], [-0.5], [0]]) - (of_readers[0] - of_readers[1]) / 2)
    reads = means.get("reliability", np.ones(1))[:, None, None]
    # Those who do not read are taken to vote like the readers on an even match. A few quantiles stand for them all.
    weights = fit.data.votes_by_worker() if len(reads) > 1 else None
    reads = np.quantile(reads.ravel(), np.linspace(0.1, 0.9, 5), weights=weights, method="inverted_cdf")[:, None, None]
    habit = np.array([[1], [1], tie[:1]]) / (2 + tie[0])
    information = ((reads * slopes) ** 2 / (reads * of_readers + (1 - reads) * habit + 1e-300)).sum(axis=1).mean(axis=0)
    spread = sum(times * means.get(name, 0) ** 2 for times, name in zip((2, 1), SCALES.values(), strict=True))
    return information / (1 + information * spread)


def _variances(fit: RankFit, left: Codes, right: Codes) -> Floats:
    """Return the variance of each difference: over the draws, or by the curvature at a point estimate."""
    draws = fit._draws("score")
    if len(draws) > 1:
        draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
        squares = sum(np.square(draw[left] - draw[right]) for draw in draws - draws.mean(axis=0))
        return np.asarray(squares / len(draws)).clip(1e-12)
    from scipy.sparse import csgraph

    scores, design = draws[0], fit._steps().design
    sides = design.matches.left, design.matches.right
    weights = design.counts.sum(axis=1) * _information(fit, scores[sides[0]] - scores[sides[1]])
    curvature = csgraph.laplacian(_by_pair(weights, *sides, len(scores)))
    precision = fit.model.score_sd**-2 if fit.model.score_sd else _VAGUE
    if len(scores) > _MOST_INVERTED:
        each = 1 / (curvature.diagonal() + precision)
        return each[left] + each[right]
    covariance = np.linalg.inv(curvature.toarray() + precision * np.eye(len(scores)))
    return covariance[left, left] + covariance[right, right] - 2 * covariance[left, right]


def _n_votes(fit: RankFit, left: Codes, right: Codes) -> Codes:
    pairs = fit.data
    return _by_pair(pairs.counts, pairs.left_codes, pairs.right_codes, pairs.n_items)[left, right].astype(np.int64)


def _by_pair(values: np.ndarray, left: Codes, right: Codes, n_items: int) -> Any:
    """Return the symmetric sparse matrix of the values' sums."""
    from scipy.sparse import csr_array

    one_way = csr_array((values, (left, right)), shape=(n_items, n_items))
    return one_way + one_way.T
