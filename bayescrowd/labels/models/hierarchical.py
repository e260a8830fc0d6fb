"""A crowd of workers who resemble each other, on tasks that make them err together."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.priors import Normal
from bayescrowd.core.tree import Dims
from bayescrowd.labels import starts
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.hierarchical import CLARITIES, SHARES
from bayescrowd.labels.fast.hierarchical_steps import HierarchicalSteps
from bayescrowd.labels.fast.pooling import learn_sds
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.logits import expected_logits, skill_pattern
from bayescrowd.labels.model import GraphModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.prevalence import ClassPrior
from bayescrowd.labels.scale import check_scale
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, check_amount, check_flag, check_positive, check_share
from bayescrowd.support.progress import Progress

Sd = float | Literal["auto"]

# Where learning starts, and what a simulation uses.
_USUAL_SDS = {"skill": 1.0, "bias": 0.3, "worker_effect": 0.2, "sensitivity": 0.3}
_SHARED_SD = 0.5
_USUAL_SENSITIVITY = 0.45  # In units of skill.


@dataclass(frozen=True, kw_only=True)
class Hierarchical(GraphModel):
    """Workers are drawn around one shared confusion matrix, and a task's clarity moves them all at once.

    For task j, worker w, true class c and answer k::

        shared_effect    ~ Normal(log of a confusion matrix with prior_accuracy, 0.5)
        skill[w]         ~ Normal(0, skill_sd)
        bias[w]          ~ Normal(0, bias_sd)                     (one an answer)
        worker_effect[w] ~ Normal(0, worker_effect_sd)            (a matrix)
        sensitivity[w]   ~ Normal(0.45 * pattern, sensitivity_sd) (a matrix)
        truth[j]         ~ Categorical(prevalence)                (summed out)
        clarity[j]       = -sqrt(3), 0 or sqrt(3) with odds 1 : 4 : 1   (summed out)
        logit[c, k]      = shared_effect[c, k] + skill[w] * pattern[c, k] + bias[w, k] + worker_effect[w, c, k]
                           + clarity[j] * sensitivity[w, c, k]
        vote[j, w]       ~ Categorical(softmax(logit[truth[j]]))

    ``pattern`` is -1 for a wrong answer, or -sqrt|k - c| on a scale, less its row's mean. So each class has three
    subtypes of task, and workers with like sensitivities err on the same ones. Only the priors share a sum out
    among its terms; `confusion`, which averages over clarity, is free of that choice.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of the crowd.
    skill_sd, bias_sd, worker_effect_sd, sensitivity_sd
        How much workers differ. ``"auto"`` learns it with the effects integrated out, and every method then
        holds it fixed. ``fit.model`` has the values.
    ordinal
        Whether near errors are likelier than far ones. ``"auto"`` tries that if the labels have an order, and
        keeps it if the votes bear it out, since classes are often merely numbered.
    prevalence, prevalence_strength
        As for `DawidSkene`.
    expected_prevalence, prevalence_pull
        Shared errors can pass for a commoner class, so the votes alone settle a learned prevalence poorly. It is
        held near the expected shares by ``prevalence_pull`` imagined tasks. ``"auto"`` expects Dawid-Skene's.

    Examples
    --------
    >>> crowd = Hierarchical(skill_sd=0.5, prior_accuracy=0.8).simulate(n_tasks=1000, n_workers=60, seed=1)
    >>> fit = Hierarchical().fit(crowd.data)
    >>> bool(0.3 < fit.model.skill_sd < 0.7)
    True
    """

    prior_accuracy: float = 0.7
    skill_sd: Sd = "auto"
    bias_sd: Sd = "auto"
    worker_effect_sd: Sd = "auto"
    sensitivity_sd: Sd = "auto"
    ordinal: bool | Literal["auto"] = "auto"
    expected_prevalence: settings.Prevalence = "auto"
    prevalence_pull: float = 200.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("prior_accuracy", self.prior_accuracy)
        for name, sd in self._given_sds.items():
            check_positive(f"{name}_sd, unless 'auto',", sd)
        if self.ordinal != "auto":
            check_flag("ordinal, unless 'auto',", self.ordinal)
        check_amount("prevalence_pull", self.prevalence_pull)
        if not isinstance(self.expected_prevalence, str) or self.expected_prevalence not in ("auto", "uniform"):
            if self.expected_prevalence is None or isinstance(self.expected_prevalence, str):
                raise DataError("expected_prevalence must be 'auto', 'uniform' or a share for each class.")
            self._keep(expected_prevalence=settings.checked_prevalence(self.expected_prevalence))

    @property
    def _given_sds(self) -> dict[str, float]:
        return {name: sd for name in _USUAL_SDS if (sd := getattr(self, f"{name}_sd")) != "auto"}

    @property
    def _dims(self) -> Dims:
        matrix = ("true_label", "given_label")
        return {
            **super()._dims,
            "shared_effect": matrix,
            **dict.fromkeys(("worker_effect", "sensitivity"), ("worker", *matrix)),
            "skill": ("worker",),
            "bias": ("worker", "given_label"),
        }

    def _class_prior(self, votes: Votes) -> ClassPrior:
        expected = "uniform" if self.expected_prevalence == "auto" else self.expected_prevalence
        imagined = self.prevalence_pull * np.asarray(settings.for_classes(expected, votes.classes))
        return ClassPrior(votes, self.prevalence, self.prevalence_strength + imagined)

    def _settled(self, votes: Votes, progress: bool) -> tuple[Self, tuple[str, ...]]:
        with Progress("Learning how much workers differ", shown=progress):
            model = self._anchored(votes)
            if self.ordinal == "auto" or len(self._given_sds) < len(_USUAL_SDS):
                model, _ = model._learned(votes)
        return model, check_scale(votes, "Hierarchical(ordinal=True)") if model.ordinal else ()

    def _anchored(self, votes: Votes) -> Self:
        """Return the model with the class shares that it expects, if it learns them."""
        if self.expected_prevalence != "auto" or self.prevalence is not None:
            return self
        return self._expecting(starts.rough_fit(DawidSkene()._steps, votes)["prevalence"])

    def _expecting(self, shares: Floats) -> Self:
        return replace(self, expected_prevalence=tuple(float(f"{share:.3g}") for share in shares))

    def _learned(self, votes: Votes) -> tuple[Self, float]:
        """Return the model with its scales and order decided by the votes, and its approximate log evidence."""
        if self.ordinal == "auto":
            choices = (False, True) if votes.ordered and votes.n_classes > 2 else (False,)
            return max((replace(self, ordinal=choice)._learned(votes) for choice in choices), key=lambda pair: pair[1])
        names = [name for name in _USUAL_SDS if name not in self._given_sds]
        sds, evidence = learn_sds(self._steps(votes), names, starts.rough_start(self._steps, votes))
        learned: dict[str, Any] = {f"{name}_sd": sd for name, sd in sds.items()}
        return replace(self, **learned), evidence

    def _define(self, graph: LabelGraph) -> None:
        steps = self._steps(graph.votes)
        prevalence = steps.class_prior.define(graph)
        logits, slopes = steps.logits({name: prior.define(graph, name) for name, prior in steps.priors.items()})
        by_clarity = logits[:, :, None, :] + CLARITIES[:, None] * slopes[:, :, None, :]
        graph.observe_kinds(prevalence, SHARES, graph.pm.math.log_softmax(by_clarity, axis=-1))

    def _steps(self, votes: Votes) -> HierarchicalSteps:
        n_workers, n_classes = votes.n_workers, votes.n_classes
        ordinal = self.ordinal != "auto" and bool(self.ordinal)
        pattern = skill_pattern(n_classes, ordinal)
        pattern = pattern - pattern.mean(axis=1, keepdims=True)
        sds = _USUAL_SDS | self._given_sds
        means = {
            "skill": np.zeros(n_workers),
            "bias": np.zeros((n_workers, n_classes)),
            "worker_effect": np.zeros((n_workers, n_classes, n_classes)),
            "sensitivity": np.tile(_USUAL_SENSITIVITY * pattern, (n_workers, 1, 1)),
        }
        priors = {
            "shared_effect": Normal(expected_logits(self.prior_accuracy, n_classes, ordinal), _SHARED_SD),
            **{name: Normal(mean, sds[name]) for name, mean in means.items()},
        }
        return HierarchicalSteps(votes, self._class_prior(votes), priors, pattern)
