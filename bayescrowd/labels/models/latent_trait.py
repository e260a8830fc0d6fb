"""Latent trait analysis: a real score a task, and thresholds a worker."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.graph import Tensor
from bayescrowd.core.priors import Normal
from bayescrowd.core.tree import Dims
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast import latent_trait as kernels
from bayescrowd.labels.fast.effects import EffectSteps, Pullback
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import GraphModel
from bayescrowd.labels.scale import check_scale
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, logistic, normalise, softmax
from bayescrowd.support.errors import DataError, check_positive, check_share

_MOST_LOGITS = 650  # From one end of the scale to the other. The kernels multiply odds, which overflow at 709.


@dataclass(frozen=True, kw_only=True)
class LatentTrait(GraphModel):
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
    >>> crowd = LatentTrait().simulate(n_tasks=300, n_classes=5, seed=1)
    >>> trait = LatentTrait().fit(crowd.data).tree["posterior"]["trait"].squeeze()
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

    @property
    def _dims(self) -> Dims:
        return {
            **super()._dims,
            "discrimination": ("worker",),
            "leaning": ("worker", "given_label"),
            "thresholds": ("worker", "threshold"),
            "trait_offset": ("task",),
            "trait": ("task",),
        }

    def _settled(self, votes: Votes, progress: bool) -> tuple[Self, tuple[str, ...]]:
        return self, check_scale(votes, "LatentTrait")

    def _define(self, graph: LabelGraph) -> None:
        steps, math = self._steps(graph.votes), graph.pm.math
        prevalence = steps.class_prior.define(graph)
        discrimination, leaning, offset = (prior.define(graph, name) for name, prior in steps.priors.items())
        log_shares = math.log_softmax(leaning, axis=-1)
        below, above = steps.tails(math.exp(log_shares))
        graph.report("thresholds", math.log(below[:, 1:-1] / above[:, 1:-1]))

        worker = graph.worker_index
        seen = (discrimination[worker, None] * (steps.levels + offset[graph.task_index, None]))[:, :, None]
        edges = math.log(below[worker, None] + above[worker, None] * math.exp(seen))
        log_response = log_shares[worker, None] + seen - edges[..., :-1] - edges[..., 1:]
        probabilities = graph.observe_each(prevalence, log_response)
        graph.report("trait", (probabilities * steps.levels).sum(axis=-1) + offset)

    def _steps(self, votes: Votes) -> LatentTraitSteps:
        discrimination = 4 * np.arctanh(self.prior_accuracy)
        if discrimination * votes.n_classes > _MOST_LOGITS:
            raise DataError(
                f"prior_accuracy={self.prior_accuracy:g} is too sharp to compute with on {votes.n_classes} levels; "
                "lower it, or merge levels."
            )
        distance = discrimination * np.abs(_levels(votes.n_classes))
        # The logistic's mass on each level, taken from the near side, where it does not round to 0.
        near, far = np.logaddexp(0, distance - discrimination / 2), np.logaddexp(0, distance + discrimination / 2)
        far[[0, -1]] = np.inf
        leaning = -near + np.log(-np.expm1(near - far))
        priors = {
            "discrimination": Normal(np.full(votes.n_workers, discrimination), self.discrimination_sd),
            "leaning": Normal(np.tile(leaning, (votes.n_workers, 1)), self.leaning_sd),
            "trait_offset": Normal(np.zeros(votes.n_tasks), self.trait_sd),
        }
        return LatentTraitSteps(votes, self._class_prior(votes), priors)


def _levels(n_classes: int) -> Floats:
    return np.arange(n_classes, dtype=float) - (n_classes - 1) / 2


class LatentTraitSteps(EffectSteps):
    """The latent trait model's arithmetic, in the terms of `latent_trait_kernels`."""

    @cached_property
    def levels(self) -> Floats:
        return _levels(self.votes.n_classes)

    def tails(self, shares: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sums of the shares below each edge and above it, as arrays or in a graph."""
        return shares @ self._is_below, shares @ (1 - self._is_below)

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        votes, shares = self.votes, softmax(params["leaning"])
        worker, label, task = votes.by_task.worker, votes.by_task.label, self._task_of_vote
        arrays = votes.by_task, *self.tails(shares), *self._lifts(params)
        of_shares = np.bincount(task, np.log(shares)[worker, label], votes.n_tasks)

        def pullback(weights: Floats) -> Params:
            by_below, by_above, by_class_lift, by_vote_lift = kernels.gradient(*arrays, weights)
            by_log_share = self._n_answers + shares * (by_below @ self._is_below.T + by_above @ (1 - self._is_below.T))
            through_offsets = np.bincount(worker, by_vote_lift * params["trait_offset"][task], votes.n_workers)
            return {
                "discrimination": by_class_lift @ self.levels + through_offsets,
                "leaning": by_log_share - shares * by_log_share.sum(axis=-1, keepdims=True),
                "trait_offset": np.bincount(task, by_vote_lift * params["discrimination"][worker], votes.n_tasks),
            }

        return kernels.likelihood(*arrays) + of_shares[:, None], pullback

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        votes, worker, task = self.votes, self.votes.by_task.worker, self._task_of_vote
        discrimination = effects["discrimination"]
        spread = np.bincount(worker, (probabilities @ self.levels**2)[task], votes.n_workers)
        return {
            "discrimination": spread / (4 + discrimination**2),
            "leaning": self._n_answers / 2,
            "trait_offset": np.bincount(task, discrimination[worker] ** 2 / 4, votes.n_tasks),
        }

    def confusion(self, params: Params) -> Floats:
        shares = softmax(params["leaning"])
        sums = kernels.summed_responses(self.votes.by_task, *self.tails(shares), *self._lifts(params))
        return normalise(sums * shares[:, None])

    def derived(self, params: Params) -> Params:
        return {"thresholds": self._thresholds(params), **super().derived(params)}

    def given_classes(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        level = probabilities @ self.levels if rng is None else self.levels[draw_categorical(probabilities, rng)]
        return {"trait": level + params["trait_offset"]}

    def response(self, params: Params, truth: Codes) -> Floats:
        worker, trait = self.votes.worker_codes, self.levels[truth] + params["trait_offset"]
        seen = params["discrimination"][worker] * trait[self.votes.task_codes]
        under = logistic(self._thresholds(params)[worker] - seen[:, None])
        return np.diff(under, prepend=0, append=1)

    def _thresholds(self, params: Params) -> Floats:
        below, above = self.tails(softmax(params["leaning"]))
        return np.log(below[:, 1:-1] / above[:, 1:-1])

    def _lifts(self, params: Params) -> tuple[Floats, Floats]:
        discrimination = params["discrimination"]
        of_offsets = discrimination[self.votes.by_task.worker] * params["trait_offset"][self._task_of_vote]
        return np.exp(np.outer(discrimination, self.levels)), np.exp(of_offsets)

    @cached_property
    def _is_below(self) -> Floats:
        """Whether each label lies below each of the K + 1 edges."""
        return np.triu(np.ones((self.votes.n_classes, self.votes.n_classes + 1)), 1)

    @cached_property
    def _task_of_vote(self) -> Codes:
        return np.sort(self.votes.task_codes)

    @cached_property
    def _n_answers(self) -> Floats:
        counts = np.zeros((self.votes.n_workers, self.votes.n_classes))
        np.add.at(counts, (self.votes.worker_codes, self.votes.label_codes), 1)
        return counts
