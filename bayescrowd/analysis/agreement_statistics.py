"""Measures of agreement, for the real labels of a set of votes and for replicated ones."""

from dataclasses import replace

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Floats

_MOST_WORKERS = 1000
_MOST_PAIRS = 20_000
_LEAST_SHARED = 3
_SPECK = 1e-6


def task_agreement(votes: Votes, labels: Codes) -> Floats:
    """Return the share of pairs of votes that agree, for each task with two votes or more."""
    tallies = replace(votes, label_codes=labels).tally()
    n_votes = tallies.sum(axis=1)
    return (tallies * (tallies - 1)).sum(axis=1)[n_votes > 1] / (n_votes * (n_votes - 1))[n_votes > 1]


class WorkerPairs:
    """The pairs of workers who share the most tasks, among the busiest workers.

    Attributes
    ----------
    first, second, n_shared
        The workers of each pair, and how often their votes meet on a task.
    """

    def __init__(self, votes: Votes) -> None:
        n_votes = np.bincount(votes.worker_codes, minlength=votes.n_workers)
        busiest = np.sort(np.argsort(-n_votes, kind="stable")[:_MOST_WORKERS])
        self._votes, self._used = votes, np.isin(votes.worker_codes, busiest)
        self._rows = np.searchsorted(busiest, votes.worker_codes[self._used])
        meetings = np.triu(self._matches(np.zeros_like(votes.label_codes)), 1)
        first, second = np.nonzero(meetings >= _LEAST_SHARED)
        closest = np.argsort(-meetings[first, second], kind="stable")[:_MOST_PAIRS]
        self._cells = first[closest], second[closest]
        self.first, self.second = (busiest[rows] for rows in self._cells)
        self.n_shared = meetings[self._cells].astype(np.int64)

    def n_agreeing(self, labels: Codes) -> Floats:
        """Return how often each pair gave the same label."""
        return self._matches(labels)[self._cells]

    def effective_workers(self, n_disagreeing: Floats, prevalence: Floats, confusion: Floats) -> Floats:
        """Return, for each row of counts, how many independent workers a task's votes are worth on average.

        Two workers are as dependent as the share of their disagreements that fails to happen, were they independent
        with these matrices: 1 for a copy. The mean over pairs enters the design effect of a cluster sample.
        """
        by_class = np.einsum("pck,pck->pc", confusion[self.first], confusion[self.second])
        expected = 1 - by_class @ prevalence
        missing = self.n_shared - (n_disagreeing + _SPECK * self.n_shared) / (expected + _SPECK)
        dependence = (missing.sum(axis=1) / self.n_shared.sum()).clip(0)
        sizes, n_tasks = np.unique_counts(np.diff(self._votes.by_task.offsets))
        return np.average(sizes / (1 + (sizes - 1) * dependence[:, None]), axis=1, weights=n_tasks)

    def _matches(self, labels: Codes) -> Floats:
        from scipy.sparse import csr_array

        answers = (self._votes.task_codes.astype(np.int64) * self._votes.n_classes + labels)[self._used]
        given = csr_array((np.ones(len(answers)), (self._rows, answers)))
        return (given @ given.T).toarray()
