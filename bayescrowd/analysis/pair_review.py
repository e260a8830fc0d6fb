"""Which pairs of items are most worth comparing next. Each difference of scores is taken as Normal."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, owens_t

from bayescrowd.core.options import SHORT_POSTERIOR
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.links import laplacian
from bayescrowd.rankings.matches import collapse
from bayescrowd.rankings.stretch import stretched
from bayescrowd.rankings.task_effects import SCALES
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Codes, Floats

_HORIZONS = np.outer(10 ** np.arange(7), [1, 2, 5]).ravel()
_NEIGHBOURS = 50  # The places in the ranking within which pairs are considered.
_MOST_INVERTED = 3000  # Items. Beyond that, each one's uncertainty is judged by its own comparisons alone.
_MOST_DRAWS = 1000
_STEP, _SLOPE_DRAWS = 1e-4, 20  # A slope comes from a step in the scores, or else from draws.
_VAGUE = 1e-2  # The precision that stands in where the scores have no prior.


def of_pairs(fit: RankFit) -> pd.DataFrame:
    """Return pairs that are near each other in the ranking, by how fast votes should settle their order.

    ``worth`` is the number of votes on the pair itself that would tell as much of its order as is known now.
    """
    scores = fit.scores.to_numpy()
    if not (fit.is_posterior or fit.route.has_free_scores):  # Only draws then show how the scores can vary.
        fit = fit.model.estimate(fit.data, SHORT_POSTERIOR)
    order = np.argsort(-scores, kind="stable")
    steps = range(1, min(_NEIGHBOURS + 1, len(order)))
    left, right = np.concatenate([order[:-n] for n in steps]), np.concatenate([order[n:] for n in steps])
    lead, variance = scores[left] - scores[right], _variances(fit, left, right)

    of_vote = variance * _information(fit, left, right)
    z, shrinking = lead / np.sqrt(variance), np.outer(of_vote, _HORIZONS)
    # The chance that the order will still be wrong once the votes are in, whatever they say.
    later = 2 * owens_t(z[:, None], 1 / np.sqrt(shrinking.clip(1e-300)))
    by_vote = ((ndtr(-z)[:, None] - later) / _HORIZONS).round(12).clip(0)
    columns = {
        "p_swapped": ndtr(-z),
        "n_votes": _n_votes(fit, left, right),
        "more_votes": _HORIZONS[by_vote.argmax(axis=1)],
        "gain": by_vote.max(axis=1),
        "worth": (1 / of_vote.clip(1e-12)).clip(1),
    }
    index = pd.MultiIndex.from_arrays([fit.data.items[left], fit.data.items[right]], names=["left", "right"])
    return pd.DataFrame(columns, index).sort_values(["gain", "p_swapped"], ascending=False, kind="stable")


def _information(fit: RankFit, left: Codes, right: Codes) -> Floats:
    """Return what one vote by this crowd, on a new task, tells of a difference of scores."""
    means = fit.means()
    if fit.route.has_free_scores:
        step = np.linspace(0, _STEP, fit.data.n_items)
        plain = means | dict.fromkeys(means.keys() & SCALES.values(), np.zeros(()))
        points = [plain | {"score": plain["score"] + move} for move in (0, step)]
    else:
        points = list(fit.some_draws(_SLOPE_DRAWS, np.random.default_rng(0)))
    chances = np.array([fit.route.chances([point], left, right).T for point in points])
    leads = np.array([point["score"][left] - point["score"][right] for point in points])[:, None]
    of_readers, leads = chances.mean(axis=0), leads - leads.mean(axis=0)
    slopes = ((chances - of_readers) * leads).sum(axis=0) / (leads**2).sum(axis=0).clip(1e-300)
    reads = means.get("reliability", np.ones(1)) if "reliability" in fit.model.NEUTRAL else np.ones(1)
    # Those who do not read are taken to vote like the readers on an even match. A few quantiles stand for them all.
    weights = fit.data.votes_by_worker() if len(reads) > 1 else None
    reads = np.quantile(reads, np.linspace(0.1, 0.9, 5), weights=weights, method="inverted_cdf")[:, None, None]
    tie = np.exp(means.get("tie_effect", -np.inf))
    tie = tie[fit.groups[left]] if fit.has("tie_effect", "group") else np.atleast_1d(tie)
    habit = np.stack(np.broadcast_arrays(1.0, 1.0, tie)) / (2 + tie)
    information = ((reads * slopes) ** 2 / (reads * of_readers + (1 - reads) * habit + 1e-300)).sum(axis=1).mean(axis=0)
    spread = sum(times * means.get(name, 0) ** 2 for times, name in zip((2, 1), SCALES.values(), strict=True))
    return information / (1 + information * spread)


def _variances(fit: RankFit, left: Codes, right: Codes) -> Floats:
    """Return the variance of each difference: over the draws, or by the curvature at a point estimate."""
    draws = fit.draws("score")
    if len(draws) > 1:
        draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
        squares = sum(np.square(draw[left] - draw[right]) for draw in draws - draws.mean(axis=0))
        return np.asarray(squares / len(draws)).clip(1e-12)
    scores, pairs, means = draws[0], fit.data.modelled, fit.means()
    matches = collapse(pairs, np.empty((len(pairs.counts), 0)), by_worker=False, by_task=False)
    weights = np.bincount(matches.of_row, pairs.counts * ((pairs.outcome_codes != TIE) | (fit.route.ties != "drop")))
    weights *= _information(fit, matches.left, matches.right)
    curvature = laplacian(matches.left, matches.right, weights, len(scores))
    step, stretch = np.linspace(-1, 1, len(scores)), fit.model.score_stretch(pairs)
    points = (means | {"score": scores + n * stretched(step, stretch)} for n in (-1, 0, 1))
    bend = np.diff([fit.route.log_prior(point) for point in points], 2)[0]
    precision = np.fmax(np.nan_to_num(-bend / (step @ step), posinf=0), _VAGUE)
    if len(scores) > _MOST_INVERTED:
        each = 1 / (curvature.diagonal() + precision)
        return each[left] + each[right]
    twice_narrowed = stretch._replace(factors=stretch.factors**-2)
    of_prior = precision * np.array([stretched(unit, twice_narrowed) for unit in np.eye(len(scores))])
    covariance = np.linalg.inv(curvature.toarray() + of_prior)
    return covariance[left, left] + covariance[right, right] - 2 * covariance[left, right]


def _n_votes(fit: RankFit, left: Codes, right: Codes) -> Codes:
    pairs = fit.data.modelled
    of_votes = laplacian(pairs.left_codes, pairs.right_codes, pairs.counts.astype(float), pairs.n_items)
    return -of_votes[left, right].astype(np.int64)
