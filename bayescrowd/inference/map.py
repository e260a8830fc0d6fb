"""The mode of a graph's density on the natural scale, that is, without the Jacobian, and whether it has one."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice, permutations, product
from typing import Any

import numpy as np

from bayescrowd.inference.graph import Density, Function, Likelihood, by_name, sources, using_pytensor
from bayescrowd.inference.lbfgs import ascend, iterates
from bayescrowd.inference.steps import PATIENCE, Estimate, Steps
from bayescrowd.support.arrays import Dims, Floats, Params, Tensor, flatten, split
from bayescrowd.support.progress import Progress

_PROBES = 32
_LEAST_CURVATURE = 0.01
_DIFFERENCE_STEP = 1e-4
_FIRST_REDUCTION, _REDUCTION = 1e-4, 0.01  # Of the gradient, in the first M step and in later ones.
_EM_TOL = 0.01  # Once no probability moves further than this, EM has picked its mode.
# The scaled gradient is about the distance to the mode in posterior sds. Where rounding ends a search, this is enough.
_ROUNDING_GRADIENT = 1e-3
_FAR = 6.0  # On the unconstrained scale.
_SHARPER, _NEGLIGIBLE = 1.5, 1e-6
_UNITS = {"task", "worker", "item", "vote", "match"}  # A variable with one of these dims is an effect, not a scale.


def curvature(density: Density, params: Params, weights: Floats) -> Params:
    """Estimate the diagonal of minus the Hessian of the expected log density.

    The likelihood's part is the Fisher information: the variance of the gradient when each term has a random sign.
    The prior's part is Hutchinson's estimate.
    """
    point, rng, no_terms = flatten(density.unconstrain(params)), np.random.default_rng(0), np.zeros_like(weights)
    of_prior, fisher, hutchinson = density(point, no_terms)[1], np.zeros(len(point)), np.zeros(len(point))
    for probe in range(_PROBES):
        fisher += (density(point, np.sqrt(weights) * rng.choice([-1, 1], weights.shape))[1] - of_prior) ** 2 / _PROBES
        if probe % 4 == 0:
            step = _DIFFERENCE_STEP * rng.choice([-1, 1], len(point))
            hutchinson += (of_prior - density(point + step, no_terms)[1]) / step * 4 / _PROBES
    return split(np.fmax(fisher + np.abs(hutchinson), _LEAST_CURVATURE), density.shapes)


class Mode:
    """A search for the mode, in which the variables that are ``held`` keep their first values."""

    def __init__(self, density: Density, held: Collection[str]) -> None:
        self._density, self._held = density, held

    def m_step(self, weights: Floats, params: Params) -> Params:
        """Return the parameters that maximise the expected log density, searching from ``params``."""
        for reduction in (_REDUCTION, _FIRST_REDUCTION):  # The curvature far from the top is only a poor guide.
            params = self._raised(params, weights, self._preconditioner(params, weights), reduction)
        return params

    def search(
        self, steps: Steps, start: Floats, max_iter: int, tol: float, runaway: Callable[[Params], str | None]
    ) -> Estimate:
        """Climb from the parameters that fit ``start`` until the norm of the scaled gradient is under ``tol``.

        A mixture has many modes, and a long step may cross from one to another. So the first steps are those of EM,
        and L-BFGS on the density itself takes over once they have picked the mode.
        """
        objective: list[float] = []
        with Progress("Fitting by MAP") as counter, np.errstate(all="ignore"):
            params, weights = steps.m_step(start), start
            preconditioner = self._preconditioner(params, weights)
            while True:
                previous, expectation = weights, steps.e_step(params)
                weights = expectation.probabilities
                objective.append(steps.log_density(params, expectation))
                counter.advance()
                if np.abs(weights - previous).max() < _EM_TOL or len(objective) >= min(max_iter, PATIENCE):
                    break
                params = self._raised(params, weights, preconditioner, _REDUCTION)
            while True:
                weights, n_steps = steps.e_step(params).probabilities, min(PATIENCE, max_iter - len(objective))
                path = iterates(self._density, self._vector(params), self._preconditioner(params, weights))
                (point, _, norm), n_before = next(path), len(objective)
                for point, value, norm in islice(path, n_steps * (norm > tol)):  # noqa: B007, B020
                    objective.append(value)
                    counter.advance()
                    if norm <= tol:
                        break
                params = self._density.constrain(point)
                if len(objective) - n_before < n_steps:
                    return Estimate(params, objective, norm <= max(tol, _ROUNDING_GRADIENT))
                if len(objective) == max_iter or runaway(params):
                    return Estimate(params, objective, norm <= tol)

    def _raised(self, params: Params, weights: Floats, preconditioner: Floats, reduction: float) -> Params:
        with np.errstate(all="ignore"):  # A trial step may overflow, and is then shortened.
            top = ascend(partial(self._density, weights=weights), self._vector(params), preconditioner, reduction)
        return self._density.constrain(top)

    def _vector(self, params: Params) -> Floats:
        return flatten(self._density.unconstrain(params))

    def _preconditioner(self, params: Params, weights: Floats) -> Floats:
        by_variable = curvature(self._density, params, weights)
        return flatten(by_variable | {name: np.full_like(by_variable[name], np.inf) for name in self._held})


def learned_scales(graph: Likelihood, params: Params, dims: Dims) -> list[str]:
    """Return the free variables that set how much the entries of another one differ.

    The joint mode puts such a scale at 0 if the effects are centred, and far too high if they are multiplied by it.
    """
    with using_pytensor():
        found = {*_centred(graph.model), *_multiplying(graph, params, dims)}
    return [variable.name for variable in graph.model.free_RVs if variable in found]


def without_mode(model: Any, params: Params) -> list[str]:
    """Return the variables with a Dirichlet or Beta prior whose density is infinite at an edge."""
    free = by_name(model.free_RVs)
    concentrations = {
        f"{name} {n}": parameter
        for name, variable in free.items()
        if getattr(variable.owner.op, "name", None) in ("dirichlet", "beta")
        for n, parameter in enumerate(variable.owner.op.dist_params(variable.owner))
    }
    values = Function(concentrations, free)(params)
    return list(dict.fromkeys(name.rpartition(" ")[0] for name, value in values.items() if value.min() < 1))


def _centred(model: Any) -> Iterator[Tensor]:
    """Yield the variables that, when moved far, make another variable's prior curve more sharply."""
    for child in model.free_RVs:
        for parent in sources(child.owner.inputs, model.free_RVs):
            log_density = Function({"": model.logp([child])}, by_name(model.value_vars))
            point, (own, other) = model.initial_point(0), (model.rvs_to_values[each].name for each in (child, parent))
            step = np.resize([1.0, -1.0], point[own].shape)
            values = [
                [log_density(point | {own: point[own] + n * step, other: point[other] + move})[""] for n in (-1, 0, 1)]
                for move in (0, -_FAR, _FAR)
            ]
            here, *far = -np.diff(values, 2).ravel()
            if np.fmax(*far) > _SHARPER * abs(here):
                yield parent


