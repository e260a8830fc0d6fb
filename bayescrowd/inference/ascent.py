"""Climbing a smooth function, for M steps that have no closed form.

SciPy's L-BFGS judges a step by the function's value alone, so rounding stops it about 1e-6 from the top, short
of EM's tolerance. Its own bookkeeping also costs more than a compiled gradient.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from bayescrowd.arrays import Floats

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
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        if gradient @ (gradient / curvature) <= goal:
            break
        move = _direction(gradient, curvature, history)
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
        if (bend := float(flattening @ move)) > 0:
            history.append((move, flattening, bend))
        point, value, gradient = point + move, next_value, next_gradient
    return point


def _direction(gradient: Floats, curvature: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Return the Newton step as far as the last few moves reveal the Hessian: the two-loop recursion."""
    direction, shares = gradient.copy(), []
    for move, flattening, bend in reversed(history):
        shares.append(move @ direction / bend)
        direction -= shares[-1] * flattening
    direction /= curvature
    if history:  # The last move shows by what factor the guess is off.
        _, flattening, bend = history[-1]
        direction *= bend / (flattening @ (flattening / curvature))
    for (move, flattening, bend), share in zip(history, reversed(shares), strict=True):
        direction += (share - flattening @ direction / bend) * move
    return direction
