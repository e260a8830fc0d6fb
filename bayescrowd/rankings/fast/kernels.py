"""Compiled loops of the pairwise models. The last axis of counts and probabilities is left, right, tie."""

from typing import NamedTuple

import numpy as np

from bayescrowd.rankings.stretch import Stretch, stretched
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, Lanes, exp, first, if_less, load, log, spread, store, total

ABSENT = -1
_WIDEST = 600.0  # Leads are cut here, so that their exponentials stay finite.


class Layout(NamedTuple):
    """Where each match finds its parameters in one flat vector. A place is `ABSENT` if the model lacks it."""

    positions: Codes  # (n_terms, n_matches). A match's advantage is the sum of weights * vector[positions].
    weights: Floats
    tie_effect: int
    tie_positions: Codes  # (n_terms, n_matches): what adds up to each match's own. It is empty if they share one.
    offsets: Codes  # Worker w has the matches offsets[w] up to offsets[w + 1].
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
    narrowing: Stretch  # It makes the scores independent under their prior.
    pace: Stretch  # From the sampler's coordinates to the scores.
    pace_transposed: Stretch


@kernel
def advantages(vector: Floats, positions: Codes, weights: Floats) -> Floats:
    totals = np.zeros(positions.shape[1])
    for term in range(len(positions)):
        for match in range(len(totals)):
            totals[match] += weights[term, match] * vector[positions[term, match]]
    return totals


@kernel
def outcomes(advantage: Floats, tie_weights: Floats) -> Floats:
    """Return the probability of each match's outcomes for a reader."""
    probabilities = np.empty((3, len(advantage)))
    for match in range(0, len(advantage), WIDTH):
        for outcome, lanes in enumerate(_davidson(load(advantage, match), load(tie_weights, match))):
            store(probabilities, (outcome, match), lanes)
    return probabilities.T.copy()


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
    """Return the whole log-likelihood and its gradient. Without reliabilities, every vote is read.

    Here ``counts`` has a row an outcome, so that lanes can hold several of a worker's matches.
    """
    positions, weights, tie_effect, tie_positions, offsets, reliability, left_bias, tie_bias = layout
    n_workers, has_ties = len(offsets) - 1, tie_effect != ABSENT
    reads, skips = _chances(vector, reliability, n_workers, np.inf)
    lefts, rights = _chances(vector, left_bias, n_workers, 0.0)
    ties, picks = _chances(vector, tie_bias, n_workers, -np.inf)
    shared_weight, by_group = spread(np.exp(vector[tie_effect]) if has_ties else 0.0), len(tie_positions) > 0
    own_effect, by_own_effect = np.zeros(by_group * counts.shape[1]), np.empty(by_group * counts.shape[1])
    for term in range(len(tie_positions)):
        for match in range(len(own_effect)):
            own_effect[match] += vector[tie_positions[term, match]]
    advantage, by_advantage = advantages(vector, positions, weights), np.empty(counts.shape[1])
    value, by_tie, gradient = spread(0.0), spread(0.0), np.zeros(len(vector))

    for w in range(n_workers):
        n_read, n_left, n_right, n_tie = spread(0.0), spread(0.0), spread(0.0), spread(0.0)  # The last three unread.
        for match in range(offsets[w], offsets[w + 1], WIDTH):
            tie_weight = exp(load(own_effect, match)) if by_group else shared_weight
            left, right, tie = _davidson(load(advantage, match), tie_weight)
            size, by_habit = offsets[w + 1] - match, skips[w] * picks[w]
            of_left, read_left, unread_left = _votes(counts, 0, match, size, reads[w] * left, by_habit * lefts[w])
            of_right, read_right, unread_right = _votes(counts, 1, match, size, reads[w] * right, by_habit * rights[w])
            value, read = value + of_left + of_right, read_left + read_right
            if has_ties:
                of_tie, read_tie, unread_tie = _votes(counts, 2, match, size, reads[w] * tie, skips[w] * ties[w])
                value, read, n_tie = value + of_tie, read + read_tie, n_tie + unread_tie
                by_tie += read_tie - read * tie
                if by_group:
                    store(by_own_effect, match, read_tie - read * tie)
            n_read, n_left, n_right = n_read + read, n_left + unread_left, n_right + unread_right
            store(by_advantage, match, (read_left - read_right - read * (left - right)) * 0.5)
        if reliability != ABSENT:
            gradient[reliability + w] = total(n_read * skips[w] - (n_left + n_right + n_tie) * reads[w])
        if left_bias != ABSENT:
            gradient[left_bias + w] = total(n_left * rights[w] - n_right * lefts[w])
        if tie_bias != ABSENT:
            gradient[tie_bias + w] = total(n_tie * picks[w] - (n_left + n_right) * ties[w])

    for term in range(len(positions)):
        for match in range(len(by_advantage)):
            gradient[positions[term, match]] += weights[term, match] * by_advantage[match]
    for term in range(len(tie_positions)):
        for match in range(len(own_effect)):
            gradient[tie_positions[term, match]] += by_own_effect[match]
    if has_ties and not by_group:
        gradient[tie_effect] = total(by_tie)
    return total(value), gradient


