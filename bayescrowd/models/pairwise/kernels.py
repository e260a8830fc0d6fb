"""Compiled loops of the pairwise models. The last axis of counts and probabilities is left, right, tie."""

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel


@kernel
def outcomes(advantage: Floats, tie_weight: float) -> Floats:
    """Return Davidson's probabilities, which are as exp(advantage / 2) to exp(-advantage / 2) to the tie's weight."""
    probabilities = np.empty((len(advantage), 3))
    for match in range(len(advantage)):
        small = np.exp(-abs(advantage[match]) / 2)
        favourite, scale = int(advantage[match] < 0), 1 / (1 + small * (small + tie_weight))
        probabilities[match, favourite] = scale
        probabilities[match, 1 - favourite] = small * small * scale
        probabilities[match, 2] = small * tie_weight * scale
    return probabilities


@kernel
def log_likelihood(counts: Floats, probabilities: Floats) -> Floats:
    """Return each match's log-likelihood."""
    values = np.zeros(len(counts))
    for match in range(len(counts)):
        for outcome in range(3):
            if counts[match, outcome] > 0:
                values[match] += counts[match, outcome] * np.log(probabilities[match, outcome])
    return values


@kernel
def surplus(counts: Floats, probabilities: Floats) -> tuple[Floats, float]:
    """Return the log-likelihood's gradient in each match's advantage, and in the log of the tie's weight."""
    by_advantage, by_tie = np.empty(len(counts)), 0.0
    for match in range(len(counts)):
        left, right, tie = counts[match, 0], counts[match, 1], counts[match, 2]
        total = left + right + tie
        by_advantage[match] = (left - right - total * (probabilities[match, 0] - probabilities[match, 1])) / 2
        by_tie += tie - total * probabilities[match, 2]
    return by_advantage, by_tie


@kernel
def mixture(of_readers: Floats, worker: Codes, reliability: Floats, unread: Floats) -> tuple[Floats, Floats]:
    """Return each outcome's probability, and the chance that a vote for it was read.

    ``unread`` holds each worker's chance of not reading and then giving each outcome.
    """
    probabilities, read = np.empty(of_readers.shape), np.zeros(of_readers.shape)
    for match in range(len(worker)):
        for outcome in range(3):
            by_reading = reliability[worker[match]] * of_readers[match, outcome]
            probabilities[match, outcome] = by_reading + unread[worker[match], outcome]
            if by_reading > 0:
                read[match, outcome] = by_reading / probabilities[match, outcome]
    return probabilities, read


@kernel
def tally(counts: Floats, read: Floats, worker: Codes, n_workers: int) -> tuple[Floats, Floats]:
    """Return each worker's expected number of read votes, and of unread votes for each outcome."""
    n_read, n_unread = np.zeros(n_workers), np.zeros((n_workers, 3))
    for match in range(len(worker)):
        for outcome in range(3):
            n_read[worker[match]] += counts[match, outcome] * read[match, outcome]
            n_unread[worker[match], outcome] += counts[match, outcome] * (1 - read[match, outcome])
    return n_read, n_unread
