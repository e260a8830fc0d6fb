"""Coordinates in which NUTS crosses the ridge between what the workers share and what is each one's own.

The votes pin down only the sum of a shared effect and a worker's, so the one can move only if hundreds of the others
move against it. A step in these coordinates moves them all, as far as the density's curvature at the start suggests.
The map is linear, so the posterior is the same however rough that guess is.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayescrowd.inference.nuts import Target
from bayescrowd.support.arrays import Codes, Floats, Params, flatten, flatten_as, split
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, load, spread, store, total

Names = Sequence[str]

_MOST_DRAG = 0.5
_MOST_SHARED = 64  # With more entries, moving the workers along would cost more than the gradient.
_NUDGE = 1e-5
_MOST_ROUNDS, _CLOSE_ENOUGH = 50, 0.01
_LEAST_CURVATURE = 1.0  # Off the mode, the density may even curve upward.


def along_ridges(density: Target, start: Params, information: Params, shared: Names, own: Names) -> Target:
    """Return the density with the ``own`` variables following the ``shared`` ones, if that is worth its cost."""
    places = split(np.arange(sum(map(math.prod, density.shapes.values())), dtype=float), density.shapes)
    leaders, followers = (
        np.concatenate([np.empty(0), *(places[name].ravel() for name in names)]).astype(np.int64)
        for names in (shared, own)
    )
    if not 0 < len(leaders) <= _MOST_SHARED:
        return density
    origin = flatten(density.unconstrain(start))
    curvature = flatten_as(information, density.shapes)
    moved, moves = np.append(leaders, followers), _ridges(density, origin, curvature, leaders, followers)
    if not np.isfinite(moves).all():
        return density
    # An entry that stays behind makes the ridge seem narrower. Most do so too little to be worth moving.
    drag = curvature[moved] * (moves**2).mean(axis=1)
    kept = np.ones(len(moved), bool)
    kept[np.argsort(drag)] = np.sort(drag).cumsum() > _MOST_DRAG
    kept[: len(leaders)] = True
    return Sheared(density, origin, leaders, moved[kept], moves[kept])


class Sheared:
    """A density in which each leading coordinate moves all the ``moved`` entries, by a column of ``moves``."""

    def __init__(self, density: Target, origin: Floats, leaders: Codes, moved: Codes, moves: Floats) -> None:
        self.shapes, self._density = density.shapes, density
        self._centre, self._map = origin[leaders], (leaders, moved, moves)

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        value, gradient = self._density(_forward(vector, self._centre, *self._map))
        return value, _backward(gradient, *self._map)

    def unconstrain(self, params: Params) -> Params:
        vector, (leaders, moved, moves) = flatten(self._density.unconstrain(params)), self._map
        steps = np.linalg.solve(moves[: len(leaders)], vector[leaders] - self._centre)
        vector[moved] -= moves @ steps
        vector[leaders] = steps
        return split(vector, self.shapes)

    def constrain(self, vector: Floats) -> Params:
        return self._density.constrain(_forward(vector, self._centre, *self._map))


def _ridges(density: Target, origin: Floats, curvature: Floats, leaders: Codes, followers: Codes) -> Floats:
    """Return a column for each independent move of the leaders by one sd, with the followers at their best."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    slope, moved = density(origin)[1], np.append(leaders, followers)

    def bend(entries: Codes, move: Floats) -> Floats:
        """Return minus the Hessian times a move of some entries."""
        point, size = origin.copy(), _NUDGE / (np.abs(move).max(initial=0) or 1)
        point[entries] += size * move
        return (slope - density(point)[1]) / size

    among_followers = LinearOperator((len(followers),) * 2, lambda move: bend(followers, move)[followers], dtype=float)
    options: Any = {"M": diags_array(1 / curvature[followers]), "rtol": _CLOSE_ENOUGH, "maxiter": _MOST_ROUNDS}
    with np.errstate(all="ignore"):
        moves = np.array([
            np.append(unit, cg(among_followers, -bend(leaders, unit)[followers], **options)[0])
            for unit in np.eye(len(leaders))
        ])  # fmt: skip
        hessian = np.array([moves @ bend(moved, move)[moved] for move in moves])
    curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 2)
    return moves.T @ (directions / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE)))


@kernel
def _forward(vector: Floats, centre: Floats, leaders: Codes, moved: Codes, moves: Floats) -> Floats:
    point, steps = vector.copy(), np.empty(len(leaders))
    for n, leader in enumerate(leaders):
        steps[n], point[leader] = vector[leader], centre[n]
    for row in range(len(moved)):
        shift = spread(0.0)
        for n in range(0, len(steps), WIDTH):
            shift += load(moves, (row, n)) * load(steps, n)
        point[moved[row]] += total(shift)
    return point


@kernel
def _backward(gradient: Floats, leaders: Codes, moved: Codes, moves: Floats) -> Floats:
    by_step = np.zeros(len(leaders))
    for row in range(len(moved)):
        for n in range(0, len(by_step), WIDTH):
            store(by_step, n, load(by_step, n) + load(moves, (row, n)) * gradient[moved[row]])
    for n, leader in enumerate(leaders):
        gradient[leader] = by_step[n]
    return gradient
