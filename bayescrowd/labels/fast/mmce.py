"""Compiled loops of minimax conditional entropy.

The odds are the exponentials of the workers' and the tasks' matrices, as tables of given label by true class.
Multiplying them spares an exponential for each vote, true class and answer.
"""

import numpy as np

from bayescrowd.labels.fast.tables import VotesByTask, transposed
from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, Lanes, exp, first, largest, load, log, spread, store

_SMALL = 1e-100  # Products are cheaper than logs, so one is taken only when a product grows this small.


@kernel
def odds(logits: Floats) -> Floats:
    """Return the table of odds for matrices of true class by given label."""
    table = transposed(logits)
    entries = table.reshape(-1)
    for entry in range(0, len(entries), WIDTH):
        store(entries, entry, exp(load(entries, entry)))
    return table


@kernel
def likelihood(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> tuple[Floats, Floats]:
    """Return each task's log-likelihood under each class, and 1 / Z of equation 5 for each vote and class."""
    offsets, worker, label, gold, _, n_classes = votes
    by_class, scales = np.empty((len(gold), n_classes)), np.empty((len(worker), n_classes))
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            product, logs = spread(1.0), spread(0.0)
            for vote in range(offsets[task], offsets[task + 1]):
                w, given = worker[vote], label[vote]
                scale = _scale(worker_odds, task_odds, w, task, c)
                store(scales, (vote, c), scale)
                product *= load(worker_odds, (w, given, c)) * load(task_odds, (task, given, c)) * scale
                if largest(first(n_classes - c, _SMALL - product, 0.0)) > 0:
                    product, logs = spread(1.0), logs + log(product)
            store(by_class, (task, c), logs + log(product))
    return by_class, scales


@kernel
def surplus(
    votes: VotesByTask, worker_odds: Floats, task_odds: Floats, scales: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return observed less expected confusion counts by worker and by task: equation 2, and the gradient."""
    offsets, worker, label, gold, _, n_classes = votes
    by_worker, by_task, one_hot = np.zeros(worker_odds.shape), np.empty(task_odds.shape), np.eye(n_classes)
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            weight = load(weights, (task, c))
            for k in range(n_classes):
                of_task, row = weight * load(task_odds, (task, k, c)), spread(0.0)
                for vote in range(offsets[task], offsets[task + 1]):
                    place = worker[vote], k, c
                    expected = of_task * load(worker_odds, place) * load(scales, (vote, c))
                    excess = weight * one_hot[k, label[vote]] - expected
                    store(by_worker, place, load(by_worker, place) + excess)
                    row += excess
                store(by_task, (task, k, c), row)
    return transposed(by_worker), transposed(by_task)


@kernel
def summed_responses(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> Floats:
    """Return for each worker the sum of the response matrices of that worker's votes."""
    offsets, worker, _, gold, _, n_classes = votes
    sums = np.zeros(worker_odds.shape)
    for task in range(len(gold)):
        for c in range(0, n_classes, WIDTH):
            for vote in range(offsets[task], offsets[task + 1]):
                scale = _scale(worker_odds, task_odds, worker[vote], task, c)
                for k in range(n_classes):
                    place = worker[vote], k, c
                    chance = load(worker_odds, place) * load(task_odds, (task, k, c)) * scale
                    store(sums, place, load(sums, place) + chance)
    return transposed(sums)


@inlined
def _scale(worker_odds: Floats, task_odds: Floats, worker: int, task: int, c: int) -> Lanes:
    total = spread(0.0)
    for k in range(worker_odds.shape[1]):
        total += load(worker_odds, (worker, k, c)) * load(task_odds, (task, k, c))
    return 1.0 / total
