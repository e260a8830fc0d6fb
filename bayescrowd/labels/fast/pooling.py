"""Whitening for logits that are sums of a shared matrix, some patterns, and each worker's own matrix.

The votes pin down only the sum, so one term can move only if the others move against it. Were the true classes known,
a row of logits with expected counts e would have the curvature ``diag(e) - e e' / sum(e)``. Block elimination factors
the whole of that exactly, in time that is linear in the workers.
"""

from collections.abc import Mapping

import numpy as np

from bayescrowd.core.priors import Normal
from bayescrowd.inference.coordinates import Block, inverse_root
from bayescrowd.support.arrays import Floats, Params, add_times, dot, row_sums
from bayescrowd.support.kernel import kernel

_MOST_CLASSES = 20  # The factor for the shared matrix has their fourth power of entries.
_MOST_NUMBERS = 30_000_000  # In the factor that ties the workers to it. Beyond either limit, a diagonal must do.
_SHARED, _OWN = "shared_effect", "worker_effect"
_SOME = 1e-9  # Votes, so that no row is empty.


# For each row of logits a matrix ``diag(diagonal) + left right'``, as those three. Numba is slow to take named tuples.
_RowMatrices = tuple[Floats, Floats, Floats]
# The patterns; the root for the shared matrix; each worker's root given that, transposed; how far the worker's weights
# follow the shared matrix; and how far the own matrices move against the other terms.
_Factors = tuple[Floats, Floats, Floats, Floats, _RowMatrices]


def pooled(counts: Floats, skill: Floats, own: Floats | None, priors: Mapping[str, Normal]) -> list[Block]:
    """Return the block of the crowd's effects, given the patterns of ``skill`` and, unless free, of ``own`` effects."""
    n_classes = counts.shape[-1]
    if n_classes > _MOST_CLASSES or counts.size * (1 + n_classes + (0 if own is None else len(own))) > _MOST_NUMBERS:
        return []
    patterns = {"skill": skill.reshape(1, -1), "bias": np.tile(np.eye(n_classes), n_classes)}
    return [_Pooled(counts + _SOME, patterns if own is None else patterns | {_OWN: own}, priors)]


class Rows:
    """The block of a variable whose rows are logits with these expected counts, under a Normal prior."""

    def __init__(self, name: str, counts: Floats, precision: float) -> None:
        counts = counts.reshape(-1, counts.shape[-1]) + _SOME
        sds, n_votes = (counts + precision) ** -0.5, row_sums(counts)[:, None]
        self._name, self.shares = name, counts * sds**2  # Of each entry's precision, that comes from the votes.
        root = np.sqrt(precision * row_sums(self.shares)[:, None] / n_votes)
        self._matrices = sds, self.shares / (root * (1 + root) * n_votes), counts * sds

    def forward(self, move: Params, result: Params) -> None:
        _times(self._matrices, move[self._name], result[self._name])

    def backward(self, gradient: Params, result: Params) -> None:
        sds, left, right = self._matrices
        _times((sds, right, left), gradient[self._name], result[self._name])


