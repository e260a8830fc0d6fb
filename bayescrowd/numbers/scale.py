"""The scale on which numbers are modelled: plain or log, centred and in units of the tasks' spread."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.numbers.data import Numbers
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError

_STEEP = 0.6  # The power of the level with which the spread of a task's answers must grow, for logs to suit.
_LEAST_TASKS, _FAR, _TINY = 5, 10.0, 1e-6
_OTHER_SIZE = 2.0  # A ratio of spreads that the workers' scales could not be trusted to leave alone.
_CLEAR, _OFTEN = 4.0, 0.02  # In standard errors, and as a share of a worker's answers.


class Scale(NamedTuple):
    """With an ``offset`` it is that of log(value + offset). Its centre and spread are numbers, or arrays by task."""

    offset: float | None
    centre: Any
    spread: Any

    def at(self, tasks: Codes) -> "Scale":
        return Scale(self.offset, self.centre[tasks], self.spread[tasks])

    def forth(self, values: Floats) -> Floats:
        if self.offset is not None and (values + self.offset <= 0).any():
            raise DataError(f"{np.nanmin(values):g} has no logarithm; fit with log=False (--log no).")
        return ((values if self.offset is None else np.log(values + self.offset)) - self.centre) / self.spread

    def back(self, standard: Floats) -> Floats:
        values = self.centre + self.spread * standard
        return values if self.offset is None else np.exp(values.clip(max=700)) - self.offset

    def log_slope(self, values: Floats) -> Floats:
        """Return the log of the derivative of `forth`."""
        return -np.log(self.spread * (np.ones(len(values)) if self.offset is None else values + self.offset))


def log_offset(numbers: Numbers) -> float:
    """Return 0, or half the least positive value if there are zeros, as among counts."""
    values = np.append(numbers.values, numbers.gold_values[numbers.is_gold])
    return 0.0 if values.min() > 0 else float(values[values > 0].min(initial=2) / 2)


def suits_logs(numbers: Numbers) -> bool:
    """Return whether the answers to a task spread nearly in proportion to their size, as prices and counts do."""
    if np.nanmin(np.append(numbers.values, numbers.gold_values)) < 0 or find_bounds(numbers)[1] < np.inf:
        return False
    values = pd.Series(numbers.values)
    levels = values.groupby(numbers.task_codes).transform("median")
    by_task = (
        pd.DataFrame({"level": levels, "spread": (values - levels).abs()}).groupby(numbers.task_codes).quantile(0.6)
    )
    level, spread = np.log(by_task[(by_task > 0).all(axis=1)].to_numpy().T)
    if len(level) < _LEAST_TASKS or level.std() < _TINY:
        return False
    slope = np.cov(level, spread)[0, 1] / level.var(ddof=1)
    return bool(slope > max(_STEEP, 3 * (spread - slope * level).std() / level.std() / np.sqrt(len(level))))


def find_bounds(numbers: Numbers) -> tuple[float, float]:
    """Return the ends of a slider: an extreme that several answers reach, 0, or a round number that they near."""
    values = np.append(numbers.values, numbers.gold_values[numbers.is_gold])
    low, high, n_piled = values.min(), values.max(), max(3, len(values) / 500)
    top = 10.0 ** np.ceil(np.log10(high)) if high > 0 else np.inf
    is_near_top = low >= 0 and 0.9 * top <= high and top <= 100
    return (
        float(low) if (values == low).sum() >= n_piled and low < high else 0.0 if low >= 0 else -np.inf,
        float(high) if (values == high).sum() >= n_piled and low < high else float(top) if is_near_top else np.inf,
    )


def first_scale(numbers: Numbers, offset: float | None) -> tuple[Scale, float]:
    """Return a scale and a typical noise on it, by the median worker, so that a few with slips do not set them."""
    values = pd.Series(Scale(offset, 0, 1).forth(numbers.values))
    by_worker = values.groupby(numbers.worker_codes).agg(["size", "mean", "std"])
    centre, size = _median(by_worker["mean"], by_worker["size"]), float(values.abs().median()) or 1.0
    spread = _median(by_worker["std"].fillna(0), by_worker["size"]) or float((values - centre).abs().quantile(0.8))
    scale = Scale(offset, centre, next(x for x in (spread, float(values.std()), size) if x > _TINY**2 * size))
    gaps = np.abs((standard := scale.forth(numbers.values)) - task_medians(numbers, standard)[numbers.task_codes])
    checked = gaps[(numbers.votes_by_task[numbers.task_codes] > 1) & (gaps < _FAR)]
    return scale, float(max(np.quantile(checked, 0.75), checked.mean(), _TINY)) if len(checked) else 0.5


def task_medians(numbers: Numbers, standard: Floats) -> Floats:
    """Return each task's median answer, or NaN. One far from all tasks counts only if nothing suggests a slip."""
    tasks, workers, is_near = numbers.task_codes, numbers.worker_codes, np.abs(standard) < _FAR
    near = _medians(standard, tasks, numbers.n_tasks, is_near)[tasks]
    is_slip = ~is_near & (np.abs(standard - near) > _FAR + np.abs(near))
    slips = np.bincount(workers, is_slip, numbers.n_workers) > _OFTEN * numbers.votes_by_worker()
    return _medians(standard, tasks, numbers.n_tasks, ~is_slip & (is_near | ~slips[workers]))


