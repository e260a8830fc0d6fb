"""How far workers err together: the one measure behind shared errors and effective votes."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayescrowd.labels.data import Votes
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.labels.starts import from_gold, is_credible, off_balance, vote_shares
from bayescrowd.support.arrays import Floats, normalise, symmetric_confusion

_FIRST_ROUNDS, _ROUNDS = 30, 5
_PRIOR_ACCURACY, _PRIOR_VOTES = 0.7, 2.0
_EPSILON = 1e-9
_ABSORBED_VOTES = 3  # Independent workers can explain any pattern among this few.
# The prior on the residual correlation that very many votes per task would show: none at all, or log-Normal around
# what public sets have.
_P_INDEPENDENT, _USUAL, _LOG_SD = 0.25, 0.09, 0.7
_CANDIDATES = np.exp(np.linspace(-6, -0.5, 60))


class Correlation(NamedTuple):
    """An estimate with its standard error, which is infinite if no two votes share a task."""

    value: float
    error: float


def edges(confusion: Floats) -> Floats:
    """Return each worker's lead over chance: 1 if always right, 0 if answers ignore the class, and less if contrary."""
    n_classes = confusion.shape[-1]
    return (np.trace(confusion, axis1=1, axis2=2) - 1) / max(n_classes - 1, 1)


def worth(votes: Votes, correlation: float) -> float:
    """Return how many independent votes a task's votes are worth on average, by the design effect of a cluster."""
    n_votes = votes.votes_by_task
    return float(votes.mean(n_votes / (1 + (n_votes - 1).clip(0) * np.clip(correlation, 0, 1))))


def independent_reading(votes: Votes) -> tuple[Floats, Floats]:
    """Return rough class probabilities and confusion matrices, were the workers independent."""
    prior = _PRIOR_VOTES * symmetric_confusion(np.array([_PRIOR_ACCURACY]), votes.n_classes)
    by_votes = _as_independent(votes, off_balance(votes, vote_shares(votes)), prior, _FIRST_ROUNDS)
    if not votes.is_gold.any():
        return by_votes
    by_gold = _as_independent(votes, from_gold(votes), prior, _FIRST_ROUNDS)
    heights = [
        votes.total(votes.class_posterior(np.log(votes.mean(p) + _EPSILON), np.log(c))[1])
        for p, c in (by_votes, by_gold)
    ]
    return by_gold if heights[1] > heights[0] and is_credible(votes, by_gold[0]) else by_votes


def _as_independent(votes: Votes, probabilities: Floats, prior: Floats, n_rounds: int) -> tuple[Floats, Floats]:
    """Return class probabilities and confusion matrices after some rounds of Dawid-Skene's EM, with imagined votes."""
    for _ in range(n_rounds):
        confusion = normalise(prior + votes.expected_counts(probabilities))
        log_prevalence = np.log(votes.mean(probabilities) + _EPSILON)
        probabilities, _ = votes.class_posterior(log_prevalence, np.log(confusion))
    return probabilities, confusion


def expected_correlation(votes: Votes, prevalence: Floats, confusion: Floats) -> float:
    """Return the posterior mean of the `residual_correlation` that very many votes per task would show."""
    n_votes, seen = votes.votes_by_task, residual_correlation(votes, prevalence, confusion)
    visible = max(1 - _ABSORBED_VOTES / np.average(n_votes, weights=votes.over_tasks(n_votes.astype(float))), 0)
    of_dependent = (1 - _P_INDEPENDENT) * softmax(-((np.log(_CANDIDATES / _USUAL) / _LOG_SD) ** 2) / 2)
    candidates, prior = np.append(0, _CANDIDATES), np.append(_P_INDEPENDENT, of_dependent)
    return float(softmax(np.log(prior) - ((seen.value - visible * candidates) / seen.error) ** 2 / 2) @ candidates)


def residual_correlation(votes: Votes, prevalence: Floats, confusion: Floats) -> Correlation:
    """Return the `error_correlation` that remains once independent workers have explained all they can.

    The search for them starts from these matrices, and good workers weigh most. They explain much: where workers err
    together, they seem more accurate than they are.
    """
    prior = confusion + _EPSILON
    start, _ = votes.class_posterior(np.log(prevalence + _EPSILON), np.log(normalise(prior)))
    probabilities, confusion = _as_independent(votes, start, prior, _ROUNDS)
    weights = edges(confusion) ** 2 * ~find_rules(votes)  # Given the class, a rule is always right or always wrong.
    return error_correlation(votes, probabilities, confusion, weights)


def error_correlation(votes: Votes, probabilities: Floats, confusion: Floats, weights: Floats) -> Correlation:
    """Return the correlation between two votes on a task being right, given its class, with a weight by worker.

    A task whose probabilities are all zero is left out.
    """
    accuracy, scale = confusion.diagonal(axis1=1, axis2=2)[:, None, :], weights[:, None, None]
    surprises = scale * (np.eye(votes.n_classes) - accuracy)  # By worker, given label and true class.
    sds = scale * np.sqrt(accuracy * (1 - accuracy)) * np.ones((votes.n_classes, 1))
    covariances, if_correlated = ((probabilities * _over_pairs(votes, table)).sum(axis=1) for table in (surprises, sds))
    if (most := votes.total(if_correlated)) <= _EPSILON:
        return Correlation(0.0, np.inf)
    # A few tasks hide their spread.
    error = np.hypot(np.sqrt(votes.total(covariances**2)) / most, 1 / votes.total(probabilities).sum())
    return Correlation(float(votes.total(covariances) / most), float(error))


def _over_pairs(votes: Votes, table: Floats) -> Floats:
    """Return for each task the sum, over its pairs of votes, of the product of their rows."""
    table = np.ascontiguousarray(table)
    return (votes.gather(table) ** 2 - votes.gather(table**2)) / 2
