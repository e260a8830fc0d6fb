"""Climbing a smooth function, for M steps that have no closed form.

SciPy's L-BFGS judges a step by the function's value alone, so rounding stops it about 1e-6 from the top, short
of EM's tolerance. Its own bookkeeping also costs more than a compiled gradient.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import inlined, kernel
from bayescrowd.support.lanes import WIDTH, first, load, spread, store, total

_MEMORY = 6
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_LONGEST_MOVE = 2.0  # In logits. Curvature says little about what lies further off.
_FLAT = 1e-10
_ROUNDING = 1e-13


class _History(NamedTuple):
    """The last moves, how much each flattened the gradient, and the product of the two."""

    moves: Floats
    flattenings: Floats
    bends: Floats


def ascend(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, curvature: Floats, reduction: float
) -> Floats:
    """Return a point above ``start``, where the gradient is ``reduction`` times as steep, by L-BFGS.

    ``function`` returns its value and gradient, and ``curvature`` is a guess at the diagonal of minus its Hessian.
    """
    point, (value, gradient) = start, function(start)
    goal = max(reduction**2 * _steepness(gradient, curvature), _FLAT**2)
    history, n_moves = _History(np.empty((_MEMORY, len(start))), np.empty((_MEMORY, len(start))), np.empty(_MEMORY)), 0
    for _ in range(_MOST_STEPS):
        if _steepness(gradient, curvature) <= goal:
            break
        move = _direction(gradient, curvature, history, n_moves)
        if (longest := max(move.max(), -move.min())) > _LONGEST_MOVE:
            move *= _LONGEST_MOVE / longest
        for _ in range(_MOST_HALVINGS):
            next_value, next_gradient = function(next_point := point + move)
            rise, slope, next_slope = next_value - value, float(gradient @ move), float(next_gradient @ move)
            if abs(rise) < _ROUNDING * abs(value):
                rise = (slope + next_slope) / 2
            if rise >= 1e-4 * slope:
                break
            move /= 2
        else:
            break
        if slope > next_slope:
            n, n_moves = n_moves % _MEMORY, n_moves + 1
            history.moves[n], history.bends[n] = move, slope - next_slope
            np.subtract(gradient, next_gradient, out=history.flattenings[n])
        point, value, gradient = next_point, next_value, next_gradient
    return point


@kernel
def _steepness(gradient: Floats, curvature: Floats) -> float:
    squares = spread(0.0)
    for n in range(0, len(gradient), WIDTH):
        squares += first(len(gradient) - n, load(gradient, n) * load(gradient, n) / load(curvature, n), 0.0)
    return total(squares)


@kernel
def _direction(gradient: Floats, curvature: Floats, history: _History, n_moves: int) -> Floats:
    """Return the Newton step as far as the last few moves reveal the Hessian: the two-loop recursion."""
    moves, flattenings, bends = history
    direction, shares, oldest = gradient.copy(), np.empty(_MEMORY), max(n_moves - _MEMORY, 0)
    for count in range(n_moves - 1, oldest - 1, -1):
        n = count % _MEMORY
        shares[n] = _dot(moves[n], direction) / bends[n]
        _add(direction, -shares[n], flattenings[n])
    last = (n_moves - 1) % _MEMORY  # That move shows by what factor the guess is off.
    scale = bends[last] / _steepness(flattenings[last], curvature) if n_moves else 1.0
    for entry in range(len(direction)):
        direction[entry] *= scale / curvature[entry]
    for count in range(oldest, n_moves):
        n = count % _MEMORY
        _add(direction, shares[n] - _dot(flattenings[n], direction) / bends[n], moves[n])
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