def by_task(numbers: Numbers, scale: Scale) -> Scale:
    """Return a centre and a spread for each task: the usual ones, unless it is clearly of another population.

    One Normal prior for all tasks would take a team's harder batch for that team's bias, and an exceptional task for
    slips. So a task follows its workers' other tasks where those clearly differ, and its answers if all lie far off.
    """
    tasks, workers, n_tasks = numbers.task_codes, numbers.worker_codes, numbers.n_tasks
    medians = task_medians(numbers, standard := scale.forth(numbers.values))
    levels = _medians(medians[tasks], workers, numbers.n_workers)
    by_worker = pd.Series(np.abs(medians[tasks] - levels[workers])).groupby(workers).quantile(0.9) / 1.645
    spreads: Any = by_worker.reindex(range(numbers.n_workers)).fillna(0).to_numpy()
    sizes, levels = numbers.votes_by_worker().clip(1), np.nan_to_num(levels)
    levels, ratios = levels - _median(levels, sizes), spreads / (usual := _median(spreads, sizes) or 1.0)
    levels[np.abs(levels) * np.sqrt(sizes) <= _CLEAR * np.maximum(spreads, usual)] = 0
    is_clear = np.abs(np.log(ratios + _TINY)) > np.log(_OTHER_SIZE) + _CLEAR / np.sqrt(sizes)
    ratios[(ratios == 0) | (sizes < 2 * _LEAST_TASKS) | ~is_clear] = 1
    level, ratio = np.nan_to_num(_medians(levels[workers], tasks, n_tasks)), _medians(ratios[workers], tasks, n_tasks)
    ratio = np.nan_to_num(ratio, nan=1)
    if (is_far := np.abs(medians - level) > _FAR * usual * ratio).any():
        scatter = _medians(np.abs(standard - medians[tasks]), tasks, n_tasks)
        level, ratio = np.where(is_far, medians, level), np.where(is_far, np.fmax(ratio, 2 * scatter), ratio)
    return Scale(scale.offset, scale.centre + scale.spread * level, scale.spread * ratio)


def _medians(values: Floats, groups: Codes, n_groups: int, used: np.ndarray | bool = True) -> Floats:
    medians = pd.Series(np.where(used, values, np.nan)).groupby(groups).median()
    return np.array(medians.reindex(range(n_groups)), float)


def _median(values: Any, sizes: Any) -> float:
    return float(np.quantile(values, 0.5, weights=np.sqrt(sizes), method="inverted_cdf"))
