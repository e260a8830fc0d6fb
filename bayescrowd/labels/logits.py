"""Patterns in the logits of a confusion matrix, which has a row a true class and a column a given label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayescrowd.support.arrays import Floats, Tensor, normalise

MATRIX = ("true_label", "given_label")


def expected_logits(accuracy: float, n_classes: int, ordinal: bool) -> Floats:
    """Return the logs of a confusion matrix with this accuracy. On a scale, errors halve with each level."""
    distance = _distances(n_classes)
    errors = normalise(np.sign(distance) * (0.5**distance if ordinal else 1.0))
    return np.log(np.where(distance == 0, accuracy, (1 - accuracy) * errors))


def skill_pattern(n_classes: int, ordinal: bool) -> Floats:
    """Return what one unit of skill does to a matrix: it makes errors rarer, and on a scale far errors most."""
    distance = _distances(n_classes)
    return -np.sqrt(distance if ordinal else np.sign(distance))


def leanings(classes: pd.Index, ordinal: bool) -> pd.DataFrame:
    """Return what one unit of each leaning adds to the labels' logits: to each label or, on a scale, to higher ones."""
    names, basis = list(map(str, classes)), np.eye(len(classes))
    if len(classes) == 2 or ordinal:
        names, basis = names[1:] if len(classes) == 2 else ["higher labels"], np.arange(len(classes), dtype=float)[None]
    return pd.DataFrame(basis - basis.mean(axis=1, keepdims=True), pd.Index(names, name="leaning", dtype=object))


def ordinal_basis(n_classes: int) -> Floats:
    """Return the regions of Table 1, with shape (threshold, true side, given side, true class, given label)."""
    above = np.arange(n_classes) >= np.arange(1, n_classes)[:, None]
    sides = np.stack([~above, above], axis=1).astype(float)
    return np.einsum("sac,sbk->sabck", sides, sides)


@dataclass(frozen=True)
class Form:
    """An MMCE effect: a matrix (equation 5), regions by threshold (equation 11), or one row for all classes (6)."""

    kind: Literal["matrix", "ordinal", "vector"]
    n_classes: int

    @property
    def dims(self) -> tuple[str, ...]:
        return {"matrix": MATRIX, "ordinal": ("threshold", "true_side", "given_side"), "vector": MATRIX[1:]}[self.kind]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one worker's or one task's effect."""
        n = self.n_classes
        return {"matrix": (n, n), "ordinal": (n - 1, 2, 2), "vector": (n,)}[self.kind]

    @property
    def overlap(self) -> int:
        """How many entries of an effect add to one logit."""
        return self.n_classes - 1 if self.kind == "ordinal" else 1

    def matrices(self, effects: Tensor) -> Tensor:
        """Return the matrices that a stack of effects stands for, as arrays or in a graph."""
        if self.kind == "matrix":
            return effects
        flat = effects.reshape((effects.shape[0], len(self.basis)))
        return (flat @ self.basis).reshape((effects.shape[0], self.n_classes, self.n_classes))

    def sums(self, matrices: Floats) -> Floats:
        """Return the sum over each region of a stack of matrices: the transpose of `matrices`."""
        if self.kind == "matrix":
            return matrices
        return (matrices.reshape(len(matrices), -1) @ self.basis.T).reshape(len(matrices), *self.shape)

    @cached_property
    def basis(self) -> Floats:
        """The matrix, flat, that each entry of an effect adds. A free matrix needs none."""
        if self.kind == "vector":
            return np.tile(np.eye(self.n_classes), self.n_classes)
        return ordinal_basis(self.n_classes).reshape(-1, self.n_classes**2)


def _distances(n_classes: int) -> Floats:
    return np.abs(np.subtract.outer(np.arange(n_classes), np.arange(n_classes))).astype(float)
