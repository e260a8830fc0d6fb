"""Climbing a smooth function, for M steps that have no closed form.

SciPy's L-BFGS judges a step by the function's value alone, so rounding stops it about 1e-6 from the top, short
of EM's tolerance. Its own bookkeeping also costs more than a compiled gradient.
"""

from collections.abc import Callable

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.compiled import inlined, kernel
from bayescrowd.compiled.lanes import WIDTH, load, spread, store, total

_MEMORY = 6
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_LONGEST_MOVE = 2.0  # In logits. Curvature says little about what lies further off.
_FLAT = 1e-10
_ROUNDING = 1e-13


def ascend(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, curvature: Floats, reduction: float
) -> Floats:
    """Return a point above ``start``, where the gradient is ``reduction`` times as steep, by L-BFGS.

    ``function`` returns its value and gradient, and ``curvature`` is a guess at the diagonal of minus its Hessian.
    """
    point, (value, gradient) = start, function(start)
    goal = max(reduction**2 * float(gradient @ (gradient / curvature)), _FLAT**2)
    history, n_moves = np.empty((_MEMORY, 2, len(start))), 0  # Each move, and how much it flattened the gradient.
    for _ in range(_MOST_STEPS):
        if gradient @ (gradient / curvature) <= goal:
            break
        move = _direction(gradient, curvature, history, n_moves)
        move *= min(1.0, _LONGEST_MOVE / np.abs(move).max())
        for _ in range(_MOST_HALVINGS):
            next_value, next_gradient = function(point + move)
            rise = next_value - value
            if abs(rise) < _ROUNDING * abs(value):
                rise = float((gradient + next_gradient) @ move) / 2
            if rise >= 1e-4 * (gradient @ move):
                break
            move /= 2
        else:
            break
        flattening = gradient - next_gradient
        if flattening @ move > 0:
            history[n_moves % _MEMORY] = move, flattening
            n_moves += 1
        point, value, gradient = point + move, next_value, next_gradient
    return point


@kernel
def _direction(gradient: Floats, curvature: Floats, history: Floats, n_moves: int) -> Floats:
    """Return the Newton step as far as the last few moves reveal the Hessian: the two-loop recursion."""
    direction, bends, shares = gradient.copy(), np.empty(_MEMORY), np.empty(_MEMORY)
    oldest = max(n_moves - _MEMORY, 0)
    for count in range(n_moves - 1, oldest - 1, -1):
        n = count % _MEMORY
        bends[n] = _dot(history[n, 0], history[n, 1])
        shares[n] = _dot(history[n, 0], direction) / bends[n]
        _add(direction, -shares[n], history[n, 1])
    scale = 1.0
    if n_moves:  # The last move shows by what factor the guess is off.
        n = (n_moves - 1) % _MEMORY
        scale = bends[n] / _dot(history[n, 1], history[n, 1] / curvature)
    for entry in range(len(direction)):
        direction[entry] *= scale / curvature[entry]
    for count in range(oldest, n_moves):
        n = count % _MEMORY
        _add(direction, shares[n] - _dot(history[n, 1], direction) / bends[n], history[n, 0])
    return direction


@inlined
def _dot(one: Floats, other: Floats) -> float:
    products = spread(0.0)
    for n in range(0, len(one), WIDTH):
        products += load(one, n) * load(other, n)
    return total(products)


@inlined
def _add(target: Floats, factor: float, vector: Floats) -> None:
    for n in range(0, len(target), WIDTH):
        store(target, n, load(target, n) + factor * load(vector, n))
