"""What models with real-valued effects share: steps that follow from one likelihood."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.core.graph import SMALLEST
from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.priors import JointNormal, Normal
from bayescrowd.inference import em
from bayescrowd.inference.coordinates import Block, Dense, Shapes, Target, Whitened, Whitening
from bayescrowd.inference.lbfgs import ascend, iterates
from bayescrowd.inference.steps import Estimate, Expectation
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.pooling import Rows
from bayescrowd.labels.fast.route import FastRoute
from bayescrowd.labels.route import Quantile
from bayescrowd.labels.scale import scale_coords
from bayescrowd.labels.tables import posterior
from bayescrowd.support.arrays import Dims, Floats, Params, flatten, logs, normalise, split
from bayescrowd.support.kernel import kernel
from bayescrowd.support.progress import Progress

# Takes a weight for each task and class, with rows that sum to 1, and returns the weighted sum's gradient.
Pullback = Callable[[Floats], Params]
# The same, with the gradient in the log prevalence first.
JointPullback = Callable[[Floats], tuple[Floats, Params]]
Effects = dict[str, tuple[Any, ...]]

_REFRESH = 0.03  # The curvature is taken anew once a climb has shrunk the gradient by this factor.
_MOST_STEPS = 200  # Or after this many steps.


class EffectRoute(FastRoute):
    """Steps for a likelihood that is smooth in its effects.

    The gradient that the M step climbs is also that of the marginal likelihood, when the weights are the class
    probabilities under the same parameters. So one pair of kernels serves EM and NUTS.
    """

    # The factor by which an M step shrinks the gradient. Later steps are soon overtaken by the next.
    _FIRST_REDUCTION, _REDUCTION = 1e-6, 0.3
    _SHORT_STEP = 0.02  # In logits. After an M step that moves no further, EM has picked its mode.

    @abstractmethod
    def effects(self) -> Effects:
        """Return the prior mean, the prior sd or None, and the dims of each effect."""

    @abstractmethod
    def likelihood(self, params: Params) -> tuple[Floats, Pullback]:
        """Return the log-likelihood of each task's votes under each class, and the way back to the effects."""

    @abstractmethod
    def curvature(self, probabilities: Floats, effects: Params) -> Params:
        """Return a rough diagonal of the expected log-likelihood's Hessian, negated. It only sets the pace."""

    def blocks(self, curvature: Params) -> list[Block]:
        """Return the whitening of effects for which a diagonal is too rough, from further entries of `curvature`."""
        return []

    @cached_property
    def priors(self) -> dict[str, Normal]:
        of_classes: Effects = {name: (0, each.sd, *self.dims[name]) for name, each in self.tilts.regressions.items()}
        return {
            name: Normal(np.zeros([len(self.coords[dim]) for dim in dims]) + mean, sd or np.inf)
            for name, (mean, sd, *dims) in (self.effects() | of_classes).items()
        }

    @cached_property
    def dims(self) -> Dims:
        return super().dims | {name: tuple(dims) for name, (_, _, *dims) in self.effects().items()}

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        return super().coords | scale_coords(self.data.classes)

    @cached_property
    def task_effects(self) -> dict[str, Quantile]:
        own = [name for name, prior in self.priors.items() if self.dims[name][0] == "task" and prior.precision]
        return {name: self.priors[name].quantile for name in own}

    def for_votes(self, votes: Votes) -> Self:
        return super().for_votes(votes).with_sds({name: prior.sd for name, prior in self.priors.items()})

    def with_sds(self, sds: Mapping[str, float]) -> Self:
        """Return the route with these prior sds."""
        route = copy(self)
        route.priors = {name: replace(prior, sd=sds.get(name, prior.sd)) for name, prior in self.priors.items()}
        vars(route).pop("_joint_prior", None)  # The rest of what it has worked out still holds.
        return route

    def e_step(self, params: Params) -> Expectation:
        joint = self.joint(params, logs(params["prevalence"]))[0]
        return Expectation(*posterior(joint, np.zeros(joint.shape[1]), self.data.gold_codes))

    def joint(self, effects: Params, log_prevalence: Floats) -> tuple[Floats, JointPullback]:
        """Return the log probability of each task's votes together with each class, and the way back."""
        by_class, pullback = self.likelihood(effects)
        by_class += (log_shares := self.log_shares(effects, log_prevalence))

        def joint_pullback(weights: Floats) -> tuple[Floats, Params]:
            by_log, of_tilts = (
                self.tilts.gradient(weights, log_shares) if self.tilts else (self.data.total(weights), {})
            )
            return by_log, pullback(weights) | of_tilts

        return by_class, joint_pullback

    def marginal(self, effects: Params, log_prevalence: Floats) -> tuple[float, Floats, Params]:
        """Return the log-likelihood, and its gradient in the log prevalence and in the effects."""
        joint, pullback = self.joint(effects, log_prevalence)
        probabilities, log_likelihood = posterior(joint, np.zeros_like(log_prevalence), self.data.gold_codes)
        return float(self.data.total(log_likelihood)), *pullback(probabilities)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Raise the expected log density."""
        if self.tilts and params is not None:  # The prevalence then has no step of its own.
            return self.climbed(params, self.curvatures(probabilities, params), self._REDUCTION)
        return self.raised(probabilities, params, self._FIRST_REDUCTION if params is None else self._REDUCTION)

    def raised(self, probabilities: Floats, params: Params | None, reduction: float) -> Params:
        """Return an M step that stops once its gradient has shrunk by the factor ``reduction``."""
        start = self._prior_means if params is None else {name: params[name] for name in self.priors}
        # Without a prior, a penalty on a step's length keeps it off the plateaus at infinity. It moves no fixed point.
        penalties = {name: Normal(start[name], 1.0) for name, prior in self.priors.items() if not prior.precision}
        prior = JointNormal(self.priors | penalties) if penalties else self._joint_prior
        prevalence = self.class_prior.m_step(probabilities)

        def expected_log_density(vector: Floats) -> tuple[float, Floats]:
            joint, pullback = self.joint(split(vector, prior.shapes), np.log(prevalence.clip(SMALLEST)))
            value = float(np.vdot(self.data.over_tasks(probabilities), joint))
            return prior.added(vector, value, self._flat(pullback(probabilities)[1]))

        whitening = self._whitening(self.curvatures(probabilities, start), prior.shapes)
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            top = ascend(expected_log_density, flatten(start), whitening, reduction)
        return {"prevalence": prevalence, **split(top, prior.shapes)}

    def climb(self, start: Floats, options: Options = ROUGH) -> Estimate:
        """Take EM's steps until they have picked the mode, and then climb the density itself."""
        params, objective, has_picked = em.run_em(self, start, options.max_iter, max(options.tol, self.short_step))
        if self.short_step <= options.tol or not has_picked:
            return Estimate(params, objective, has_picked)
        density, reduction = KernelDensity(self, params, jacobian=False), _REFRESH
        point, moved = flatten(density.unconstrain(params)), np.inf
        with Progress("Fitting by EM") as counter, np.errstate(all="ignore"):
            while moved > options.tol and len(objective) < options.max_iter:
                params = density.constrain(point)
                path = iterates(density, point, self._whitening(self.survey(params)[1], density.shapes))
                goal, moved, reduction = reduction * next(path)[2], 0.0, 0.0
                for higher, value, norm in islice(path, min(_MOST_STEPS, options.max_iter - len(objective))):
                    point, moved = higher, np.abs(higher - point).max()
                    objective.append(value)
                    counter.advance()
                    if moved <= options.tol or norm <= goal:
                        break
        return Estimate(density.constrain(point), objective, moved <= options.tol)

    @property
    def short_step(self) -> float:
        """How short EM's steps must be for a climb to take over. It does only if priors keep the top finite."""
        shares_are_held = self.class_prior.fixed is not None or self.class_prior.dirichlet.pseudo_counts.all()
        is_finite = shares_are_held and all(prior.precision for prior in self.priors.values())
        return (np.inf if self.tilts else self._SHORT_STEP) if is_finite else 0.0

    @property
    def free(self) -> list[str]:
        """The names of the free variables, in the gradient's order."""
        return ["prevalence"] * (self.class_prior.fixed is None) + list(self.priors)

    def gradient(self, log_prevalence: Floats, effects: Floats) -> tuple[float, Floats, Floats]:
        """Return the log density, and its gradient in each argument. ``effects`` holds all other variables, flat."""
        prior, of_classes = self._joint_prior, self.class_prior
        log_likelihood, n_tasks, gradient = self.marginal(split(effects, prior.shapes), log_prevalence)
        value, by_effect = prior.added(effects, log_likelihood, self._flat(gradient))
        if of_classes.fixed is None:
            value += of_classes.dirichlet.log_constant + float(of_classes.dirichlet.pseudo_counts @ log_prevalence)
        return value, n_tasks + of_classes.dirichlet.pseudo_counts, by_effect

    def posterior_density(self, params: Params) -> Whitened:
        density = KernelDensity(self, params, jacobian=True)
        return Whitened(density, params, self._whitening(self.survey(params)[1], density.shapes))

    def local_density(self, params: Params) -> tuple[Target, Params]:
        return KernelDensity(self, params, jacobian=False), self._information(self.survey(params)[1])

    def log_prior(self, params: Params) -> float:
        of_effects = sum(prior.log_density(params[name]) for name, prior in self.priors.items())
        return self.class_prior.log_density(params["prevalence"]) + of_effects

    def draw_prior(self, rng: np.random.Generator) -> Params:
        effects = {name: prior.draw(rng) for name, prior in self.priors.items()}
        return {"prevalence": self.class_prior.draw(rng), **effects}

    @cached_property
    def _prior_means(self) -> Params:
        return {name: prior.mean for name, prior in self.priors.items()}

    @cached_property
    def _joint_prior(self) -> JointNormal:
        return JointNormal(self.priors)

    def _flat(self, gradient: Params) -> Floats:
        return flatten({name: gradient[name] for name in self.priors})

    def climbed(self, params: Params, curvature: Params, reduction: float) -> Params:
        """Return parameters with a higher density, by L-BFGS."""
        density = KernelDensity(self, params, jacobian=False)
        whitening = self._whitening(curvature, density.shapes)
        with np.errstate(all="ignore"):
            return density.constrain(ascend(density, flatten(density.unconstrain(params)), whitening, reduction))

    def curvatures(self, probabilities: Floats, effects: Params) -> Params:
        """Return the `curvature` of every variable, the class prior's too."""
        counts = self.class_prior.counts(probabilities)
        curvature = self.curvature(probabilities, effects) | {"prevalence": counts}
        if not self.tilts:
            return curvature
        log_prevalence = np.log(self.class_prior.m_step(probabilities).clip(SMALLEST))
        return curvature | self.tilts.curvature(self.log_shares(effects, log_prevalence))

    def survey(self, params: Params) -> tuple[float, Params]:
        """Return the log-likelihood, and the `curvatures` under the class probabilities that go with it."""
        probabilities, log_likelihood = self.e_step(params)
        return float(self.data.total(log_likelihood)), self.curvatures(probabilities, params)

    def _whitening(self, curvature: Params, shapes: Shapes) -> Whitening:
        blocks, n_classes = self.blocks(curvature), self.data.n_classes
        if "prevalence" in shapes:
            counts, logits = curvature["prevalence"] + 1, np.vstack([np.eye(n_classes - 1), -np.ones(n_classes - 1)])
            of_logits = np.diag(counts) - np.outer(counts, normalise(counts))
            blocks.append(Dense("prevalence", logits.T @ of_logits @ logits))
        for name in self.tilts.regressions:  # With two classes, twice the curvature gives the same block as the counts.
            blocks.append(Rows(name, curvature[name] * n_classes / max(n_classes - 1, 1), self.priors[name].precision))
        return Whitening.of(self._information(curvature), shapes, blocks)

    def _information(self, curvature: Params) -> Params:
        of_effects = {name: curvature[name] + (prior.precision or 1.0) for name, prior in self.priors.items()}
        return {"prevalence": curvature["prevalence"] + 1} | of_effects


