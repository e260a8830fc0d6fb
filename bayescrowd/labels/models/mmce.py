"""Minimax conditional entropy: a confusion matrix for each worker and another for each task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core.priors import Normal
from bayescrowd.core.tree import SIDES, Dims
from bayescrowd.labels import caveats, selection
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.mmce_forms import DIMS, Form, Kind, ordinal_basis
from bayescrowd.labels.fast.mmce_steps import MmceSteps
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.logits import expected_logits
from bayescrowd.labels.model import GraphModel
from bayescrowd.labels.scale import check_scale
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.errors import (
    DataError,
    check_choice,
    check_count,
    check_flag,
    check_positive,
    check_share,
    show,
)

Gamma = float | Literal["cv", "gold"]

_GAMMAS = (0.25, 0.5, 1.0, 2.0, 4.0)
_SHARED_SD, _SKILL_SD, _BIAS_SD = 0.5, 1.0, 0.5


@dataclass(frozen=True, kw_only=True)
class MMCE(GraphModel):
    """A vote's log odds are the sum of its worker's matrix and its task's matrix.

    With K classes, for task j and worker w::

        worker_effect[w] ~ Normal(0, 1 / sqrt(alpha))       (the paper's sigma)
        task_effect[j]   ~ Normal(0, 1 / sqrt(beta))        (its tau)
        truth[j]         ~ Categorical(prevalence)          (its Y_j, summed out)
        vote[j, w]       ~ Categorical(softmax((centre[w] + worker_effect[w] + task_effect[j])[truth[j]]))

    In the paper the centre is 0 and the prevalence uniform; `paper` is that estimator. It expects random
    answers, and so collapses when classes are many and votes few. Here the centre is learned::

        centre[w][c, k] = shared_effect[c, k] + bias[w, k] - skill[w] * (1 if k != c; on a scale, sqrt|k - c|)
        shared_effect   ~ Normal(log of a confusion matrix with prior_accuracy, 0.5)
        skill[w]        ~ Normal(0, 1)
        bias[w, k]      ~ Normal(0, 0.5)

    Only the priors share a sum out among its terms, and settle any constant added to a row. `confusion` is
    free of both choices.

    Parameters
    ----------
    gamma
        The strength of the priors, by equation 17: alpha = gamma K^2, and beta = alpha times tasks over workers.
        ``"cv"`` picks from 1/4, 1/2, 1, 2 and 4 by the likelihood of held-out votes. ``"gold"`` picks by the
        errors on the gold tasks of fits that were not shown the gold. ``fit.model.gamma`` is the choice.
    alpha, beta
        The priors' precisions. ``alpha`` takes the place of ``gamma``, and ``beta`` that of its own formula. The
        penalty is alpha / 2 times the sum of squares: equation 14 has no half, but the paper's tables need it.
    ordinal
        Whether the labels are a scale. Each effect then has four entries for each threshold between levels,
        one for each side that the truth and the vote can be on (equation 11; see `ordinal_basis`).
    task_effect
        ``"vector"`` gives each task one row for all classes, as Zhou et al. (2012) do (equation 6).
    prior_accuracy
        The accuracy you expect of the crowd. ``None`` puts the centre at 0.
    folds
        The number of folds for ``gamma="cv"``.
    prevalence, prevalence_strength
        As for `DawidSkene`.

    References
    ----------
    Zhou, Liu, Platt and Meek (2014). Aggregating ordinal labels from crowds by minimax conditional entropy.
    International Conference on Machine Learning 31.

    Examples
    --------
    >>> crowd = MMCE(ordinal=True, prior_accuracy=0.8).simulate(n_tasks=300, n_classes=4, seed=1)
    >>> fit = MMCE(ordinal=True).fit(crowd.data)
    >>> bool((fit.labels == crowd.truth).mean() > 0.85)
    True
    """

    gamma: Gamma = 2.0
    alpha: float | None = None
    beta: float | None = None
    ordinal: bool = False
    task_effect: Literal["matrix", "vector"] = "matrix"
    prior_accuracy: float | None = 0.7
    folds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.gamma, str):
            if self.gamma not in ("cv", "gold"):
                raise DataError(f"gamma must be a positive number, 'cv' or 'gold', not {show(self.gamma)}.")
        else:
            check_positive("gamma", self.gamma)
        for name in ("alpha", "beta"):
            if (precision := getattr(self, name)) is not None:
                check_positive(name, precision)
        if self.alpha is not None and self.gamma == "gold":
            raise DataError("alpha takes the place of gamma, so gamma='gold' has nothing to choose; give one of them.")
        check_flag("ordinal", self.ordinal)
        check_choice("task_effect", self.task_effect, ("matrix", "vector"))
        if self.prior_accuracy is not None:
            check_share("prior_accuracy", self.prior_accuracy)
        check_count("folds", self.folds, least=2)

    @classmethod
    def paper(
        cls,
        *,
        gamma: Gamma = "cv",
        alpha: float | None = None,
        beta: float | None = None,
        ordinal: bool = False,
        task_effect: Literal["matrix", "vector"] = "matrix",
        folds: int = 5,
    ) -> Self:
        """Return the model whose point estimate is the 2014 estimator: a centre of 0, and uniform prevalence.

        Unless it is ordinal, its prior cannot tell the classes apart, so each posterior draw is relabelled to
        match the votes.
        """
        return cls(
            gamma=gamma, alpha=alpha, beta=beta, ordinal=ordinal, task_effect=task_effect, folds=folds,
            prior_accuracy=None, prevalence="uniform",
        )  # fmt: skip

    @staticmethod
    def ordinal_basis(classes: Sequence[Any]) -> xr.DataArray:
        """Return the regions of the paper's Table 1 for the levels of a scale, as ones and zeros.

        An ordinal effect's matrix is ``effect.dot(basis, ["threshold", "true_side", "given_side"])``.
        """
        levels = ids.as_index(classes).to_numpy()
        coords: list[Any] = [levels[1:], SIDES, SIDES, levels, levels]
        return xr.DataArray(ordinal_basis(len(levels)), coords, dims=(*DIMS["ordinal"], *DIMS["matrix"]))

    @property
    def _kinds(self) -> tuple[Kind, Kind]:
        of_workers: Kind = "ordinal" if self.ordinal else "matrix"
        return of_workers, "vector" if self.task_effect == "vector" else of_workers

    @property
    def _dims(self) -> Dims:
        of_workers, of_tasks = self._kinds
        own = {"worker_effect": ("worker", *DIMS[of_workers]), "task_effect": ("task", *DIMS[of_tasks])}
        centre = {"shared_effect": DIMS["matrix"], "skill": ("worker",), "bias": ("worker", "given_label")}
        return {**super()._dims, **own, **centre}

    def _settled(self, votes: Votes, progress: bool) -> tuple[Self, tuple[str, ...]]:
        notices = check_scale(votes, "ordinal MMCE") if self.ordinal else ()
        if not isinstance(self.gamma, str) or self.alpha is not None:
            return self, notices
        candidates = [replace(self, gamma=gamma) for gamma in _GAMMAS]
        steps = [candidate._steps for candidate in candidates]
        best = selection.by_gold(steps, votes, progress) if self.gamma == "gold" else None
        how = "validation on the gold"
        if best is None:
            best = selection.by_held_out_votes(steps, votes, self.folds, progress)
            how = f"{self.folds}-fold cross-validation"
            how += ", since no fit without the gold predicts it better than chance" * (self.gamma == "gold")
        return candidates[best], (*notices, f"Chose gamma = {_GAMMAS[best]:g} by {how}.")

    def _define(self, graph: LabelGraph) -> None:
        steps = self._steps(graph.votes)
        prevalence = steps.class_prior.define(graph)
        of_workers, of_tasks = steps.logits({name: prior.define(graph, name) for name, prior in steps.priors.items()})
        logits = of_workers[graph.worker_index] + of_tasks[graph.task_index]
        graph.observe_each(prevalence, graph.pm.math.log_softmax(logits, axis=-1))

    def _steps(self, votes: Votes) -> MmceSteps:
        # Only a simulation gets here with gamma unchosen, as it has no votes to choose by.
        gamma = _GAMMAS[0] if isinstance(self.gamma, str) else self.gamma
        alpha = self.alpha or gamma * votes.n_classes**2
        beta = self.beta or alpha * votes.n_tasks / votes.n_workers
        worker_form, task_form = (Form(kind, votes.n_classes) for kind in self._kinds)
        priors = {
            "worker_effect": Normal(np.zeros((votes.n_workers, *worker_form.shape)), alpha**-0.5),
            "task_effect": Normal(np.zeros((votes.n_tasks, *task_form.shape)), beta**-0.5),
        }
        if self.prior_accuracy is not None:
            priors |= {
                "shared_effect": Normal(
                    expected_logits(self.prior_accuracy, votes.n_classes, self.ordinal), _SHARED_SD
                ),
                "skill": Normal(np.zeros(votes.n_workers), _SKILL_SD),
                "bias": Normal(np.zeros((votes.n_workers, votes.n_classes)), _BIAS_SD),
            }
        return MmceSteps(votes, self._class_prior(votes), priors, worker_form, task_form)

    def _caveats(self, fit: LabelFit) -> tuple[str, ...]:
        if self.prior_accuracy is not None:
            return super()._caveats(fit)
        return caveats.collapse(fit.data, fit.probabilities.to_numpy(), vote_shares(fit.data)) or super()._caveats(fit)
