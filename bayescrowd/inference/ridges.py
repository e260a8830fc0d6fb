"""Turning a density so that its longest ridges lie along axes, where a sampler can learn their lengths.

Whitening takes the true classes as known, and most variables as independent. What that misses is a few directions in
which the density is much wider, such as those of the class shares, and they would set the pace of a whole chain.
"""

import numpy as np

from bayescrowd.inference.coordinates import Whitened
from bayescrowd.support.arrays import Floats, Params, add_times, dot
from bayescrowd.support.kernel import kernel

_MOST_STEPS, _MOST_RIDGES = 150, 32
_BASIS_NUMBERS, _RIDGE_NUMBERS = 10_000_000, 250_000  # What the search may hold, and each later gradient may read.
_FLAT = 0.3  # A ridge's curvature is less.
_NEAR = 0.05  # The mean square of the gradient near a mode. At a typical draw it is about 1.
_DIFFERENCE_STEP, _EXHAUSTED = 1e-4, 1e-3


class Aligned:
    """A whitened density after one reflection for each ridge (Householder's)."""

    def __init__(self, density: Whitened) -> None:
        self._density, self.size, self._normals = density, density.size, _ridges(density)
        for n, ridge in enumerate(self._normals):
            ridge[:] = _reflected(ridge, self._normals[:n], False)
            axis = np.abs(ridge).argmax()
            ridge[axis] += np.sign(ridge[axis])
            ridge /= np.linalg.norm(ridge)

    def __call__(self, move: Floats) -> tuple[float, Floats]:
        value, gradient = self._density(_reflected(move, self._normals, True))
        return value, _reflected(gradient, self._normals, False)

    def nearby(self, rng: np.random.Generator) -> Floats:
        return _reflected(self._density.nearby(rng), self._normals, False)

    def constrain(self, move: Floats) -> Params:
        return self._density.constrain(_reflected(move, self._normals, True))


def _ridges(density: Whitened) -> Floats:
    """Return the flattest directions at the origin, in rows, by Lanczos's method on differences of the gradient."""
    size, slope = density.size, density(np.zeros(density.size))[1]
    if not slope @ slope < _NEAR * size:  # Away from a mode, the curvature shows ridges that the draws never meet.
        return np.empty((0, size))
    basis, images = np.zeros((2, min(_MOST_STEPS, size, _BASIS_NUMBERS // size), size))
    direction = np.random.default_rng(0).standard_normal(size)
    for n in range(len(basis)):
        for _ in range(2):  # Once is not enough in floating point.
            direction = direction - basis[:n] @ direction @ basis[:n]
        if not (length := np.linalg.norm(direction)) > _EXHAUSTED:
            basis, images = basis[:n], images[:n]
            break
        basis[n] = direction / length
        direction = images[n] = (slope - density(_DIFFERENCE_STEP * basis[n])[1]) / _DIFFERENCE_STEP
    projected = np.nan_to_num(basis @ images.T, posinf=0, neginf=0)
    curvatures, mixes = np.linalg.eigh((projected + projected.T) / 2)
    return mixes.T[curvatures < _FLAT][: min(_MOST_RIDGES, _RIDGE_NUMBERS // size)] @ basis


@kernel
def _reflected(vector: Floats, normals: Floats, backwards: bool) -> Floats:
    result = vector.copy()
    for n in range(len(normals)):
        normal = normals[len(normals) - 1 - n if backwards else n]
        add_times(result, -2 * dot(normal, result), normal)
    return result
