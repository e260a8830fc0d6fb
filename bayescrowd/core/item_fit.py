"""What a fit has that scores items, whether from comparisons or from whole rankings."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.fit import Fit, interval, rank_columns
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, check_choice, listing, warn

_SCALES = {"logit": (1.0, 0.0), "elo": (400 / np.log(10), 1000.0)}  # The unit, and the place of zero.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ItemFit(Fit, ABC):
    """Its data have ``items``, and its tree has ``score``."""

    NOUN, COMMAND = "a ranking", "rank"

    @property
    @abstractmethod
    def groups(self) -> Codes:
        """For each item, its set of items that are linked by comparisons; 0 is the largest."""

    @property
    def scores(self) -> pd.Series:
        """Each item's score, centred on zero. The built-in models give logits, and a posterior gives its mean."""
        return pd.Series((means := self.mean("score")) - means.mean(), self.data.items, name="score")

    def ranking(
        self,
        *,
        category: Hashable = None,
        anchor: Hashable | None = None,
        scale: Literal["logit", "elo"] = "logit",
        ci_prob: float = 0.9,
    ) -> pd.DataFrame:
        """Return the items from best to worst, with intervals on their scores and ranks.

        Parameters
        ----------
        category
            For a model with ``by``, one of that column's values. All categories share one scale, and the default is an
            average one.
        anchor
            The item to measure from, instead of the mean. The intervals are then on the differences from it.
        scale
            ``"elo"`` has 400 points for odds of ten to one, and puts the mean or the anchor at 1000. It takes the
            scores for logits, as the built-in models have them.
        ci_prob
            The probability in each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each item has its ``rank`` and ``score`` with their intervals, and ``p_best``, the probability of having the
            highest score. That and the intervals are NaN for a point estimate. Items with different ``group`` numbers
            were never compared, not even through others.
        """
        check_choice("scale", scale, _SCALES)
        means, draws = (self.scores.to_numpy(), self.draws("score")) if category is None else self._scores_in(category)
        ranks, draws = rank_columns(means, draws, ci_prob), draws - draws.mean(axis=1, keepdims=True)
        if anchor is not None:
            position = ids.position("the anchor ", anchor, self.data.items, "an item")
            means, draws = means - means[position], draws - draws[:, [position]]
        unit, origin = _SCALES[scale]
        scores = origin + unit * np.column_stack([means, *interval(draws, ci_prob)])
        table = ranks[["rank"]].join(pd.DataFrame(scores, columns=["score", "score_low", "score_high"]))
        table = table.join(ranks.drop(columns="rank")).assign(group=self.groups + 1)
        return table.set_axis(self.data.items).sort_values("rank", kind="stable")

    def noting_groups(self) -> Self:
        """Return the fit with a notice, and a warning, if some items were never compared with others."""
        if (n_groups := int(self.groups.max()) + 1) == 1:
            return self
        shown = range(min(n_groups, 8))
        members = "; ".join(f"group {n + 1}: {listing(self.data.items[self.groups == n])}" for n in shown)
        notice = (
            f"The items fall into {n_groups:,} groups that were never compared with each other ({members}"
            f"{'; and more' if n_groups > len(shown) else ''}). The ranking's column 'group' marks them. The order "
            "within a group rests on the votes, but ranks across groups only on the prior; compare items across them."
        )
        warn(notice, DataWarning)
        return self.noting(notice)

    def _scores_in(self, category: Hashable) -> tuple[Floats, Floats]:
        """Return the means and the draws of a category's scores."""
        raise DataError("whole rankings have no categories; rank each category by itself.")

    def _outcome(self) -> str:
        return f"Best first: {listing(self.scores.sort_values(ascending=False, kind='stable').index, most=3)}."


def components(sources: Codes, targets: Codes, n_items: int, connection: Literal["weak", "strong"]) -> Codes:
    """Return a number for each item's connected part of a graph: 0 for the largest, and so on."""
    from scipy.sparse import csgraph, csr_array

    edges = csr_array((np.ones(len(sources), bool), (sources, targets)), shape=(n_items, n_items))
    parts = csgraph.connected_components(edges, connection=connection)[1]
    _, first, sizes = np.unique(parts, return_index=True, return_counts=True)
    return np.lexsort((first, -sizes)).argsort()[parts]
