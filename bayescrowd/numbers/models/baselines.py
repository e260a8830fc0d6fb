"""The mean and the median of each task's answers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayescrowd.core.model import Model
from bayescrowd.core.options import Options
from bayescrowd.core.tree import point_tree
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.numbers.model import NumberModel
from bayescrowd.numbers.models.noisy_numbers import NoisyNumbers
from bayescrowd.support.arrays import Dims, Floats
from bayescrowd.support.errors import DataError

_DIMS: Dims = {"value": ("task",), "bias": ("worker",), "noise": ("worker",)}
_NU = 4


@dataclass(frozen=True, kw_only=True)
class _Average(Model[Numbers, NumberFit]):
    """A baseline, without a likelihood or intervals. A worker's bias and noise are those of their gaps from it."""

    KIND = NumberModel.KIND
    HOW: ClassVar[str]

    def estimate(self, data: Numbers, options: Options, warm: Floats | None = None) -> NumberFit:
        if options.posterior or self.replaced_priors:
            self.require_priors()
        values = self._values(data)
        gaps = pd.Series(data.values - values[data.task_codes]).groupby(data.worker_codes).agg(["mean", "std"])
        variables = dict(zip(_DIMS, [values, *gaps.reindex(range(data.n_workers)).to_numpy().T], strict=True))
        return NumberFit(model=self, data=data, method="count", tree=point_tree(variables, _DIMS, data.coords, data))

    def held_out(self, data: Numbers, kept: Numbers, options: Options) -> Floats:
        """Predict an answer by Student's t around the baseline, as wide as suits the held-out answers best."""
        from scipy.stats import t

        asked, known = (each.task_codes * np.int64(data.n_workers) + each.worker_codes for each in (data, kept))
        is_new, values = ~np.isin(asked, known), self._values(kept)
        gaps = (data.values - np.where(np.isnan(values), np.median(kept.values), values)[data.task_codes])[is_new]
        widths = (np.abs(gaps).mean() + 1e-12) * 2 ** np.arange(-12, 1, 0.25)
        densities = max((t.logpdf(gaps, _NU, scale=width) for width in widths), key=np.sum)
        return np.bincount(data.task_codes[is_new], densities, data.n_tasks)

    def explain(self, fit: NumberFit) -> NumberFit:
        return NoisyNumbers().estimate(fit.data, Options())

    def require_priors(self) -> None:
        raise DataError(f"{self.describe()} has no likelihood, and so nothing to sample or check; use NoisyNumbers.")

    def graph_route(self, data: Numbers, posterior: bool = False) -> Any:
        self.require_priors()

    def _values(self, data: Numbers) -> Floats:
        values = pd.Series(data.values).groupby(data.task_codes).agg(self.HOW).reindex(range(data.n_tasks))
        return np.where(data.is_gold, data.gold_values, values)


@dataclass(frozen=True, kw_only=True)
class Mean(_Average):
    """A baseline that gives each task its mean answer, or its gold. It has no likelihood and no intervals."""

    HOW = "mean"


@dataclass(frozen=True, kw_only=True)
class Median(_Average):
    """A baseline that gives each task its median answer, or its gold. It has no likelihood and no intervals."""

    HOW = "median"
