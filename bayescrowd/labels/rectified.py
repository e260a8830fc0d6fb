"""Means by group that rest on a random sample of gold, and so hold however wrong the crowd is.

The votes predict each task's value, and a group's own gold shows how far those predictions are off in that group::

    mean = mean of the predictions over all its tasks + mean of (gold - prediction) over its random gold

This is prediction-powered inference (Angelopoulos et al., 2023), with the predictions fitted to all groups' gold.
A poor crowd makes the residuals large and the intervals wide, but cannot bias them.
"""

from dataclasses import replace

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.resampling import DRAWS, Bootstrap, Grouping
from bayescrowd.labels.sample import Sample
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import Codes, Floats, normalise, sums

_PENALTIES = 2.0 ** np.arange(-1, 9)
_MOST_WORKERS, _MOST_GROUPS = 30, 50  # That get a coefficient of their own.
_OF_DETAILS = 0.3  # The prior sd of such a coefficient, against that of the fit's own prediction.
_IMAGINED, _FADING = 0.5, 1.0


def by_random_gold(
    fit: LabelFit, grouping: Grouping, values: Floats, sample: Sample, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return means by draw, group and column of ``values``, and the means of the predictions alone.

    ``values`` has a row for each class, and every group has some random gold.
    """
    votes, groups, blind, bootstrap = fit.data, grouping.groups, _blind(fit, sample), Bootstrap(grouping, rng)
    tasks, gold = np.flatnonzero(groups >= 0), sample.tasks[used := groups[sample.tasks] >= 0]
    n_tasks, n_gold = (bootstrap.totals(np.ones(len(some)), some) for some in (tasks, gold))
    draws, guides = [], []
    for column, known in zip(values.T, sample.values[used].T, strict=True):
        prior, ends = blind @ column, (min(*column, known.min()), max(*column, known.max()))
        moves, offsets, residuals = _ridge(_clues(votes, prior, column, groups), known - prior[gold], gold, groups)
        predicted = prior + moves + offsets[groups]
        weights, sizes = _imagined_errors(predicted[tasks], groups[tasks], residuals, groups[gold], ends)
        imagined = rng.standard_gamma(weights, (DRAWS, *weights.shape))
        errors = bootstrap.totals(residuals, gold) + (imagined * sizes).sum(axis=1)
        means = bootstrap.totals(predicted[tasks], tasks) / n_tasks + errors / (n_gold + imagined.sum(axis=1))
        draws.append(bootstrap.widened(means, gold).clip(*ends))
        guides.append(np.bincount(groups[tasks], (prior + moves)[tasks]) / np.bincount(groups[tasks]))
    return np.stack(draws, axis=-1), np.stack(guides, axis=-1)


def _blind(fit: LabelFit, sample: Sample) -> Floats:
    """Return class probabilities that owe nothing to the random gold, or gold tasks would seem easier than the rest.

    Only the start does, so that the classes keep any names that the gold gave them.
    """
    votes, fitted = fit.data, fit.explained
    others = votes.gold_codes.copy()
    others[sample.tasks] = NO_GOLD
    route = fitted.route.for_votes(replace(votes, gold_codes=others, random_gold=()))
    return route.layer.perceived(route.e_step(route.climb(fitted.perceived()).params).probabilities)


def _clues(votes: Votes, prior: Floats, values: Floats, groups: Codes) -> Floats:
    """Return by task what may improve on the fit's prediction: itself, the votes, each busy worker's, and its group."""
    shares, given = normalise(votes.tally().astype(float)), values[votes.label_codes]
    main = [prior, shares @ values, *[shares @ np.linspace(0, np.ptp(values), len(values))] * votes.ordered]
    details = []
    for worker in np.argsort(-votes.votes_by_worker(), kind="stable")[:_MOST_WORKERS]:
        own = votes.worker_codes == worker
        centred = given[own] - given[own].mean()
        details += [np.bincount(votes.task_codes[own], x, len(prior)) for x in (centred, 0 * centred + given.std())]
    if 0 < groups.max() < _MOST_GROUPS:
        details += [(groups == group) * (prior - prior.mean()) for group in range(groups.max() + 1)]
    return np.column_stack([*main, *(_OF_DETAILS * column for column in details)]) / (np.ptp(values) or 1)


def _ridge(clues: Floats, gaps: Floats, gold: Codes, groups: Codes) -> tuple[Floats, Floats, Floats]:
    """Return a regression's part by task, its intercept by group, and each gold task's residual had it been left out.

    The penalty is the one under which those residuals are least.
    """
    own, sizes = groups[gold], np.bincount(groups[gold])
    table = np.column_stack([gaps, clues[gold]])
    table -= (sums(table, own) / sizes[:, None])[own]
    left, scales, right = np.linalg.svd(table[:, 1:], full_matrices=False)
    along, kept = left.T @ table[:, 0], scales**2 / (scales**2 + _PENALTIES[:, None])
    residuals = (table[:, 0] - (kept * along) @ left.T) / (1 - 1 / sizes[own] - kept @ left.T**2).clip(0.1)
    best = (residuals**2).sum(axis=1).argmin()
    moves = clues @ (right.T @ (along * scales / (scales**2 + _PENALTIES[best])))
    offsets = np.bincount(own, gaps - moves[gold]) / sizes
    return moves, offsets, residuals[best] - (np.bincount(own, residuals[best]) / sizes)[own]


def _imagined_errors(
    predicted: Floats, groups: Codes, residuals: Floats, of_gold: Codes, ends: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Return the weights and the sizes, by direction and group, of the largest errors that the predictions could make.

    Gold that shows no error does not show that there is none. So half an error each way is imagined, as in Jeffreys's
    prior, and it fades as real ones appear.
    """
    highest, lowest = np.full((2, groups.max() + 1), np.reshape(ends, (2, 1)), float)
    np.maximum.at(highest, groups, predicted)
    np.minimum.at(lowest, groups, predicted)
    sizes = np.array([ends[0] - highest.clip(*ends), ends[1] - lowest.clip(*ends)])
    seen = np.array([np.bincount(of_gold, (side * residuals).clip(0) ** 2) for side in (-1, 1)])
    return _IMAGINED * np.exp(-seen / (_FADING * sizes**2 + 1e-12)), sizes
