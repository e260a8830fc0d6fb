"""Votes that are not separate opinions: one worker's repeats on a task, and those of workers who copy each other.

A voice is a worker, a group of copies, or one vote by someone unknown.
Its votes on one task share the weight of a single vote.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayescrowd.core import ids
from bayescrowd.core.graph import SMALLEST
from bayescrowd.labels.counts import unless_ones
from bayescrowd.labels.data import Votes
from bayescrowd.labels.tables import Cells
from bayescrowd.support.arrays import Codes, Floats, logs, most_probable, normalise, row_sums, sums

Copies = Sequence[Sequence[Hashable]]


class Voices:
    """The weight of each vote. If ``copies`` is None, every vote counts in full, repeats too."""

    def __init__(self, votes: Votes, copies: Copies | None) -> None:
        self.votes, self._copies = votes, copies

    @classmethod
    def of(cls, votes: Votes, copies: Copies | None) -> "Voices":
        """Return the voices, with whatever earlier models have worked out about them."""
        if (key := None if copies is None else tuple(map(tuple, copies))) not in votes.known_voices:
            votes.known_voices[key] = cls(votes, copies)
        return votes.known_voices[key]

    @cached_property
    def of_vote(self) -> Codes:
        """A number for each row, which it shares with the other rows of its voice on its task."""
        votes, voice = self.votes, np.arange(self.votes.n_workers)
        for group in self._copies or ():
            members = ids.locate(ids.as_index(group), votes.workers)
            voice[members[members >= 0]] = members.max(initial=0)
        strangers = votes.is_anonymous * votes.is_anonymous.cumsum()
        return ids.number_rows(votes.task_codes, voice[votes.worker_codes], strangers)[0]

    @cached_property
    def weights(self) -> Floats:
        """The weight of one vote in each row."""
        if self._copies is None or self._are_apart:
            return np.ones(self.votes.n_rows)
        return self._n_voices / np.bincount(self.of_vote, self.votes.counts)[self.of_vote]

    @cached_property
    def are_whole(self) -> bool:
        return self._copies is None or self._are_apart or bool((self.weights == 1).all())

    def shares(self, without: Sequence[Hashable] = ()) -> Floats:
        """Return each row's share in the weight of its task, of which the workers named in ``without`` get none."""
        votes = self.votes
        counts = ids.locate(votes.workers, ids.as_index(without)) < 0 if without else np.ones(votes.n_workers, bool)
        weights = votes.counted(self.weights) * counts[votes.worker_codes]
        return weights / np.bincount(votes.task_codes, weights).clip(SMALLEST)[votes.task_codes]

    def distinct(self) -> Votes:
        """Return the votes without any that only say again what their voice has said on the task."""
        if self._are_apart:
            return self.votes
        if (votes := self.votes).counts is not None:
            votes = replace(votes, counts=unless_ones(self._n_voices))
        order = np.argsort(votes.worker_codes, kind="stable")  # So that row order does not pick among copies.
        kept = order[ids.number_rows(self.of_vote[order], votes.label_codes[order])[1]]
        return votes if len(kept) == votes.n_rows else votes.subset(kept)

    def of_others(self, rows: Floats) -> Floats:
        """Return for each row the weighted sum of the rows of the other voices on its task."""
        task, own = self.votes.task_codes, rows
        if not self._are_apart:
            rows = rows * self.votes.counted(self.weights)[:, None]
            own = sums(rows / self._n_voices[:, None], self.of_vote).take(self.of_vote, axis=0)
        return sums(rows, task).take(task, axis=0) - own

    def second_opinions(self, prevalence: Floats, confusion: Floats) -> Floats:
        """Return for each row the class probabilities of its task, had its voice not been there."""
        rows = np.log(confusion[self.votes.worker_codes, :, self.votes.label_codes])
        return softmax(logs(prevalence) + self.of_others(rows), axis=1)

    def majority(self, least: int = 2) -> Floats:
        """Return 1 for each task's label by majority, shared among tied ones, or zeros if it has too few voices."""
        return self._leaders * (row_sums(self.tally) > least - 0.5)[:, None]

    @cached_property
    def tally(self) -> Floats:
        """The weight of the votes by task and label."""
        return self.votes.tally(self.weights)

    def in_cells(self, cells: Codes, n_cells: int) -> "Voices":
        """Return the same weights for tables that have a matrix for each cell, in place of each worker."""
        voices = Voices(replace(self.votes, workers=pd.RangeIndex(n_cells), worker_codes=cells), self._copies)
        voices.weights = self.weights
        return voices

    def gather(self, table: Floats) -> Floats:
        """Return for each task the weighted sum of its votes' rows of a table."""
        return self.cells.gather(table)

    def scatter(self, rows: Floats) -> Floats:
        """Return the table to which each vote has added its task's row, weighted."""
        return self.cells.scatter(self.votes.over_tasks(rows))

    @cached_property
    def cells(self) -> Cells:
        return self.votes.cells if self.are_whole else self.votes.weighted(self.weights)

    @cached_property
    def _are_apart(self) -> bool:
        """Whether each row is a whole voice by itself, as is usual."""
        return not (self._copies or self.votes.has_counts or self.votes.has_repeats)

    @cached_property
    def _leaders(self) -> Floats:
        return normalise(most_probable(self.tally).astype(float))

    @cached_property
    def _n_voices(self) -> Codes:
        """How many voices each row holds: one, unless it counts the votes of unknown workers."""
        return np.where(self.votes.is_anonymous, 1 if self.votes.counts is None else self.votes.counts, 1)
