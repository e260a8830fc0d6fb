"""Shared errors around any compiled route, which runs unchanged and is not shown the gold."""

from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.priors import JointNormal, Normal
from bayescrowd.inference.coordinates import Block
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.inference.steps import Estimate, Expectation
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.effects import EffectRoute, Effects, Pullback
from bayescrowd.labels.fast.features import WithFeatures
from bayescrowd.labels.fast.route import ConfusionRoute, FastRoute, Tilts
from bayescrowd.labels.route import Quantile
from bayescrowd.labels.shared_errors import DIMS, NAME, of_truth
from bayescrowd.support.arrays import Codes, Dims, Floats, Params, draw_categorical, flatten, split

_REDUCTION = 0.01  # Of the gradient, in an M step.


def with_layers(make: type[FastRoute], model: Any, votes: Votes, posterior: bool = False) -> FastRoute:
    """Return a model's compiled route, with any features, and inside the layer of shared errors if it has that."""
    route = make(model, votes.without_gold() if model.shared_errors else votes, posterior)
    if model.features and isinstance(route, ConfusionRoute):
        route = WithFeatures(route)
    if not model.shared_errors:
        return route
    return (_AroundEffects if isinstance(route, EffectRoute) else _AroundConfusion)(route, votes)


class _Around(FastRoute):
    """Its probabilities are those of the class that the crowd perceives."""

    def __init__(self, inner: Any, votes: Votes) -> None:
        super().__init__(inner.model, votes, inner.posterior)
        self.inner, self.weighs_counts = inner, inner.weighs_counts

    @property
    def dims(self) -> Dims:
        return self.inner.dims | DIMS

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        return self.inner.coords

    @cached_property
    def task_effects(self) -> dict[str, Quantile]:
        return dict(self.inner.task_effects)

    @cached_property
    def tilts(self) -> Tilts:
        return self.inner.tilts

    def for_votes(self, votes: Votes) -> Self:
        return type(self)(self.inner.for_votes(votes.without_gold()), votes)

    def log_prior(self, params: Params) -> float:
        return self.inner.log_prior(params) + sum(p.log_density(params[name]) for name, p in self.layer.priors.items())

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return self.inner.draw_prior(rng) | {name: prior.draw(rng) for name, prior in self.layer.priors.items()}

    def draw_votes(self, params: Params, rng: np.random.Generator) -> tuple[Codes, Codes]:
        return self.inner.draw_votes(params, rng)

    def confusion(self, params: Params) -> Floats:
        return self.inner.confusion(params)

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        return self.inner.response(params, truth, rng)

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        variables, matrix = self.inner.reported(params, probabilities, rng), self.layer.matrix(params)
        shares = self.overall_shares(params), self.shares_by_worker(params)
        return variables | {NAME: matrix} | of_truth(matrix, *shares, variables["confusion"])

    def relabelled(self, params: Params, expectation: Expectation) -> tuple[Params, Expectation]:
        if len(self.layer.gold):  # The gold names the classes.
            return params, expectation
        renamed, expectation = self.inner.relabelled(params, expectation)
        return params | renamed, expectation

    def runaway(self, params: Params) -> str | None:
        return self.inner.runaway(params)

    @property
    def _prior_layer(self) -> Params:
        return {name: prior.mean for name, prior in self.layer.priors.items()}


