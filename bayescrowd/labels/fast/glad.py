"""Compiled loops of GLAD. ``ease`` is exp(-difficulty)."""

import numpy as np

from bayescrowd.labels.fast.tables import VotesByTask
from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store


@kernel
def likelihood(votes: VotesByTask, ability: Floats, ease: Floats) -> tuple[Floats, Floats]:
    """Return each task's log-likelihood under each class, and each vote's chance of being right."""
    offsets, worker, label, gold, _, n_classes = votes
    if n_classes == 1:
        return np.zeros((len(gold), 1)), np.ones(len(worker))
    by_class, one_hot = np.empty((len(gold), n_classes)), np.eye(n_classes)
    right, log_right, log_wrong = np.empty(len(worker)), np.empty(len(worker)), np.empty(len(worker))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            right[vote] = ability[worker[vote]] * ease[task]
    for vote in range(0, len(worker), WIDTH):
        logit = load(right, vote)
        below, above = if_less(logit, 0.0, logit, 0.0), if_less(logit, 0.0, 0.0, logit)
        odds = exp(below - above)
        log_total = log(1.0 + odds)
        store(right, vote, if_less(logit, 0.0, odds, 1.0) / (1.0 + odds))
        store(log_right, vote, below - log_total)
        store(log_wrong, vote, -np.log(n_classes - 1) - above - log_total)
    for task in range(len(gold)):
        for k in range(0, n_classes, WIDTH):
            row = spread(0.0)
            for vote in range(offsets[task], offsets[task + 1]):
                row += if_less(0.0, load(one_hot, (label[vote], k)), log_right[vote], log_wrong[vote])
            store(by_class, (task, k), row)
    return by_class, right


@kernel
def gradient(
    votes: VotesByTask, ability: Floats, ease: Floats, right: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the weighted log-likelihood's gradient in ability and in difficulty."""
    offsets, worker, label, gold, n_workers, _n_classes = votes
    by_ability, by_difficulty = np.zeros(n_workers), np.empty(len(gold))
    for task in range(len(gold)):
        of_task, slope = ease[task], 0.0
        for vote in range(offsets[task], offsets[task + 1]):
            surprise = (weights[task, label[vote]] - right[vote]) * of_task
            by_ability[worker[vote]] += surprise
            slope -= surprise * ability[worker[vote]]
        by_difficulty[task] = slope
    return by_ability, by_difficulty


@kernel
def curvature(votes: VotesByTask, ability: Floats, ease: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Return the Fisher information on each ability and each difficulty, were the true labels known."""
    offsets, worker, _label, gold, n_workers, _n_classes = votes
    on_ability, on_difficulty = np.zeros(n_workers), np.zeros(len(gold))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            variance = right[vote] * (1 - right[vote]) * ease[task] ** 2
            on_ability[worker[vote]] += variance
            on_difficulty[task] += variance * ability[worker[vote]] ** 2
    return on_ability, on_difficulty
