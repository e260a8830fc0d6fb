"""The smallest eigenvalues of a graph's normalised Laplacian, which mark where the graph is thinly linked.

All of them lie between 0 and 2. Large graphs are only ever multiplied by vectors, since factoring one fills it in.
"""

from typing import Any

import numpy as np

from bayescrowd.support.arrays import Codes, Floats

_MOST_DENSE = 1000  # Items.
_MOST_ENTRIES, _FEWEST_VECTORS, _MOST_VECTORS = 1_000_000, 32, 256
_SCREEN_DEGREE, _SCREEN_DAMPS, _SCREEN_PASSES = 30, 1.5, 1.1  # The last two are multiples of the limit.
_LOG_GAIN, _MOST_DEGREE, _MOST_ROUNDS, _SETTLED = 5.0, 1000, 12, 0.02


def may_have_eigenvalue_under(limit: float, laplacian: Any, null: Floats, part: Codes) -> np.ndarray:
    """Return for each connected ``part`` whether to look for one. ``null`` is an eigenvector for 0 in every part."""

    def deflated(vector: Floats) -> Floats:
        return vector - null * (np.bincount(part, null * vector) / np.bincount(part, null**2))[part]

    start = deflated(np.random.default_rng(0).normal(size=len(part)))
    vector = deflated(_filtered(laplacian, start, _SCREEN_DAMPS * limit, _SCREEN_DEGREE))
    under = np.bincount(part, vector * (laplacian @ vector)) < _SCREEN_PASSES * limit * np.bincount(part, vector**2)
    return under & (np.bincount(part) > 1)


def smallest_eigenpairs(laplacian: Any, null: Floats, limit: float, most_ratio: float) -> tuple[Floats, Floats, float]:
    """Return a connected graph's eigenvalues above 0 and under a cut-off, their vectors as columns, and that cut-off.

    It is the least of ``limit``, ``most_ratio`` times the first eigenvalue, and the first that there is no room for.
    """
    if len(null) <= _MOST_DENSE:
        values, vectors = (each[..., 1:] for each in np.linalg.eigh(laplacian.toarray()))
    else:
        values, vectors = _by_subspace_iteration(laplacian, null / np.linalg.norm(null), limit, most_ratio)
    cutoff = min(limit, most_ratio * values[0], values[-1])
    return values[values < cutoff], vectors[:, values < cutoff], cutoff


def _by_subspace_iteration(laplacian: Any, null: Floats, limit: float, most_ratio: float) -> tuple[Floats, Floats]:
    """Chebyshev-filtered subspace iteration (Zhou et al., 2006). Unlike Lanczos, it finds repeated eigenvalues."""
    size = np.clip(_MOST_ENTRIES // len(null), _FEWEST_VECTORS, _MOST_VECTORS)
    vectors, values = np.random.default_rng(0).normal(size=(len(null), size)), np.full(size, limit)
    for _ in range(_MOST_ROUNDS):
        lowest = min(values[-1], 1.0)
        vectors = _filtered(laplacian, vectors, lowest, min(int(_LOG_GAIN / np.sqrt(2 * lowest)) + 1, _MOST_DEGREE))
        vectors = np.linalg.qr(vectors - np.outer(null, null @ vectors))[0]
        previous, (values, rotation) = values, np.linalg.eigh(vectors.T @ (laplacian @ vectors))
        vectors, wanted = vectors @ rotation, values < min(limit, most_ratio * values[0])
        wanted[0] = True
        if np.allclose(values[wanted], previous[wanted], rtol=_SETTLED, atol=0):
            break
    return values, vectors


def _filtered(laplacian: Any, vectors: Floats, lowest: float, degree: int) -> Floats:
    """Apply the polynomial that stays within 1 from ``lowest`` to 2, and grows fastest below that."""
    from scipy.sparse import eye_array

    step = (eye_array(len(vectors), format="csr") * (2 + lowest) - 2 * laplacian) * (2 / (2 - lowest))
    previous, current = vectors, step @ vectors / 2
    for _ in range(degree - 1):
        following = step @ current
        following -= previous
        previous, current = current, following
    return current
