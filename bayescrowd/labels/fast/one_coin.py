"""The one-coin model, compiled."""

from functools import cached_property

import numpy as np

from bayescrowd.core.priors import Beta
from bayescrowd.labels.fast.route import ConfusionRoute
from bayescrowd.support.arrays import Floats, Params, symmetric_confusion


class OneCoinRoute(ConfusionRoute):
    """Every step is conjugate in the counts of right and wrong votes."""

    @cached_property
    def prior(self) -> Beta:
        return Beta(*self.model.pseudo_votes(self.data))

    def confusion(self, params: Params) -> Floats:
        return symmetric_confusion(params["accuracy"], self.data.n_classes)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        return self._params(self.class_prior.m_step(probabilities), self._posterior(probabilities).mode)

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        known = self.data.draw_classes(probabilities, rng)
        return self._params(self.class_prior.draw(rng, self.data.total(known)), self._posterior(known).draw(rng))

    def log_prior(self, params: Params) -> float:
        of_accuracy = self.prior.log_density(params["accuracy"]) if self.data.n_classes > 1 else 0.0
        return self.class_prior.log_density(params["prevalence"]) + of_accuracy

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return self._params(self.class_prior.draw(rng), self.prior.draw(rng))

    def _posterior(self, probabilities: Floats) -> Beta:
        counts = self.counts(probabilities)
        n_right = np.trace(counts, axis1=1, axis2=2)
        return self.prior.updated(n_right, counts.sum(axis=(1, 2)) - n_right)

    def _params(self, prevalence: Floats, accuracy: Floats) -> Params:
        # With one class, nobody can be wrong.
        return {"prevalence": prevalence, "accuracy": accuracy if self.data.n_classes > 1 else np.ones_like(accuracy)}
