"""The passes over the votes that most label models share.

A task is in one of several states: its class, or its class and subtype. A table has the shape (worker, given label,
state), so that a vote reads or writes one contiguous row.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from bayescrowd.inference import jobs
from bayescrowd.support.arrays import Codes, Floats, logs
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, exp, first, largest, load, log, spread, store, total

Result = TypeVar("Result")

_LEAST_PART = 500_000  # Numbers that a pass reads. With fewer, handing them to another thread costs more than it saves.
_LEAST_LOG = -650.0  # Beside a product above this, any that has underflowed is as nothing.
_IN_CACHE = 4096  # Numbers that stay in the fastest cache from one loop to the next.


class VotesByTask(NamedTuple):
    """Votes as kernels read them: sorted by task, worker and label."""

    offsets: Codes  # Task t has the votes offsets[t] up to offsets[t + 1].
    worker: NDArray[np.uint32]
    label: NDArray[np.uint32]
    gold: Codes  # One class a task, or -1.
    n_workers: int
    n_classes: int


class Cells(NamedTuple):
    """Votes as the rows of a table that they read, sorted by task. A cell is a worker and a label."""

    offsets: Codes
    cell: NDArray[np.uint32]
    weight: Floats  # Of each vote; empty if all are 1.
    n_workers: int
    n_classes: int
    takes_products: bool  # Whether all votes are whole, and so few on a task that their product should not underflow.

    def gather(self, table: Floats) -> Floats:
        """Return for each task the sum of its votes' rows."""
        sums, rows = np.empty((len(self.offsets) - 1, table.shape[2])), table.reshape(-1, table.shape[2])
        self.in_parts(lambda some, tasks: add_up(some, rows, sums[tasks]), table.shape[2])
        return sums

    def scatter(self, rows: Floats) -> Floats:
        """Return the table to which each vote has added its task's row: the transpose of `gather`."""
        return self.tabled(lambda some, tasks, table: hand_out(some, rows[tasks], table), rows.shape[1])[1]

    def posterior(self, chances: Floats, prior: Floats, gold: Codes) -> tuple[Floats, Floats]:
        """Return each task's class probabilities and log-likelihood, from a table of probabilities."""
        if self.takes_products:
            rows, marginal, flat = (
                np.empty((len(gold), len(prior))),
                np.empty(len(gold)),
                chances.reshape(-1, len(prior)),
            )
            self.in_parts(lambda some, at: multiply(some, flat, prior, gold[at], rows[at], marginal[at]), len(prior))
            if marginal.min(initial=0) > _LEAST_LOG:
                return rows, marginal
        return posterior(self.gather(logs(chances)), logs(prior), gold)

    def tabled(self, fill: Callable[[Self, slice, Floats], Any], n_states: int) -> tuple[Any, Floats]:
        """Have each part of the votes fill a table with a row for each cell. Sum what that returns, and the tables."""

        def filled(some: Self, tasks: slice) -> tuple[Any, Floats]:
            found = fill(some, tasks, table := np.zeros((self.n_workers * self.n_classes, n_states)))
            return 0 if found is None else found, table

        found, tables = zip(*self.in_parts(filled, n_states, self.n_workers * self.n_classes * n_states), strict=True)
        return sum(found), reduce(np.ndarray.__iadd__, tables).reshape(self.n_workers, self.n_classes, n_states)

    def in_parts(self, work: Callable[[Self, slice], Result], n_states: int, overhead: int = 0) -> list[Result]:
        """Return the results of some work on each part of the tasks. ``overhead`` counts what each part allocates."""
        n_parts = len(self.cell) * max(n_states, WIDTH) // (_LEAST_PART + 4 * overhead)
        return jobs.in_parts(
            lambda tasks: work(self._replace(offsets=self.offsets[tasks.start : tasks.stop + 1]), tasks),
            len(self.offsets) - 1,
            n_parts,
        )


@inlined
def from_task(votes: Cells, start: int) -> Cells:
    """Return the votes with the tasks counted from ``start``."""
    offsets, cell, weight, n_workers, n_classes, takes_products = votes
    return Cells(offsets[start:], cell, weight, n_workers, n_classes, takes_products)


@kernel
def add_up(votes: Cells, table: Floats, sums: Floats) -> None:
    """Write for each task the sum of its votes' rows."""
    offsets, cell, weight = votes[:3]
    for task in range(len(sums)):
        for state in range(0, table.shape[1], WIDTH):
            row = spread(0.0)
            for vote in range(np.uint64(offsets[task]), np.uint64(offsets[task + 1])):
                row += load(table, (cell[vote], state)) * (weight[vote] if len(weight) else 1.0)
            store(sums, (task, state), row)