class _AroundConfusion(_Around, ConfusionRoute):
    """Given the perceived classes, the workers and the layer have nothing to do with each other."""

    may_extrapolate = False  # The layer's variables are no probabilities.

    def e_step(self, params: Params) -> Expectation:
        probabilities, log_likelihood = expectation = self.inner.e_step(params)
        if len(gold := self.layer.gold):
            of_gold, probabilities[gold], _ = self.layer.of_gold(params, probabilities[gold])
            log_likelihood[gold] += of_gold
        return expectation

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        layer, perceived = self.layer, probabilities[self.layer.gold]
        prior, start = JointNormal(layer.priors), {name: (params or self._prior_layer)[name] for name in layer.priors}

        def expected_log_density(vector: Floats) -> tuple[float, Floats]:
            matrix = layer.matrix(split(vector, prior.shapes))
            value = float(np.vdot(perceived, np.log(layer.chances(matrix))))
            return prior.added(vector, value, flatten(layer.gradient(perceived, matrix)))

        information = {name: x + layer.priors[name].precision for name, x in layer.curvature(perceived).items()}
        top = ascend(expected_log_density, flatten(start), flatten(information), _REDUCTION)
        return self.inner.m_step(probabilities, params) | split(top, prior.shapes)

    def first_beliefs(self, start: Floats) -> Floats:
        return self.inner.first_beliefs(start)

    def loosened(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        return self._held.loosened(self._with_gold_drawn(probabilities, rng), rng)

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        probabilities = self._with_gold_drawn(probabilities, rng)
        of_layer = self.layer.redrawn(params, probabilities[self.layer.gold], rng)
        return self._held.gibbs_step(probabilities, params, rng) | of_layer

    def _with_gold_drawn(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        probabilities, gold = probabilities.copy(), self.layer.gold
        probabilities[gold] = np.eye(self.data.n_classes)[draw_categorical(probabilities[gold], rng)]
        return probabilities

    @cached_property
    def _held(self) -> ConfusionRoute:
        """The inner route with the gold tasks marked, so that its step leaves their perceived classes as they are."""
        return cast(ConfusionRoute, self.inner.for_votes(self.data))


class _AroundEffects(_Around, EffectRoute):
    """The gold's probability, given the votes, is one more term of the density."""

    @cached_property
    def priors(self) -> dict[str, Normal]:
        return self.inner.priors | self.layer.priors

    def effects(self) -> Effects:
        return self.inner.effects()

    def e_step(self, params: Params) -> Expectation:
        probabilities, log_likelihood = expectation = self.inner.e_step(params)
        if len(gold := self.layer.gold):
            log_likelihood[gold] += self.layer.of_gold(params, self.layer.perceived(probabilities)[gold])[0]
        return expectation

    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        return self.inner.likelihood(params)

    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        return self.inner.curvature(probabilities, effects) | self.layer.curvature(probabilities[self.layer.gold])

    def survey(self, params: Params) -> tuple[float, Params]:
        if len(self.layer.gold):
            return super().survey(params)
        value, curvature = self.inner.survey(params)
        return value, curvature | self._prior_layer

    def blocks(self, curvature: Params) -> list[Block]:
        return self.inner.blocks(curvature)

    @property
    def short_step(self) -> float:
        return np.inf if self.inner.short_step else 0.0

    @property
    def eliminated(self) -> tuple[str, ...]:
        return () if len(self.layer.gold) else self.inner.eliminated

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Without gold, the layer stays at the mode of its prior."""
        if len(self.layer.gold):
            return super().climb(start, options)
        params, objective, converged = self.inner.climb(start, options)
        of_layer = sum(prior.log_density(prior.mean) for prior in self.layer.priors.values())
        return Estimate(params | self._prior_layer, [value + of_layer for value in objective], converged)

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        value, by_log, gradient = self.inner.marginal(effects, log_prevalence)
        if not len(gold := self.layer.gold):
            return value, by_log, gradient | self._prior_layer
        (joint, pullback), sharpness = self._on_gold.joint(effects, log_prevalence), self.layer.sharpness[gold]
        perceived = softmax(sharpness * joint[gold], axis=1)
        of_gold, informed, of_layer = self.layer.of_gold(effects, perceived)
        # A pullback takes only rows that sum to 1, so the change in the weights goes through it as a difference.
        even = np.full(joint.shape, 1 / joint.shape[1])
        changed = even.copy()
        changed[gold] += sharpness * (informed - perceived)
        (log_after, after), (log_before, before) = pullback(changed), pullback(even)
        gradient = {name: gradient[name] + after[name] - before[name] for name in self.inner.priors}
        return value + float(of_gold.sum()), by_log + log_after - log_before, gradient | of_layer

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        if params is None or not len(self.layer.gold):
            return self.inner.m_step(probabilities, params) | self._prior_layer
        return self.climbed(params, self.curvatures(probabilities, params), _REDUCTION)

    @cached_property
    def _on_gold(self) -> EffectRoute:
        """The inner route on the votes of the gold tasks."""
        return self.inner.for_votes(self.inner.data.subset(self.data.is_gold[self.data.task_codes]))
