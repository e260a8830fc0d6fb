"""What models with real-valued effects share: steps that follow from one likelihood."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.core.priors import JointNormal, Normal
from bayescrowd.inference.kernel_density import KernelDensity
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.inference.steps import Expectation, GradientSteps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.tables import posterior, summed_rows
from bayescrowd.labels.prevalence import ClassPrior
from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as, logs, split

# Takes a weight for each task and class, with rows that sum to 1, and returns the weighted sum's gradient.
Pullback = Callable[[Floats], Params]

_CRAWL = 0.02  # In logits: the longest move of an M step that only crawls.
_TO_THE_TOP = 1e-3  # How far the climb after it flattens the gradient.


@dataclass(frozen=True)
class EffectSteps(GradientSteps):
    """Steps for a likelihood that is smooth in its effects.

    The gradient that the M step climbs is also that of the marginal likelihood, when the weights are the class
    probabilities under the same parameters. So one pair of kernels serves EM and NUTS.
    """

    votes: Votes
    class_prior: ClassPrior
    priors: dict[str, Normal]

    # How far an M step flattens the gradient. Later steps start from the last, and are soon overtaken by the next.
    _FIRST_REDUCTION, _REDUCTION = 1e-6, 0.3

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
        return Expectation(*posterior(self.likelihood(params)[0], logs(params["prevalence"]), self.votes.gold_codes, 1))

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        """Return the log-likelihood, the expected tasks of each class, and the gradient in the effects."""
        by_class, pullback = self.likelihood(effects)
        probabilities, log_likelihood = posterior(by_class, log_prevalence, self.votes.gold_codes, 1)
        return float(log_likelihood.sum()), summed_rows(probabilities), pullback(probabilities)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Raise the expected log density. Once EM has picked its hill and crawls, climb the density itself too."""
        start = self._prior_means if params is None else {name: params[name] for name in self.priors}
        # Without a prior, a leash on each step keeps it off the plateaus at infinity. It moves no fixed point.
        leashes = {name: Normal(start[name], 1.0) for name, prior in self.priors.items() if not prior.precision}
        prior = JointNormal(self.priors | leashes) if leashes else self._joint_prior

        def expected_log_density(vector: Floats) -> tuple[float, Floats]:
            by_class, pullback = self.likelihood(split(vector, prior.shapes))
            return prior.added(vector, float(np.vdot(probabilities, by_class)), pullback(probabilities))

        curvature = flatten(self._information(probabilities, start))
        reduction = self._FIRST_REDUCTION if params is None else self._REDUCTION
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            top = ascend(expected_log_density, flatten(start), curvature, reduction)
        stepped = {"prevalence": self.class_prior.m_step(probabilities), **split(top, prior.shapes)}
        if params is not None and self._may_hurry and np.abs(top - flatten(start)).max(initial=0) < _CRAWL:
            return self._climbed(stepped, probabilities, _TO_THE_TOP)
        return stepped

    @property
    def free(self) -> list[str]:
        return ["prevalence"] * (self.class_prior.fixed is None) + list(self.priors)

    def gradient(self, log_prevalence: Floats, effects: Floats) -> tuple[float, Floats, Floats]:
        prior, of_classes = self._joint_prior, self.class_prior
        log_likelihood, n_tasks, gradient = self.marginal(split(effects, prior.shapes), log_prevalence)
        value, by_effect = prior.added(effects, log_likelihood, gradient)
        if of_classes.fixed is None:
            value += of_classes.dirichlet.log_constant + float(of_classes.dirichlet.pseudo_counts @ log_prevalence)
        return value, n_tasks + of_classes.dirichlet.pseudo_counts, by_effect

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

    @property
    def _may_hurry(self) -> bool:
        """Whether priors keep the top finite, and a slow EM is near it."""
        shares_are_held = self.class_prior.fixed is not None or self.class_prior.dirichlet.pseudo_counts.all()
        return bool(shares_are_held and all(prior.precision for prior in self.priors.values()))

    @cached_property
    def _prior_means(self) -> Params:
        return {name: prior.mean for name, prior in self.priors.items()}

    @cached_property
    def _joint_prior(self) -> JointNormal:
        return JointNormal(self.priors)

    def _climbed(self, params: Params, probabilities: Floats, reduction: float) -> Params:
        """Return parameters with a higher density, by L-BFGS."""
        density = KernelDensity(self, params, jacobian=False)
        curvature = {"prevalence": self.class_prior.counts(probabilities), **self._information(probabilities, params)}
        of_free = flatten_as(curvature, density.shapes)
        return density.constrain(ascend(density, flatten(density.unconstrain(params)), of_free, reduction))

    def _information(self, probabilities: Floats, effects: Params) -> Params:
        curvature = self.curvature(probabilities, effects)
        return {name: curvature[name] + (prior.precision or 1.0) for name, prior in self.priors.items()}
