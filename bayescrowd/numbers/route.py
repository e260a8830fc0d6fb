"""What every route of a model of numbers shares. Given the weights of the answers, the truth integrates out exactly."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from bayescrowd.core.row_route import RowRoute
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.scale import Scale
from bayescrowd.support.arrays import Dims, Floats, Params, log_mean, sums

WEIGHT, OF_TRUTH = "vote_weight", ("truth_bias", "truth_scale", "truth_precision")
EXACT = dict(zip(OF_TRUTH, (0.0, 1.0, 1e8), strict=True))  # Without shared errors, gold is what the crowd perceives.
REPORTED: Dims = {"value": ("task",), "value_sd": ("task",), "reliability": ("worker",), "unit": ("worker",)}
_NODES = np.linspace(-8, 8, 49)


class Habits(NamedTuple):
    """For each vote, its worker's."""

    bias: Any
    scale: Any
    noise: Any


def integrated(values: Any, bias: Any, scale: Any, precision: Any, by_task: Any, log: Any) -> tuple[Any, Any, Any]:
    """Return the mean and variance of what the crowd perceives on each task, and the log-likelihood of its answers.

    It serves arrays and graphs alike, given their own sum ``by_task`` and ``log``.
    """
    gaps, pulls = values - bias, precision * scale
    variance = 1 / (1 + by_task(pulls * scale))
    mean = variance * by_task(pulls * gaps)
    of_answers = by_task(log(precision / (2 * np.pi)) - precision * gaps**2)
    return mean, variance, (of_answers + mean**2 / variance + log(variance)) / 2


