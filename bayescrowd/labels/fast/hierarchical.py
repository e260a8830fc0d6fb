"""Compiled loops of the hierarchical model.

A state is a true class and a clarity. Tables have the shape (worker, given label, state), with the clarity changing
fastest.
"""

import numpy as np

from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store

# Murky, ordinary and clear tasks: the three points that share a standard Normal's first five moments.
CLARITIES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
SHARES = np.array([1, 4, 1]) / 6
N_LEVELS = len(CLARITIES)


@kernel
def responses(logits: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Return the tables of answer probabilities and of their logs, from matrices of true class by given label."""
    n_workers, n_classes, _ = logits.shape
    table = np.empty((n_workers, n_classes, n_classes * N_LEVELS))
    logs = np.empty(table.shape)
    for w in range(n_workers):
        for k in range(n_classes):
            for c in range(n_classes):
                for level in range(N_LEVELS):
                    logs[w, k, c * N_LEVELS + level] = logits[w, c, k] + CLARITIES[level] * slopes[w, c, k]
    for w in range(n_workers):
        for state in range(0, table.shape[2], WIDTH):
            peak, total = spread(-np.inf), spread(0.0)
            for k in range(n_classes):
                logit = load(logs, (w, k, state))
                peak = if_less(peak, logit, logit, peak)
            for k in range(n_classes):
                odds = exp(load(logs, (w, k, state)) - peak)
                store(table, (w, k, state), odds)
                total += odds
            scale, log_total = 1.0 / total, peak + log(total)
            for k in range(n_classes):
                store(table, (w, k, state), load(table, (w, k, state)) * scale)
                store(logs, (w, k, state), load(logs, (w, k, state)) - log_total)
    return table, logs


@kernel
def surplus(counts: Floats, table: Floats) -> tuple[Floats, Floats]:
    """Return counted less expected votes, plain and weighted by clarity: the gradient in the logits and the slopes."""
    n_workers, n_classes, n_states = table.shape
    excess = np.empty(table.shape)
    for w in range(n_workers):
        for state in range(0, n_states, WIDTH):
            total = spread(0.0)
            for k in range(n_classes):
                total += load(counts, (w, k, state))
            for k in range(n_classes):
                store(excess, (w, k, state), load(counts, (w, k, state)) - total * load(table, (w, k, state)))
    by_logit, by_slope = np.empty((n_workers, n_classes, n_classes)), np.empty((n_workers, n_classes, n_classes))
    for w in range(n_workers):
        for k in range(n_classes):
            for c in range(n_classes):
                plain, weighted = 0.0, 0.0
                for level in range(N_LEVELS):
                    plain += excess[w, k, c * N_LEVELS + level]
                    weighted += CLARITIES[level] * excess[w, k, c * N_LEVELS + level]
                by_logit[w, c, k], by_slope[w, c, k] = plain, weighted
    return by_logit, by_slope
