"""Whether the votes can vouch for each other at all."""

import numpy as np

from bayescrowd.analysis.agreement_statistics import WorkerPairs
from bayescrowd.labels.crowd import sums
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.matches import number_rows
from bayescrowd.support.arrays import normalise

CHANCE_NOTICE = (
    "The votes do not show that the workers agree more than guessers would, so without gold labels the fit's view of "
    "them may be wholly wrong. Add gold, or give more tasks to several workers."
)

_CLEAR_Z = 2.5
_SHUFFLES = 60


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