@kernel
def target(free: Floats, counts: Floats, layout: Layout, coordinates: Coordinates) -> tuple[float, Floats]:
    """Return the log density that NUTS samples, less constants, and its gradient. `PairDensity` has the reasons."""
    means, precisions, information, item, scaled, n_items, most_scale, narrowing, pace, pace_transposed = coordinates
    effects, shares = stretched(free, pace), np.tanh(free[scaled[:, 2]])
    effects[:n_items] -= effects[:n_items].mean()
    natural = stretched(effects, narrowing)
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

    if len(pace.items):  # All but the likelihood's part of the gradient is in terms of the narrowed scores.
        by_score = by_effect[:n_items] + stretched(gradient[:n_items] - by_effect[:n_items], narrowing)
        gradient[:n_items] = stretched(by_score - by_score.mean(), pace_transposed)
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
def add_chances(
    sums: Floats, left: Codes, right: Codes, scores: Floats, shifts: Floats, tie_weights: Floats, weights: Floats
) -> None:
    """Add each pair's probabilities under each weighted shift. A shift is exp(what it adds to the lead / 2).

    The weight of a tie is the left item's.
    """
    for pair in range(len(left)):
        ratio = np.exp(min(max(scores[left[pair]] - scores[right[pair]], -_WIDEST), _WIDEST) / 2)
        tie_weight, of_left, of_right, of_tie = tie_weights[left[pair]], 0.0, 0.0, 0.0
        for node in range(len(shifts)):
            win, loss = ratio * shifts[node], 1 / (ratio * shifts[node])
            scale = weights[node] / (win + loss + tie_weight)
            of_left, of_right, of_tie = of_left + win * scale, of_right + loss * scale, of_tie + tie_weight * scale
        sums[pair, 0] += of_left
        sums[pair, 1] += of_right
        sums[pair, 2] += of_tie


@inlined
def _davidson(advantage: Lanes, tie_weight: Lanes | float) -> tuple[Lanes, Lanes, Lanes]:
    """Return probabilities that are as exp(advantage / 2) to exp(-advantage / 2) to the tie's weight."""
    small = exp(if_less(advantage, 0.0, 0.5, -0.5) * advantage)
    favourite = 1.0 / (1.0 + small * (small + tie_weight))
    other, tie = small * small * favourite, small * tie_weight * favourite
    return if_less(advantage, 0.0, other, favourite), if_less(advantage, 0.0, favourite, other), tie


@inlined
def _votes(
    counts: Floats, outcome: int, match: int, size: int, by_reading: Lanes, by_habit: float
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the log-likelihood of the votes for one outcome of ``size`` matches, and how many were read and not."""
    count = first(size, load(counts, (outcome, match)), 0.0)
    chance = if_less(0.0, count, by_reading + by_habit, 1.0)
    share = count / chance
    return count * log(chance), share * by_reading, share * by_habit


@kernel
def _chances(vector: Floats, place: int, n_workers: int, default: float) -> tuple[Floats, Floats]:
    """Return each worker's chances of yes and of no, from their logits in the vector."""
    yes, no = np.empty(n_workers), np.empty(n_workers)
    for w in range(0, n_workers, WIDTH):
        of_yes, of_no, _ = _davidson(spread(default) if place == ABSENT else load(vector, place + w), 0.0)
        store(yes, w, of_yes)
        store(no, w, of_no)
    return yes, no
