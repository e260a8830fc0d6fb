"""What models with real-valued effects share: steps that follow from one likelihood."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.arrays import Codes, Floats, Params, flatten, kernel, split
from bayescrowd.data.votes import Votes
from bayescrowd.inference.ascent import ascend
from bayescrowd.inference.steps import Expectation, GradientSteps
from bayescrowd.models.prevalence import ClassPrior
from bayescrowd.models.priors import Normal, with_priors

# Takes a weight for each task and class, with rows that sum to 1, and returns the weighted sum's gradient.
Pullback = Callable[[Floats], Params]

# How far an M step flattens the gradient. Later steps start from the last, and are soon overtaken by the next.
_FIRST_REDUCTION, _REDUCTION = 1e-6, 0.3


@dataclass(frozen=True)
class EffectSteps(GradientSteps):
    """Steps for a likelihood that is smooth in its effects.

    The gradient that the M step climbs is also that of the marginal likelihood, when the weights are the class
    probabilities under the same parameters. So one pair of kernels serves EM and NUTS.
    """

    votes: Votes
    class_prior: ClassPrior
    priors: dict[str, Normal]

    @abstractmethod
    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        """Return the log-likelihood of each task's votes under each class, and the way back to the effects."""

    @abstractmethod
    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        """Return a rough diagonal of the expected log-likelihood's Hessian, negated. It only sets the pace."""

    @abstractmethod
    def confusion(self, params: Params) -> Floats:
        """Return each worker's response matrix, averaged over that worker's own votes."""

    def e_step(self, params: Params) -> Expectation:
        return self._expectation(self.likelihood(params)[0], params["prevalence"])

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        start = self._prior_means if params is None else {name: params[name] for name in self.priors}
        shapes = {name: value.shape for name, value in start.items()}
        # Without a prior, a leash on each step keeps it off the plateaus at infinity. It moves no fixed point.
        priors = {name: prior if prior.precision else Normal(start[name], 1.0) for name, prior in self.priors.items()}

        def expected_log_density(vector: Floats) -> tuple[float, Floats]:
            effects = split(vector, shapes)
            by_class, pullback = self.likelihood(effects)
            expected = float(np.vdot(probabilities, by_class))
            value, gradient = with_priors(priors, effects, expected, pullback(probabilities))
            return value, flatten(gradient)

        curvature = flatten(self._information(probabilities, start))
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            top = ascend(
                expected_log_density, flatten(start), curvature, _FIRST_REDUCTION if params is None else _REDUCTION
            )
        return {"prevalence": self.class_prior.m_step(probabilities), **split(top, shapes)}

    @property
    def free(self) -> list[str]:
        return ["prevalence"] * (self.class_prior.fixed is None) + list(self.priors)

    def gradient(self, params: Params) -> tuple[float, Params]:
        by_class, pullback = self.likelihood(params)
        probabilities, log_likelihood = self._expectation(by_class, params["prevalence"])
        value = float(log_likelihood.sum()) + self.class_prior.log_density(params["prevalence"])
        value, gradient = with_priors(self.priors, params, value, pullback(probabilities))
        if self.class_prior.fixed is None:
            gradient = {"prevalence": self.class_prior.counts(probabilities), **gradient}
        return value, gradient

    def information(self, probabilities: Floats) -> Params:
        of_effects = self._information(probabilities, self.m_step(probabilities))
        return {"prevalence": self.class_prior.counts(probabilities), **of_effects}

    def log_prior(self, params: Params) -> float:
        of_effects = sum(prior.log_density(params[name])[0] for name, prior in self.priors.items())
        return self.class_prior.log_density(params["prevalence"]) + of_effects

    def derived(self, params: Params) -> Params:
        confusion = self.confusion(params)
        return {"confusion": confusion, "accuracy": confusion.diagonal(axis1=1, axis2=2) @ params["prevalence"]}

    def draw_prior(self, rng: np.random.Generator) -> Params:
        effects = {name: prior.draw(rng) for name, prior in self.priors.items()}
        return {"prevalence": self.class_prior.draw(rng), **effects}

    @cached_property
    def _prior_means(self) -> Params:
        return {name: prior.mean for name, prior in self.priors.items()}

    def _expectation(self, by_class: Floats, prevalence: Floats) -> Expectation:
        with np.errstate(divide="ignore"):
            return Expectation(*_class_posterior(by_class, np.log(prevalence), self.votes.gold_codes))

    def _information(self, probabilities: Floats, effects: Params) -> Params:
        curvature = self.curvature(probabilities, effects)
        return {name: curvature[name] + (prior.precision or 1.0) for name, prior in self.priors.items()}


@kernel
def _class_posterior(by_class: Floats, log_prevalence: Floats, gold: Codes) -> tuple[Floats, Floats]:
    n_tasks, n_classes = by_class.shape
    probabilities, log_likelihood = np.empty((n_tasks, n_classes)), np.empty(n_tasks)
    for task in range(n_tasks):
        peak, total = -np.inf, 0.0
        for k in range(n_classes):
            allowed = gold[task] < 0 or gold[task] == k
            probabilities[task, k] = log_prevalence[k] + by_class[task, k] if allowed else -np.inf
            peak = max(peak, probabilities[task, k])
        for k in range(n_classes):
            probabilities[task, k] = np.exp(probabilities[task, k] - peak)
            total += probabilities[task, k]
        for k in range(n_classes):
            probabilities[task, k] /= total
        log_likelihood[task] = peak + np.log(total)
    return probabilities, log_likelihood
