"""L-BFGS in whitened coordinates, for MAP and for M steps that have no closed form.

SciPy's judges a step by the function's value alone, so rounding stops it about 1e-6 from the top, short of EM's
tolerance. Its own bookkeeping also costs more than a compiled gradient.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayescrowd.inference.coordinates import Objective, Whitening
from bayescrowd.support.arrays import Floats, add_times, dot
from bayescrowd.support.kernel import kernel

Curvature = Floats | Whitening  # A guess at minus the Hessian: its diagonal, or the coordinates that undo it.

_LEAST_MEMORY, _MOST_MEMORY, _REMEMBERED = 6, 150, 100_000  # Steps, and their entries in all.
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


def ascend(function: Objective, start: Floats, curvature: Curvature, reduction: float, noise: float = 0.0) -> Floats:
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


def iterates(function: Objective, point: Floats, curvature: Curvature) -> Iterator[tuple[Floats, float, float]]:
    """Yield ever higher points from the given one on, each with its value and the norm of its whitened gradient.

    Where the curvature is infinite, the point does not move.
    """
    whitening = curvature if isinstance(curvature, Whitening) else Whitening(curvature)
    value, gradient = function(point)
    gradient, memory = (
        whitening.backward(gradient),
        np.clip(_REMEMBERED // max(len(point), 1), _LEAST_MEMORY, _MOST_MEMORY),
    )
    history, n_steps = _History(np.empty((memory, len(point))), np.empty((memory, len(point))), np.empty(memory)), 0
    while True:
        yield point, value, dot(gradient, gradient) ** 0.5
        step = whitening.forward(move := _direction(gradient, history, n_steps))
        length = min(_STEP_LIMIT / (max(step.max(), -step.min()) or 1), 1.0)
        for _ in range(_MAX_HALVINGS):
            next_value, next_gradient = function(next_point := point + length * step)
            next_gradient, rise = whitening.backward(next_gradient), next_value - value
            slope, next_slope = length * dot(gradient, move), length * dot(next_gradient, move)
            if abs(rise) < _ROUNDING * abs(value):
                rise = (slope + next_slope) / 2
            if rise >= 1e-4 * slope:
                break
            length /= 2
        else:
            return
        if slope > next_slope:
            n, n_steps = n_steps % memory, n_steps + 1
            np.multiply(move, length, out=history.steps[n])
            np.subtract(gradient, next_gradient, out=history.gradient_changes[n])
            history.products[n] = slope - next_slope
        point, value, gradient = next_point, next_value, next_gradient


@kernel
def _direction(gradient: Floats, history: _History, n_steps: int) -> Floats:
    """Return the Newton step as far as the last few steps reveal the Hessian: the two-loop recursion."""
    steps, gradient_changes, products = history
    memory = len(products)
    direction, shares, oldest = gradient.copy(), np.empty(memory), max(n_steps - memory, 0)
    for count in range(n_steps - 1, oldest - 1, -1):
        n = count % memory
        shares[n] = dot(steps[n], direction) / products[n]
        add_times(direction, -shares[n], gradient_changes[n])
    if n_steps:  # The last step shows by what factor the guess is off.
        last = (n_steps - 1) % memory
        direction *= products[last] / dot(gradient_changes[last], gradient_changes[last])
    for count in range(oldest, n_steps):
        n = count % memory
        add_times(direction, shares[n] - dot(gradient_changes[n], direction) / products[n], steps[n])
    return direction
