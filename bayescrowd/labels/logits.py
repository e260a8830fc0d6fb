"""Patterns in the logits of a confusion matrix, which has a row a true class and a column a given label."""

import numpy as np

from bayescrowd.support.arrays import Floats, normalise


def expected_logits(accuracy: float, n_classes: int, ordinal: bool) -> Floats:
    """Return the logs of a confusion matrix with this accuracy. On a scale, errors halve with each level."""
    distance = _distances(n_classes)
    errors = normalise(np.sign(distance) * (0.5**distance if ordinal else 1.0))
    return np.log(np.where(distance == 0, accuracy, (1 - accuracy) * errors))


def skill_pattern(n_classes: int, ordinal: bool) -> Floats:
    """Return what one unit of skill does to a matrix: it makes errors rarer, and on a scale far errors most."""
    distance = _distances(n_classes)
    return -np.sqrt(distance if ordinal else np.sign(distance))


def _distances(n_classes: int) -> Floats:
    return np.abs(np.subtract.outer(np.arange(n_classes), np.arange(n_classes))).astype(float)
