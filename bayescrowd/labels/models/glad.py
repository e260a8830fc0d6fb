"""GLAD: an ability a worker and a difficulty a task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.priors import Normal
from bayescrowd.core.tree import Dims
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast import glad as kernels
from bayescrowd.labels.fast.effects import EffectSteps, Pullback
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import GraphModel
from bayescrowd.support.arrays import Codes, Floats, Params, logistic, symmetric_confusion
from bayescrowd.support.errors import DataError, check_positive, check_share, plural

_DEFAULT_ACCURACY = 0.7
_FAR = 10.0  # A change in difficulty that is as good as an infinite one.
_NEXT_TO_NOTHING = 1e-6


@dataclass(frozen=True, kw_only=True)
class GLAD(GraphModel):
    """Workers differ in ability and tasks in difficulty, but all classes and all errors are alike.

    With K classes, for task j and worker w::

        ability[w]    ~ Normal(logit(prior_accuracy), ability_sd)     (the tutorial's e^w)
        difficulty[j] ~ Normal(0, difficulty_sd)                      (-log of its d_j)
        truth[j]      ~ Categorical(prevalence)                       (summed out)
        right[j, w]   = logistic(ability[w] * exp(-difficulty[j]))    (its a(w, j))
        vote[j, w]    = truth[j] with probability right[j, w], and else any other class alike

    The likelihood sees only the product of ability and ease, so the prior on difficulty sets their scale. With
    two classes it cannot tell able workers from adversaries on swapped classes either; the prior on ability and
    the start at the vote shares settle that. The paper has two classes, and the tutorial any number.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of a worker on an ordinary task: a number, or a Series or dict by worker.
    ability_sd, difficulty_sd
        How much workers and tasks may differ. ``None`` means no prior, and so no posterior.
    prevalence, prevalence_strength
        As for `DawidSkene`, but ``"uniform"`` by default, as in the tutorial. Learned, it mistakes the
        workers' bias toward a label for that class being common.

    References
    ----------
    Whitehill, Ruvolo, Wu, Bergsma and Movellan (2009). Whose vote should count more: optimal integration of
    labels from labelers of unknown expertise. Advances in Neural Information Processing Systems 22.
    Fedorova. Theory on aggregation: part VI of a tutorial by Toloka.

    Examples
    --------
    >>> crowd = GLAD(prior_accuracy=0.85).simulate(n_tasks=300, seed=1)
    >>> tasks = GLAD().fit(crowd.data).tasks()
    >>> bool(np.corrcoef(tasks["difficulty"], crowd.parameters["difficulty"])[0, 1] > 0.3)
    True
    """

    prior_accuracy: settings.ByWorker = _DEFAULT_ACCURACY
    ability_sd: float | None = 1.0
    difficulty_sd: float | None = 1.0
    prevalence: settings.Prevalence = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(prior_accuracy=settings.checked_by_worker("prior_accuracy", self.prior_accuracy, check_share))
        for name in ("ability_sd", "difficulty_sd"):
            if (sd := getattr(self, name)) is not None:
                check_positive(name, sd)

    @classmethod
    def maximum_likelihood(cls, *, prevalence: settings.Prevalence = "uniform") -> Self:
        """Return the model without priors, whose point estimate is the tutorial's estimator.

        On most data no finite maximum exists: a task whose votes all agree is best explained as infinitely
        easy. The search then stops, with a warning, once that is plain.
        """
        return cls(ability_sd=None, difficulty_sd=None, prevalence=prevalence, prevalence_strength=0.0)

    @property
    def _dims(self) -> Dims:
        return {**super()._dims, "ability": ("worker",), "difficulty": ("task",)}

    def _require_priors(self) -> None:
        if self.ability_sd is None or self.difficulty_sd is None:
            raise DataError(
                "GLAD without priors has no posterior and nothing to simulate from; use GLAD(), or only fit()."
            )

    def _define(self, graph: LabelGraph) -> None:
        steps, math = self._steps(graph.votes), graph.pm.math
        prevalence = steps.class_prior.define(graph)
        ability, difficulty = (prior.define(graph, name) for name, prior in steps.priors.items())
        logit = (ability[graph.worker_index] * math.exp(-difficulty[graph.task_index]))[:, None, None]
        if (n_classes := graph.votes.n_classes) == 1:
            log_response = 0 * logit
        else:
            log_wrong = -math.log1pexp(logit) - np.log(n_classes - 1)
            log_response = log_wrong + np.eye(n_classes) * (logit + np.log(n_classes - 1))
        graph.observe_each(prevalence, log_response)

    def _steps(self, votes: Votes) -> GladSteps:
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        priors = {
            "ability": Normal(np.log(accuracy / (1 - accuracy)), self.ability_sd or np.inf),
            "difficulty": Normal(np.zeros(votes.n_tasks), self.difficulty_sd or np.inf),
        }
        return GladSteps(votes, self._class_prior(votes), priors)


class GladSteps(EffectSteps):
    """GLAD's arithmetic."""

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        arrays = self.votes.by_task, params["ability"], np.exp(-params["difficulty"])
        by_class, right = kernels.likelihood(*arrays)
        return by_class, lambda weights: self._named(kernels.gradient(*arrays, right, weights))

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        arrays = self.votes.by_task, effects["ability"], np.exp(-effects["difficulty"])
        return self._named(kernels.curvature(*arrays, kernels.likelihood(*arrays)[1]))

    def confusion(self, params: Params) -> Floats:
        votes = self.votes
        n_votes = np.bincount(votes.worker_codes, minlength=votes.n_workers)
        n_right = np.bincount(votes.worker_codes, self._right(params), minlength=votes.n_workers)
        accuracy = np.divide(n_right, n_votes, out=np.full(votes.n_workers, 1 / votes.n_classes), where=n_votes > 0)
        return symmetric_confusion(accuracy, votes.n_classes)

    def response(self, params: Params, truth: Codes) -> Floats:
        right, n_classes = self._right(params)[:, None], self.votes.n_classes
        is_true = truth[self.votes.task_codes, None] == np.arange(n_classes)
        return np.where(is_true, right, (1 - right) / max(n_classes - 1, 1))

    def runaway(self, params: Params) -> str | None:
        votes, (probabilities, log_likelihood) = self.votes, self.e_step(params)
        causes = []
        if not self.priors["difficulty"].precision and votes.n_classes > 1:
            with np.errstate(all="ignore"):
                limits = [self.e_step(params | {"difficulty": params["difficulty"] + far}) for far in (-_FAR, _FAR)]
            best = np.fmax(*(limit.log_likelihood for limit in limits))
            if n_tasks := int((best >= log_likelihood - _NEXT_TO_NOTHING).sum()):
                causes.append(f"{plural(n_tasks, 'task')} with an infinite difficulty or ease, as when all votes agree")
        if not self.priors["ability"].precision and votes.n_classes > 1:
            right = probabilities[votes.task_codes, votes.label_codes]
            n_right, n_wrong = (np.bincount(votes.worker_codes, chance) for chance in (right, 1 - right))
            if n_workers := int((np.minimum(n_right, n_wrong) < _NEXT_TO_NOTHING).sum()):
                causes.append(
                    f"{plural(n_workers, 'worker')} with an infinite ability, being always right or always wrong"
                )
        if not causes:
            return None
        return (
            f"No finite maximum exists: the likelihood is highest for {' and for '.join(causes)}. "
            "The estimates are only where the search stopped; use GLAD(), whose priors keep them finite."
        )

    def _right(self, params: Params) -> Floats:
        """Return each vote's chance of being right."""
        logit = params["ability"][self.votes.worker_codes] * np.exp(-params["difficulty"])[self.votes.task_codes]
        return logistic(logit) if self.votes.n_classes > 1 else np.ones_like(logit)

    def _named(self, arrays: tuple[Floats, Floats]) -> Params:
        return dict(zip(self.priors, arrays, strict=True))
