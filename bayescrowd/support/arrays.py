"""Array types, and the arithmetic and random draws that every model needs."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.support.errors import check_count
from bayescrowd.support.kernel import kernel

Floats = NDArray[np.float64]
Codes = NDArray[np.signedinteger[Any]]
Params = dict[str, Floats]
Dims = dict[str, tuple[str, ...]]  # The names of each variable's axes.
Tensor = Any  # A variable of a PyMC graph.


def generator(seed: int | None) -> np.random.Generator:
    """Return the one generator that a call draws from; ``None`` asks for fresh entropy."""
    if seed is not None:
        check_count("seed", seed, least=0)
    return np.random.default_rng(seed)


def normalise(weights: Floats) -> Floats:
    """Scale the last axis to sum to one. A row without any weight becomes uniform."""
    total = weights.sum(axis=-1, keepdims=True)
    return np.divide(weights, total, out=np.full(weights.shape, 1 / weights.shape[-1]), where=total > 0)


def logs(probabilities: Floats) -> Floats:
    """Return the logs of probabilities, which may be 0."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def log_mean(logs: Iterable[Floats]) -> Floats:
    """Return the log of the mean of some arrays' exponentials, holding only one at a time."""
    total, count = np.array(-np.inf), 0
    for each in logs:
        total, count = np.logaddexp(total, each), count + 1
    return total - np.log(count)


def sums(rows: Floats, groups: Codes, n_groups: int = 0) -> Floats:
    """Return the sum of the rows in each group."""
    return np.stack([np.bincount(groups, column, n_groups) for column in rows.T], axis=1)


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    """Return a mask of each row's most probable entries, so that rounding decides no tie."""
    return probabilities >= probabilities.max(axis=1, keepdims=True) - 1e-12


def symmetric_confusion(accuracy: Tensor, n_classes: int) -> Tensor:
    """Return for each accuracy, in an array or in a graph, the confusion matrix that spreads its errors evenly."""
    right, same = accuracy[:, None, None], np.eye(n_classes)
    return right * same + (1 - right) / max(n_classes - 1, 1) * (1 - same)


def flatten(arrays: Params) -> Floats:
    """Return named arrays as one vector."""
    return np.concatenate([array.ravel() for array in arrays.values()] or [np.empty(0)])


def flatten_as(arrays: Params, shapes: dict[str, tuple[int, ...]]) -> Floats:
    """Return the named arrays as one vector, each cut or repeated to its shape. A constraint costs a coordinate."""
    return flatten({name: np.resize(arrays[name], shape) for name, shape in shapes.items()})


def split(vector: Floats, shapes: dict[str, tuple[int, ...]]) -> Params:
    """Return a vector as named arrays; the inverse of `flatten`."""
    arrays, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + math.prod(shape)
        arrays[name] = vector[start:end].reshape(shape)
    return arrays


def draw_dirichlet(concentration: Floats, rng: np.random.Generator) -> Floats:
    """Draw one probability vector for each row of concentrations."""
    weights = rng.standard_gamma(concentration)
    return weights / np.einsum("...k->...", weights)[..., None]  # The method sum is slow on short rows.


def draw_categorical(probabilities: Floats, rng: np.random.Generator) -> Codes:
    """Draw one class for each row of probabilities."""
    return _invert_cdf(np.ascontiguousarray(probabilities), rng.random(len(probabilities)))


@kernel
def _invert_cdf(probabilities: Floats, uniforms: Floats) -> Codes:
    n_rows, n_classes = probabilities.shape
    classes = np.zeros(n_rows, np.int32)
    for row in range(n_rows):
        cumulative = 0.0
        for k in range(n_classes - 1):
            cumulative += probabilities[row, k]
            classes[row] += cumulative <= uniforms[row]
    return classes
