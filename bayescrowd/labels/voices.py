"""Votes that are not separate opinions: one worker's repeats on a task, and those of workers who copy each other.

A voice is a worker, or a group of copies. Its votes on one task share the weight of a single vote.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import softmax

from bayescrowd.core import ids
from bayescrowd.labels.data import Votes
from bayescrowd.labels.tables import gather, scatter
from bayescrowd.support.arrays import Codes, Floats, logs, most_probable, normalise, sums

Copies = Sequence[Sequence[Hashable]]


class Voices:
    """The weight of each vote. If ``copies`` is None, every vote counts in full, repeats too."""

    def __init__(self, votes: Votes, copies: Copies | None) -> None:
        self.votes, self._copies = votes, copies

    @cached_property
    def of_vote(self) -> Codes:
        """A number for each vote, which it shares with the other votes of its voice on its task."""
        votes, voice = self.votes, np.arange(self.votes.n_workers)
        for group in self._copies or ():
            members = ids.locate(ids.as_index(group), votes.workers)
            voice[members[members >= 0]] = members.max(initial=0)
        return ids.number_rows(votes.task_codes, voice[votes.worker_codes])[0]

    @cached_property
    def weights(self) -> Floats:
        if self._copies is None:
            return np.ones(self.votes.n_votes)
        return 1 / np.bincount(self.of_vote)[self.of_vote]

    @cached_property
    def are_whole(self) -> bool:
        return self._copies is None or bool((self.weights == 1).all())

    @property
    def shares(self) -> Floats:
        """Each vote's share in the weight of its task."""
        return self.weights / np.bincount(self.votes.task_codes, self.weights)[self.votes.task_codes]

    def distinct(self) -> Votes:
        """Return the votes without any that only say again what their voice has said on the task."""
        order = np.argsort(self.votes.worker_codes, kind="stable")  # So that row order does not pick among copies.
        kept = order[ids.number_rows(self.of_vote[order], self.votes.label_codes[order])[1]]
        return self.votes if len(kept) == self.votes.n_votes else self.votes.subset(kept)

    def of_others(self, rows: Floats) -> Floats:
        """Return for each vote the sum of the rows of the other voices on its task."""
        task = self.votes.task_codes
        return sums(rows, task)[task] - sums(rows, self.of_vote)[self.of_vote]

    def second_opinions(self, prevalence: Floats, confusion: Floats) -> Floats:
        """Return for each vote the class probabilities of its task, had its voice not been there."""
        rows = np.log(confusion[self.votes.worker_codes, :, self.votes.label_codes]) * self.weights[:, None]
        return softmax(logs(prevalence) + self.of_others(rows), axis=1)

    def majority(self, least: int = 2) -> Floats:
        """Return 1 for each task's label by majority, shared among tied ones, or zeros if it has too few voices."""
        tally = self.tally()
        return normalise(most_probable(tally).astype(float)) * (tally.sum(axis=1, keepdims=True) > least - 0.5)

    def tally(self) -> Floats:
        """Return the weight of the votes by task and label."""
        return self.votes.tally(self.weights)

    def gather(self, table: Floats) -> Floats:
        """Return for each task the weighted sum of its votes' rows of a table."""
        if self.are_whole:
            return gather(self.votes.by_task, table)
        return self._cells @ table.reshape(-1, table.shape[2])

    def scatter(self, rows: Floats) -> Floats:
        """Return the table to which each vote has added its task's row, weighted: the transpose of `gather`."""
        if self.are_whole:
            return scatter(self.votes.by_task, rows)
        return (self._cells.T @ rows).reshape(self.votes.n_workers, -1, rows.shape[1])

    @cached_property
    def _cells(self) -> Any:
        """The weights as a sparse matrix, with a row for each task and a column for each worker and label."""
        votes = self.votes
        cells = votes.task_codes, votes.worker_codes.astype(np.int64) * votes.n_classes + votes.label_codes
        return scipy.sparse.csr_array((self.weights, cells), (votes.n_tasks, votes.n_workers * votes.n_classes))
