"""Compiled loops of minimax conditional entropy. Each takes the fields of `VotesByTask` first.

The odds are the exponentials of the workers' and the tasks' matrices. Multiplying them spares an exponential for
each vote, true class and answer.
"""

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel

_SMALL = 1e-100  # Products are cheaper than logs, so one is taken only when a product grows this small.


@kernel
def likelihood(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    worker_odds: Floats, task_odds: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return each task's log-likelihood under each class, and 1 / Z of equation 5 for each vote and class."""
    by_class, scales = np.zeros((len(gold), n_classes)), np.empty((len(worker), n_classes))
    for task in range(len(gold)):
        for c in range(n_classes):
            product = 1.0
            for vote in range(offsets[task], offsets[task + 1]):
                w, total = worker[vote], 0.0
                for k in range(n_classes):
                    total += worker_odds[w, c, k] * task_odds[task, c, k]
                scales[vote, c] = 1 / total
                product *= worker_odds[w, c, label[vote]] * task_odds[task, c, label[vote]] * scales[vote, c]
                if product < _SMALL:
                    by_class[task, c] += np.log(product)
                    product = 1.0
            by_class[task, c] += np.log(product)
    return by_class, scales


@kernel
def surplus(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    worker_odds: Floats, task_odds: Floats, scales: Floats, weights: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return observed less expected confusion counts by worker and by task: equation 2, and the gradient."""
    by_worker, by_task = np.zeros(worker_odds.shape), np.zeros(task_odds.shape)
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            w = worker[vote]
            for c in range(n_classes):
                share = weights[task, c] * scales[vote, c]
                for k in range(n_classes):
                    expected = share * worker_odds[w, c, k] * task_odds[task, c, k]
                    by_worker[w, c, k] -= expected
                    by_task[task, c, k] -= expected
                by_worker[w, c, label[vote]] += weights[task, c]
                by_task[task, c, label[vote]] += weights[task, c]
    return by_worker, by_task


@kernel
def summed_responses(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    worker_odds: Floats, task_odds: Floats,
) -> Floats:  # fmt: skip
    """Return for each worker the sum of the response matrices of that worker's votes."""
    sums = np.zeros(worker_odds.shape)
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            w = worker[vote]
            for c in range(n_classes):
                total = 0.0
                for k in range(n_classes):
                    total += worker_odds[w, c, k] * task_odds[task, c, k]
                for k in range(n_classes):
                    sums[w, c, k] += worker_odds[w, c, k] * task_odds[task, c, k] / total
    return sums
