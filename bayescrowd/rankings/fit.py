"""The result of fitting a pairwise model."""

from __future__ import annotations

from collections.abc import Hashable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit, Method, interval
from bayescrowd.inference import jobs as parallel
from bayescrowd.labels.batches import add_comparisons
from bayescrowd.rankings.data import Comparisons, as_comparisons
from bayescrowd.rankings.fast import head_to_head
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Floats, generator
from bayescrowd.support.errors import DataError, check_choice, check_count, check_share, listing, show

if TYPE_CHECKING:
    from bayescrowd.rankings.fast.steps import PairSteps
    from bayescrowd.rankings.model import RankModel

_SAME_SCORE = 1e-6
_SCALES = {"logit": (1.0, 0.0), "elo": (400 / np.log(10), 1000.0)}  # The unit, and the place of zero.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankFit(Fit):
    """Scores, ranks and what was learned of the workers, by any pairwise model and method."""

    model: RankModel
    data: Comparisons

    @property
    def scores(self) -> pd.Series:
        """Each item's score on the logit scale, with mean zero. For a posterior, the mean over the draws."""
        return pd.Series(trees.posterior_mean(self.tree, "score").to_numpy(), self.data.items, name="score")

    def ranking(
        self, *, anchor: Hashable | None = None, scale: Literal["logit", "elo"] = "logit", ci_prob: float = 0.9
    ) -> pd.DataFrame:
        """Return the items from best to worst, with intervals on their scores and ranks.

        ``p_best`` is the probability of having the highest score. It and the intervals are NaN for a point estimate.
        Items with different ``group`` numbers were never compared, not even through others.

        Parameters
        ----------
        anchor
            The item to measure from, instead of the mean. The intervals are then on the differences from it.
        scale
            ``"elo"`` has 400 points for odds of ten to one, and puts the mean or the anchor at 1000.
        ci_prob
            The probability in each equal-tailed interval.
        """
        check_choice("scale", scale, _SCALES)
        means, draws = self.scores.to_numpy(), self._draws("score")
        ranks = _ranks(draws)
        if anchor is not None:
            position = locate_anchor(anchor, self.data)
            means, draws = means - means[position], draws - draws[:, [position]]
        (unit, origin), (low, high) = _SCALES[scale], interval(draws, ci_prob)
        best, worst = interval(ranks, ci_prob, whole=True)
        columns = {
            "rank": 1 + np.searchsorted(np.sort(-means), -means - _SAME_SCORE),
            "score": origin + unit * means,
            "score_low": origin + unit * low,
            "score_high": origin + unit * high,
            "rank_low": best,
            "rank_high": worst,
            "p_best": (ranks == 1).mean(axis=0) if len(ranks) > 1 else np.nan,
            "group": self._groups + 1,
        }
        return pd.DataFrame(columns, self.data.items).sort_values("rank", kind="stable")

    def workers(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return, by worker, the probability of reading, and of picking the left when picking without reading.

        Where ties are modelled, ``tie_bias`` is that of a tie when not reading. What the model does not learn is NaN.
        """
        check_share("ci_prob", ci_prob)
        learned = trees.kept_draws(self.tree)
        columns: dict[str, Any] = {"n_votes": self.data.votes_by_worker()[: self.data.n_workers]}
        of_ties = ["tie_bias"] if "tie_effect" in learned else []
        for name in ("reliability", "left_bias", *of_ties):
            unknown = dict.fromkeys((name, f"{name}_low", f"{name}_high"), np.nan)
            columns |= self._with_interval(name, ci_prob) if name in learned else unknown
        return pd.DataFrame(columns, self.data.workers)

    def win_probability(self) -> xr.DataArray:
        """Return P(win) + P(tie) / 2 for each item against each opponent.

        The worker reads, the task is a new one, and neither position nor covariates favour either item.
        """
        return self._head_to_head()[0].rename("win_probability")

    def tie_probability(self) -> xr.DataArray:
        """Return the probability of a tie between each item and each opponent, as for `win_probability`."""
        return self._head_to_head()[1].rename("tie_probability")

    def update(
        self,
        new_pairs: Comparisons | pd.DataFrame,
        *,
        method: Method | None = None,
        draws: int | None = None,
        seed: int | None = 0,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> RankFit:
        """Return this model's fit to the old and the new comparisons together, by default by the same method."""
        from bayescrowd.core.updating import refit_ranking

        pairs = add_comparisons(self.data, as_comparisons(new_pairs))
        with parallel.using(executor):
            return refit_ranking(self, pairs, method, draws, seed, progress)

    def to_arviz(self, *, log_likelihood: bool = False) -> Any:
        """Return the draws as the installed ArviZ takes them, on request with each row's log-likelihood."""
        return self._for_arviz(self._steps().by_row if log_likelihood else None, "vote")

    def posterior_predictive(self, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return outcomes that the same comparisons might have had, with dims (draw, vote).

        Votes are in the order of ``data.to_frame()``, with each row repeated by its count.
        """
        check_count("draws", draws)
        steps, rng = self._steps(), generator(seed)
        return replicated_outcomes(
            np.stack([steps.draw_votes(p, rng) for p in self._some_draws(draws, rng)]), self.data
        )

    @cached_property
    def _groups(self) -> Codes:
        return self.model._design(self.data, posterior=False).groups

    @property
    def _model_name(self) -> str:
        with_position = "position_effect" in self.tree["posterior"]
        return f"{super()._model_name} with a position effect" if with_position else super()._model_name

    def _outcome(self) -> str:
        return f"Best first: {listing(self.scores.sort_values(ascending=False, kind='stable').index, most=3)}."

    def _repr_html_(self) -> str:
        from bayescrowd.display import notebook

        return notebook.of_ranking(self)

    def _steps(self) -> PairSteps:
        return self.model._steps(self.data, posterior=self._is_posterior)

    def _head_to_head(self) -> list[xr.DataArray]:
        work = f"a table of {self.data.n_items:,} by {self.data.n_items:,} items"
        memory.require(6 * 8 * self.data.n_items**2, work, "Work from the draws of the scores in fit.tree instead.")
        draws = trees.complete_draws(self.tree)
        scores = draws["score"].to_numpy().reshape(-1, self.data.n_items)

        def scalar(name: str, default: float) -> Floats:
            return draws[name].to_numpy().ravel() if name in draws else np.full(len(scores), default)

        spread = np.sqrt(2 * scalar("task_sd", 0) ** 2 + scalar("pair_sd", 0) ** 2)
        tables = head_to_head.average(scores, np.exp(scalar("tie_effect", -np.inf)), spread)
        return [trees.labelled(table, ("item", "opponent"), self.data) for table in tables]


def locate_anchor(anchor: Hashable, pairs: Comparisons) -> int:
    """Return an item's position, refusing a name that is not among the items."""
    position = int(ids.locate(ids.as_index([anchor]), pairs.items)[0]) if isinstance(anchor, Hashable) else -1
    if position < 0:
        raise DataError(f"the anchor {show(anchor)} is not an item; choose one of {listing(pairs.items)}.")
    return position


def replicated_outcomes(codes: Codes, pairs: Comparisons) -> xr.DataArray:
    """Return outcome codes of shape (draw, vote) as words, with each vote's items."""
    winners = trees.labelled(np.array(OUTCOMES)[codes], ("draw", "vote"), pairs).rename("winner")
    items = trees.coordinate(pairs.items)
    sides = {"left": pairs.left_codes, "right": pairs.right_codes}
    return winners.assign_coords({side: ("vote", np.repeat(items[at], pairs.counts)) for side, at in sides.items()})


def _ranks(scores: Floats) -> Codes:
    """Return the items' ranks in each draw, with 1 for the highest score."""
    ranks = np.empty(scores.shape, np.int32)
    for row, draw in zip(ranks, scores, strict=True):
        row[np.argsort(-draw)] = np.arange(1, len(draw) + 1)
    return ranks