@kernel
def hand_out(votes: Cells, rows: Floats, table: Floats) -> None:
    """Add each task's row to those of its votes."""
    offsets, cell, weight = votes[:3]
    for task in range(len(rows)):
        for state in range(0, rows.shape[1], WIDTH):
            row = load(rows, (task, state))
            for vote in range(np.uint64(offsets[task]), np.uint64(offsets[task + 1])):
                place = cell[vote], state
                store(table, place, load(table, place) + row * (weight[vote] if len(weight) else 1.0))


@kernel
def multiply(votes: Cells, chances: Floats, prior: Floats, gold: Codes, rows: Floats, marginal: Floats) -> None:
    """Write each task's probabilities and log-likelihood, as `posterior` does, but without an exponential.

    A class is as many adjacent states as the prior has for each.
    """
    offsets, cell, n_states = votes.offsets, votes.cell, len(prior)
    n_tasks = min(_IN_CACHE // n_states, len(rows)) + 1
    products = np.empty((n_tasks, n_states))
    for start in range(0, len(rows), n_tasks):
        tasks = range(start, min(start + n_tasks, len(rows)))
        for task in tasks:
            mass = spread(0.0)
            for state in range(0, n_states, WIDTH):
                product = load(prior, state)
                for vote in range(np.uint64(offsets[task]), np.uint64(offsets[task + 1])):
                    product *= load(chances, (cell[vote], state))
                store(products, (task - start, state), product)
                mass += product
            marginal[task] = total(mass)
            if gold[task] >= 0:
                for state in range(n_states):
                    products[task - start, state] *= state * votes.n_classes // n_states == gold[task]
                marginal[task] = products[task - start].sum()
        for task in tasks:
            for state in range(0, n_states, WIDTH):
                store(rows, (task, state), load(products, (task - start, state)) * (1 / marginal[task]))
    for task in range(0, len(rows), WIDTH):
        store(marginal, task, log(load(marginal, task)))


def posterior(by_class: Floats, log_prior: Floats, gold: Codes) -> tuple[Floats, Floats]:
    """Turn each task's log-likelihoods into its classes' probabilities, in place, and return them with the marginal."""
    marginal = np.empty(len(by_class))
    jobs.in_parts(
        lambda tasks: normalise_logs(by_class[tasks], log_prior, gold[tasks], marginal[tasks]),
        len(by_class),
        4 * by_class.size // _LEAST_PART,
    )
    return by_class, marginal


@kernel
def normalise_logs(by_class: Floats, log_prior: Floats, gold: Codes, marginal: Floats) -> None:
    """The arithmetic of `posterior`. Gold rules out every other class."""
    n_classes = by_class.shape[1]
    n_tasks = max(_IN_CACHE // n_classes, 1)
    # With separate loops, none of which reads the array that it writes, the processor works on several tasks at once.
    odds, totals = np.empty((n_tasks, n_classes)), np.empty(n_tasks)
    for start in range(0, len(by_class), n_tasks):
        rows, peaks = by_class[start : start + n_tasks], marginal[start : start + n_tasks]
        for task in range(len(rows)):
            if gold[start + task] >= 0:
                for k in range(n_classes):
                    if k != gold[start + task]:
                        rows[task, k] = -np.inf
            peak = -np.inf
            for k in range(0, n_classes, WIDTH):
                peak = max(peak, largest(first(n_classes - k, load(rows, (task, k)) + load(log_prior, k), -np.inf)))
            for k in range(0, n_classes, WIDTH):
                store(odds, (task, k), load(rows, (task, k)) + load(log_prior, k) - peak)
            peaks[task] = peak
        exponentiate(odds[: len(rows)].reshape(-1))
        for task in range(len(rows)):
            sums = spread(0.0)
            for k in range(0, n_classes, WIDTH):
                sums += load(odds, (task, k))
            totals[task] = mass = total(sums)
            for k in range(0, n_classes, WIDTH):
                store(rows, (task, k), load(odds, (task, k)) * (1 / mass))
        for task in range(0, len(rows), WIDTH):
            store(peaks, task, load(peaks, task) + log(load(totals, task)))


@inlined
def exponentiate(values: Floats) -> None:
    """Replace values by their exponentials. Short rows would leave lanes idle, so they are taken as one."""
    for n in range(0, len(values), WIDTH):
        store(values, n, exp(load(values, n)))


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
