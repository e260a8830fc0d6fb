"""From confusion matrices to class probabilities, and back."""

from bayescrowd.labels.fast.tables import VotesByTask, gather, posterior, scatter, transposed
from bayescrowd.support.arrays import Floats


def class_posterior(votes: VotesByTask, log_prevalence: Floats, log_confusion: Floats) -> tuple[Floats, Floats]:
    """Return each task's class probabilities and its log-likelihood with the class summed out."""
    return posterior(gather(votes, transposed(log_confusion)), log_prevalence, votes.gold, 1)


def expected_counts(votes: VotesByTask, probabilities: Floats) -> Floats:
    """Return the expected number of votes by worker, true class and given label."""
    return transposed(scatter(votes, probabilities.astype(float, order="C", copy=False)))
