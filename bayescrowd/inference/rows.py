"""Coordinates in which a row of logits has an entry for its mean.

A constant added to a row changes no probability. So for a busy worker the mean is far less certain than the rest,
which NUTS can only allow for if the mean has an axis of its own.
"""

import math
from collections.abc import Collection
from itertools import accumulate

import numpy as np

from bayescrowd.inference.nuts import Target
from bayescrowd.support.arrays import Codes, Floats, Params, flatten, split
from bayescrowd.support.kernel import kernel


class Reflected:
    """A density with the rows of some variables reflected, so that their means lie along the first axis.

    A reflection is its own inverse and its own transpose, and has no Jacobian.
    """

    def __init__(self, density: Target, names: Collection[str]) -> None:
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
