"""GLAD: an ability per worker and a difficulty per task."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.graph import normal
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, check_positive, check_share

_DEFAULT_ACCURACY = 0.7


@dataclass(frozen=True, kw_only=True)
class GLAD(WithPrevalence):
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

    It also takes the settings of `LabelModel`.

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
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.GLAD(prior_accuracy=0.85).simulate(n_tasks=300, seed=1)
    >>> tasks = bc.GLAD().fit(crowd.data).tasks()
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

        Parameters
        ----------
        prevalence
            This is the same as for the class.
        """
        return cls(ability_sd=None, difficulty_sd=None, prevalence=prevalence, prevalence_strength=0.0)

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        prevalence = self.define_prevalence(graph)
        ability = normal("ability", self.expected_ability(graph.votes), self.ability_sd, dims="worker")
        difficulty = normal("difficulty", 0, self.difficulty_sd, dims="task")
        logit = (ability[graph.worker_index] * pm.math.exp(-difficulty[graph.task_index]))[:, None, None]
        log_right = -pm.math.log1pexp(-logit)
        log_wrong = -pm.math.log1pexp(logit) - np.log(max(graph.n_classes - 1, 1))
        same = np.eye(graph.n_classes)
        graph.observe(prevalence, log_response=same * log_right + (1 - same) * log_wrong)

    def expected_ability(self, votes: Votes) -> Floats:
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        return np.log(accuracy / (1 - accuracy))

    def require_priors(self) -> None:
        if self.ability_sd is None or self.difficulty_sd is None:
            raise DataError(
                "GLAD without priors has no posterior and nothing to simulate from; use GLAD(), or only fit()."
            )