class NumberRoute(RowRoute):
    """Its arithmetic is on the model's standard scale, where the gold is one more worker's answers."""

    data: Numbers

    @abstractmethod
    def habits(self, params: Params) -> Habits: ...

    @cached_property
    def values(self) -> Floats:
        """The answers and then the gold."""
        return self.scale.at(self.tasks).forth(np.append(self.data.values, self.data.gold_values[self.data.is_gold]))

    @cached_property
    def scale(self) -> Scale:
        """Each task's standard scale."""
        return self.model.scale_by_task(self.data)

    @cached_property
    def tasks(self) -> np.ndarray:
        return np.append(self.data.task_codes, np.flatnonzero(self.data.is_gold))

    def perceived(self, params: Params) -> tuple[Floats, Floats, Floats]:
        """Return what `integrated` does."""
        bias, scale, noise = self.habits(params)
        rows, n_gold = (bias, scale, params[WEIGHT] / noise**2), len(self.tasks) - self.data.n_votes
        of_gold = (np.full(n_gold, (EXACT | params)[name]) for name in OF_TRUTH)
        bias, scale, precision = map(np.append, rows, of_gold) if n_gold else rows
        return integrated(self.values, bias, scale, precision, self._by_task, np.log)

    def of_truth(self, params: Params, rng: np.random.Generator | None) -> Params:
        """Return each task's true value, or with a generator a draw of it, and each worker's reliability.

        ``value_sd``, and the ``unit`` of a worker's bias and noise, are in the answers' units or in natural logs.
        """
        (mean, variance, _), data, given = self.perceived(params), self.data, EXACT | params
        bias, scale, precision = (given[name] for name in OF_TRUTH)
        truth, variance = bias + scale * mean, scale**2 * variance + 1 / precision
        if rng is not None:
            truth = rng.normal(truth, np.sqrt(variance))
        elif self.model.shared_errors:  # A mode leaves out the doubt about the line from the crowd to the truth.
            design, sds = np.column_stack([np.ones(len(mean)), mean]), self.model.truth_priors(data)[1]
            on_gold = design[data.is_gold].T / variance[data.is_gold] @ design[data.is_gold]
            variance = variance + (design @ np.linalg.inv(np.diag(sds**-2) + on_gold) * design).sum(axis=1)
        _, scales, noises = self.habits(params)
        concordance = np.arctan(scales / noises) / np.pi
        sizes, values = data.votes_by_worker().clip(1), self.scale.back(truth).clip(*self.model.ends)
        return {
            "value": np.where(data.is_gold, data.gold_values, values),
            "value_sd": np.where(data.is_gold, 0, np.sqrt(variance) * self.scale.spread),
            "reliability": 0.5 + np.bincount(data.worker_codes, concordance, data.n_workers) / sizes,
            "unit": self._units,
        }

    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Any]:
        """The answers are on new tasks, and may pass any bounds."""
        (bias, scale, noise), given, data = self.habits(params), EXACT | params, self.data
        perceived, weights = rng.standard_normal(data.n_tasks), self.draw_weights(rng)
        answers = rng.normal(bias + scale * perceived[data.task_codes], noise / np.sqrt(weights))
        truth = rng.normal(given["truth_bias"] + given["truth_scale"] * perceived, given["truth_precision"] ** -0.5)
        variables = self.reported(params | {WEIGHT: weights}, self.start()) | {"value": self.scale.back(truth)}
        return variables, self.scale.at(data.task_codes).back(answers)

    def draw_weights(self, rng: np.random.Generator) -> Floats:
        shape, size = self.model.weight_prior()
        return rng.gamma(shape, size, self.data.n_votes)

    def log_likelihood(self, params: Params) -> Floats:
        """Integrate out the weights, which leaves Student's t, and the truth by quadrature. Gold is left out."""
        (mean, variance, _), habits, data = self.perceived(params), self.habits(params), self.data
        nodes = mean[:, None] + np.sqrt(variance)[:, None] * _NODES
        by_node = self._student(data, Habits(*(x[:, None] for x in habits)), nodes[data.task_codes], 0)
        joint = sums(by_node, data.task_codes, data.n_tasks) - nodes**2 / 2
        return logsumexp(joint, axis=1) + np.log(np.sqrt(variance / (2 * np.pi)) * (_NODES[1] - _NODES[0]))

    def predictive(self, data: Numbers, draws: Sequence[Params]) -> Floats:
        """Each further answer is predicted by itself, by Student's t with the task's doubt added to its noise."""
        whole = type(self)(self.model, data, self.posterior)
        asked, known = (each.task_codes * np.int64(data.n_workers) + each.worker_codes for each in (data, self.data))

        def of_answers(params: Params) -> Floats:
            mean, variance, _ = (x[data.task_codes, None] for x in self.perceived(params))
            habits = whole.habits(params | {WEIGHT: np.ones(data.n_votes)})
            return self._student(data, Habits(*(x[:, None] for x in habits)), mean, variance)[:, 0]

        return np.bincount(data.task_codes, ~np.isin(asked, known) * log_mean(map(of_answers, draws)), data.n_tasks)

    def statistics(self, answers: np.ndarray) -> dict[str, float]:
        data, standard = self.data, self.model.scale.forth(np.maximum(answers, self.model.least))
        sizes = data.votes_by_task[data.task_codes]
        means = (np.bincount(data.task_codes, standard, data.n_tasks)[data.task_codes] / sizes)[sizes > 1]
        if len(gaps := standard[sizes > 1] - means) < 3 or not gaps.any():
            return {}
        low, middle, high = np.quantile(gaps, [0.05, 0.5, 0.95])
        sizes_by_level = [np.abs(gaps[half]).mean() for half in np.array_split(means.argsort(), 2)]
        return {
            "disagreement": float(np.median(np.abs(gaps))),
            "skew": (high + low - 2 * middle) / (high - low + 1e-12),
            "growth_of_noise": float(np.diff(np.log(np.add(sizes_by_level, 1e-12)))[0]),
        }

    def _student(self, data: Numbers, habits: Habits, perceived: Floats, variance: Any) -> Floats:
        """Return the log density of the answers as they were given, by vote and value of what is perceived."""
        (shape, size), scale = self.model.weight_prior(), self.scale.at(data.task_codes)
        standard = scale.forth(data.values)[:, None]
        widths = 2 * (habits.noise**2 / size + shape * habits.scale**2 * variance)
        squares = (standard - habits.bias - habits.scale * perceived) ** 2 / widths
        constant = gammaln(shape + 0.5) - gammaln(shape) + scale.log_slope(data.values)[:, None]
        return constant - np.log(np.pi * widths) / 2 - (shape + 0.5) * np.log1p(squares)

    @cached_property
    def _units(self) -> Floats:
        data = self.data
        totals = np.bincount(data.worker_codes, self.scale.spread[data.task_codes], data.n_workers)
        return np.where(totals > 0, totals / data.votes_by_worker().clip(1), self.model.scale.spread)

    def _by_task(self, values: Floats) -> Floats:
        return np.bincount(self.tasks, values, self.data.n_tasks)