class _Pooled:
    """The block of the shared matrix, of the weights of each worker's ``patterns``, and of any free own matrices."""

    def __init__(self, counts: Floats, patterns: Params, priors: Mapping[str, Normal]) -> None:
        (n_workers, n_classes, _), self._names = counts.shape, list(patterns)
        self._own = None if _OWN in patterns else Rows(_OWN, counts, priors[_OWN].precision)
        # Own matrices give way to the other terms, for which the votes then count less.
        shares = self._own.shares if self._own else np.zeros((0, n_classes))
        counts = shares * priors[_OWN].precision if self._own else counts.reshape(-1, n_classes)
        curvature, stacked = _softmax_curvature(counts), np.vstack(list(patterns.values()))

        forces = np.empty((len(stacked), n_workers, n_classes**2))
        for pattern, force in zip(stacked, forces, strict=True):
            _times(curvature, np.tile(pattern, n_workers), force)
        prior = np.concatenate([np.full(len(x), priors[name].precision) for name, x in patterns.items()])
        of_weights = inverse_root((forces @ stacked.T).swapaxes(0, 1) + np.diag(prior)).swapaxes(1, 2)
        flat = (coupling := of_weights @ forces.swapaxes(0, 1)).reshape(-1, n_classes**2)

        _, left, right = (x.reshape(n_workers, n_classes, n_classes) for x in curvature)
        by_row = np.einsum("cd,ckl->ckdl", np.eye(n_classes), left.transpose(1, 2, 0) @ right.transpose(1, 0, 2))
        of_shared = by_row.reshape(n_classes**2, -1) + np.diag(left.sum(axis=0).ravel() + priors[_SHARED].precision)
        root = inverse_root(of_shared - flat.T @ flat)
        self._factors = (
            stacked,
            root.copy(),
            of_weights.copy(),
            np.ascontiguousarray(coupling),
            _softmax_curvature(shares),
        )

    def forward(self, move: Params, result: Params) -> None:
        if self._own:
            self._own.forward(move, result)
        self._store(*_forward(self._factors, move[_SHARED], self._weights(move), result[_OWN]), result)

    def backward(self, gradient: Params, result: Params) -> None:
        if self._own:
            self._own.backward(gradient, result)
        self._store(*_backward(self._factors, gradient[_SHARED], self._weights(gradient), gradient[_OWN]), result)

    def _weights(self, values: Params) -> Floats:
        return np.concatenate([values[name].reshape(len(values[name]), -1) for name in self._names], axis=1)

    def _store(self, shared: Floats, weights: Floats, result: Params) -> None:
        result[_SHARED].flat = shared
        for name in self._names:
            rows = result[name].reshape(len(weights), -1)
            rows[:], weights = weights[:, : rows.shape[1]], weights[:, rows.shape[1] :]


def _softmax_curvature(counts: Floats) -> _RowMatrices:
    return counts, counts, counts / -row_sums(counts)[:, None]


@kernel
def _forward(factors: _Factors, of_shared: Floats, of_weights: Floats, own: Floats) -> tuple[Floats, Floats]:
    """Return the moves of the shared matrix and of the weights, and make the own matrices give way."""
    patterns, shared_root, roots, coupling, giving_way = factors
    shared, weights = (
        np.array([dot(shared_root[n], of_shared.ravel()) for n in range(len(shared_root))]),
        np.zeros(of_weights.shape),
    )
    logits = np.empty((len(weights), len(shared)))
    for w in range(len(weights)):
        for j in range(len(patterns)):
            add_times(weights[w], of_weights[w, j] - dot(coupling[w, j], shared), roots[w, j])
        for entry in range(len(shared)):
            logits[w, entry] = shared[entry]
        for j in range(len(patterns)):
            add_times(logits[w], weights[w, j], patterns[j])
    if len(giving_way[0]):
        add_times(own.reshape(-1), -1.0, _times(giving_way, logits, logits).reshape(-1))
    return shared, weights


@kernel
def _backward(factors: _Factors, by_shared: Floats, by_weight: Floats, by_own: Floats) -> tuple[Floats, Floats]:
    """The transpose of `_forward`. It overwrites ``by_weight``."""
    patterns, shared_root, roots, coupling, giving_way = factors
    by_logit, weights = by_shared.flatten(), np.empty(by_weight.shape)
    against, shared = np.zeros((len(weights), len(by_logit))), np.zeros(len(by_logit))
    if len(giving_way[0]):
        _times(giving_way, by_own, against)
    for w in range(len(weights)):
        add_times(by_logit, -1.0, against[w])
        for j in range(len(patterns)):
            by_weight[w, j] -= dot(against[w], patterns[j])
        for j in range(len(patterns)):
            weights[w, j] = dot(roots[w, j], by_weight[w])
            add_times(by_logit, -weights[w, j], coupling[w, j])
    for entry in range(len(shared)):
        add_times(shared, by_logit[entry], shared_root[entry])
    return shared, weights


@kernel
def _times(matrices: _RowMatrices, logits: Floats, result: Floats) -> Floats:
    """Write and return the product of `_RowMatrices` with some rows of logits."""
    diagonal, left, right = matrices
    rows, products = logits.reshape(diagonal.shape), result.reshape(diagonal.shape)
    n_rows, n_classes = len(rows), diagonal.shape[1]
    for row in range(n_rows):
        along = 0.0
        for k in range(n_classes):
            along += right[row, k] * rows[row, k]
        for k in range(n_classes):
            products[row, k] = diagonal[row, k] * rows[row, k] + left[row, k] * along
    return result
