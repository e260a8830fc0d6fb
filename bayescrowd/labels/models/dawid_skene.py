"""Dawid and Skene's model: one confusion matrix per worker."""

import math
from dataclasses import dataclass
from typing import Self

from bayescrowd.core import settings
from bayescrowd.labels.confusion_prior import ConfusionPrior
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.support.errors import check_amount, check_share

_DEFAULT_ACCURACY = 0.7


@dataclass(frozen=True, kw_only=True)
class DawidSkene(WithPrevalence):
    """Each worker has a confusion matrix, and all tasks are equally hard.

    With K classes and ``a = prior_accuracy``, for task j and worker w::

        prevalence      ~ Dirichlet(1 + prevalence_strength)               (the tutorial's p)
        ability[w]      ~ Beta(1/2 + 2 a, 1/2 + 2 (1 - a))                 (on a grid, with thinner tails; summed out)
        hit[w, k]       ~ Beta(1/2 + K/2 ability[w] + 4/K a, 1/2 + K/2 (1 - ability[w]) + 4/K (1 - a))
        errors[w, k]    ~ Dirichlet(1 + 5 / (K - 1))                       (over the other labels)
        confusion[w, k] = hit[w, k] at k, and else (1 - hit[w, k]) * errors[w, k]          (its e^w[k, :])
        truth[j]        ~ Categorical(prevalence)                          (its z_j, summed out)
        vote[j, w]      ~ Categorical(confusion[w, truth[j]])

    The ability lets a worker's classes share their evidence, which many classes would spread too thin. The point
    estimate is the mode of the density of ``prevalence``, ``errors`` and ``arcsin(sqrt(hit))``.
    See docs/models/dawid-skene.md for the grid.

    The likelihood cannot tell the classes' names apart. The prior, which favours agreement, and the start at the vote
    shares settle them. The paper has no priors; `maximum_likelihood` is its estimator.

    It also takes the settings of `LabelModel`.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of a worker before seeing any vote: a number, or a Series or dict by worker.
        Workers whom it leaves out get the default.
    prior_strength
        How many votes on each true class that belief is worth, likewise. A worker for whom it is stated has the
        textbook prior in place of an ability: ``confusion[w, k] ~ Dirichlet(1 + prior_strength * expected[w, k])``,
        where ``expected[w, k]`` has ``prior_accuracy`` at k and shares the rest equally. Its mode is that on the
        simplex. Its flat part is worth K guesses, so for a posterior state a strength well above K, or none.
    prevalence
        ``None`` learns the class shares. ``"uniform"``, a vector, or a Series or dict by label fixes them, and
        ``"majority"`` fixes them at the shares of the majority's labels.
    prevalence_strength
        How many tasks of each class are imagined when the shares are learned. One keeps rare classes alive.

    References
    ----------
    Dawid and Skene (1979). Maximum likelihood estimation of observer error-rates using the EM algorithm.
    Applied Statistics 28, 20-28.
    Fedorova. Theory on aggregation: part VI of a tutorial by Toloka.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_tasks=300, seed=1)
    >>> fit = bc.DawidSkene().fit(crowd.data)
    >>> bool((fit.labels == crowd.truth).mean() > 0.9)
    True
    """

    prior_accuracy: settings.ByWorker = _DEFAULT_ACCURACY
    prior_strength: settings.ByWorker | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(prior_accuracy=settings.checked_by_worker("prior_accuracy", self.prior_accuracy, check_share))
        if self.prior_strength is not None:
            self._keep(prior_strength=settings.checked_by_worker("prior_strength", self.prior_strength, check_amount))

    @classmethod
    def maximum_likelihood(cls, *, prevalence: settings.Prevalence = None) -> Self:
        """Return the model without pseudo-votes, whose point estimate is the 1979 estimator.

        A maximum always exists, but may hold probabilities of exactly 0, which make labels look certain. A row
        of a confusion matrix on which the votes say nothing is reported as uniform.

        Parameters
        ----------
        prevalence
            This is the same as for the class.
        """
        return cls(prior_strength=0.0, prevalence=prevalence, prevalence_strength=0.0)

    def define(self, graph: LabelGraph) -> None:
        prevalence, dims = self.define_prevalence(graph), ("worker", "true_label", "given_label")
        confusion = self.confusion_prior(graph.votes).variable("confusion", graph.n_classes, dims)
        graph.observe(prevalence, confusion=confusion)

    def confusion_prior(self, votes: Votes) -> ConfusionPrior:
        """Return the prior of these workers' confusion matrices."""
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, math.nan)
        return ConfusionPrior.of(accuracy, strength, votes.n_classes)
