"""Where workers meet on a task: how often they agree, and whether they can vouch for each other at all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core.ids import number_rows
from bayescrowd.labels.data import NO_GOLD, Votes
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.winners import OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, normalise, sums
from bayescrowd.support.errors import DataError

_MOST_WORKERS = 1000
_MOST_PAIRS = 20_000
_LEAST_SHARED = 3
_EPSILON = 1e-6
CHANCE_NOTICE = (
    "The votes do not show that the workers agree more than guessers would, so without gold labels the fit's view of "
    "them may be wholly wrong. Add gold, or give more tasks to several workers."
)

_CLEAR_Z = 2.5
_SHUFFLES = 60


def task_agreement(votes: Votes, labels: Codes) -> Floats:
    """Return the share of pairs of votes that agree, for each task with two votes or more."""
    tallies = replace(votes, label_codes=labels).tally()
    n_votes = tallies.sum(axis=1)
    return (tallies * (tallies - 1)).sum(axis=1)[n_votes > 1] / (n_votes * (n_votes - 1))[n_votes > 1]


def as_questions(fit: RankFit) -> tuple[Votes, Callable[[Codes], Codes]]:
    """Return comparisons as votes on which of two items is better, and the map from their outcomes to such labels."""
    pairs = fit.data
    rows = np.repeat(np.arange(len(pairs.counts)), pairs.counts)
    used = (pairs.outcome_codes[rows] != TIE) | (fit.route.ties == "model")  # Other models never replicate a tie.
    left, right, rows = pairs.left_codes[rows[used]], pairs.right_codes[rows[used]], rows[used]
    if not len(rows):
        raise DataError("every comparison is a tie, which this model does not predict; use one with ties.")
    question, example = number_rows(pairs.task_codes[rows], np.minimum(left, right), np.maximum(left, right))

    def as_labels(outcomes: Codes) -> Codes:
        return np.where((left > right) & (outcomes[used] != TIE), RIGHT - outcomes[used], outcomes[used])

    votes = Votes(
        tasks=pd.RangeIndex(len(example)), workers=pairs.workers if pairs.n_workers else pd.RangeIndex(1),
        classes=pd.Index(OUTCOMES), ordered=False, task_codes=question, worker_codes=pairs.worker_codes[rows],
        label_codes=as_labels(pairs.outcome_codes.repeat(pairs.counts)), gold_codes=np.full(len(example), NO_GOLD),
    )  # fmt: skip
    return votes, as_labels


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
        missing = self.n_shared - (n_disagreeing + _EPSILON * self.n_shared) / (expected + _EPSILON)
        dependence = (missing.sum(axis=1) / self.n_shared.sum()).clip(0)
        sizes, n_tasks = np.unique_counts(np.diff(self._votes.by_task.offsets))
        return np.average(sizes / (1 + (sizes - 1) * dependence[:, None]), axis=1, weights=n_tasks)

    def _matches(self, labels: Codes) -> Floats:
        from scipy.sparse import csr_array

        answers = (self._votes.task_codes.astype(np.int64) * self._votes.n_classes + labels)[self._used]
        given = csr_array((np.ones(len(answers)), (self._rows, answers)))
        return (given @ given.T).toarray()


def is_checked(votes: Votes) -> np.ndarray:
    """Return for each vote whether its task has gold or a second worker."""
    _, first = number_rows(votes.task_codes, votes.worker_codes)
    n_workers = np.bincount(votes.task_codes[first], minlength=votes.n_tasks)
    return ((n_workers > 1) | votes.is_gold)[votes.task_codes]


def beats_chance(votes: Votes) -> bool:
    """Return whether workers' answers on a task are clearly related. If not, a model takes lucky pairs for experts."""
    answers = np.eye(votes.n_classes)[votes.label_codes]
    cell, first = number_rows(votes.task_codes, votes.worker_codes)
    surprises = sums(answers - normalise(sums(answers, votes.worker_codes))[votes.worker_codes], cell)
    task = votes.task_codes[first]
    excess = (sums(surprises, task) ** 2 - sums(surprises**2, task)).sum(axis=1)
    if excess.sum() > _CLEAR_Z * np.sqrt((excess**2).sum()) + 1e-9:
        return True

    # Honest workers and adversaries cancel out in the total, but not pair by pair.
    pairs, rng = WorkerPairs(votes), np.random.default_rng(0)
    if not len(pairs.n_shared):
        return False
    counts, shuffled = [pairs.n_agreeing(votes.label_codes)], votes.label_codes.copy()
    by_worker = np.argsort(votes.worker_codes, kind="stable")
    for _ in range(_SHUFFLES):
        shuffled[by_worker] = votes.label_codes[np.lexsort((rng.random(votes.n_votes), votes.worker_codes))]
        counts.append(pairs.n_agreeing(shuffled))
    misfit = ((counts - np.mean(counts, axis=0)) ** 2 / pairs.n_shared).sum(axis=1)
    return bool(misfit[0] > misfit[1:].max())
