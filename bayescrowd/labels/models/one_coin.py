"""The one-coin model: one accuracy per worker."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.core import settings
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.with_copies import WithCopies
from bayescrowd.support.arrays import Floats, symmetric_confusion
from bayescrowd.support.errors import check_positive, check_share

_DEFAULT_ACCURACY, _DEFAULT_STRENGTH = 0.7, 4.0


@dataclass(frozen=True, kw_only=True)
class OneCoin(WithCopies):
    """Each worker is right with one probability, and otherwise gives any other label alike.

    For task j and worker w::

        accuracy[w] ~ Beta(1 + prior_strength * prior_accuracy, 1 + prior_strength * (1 - prior_accuracy))
        truth[j]    ~ Categorical(prevalence)                   (summed out)
        vote[j, w]  = truth[j] with probability accuracy[w], and else any other class alike

    With two classes, the likelihood cannot tell able workers from adversaries on swapped classes. The prior
    and the start at the vote shares settle that.

    It also takes the settings of `LabelModel`.

    Parameters
    ----------
    prior_accuracy, prior_strength
        The accuracy you expect of a worker, and how many votes that belief is worth: numbers, or Series or
        dicts by worker.
    copies
        As for `Hierarchical`.
    prevalence, prevalence_strength
        As for `DawidSkene`, but ``"uniform"`` by default. Learned, it mistakes the workers' bias toward a label
        for that class being common.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.OneCoin(prior_accuracy=0.8, prior_strength=10).simulate(n_tasks=300, seed=1)
    >>> accuracy = bc.OneCoin().fit(crowd.data).workers()["accuracy"]
    >>> bool(np.corrcoef(accuracy, crowd.parameters["accuracy"])[0, 1] > 0.7)
    True
    """

    prior_accuracy: settings.ByWorker = _DEFAULT_ACCURACY
    prior_strength: settings.ByWorker = _DEFAULT_STRENGTH
    prevalence: settings.Prevalence = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(
            prior_accuracy=settings.checked_by_worker("prior_accuracy", self.prior_accuracy, check_share),
            prior_strength=settings.checked_by_worker("prior_strength", self.prior_strength, check_positive),
        )

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        prevalence = self.define_prevalence(graph)
        if graph.n_classes == 1:
            accuracy = graph.fixed("accuracy", np.ones(graph.votes.n_workers), dims="worker")
        else:
            prior = pm.Data("prior_of_accuracy", 1 + self.pseudo_votes(graph.votes))
            accuracy = pm.Beta("accuracy", prior[0], prior[1], dims="worker")
        graph.observe(prevalence, confusion=symmetric_confusion(accuracy, graph.n_classes))

    def pseudo_votes(self, votes: Votes) -> Floats:
        """Return each worker's imagined right votes, and in a second row the wrong ones."""
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, _DEFAULT_STRENGTH)
        return strength * np.stack([accuracy, 1 - accuracy])
