"""Pairs of workers who meet on tasks, and how often they agree."""

from dataclasses import replace

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.labels.tables import Cells
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import kernel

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
        self._votes, self._places = votes, np.full(votes.n_workers, -1)
        self._places[busiest] = np.arange(len(busiest))
        meetings, self._agreements = np.triu(self._matches(votes), 1)
        first, second = np.nonzero(meetings >= _LEAST_SHARED)
        closest = np.argsort(-meetings[first, second], kind="stable")[:_MOST_PAIRS]
        self._cells = first[closest], second[closest]
        self.first, self.second = (busiest[rows] for rows in self._cells)
        self.n_shared = meetings[self._cells].astype(np.int64)

    def n_agreeing(self, labels: Codes) -> Floats:
        """Return how often each pair gave the same label."""
        if labels is self._votes.label_codes:
            return self._agreements[self._cells]
        return self._matches(replace(self._votes, label_codes=labels))[1][self._cells]

    def _matches(self, votes: Votes) -> Floats:
        # Weights stand for a worker's equal votes on a task, of which unknown workers may have thousands.
        cells = votes.cells if votes.has_counts or not votes.has_repeats else votes.weighted(np.ones(votes.n_rows))
        return _meetings(cells, self._places, votes.over_tasks(np.ones(len(votes.tasks))))


@kernel
def _meetings(votes: Cells, places: Codes, task_counts: Floats) -> Floats:
    """Return how often the votes of two workers meet, and agree, above the diagonal of a matrix by their places."""
    offsets, cell, weight, _, n_classes, _ = votes
    counts = np.zeros((2, places.max() + 1, places.max() + 1))
    worker = cell // np.uint32(n_classes)
    place, label = places[worker], cell - worker * np.uint32(n_classes)
    for task in range(len(task_counts)):
        for one in range(offsets[task], offsets[task + 1]):
            for other in range(one + 1, offsets[task + 1] * (place[one] >= 0)):
                if place[other] >= 0:
                    times = task_counts[task] * (weight[one] * weight[other] if len(weight) else 1.0)
                    counts[0, place[one], place[other]] += times
                    counts[1, place[one], place[other]] += times * (label[one] == label[other])
    return counts
