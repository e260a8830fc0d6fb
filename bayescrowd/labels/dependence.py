"""How far workers err together, and how many independent votes a task's votes are therefore worth."""

from typing import NamedTuple

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.labels.tables import VotesByTask, class_posterior, expected_counts
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.kernel import kernel

_ROUNDS = 5
_EPSILON = 1e-9


class Correlation(NamedTuple):
    """An estimate with its standard error, which is infinite if no two votes share a task."""

    value: float
    error: float


def edges(confusion: Floats) -> Floats:
    """Return each worker's lead over chance: 1 if always right, 0 if answers ignore the class, and less if contrary."""
    n_classes = confusion.shape[-1]
    return (np.trace(confusion, axis1=1, axis2=2) - 1) / max(n_classes - 1, 1)


def weighty_votes(votes: Votes, confusion: Floats) -> Floats:
    """Return how many equal votes each task's unequal ones amount to, by Kish's formula. Guesses add nothing."""
    weights = (edges(confusion) ** 2 + _EPSILON)[votes.worker_codes]
    total, squares = (np.bincount(votes.task_codes, weights**power, votes.n_tasks) for power in (1, 2))
    return np.divide(total**2, squares, out=np.ones(votes.n_tasks), where=squares > 0)


def error_correlation(votes: Votes, prevalence: Floats, confusion: Floats) -> Correlation:
    """Return the correlation between two votes on a task being right, given its class, where good workers weigh most.

    It is what remains once independent workers have explained all they can, starting from these matrices. They
    explain much: where workers err together, they seem more accurate than they are.
    """
    prior, arrays = confusion + _EPSILON, votes.by_task
    confusion = normalise(prior)
    for _ in range(_ROUNDS):
        probabilities, _ = class_posterior(arrays, np.log(prevalence + _EPSILON), np.log(confusion))
        prevalence, confusion = probabilities.mean(axis=0), normalise(prior + expected_counts(arrays, probabilities))
    probabilities, _ = class_posterior(arrays, np.log(prevalence + _EPSILON), np.log(confusion))
    accuracy = np.ascontiguousarray(confusion.diagonal(axis1=1, axis2=2))
    covariances, most = _pair_sums(arrays, probabilities, accuracy, edges(confusion) ** 2)
    if most <= _EPSILON:
        return Correlation(0.0, np.inf)
    return Correlation(float(covariances.sum() / most), float(np.sqrt((covariances**2).sum()) / most))


@kernel
def _pair_sums(votes: VotesByTask, probabilities: Floats, accuracy: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return each task's sum over pairs of votes of their covariance, and the total if all were fully correlated."""
    offsets, worker, label, gold, _n_workers, n_classes = votes
    covariances, most = np.zeros(len(gold)), 0.0
    for task in range(len(gold)):
        for c in range(n_classes):
            earlier_surprise, earlier_sd = 0.0, 0.0
            for vote in range(offsets[task], offsets[task + 1]):
                w = worker[vote]
                surprise = weights[w] * ((label[vote] == c) - accuracy[w, c])
                sd = weights[w] * np.sqrt(accuracy[w, c] * (1 - accuracy[w, c]))
                covariances[task] += probabilities[task, c] * surprise * earlier_surprise
                most += probabilities[task, c] * sd * earlier_sd
                earlier_surprise += surprise
                earlier_sd += sd
    return covariances, most
