"""NoisyNumbers by EM and by Gibbs sampling, which take the modes of the same conditionals, or draws from them."""

from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayescrowd.core.item_fit import components
from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices
from bayescrowd.inference.gibbs import GibbsSteps, run_gibbs
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Expectation
from bayescrowd.numbers.models.noisy_numbers import TAILS
from bayescrowd.numbers.route import OF_TRUTH, REPORTED, WEIGHT, Habits, NumberRoute
from bayescrowd.numbers.scale import task_medians
from bayescrowd.support.arrays import Dims, Floats, Params, generator

_OF_WORKERS = ("bias", "scale", "precision")
_MEDIAN_SQUARE = 0.455  # Of a standard Normal.
_LOG_PEAK = gammaln((TAILS + 1) / 2) - gammaln(TAILS / 2) - np.log(np.pi * TAILS) / 2
Rng = np.random.Generator | None


class _Priors(NamedTuple):
    """For each line: those of the workers, and then any of the truth."""

    means: Floats  # Of the bias and the scale, in two rows.
    sds: Floats
    shape: Floats  # Of the precision.
    rate: Floats


class NoisyNumbersRoute(NumberRoute, GibbsSteps):
    """Its probabilities are the mean and the variance of what the crowd perceives, in two columns."""

    may_extrapolate = True

    @property
    def dims(self) -> Dims:
        of_truth: Dims = dict.fromkeys(OF_TRUTH * self.model.shared_errors, ())
        return dict.fromkeys((*_OF_WORKERS, "noise"), ("worker",)) | {WEIGHT: ("vote",)} | of_truth | REPORTED

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        return self.data.coords | {"vote": pd.RangeIndex(self.data.n_votes)}

    def start(self) -> Floats:
        data = self.data
        medians = np.nan_to_num(task_medians(data, self.values[: data.n_votes]))
        return np.column_stack([medians, 1 / (1 + data.votes_by_task / self.model.given("noise") ** 2)])

    def allows(self, params: Params) -> bool:
        return all((value > 0).all() for name, value in params.items() if name.endswith(("precision", WEIGHT)))

    def habits(self, params: Params) -> Habits:
        bias, scale, noise = params["bias"], params["scale"], params["precision"] ** -0.5
        return Habits(*(x[self.data.worker_codes] for x in (bias, scale, noise)))

    def residuals(self, params: Params) -> Floats:
        """Return how far each answer lies from what its worker would say, in units of that worker's noise."""
        (bias, scale, noise), data = self.habits(params), self.data
        return np.abs(self.values[: data.n_votes] - bias - scale * self.perceived(params)[0][data.task_codes]) / noise

    def e_step(self, params: Params) -> Expectation:
        mean, variance, log_likelihood = self.perceived(params)
        return Expectation(np.column_stack([mean, variance]), log_likelihood)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        mean, variance = probabilities.T
        return self._step(mean, variance, params or self._first(mean), None)

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        mean, variance = probabilities.T
        return self._step(rng.normal(mean, np.sqrt(variance)), 0 * variance, params, rng)

    def sample(self, options: Options, warm: Floats | None) -> tuple[Record, str, Notices]:
        if options.sampler == "nuts":
            return super().sample(options, warm)
        params, _ = self.near_mode(warm, options.to_start)
        record = Record(self, params, options.chains, options.draws, options.memory_budget_mb)
        run_gibbs(self, self.e_step(params).probabilities, record, options.warm_up, generator(options.seed))
        return record, "gibbs", ()

    def log_prior(self, params: Params) -> float:
        (means, sds, shape, rate), (bias, scale, precision) = self._priors, self._lines(params)
        of_workers, of_truth = np.hsplit((([bias, scale] - means) / sds) ** 2, [self.data.n_workers])
        of_lines = (_LOG_PEAK - (TAILS + 1) / 2 * np.log1p(of_workers / TAILS)).sum() - np.log(sds).sum()
        of_lines -= (of_truth + np.log(2 * np.pi)).sum() / 2
        of_weights, size = self.model.weight_prior()
        return float(of_lines + _log_gamma(precision, shape, rate) + _log_gamma(params[WEIGHT], of_weights, 1 / size))

    def draw_prior(self, rng: np.random.Generator) -> Params:
        means, sds, shape, rate = self._priors
        sds = sds / np.sqrt(self._of_workers(rng.chisquare(TAILS, sds.shape) / TAILS))
        return self._named(*rng.normal(means, sds), rng.gamma(shape, 1 / rate)) | {WEIGHT: self.draw_weights(rng)}

    def reported(self, params: Params, probabilities: Floats, rng: Rng = None) -> Params:
        return params | {"noise": params["precision"] ** -0.5} | self.of_truth(params, rng)

    def _first(self, perceived: Floats) -> Params:
        """Return workers at the priors' means, but with the noise of their median answer, which no slip sways."""
        (means, _, shape, rate), line = self._priors, self._line_of_row
        squares = pd.Series((self.values[: len(line)] - perceived[self.tasks[: len(line)]]) ** 2).groupby(line).median()
        sizes = np.bincount(line, minlength=len(shape))
        totals = sizes * squares.reindex(range(len(shape)), fill_value=0).to_numpy() / _MEDIAN_SQUARE
        return self._named(*means, (shape - 1 + sizes / 2) / (rate + totals / 2))

    def _step(self, mean: Floats, variance: Floats, params: Params, rng: Rng) -> Params:
        """Renew the weights, the lines and the precisions in turn, given what is perceived."""
        (means, sds, shape, rate), line, n_votes = self._priors, self._line_of_row, self.data.n_votes
        values, seen, doubt = self.values[: len(line)], *(x[self.tasks[: len(line)]] for x in (mean, variance))
        bias, scale, precision = self._lines(params)
        rates = (TAILS + (([bias, scale] - means) / sds) ** 2) / 2  # Student's t is a Normal with a Gamma precision.
        usualness = rng.standard_gamma((TAILS + 1) / 2, rates.shape) if rng else (TAILS + 1) / 2
        sds = sds / np.sqrt(self._of_workers(usualness / rates))

        def squares() -> Floats:
            slope = scale[line]
            return (values - bias[line] - slope * seen) ** 2 + slope**2 * doubt

        def total(by_row: Floats) -> Floats:
            return np.bincount(line, by_row, len(shape))

        (of_weights, size), weights = self.model.weight_prior(), np.ones(len(line))
        weights[:n_votes] = _gamma(of_weights + 0.5, 1 / size + (precision[line] * squares())[:n_votes] / 2, rng)
        on_seen = weights * seen
        one, cross, square = (precision * total(x) for x in (weights, on_seen, on_seen * seen + weights * doubt))
        information = np.array([[one + sds[0] ** -2, cross], [cross, square + sds[1] ** -2]]).T
        pulls = precision * [total(weights * values), total(on_seen * values)] + means / sds**2
        if rng is not None:
            pulls += (np.linalg.cholesky(information) @ rng.standard_normal((len(shape), 2, 1)))[..., 0].T
        bias, scale = np.linalg.solve(information, pulls.T[..., None])[..., 0].T
        precision = _gamma(
            shape + np.bincount(line, minlength=len(shape)) / 2, rate + total(weights * squares()) / 2, rng
        )
        if len(line) == len(self.tasks):  # Exact gold would not move along.
            bias, scale = self._moved_together(mean, variance, bias, scale, sds, rng)
        return self._named(bias, scale, precision) | {WEIGHT: weights[:n_votes]}

    def _moved_together(
        self, mean: Floats, variance: Floats, bias: Floats, scale: Floats, sds: Floats, rng: Rng
    ) -> Any:
        """Shift and stretch each linked set of tasks, and its lines to match, which the steps above do only slowly.

        No answer's likelihood changes, so the priors alone decide how far.
        """
        means, (of_task, of_line) = self._priors.means, self._parts
        n_parts = max(of_task.max(), of_line.max()) + 1
        by_task, by_line = (partial(np.bincount, parts, minlength=n_parts) for parts in (of_task, of_line))
        n_tasks = by_task()
        information = n_tasks + by_line((scale / sds[0]) ** 2)
        shift = (by_line(scale * (bias - means[0]) / sds[0] ** 2) - by_task(mean)) / information
        shift += rng.normal(0, information**-0.5) if rng else 0
        squares, count = by_task((mean + shift[of_task]) ** 2 + variance), n_tasks - by_line() * bool(rng)

        def height(stretch: Floats) -> Floats:
            of_scales = by_line(((scale / stretch[of_line] - means[1]) / sds[1]) ** 2)
            return count * np.log(stretch) - (stretch**2 * squares + of_scales) / 2

        if rng:  # Metropolis's step, whose size must not depend on where it starts.
            stretch = np.exp(rng.normal(0, 2 / np.sqrt(2 * n_tasks + by_line(sds[1] ** -2))))
        else:
            slope = count - squares + by_line(scale * (scale - means[1]) / sds[1] ** 2)
            stretch = np.exp(slope / (2 * np.maximum(squares, count) + by_line((scale / sds[1]) ** 2)))
        # Close to the top, rounding would hide the rise of a step that is sound.
        is_taken = height(stretch) - height(np.ones(n_parts)) > (np.log(rng.random(n_parts)) if rng else -1e-9)
        return bias - scale * shift[of_line], scale / np.where(is_taken, stretch, 1)[of_line]

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        """The linked set of each task, and of each line."""
        n_tasks, n_lines = self.data.n_tasks, len(self._priors.shape)
        return np.split(components(self.tasks, n_tasks + self._line_of_row, n_tasks + n_lines, "weak"), [n_tasks])

    @cached_property
    def _priors(self) -> _Priors:
        model, (shape, size) = self.model, self.model.precision_prior()
        rows = np.tile([0, 1, model.bias_spread(), model.scale_sd, shape, 1 / size], (self.data.n_workers, 1))
        if model.shared_errors:
            means, sds, (shape, size) = model.truth_priors(self.data)
            rows = np.vstack([rows, [*means, *sds, shape, 1 / size]])
        return _Priors(rows.T[:2], rows.T[2:4], *rows.T[4:])

    @cached_property
    def _line_of_row(self) -> np.ndarray:
        n_gold = self.data.is_gold.sum() * self.model.shared_errors
        return np.append(self.data.worker_codes, np.full(n_gold, self.data.n_workers))

    def _of_workers(self, factors: Floats) -> Floats:
        """Return factors by line, with 1 for the truth's, whose prior is Normal."""
        return np.where(np.arange(factors.shape[1]) < self.data.n_workers, factors, 1)

    def _lines(self, params: Params) -> list[Floats]:
        if not self.model.shared_errors:
            return [params[name] for name in _OF_WORKERS]
        return [np.append(params[name], params[other]) for name, other in zip(_OF_WORKERS, OF_TRUTH, strict=True)]

    def _named(self, *lines: Floats) -> Params:
        params = {name: x[: self.data.n_workers].copy() for name, x in zip(_OF_WORKERS, lines, strict=True)}
        of_truth = {name: np.asarray(x[-1]) for name, x in zip(OF_TRUTH, lines, strict=True)}
        return params | of_truth if self.model.shared_errors else params


def _gamma(shape: Any, rate: Floats, rng: Rng) -> Floats:
    """Return the mode of a Gamma distribution, or a draw from it."""
    return (shape - 1 if rng is None else rng.standard_gamma(shape, len(rate))) / rate


def _log_gamma(value: Floats, shape: Any, rate: Any) -> float:
    return float(((shape - 1) * np.log(value) - rate * value + (shape * np.log(rate) - gammaln(shape))).sum())
