"""Compiled loops of the hierarchical model. Those on votes take the fields of `VotesByTask` first.

A state is a true class and a clarity. Tables have the shape (worker, given label, state), with the clarity changing
fastest, so that a vote reads one contiguous row.
"""

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel


@kernel
def responses(logits: Floats, slopes: Floats, clarities: Floats) -> tuple[Floats, Floats]:
    """Return the tables of answer probabilities and of their logs, from matrices of true class by given label."""
    n_workers, n_classes, _ = logits.shape
    table = np.empty((n_workers, n_classes, n_classes * len(clarities)))
    logs = np.empty(table.shape)
    for w in range(n_workers):
        for c in range(n_classes):
            for level in range(len(clarities)):
                state, peak, total = c * len(clarities) + level, -np.inf, 0.0
                for k in range(n_classes):
                    logs[w, k, state] = logits[w, c, k] + clarities[level] * slopes[w, c, k]
                    peak = max(peak, logs[w, k, state])
                for k in range(n_classes):
                    table[w, k, state] = np.exp(logs[w, k, state] - peak)
                    total += table[w, k, state]
                log_total = peak + np.log(total)
                for k in range(n_classes):
                    table[w, k, state] /= total
                    logs[w, k, state] -= log_total
    return table, logs


@kernel
def likelihood(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    logs: Floats, shares: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return each task's log-likelihood under each class, and each state's probability given its class."""
    n_levels, n_states = len(shares), logs.shape[2]
    by_class, within = np.empty((len(gold), n_classes)), np.zeros((len(gold), n_states))
    for task in range(len(gold)):
        states = within[task]
        for vote in range(offsets[task], offsets[task + 1]):
            row = logs[worker[vote], label[vote]]
            for state in range(n_states):
                states[state] += row[state]
        for c in range(n_classes):
            first, peak, total = c * n_levels, -np.inf, 0.0
            for level in range(n_levels):
                peak = max(peak, states[first + level])
            for level in range(n_levels):
                states[first + level] = shares[level] * np.exp(states[first + level] - peak)
                total += states[first + level]
            for level in range(n_levels):
                states[first + level] /= total
            by_class[task, c] = peak + np.log(total)
    return by_class, within


@kernel
def expected_counts(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    within: Floats, weights: Floats,
) -> Floats:  # fmt: skip
    """Return the table of expected votes, given a weight for each task and class."""
    n_states = within.shape[1]
    n_levels = n_states // n_classes
    counts, states = np.zeros((n_workers, n_classes, n_states)), np.empty(n_states)
    for task in range(len(gold)):
        for c in range(n_classes):
            for state in range(c * n_levels, (c + 1) * n_levels):
                states[state] = weights[task, c] * within[task, state]
        for vote in range(offsets[task], offsets[task + 1]):
            row = counts[worker[vote], label[vote]]
            for state in range(n_states):
                row[state] += states[state]
    return counts


@kernel
def surplus(counts: Floats, table: Floats, clarities: Floats) -> tuple[Floats, Floats]:
    """Return counted less expected votes, plain and weighted by clarity: the gradient in the logits and the slopes."""
    n_workers, n_classes, _ = table.shape
    by_logit, by_slope = np.zeros((n_workers, n_classes, n_classes)), np.zeros((n_workers, n_classes, n_classes))
    for w in range(n_workers):
        for c in range(n_classes):
            for level in range(len(clarities)):
                state, total = c * len(clarities) + level, 0.0
                for k in range(n_classes):
                    total += counts[w, k, state]
                for k in range(n_classes):
                    excess = counts[w, k, state] - total * table[w, k, state]
                    by_logit[w, c, k] += excess
                    by_slope[w, c, k] += clarities[level] * excess
    return by_logit, by_slope
