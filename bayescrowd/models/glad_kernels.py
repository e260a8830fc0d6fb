"""Compiled loops of GLAD. Each takes the fields of `VotesByTask` first, and ``ease`` is exp(-difficulty)."""

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel

_LARGE = 1e200  # Products are cheaper than logs, so one is taken only when a product grows this large.


@kernel
def likelihood(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    ability: Floats, ease: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return each task's log-likelihood under each class, and each vote's chance of being right."""
    by_class, right = np.zeros((len(gold), n_classes)), np.ones(len(worker))
    if n_classes == 1:
        return by_class, right
    log_wrong_labels = np.log(n_classes - 1)
    for task in range(len(gold)):
        all_wrong, divisor = 0.0, 1.0
        for vote in range(offsets[task], offsets[task + 1]):
            logit = ability[worker[vote]] * ease[task]
            odds = np.exp(-abs(logit))
            right[vote] = (1.0 if logit > 0 else odds) / (1 + odds)
            by_class[task, label[vote]] += logit + log_wrong_labels
            all_wrong -= max(logit, 0.0) + log_wrong_labels
            divisor *= 1 + odds
            if divisor > _LARGE:
                all_wrong, divisor = all_wrong - np.log(divisor), 1.0
        all_wrong -= np.log(divisor)
        for k in range(n_classes):
            by_class[task, k] += all_wrong
    return by_class, right


@kernel
def gradient(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    ability: Floats, ease: Floats, right: Floats, weights: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return the weighted log-likelihood's gradient in ability and in difficulty."""
    by_ability, by_difficulty = np.zeros(n_workers), np.zeros(len(gold))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            surprise = (weights[task, label[vote]] - right[vote]) * ease[task]
            by_ability[worker[vote]] += surprise
            by_difficulty[task] -= surprise * ability[worker[vote]]
    return by_ability, by_difficulty


@kernel
def curvature(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    ability: Floats, ease: Floats, right: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return the Fisher information on each ability and each difficulty, were the true labels known."""
    on_ability, on_difficulty = np.zeros(n_workers), np.zeros(len(gold))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            variance = right[vote] * (1 - right[vote]) * ease[task] ** 2
            on_ability[worker[vote]] += variance
            on_difficulty[task] += variance * ability[worker[vote]] ** 2
    return on_ability, on_difficulty
