"""MACE, compiled."""

from functools import cached_property

import numpy as np

from bayescrowd.core.priors import Beta, Dirichlet
from bayescrowd.labels.fast.route import ConfusionRoute
from bayescrowd.support.arrays import Dims, Floats, Params, draw_dirichlet, normalise

_ROUNDS = 5  # Of sorting right votes into known and guessed. Their cost does not grow with the votes.


class MaceRoute(ConfusionRoute):
    """Every step is conjugate, once the right votes are sorted into those that were known and lucky guesses."""

    @property
    def dims(self) -> Dims:
        return super().dims | {"competence": ("worker",), "strategy": ("worker", "given_label")}

    @cached_property
    def of_competence(self) -> Beta:
        return Beta(*self.model.pseudo_votes(self.data))

    @cached_property
    def of_strategy(self) -> Dirichlet:
        return Dirichlet(np.ones((self.data.n_workers, self.data.n_classes)))

    def confusion(self, params: Params) -> Floats:
        knows = params["competence"][:, None]
        confusion = ((1 - knows) * params["strategy"])[:, None].repeat(self.data.n_classes, axis=1)
        np.einsum("wkk->wk", confusion)[:] += knows
        return confusion

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        counts = self.counts(probabilities)
        if params is None:
            params = {"competence": self.of_competence.mode, "strategy": normalise(self.of_strategy.concentration)}
        for _ in range(_ROUNDS):
            competence, guesses = self._posterior(counts, counts.diagonal(axis1=1, axis2=2) * self._known_share(params))
            params = {"competence": competence.mode, "strategy": normalise(guesses)}
        return {"prevalence": self.class_prior.m_step(probabilities), **params}

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        classes = self.data.draw_classes(probabilities, rng)
        counts = self.counts(classes)
        n_right = counts.diagonal(axis1=1, axis2=2).round().astype(np.int64)
        for _ in range(_ROUNDS):
            competence, guesses = self._posterior(counts, rng.binomial(n_right, self._known_share(params)))
            params = {"competence": competence.draw(rng), "strategy": draw_dirichlet(1 + guesses, rng)}
        return {"prevalence": self.class_prior.draw(rng, self.data.total(classes)), **params}

    def log_prior(self, params: Params) -> float:
        of_workers = self.of_competence.log_density(params["competence"])
        of_workers += self.of_strategy.log_density(params["strategy"])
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
        competence = self.of_competence.updated(known.sum(axis=1), guesses.sum(axis=1))
        return competence, self.of_strategy.pseudo_counts + guesses
