"""The curvature of a density at its mode, from differences of its gradient."""

from typing import Any

import numpy as np

from bayescrowd.inference.coordinates import Target
from bayescrowd.support.arrays import Codes, Floats

_DIFFERENCE_STEP = 1e-5


class Hessian:
    """Minus the Hessian at a point, of which ``diagonal`` is a rough guess."""

    def __init__(self, density: Target, point: Floats, diagonal: Floats) -> None:
        self._density, self._point, self._diagonal, self._slope = density, point, diagonal, density(point)[1]

    def times(self, move: Floats, entries: Codes) -> Floats:
        """Return the product with a move of some entries."""
        point, size = self._point.copy(), _DIFFERENCE_STEP / (np.abs(move).max(initial=0) or 1)
        point[entries] += size * move
        return (self._slope - self._density(point)[1]) / size

    def solve(self, force: Floats, entries: Codes, tol: float, max_iter: int) -> Floats:
        """Return the move of some entries whose product, on those entries, is ``force``, by conjugate gradients."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        among = LinearOperator((len(entries),) * 2, lambda move: self.times(move, entries)[entries], dtype=float)
        options: Any = {"M": diags_array(1 / self._diagonal[entries]), "rtol": tol, "maxiter": max_iter}
        return cg(among, force, **options)[0]
