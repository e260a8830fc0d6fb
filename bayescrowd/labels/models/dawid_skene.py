"""Dawid and Skene's model: one confusion matrix per worker."""

from dataclasses import dataclass
from typing import Self

from bayescrowd.core import settings
from bayescrowd.labels import caveats
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.prevalence import WithPrevalence
from bayescrowd.support.arrays import Floats, symmetric_confusion
from bayescrowd.support.errors import check_amount, check_share

_DEFAULT_ACCURACY = 0.7


@dataclass(frozen=True, kw_only=True)
class DawidSkene(WithPrevalence):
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

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        prevalence, dims = self.define_prevalence(graph), ("worker", "true_label", "given_label")
        concentration = pm.Data("prior_of_confusion", 1 + self.pseudo_votes(graph.votes), dims=dims)
        graph.observe(prevalence, confusion=pm.Dirichlet("confusion", concentration, dims=dims))

    def pseudo_votes(self, votes: Votes) -> Floats:
        """Return the imagined votes by worker, true class and given label."""
        n_classes = votes.n_classes
        accuracy = settings.for_workers("prior_accuracy", self.prior_accuracy, votes.workers, _DEFAULT_ACCURACY)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, max(2.0, n_classes / 2))
        return strength[:, None, None] * symmetric_confusion(accuracy, n_classes)

    def review(self, fit: LabelFit) -> LabelFit:
        fit = super().review(fit)
        if fit.method not in ("gibbs", "nuts") or (route := self.fast_route(fit.data)) is None:
            return fit
        at_mode = route.reported(route.m_step(probabilities := fit.probabilities.to_numpy()), probabilities)
        return fit.noting(*caveats.flat_prior_pull(at_mode["accuracy"], fit.workers()["accuracy_high"].to_numpy()))
