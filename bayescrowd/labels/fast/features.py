"""Features around any compiled route with one confusion matrix per worker, whose own steps stay as they are."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from bayescrowd.core.priors import Normal
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.route import ConfusionRoute
from bayescrowd.labels.features import NAME
from bayescrowd.support.arrays import Dims, Floats, Params, logs

_FIRST_REDUCTION, _REDUCTION = 1e-4, 0.1  # Of the gradient, in the first M step and in later ones.


class WithFeatures(ConfusionRoute):
    """Given the classes, the workers and the regression have nothing to do with each other."""

    may_extrapolate = False  # Coefficients are no probabilities.

    def __init__(self, inner: ConfusionRoute) -> None:
        super().__init__(inner.model, inner.data, inner.posterior)
        self.inner, self.tilts = inner, inner.tilts

    @property
    def dims(self) -> Dims:
        return self.inner.dims

    def for_votes(self, votes: Votes) -> Self:
        return type(self)(self.inner.for_votes(votes))

    def confusion(self, params: Params) -> Floats:
        return self.inner.confusion(params)

    def log_prior(self, params: Params) -> float:
        return self.inner.log_prior(params) + self._prior.log_density(params[NAME])

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return self.inner.draw_prior(rng) | {NAME: self._prior.draw(rng)}

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """The first row of what is climbed holds the logits of the prevalence."""
        stepped, of_classes, prior = self.inner.m_step(probabilities, params), self.class_prior, self._prior
        start = stepped | {NAME: prior.mean} if params is None else params
        pseudo_tasks, is_fixed = of_classes.dirichlet.pseudo_counts, of_classes.fixed is not None
        first = np.vstack([logs(start["prevalence"]), start[NAME]])

        def expected_log_density(vector: Floats) -> tuple[float, Floats]:
            rows = vector.reshape(first.shape)
            log_shares = self.log_shares({NAME: rows[1:]}, log_prevalence := log_softmax(rows[0]))
            by_log, gradient = self.tilts.gradient(probabilities, log_shares)
            by_logit = by_log + pseudo_tasks - pseudo_tasks.sum() * np.exp(log_prevalence)
            value = np.vdot(self.data.over_tasks(probabilities), log_shares) + pseudo_tasks @ log_prevalence
            by_row = np.vstack([by_logit, gradient[NAME] - prior.precision * rows[1:]])
            return float(value + prior.log_density(rows[1:])), by_row.ravel()

        of_terms = self.tilts.curvature(self.log_shares(start, first[0]))[NAME] + prior.precision
        curvature = np.vstack([np.where(is_fixed, np.inf, 1 + of_classes.counts(probabilities)), of_terms]).ravel()
        reduction = _FIRST_REDUCTION if params is None else _REDUCTION
        top = ascend(expected_log_density, first.ravel(), curvature, reduction).reshape(first.shape)
        return stepped | {"prevalence": stepped["prevalence"] if is_fixed else softmax(top[0]), NAME: top[1:]}

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        raise NotImplementedError  # The coefficients have no conjugate step, so NUTS samples the graph.

    @cached_property
    def _prior(self) -> Normal:
        regression = self.tilts.regressions[NAME]
        return Normal(np.zeros((len(regression.ids), self.data.n_classes)), regression.sd)
