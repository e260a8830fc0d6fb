"""The forms that an MMCE effect can take, each a linear map to matrices of true class by given label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bayescrowd.core.graph import Tensor
from bayescrowd.support.arrays import Floats

Kind = Literal["matrix", "ordinal", "vector"]

DIMS = {
    "matrix": ("true_label", "given_label"),
    "ordinal": ("threshold", "true_side", "given_side"),
    "vector": ("given_label",),
}


def ordinal_basis(n_classes: int) -> Floats:
    """Return the regions of Table 1, with shape (threshold, true side, given side, true class, given label)."""
    above = np.arange(n_classes) >= np.arange(1, n_classes)[:, None]
    sides = np.stack([~above, above], axis=1).astype(float)
    return np.einsum("sac,sbk->sabck", sides, sides)


@dataclass(frozen=True)
class Form:
    """A free matrix (equation 5), four regions a threshold (equation 11), or one row for all classes (6)."""

    kind: Kind
    n_classes: int

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one worker's or one task's effect."""
        n = self.n_classes
        return {"matrix": (n, n), "ordinal": (n - 1, 2, 2), "vector": (n,)}[self.kind]

    def matrices(self, effects: Tensor) -> Tensor:
        """Return the matrices that a stack of effects stands for, as arrays or in a graph."""
        if self.kind == "matrix":
            return effects
        flat = effects.reshape((effects.shape[0], len(self._basis)))
        return (flat @ self._basis).reshape((effects.shape[0], self.n_classes, self.n_classes))

    def sums(self, matrices: Floats) -> Floats:
        """Return the sum over each region of a stack of matrices: the transpose of `matrices`."""
        if self.kind == "matrix":
            return matrices
        return (matrices.reshape(len(matrices), -1) @ self._basis.T).reshape(len(matrices), *self.shape)

    @cached_property
    def _basis(self) -> Floats:
        if self.kind == "vector":
            return np.tile(np.eye(self.n_classes), self.n_classes)
        return ordinal_basis(self.n_classes).reshape(-1, self.n_classes**2)
