"""Votes as numbers, and the sums over them.

A row may stand for several equal votes, and a task for several tasks with the same votes. An array by row or by task
always describes one of those, and the sums here weigh it by how many there are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.

from bayescrowd.core import ids
from bayescrowd.core.data import Answers
from bayescrowd.labels.tables import Cells, VotesByTask, posterior, summed_rows, transposed
from bayescrowd.support.arrays import Codes, Floats, crossed, draw_categorical, normalise

NO_GOLD = -1
_FEW_VOTES = 50  # Their product is safe while the likeliest state gives each a chance of one in a million.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tallies(Answers):
    classes: pd.Index
    label_codes: Codes
    gold_codes: Codes
    counts: Codes | None = None  # By row; None if all are 1.
    task_counts: Codes | None = None  # By task, likewise.

    @property
    def has_counts(self) -> bool:
        return self.counts is not None or self.task_counts is not None

    @property
    def n_rows(self) -> int:
        return len(self.label_codes)

    @property
    def n_votes(self) -> int:
        """The number of votes, including any counts."""
        return self.n_rows if self.votes_by_row is None else int(self.votes_by_row.sum())

    @property
    def n_tasks(self) -> int:
        """The number of tasks, including any counts."""
        return len(self.tasks) if self.task_counts is None else int(self.task_counts.sum())

    @property
    def n_classes(self) -> int:
        """The number of possible labels."""
        return len(self.classes)

    @property
    def is_gold(self) -> np.ndarray:
        return self.gold_codes != NO_GOLD

    @property
    def is_anonymous(self) -> np.ndarray:
        """For each row, whether it is not known who voted."""
        return self.workers.isin([ids.UNKNOWN])[self.worker_codes]

    @cached_property
    def votes_by_row(self) -> Codes | None:
        """How many votes each row stands for over all its tasks, unless that is always 1."""
        return self.counts if self.task_counts is None else self.counted(self.task_counts[self.task_codes])

    @cached_property
    def votes_by_task(self) -> Codes:
        return np.bincount(self.task_codes, self.counts, len(self.tasks)).astype(np.int64, copy=False)

    def votes_by_worker(self) -> Codes:
        return np.bincount(self.worker_codes, self.votes_by_row, self.n_workers).astype(np.int64, copy=False)

    def counted(self, by_row: Any) -> Any:
        """Return each row's values times its number of votes on one task."""
        return _times(by_row, self.counts)

    def over_tasks(self, by_task: Any) -> Any:
        """Return each task's values times the number of tasks that it stands for."""
        return _times(by_task, self.task_counts)

    def total(self, by_task: np.ndarray) -> Any:
        """Return the sum of some values, or rows of them, over all tasks."""
        if by_task.ndim == 2:
            return summed_rows(np.ascontiguousarray(self.over_tasks(by_task), float))
        return self.over_tasks(by_task).sum()

    def mean(self, by_task: np.ndarray) -> Any:
        return self.total(by_task) / self.n_tasks

    def total_by_worker(self, by_row: np.ndarray) -> Floats:
        """Return the sum of some values over each worker's votes."""
        return np.bincount(self.worker_codes, _times(by_row, self.votes_by_row), self.n_workers).astype(float)

    def tally(self, by_row: Floats | None = None) -> Floats:
        """Return the number of votes by task and label, each with its row's weight if given."""
        weights = self.counts if by_row is None else self.counted(by_row)
        return crossed(self.task_codes, self.label_codes, weights, (len(self.tasks), self.n_classes))

    def answers_by_worker(self, by_row: Floats | None = None) -> Floats:
        """Return the number of votes by worker and label, each with its row's weight if given."""
        weights = self.votes_by_row if by_row is None else _times(by_row, self.votes_by_row)
        return crossed(self.worker_codes, self.label_codes, weights, (self.n_workers, self.n_classes))

    def draw_classes(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        """Draw a class for every task, and return by task the share of each: all or nothing, but for counts."""
        if self.task_counts is None:
            return np.eye(self.n_classes).take(draw_categorical(probabilities, rng), axis=0)
        return rng.multinomial(self.task_counts, normalise(probabilities)) / self.task_counts[:, None]

    def gold_mask(self) -> Floats:
        """Return 0 for the classes that each task may have, and minus infinity for those that its gold rules out."""
        allowed = ~self.is_gold[:, None] | (self.gold_codes[:, None] == np.arange(self.n_classes))
        return np.where(allowed, 0.0, -np.inf)

    def gold_record(self) -> tuple[Codes, Codes]:
        """Return each worker's number of votes on gold tasks, and how many of them were right."""
        gold = self.gold_codes[self.task_codes]
        n_gold, n_right = (
            self.total_by_worker(x).astype(np.int64) for x in (gold != NO_GOLD, gold == self.label_codes)
        )
        return n_gold, n_right

    def checked_tasks(self) -> np.ndarray:
        """Return which tasks have gold or a second worker."""
        if not self.has_counts and not self.has_repeats:
            return (self.votes_by_task > 1) | self.is_gold
        one_worker, checked = np.zeros(len(self.tasks), self.worker_codes.dtype), self.is_gold
        one_worker[self.task_codes] = self.worker_codes
        checked[self.task_codes[(one_worker[self.task_codes] != self.worker_codes) | self.is_anonymous]] = True
        return checked & ((self.votes_by_task > 1) | self.is_gold)

    def is_checked(self) -> np.ndarray:
        """Return for each row whether its task has gold or a second worker."""
        return self.checked_tasks()[self.task_codes]

    def pair_codes(self) -> Codes:
        """Return a number for each row, which it shares with those of the same worker on the same task."""
        return self.task_codes.astype(np.int64) * self.n_workers + self.worker_codes

    @cached_property
    def has_repeats(self) -> bool:
        """Whether any two rows have the same task and worker. It takes votes without counts."""
        offsets, worker, *_ = self.by_task
        is_again = np.concatenate([[False], worker[1:] == worker[:-1], [False]])
        is_again[offsets] = False
        return bool(is_again.any())

    @cached_property
    def known_voices(self) -> dict[Any, Any]:
        """What `Voices.of` has made of these votes."""
        return {}

    def n_repeats(self) -> int:
        pairs = np.sort(self.pair_codes()[~self.is_anonymous])
        named = pairs[np.diff(pairs, prepend=-1) > 0]
        n_first = self.total(np.bincount(named // self.n_workers, minlength=len(self.tasks)))
        return int(self.votes_by_worker()[~self.workers.isin([ids.UNKNOWN])].sum() - n_first)

    def class_posterior(self, log_prevalence: Floats, log_confusion: Floats) -> tuple[Floats, Floats]:
        """Return each task's class probabilities and its log-likelihood with the class summed out."""
        return posterior(self.gather(transposed(log_confusion)), log_prevalence, self.gold_codes)

    def expected_counts(self, probabilities: Floats) -> Floats:
        """Return the expected number of votes by worker, true class and given label."""
        return transposed(self.scatter(probabilities.astype(float, order="C", copy=False)))

    def gather(self, table: Floats) -> Floats:
        """Return for each task the sum of its votes' rows of a table by worker and label."""
        return self.cells.gather(table)

    def scatter(self, rows: Floats) -> Floats:
        """Return the table to which each vote has added its task's row."""
        return self.cells.scatter(self.over_tasks(rows))

    @cached_property
    def cells(self) -> Cells:
        if self.has_counts:
            return self.weighted(np.ones(self.n_rows))
        offsets, worker, label, *_ = self.by_task
        cell, are_few = worker * np.uint32(self.n_classes) + label, bool(np.diff(offsets).max(initial=0) <= _FEW_VOTES)
        return Cells(offsets, cell, np.empty(0), self.n_workers, self.n_classes, are_few)

    def weighted(self, by_row: Floats) -> Cells:
        """Return the cells with a weight for each vote."""
        shape = len(self.tasks), self.n_workers * self.n_classes
        sums = scipy.sparse.csr_array((self.counted(by_row), (self.task_codes, self._answer_codes())), shape)
        offsets, cell = sums.indptr.astype(np.int64), sums.indices.astype(np.uint32)
        return Cells(offsets, cell, sums.data, self.n_workers, self.n_classes, False)

    @cached_property
    def by_task(self) -> VotesByTask:
        """The votes as kernels read them."""
        assert not self.has_counts, "Kernels take single votes."
        # Sorting one packed number a vote is several times faster than finding the order and then following it.
        of_labels, of_workers = self.n_classes.bit_length(), self.n_workers.bit_length()
        keys = self.task_codes.astype(np.int64)
        for codes, n_bits in ((self.worker_codes, of_workers), (self.label_codes, of_labels)):
            keys <<= n_bits
            keys |= codes
        keys.sort()
        offsets = np.append(0, self.votes_by_task.cumsum())
        worker, label = (keys >> of_labels).astype(np.uint32), keys.astype(np.uint32)
        worker, label = worker & (2**of_workers - 1), label & (2**of_labels - 1)
        return VotesByTask(offsets, worker, label, self.gold_codes, self.n_workers, self.n_classes)

    def _answer_codes(self) -> Codes:
        return self.worker_codes.astype(np.int64) * self.n_classes + self.label_codes


def _times(values: Any, counts: Codes | None) -> Any:
    return values if counts is None else values * counts.reshape(-1, *[1] * (values.ndim - 1))
