"""The mode of a graph, by L-BFGS."""

from typing import Any

import numpy as np

from bayescrowd.inference.density import Density
from bayescrowd.inference.steps import PATIENCE, Estimate, Steps
from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as, split
from bayescrowd.support.progress import Progress

# Votes times possible answers. Below this, MAP ends sooner on NumPy than a first compilation of the graph would.
WORTH_COMPILING = 500_000

_LEAST_PROBABILITY = 1e-12  # Zero, which a fit without priors can start from, has no logit.
_LEAST_INFORMATION = 0.01
# Near a mode, rounding hides any further rise before the gradient vanishes. The scaled gradient is about
# the distance to the mode in posterior standard deviations, so this much is as good as there.
_ROUNDING_GRADIENT = 1e-3


class Mode:
    """A search for the mode of a graph's density on the natural scale, that is, without the Jacobian.

    Mixtures have many modes, and which one a search reaches depends on how it measures distance. This one
    gives each entry of a probability vector its own logit, and scales every entry by its information, as
    EM does implicitly. So it climbs the same hill as EM, and in several times fewer steps than unscaled.
    """

    def __init__(self, graph: Any, steps: Steps, probabilities: Floats, *, compiled: bool, progress: bool) -> None:
        self._steps, example = steps, steps.m_step(probabilities)
        self._simplexes = {
            variable.name
            for variable in graph.free_RVs
            if getattr(graph.rvs_to_transforms[variable], "name", None) == "simplex"
        }
        self._density = Density(graph, self._inside(example), jacobian=False, compiled=compiled, progress=progress)
        self._shapes = {
            name: example[name].shape if name in self._simplexes else shape
            for name, shape in self._density.shapes.items()
        }
        self._progress = progress

    def search(self, probabilities: Floats, *, max_iter: int, tol: float) -> Estimate:
        """Climb from the parameters that class probabilities suggest, until no scaled gradient exceeds ``tol``."""
        from scipy.optimize import minimize

        start, information = self._steps.m_step(probabilities), self._steps.information(probabilities)
        origin = self._coordinates(start)
        scale = np.maximum(flatten_as(information, self._shapes), _LEAST_INFORMATION) ** -0.5

        def loss(step: Floats) -> tuple[float, Floats]:
            with np.errstate(all="ignore"):
                value, gradient = self._density(self._to_graph(origin + scale * step))
            if not (np.isfinite(value) and np.isfinite(gradient).all()):
                return np.inf, np.zeros_like(step)
            return -value, -scale * self._from_graph(gradient)

        def params_at(step: Floats) -> Params:
            return self._density.constrain(self._to_graph(origin + scale * step))

        objective: list[float] = []
        with Progress("Fitting by MAP", shown=self._progress) as counter:

            def record(intermediate_result: Any) -> None:
                objective.append(-float(intermediate_result.fun))
                counter.advance()
                if len(objective) % PATIENCE == 0 and self._steps.runaway(params_at(intermediate_result.x)):
                    raise StopIteration

            options: Any = {"maxiter": max_iter, "maxfun": 20 * max_iter + 20, "gtol": tol, "ftol": 0.0}
            result = minimize(
                loss, np.zeros_like(origin), jac=True, method="L-BFGS-B", callback=record, options=options
            )

        slope = np.abs(np.asarray(result.jac)).max()
        reachable = tol if result.nit >= max_iter else max(tol, _ROUNDING_GRADIENT)
        converged = bool(np.isfinite(result.fun) and slope <= reachable)
        return Estimate(params_at(result.x), objective or [-float(result.fun)], converged)

    def _inside(self, params: Params) -> Params:
        return params | {name: np.maximum(params[name], _LEAST_PROBABILITY) for name in self._simplexes}

    def _coordinates(self, params: Params) -> Floats:
        inside = self._inside(params)
        return flatten(self._density.unconstrain(inside) | {name: np.log(inside[name]) for name in self._simplexes})

    def _to_graph(self, coordinates: Floats) -> Floats:
        """Map to PyMC's coordinates, in which a simplex has centred logits and leaves out the last."""
        parts = split(coordinates, self._shapes)
        for name in self._simplexes:
            parts[name] = (parts[name] - parts[name].mean(axis=-1, keepdims=True))[..., :-1]
        return flatten(parts)

    def _from_graph(self, gradient: Floats) -> Floats:
        """Map a gradient back: the transpose of `_to_graph`."""
        parts = split(gradient, self._density.shapes)
        for name in self._simplexes:
            padded = np.concatenate([parts[name], np.zeros_like(parts[name][..., :1])], axis=-1)
            parts[name] = padded - padded.mean(axis=-1, keepdims=True)
        return flatten(parts)
