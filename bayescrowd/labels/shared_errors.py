"""Shared errors: one layer, around any label model, between what the crowd perceives and the truth.

The model's own classes are those that the crowd perceives. With z for such a class and y for the true one::

    error_level        ~ Normal(0, 1.3)                     (how often this crowd is wrong together)
    error_bias[y]      ~ Normal(0, 1.8 * sqrt(1 - 1 / K))   (how far it overlooks each of the K classes)
    error_effect[z, y] ~ Normal(0, 0.8)
    shared_errors[z]   = softmax(log expected_errors[z] + error_level * (y != z) + error_bias + error_effect[z])
    truth[j]           ~ Categorical(perceived[j] @ shared_errors)

Gold is an observation of the truth. Votes say nothing of these variables, so without gold they keep their prior.
If gold was picked by its class, each row is weighted by ``gold_odds`` before it explains such gold.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from bayescrowd.core.graph import SMALLEST, normal
from bayescrowd.core.priors import Normal
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Dims, Floats, Params, Tensor, normalise, symmetric_confusion
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, check_amount, show

Matrix = tuple[tuple[float, ...], ...]

NAME, MATRIX = "shared_errors", ("perceived_label", "true_label")
VARIABLES: Dims = {"error_level": (), "error_bias": MATRIX[1:], "error_effect": MATRIX}
DIMS = VARIABLES | {NAME: MATRIX, "true_prevalence": MATRIX[1:], "true_accuracy": ("worker",)}
_LEVEL_SD, _BIAS_SD, _EFFECT_SD = 1.3, 1.8, 0.8  # benchmarks/coverage.py shows what these give on public sets.
_ODDS = ("odds_of_gold", "odds_of_picking")
_USUAL_ERRORS = 0.006  # Before any votes have been seen, as in a simulation.
_MOST_DRAWS, _LEAST_DRAWS, _MOST_NUMBERS, _TRANSITIONS = 1000, 20, 400_000, 5


def checked_errors(matrix: Any) -> Matrix | None:
    """Return a square matrix of positive shares as tuples, refusing anything else."""
    if matrix is None:
        return None
    try:
        values = np.asarray(matrix, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != values.shape[:1] * 2 or not values.size or not (values > 0).all() or np.isinf(values).any():
        raise DataError(f"expected_errors must be None or a square matrix of positive shares, not {show(matrix)}.")
    return tuple(map(tuple, values.tolist()))


def checked_odds(odds: Any) -> tuple[float, ...] | None:
    """Return a number for each class as a tuple, refusing anything else."""
    if odds is None:
        return None
    for value in (values := tuple(odds) if np.ndim(odds) == 1 else (None,)):
        check_amount("each of gold_odds", value)
    return tuple(map(float, values))


class Layer:
    """The layer's arithmetic on one set of votes. Its variables may have a leading axis of draws."""

    def __init__(self, model: Any, votes: Votes) -> None:
        self._model, self._votes, n_classes = model, votes, votes.n_classes
        expected = model.expected_errors or symmetric_confusion(np.array([1 - _USUAL_ERRORS]), n_classes)[0]
        odds = np.array(model.gold_odds or np.ones(n_classes))
        for name, size in (("expected_errors", len(expected)), ("gold_odds", len(odds))):
            if size != n_classes:
                raise DataError(f"{name} is for {size} classes, but the votes have {n_classes}; leave it out.")
        self._log_expected, self._is_error = np.log(expected), 1 - np.eye(n_classes)
        sds = _LEVEL_SD, _BIAS_SD * np.sqrt(1 - 1 / max(n_classes, 2)), _EFFECT_SD
        self._sds = dict(zip(VARIABLES, sds, strict=True))
        self.priors = {name: Normal(np.zeros((n_classes,) * len(DIMS[name])), sd) for name, sd in self._sds.items()}
        # Gold of a class that had no chance of being picked says nothing of the layer.
        self.gold = np.flatnonzero(votes.is_random_gold | (votes.is_gold & (odds[votes.gold_codes] > 0)))
        self._known = np.eye(n_classes)[votes.gold_codes[self.gold]]
        self._odds = np.where(votes.is_random_gold[self.gold, None], 1.0, odds)

    @cached_property
    def sharpness(self) -> Floats:
        """The power to which each task's class probabilities are raised, as a column."""
        return self._model.sharpness(self._votes)[:, None]

    def define(self, log_terms: Tensor, shares: tuple[Tensor, Tensor], confusion: Tensor) -> Tensor:
        """Add the layer to the PyMC model, and return the log probability of each task's gold given its votes."""
        pm = import_pymc()
        level, bias, effect = (normal(name, 0, sd, dims=DIMS[name]) for name, sd in self._sds.items())
        logits = pm.Data("log_expected_errors", self._log_expected, dims=MATRIX) + level * self._is_error
        matrix = pm.Deterministic(NAME, pm.math.softmax(logits + bias + effect, axis=-1), dims=MATRIX)
        for name, value in of_truth(matrix, *shares, confusion).items():
            pm.Deterministic(name, value, dims=DIMS[name])
        sharpness = pm.Data("sharpness", self.sharpness[:, 0], dims="task")
        odds = np.ones((2, self._votes.n_tasks, self._votes.n_classes))
        odds[:, self.gold] = self._odds * self._known, self._odds
        of_gold, of_any = (pm.Data(name, x, dims=("task", "label")) for name, x in zip(_ODDS, odds, strict=True))
        chances = (of_gold @ matrix.T) / (of_any @ matrix.T)
        return pm.math.log((pm.math.softmax(sharpness[:, None] * log_terms, axis=-1) * chances).sum(axis=-1))

    def matrix(self, params: Params) -> Floats:
        """Return the probability of each true class, in a row for each perceived one."""
        level, bias, effect = (params[name] for name in VARIABLES)
        logits = self._log_expected + level[..., None, None] * self._is_error + bias[..., None, :] + effect
        return softmax(logits, axis=-1)

    def perceived(self, probabilities: Floats, scale: float = 1.0) -> Floats:
        """Return the model's class probabilities, with the votes discounted ``scale`` times as far as it asks."""
        if (self.sharpness == 1).all():
            return probabilities
        return normalise(probabilities ** (self.sharpness if scale == 1 else self.sharpness**scale))

    def truth(self, perceived: Floats, matrix: Floats) -> Floats:
        """Return the probabilities of each task's true class."""
        truth, votes = perceived @ matrix, self._votes
        truth[votes.is_gold] = np.eye(votes.n_classes)[votes.gold_codes[votes.is_gold]]
        return truth

    def of_gold(self, params: Params, perceived: Floats) -> tuple[Floats, Floats, Params]:
        """Return the log probability of each gold label, the perceived classes in its light, and the sum's gradient.

        ``perceived`` has a row for each gold task.
        """
        matrix = self.matrix(params)
        joint = perceived * self.chances(matrix) + SMALLEST
        informed = joint / (total := joint.sum(axis=-1, keepdims=True))
        return np.log(total[..., 0]), informed, self.gradient(informed, matrix)

    def chances(self, matrix: Floats) -> Floats:
        """Return the probability of each gold label, were each class perceived."""
        return (self._odds * self._known) @ matrix.swapaxes(-1, -2) / (self._odds @ matrix.swapaxes(-1, -2))

    def gradient(self, weights: Floats, matrix: Floats) -> Params:
        """Return the gradient of the weighted sum of the logs of those chances."""
        expected = matrix * ((weights / (self._odds @ matrix.swapaxes(-1, -2))).swapaxes(-1, -2) @ self._odds)
        surplus = weights.swapaxes(-1, -2) @ self._known - expected
        by_level = np.asarray((surplus * self._is_error).sum(axis=(-2, -1)))
        return dict(zip(VARIABLES, (by_level, surplus.sum(axis=-2), surplus), strict=True))

    def curvature(self, perceived: Floats) -> Params:
        """Return a rough diagonal of the gold's information."""
        counts = perceived.T @ self._known
        variances = counts * (1 - normalise(counts))
        return dict(zip(VARIABLES, (np.asarray(np.trace(variances)), variances.sum(axis=0), variances), strict=True))

    def redrawn(self, params: Params, perceived: Floats, rng: np.random.Generator) -> Params:
        """Return the variables after a step of Hamiltonian Monte Carlo that leaves their posterior unchanged.

        The prior's part of the motion is a rotation, and is exact (Shahbaba et al., 2014). So a quarter turn is a fresh
        draw where there is no gold, and the number of steps depends on the amount of gold alone.
        """
        first = {name: params[name] / sd for name, sd in self._sds.items()}
        position = dict(first)
        momentum: Params = {name: np.asarray(rng.standard_normal(x.shape)) for name, x in first.items()}
        if not len(self.gold):
            return {name: momentum[name] * sd for name, sd in self._sds.items()}
        n_steps = int(np.ceil(np.sqrt(len(self.gold) * sum(sd**2 for sd in self._sds.values()))))
        angle, draw_axes = rng.uniform(0.4, 0.6) * np.pi / n_steps, first["error_level"].shape

        def kick(size: float) -> Floats:
            """Push the momentum along the likelihood's gradient, and return the log-likelihood."""
            values, _, gradient = self.of_gold({name: position[name] * sd for name, sd in self._sds.items()}, perceived)
            momentum.update({name: momentum[name] + size * sd * gradient[name] for name, sd in self._sds.items()})
            return values.sum(axis=-1)

        def squares() -> Floats:
            return np.sum([(x**2).reshape(*draw_axes, -1).sum(-1) for x in (*position.values(), *momentum.values())], 0)

        before = squares() / 2 - kick(angle / 2)
        for step in range(1, n_steps + 1):
            for name in VARIABLES:
                turned = (position[name] + 1j * momentum[name]) * np.exp(-1j * angle)
                position[name], momentum[name] = turned.real, turned.imag
            log_likelihood = kick(angle / 2 if step == n_steps else angle)
        accepted = np.log(rng.random(draw_axes)) < before - squares() / 2 + log_likelihood
        return {name: np.where(accepted.T, position[name].T, first[name].T).T * sd for name, sd in self._sds.items()}

    def draws(self, mode: Params, perceived: Floats) -> Floats:
        """Return draws of the matrix given what is perceived on the gold tasks, each the end of a short chain."""
        size = self._is_error.size + perceived.size
        n_draws, rng = int(np.clip(_MOST_NUMBERS // size, _LEAST_DRAWS, _MOST_DRAWS)), np.random.default_rng(0)
        params = {name: np.repeat(mode[name][None], n_draws, axis=0) for name in VARIABLES}
        for _ in range(_TRANSITIONS if len(self.gold) else 1):
            params = self.redrawn(params, perceived, rng)
        return self.matrix(params)


def of_truth(matrix: Tensor, overall: Tensor, by_worker: Tensor, confusion: Tensor) -> dict[str, Tensor]:
    """Return the true class shares and the workers' accuracy against the truth, as arrays or in a graph.

    They follow from the perceived shares among all tasks, and among each worker's.
    """
    accuracy = ((confusion * matrix).sum(axis=-1) * by_worker).sum(axis=-1)
    return {"true_prevalence": (overall[:, None] * matrix).sum(axis=0), "true_accuracy": accuracy}
