"""Minimax conditional entropy: a confusion matrix for each worker and another for each task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core.graph import normal
from bayescrowd.core.route import Notices
from bayescrowd.core.tree import labelled
from bayescrowd.labels import caveats, selection
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.logits import Form, expected_logits, ordinal_basis, skill_pattern
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.labels.scale import check_scale, scale_coords
from bayescrowd.support.errors import DataError, check_choice, check_count, check_flag, check_positive, check_share

Gamma = float | Literal["cv", "gold"]

_GAMMAS = (0.25, 0.5, 1.0, 2.0, 4.0)
SHARED_SD, SKILL_SD, BIAS_SD = 0.5, 1.0, 0.5


@dataclass(frozen=True, kw_only=True)
class MMCE(WithPrevalence):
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

    Only the priors share a sum out among its terms, and settle any constant added to a row. ``confusion`` is
    free of both choices.

    It also takes the settings of `LabelModel`.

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
    >>> import bayescrowd as bc
    >>> crowd = bc.MMCE(ordinal=True, prior_accuracy=0.8).simulate(n_tasks=300, n_classes=4, seed=1)
    >>> fit = bc.MMCE(ordinal=True).fit(crowd.data)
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
                raise DataError(f"gamma must be a positive number, 'cv' or 'gold', not {self.gamma!r}.")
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

        Parameters
        ----------
        gamma, alpha, beta, ordinal, task_effect, folds
            These are the same as for the class.
        """
        return cls(
            gamma=gamma, alpha=alpha, beta=beta, ordinal=ordinal, task_effect=task_effect, folds=folds,
            prior_accuracy=None, prevalence="uniform",
        )  # fmt: skip

    @staticmethod
    def ordinal_basis(classes: Sequence[Any]) -> xr.DataArray:
        """Return the regions of the paper's Table 1 for the levels of a scale, as ones and zeros.

        An ordinal effect's matrix is ``effect.dot(basis, ["threshold", "true_side", "given_side"])``.

        Parameters
        ----------
        classes
            The levels of the scale, from lowest to highest.

        Returns
        -------
        xarray.DataArray
            For each threshold and each pair of sides, a matrix by ``true_label`` and ``given_label``.
        """
        levels = ids.as_index(classes)
        coords = scale_coords(levels) | {"true_label": levels, "given_label": levels}
        return labelled("basis", ordinal_basis(len(levels)), tuple(coords), coords).rename(None)

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        for dim, names in scale_coords(graph.votes.classes).items() if self.ordinal else ():
            graph.add_dim(dim, names)
        prevalence, n_classes = self.define_prevalence(graph), graph.n_classes
        (worker_form, task_form), (worker_sd, task_sd) = self.forms(n_classes), self.sds(graph.votes)
        of_workers = worker_form.matrices(normal("worker_effect", 0, worker_sd, dims=("worker", *worker_form.dims)))
        of_tasks = task_form.matrices(normal("task_effect", 0, task_sd, dims=("task", *task_form.dims)))
        if self.prior_accuracy is not None:
            expected = expected_logits(self.prior_accuracy, n_classes, self.ordinal)
            of_workers += normal("shared_effect", expected, SHARED_SD, dims=("true_label", "given_label"))
            skill = normal("skill", 0, SKILL_SD, dims="worker")
            of_workers += skill[:, None, None] * skill_pattern(n_classes, self.ordinal)
            of_workers += normal("bias", 0, BIAS_SD, dims=("worker", "given_label"))[:, None, :]
        logits = of_workers[graph.worker_index] + of_tasks[graph.task_index]
        graph.observe(prevalence, log_response=pm.math.log_softmax(logits, axis=-1))

    def forms(self, n_classes: int) -> tuple[Form, Form]:
        """Return the form of a worker's effect, and of a task's."""
        of_workers = Form("ordinal" if self.ordinal else "matrix", n_classes)
        return of_workers, Form("vector", n_classes) if self.task_effect == "vector" else of_workers

    def sds(self, votes: Votes) -> tuple[float, float]:
        """Return the prior sd of a worker's effect, and of a task's."""
        # Only a simulation gets here with gamma unchosen, as it has no votes to choose by.
        alpha = self.alpha or (_GAMMAS[0] if isinstance(self.gamma, str) else self.gamma) * votes.n_classes**2
        return alpha**-0.5, (self.beta or alpha * votes.n_tasks / votes.n_workers) ** -0.5

    def settle(self, data: Votes) -> tuple[Self, Notices]:
        notices = check_scale(data, "ordinal MMCE") if self.ordinal else ()
        if not isinstance(self.gamma, str) or self.alpha is not None:
            return self, notices
        candidates = [replace(self, gamma=gamma) for gamma in _GAMMAS]
        best, how = selection.by_gold(candidates, data) if self.gamma == "gold" else None, "validation on the gold"
        if best is None:
            best, how = selection.by_held_out_votes(candidates, data, self.folds), f"{self.folds}-fold cross-validation"
            how += ", since no fit without the gold predicts it better than chance" * (self.gamma == "gold")
        return candidates[best], (*notices, f"Chose gamma = {_GAMMAS[best]:g} by {how}.")

    def review(self, fit: LabelFit) -> LabelFit:
        if self.prior_accuracy is None and (notices := caveats.collapse(fit.data, fit.probabilities.to_numpy())):
            return fit.noting(*notices)
        return super().review(fit)
