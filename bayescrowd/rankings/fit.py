"""The result of fitting a pairwise model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.columns import as_names, columns_named, folded
from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.item_fit import ItemFit, components
from bayescrowd.rankings import effects
from bayescrowd.rankings.columns import pick_side
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import columns_behind
from bayescrowd.rankings.terms import CATEGORY, CATEGORY_TIE, POSITION, TERM_DIMS, locate_categories
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, check_share, listing, warn


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankFit(ItemFit):
    """The items' scores and ranks, and what was learned about the workers, from pairwise comparisons.

    It has the attributes of every `Fit`.
    """

    data: Comparisons

    RELIABILITY = (
        "A worker's reliability is the share of comparisons that they seem to judge with care, and not by habit or at "
        "random."
    )

    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame:
        """Return a table of the workers, with how often each reads a comparison before voting.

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
            ``reliability`` is a worker's probability of reading, and ``left_bias`` is the left item's share of the
            picks that they make without reading. Where ties are modelled, ``tie_bias`` is their probability of a tie,
            in place of a pick, when not reading. Where workers have their own position effects, ``position`` is the log
            odds that each picks the left of two equal items, reading or not. What the model does not learn is NaN.
        """
        check_share("ci_prob", ci_prob)
        columns: dict[str, Any] = {"n_votes": self.data.votes_by_worker()[: self.data.n_workers]}
        columns |= self._worker_columns("reliability", ci_prob, ranks, versus)
        for name in ["left_bias"] + ["tie_bias"] * self._has_ties:
            columns |= self._worker_columns(name, ci_prob)
        if self.has(POSITION, "worker"):
            draws = effects.positions(self)
            columns |= ranged("position", draws.mean(axis=0), *interval(draws, ci_prob))
        return pd.DataFrame(columns, self.data.workers)

    def effects(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return what one unit of each covariate, and being on the left, add to a reader's log odds.

        A point estimate takes its intervals from the curvature at the mode, and widens them where the votes on a task
        are correlated.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each term has its ``estimate``, the ends ``low`` and ``high`` of its interval, and ``p_positive``.
        """
        return effects.effects(self, ci_prob)

    @property
    def categories(self) -> pd.Index:
        """The categories that have their own rankings."""
        if not self.has(CATEGORY, *TERM_DIMS[CATEGORY]):
            return pd.Index([], name="category")
        return trees.kept_draws(self.tree)[CATEGORY].indexes["category"]

    def win_probability(self, *, category: Hashable = None) -> xr.DataArray:
        """Return P(win) + P(tie) / 2 for each item against each opponent.

        The worker reads, the task is a new one, and neither position nor covariates favour either item.

        Parameters
        ----------
        category
            For a model with ``by``, one of that column's values. The default is an average category.

        Returns
        -------
        xarray.DataArray
            The probabilities, with dims ``(item, opponent)``.
        """
        return self._head_to_head(category)[0].rename("win_probability")

    def tie_probability(self, *, category: Hashable = None) -> xr.DataArray:
        """Return the probability of a tie between each item and each opponent, as for `win_probability`.

        Parameters
        ----------
        category
            For a model with ``by``, one of that column's values. The default is an average category.

        Returns
        -------
        xarray.DataArray
            The probabilities, with dims ``(item, opponent)``.
        """
        return self._head_to_head(category)[1].rename("tie_probability")

    def predict(self, new_pairs: Comparisons | pd.DataFrame) -> pd.DataFrame:
        """Return the probability of each outcome for new pairs of items.

        The conditions are those of `win_probability`, in each row's own category if the table has that column. Any
        winners in the table play no part.

        Parameters
        ----------
        new_pairs
            Comparisons, or a table with the columns ``left`` and ``right``.

        Returns
        -------
        pandas.DataFrame
            Each row has ``p_left``, ``p_right`` and ``p_tie``.
        """
        if isinstance(new_pairs, Comparisons):
            others = dict(zip(new_pairs.covariates, new_pairs.covariate_values.T, strict=True)) | new_pairs.text_columns
            sides = {"left": new_pairs.left_codes, "right": new_pairs.right_codes}
            new_pairs = pd.DataFrame(others | {side: new_pairs.items[codes] for side, codes in sides.items()})
        if not isinstance(new_pairs, pd.DataFrame):
            raise DataError(f"predict takes a table with the columns left and right, not a {type(new_pairs).__name__}.")
        table = pd.DataFrame({side: pick_side(new_pairs, side) for side in ("left", "right")})
        named = pd.Index(pd.concat([table["left"], table["right"]]))
        if ((codes := ids.locate(named, self.data.items)) < 0).any():
            raise DataError(
                f"the fit knows nothing of {listing(named[codes < 0].unique())}; add comparisons with update."
            )
        places, chances = np.full(len(table), -1), np.empty((len(table), len(OUTCOMES)))
        for name in columns_named(new_pairs, self.model.settings().get("by"))[:1] if len(self.categories) else ():
            places = locate_categories(new_pairs[name], tuple(self.categories))
            if len(new := new_pairs[name][places < 0].dropna().unique()):
                warn(f"The fit has no category {listing(list(new))}, so it predicts an average one.", DataWarning)
        for place in np.unique(places):
            left, right = codes.reshape(2, -1)[:, places == place]
            chances[places == place] = self._chances(left, right, place)
        return table.assign(**{f"p_{outcome}": column for outcome, column in zip(OUTCOMES, chances.T, strict=True)})

    def data_to_save(self, columns: Sequence[str]) -> Comparisons:
        pairs = self.data
        if strangers := [name for name in columns if name not in (known := [*pairs.covariates, *pairs.text_columns])]:
            raise DataError(f"there is no column {listing(strangers)}; choose among {listing(known)}.")
        try:
            used = list(self.route.coords.get("covariate", ())) if len(pairs.covariates) else []
        except DataError:  # It was loaded without its model, and so has been through here before.
            return pairs
        for settings in (model.settings() for model in (self.model, self.requested) if model):
            used += [*as_names(settings.get("by")), *as_names(settings.get("covariates"))]
        kept = _with_columns(pairs, [*used, *columns])
        told_apart = len(kept.covariates) < len(pairs.covariates) and pairs.gold is None
        if told_apart and any("match" in dims for dims in self.route.dims.values()):
            values = np.column_stack([self.route.matches.of_row, kept.covariate_values])
            return replace(kept, covariates=kept.covariates.insert(0, "match"), covariate_values=values)
        return kept

    def summary_lines(self) -> list[str]:
        first, second, *rest = super().summary_lines()
        weights = effects.weights_of(self) if self.has("coefficient", "covariate") else {}
        parts = [
            f"{np.vdot(self.mean('covariate_effect'), each['covariate_effect']):+.3g} for each unit of {name}"
            for name, each in weights.items()
            if "covariate_effect" in each
        ]
        return [first, second, *[f"Controlled for, in logits: {'; '.join(parts)}."] * bool(parts), *rest]

    @cached_property
    def groups(self) -> Codes:
        if (gold := self.data.gold) is not None:
            left, right = (np.append(getattr(self.data, x), getattr(gold, x)) for x in ("left_codes", "right_codes"))
            return components(left, right, gold.n_items, "weak")
        with_ties, without = (self.data.links(drop_ties).groups for drop_ties in (False, True))
        if np.array_equal(with_ties, without):  # Then there is no need to build a graph.
            return with_ties
        try:
            return without if self.route.ties == "drop" else with_ties
        except DataError:  # A fit that was opened without its model's code has only the settings.
            return without if self.model.settings().get("ties") == "drop" else with_ties

    @property
    def _has_ties(self) -> bool:
        """Whether the fit has Davidson's tie effect, for all groups or for each."""
        return self.has("tie_effect") or self.has("tie_effect", "group")

    @property
    def _model_name(self) -> str:
        by_group = self.has("position_effect", "group")
        leans = by_group or self.has("position_effect")
        whose = " by group" * by_group + " by worker" * self.has(POSITION, "worker")
        return super()._model_name + f" with a position effect{whose}" * leans

    def _scores_in(self, category: Hashable) -> tuple[Floats, Floats]:
        place, kept = self._category(category), trees.complete_draws(self.tree)
        means = self.scores.to_numpy() + (effect := self.mean(CATEGORY)[place]) - effect.mean()
        return means, (kept["score"] + kept[CATEGORY][:, :, place]).to_numpy().reshape(-1, len(means))

    def _category(self, category: Hashable) -> int:
        if not len(self.categories):
            raise DataError("this fit has no categories; name their column with by= (--by) when you rank.")
        [place] = locate_categories(pd.Series([category]), tuple(self.categories))
        return int(place) if place >= 0 else ids.position("category=", category, self.categories, "a category")

    def _chances(self, left: Codes, right: Codes, place: int) -> Floats:
        """Return the probabilities of the outcomes in the category at a place, or in an average one for -1."""
        draws = list(trees.each_draw(trees.complete_draws(self.tree)))
        for params in draws if place >= 0 else ():
            params["score"] = params["score"] + params[CATEGORY][place]
            if CATEGORY_TIE in params:
                params["tie_effect"] = np.asarray(params["tie_effect"] + params[CATEGORY_TIE][place])
        return self.route.chances(draws, left, right)

    def _head_to_head(self, category: Hashable) -> list[xr.DataArray]:
        n_items, work = self.data.n_items, f"a table of {self.data.n_items:,} by {self.data.n_items:,} items"
        memory.require(6 * 8 * n_items**2, work, "Work from the draws of the scores in fit.tree instead.")
        (item, opponent), (win, tie) = np.tril_indices(n_items), np.empty((2, n_items, n_items))
        wins, losses, ties = self._chances(item, opponent, -1 if category is None else self._category(category)).T
        win[item, opponent], win[opponent, item] = 0.5 + (wins - losses) / 2, 0.5 - (wins - losses) / 2
        tie[item, opponent] = tie[opponent, item] = ties
        return [trees.labelled("", table, ("item", "opponent"), self.data.coords) for table in (win, tie)]


def _with_columns(pairs: Comparisons, names: list[str]) -> Comparisons:
    """Return the comparisons and their gold with only the other columns that some names stand for."""
    wanted = {folded(column) for name in names for column in (name, *columns_behind(pairs, name))}
    kept = np.array([folded(name) in wanted for name in pairs.covariates], bool)
    return replace(
        pairs, covariates=pairs.covariates[kept], covariate_values=pairs.covariate_values[:, kept],
        text_columns={name: column for name, column in pairs.text_columns.items() if folded(name) in wanted},
        gold=None if pairs.gold is None else _with_columns(pairs.gold, names),
    )  # fmt: skip
