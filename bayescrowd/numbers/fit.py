"""The result of fitting a model of numbers."""

from collections.abc import Hashable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.known import Known, match_known
from bayescrowd.core.row_fit import RowFit, SecondOpinions
from bayescrowd.numbers.data import Numbers, parsed
from bayescrowd.numbers.route import WEIGHT
from bayescrowd.support.errors import DataError, check_share

_FAR, _CLEAR = 4.0, 2.0  # In the tasks' spreads, and in standard errors.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NumberFit(RowFit):
    """Each task's value, and what was learned about the workers, by any model and method.

    It has the attributes of every `Fit`.
    """

    data: Numbers

    NOUN, COMMAND = "numbers", "estimate"
    RELIABILITY = "A worker's reliability is their chance of putting two tasks in the right order."
    MISFITS = {  # noqa: RUF012
        "disagreement": "An answer's typical distance from its task's mean",
        "skew": "How much further answers stray upward than downward",
        "growth_of_noise": "The log of how much noisier the answers are on high tasks than on low ones",
    }

    @property
    def values(self) -> pd.Series:
        """Each task's value. It is the mean on the model's scale, which on a log scale is the median."""
        if self.is_posterior and self.model.settings()["log"]:
            return pd.Series(np.median(self.draws("value"), axis=0), self.data.tasks, name="value")
        return pd.Series(self.mean("value"), self.data.tasks, name="value")

    @property
    def has_intervals(self) -> bool:
        return self.has("value_sd", "task")

    def tasks(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return a table of the tasks and their values.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each task has its ``value``, the interval from ``value_low`` to ``value_high``, and ``n_votes``. A baseline
            has no intervals.
        """
        check_share("ci_prob", ci_prob)
        values, ends = self.values.to_numpy(), interval(self.draws("value"), ci_prob)
        if self.has_intervals and not self.is_posterior:
            margins = np.outer([-1, 1], self.mean("value_sd")) * NormalDist().inv_cdf((1 + ci_prob) / 2)
            offset = self.model.settings()["offset"]
            ends = values + margins if offset is None else (values + offset) * np.exp(margins.clip(max=700)) - offset
            ends = np.where(self.data.is_gold, values, ends.clip(*self.model.ends))
        return pd.DataFrame(ranged("value", values, *ends) | {"n_votes": self.data.votes_by_task}, self.data.tasks)

    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame:
        """Return a table of the workers, with their bias and noise.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.
        ranks
            Whether to add ``rank``, where 1 is the best worker, with its interval ``rank_low`` and ``rank_high``.
        versus
            A worker to compare the others with. It adds ``p_better``, the probability of being more reliable than this
            one.

        Returns
        -------
        pandas.DataFrame
            Each worker has a ``reliability``, ``bias``, ``scale`` and ``noise``, with a posterior's intervals. The
            reliability is the chance of putting two tasks in the right order, and the bias is that on a middling task.
            The bias and the noise are in the answers' units, or in natural logs on a log scale. What a model does not
            learn is NaN.
        """
        table = self._of_workers(("bias", "scale", "noise"), ci_prob, ranks, versus)
        if self.has("unit", "worker"):
            table.loc[:, table.columns.str.startswith(("bias", "noise"))] *= self.mean("unit")[:, None]
        return table

    def second_opinions(self) -> SecondOpinions:
        route, params, data = self.route, self.means(), self.data
        (mean, variance, _), (bias, scale, noise) = route.perceived(params), route.habits(params)
        own, pulls = route.values[: data.n_votes], params[WEIGHT] * scale / noise**2
        others = (mean / variance)[data.task_codes] - pulls * (own - bias)
        others /= (1 / variance[data.task_codes] - pulls * scale).clip(1)
        checked = (data.votes_by_task[data.task_codes] > 1) | data.is_gold[data.task_codes]
        rows = pd.DataFrame({"own": own, "others": others, "gap": (own - others).clip(-_FAR, _FAR)})[checked]
        by_worker, n_checked = (
            rows.groupby(workers := data.worker_codes[checked]),
            np.bincount(workers, minlength=data.n_workers),
        )
        ranks = by_worker[["own", "others"]].rank(pct=True)  # One slip must not hide that a worker follows the tasks.
        ranks -= ranks.groupby(workers).transform("mean")
        gaps = by_worker["gap"].agg(["mean", "sem"]).reindex(range(data.n_workers))
        leans = gaps["mean"].abs() - _CLEAR * gaps["sem"] > max(self.model.given("noise"), 0.25)
        favours = np.where(leans, np.where(gaps["mean"] > 0, "high", "low").astype(object), None)  # type: ignore[call-overload]
        own, others = ranks.to_numpy().T
        return SecondOpinions(workers, own, others, n_checked, n_checked.astype(float), favours)

    def scored(self, truth: Known) -> dict[str, float]:
        """Return the measures of `bayescrowd.score`."""
        known, _ = match_known(truth, self.data.tasks, "truth")
        true = pd.Series(parsed(known, [])[0], known.index)[~self.data.is_gold[known.index]].dropna()
        if true.empty:
            raise DataError("there is nothing to score: give the truth of some tasks that are not gold.")
        value, low, high, _ = self.tasks().iloc[true.index].to_numpy().T
        held: Any = true.between(low, high).mean() if self.has_intervals else np.nan
        scores = {"rmse": np.sqrt(((value - true) ** 2).mean()), "mae": (value - true).abs().mean(), "coverage": held}
        return {name: float(x) for name, x in scores.items()} | {"n_tasks": len(true)}

    def _outcome(self) -> str:
        return f"The values run from {self.values.min():.4g} to {self.values.max():.4g}."
