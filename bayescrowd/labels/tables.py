"""The passes over the votes that most label models share.

A task is in one of several states: its class, or its class and subtype. A table has the shape (worker, given label,
state), so that a vote reads or writes one contiguous row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, first, largest, load, log, spread, store, total

_IN_CACHE = 256  # Tasks whose states stay in the fastest cache from one pass to the next.


class VotesByTask(NamedTuple):
    """Votes as kernels read them: sorted by task, worker and label."""

    offsets: Codes  # Task t has the votes offsets[t] up to offsets[t + 1].
    worker: NDArray[np.uint32]
    label: NDArray[np.uint32]
    gold: Codes  # One class a task, or -1.
    n_workers: int
    n_classes: int


@kernel
def gather(votes: VotesByTask, table: Floats) -> Floats:
    """Return for each task the sum of its votes' rows."""
    offsets, worker, label, gold, _, _ = votes
    sums = np.empty((len(gold), table.shape[2]))
    for task in range(len(gold)):
        for state in range(0, table.shape[2], WIDTH):
            row = spread(0.0)
            for vote in range(offsets[task], offsets[task + 1]):
                row += load(table, (worker[vote], label[vote], state))
            store(sums, (task, state), row)
    return sums


@kernel
def scatter(votes: VotesByTask, weights: Floats) -> Floats:
    """Return the table to which each vote has added its task's weights: the transpose of `gather`."""
    table = np.zeros((votes.n_workers, votes.n_classes, weights.shape[1]))
    _add_rows(table, votes, weights)
    return table


@kernel
def _add_rows(table: Floats, votes: VotesByTask, weights: Floats) -> None:
    offsets, worker, label, gold, _, _ = votes
    for task in range(len(gold)):
        for state in range(0, weights.shape[1], WIDTH):
            row = load(weights, (task, state))
            for vote in range(offsets[task], offsets[task + 1]):
                place = worker[vote], label[vote], state
                store(table, place, load(table, place) + row)


@kernel
def posterior(by_state: Floats, log_prior: Floats, gold: Codes, n_subtypes: int) -> tuple[Floats, Floats]:
    """Turn each task's log-likelihoods into its states' probabilities, in place, and return them with the marginal.

    A class is ``n_subtypes`` adjacent states, and gold rules out all the others.
    """
    n_tasks, n_states = by_state.shape
    # With separate loops, none of which reads the array that it writes, the processor works on several tasks at once.
    weights, peaks, totals = np.empty(by_state.shape), np.empty(n_tasks), np.empty(n_tasks)
    for task in range(n_tasks):
        if gold[task] >= 0:
            for state in range(n_states):
                if state // n_subtypes != gold[task]:
                    by_state[task, state] = -np.inf
        peak = -np.inf
        for state in range(0, n_states, WIDTH):
            joint = load(by_state, (task, state)) + load(log_prior, state)
            peak = max(peak, largest(first(n_states - state, joint, -np.inf)))
        peaks[task] = peak
    for task in range(n_tasks):
        sums = spread(0.0)
        for state in range(0, n_states, WIDTH):
            odds = exp(load(by_state, (task, state)) + load(log_prior, state) - peaks[task])
            store(weights, (task, state), odds)
            sums += first(n_states - state, odds, 0.0)
        totals[task] = total(sums)
    for task in range(n_tasks):
        for state in range(0, n_states, WIDTH):
            store(by_state, (task, state), load(weights, (task, state)) / totals[task])
    for task in range(0, n_tasks, WIDTH):
        store(peaks, task, load(peaks, task) + log(load(totals, task)))
    return by_state, peaks


@kernel
def expected_table(
    votes: VotesByTask, logs: Floats, log_prior: Floats, n_subtypes: int
) -> tuple[float, Floats, Floats]:
    """Return the log-likelihood under a table of logs, the expected tasks in each state, and the expected votes."""
    offsets, worker, label, gold, n_workers, n_classes = votes
    value, n_tasks, table = 0.0, np.zeros(len(log_prior)), np.zeros(logs.shape)
    for start in range(0, len(gold), _IN_CACHE):
        end = start + _IN_CACHE
        some = VotesByTask(offsets[start : end + 1], worker, label, gold[start:end], n_workers, n_classes)
        states, log_likelihood = posterior(gather(some, logs), log_prior, some.gold, n_subtypes)
        _add_rows(table, some, states)
        value += log_likelihood.sum()
        n_tasks += summed_rows(states)
    return value, n_tasks, table


@kernel
def summed_rows(rows: Floats) -> Floats:
    """Return ``rows.sum(axis=0)``, at which NumPy is slow if the rows are short."""
    sums = np.empty(rows.shape[1])
    for column in range(0, len(sums), WIDTH):
        running = spread(0.0)
        for row in range(len(rows)):
            running += load(rows, (row, column))
        store(sums, column, running)
    return sums


@kernel
def transposed(matrices: Floats) -> Floats:
    """Return matrices of true class by given label as a table, or a table as such matrices."""
    n_matrices, n_rows, n_columns = matrices.shape
    result = np.empty((n_matrices, n_columns, n_rows))
    for n in range(n_matrices):
        for row in range(n_rows):
            for column in range(n_columns):
                result[n, column, row] = matrices[n, row, column]
    return result
