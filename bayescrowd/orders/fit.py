"""The result of fitting a model of whole rankings."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from bayescrowd.core import tree as trees
from bayescrowd.core.item_fit import ItemFit, components
from bayescrowd.core.row_fit import RowFit, SecondOpinions
from bayescrowd.orders.data import Rankings
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes

_MOST_DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrderFit(ItemFit, RowFit):
    """The items' scores and ranks, and what was learned about the workers, from whole rankings.

    It has the attributes of every `Fit`.
    """

    data: Rankings

    NOUN = "whole rankings"
    RELIABILITY = "A worker's reliability is the share of rankings that they seem to make with care, and not at random."
    MISFITS = {  # noqa: RUF012
        "consensus": "How closely a ranking follows the items' usual places",
        "spread_of_consensus": "How much rankings differ in following the usual places",
        "spread_of_workers": "How much workers differ in following the usual places",
        "consensus_at_the_top": "The share of the agreement that is in the upper half of the rankings",
    }

    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame:
        """Return a table of the workers, with how often each ranks with care.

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
            Each worker has ``n_votes`` and a ``reliability``, the chance of ranking with care. It is NaN if the model
            has none.
        """
        return self._of_workers((), ci_prob, ranks, versus)

    def win_probability(self) -> xr.DataArray:
        """Return the chance that a careful worker puts each item above each opponent.

        Returns
        -------
        xarray.DataArray
            The probabilities, with dims ``(item, opponent)``.
        """
        n_items, draws = self.data.n_items, self.draws("score")
        memory.require(32 * n_items**2, f"a table of {n_items:,} by {n_items:,} items", "Work from the scores instead.")
        draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
        table = sum(expit(scores[:, None] - scores) for scores in draws) / len(draws)
        return trees.labelled("win_probability", np.asarray(table), ("item", "opponent"), self.data.coords)

    def second_opinions(self) -> SecondOpinions:
        data, places = self.data, self.route.places
        workers, items = data.worker_codes[data.vote_codes], data.item_codes
        table = pd.DataFrame({"place": places, "n": 1.0})
        rest = table.groupby(items).transform("sum") - table.groupby([items, workers]).transform("sum")
        others = rest["place"] / (rest["n"] + 1)
        others -= others.groupby(data.vote_codes).transform("mean")
        is_checked = np.bincount(data.vote_codes, rest["n"] > 0) > 1
        n_checked = np.bincount(data.worker_codes[is_checked], minlength=data.n_workers)
        n_steps = data.level_codes[data.starts[1:] - 1] * is_checked
        n_independent = np.bincount(data.worker_codes, n_steps, data.n_workers)
        return SecondOpinions(
            workers, places, others.to_numpy(), n_checked, n_independent, np.full(data.n_workers, None)
        )

    @cached_property
    def groups(self) -> Codes:
        data = self.data
        firsts = data.item_codes[data.starts[:-1]][data.vote_codes]
        tells = (data.level_codes[data.starts[1:] - 1] > 0)[data.vote_codes]
        return components(firsts[tells], data.item_codes[tells], data.n_items, "weak")
