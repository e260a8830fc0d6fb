"""Sources that each give one label or abstain, as labelling rules do. What they say is fixed, but not when."""

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import logit, softmax

from bayescrowd.core.graph import SMALLEST
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Floats, normalise

_BUSY, _NEARLY_ALL = 5, 0.8
_ROUNDS = 20


def is_one_sided(votes: Votes) -> bool:
    """Return whether nearly all votes come from busy workers with one label each, and not all with the same."""
    answers = votes.answers_by_worker()
    constant = answers[(answers.max(axis=1) == answers.sum(axis=1)) & (answers.sum(axis=1) >= _BUSY)].sum(axis=0)
    return bool(constant.sum() > _NEARLY_ALL * votes.n_votes and (constant > 0).sum() > 1)


def untied_by_silence(votes: Votes, majority: Floats) -> Floats:
    """Return the majority's labels, with each tie shared out by naive Bayes on who answered and who did not.

    One vote is more against a class with six sources than against a class with one. The other labels stay, since
    real rules overlap too much for naive Bayes to overrule them.
    """
    cells, shape = (votes.task_codes, votes.worker_codes), (votes.n_tasks, votes.n_workers)
    answered = scipy.sparse.csr_array((np.ones(votes.n_votes), cells), shape).sign()
    labels = normalise(majority * majority.sum(axis=0)) * (majority > 0)
    for _ in range(_ROUNDS):
        n_tasks = labels.sum(axis=0) + 1
        rates = (answered.T @ labels + 0.5) / n_tasks
        scores = answered @ logit(rates) + np.log1p(-rates).sum(axis=0) + np.log(n_tasks)
        labels = softmax(scores + np.log(majority.clip(SMALLEST)), axis=1) * (majority > 0)
    return labels
