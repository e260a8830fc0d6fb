"""Linear changes of coordinates, in which NUTS moves faster and has the same posterior."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bayescrowd.inference.laplace import Hessian
from bayescrowd.inference.nuts import Target
from bayescrowd.support.arrays import Codes, Floats, Params, flatten, flatten_as, split
from bayescrowd.support.kernel import kernel

Names = Sequence[str]

_MAX_EXTRA_CURVATURE = 0.5
_MAX_SHARED = 64  # With more entries, moving the workers along would cost more than the gradient.
_CG_MAX_ITER, _CG_TOL = 50, 0.01
_LEAST_CURVATURE = 1.0  # Off the mode, the density may even curve upward.


def along_ridges(density: Target, start: Params, information: Params, shared: Names, own: Names) -> Target:
    """Return the density with the ``own`` variables following the ``shared`` ones, if that is worth its cost.

    The votes pin down only the sum of a shared effect and a worker's, so the one can move only if hundreds of the
    others move against it. A step in these coordinates moves them all, as far as the curvature at the start suggests.
    """
    places = split(np.arange(sum(map(math.prod, density.shapes.values())), dtype=float), density.shapes)
    leaders, followers = (
        np.concatenate([np.empty(0), *(places[name].ravel() for name in names)]).astype(np.int64)
        for names in (shared, own)
    )
    if not 0 < len(leaders) <= _MAX_SHARED:
        return density
    origin = flatten(density.unconstrain(start))
    curvature = flatten_as(information, density.shapes)
    moved, moves = np.append(leaders, followers), _ridges(density, origin, curvature, leaders, followers)
    if not np.isfinite(moves).all():
        return density
    # An entry that stays behind makes the ridge seem narrower. Most do so too little to be worth moving.
    extra_curvature = curvature[moved] * (moves**2).mean(axis=1)
    kept = np.ones(len(moved), bool)
    kept[np.argsort(extra_curvature)] = np.sort(extra_curvature).cumsum() > _MAX_EXTRA_CURVATURE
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
    around, moved = Hessian(density, origin, curvature), np.append(leaders, followers)
    with np.errstate(all="ignore"):
        moves = np.array([
            np.append(unit, around.solve(-around.times(unit, leaders)[followers], followers, _CG_TOL, _CG_MAX_ITER))
            for unit in np.eye(len(leaders))
        ])  # fmt: skip
        hessian = np.array([moves @ around.times(move, moved)[moved] for move in moves])
    curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 2)
    return moves.T @ (directions / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_CURVATURE)))


@kernel
def _forward(vector: Floats, centre: Floats, leaders: Codes, moved: Codes, moves: Floats) -> Floats:
    point, shifts = vector.copy(), moves @ vector[leaders]
    point[leaders] = centre
    point[moved] += shifts
    return point


@kernel
def _backward(gradient: Floats, leaders: Codes, moved: Codes, moves: Floats) -> Floats:
    gradient[leaders] = gradient[moved] @ moves
    return gradient


class Reflected:
    """A density with the rows of some variables reflected, so that their means lie along the first axis.

    A constant added to a row of logits changes no probability, so for a busy worker the mean is far less certain than
    the rest. NUTS can allow for that only along an axis. A reflection is its own inverse and its own transpose.
    """

    def __init__(self, density: Target, names: Names) -> None:
        self.shapes, self._density = density.shapes, density
        sizes = [math.prod(shape) for shape in self.shapes.values()]
        places = zip(self.shapes.items(), accumulate(sizes), sizes, strict=True)
        spans = [(end - size, end, shape[-1]) for (name, shape), end, size in places if name in names]
        self._spans = np.array(spans, np.int64).reshape(-1, 3)

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        value, gradient = self._density(_reflected(vector, self._spans))
        return value, _reflected(gradient, self._spans)

    def unconstrain(self, params: Params) -> Params:
        return split(_reflected(flatten(self._density.unconstrain(params)), self._spans), self.shapes)

    def constrain(self, vector: Floats) -> Params:
        return self._density.constrain(_reflected(vector, self._spans))


@kernel
def _reflected(vector: Floats, spans: Codes) -> Floats:
    """Householder's reflection of each row. A span is where a variable starts and ends, and its rows' length."""
    result = vector.copy()
    for span in range(len(spans)):
        start, end, length = spans[span, 0], spans[span, 1], spans[span, 2]
        root, rows = np.sqrt(length), result[start:end].reshape(-1, length)
        for row in range(len(rows)):
            along = root * rows[row, 0]
            for k in range(length):
                along += rows[row, k]
            along *= 1 / (length + root)
            for k in range(length):
                rows[row, k] -= along
            rows[row, 0] -= along * root
    return result
