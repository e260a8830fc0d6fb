"""Linear changes of coordinates, after which a density is roughly a standard Normal.

Optimisers and samplers take long steps in such coordinates. A poor choice costs time, and never changes the answer.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as, split

Objective = Callable[[Floats], tuple[float, Floats]]  # Returns its value and its gradient.
Shapes = dict[str, tuple[int, ...]]

_MOST_JITTER = 0.3


class Target(Protocol):
    """A log density with its gradient, on one flat, unconstrained vector. Threads share it."""

    shapes: Shapes

    def __call__(self, vector: Floats) -> tuple[float, Floats]: ...
    def unconstrain(self, params: Params) -> Params: ...
    def constrain(self, vector: Floats) -> Params: ...


class Block(Protocol):
    """A square matrix R, of some variables, such that R R' is about their posterior covariance."""

    def forward(self, move: Params, result: Params) -> None:
        """Write R times a move into the result's arrays."""

    def backward(self, gradient: Params, result: Params) -> None:
        """Write R' times a gradient into them."""


class Whitening:
    """Such a matrix for a whole vector. Outside its blocks, it divides each entry by the root of its curvature."""

    def __init__(self, curvature: Floats, shapes: Shapes | None = None, blocks: Sequence[Block] = ()) -> None:
        self.sds, self._shapes, self._blocks = curvature**-0.5, shapes or {}, blocks

    @classmethod
    def of(cls, information: Params, shapes: Shapes, blocks: Sequence[Block] = ()) -> "Whitening":
        return cls(flatten_as(information, shapes), shapes, blocks)

    def forward(self, move: Floats) -> Floats:
        return self._applied(move, [block.forward for block in self._blocks])

    def backward(self, gradient: Floats) -> Floats:
        return self._applied(gradient, [block.backward for block in self._blocks])

    def _applied(self, vector: Floats, maps: list[Callable[[Params, Params], None]]) -> Floats:
        result = vector * self.sds
        if maps:
            given, found = split(vector, self._shapes), split(result, self._shapes)
            for apply in maps:
                apply(given, found)
        return result


class Dense:
    """The block of one small variable, from the whole of its curvature."""

    def __init__(self, name: str, curvature: Floats) -> None:
        self._name, self._matrix = name, inverse_root(curvature)

    def forward(self, move: Params, result: Params) -> None:
        result[self._name][:] = self._matrix @ move[self._name]

    def backward(self, gradient: Params, result: Params) -> None:
        result[self._name][:] = gradient[self._name] @ self._matrix


class Whitened:
    """A density as a function of the whitened move from some parameters."""

    def __init__(self, density: Target, origin: Params, whitening: Whitening) -> None:
        self._density, self._origin, self._whitening = density, flatten(density.unconstrain(origin)), whitening
        self.size = len(self._origin)

    def __call__(self, move: Floats) -> tuple[float, Floats]:
        value, gradient = self._density(self._origin + self._whitening.forward(move))
        return value, self._whitening.backward(gradient)

    def nearby(self, rng: np.random.Generator) -> Floats:
        """Return a random start. One that strays far, in sds or in logits, may fly into another mode."""
        return rng.uniform(-1, 1, self.size) * np.minimum(2, _MOST_JITTER / self._whitening.sds)

    def constrain(self, move: Floats) -> Params:
        """Return the parameters on their natural scale."""
        return self._density.constrain(self._origin + self._whitening.forward(move))


def inverse_root(curvatures: Floats) -> Floats:
    """Return R such that R R' is the inverse, for one matrix or a stack."""
    return np.linalg.inv(np.linalg.cholesky(curvatures)).swapaxes(-1, -2)
