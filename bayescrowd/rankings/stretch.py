"""Linear maps that stretch the scores along a few directions within each group of items."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.kernel import kernel


class Stretch(NamedTuple):
    """Multiplies how far a vector lies along each direction by a factor, and leaves the rest of it alone.

    Each part of the items has its own directions. A part with fewer than the others has zeros, and factors of 1.
    """

    items: Codes  # Part p has items[bounds[p]] up to items[bounds[p + 1]].
    bounds: Codes
    directions: Floats  # (len(items), n_directions)
    duals: Floats  # They measure how far a vector lies along the directions. Orthonormal directions are their own.
    factors: Floats  # (n_parts, n_directions)

    @property
    def inverse(self) -> "Stretch":
        return self._replace(factors=1 / self.factors)

    @property
    def transpose(self) -> "Stretch":
        return self._replace(directions=self.duals, duals=self.directions)

    def parts(self, matrix: Any) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield each part's rows, its directions, and along those a sparse matrix that links no two parts."""
        by_item = np.zeros((matrix.shape[0], self.directions.shape[1]))
        by_item[self.items] = self.directions
        product = (matrix @ by_item)[self.items]
        for rows in starmap(slice, pairwise(self.bounds)):
            size = self.directions[rows].any(axis=0).sum()
            yield rows, self.directions[rows, :size], self.directions[rows, :size].T @ product[rows, :size]


NO_STRETCH = Stretch(np.empty(0, np.int64), np.zeros(1, np.int64), *(np.empty((0, 0)) for _ in range(3)))


@kernel
def stretched(vector: Floats, stretch: Stretch) -> Floats:
    """Return a stretched copy of a vector that begins with the scores."""
    items, bounds, directions, duals, factors = stretch
    result = vector.copy()
    for part in range(len(factors)):
        start, stop = bounds[part], bounds[part + 1]
        own = np.empty(stop - start)
        for n in range(len(own)):
            own[n] = vector[items[start + n]]
        along = np.dot(own, duals[start:stop])
        for n in range(len(along)):
            along[n] *= factors[part, n] - 1
        moves = np.dot(directions[start:stop], along)
        for n in range(len(own)):
            result[items[start + n]] += moves[n]
    return result
