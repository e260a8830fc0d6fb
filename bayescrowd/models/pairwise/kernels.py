"""Compiled loops of the pairwise models. The last axis of counts and probabilities is left, right, tie."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel

ABSENT = -1
_SMALL = 1e-150  # Products are cheaper than logs, so one is taken only when a product grows this small.


class Layout(NamedTuple):
    """Where each match finds its parameters in one flat vector. A place is `ABSENT` if the model lacks it."""

    positions: Codes  # (n_matches, n_terms). A match's advantage is the sum of weights * vector[positions].
    weights: Floats
    tie_effect: int
    worker: Codes
    n_workers: int
    reliability: int  # The place of the first worker's logit, and likewise below.
    left_bias: int
    tie_bias: int


class Coordinates(NamedTuple):
    """What `target` needs to know of each entry of the sampler's vector. The scores come first."""

    means: Floats
    precisions: Floats
    information: Floats  # Roughly, in the votes.
    item: Codes  # The item that an offset belongs to, or `ABSENT`.
    scaled: Codes  # A row for each set of offsets: where they start and stop, and where their scale is.
    n_items: int
    most_scale: float


@kernel
def advantages(vector: Floats, positions: Codes, weights: Floats) -> Floats:
    totals = np.zeros(len(positions))
    for match in range(len(positions)):
        for term in range(positions.shape[1]):
            totals[match] += weights[match, term] * vector[positions[match, term]]
    return totals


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
def likelihood(vector: Floats, counts: Floats, layout: Layout) -> tuple[float, Floats]:
    """Return the whole log-likelihood and its gradient. Without reliabilities, every vote is read."""
    positions, weights, n_workers = layout.positions, layout.weights, max(layout.n_workers, 1)
    reads = _chances(vector, layout.reliability, n_workers, np.inf)
    lefts = _chances(vector, layout.left_bias, n_workers, 0.0)
    ties = _chances(vector, layout.tie_bias, n_workers, -np.inf)
    tie_weight = 0.0 if layout.tie_effect == ABSENT else np.exp(vector[layout.tie_effect])
    of_readers = outcomes(advantages(vector, positions, weights), tie_weight)

    value, product, by_tie, gradient = 0.0, 1.0, 0.0, np.zeros(len(vector))
    n_read, n_unread = np.zeros(n_workers), np.zeros((n_workers, 3))
    for match in range(len(counts)):
        w, by_advantage = layout.worker[match], 0.0
        for outcome in range(3):
            count = counts[match, outcome]
            if count == 0:
                continue
            by_reading = reads[w, 0] * of_readers[match, outcome]
            chance = by_reading + reads[w, 1] * (ties[w, 0] if outcome == 2 else ties[w, 1] * lefts[w, outcome])
            if count == 1 and product > _SMALL and chance > _SMALL:
                product *= chance
            else:
                value, product = value + count * np.log(chance) + np.log(product), 1.0
            read = count * by_reading / chance
            n_read[w] += read
            n_unread[w, outcome] += count - read
            by_advantage += read * ((outcome == 0) - of_readers[match, 0] - (outcome == 1) + of_readers[match, 1]) / 2
            by_tie += read * ((outcome == 2) - of_readers[match, 2])
        for term in range(positions.shape[1]):
            gradient[positions[match, term]] += weights[match, term] * by_advantage

    if layout.tie_effect != ABSENT:
        gradient[layout.tie_effect] = by_tie
    left, right, tie = n_unread[:, 0], n_unread[:, 1], n_unread[:, 2]
    _add_tosses(gradient, layout.reliability, reads, n_read, left + right + tie)
    _add_tosses(gradient, layout.left_bias, lefts, left, right)
    _add_tosses(gradient, layout.tie_bias, ties, tie, left + right)
    return value + np.log(product), gradient


@kernel
def target(free: Floats, counts: Floats, layout: Layout, coordinates: Coordinates) -> tuple[float, Floats]:
    """Return the log density that NUTS samples, less constants, and its gradient. `PairDensity` has the reasons."""
    means, precisions, information, item, scaled, n_items, most_scale = coordinates
    natural, shares = free.copy(), np.tanh(free[scaled[:, 2]])
    natural[:n_items] -= free[:n_items].mean()
    effects = natural.copy()
    for row, (start, stop, _) in enumerate(scaled):
        sd = most_scale * shares[row]
        for n in range(start, stop):
            score, squeeze = 0.0 if item[n] == ABSENT else natural[item[n]], 1 / (1 + information[n] * sd**2)
            natural[n] = free[n] * np.sqrt(squeeze) - score * information[n] * sd * squeeze
            effects[n] = sd * natural[n]

    value, by_effect = likelihood(effects, counts, layout)
    value -= (precisions * (natural - means) ** 2).sum() / 2
    gradient = by_effect - precisions * (natural - means)
    for row, (start, stop, place) in enumerate(scaled):
        share, sd, by_sd = shares[row], most_scale * shares[row], 0.0
        for n in range(start, stop):
            score, squeeze = 0.0 if item[n] == ABSENT else natural[item[n]], 1 / (1 + information[n] * sd**2)
            pull, by_offset = information[n] * squeeze, by_effect[n] * sd - natural[n]
            value += np.log(squeeze) / 2
            gradient[n] = by_offset * np.sqrt(squeeze)
            by_sd += by_effect[n] * natural[n] - pull * sd
            by_sd -= by_offset * pull * (sd * free[n] * np.sqrt(squeeze) + score * (2 * squeeze - 1))
            if item[n] != ABSENT:
                gradient[item[n]] -= by_offset * pull * sd
        value += np.log1p(-abs(share)) + np.log1p(-(share**2))  # The ramp's density, and the Jacobian.
        gradient[place] = by_sd * most_scale * (1 - share**2) - 3 * share - np.sign(share)

    of_scores = information[:n_items]
    level = (of_scores * free[:n_items]).sum() / of_scores.sum()
    gradient[:n_items] -= gradient[:n_items].mean() + level * of_scores
    return value - level**2 * of_scores.sum() / 2, gradient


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


@kernel
def _chances(vector: Floats, place: int, n_workers: int, default: float) -> Floats:
    """Return each worker's chances of yes and no, from their logits in the vector."""
    chances = np.empty((n_workers, 2))
    for w in range(n_workers):
        logit = default if place == ABSENT else vector[place + w]
        small = np.exp(-abs(logit))
        chances[w, int(logit < 0)], chances[w, int(logit >= 0)] = 1 / (1 + small), small / (1 + small)
    return chances


@kernel
def _add_tosses(gradient: Floats, place: int, chances: Floats, heads: Floats, tails: Floats) -> None:
    if place != ABSENT:
        for w in range(len(heads)):
            gradient[place + w] = heads[w] * chances[w, 1] - tails[w] * chances[w, 0]
