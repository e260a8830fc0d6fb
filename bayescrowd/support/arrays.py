"""Array types, and the arithmetic and random draws that every model needs."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.support.errors import check_count
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, load, spread, store, total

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
    total = row_sums(weights)[..., None]
    if (total > 0).all():
        return weights / total
    return np.divide(weights, total, out=np.full(weights.shape, 1 / weights.shape[-1]), where=total > 0)


def row_sums(rows: np.ndarray) -> Floats:
    """Return ``rows.sum(axis=-1)``, which is slow on short rows."""
    return np.einsum("...k->...", rows, dtype=float)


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
    totals = np.zeros((max(n_groups, int(groups.max(initial=-1)) + 1), rows.shape[1]))
    # Arrays of any other type, even read-only ones, would each cost a compilation.
    _add_rows(totals, groups.astype(np.int64), np.require(rows, float, ["C", "W"]))
    return totals


def crossed(rows: Codes, columns: Codes, weights: np.ndarray | None, shape: tuple[int, int]) -> Floats:
    """Return a table of how often each row and column go together, or of the sums of their weights."""
    table, given = np.zeros(shape), np.empty(0) if weights is None else np.require(weights, float, ["C", "W"])
    _add_crossed(table, np.require(rows, np.int32, ["C", "W"]), np.require(columns, np.int32, ["C", "W"]), given)
    return table


@kernel
def _add_crossed(table: Floats, rows: Codes, columns: Codes, weights: Floats) -> None:
    for n in range(len(rows)):
        table[rows[n], columns[n]] += weights[n] if len(weights) else 1.0


@kernel
def dot(one: Floats, other: Floats) -> float:
    """Return the product of two vectors. BLAS would add in an order that depends on its number of threads."""
    sums = spread(0.0)
    for n in range(0, len(one), WIDTH):
        sums += load(one, n) * load(other, n)
    return total(sums)


@kernel
def add_times(target: Floats, factor: float, vector: Floats) -> None:
    for n in range(0, len(target), WIDTH):
        store(target, n, load(target, n) + factor * load(vector, n))


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    """Return a mask of each row's most probable entries, so that rounding decides no tie."""
    return probabilities >= np.take_along_axis(probabilities, probabilities.argmax(axis=1)[:, None], 1) - 1e-12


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
    return weights / row_sums(weights)[..., None]


def draw_categorical(probabilities: Floats, rng: np.random.Generator, rows: Codes | None = None) -> Codes:
    """Draw one class for each row of probabilities, or for each of the given ``rows``."""
    chosen = np.arange(len(probabilities)) if rows is None else rows.astype(np.int64)
    return _invert_cdf(np.ascontiguousarray(probabilities), chosen, rng.random(len(chosen)))


@kernel
def _add_rows(totals: Floats, groups: Codes, rows: Floats) -> None:
    for row, group in enumerate(groups):
        for column in range(rows.shape[1]):
            totals[group, column] += rows[row, column]


@kernel
def _invert_cdf(probabilities: Floats, rows: Codes, uniforms: Floats) -> Codes:
    classes = np.zeros(len(rows), np.int32)
    for n, row in enumerate(rows):
        cumulative, count = 0.0, 0
        for k in range(probabilities.shape[1] - 1):
            cumulative += probabilities[row, k]
            count += cumulative <= uniforms[n]
        classes[n] = count
    return classes
