"""Votes that are not separate opinions: one worker's repeats on a task, and those of workers who copy each other.

A voice is a worker, a group of copies, or one vote by someone unknown.
Its votes on one task share the weight of a single vote.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayescrowd.core import ids
from bayescrowd.core.graph import SMALLEST
from bayescrowd.labels.counts import unless_ones
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Floats, logs, most_probable, normalise, sums

Copies = Sequence[Sequence[Hashable]]


class Voices:
    """The weight of each vote. If ``copies`` is None, every vote counts in full, repeats too."""

    def __init__(self, votes: Votes, copies: Copies | None) -> None:
        self.votes, self._copies = votes, copies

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
        if self._copies is None:
            return np.ones(self.votes.n_rows)
        return self._n_voices / np.bincount(self.of_vote, self.votes.counts)[self.of_vote]

    @cached_property
    def are_whole(self) -> bool:
        return self._copies is None or bool((self.weights == 1).all())

    def shares(self, without: Sequence[Hashable] = ()) -> Floats:
        """Return each row's share in the weight of its task, of which the workers named in ``without`` get none."""
        votes = self.votes
        counts = ids.locate(votes.workers, ids.as_index(without)) < 0 if without else np.ones(votes.n_workers, bool)
        weights = votes.counted(self.weights) * counts[votes.worker_codes]
        return weights / np.bincount(votes.task_codes, weights).clip(SMALLEST)[votes.task_codes]

    def distinct(self) -> Votes:
        """Return the votes without any that only say again what their voice has said on the task."""
        votes = self.votes
        if votes.counts is not None:
            votes = replace(votes, counts=unless_ones(self._n_voices))
        order = np.argsort(votes.worker_codes, kind="stable")  # So that row order does not pick among copies.
        kept = order[ids.number_rows(self.of_vote[order], votes.label_codes[order])[1]]
        return votes if len(kept) == votes.n_rows else votes.subset(kept)

    def of_others(self, rows: Floats) -> Floats:
        """Return for each row the weighted sum of the rows of the other voices on its task."""
        task, rows = self.votes.task_codes, rows * self.votes.counted(self.weights)[:, None]
        return sums(rows, task)[task] - sums(rows / self._n_voices[:, None], self.of_vote)[self.of_vote]

    def second_opinions(self, prevalence: Floats, confusion: Floats) -> Floats:
        """Return for each row the class probabilities of its task, had its voice not been there."""
        rows = np.log(confusion[self.votes.worker_codes, :, self.votes.label_codes])
        return softmax(logs(prevalence) + self.of_others(rows), axis=1)

    def majority(self, least: int = 2) -> Floats:
        """Return 1 for each task's label by majority, shared among tied ones, or zeros if it has too few voices."""
        tally = self.tally()
        return normalise(most_probable(tally).astype(float)) * (tally.sum(axis=1, keepdims=True) > least - 0.5)

    def tally(self) -> Floats:
        """Return the weight of the votes by task and label."""
        return self.votes.tally(self.weights)

    def in_cells(self, cells: Codes, n_cells: int) -> "Voices":
        """Return the same weights for tables that have a matrix for each cell, in place of each worker."""
        voices = Voices(replace(self.votes, workers=pd.RangeIndex(n_cells), worker_codes=cells), self._copies)
        voices.weights = self.weights
        return voices

    def gather(self, table: Floats) -> Floats:
        """Return for each task the weighted sum of its votes' rows of a table."""
        return self.votes.gather(table, self._cells)

    def scatter(self, rows: Floats) -> Floats:
        """Return the table to which each vote has added its task's row, weighted."""
        return self.votes.scatter(rows, self._cells)

    @cached_property
    def _cells(self) -> Any:
        return None if self.are_whole else self.votes.cells(self.weights)

    @cached_property
    def _n_voices(self) -> Codes:
        """How many voices each row holds: one, unless it counts the votes of unknown workers."""
        return np.where(self.votes.is_anonymous, 1 if self.votes.counts is None else self.votes.counts, 1)
