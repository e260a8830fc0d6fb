"""L-BFGS with a diagonal preconditioner, for MAP and for M steps that have no closed form.

SciPy's judges a step by the function's value alone, so rounding stops it about 1e-6 from the top, short of EM's
tolerance. Its own bookkeeping also costs more than a compiled gradient.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import inlined, kernel

Objective = Callable[[Floats], tuple[float, Floats]]  # Returns its value and its gradient.

_MEMORY, _LONG_MEMORY = 6, 150
_FEW_PARAMETERS, _STEEP = 2000, 2e4
_MAX_STEPS = 200
_MAX_HALVINGS = 30
_STEP_LIMIT = 2.0  # In logits. Curvature says little about what lies further off.
_GRADIENT_TOL = 1e-10
_ROUNDING = 1e-13


class _History(NamedTuple):
    """The last steps, how far the gradient fell in each, and the product of the two."""

    steps: Floats
    gradient_changes: Floats
    products: Floats


def ascend(function: Objective, start: Floats, curvature: Floats, reduction: float, noise: float = 0.0) -> Floats:
    """Return a point above ``start`` where the gradient's norm has shrunk by the factor ``reduction``.

    A norm under ``noise``, which rounding alone could give, is small enough.
    """
    path = iterates(function, start, curvature)
    point, _, norm = next(path)
    goal = max(reduction * norm, _GRADIENT_TOL, noise)
    for point, _, norm in islice(path, _MAX_STEPS * (norm > goal)):  # noqa: B007, B020
        if norm <= goal:
            break
    return point


def iterates(function: Objective, point: Floats, curvature: Floats) -> Iterator[tuple[Floats, float, float]]:
    """Yield ever higher points from the given one on, each with its value and the norm of its scaled gradient.

    ``curvature`` is a guess at the diagonal of minus the Hessian. Where it is infinite, the point does not move.
    """
    value, gradient = function(point)
    memory = _LONG_MEMORY if _is_narrow(curvature) else _MEMORY
    history, n_steps = _History(np.empty((memory, len(point))), np.empty((memory, len(point))), np.empty(memory)), 0
    while True:
        yield point, value, float(gradient @ (gradient / curvature)) ** 0.5
        step = _direction(gradient, curvature, history, n_steps)
        if (longest := max(step.max(), -step.min())) > _STEP_LIMIT:
            step *= _STEP_LIMIT / longest
        for _ in range(_MAX_HALVINGS):
            next_value, next_gradient = function(next_point := point + step)
            rise, slope, next_slope = next_value - value, float(gradient @ step), float(next_gradient @ step)
            if abs(rise) < _ROUNDING * abs(value):
                rise = (slope + next_slope) / 2
            if rise >= 1e-4 * slope:
                break
            step /= 2
        else:
            return
        if slope > next_slope:
            n, n_steps = n_steps % memory, n_steps + 1
            history.steps[n], history.products[n] = step, slope - next_slope
            np.subtract(gradient, next_gradient, out=history.gradient_changes[n])
        point, value, gradient = next_point, next_value, next_gradient


def _is_narrow(curvature: Floats) -> bool:
    """Return whether very many votes bear on few parameters. They pin down some sums, and leave the rest to a prior."""
    return bool(len(curvature) < _FEW_PARAMETERS and curvature.max(initial=0, where=curvature < np.inf) > _STEEP)


@kernel
def _direction(gradient: Floats, curvature: Floats, history: _History, n_steps: int) -> Floats:
    """Return the Newton step as far as the last few steps reveal the Hessian: the two-loop recursion."""
    steps, gradient_changes, products = history
    memory = len(products)
    direction, shares, oldest = gradient.copy(), np.empty(memory), max(n_steps - memory, 0)
    for count in range(n_steps - 1, oldest - 1, -1):
        n = count % memory
        shares[n] = np.dot(steps[n], direction) / products[n]
        _add(direction, -shares[n], gradient_changes[n])
    last = (n_steps - 1) % memory  # That step shows by what factor the guess is off.
    scale = products[last] / (gradient_changes[last] ** 2 / curvature).sum() if n_steps else 1.0
    for entry in range(len(direction)):
        direction[entry] *= scale / curvature[entry]
    for count in range(oldest, n_steps):
        n = count % memory
        _add(direction, shares[n] - np.dot(gradient_changes[n], direction) / products[n], steps[n])
    return direction


@inlined
def _add(target: Floats, factor: float, vector: Floats) -> None:
    for n in range(len(target)):
        target[n] += factor * vector[n]
