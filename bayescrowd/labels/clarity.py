"""A task's clarity in the hierarchical model, and the kernels that sum it out.

A state is a true class and a clarity. Tables have the shape (worker, given label, state), with the clarity changing
fastest.
"""

import numpy as np

from bayescrowd.labels.tables import Cells, add_up, exponentiate, hand_out
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, if_less, load, log, spread, store, total

# Murky, ordinary and clear tasks: the three points that share a standard Normal's first five moments.
CLARITIES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
SHARES = np.array([1, 4, 1]) / 6
N_LEVELS = 3
_MURKY, _ORDINARY, _CLEAR = np.log(SHARES)
_BLOCK = 128  # Tasks whose states stay in the fastest cache from one loop to the next.


@kernel
def likelihood(votes: Cells, log_table: Floats, by_class: Floats, within: Floats) -> None:
    """Write each task's log-likelihood under each class, and the probabilities of the clarities given the class."""
    offsets, cell, weight, n_workers, n_classes = votes
    for start in range(0, len(by_class), _BLOCK):
        add_up(Cells(offsets[start:], cell, weight, n_workers, n_classes), log_table, within[start : start + _BLOCK])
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
    offsets, cell, weight, n_workers, n_classes = votes
    block = np.empty((_BLOCK, within.shape[1]))
    for start in range(0, len(weights), _BLOCK):
        of_class, given = weights[start : start + _BLOCK].reshape(-1), within[start : start + _BLOCK].reshape(-1)
        rows = block[: len(of_class) // n_classes]
        states = rows.reshape(-1)
        for n in range(len(of_class)):
            for level in range(N_LEVELS):
                states[3 * n + level] = of_class[n] * given[3 * n + level]
        hand_out(Cells(offsets[start:], cell, weight, n_workers, n_classes), rows, table)


@kernel
def by_products(votes: Cells, chances: Floats, prior: Floats, gold: Codes, counts: Floats) -> Floats:
    """Add the expected votes in each state to a table, and return the log-likelihood and then the expected tasks.

    A few votes' probabilities can be multiplied without underflow, which spares an exponential for each state.
    """
    offsets, cell, weight, n_workers, n_classes = votes
    block, totals, found = np.empty((_BLOCK, len(prior))), np.empty(_BLOCK), np.zeros(1 + len(prior))
    for start in range(0, len(gold), _BLOCK):
        rows = block[: min(len(gold) - start, _BLOCK)]
        for row, task in enumerate(range(start, start + len(rows))):
            for state in range(0, len(prior), WIDTH):
                product = load(prior, state)
                for vote in range(np.uint64(offsets[task]), np.uint64(offsets[task + 1])):
                    product *= load(chances, (cell[vote], state))
                store(rows, (row, state), product)
        totals[:] = 1
        for row in range(len(rows)):
            if gold[start + row] >= 0:
                for state in range(len(prior)):
                    rows[row, state] *= state // N_LEVELS == gold[start + row]
            mass = spread(0.0)
            for state in range(0, len(prior), WIDTH):
                mass += load(rows, (row, state))
            totals[row] = total(mass)
        for state in range(0, len(prior), WIDTH):
            n_tasks = load(found, 1 + state)
            for row in range(len(rows)):
                share = load(rows, (row, state)) * (1 / totals[row])
                store(rows, (row, state), share)
                n_tasks += share
            store(found, 1 + state, n_tasks)
        for row in range(0, _BLOCK, WIDTH):
            found[0] += total(log(load(totals, row)))
        hand_out(Cells(offsets[start:], cell, weight, n_workers, n_classes), rows, counts)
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
