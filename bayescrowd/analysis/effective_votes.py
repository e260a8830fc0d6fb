"""How many independent votes a task's votes are worth."""

import numpy as np

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import Correlation, error_correlation, worth
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Floats, normalise

_IMAGINED_VOTES = 5.0  # In each row of a worker's matrix, as the whole crowd answers.
_SD_WITHOUT_GOLD = 0.15


def effective_votes(fit: LabelFit) -> float:
    """Return how many independent votes a task's votes are worth, on average over the tasks.

    With a correlation r between two votes on a task being right, n votes are worth n / (1 + (n - 1) r). Gold tasks
    show r directly. Without them it follows from the fit's probabilities, which for a model without shared errors
    make the votes look more independent than they are. The two are averaged by their precision.

    Parameters
    ----------
    fit
        A fit to labels.

    Returns
    -------
    float
        The effective number of votes per task.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.OneCoin(prior_accuracy=0.8, prior_strength=50).simulate(n_tasks=2000, votes_per_task=5)
    >>> round(bc.effective_votes(bc.OneCoin().fit(crowd.data)))
    5
    """
    check_fit("effective_votes", fit)
    votes, probabilities = fit.model.voices(fit.data).distinct(), fit.explained.probabilities.to_numpy()
    by_fit, by_gold = (_correlation(votes, probabilities * used[:, None]) for used in (~votes.is_gold, votes.is_gold))
    share_of_gold = _SD_WITHOUT_GOLD**2 / (_SD_WITHOUT_GOLD**2 + by_gold.error**2) if by_fit.error < np.inf else 1.0
    return worth(votes, by_fit.value + share_of_gold * (by_gold.value - by_fit.value))


def _correlation(votes: Votes, probabilities: Floats) -> Correlation:
    counts = votes.expected_counts(probabilities)
    confusion = normalise(counts + _IMAGINED_VOTES * normalise(counts.sum(axis=0)))
    return error_correlation(votes, probabilities, confusion, np.ones(votes.n_workers))