def _multiplying(graph: Likelihood, params: Params, dims: Dims) -> Iterator[Tensor]:
    """Yield the variables that multiply something linear in a larger variable, whose entries they share."""
    from pytensor.graph import ancestors

    free, transforms = graph.model.free_RVs, graph.model.rvs_to_transforms
    for node in {variable.owner for variable in ancestors([graph.log_terms], free) if variable not in free} - {None}:
        operation = getattr(node.op, "scalar_op", None) or getattr(node.op, "core_op", node.op)
        if type(operation).__name__ not in ("Mul", "TrueDiv", "Dot"):
            continue
        for one, other in permutations(node.inputs, 2):
            for scale, effects in product(sources([one], free), sources([other], free) - sources([one], free)):
                own = set(dims[scale.name]) - set(dims[effects.name])
                of_scale, of_effects = (getattr(transforms[each], "name", "zerosum") for each in (scale, effects))
                is_shared = not own or ((of_scale == "log" or "cholesky" in of_scale) and own.isdisjoint(_UNITS))
                is_real = of_effects == "zerosum" or (of_effects in ("log", "interval") and not dims[scale.name])
                if is_shared and is_real and params[scale.name].size < params[effects.name].size:
                    function, value = Function({"": other}, by_name(free)), params[effects.name]
                    step = np.random.default_rng(0).normal(size=value.shape)
                    line = np.array([function(params | {effects.name: value + n * step})[""] for n in range(3)])
                    change, bend = np.ptp(line, axis=0).max(), np.abs(np.diff(line, 2, axis=0)).max()
                    if change > _NEGLIGIBLE and bend < _NEGLIGIBLE * change:  # A saturated curve is flat, not linear.
                        yield scale
