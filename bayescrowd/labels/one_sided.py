"""Rules: sources that each give one label or abstain. What they say is fixed, but not when they say it."""

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import logit, softmax

from bayescrowd.core.graph import SMALLEST
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Floats, normalise

_BUSY, _CONSTANT = 5, 0.97  # A rule's votes, and the share of them that give its label.
_MANY, _NEARLY_ALL = 0.25, 0.8  # Shares of all votes.
_CLEAR_Z = 3.0
_ROUNDS = 20


def find_rules(votes: Votes) -> np.ndarray:
    """Return which workers are rules: none, unless those give many of the votes, and not all for one label.

    A lazy worker gives one label too. So where over a fifth of the votes come from others, a rule must also
    `pick_their_tasks`.
    """
    answers = votes.answers_by_worker()
    n_votes, label = answers.sum(axis=1), answers.argmax(axis=1)
    is_rule = (answers.max(axis=1) >= _CONSTANT * n_votes) & (n_votes >= _BUSY)
    if _MANY < n_votes[is_rule].sum() / max(votes.n_votes, 1) <= _NEARLY_ALL:
        is_rule &= pick_their_tasks(votes)
    return is_rule & (n_votes[is_rule].sum() > _MANY * votes.n_votes and len(set(label[is_rule])) > 1)


def pick_their_tasks(votes: Votes) -> np.ndarray:
    """Return for which workers the others give their label clearly more or less often on their tasks than overall."""
    tally, answers = votes.tally(), votes.answers_by_worker()
    usual = normalise(answers.sum(axis=0) - answers)[votes.worker_codes, votes.label_codes]
    surprises = tally[votes.task_codes, votes.label_codes] - 1 - usual * (tally.sum(axis=1)[votes.task_codes] - 1)
    total, squares = (votes.total_by_worker(x) for x in (surprises, surprises**2))
    return np.abs(total) > _CLEAR_Z * np.sqrt(squares) + 1e-9


def log_presence(votes: Votes, is_rule: np.ndarray, probabilities: Floats) -> Floats:
    """Return by task and class the log probability that just those rules answer which did, were they independent."""
    cells, shape = (votes.task_codes, votes.worker_codes), (len(votes.tasks), votes.n_workers)
    answered = scipy.sparse.csr_array((np.ones(votes.n_rows), cells), shape).sign()[:, is_rule]
    rates = (answered.T @ votes.over_tasks(probabilities) + 0.5) / (votes.total(probabilities) + 1)
    return answered @ logit(rates) + np.log1p(-rates).sum(axis=0)


def untied_by_silence(votes: Votes, majority: Floats) -> Floats:
    """Return the majority's labels, with each tie shared out by which rules answered and which did not.

    One vote is more against a class with six rules than against a class with one. The other labels stay, since real
    rules overlap too much to be taken as independent.
    """
    if not (is_rule := find_rules(votes)).any():
        return majority
    labels = normalise(majority * votes.total(majority)) * (majority > 0)
    for _ in range(_ROUNDS):
        log_prior = np.log((majority * (votes.total(labels) + 1)).clip(SMALLEST))
        labels = softmax(log_prior + log_presence(votes, is_rule, labels), axis=1) * (majority > 0)
    return labels
