"""Multi-annotator competence estimation: a worker knows the answer, or guesses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.dirichlet import Beta, Dirichlet
from bayescrowd.core.tree import Dims
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.confusion import ConfusionSteps
from bayescrowd.labels.graph import LabelGraph
from bayescrowd.labels.model import GraphModel
from bayescrowd.support.arrays import Codes, Floats, Params, draw_dirichlet, normalise
from bayescrowd.support.errors import check_positive, check_share

_DEFAULT_COMPETENCE, _DEFAULT_STRENGTH = 0.6, 4.0
_ROUNDS = 5  # Of sorting right votes into known and guessed. They cost nothing a vote.


@dataclass(frozen=True, kw_only=True)
class MACE(GraphModel):
    """Each worker either knows the answer or guesses, and has favourite guesses.

    For task j and worker w::

        competence[w] ~ Beta(1 + prior_strength * prior_competence, 1 + prior_strength * (1 - prior_competence))
        strategy[w]   ~ Dirichlet(2)
        truth[j]      ~ Categorical(prevalence)                 (summed out)
        vote[j, w]    = truth[j] with probability competence[w], and else Categorical(strategy[w])

    A guess can be right, so ``accuracy`` exceeds ``competence``. Nobody does worse than guessing, so a worker
    who is wrong on purpose counts as a guesser. The original has priors without a mode, and fits them by
    variational Bayes; these have one.

    Parameters
    ----------
    prior_competence, prior_strength
        How often you expect a worker to know the answer, and how many votes that belief is worth: numbers, or
        Series or dicts by worker.
    prevalence, prevalence_strength
        As for `DawidSkene`. The original's is ``"uniform"``, which goes wrong when a class is rare.

    References
    ----------
    Hovy, Berg-Kirkpatrick, Vaswani and Hovy (2013). Learning whom to trust with MACE. NAACL-HLT.

    Examples
    --------
    >>> crowd = MACE(prior_competence=0.7).simulate(n_tasks=500, seed=1)
    >>> competence = MACE().fit(crowd.data).tree["posterior"]["competence"][0, 0]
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

    @property
    def _dims(self) -> Dims:
        return {**super()._dims, "competence": ("worker",), "strategy": ("worker", "given_label")}

    def _define(self, graph: LabelGraph) -> None:
        steps = self._steps(graph.votes)
        prevalence = steps.class_prior.define(graph)
        params = {
            "competence": steps.of_competence.define(graph, "competence"),
            "strategy": graph.prior("strategy", lambda: graph.dirichlet("strategy", steps.of_strategy.concentration)),
        }
        graph.observe(prevalence, graph.report("confusion", steps.confusion(params)))

    def _steps(self, votes: Votes) -> MaceSteps:
        expected = settings.for_workers("prior_competence", self.prior_competence, votes.workers, _DEFAULT_COMPETENCE)
        strength = settings.for_workers("prior_strength", self.prior_strength, votes.workers, _DEFAULT_STRENGTH)
        of_strategy = Dirichlet(np.ones((votes.n_workers, votes.n_classes)))
        return MaceSteps(
            votes, self._class_prior(votes), Beta(strength * expected, strength * (1 - expected)), of_strategy
        )


@dataclass(frozen=True)
class MaceSteps(ConfusionSteps):
    """Every step is conjugate, once the right votes are sorted into those that were known and lucky guesses."""

    of_competence: Beta
    of_strategy: Dirichlet

    def confusion(self, params: Params) -> Floats:
        knows = params["competence"][:, None, None]
        return knows * np.eye(self.votes.n_classes) + (1 - knows) * params["strategy"][:, None, :]

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        counts = self.counts(probabilities)
        params = params or {
            "competence": self.of_competence.mode,
            "strategy": normalise(self.of_strategy.concentration),
        }
        for _ in range(_ROUNDS):
            competence, guesses = self._posterior(counts, counts.diagonal(axis1=1, axis2=2) * self._known_share(params))
            params = {"competence": competence.mode, "strategy": normalise(guesses)}
        return {"prevalence": self.class_prior.m_step(probabilities), **params}

    def information(self, probabilities: Floats) -> Params:
        counts = self.counts(probabilities)
        known = counts.diagonal(axis1=1, axis2=2) * self._known_share(self.m_step(probabilities))
        competence, guesses = self._posterior(counts, known)
        of_workers = {"competence": competence.information, "strategy": guesses}
        return {"prevalence": self.class_prior.counts(probabilities), **of_workers}

    def gibbs_step(self, truth: Codes, params: Params, rng: np.random.Generator) -> Params:
        classes = np.eye(self.votes.n_classes)[truth]
        counts = self.counts(classes)
        n_right = counts.diagonal(axis1=1, axis2=2).astype(np.int64)
        for _ in range(_ROUNDS):
            competence, guesses = self._posterior(counts, rng.binomial(n_right, self._known_share(params)))
            params = {"competence": competence.draw(rng), "strategy": draw_dirichlet(1 + guesses, rng)}
        return {"prevalence": self.class_prior.draw(rng, classes), **params}

    def log_prior(self, params: Params) -> float:
        of_workers = self.of_competence.log_density(params["competence"]) + self.of_strategy.log_density(
            params["strategy"]
        )
        return self.class_prior.log_density(params["prevalence"]) + of_workers

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {
            "prevalence": self.class_prior.draw(rng),
            "competence": self.of_competence.draw(rng),
            "strategy": draw_dirichlet(self.of_strategy.concentration, rng),
        }

    def _known_share(self, params: Params) -> Floats:
        """Return the chance that a right vote was known, by worker and label."""
        knows = params["competence"][:, None]
        return knows / (knows + (1 - knows) * params["strategy"])

    def _posterior(self, counts: Floats, known: np.ndarray) -> tuple[Beta, Floats]:
        """Return the posterior of competence, and the real and imagined guesses by worker and label."""
        guesses = counts.sum(axis=1) - known
        return self.of_competence.updated(
            known.sum(axis=1), guesses.sum(axis=1)
        ), self.of_strategy.pseudo_counts + guesses
