"""Multi-annotator competence estimation: a worker knows the answer, or guesses."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.core import settings
from bayescrowd.labels.data import Votes
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.models.with_copies import WithCopies
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import check_positive, check_share

_DEFAULT_COMPETENCE, _DEFAULT_STRENGTH = 0.6, 4.0


@dataclass(frozen=True, kw_only=True)
class MACE(WithCopies):
    """Each worker either knows the answer or guesses, and has favourite guesses.

    For task j and worker w::

        competence[w] ~ Beta(1 + prior_strength * prior_competence, 1 + prior_strength * (1 - prior_competence))
        strategy[w]   ~ Dirichlet(2)
        truth[j]      ~ Categorical(prevalence)                 (summed out)
        vote[j, w]    = truth[j] with probability competence[w], and else Categorical(strategy[w])

    A guess can be right, so ``accuracy`` exceeds ``competence``. Nobody does worse than guessing, so a worker
    who is wrong on purpose counts as a guesser. The original has priors without a mode, and fits them by
    variational Bayes; these have one.

    It also takes the settings of `LabelModel`.

    Parameters
    ----------
    prior_competence, prior_strength
        How often you expect a worker to know the answer, and how many votes that belief is worth: numbers, or
        Series or dicts by worker.
    copies
        As for `Hierarchical`.
    prevalence, prevalence_strength
        As for `DawidSkene`. The original's is ``"uniform"``, which goes wrong when a class is rare.

    References
    ----------
    Hovy, Berg-Kirkpatrick, Vaswani and Hovy (2013). Learning whom to trust with MACE. NAACL-HLT.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.MACE(prior_competence=0.7).simulate(n_tasks=500, seed=1)
    >>> competence = bc.MACE().fit(crowd.data).tree["posterior"]["competence"][0, 0]
    >>> bool(np.corrcoef(competence, crowd.parameters["competence"])[0, 1] > 0.7)
    True
    """

    prior_competence: settings.ByWorker = _DEFAULT_COMPETENCE
    prior_strength: settings.ByWorker = _DEFAULT_STRENGTH

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(
            prior_competence=settings.checked_by_worker("prior_competence", self.prior_competence, check_share),
            prior_strength=settings.checked_by_worker("prior_strength", self.prior_strength, check_positive),
        )

    def define(self, graph: LabelGraph) -> None:
        import pymc as pm

        prevalence = self.define_prevalence(graph)
        prior = pm.Data("prior_of_competence", 1 + self.pseudo_votes(graph.votes))
        knows = pm.Beta("competence", prior[0], prior[1], dims="worker")[:, None, None]
        guess = pm.Dirichlet("strategy", np.full(graph.n_classes, 2.0), dims=("worker", "given_label"))[:, None, :]
        graph.observe(prevalence, confusion=knows * np.eye(graph.n_classes) + (1 - knows) * guess)

    def pseudo_votes(self, votes: Votes) -> Floats:
        """Return each worker's imagined known answers, and in a second row the guesses."""
        expected = settings.for_workers("prior_competence", self.prior_competence, votes.workers, _DEFAULT_COMPETENCE)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, _DEFAULT_STRENGTH)
        return strength * np.stack([expected, 1 - expected])
