"""A task's clarity in the hierarchical model, and the kernels that sum it out.

A state is a true class and a clarity. Tables have the shape (worker, given label, state), with the clarity changing
fastest.
"""

import numpy as np

from bayescrowd.labels.tables import Cells, add_up, exponentiate, from_task, hand_out, multiply, summed_rows
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store

# Murky, ordinary and clear tasks: the three points that share a standard Normal's first five moments.
CLARITIES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
SHARES = np.array([1, 4, 1]) / 6
N_LEVELS = 3
_MURKY, _ORDINARY, _CLEAR = np.log(SHARES)
_BLOCK = 128  # Tasks whose states stay in the fastest cache from one loop to the next.


@kernel
def likelihood(votes: Cells, log_table: Floats, by_class: Floats, within: Floats) -> None:
    """Write each task's log-likelihood under each class, and the probabilities of the clarities given the class."""
    for start in range(0, len(by_class), _BLOCK):
        add_up(from_task(votes, start), log_table, within[start : start + _BLOCK])
        sum_out(within[start : start + _BLOCK], by_class[start : start + _BLOCK])


@kernel
def sum_out(by_state: Floats, by_class: Floats) -> None:
    """Write the log-likelihoods by class, and turn those by state into probabilities given the class."""
    states, logs, totals = by_state.reshape(-1), by_class.reshape(-1), np.empty(by_class.size)
    for n in range(len(logs)):
        murky, ordinary, clear = states[3 * n] + _MURKY, states[3 * n + 1] + _ORDINARY, states[3 * n + 2] + _CLEAR
        logs[n] = peak = max(murky, ordinary, clear)
        states[3 * n], states[3 * n + 1], states[3 * n + 2] = murky - peak, ordinary - peak, clear - peak
    exponentiate(states)
    for n in range(len(logs)):
        totals[n] = states[3 * n] + states[3 * n + 1] + states[3 * n + 2]
        for level in range(N_LEVELS):
            states[3 * n + level] *= 1 / totals[n]
    for n in range(0, len(logs), WIDTH):
        store(logs, n, load(logs, n) + log(load(totals, n)))


@kernel
def count(votes: Cells, weights: Floats, within: Floats, table: Floats) -> None:
    """Add the expected votes in each state to a table, given a weight for each task and class."""
    block = np.empty((_BLOCK, within.shape[1]))
    for start in range(0, len(weights), _BLOCK):
        of_class, given = weights[start : start + _BLOCK].reshape(-1), within[start : start + _BLOCK].reshape(-1)
        rows = block[: len(of_class) // votes.n_classes]
        states = rows.reshape(-1)
        for n in range(len(of_class)):
            for level in range(N_LEVELS):
                states[3 * n + level] = of_class[n] * given[3 * n + level]
        hand_out(from_task(votes, start), rows, table)


@kernel
def by_products(votes: Cells, chances: Floats, prior: Floats, gold: Codes, counts: Floats) -> Floats:
    """Add the expected votes in each state to a table, and return the log-likelihood and then the expected tasks."""
    block, marginal, found = np.empty((_BLOCK, len(prior))), np.empty(_BLOCK), np.zeros(1 + len(prior))
    for start in range(0, len(gold), _BLOCK):
        some, size = from_task(votes, start), min(len(gold) - start, _BLOCK)
        multiply(some, chances, prior, gold[start:], block[:size], marginal[:size])
        hand_out(some, block[:size], counts)
        found[0] += marginal[:size].sum()
        found[1:] += summed_rows(block[:size])
    return found


@kernel
def responses(logits: Floats, slopes: Floats, as_logs: bool) -> Floats:
    """Return the table of answer probabilities or of their logs, from matrices of true class by given label."""
    n_workers, n_classes, _ = logits.shape
    table = np.empty((n_workers, n_classes, n_classes * N_LEVELS))
    for w in range(n_workers):
        for k in range(n_classes):
            for c in range(n_classes):
                for level in range(N_LEVELS):
                    table[w, k, c * N_LEVELS + level] = logits[w, c, k] + CLARITIES[level] * slopes[w, c, k]
    odds = np.empty((n_classes, WIDTH))
    for w in range(n_workers):
        for state in range(0, table.shape[2], WIDTH):
            peak, mass = spread(-np.inf), spread(0.0)
            for k in range(n_classes):
                logit = load(table, (w, k, state))
                peak = if_less(peak, logit, logit, peak)
            for k in range(n_classes):
                store(odds, (k, 0), exp(load(table, (w, k, state)) - peak))
                mass += load(odds, (k, 0))
            if as_logs:
                log_mass = peak + log(mass)
                for k in range(n_classes):
                    store(table, (w, k, state), load(table, (w, k, state)) - log_mass)
            else:
                scale = 1.0 / mass
                for k in range(n_classes):
                    store(table, (w, k, state), load(odds, (k, 0)) * scale)
    return table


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