class KernelDensity:
    """The log density and its gradient, in the same coordinates as PyMC's graph.

    Only a learned prevalence is constrained. It has centred logits, of which the last is left out.
    """

    def __init__(self, route: EffectRoute, example: Params, *, jacobian: bool) -> None:
        self._route, self._example, self._jacobian = route, example, jacobian
        self._free = route.free
        self.shapes = {name: value.shape for name, value in self.unconstrain(example).items()}
        self._log_prevalence = logs(example["prevalence"])
        self._n_logits = len(self._log_prevalence) - 1 if "prevalence" in self._free else 0

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        """Return the log density and its gradient. Far out they may not be finite, which NUTS takes as divergence."""
        with np.errstate(all="ignore"):
            if not self._n_logits:
                return self._route.gradient(self._log_prevalence, vector)[::2]
            log_shares = _log_shares(vector[: self._n_logits])
            value, by_log, by_effect = self._route.gradient(log_shares, vector[self._n_logits :])
            of_jacobian, by_logit = _by_logit(log_shares, by_log, float(self._jacobian))
        return value + of_jacobian, np.concatenate([by_logit, by_effect])

    def unconstrain(self, params: Params) -> Params:
        """Return the free variables on their unconstrained scale."""
        free = {name: params[name] for name in self._free}
        if "prevalence" in free:
            log_shares = np.log(free["prevalence"])
            free["prevalence"] = (log_shares - log_shares.mean())[:-1]
        return free

    def constrain(self, vector: Floats) -> Params:
        """Return all the parameters on their natural scale."""
        free = split(vector, self.shapes)
        if "prevalence" in free:
            free["prevalence"] = np.exp(_log_shares(free["prevalence"]))
        return self._example | free


@kernel
def _log_shares(free: Floats) -> Floats:
    logits = np.append(free, -free.sum())
    return logits - logits.max() - np.log(np.exp(logits - logits.max()).sum())


@kernel
def _by_logit(log_shares: Floats, by_log: Floats, jacobian: float) -> tuple[float, Floats]:
    """Return the log of the Jacobian, if it counts, and the gradient in the free logits."""
    by_logit = by_log + jacobian - np.exp(log_shares) * (by_log + jacobian).sum()
    return jacobian * (log_shares.sum() + np.log(len(log_shares))), by_logit[:-1] - by_logit[-1]
