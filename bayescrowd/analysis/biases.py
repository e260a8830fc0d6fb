"""A logistic regression on decided comparisons, in which each judge w has coefficients of their own::

    quality[i, t] = score[i] + offset[i, t]           (of item i on task t; the offsets' sd is learned)
    logit P(left) = sharpness[w] * (quality[left, t] - quality[right, t]) + predictors @ bias[w]

Without the sharpness, a discerning judge who is also the best system would seem to favour itself, and so would a
careless one who is the worst. The offsets let the other judges' verdicts on each task show how sharp a judge is.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import expit, log_expit

from bayescrowd.core.ids import number_rows
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import plural

_SCORE_SD, _SHARPNESS_SD, _BIAS_SD = 2.0, 0.7, 3.0
_HOLD = 1e4  # The precision that holds the mean sharpness at 1.
_SHARED = 3  # With fewer votes on an item and a task, an offset would only fit noise.
_MOST_STEPS, _LEAST_RISE, _SETTLED = 200, 1e-4, 0.01


class Decided(NamedTuple):
    """Comparisons that have a winner, by row."""

    left: Codes
    right: Codes
    judge: Codes
    task: Codes  # -1 if it is not known.
    wins: Floats  # Of the left item.
    losses: Floats
    predictors: Floats


def biases(rows: Decided, n_items: int, n_judges: int) -> tuple[Floats, Floats]:
    """Return the biases and their sds, by judge and predictor. An sd is the Laplace one, or the sandwich if larger."""
    memory.require(32 * n_items**2, f"an audit of {plural(n_items, 'item')}", "Audit the commonest items alone.")
    # A predictor of 0 and 1 keeps its unit, however seldom it is 1.
    scales = np.sqrt((rows.predictors**2).sum(axis=0) / (rows.predictors != 0).sum(axis=0).clip(1))
    scales[scales == 0] = 1
    regression = _Regression(rows._replace(predictors=rows.predictors / scales), n_items, n_judges)
    vector, factors, gradients = regression.mode()
    wanted = regression.of_judges[:, 1:].ravel()
    inverse = factors.solve(scipy.sparse.eye_array(len(vector), format="csc")[:, wanted].toarray())
    variances = inverse[wanted, np.arange(len(wanted))]
    if (n_tasks := len(np.unique(rows.task[on_task := np.flatnonzero(rows.task >= 0)]))) > 1:
        shape = rows.task.max() + 1, len(rows.task)
        by_task = scipy.sparse.csr_array((np.ones(len(on_task)), (rows.task[on_task], on_task)), shape) @ gradients
        variances = np.maximum(variances, ((by_task @ inverse) ** 2).sum(axis=0) * n_tasks / (n_tasks - 1))
    return vector[wanted].reshape(n_judges, -1) / scales, np.sqrt(variances).reshape(n_judges, -1) / scales


class _Regression:
    """Its vector holds the scores, each judge's sharpness and biases, and then any offsets."""

    def __init__(self, rows: Decided, n_items: int, n_judges: int) -> None:
        self._rows, width, n_votes = rows, 1 + rows.predictors.shape[1], rows.wins + rows.losses
        self.of_judges = n_items + np.arange(n_judges * width).reshape(n_judges, width)
        sides, self._n_fixed = np.column_stack([rows.left, rows.right]), n_items + self.of_judges.size
        cells = number_rows(np.repeat(rows.task + 1, 2), sides.ravel())[0].reshape(-1, 2)
        sizes, has_task = np.bincount(cells.ravel(), n_votes.repeat(2)), (rows.task >= 0)[:, None]
        self._places, self._signs = sides, np.tile([1.0, -1.0], (len(sides), 1))
        if has_task.any() and np.average(sizes[cells[:, 0]], weights=n_votes * has_task[:, 0]) >= _SHARED:
            self._places = np.hstack([sides, self._n_fixed + cells])
            self._signs = np.hstack([self._signs, self._signs * has_task])
        self._mean, self._precision, self._shares = np.zeros((3, max(self._places.max() + 1, self._n_fixed)))
        self._mean[self.of_judges[:, 0]] = 1
        self._shares[self.of_judges[:, 0]] = np.bincount(rows.judge, n_votes, n_judges) / n_votes.sum()
        self._precision[:n_items], self._precision[self._n_fixed :] = _SCORE_SD**-2, 1.0
        self._precision[self.of_judges] = np.append(_SHARPNESS_SD, np.full(width - 1, _BIAS_SD)) ** -2

    def mode(self) -> tuple[Floats, Any, Any]:
        """Return the mode by Fisher scoring, the factors of the information there, and each row's gradient.

        The offsets' sd follows by MacKay's rule. Each sharpness pays for the doubt about the offsets, as if they were
        integrated out. Otherwise the mode would give one judge all the sharpness, and fit the offsets to its noise.
        """
        from scipy.sparse.linalg import splu

        rows, vector, offsets = self._rows, self._mean, slice(self._n_fixed, None)
        held = (shares := scipy.sparse.csr_array(self._shares[None])).T @ shares * _HOLD
        for _ in range(_MOST_STEPS):
            logits, jacobian = self._at(vector)
            expected = (rows.wins + rows.losses) * expit(logits)
            weights, residuals = expected * expit(-logits), rows.wins - expected
            of_votes = jacobian.T @ (jacobian * weights[:, None])
            doubt = (self._signs**2 / (of_votes.diagonal() + self._precision)[self._places])[:, 2:].sum(axis=1)
            cost = np.bincount(self.of_judges[rows.judge, 0], weights * doubt, len(vector))
            factors = splu((of_votes + held + scipy.sparse.diags_array(self._precision)).tocsc())
            pull = self._precision * (vector - self._mean) + held @ (vector - self._mean) + cost * vector
            step, height = factors.solve(jacobian.T @ residuals - pull), self._height(vector, cost)
            while (rise := self._height(vector + step, cost) - height) < -_LEAST_RISE:
                step /= 2
            vector, before, known = vector + step, self._precision[offsets].copy(), of_votes.diagonal()[offsets]
            self._precision[offsets] = (1 + (known / (known + before)).sum()) / (0.1 + (vector[offsets] ** 2).sum())
            if rise < _LEAST_RISE * max(len(before), 1) and np.allclose(self._precision[offsets], before, _SETTLED):
                break
        return vector, factors, jacobian * residuals[:, None]

    def _height(self, vector: Floats, cost: Floats) -> float:
        rows, logits, deviations = self._rows, self._at(vector)[0], vector - self._mean
        penalty = self._precision @ deviations**2 + _HOLD * (self._shares @ deviations) ** 2 + cost @ vector**2
        return float(rows.wins @ log_expit(logits) + rows.losses @ log_expit(-logits) - penalty / 2)

    def _at(self, vector: Floats) -> tuple[Floats, Any]:
        """Return each row's log odds, and their derivatives."""
        own = self.of_judges[self._rows.judge]
        by_own = np.column_stack([(self._signs * vector[self._places]).sum(axis=1), self._rows.predictors])
        slopes, places = np.hstack([self._signs * vector[own[:, :1]], by_own]), np.hstack([self._places, own])
        entries = slopes.ravel(), places.ravel(), np.arange(0, places.size + 1, places.shape[1])
        return (by_own * vector[own]).sum(axis=1), scipy.sparse.csr_array(entries, (len(own), len(vector)))
