"""Latent trait analysis: a real score per task, and thresholds per worker."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.graph import normal
from bayescrowd.core.route import Notices
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.labels.scale import check_scale, scale_coords
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, check_positive, check_share

_MOST_LOGITS = 650  # From one end of the scale to the other. The kernels multiply odds, which overflow at 709.


@dataclass(frozen=True, kw_only=True)
class LatentTrait(WithPrevalence):
    """Each task has a real score, which each worker sees through noise and cuts at their own thresholds.

    The K levels lie one unit apart, around 0. For task j, worker w and threshold s::

        truth[j]           ~ Categorical(prevalence)             (summed out)
        trait[j]           = level[truth[j]] + trait_offset[j],    trait_offset[j] ~ Normal(0, trait_sd)
        discrimination[w]  ~ Normal(d, discrimination_sd),         d = 4 artanh(prior_accuracy)
        P(vote[j, w] >= s) = logistic(discrimination[w] * trait[j] - thresholds[w, s])

    ``softmax(leaning[w])`` is how the worker would label a task of trait 0, and the thresholds are the logits
    of its running sums, so they are always in order. ``leaning`` is Normal around that of a worker who has
    discrimination d and cuts halfway between the levels. The fixed levels set the unit of the trait, and the
    prior on discrimination its direction. The likelihood can hardly tell higher tasks from lower thresholds, so
    the origin is set by fixing the prevalence at the majority's.

    It also takes the settings of `LabelModel`.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of a worker on a level inside the scale.
    discrimination_sd, leaning_sd
        How much workers may differ in sharpness, and in where they cut.
    trait_sd
        How much the tasks of one class may differ, in levels.
    prevalence, prevalence_strength
        As for `DawidSkene`, but ``"majority"`` by default. Learned, the labels may all slide along the scale.

    References
    ----------
    Zhou, Liu, Platt and Meek (2014), as for `MMCE`. They describe this baseline without equations.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.LatentTrait().simulate(n_tasks=300, n_classes=5, seed=1)
    >>> trait = bc.LatentTrait().fit(crowd.data).tree["posterior"]["trait"].squeeze()
    >>> bool(np.corrcoef(trait, crowd.parameters["trait"])[0, 1] > 0.9)
    True
    """

    prior_accuracy: float = 0.5
    discrimination_sd: float = 1.5
    leaning_sd: float = 1.5
    trait_sd: float = 0.2
    prevalence: settings.Prevalence = "majority"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prior_accuracy", self.prior_accuracy)
        for name in ("discrimination_sd", "leaning_sd", "trait_sd"):
            check_positive(name, getattr(self, name))

    def settle(self, data: Votes) -> tuple[Self, Notices]:
        return self, check_scale(data, "LatentTrait")

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        n_classes, worker = graph.n_classes, graph.worker_index
        prevalence, (sharpness, usual) = self.define_prevalence(graph), self.expected_worker(n_classes)
        discrimination = normal("discrimination", sharpness, self.discrimination_sd, dims="worker")
        leaning = normal("leaning", usual, self.leaning_sd, dims=("worker", "given_label"))
        offset = normal("trait_offset", 0, self.trait_sd, dims="task")

        log_shares = pm.math.log_softmax(leaning, axis=-1)
        is_below = np.triu(np.ones((n_classes, n_classes + 1)), 1)  # Each label, against each of the K + 1 edges.
        below, above = pm.math.exp(log_shares) @ is_below, pm.math.exp(log_shares) @ (1 - is_below)
        graph.add_dim("threshold", scale_coords(graph.votes.classes)["threshold"])
        pm.Deterministic("thresholds", pm.math.log(below[:, 1:-1] / above[:, 1:-1]), dims=("worker", "threshold"))

        # The difference of two neighbouring logistics, in a form that loses no precision.
        seen = (discrimination[worker, None] * (levels(n_classes) + offset[graph.task_index, None]))[:, :, None]
        edges = pm.math.log(below[worker, None] + above[worker, None] * pm.math.exp(seen))
        log_response = log_shares[worker, None] + seen - edges[..., :-1] - edges[..., 1:]
        classes = graph.observe(prevalence, log_response=log_response)
        pm.Deterministic("trait", (classes * levels(n_classes)).sum(axis=-1) + offset, dims="task")

    def expected_worker(self, n_classes: int) -> tuple[float, Floats]:
        """Return the prior means of a worker's discrimination and leaning."""
        discrimination = 4 * np.arctanh(self.prior_accuracy)
        if discrimination * n_classes > _MOST_LOGITS:
            raise DataError(
                f"prior_accuracy={self.prior_accuracy:g} is too sharp to compute with on {n_classes} levels; "
                "lower it, or merge levels."
            )
        distance = discrimination * np.abs(levels(n_classes))
        # The logistic's mass on each level, taken from the near side, where it does not round to 0.
        near, far = np.logaddexp(0, distance - discrimination / 2), np.logaddexp(0, distance + discrimination / 2)
        far[[0, -1]] = np.inf
        return discrimination, -near + np.log(-np.expm1(near - far))


def levels(n_classes: int) -> Floats:
    """Return the place of each class on the trait's scale."""
    return np.arange(n_classes, dtype=float) - (n_classes - 1) / 2
