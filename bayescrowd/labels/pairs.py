"""Pairs of workers who meet on tasks, and how often they agree."""

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Floats

_MOST_WORKERS = 1000
_MOST_PAIRS = 20_000
_LEAST_SHARED = 3


class WorkerPairs:
    """The pairs of workers who share the most tasks, among the busiest workers.

    Attributes
    ----------
    first, second, n_shared
        The workers of each pair, and how often their votes meet on a task.
    """

    def __init__(self, votes: Votes) -> None:
        n_votes = votes.votes_by_worker()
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

    def _matches(self, labels: Codes) -> Floats:
        from scipy.sparse import csr_array

        votes, on_one_task = self._votes, self._votes.counted(np.ones(self._votes.n_rows))
        cells = self._rows, (votes.task_codes.astype(np.int64) * votes.n_classes + labels)[self._used]
        given = on_all_tasks = csr_array((on_one_task[self._used], cells))
        if votes.task_counts is not None:
            on_all_tasks = csr_array(((on_one_task * votes.task_counts[votes.task_codes])[self._used], cells))
        return (on_all_tasks @ given.T).toarray()
