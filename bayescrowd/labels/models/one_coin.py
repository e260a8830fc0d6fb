"""The one-coin model: one accuracy a worker."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.dirichlet import Beta
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.confusion import ConfusionSteps
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import GraphModel
from bayescrowd.support.arrays import Codes, Floats, Params, symmetric_confusion
from bayescrowd.support.errors import check_positive, check_share

_DEFAULT_ACCURACY, _DEFAULT_STRENGTH = 0.7, 4.0


@dataclass(frozen=True, kw_only=True)
class OneCoin(GraphModel):
    """Each worker is right with one probability, and otherwise gives any other label alike.

    For task j and worker w::

        accuracy[w] ~ Beta(1 + prior_strength * prior_accuracy, 1 + prior_strength * (1 - prior_accuracy))
        truth[j]    ~ Categorical(prevalence)                   (summed out)
        vote[j, w]  = truth[j] with probability accuracy[w], and else any other class alike

    With two classes, the likelihood cannot tell able workers from adversaries on swapped classes. The prior
    and the start at the vote shares settle that.

    Parameters
    ----------
    prior_accuracy, prior_strength
        The accuracy you expect of a worker, and how many votes that belief is worth: numbers, or Series or
        dicts by worker.
    prevalence, prevalence_strength
        As for `DawidSkene`, but ``"uniform"`` by default. Learned, it mistakes the workers' bias toward a label
        for that class being common.

    Examples
    --------
    >>> crowd = OneCoin(prior_accuracy=0.8, prior_strength=10).simulate(n_tasks=300, seed=1)
    >>> accuracy = OneCoin().fit(crowd.data).workers()["accuracy"]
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

    def _define(self, graph: LabelGraph) -> None:
        steps, n_classes = self._steps(graph.votes), graph.votes.n_classes
        prevalence = steps.class_prior.define(graph)
        if n_classes == 1:
            right = graph.prior("accuracy", lambda: graph.constant("accuracy", np.ones(graph.votes.n_workers)))
        else:
            right = steps.prior.define(graph, "accuracy")
        right, diagonal = right[:, None, None], np.eye(n_classes)
        confusion = right * diagonal + (1 - right) * (1 - diagonal) / max(n_classes - 1, 1)
        graph.observe(prevalence, graph.report("confusion", confusion))

    def _steps(self, votes: Votes) -> OneCoinSteps:
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, _DEFAULT_STRENGTH)
        return OneCoinSteps(votes, self._class_prior(votes), Beta(strength * accuracy, strength * (1 - accuracy)))


@dataclass(frozen=True)
class OneCoinSteps(ConfusionSteps):
    """Every step is conjugate in the counts of right and wrong votes."""

    prior: Beta

    def confusion(self, params: Params) -> Floats:
        return symmetric_confusion(params["accuracy"], self.votes.n_classes)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        return self._params(self.class_prior.m_step(probabilities), self._posterior(probabilities).mode)

    def information(self, probabilities: Floats) -> Params:
        of_accuracy = self._posterior(probabilities).information
        return {"prevalence": self.class_prior.counts(probabilities), "accuracy": of_accuracy}

    def gibbs_step(self, truth: Codes, params: Params, rng: np.random.Generator) -> Params:
        known = np.eye(self.votes.n_classes)[truth]
        return self._params(self.class_prior.draw(rng, known), self._posterior(known).draw(rng))

    def log_prior(self, params: Params) -> float:
        of_accuracy = self.prior.log_density(params["accuracy"]) if self.votes.n_classes > 1 else 0.0
        return self.class_prior.log_density(params["prevalence"]) + of_accuracy

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return self._params(self.class_prior.draw(rng), self.prior.draw(rng))

    def _posterior(self, probabilities: Floats) -> Beta:
        counts = self.counts(probabilities)
        n_right = np.trace(counts, axis1=1, axis2=2)
        return self.prior.updated(n_right, counts.sum(axis=(1, 2)) - n_right)

    def _params(self, prevalence: Floats, accuracy: Floats) -> Params:
        # With one class, nobody can be wrong.
        return {"prevalence": prevalence, "accuracy": accuracy if self.votes.n_classes > 1 else np.ones_like(accuracy)}
