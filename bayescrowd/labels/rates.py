"""How often workers are right against the truth: on all tasks, on each class, and on each topic.

Each function returns draws, of which a point estimate without shared errors has only one.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayescrowd.core import tree as trees
from bayescrowd.labels.shared_errors import NAME
from bayescrowd.support.arrays import Codes, Floats, normalise
from bayescrowd.support.errors import DataError

_DRAWS = 400
_IMAGINED_VOTES = 8.0  # About what a prior on a worker's accuracy is worth.


def overall(fit: Any) -> tuple[Floats, Floats]:
    """Return the means and the draws of the accuracy, for a point estimate with shared errors."""
    matrices, n_workers = fit.error_draws()[:_DRAWS], fit.data.n_workers
    moves = (fit.crowd.prevalence[:, None] * (matrices - fit.mean(NAME))).reshape(len(matrices), -1)
    accuracy = (fit.mean("true_accuracy") + moves @ fit.mean("confusion").reshape(n_workers, -1).T).clip(0, 1)
    return _with_spread(fit, accuracy, _n_checked(fit))


def by_class(fit: Any) -> tuple[Floats, Floats]:
    """Return the means and the draws of the chance of a right answer, by worker and true class."""
    draws = trees.complete_draws(fit.tree, _DRAWS)
    confusion = draws["confusion"].to_numpy().reshape(-1, *draws["confusion"].shape[2:])
    joint = fit.crowd.prevalence[:, None] * _errors(fit, draws)
    rates = np.einsum("...yz,...wzy->...wy", normalise(joint.swapaxes(1, 2)), confusion)
    return _with_spread(fit, rates, np.outer(_n_checked(fit), joint.sum(axis=1).mean(axis=0)))


def by_topic(fit: Any) -> tuple[pd.MultiIndex, Codes, Floats, Floats]:
    """Return each worker with each topic that they met, the number of votes, and the accuracy's means and draws."""
    if not fit.has("topic_skill", "worker", "topic"):
        raise DataError("this fit knows no topics; fit Auto or Hierarchical with topic= (--topic).")
    route, draws, votes = fit.route.model.plain_route(fit.data), trees.complete_draws(fit.tree, _DRAWS), fit.data
    (of_row, worker, topic), joint = route.context.cells, fit.crowd.prevalence[:, None] * _errors(fit, draws)
    if fit.is_posterior:
        each = zip(map(route.confusion_by_cell, trees.each_draw(draws)), joint, strict=True)
        accuracy = np.array([np.tensordot(confusion, matrix, 2) for confusion, matrix in each])
    else:
        accuracy = np.einsum("czy,dzy->dc", route.confusion_by_cell(fit.means()), joint)
    n_votes_by_row = np.ones(votes.n_rows) if votes.votes_by_row is None else votes.votes_by_row
    n_votes = np.bincount(of_row, n_votes_by_row, len(worker)).astype(np.int64)
    topics = pd.Index([*route.context.topics, np.nan])[topic]
    index = pd.MultiIndex.from_arrays([votes.workers[worker], topics], names=["worker", "topic"])
    # A vote tells only as much of a worker as it is known whether it was right.
    right = fit.probabilities.to_numpy()[votes.task_codes, votes.label_codes]
    n_known = np.bincount(of_row, n_votes_by_row * (2 * right - 1) ** 2, len(worker))
    return index, n_votes, *_with_spread(fit, accuracy, n_known)


def _errors(fit: Any, draws: Any) -> Floats:
    """Return the shared errors that go with some draws."""
    if fit.is_posterior and NAME in draws:
        return draws[NAME].to_numpy().reshape(-1, *draws[NAME].shape[2:])
    matrices = fit.error_draws()[:_DRAWS]
    return matrices.repeat(draws.sizes["chain"] * draws.sizes["draw"], axis=0)


def _n_checked(fit: Any) -> Floats:
    return fit.data.total_by_worker(fit.data.is_checked())


def _with_spread(fit: Any, rates: Floats, n_votes: Any) -> tuple[Floats, Floats]:
    """Return the mean of some draws, and those. A mode has no spread, so it gets that of a share among the votes."""
    if fit.is_posterior or len(rates) == 1:
        return rates.mean(axis=0), rates
    levels = (np.random.default_rng(0).permutation(len(rates)) + 0.5) / len(rates)
    # On the arcsine scale, it is the same for any share.
    spread = np.divide.outer(ndtri(levels), 2 * np.sqrt(_IMAGINED_VOTES + n_votes))
    return rates.mean(axis=0), np.sin((np.arcsin(np.sqrt(rates.clip(0, 1))) + spread).clip(0, np.pi / 2)) ** 2
