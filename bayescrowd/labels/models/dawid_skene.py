"""Dawid and Skene's model: one confusion matrix a worker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.dirichlet import Dirichlet
from bayescrowd.labels.caveats import flat_prior_pull
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast import dawid_skene as kernels
from bayescrowd.labels.fast.confusion import ConfusionSteps
from bayescrowd.labels.fast.tables import transposed
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import GraphModel
from bayescrowd.support.arrays import Codes, Floats, Params, draw_dirichlet, normalise, symmetric_confusion
from bayescrowd.support.errors import check_amount, check_share

_DEFAULT_ACCURACY = 0.7
_SWEEPS = 3


@dataclass(frozen=True, kw_only=True)
class DawidSkene(GraphModel):
    """Each worker has a confusion matrix, and all tasks are equally hard.

    With K classes, for task j and worker w::

        prevalence      ~ Dirichlet(1 + prevalence_strength)               (the tutorial's p)
        confusion[w, k] ~ Dirichlet(1 + prior_strength * expected[w, k])   (its e^w[k, :])
        truth[j]        ~ Categorical(prevalence)                          (its z_j, summed out)
        vote[j, w]      ~ Categorical(confusion[w, truth[j]])

    where ``expected[w, k]`` has ``prior_accuracy`` at k and shares the rest equally. The likelihood cannot tell
    the classes' names apart. The prior, which favours agreement, and the start at the vote shares settle them.
    The paper has no priors; `maximum_likelihood` is its estimator.

    Parameters
    ----------
    prior_accuracy
        The accuracy you expect of a worker before seeing any vote: a number, or a Series or dict by worker.
        Workers whom it leaves out get the default.
    prior_strength
        How many votes on each true class that belief is worth, likewise. The default is K / 2 and at least 2:
        weak enough for a few real votes to overrule, but growing with the flat prior it is added to.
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
    >>> crowd = DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_tasks=300, seed=1)
    >>> fit = DawidSkene().fit(crowd.data)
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
        """
        return cls(prior_strength=0.0, prevalence=prevalence, prevalence_strength=0.0)

    def _define(self, graph: LabelGraph) -> None:
        steps = self._steps(graph.votes)
        prevalence = steps.class_prior.define(graph)
        confusion = graph.prior("confusion", lambda: graph.dirichlet("confusion", steps.prior.concentration))
        graph.observe(prevalence, confusion)

    def _steps(self, votes: Votes) -> DawidSkeneSteps:
        n_classes = votes.n_classes
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, max(2.0, n_classes / 2))
        prior = Dirichlet(strength[:, None, None] * symmetric_confusion(accuracy, n_classes))
        return DawidSkeneSteps(votes, self._class_prior(votes), prior)

    def _caveats(self, fit: LabelFit) -> tuple[str, ...]:
        notices = super()._caveats(fit)
        if fit.method in ("gibbs", "nuts"):
            steps = self._steps(fit.data)
            at_mode = steps.derived(steps.m_step(fit.probabilities.to_numpy()))["accuracy"]
            notices += flat_prior_pull(at_mode, fit.workers()["accuracy_high"].to_numpy())
        return notices


@dataclass(frozen=True)
class DawidSkeneSteps(ConfusionSteps):
    """Every step is conjugate: pseudo-votes plus counted votes."""

    prior: Dirichlet

    def confusion(self, params: Params) -> Floats:
        return params["confusion"]

    @property
    def may_leap(self) -> bool:
        return bool(self.prior.pseudo_counts.all())

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        confusion = normalise(self.information(probabilities)["confusion"])
        return {"prevalence": self.class_prior.m_step(probabilities), "confusion": confusion}

    def information(self, probabilities: Floats) -> Params:
        counts = self.prior.pseudo_counts + self.counts(probabilities)
        return {"prevalence": self.class_prior.counts(probabilities), "confusion": counts}

    def first_beliefs(self, start: Floats) -> Floats:
        return start  # The collapsed sweeps leave a bad start, so chains may begin further apart.

    def gibbs_step(self, truth: Codes, params: Params, rng: np.random.Generator) -> Params:
        # Labels and confusion matrices hold each other in place. Sweeps over the labels with the parameters
        # integrated out loosen that grip, and keep the posterior since the parameters are drawn afresh.
        fixed = self.class_prior.fixed
        classes = (self.class_prior.dirichlet.concentration if fixed is None else fixed).copy()
        answers = transposed(self.prior.concentration)
        uniforms = rng.random((_SWEEPS, len(truth)))
        kernels.collapsed_sweeps(self.votes.by_task, truth.copy(), classes, float(fixed is None), answers, uniforms)
        prevalence = draw_dirichlet(classes, rng) if fixed is None else fixed
        return {"prevalence": prevalence, "confusion": draw_dirichlet(transposed(answers), rng)}

    def log_prior(self, params: Params) -> float:
        return self.class_prior.log_density(params["prevalence"]) + self.prior.log_density(params["confusion"])

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {"prevalence": self.class_prior.draw(rng), "confusion": draw_dirichlet(self.prior.concentration, rng)}
