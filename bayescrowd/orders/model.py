"""The base of every model of whole rankings."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.core.rows import hire
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.fit import OrderFit
from bayescrowd.orders.graph import OrderGraphRoute
from bayescrowd.support.arrays import generator
from bayescrowd.support.errors import DataError, check_count


@dataclass(frozen=True, kw_only=True)
class OrderModel(Model[Rankings, OrderFit]):
    """The base class of models of whole rankings. A subclass needs only ``define``, and its fields are its settings."""

    KIND = Kind("orders", Rankings, Rankings.coerce, Rankings.joined, OrderFit, OrderGraphRoute)

    def simulate(
        self,
        *,
        n_items: int = 20,
        n_workers: int = 30,
        n_rankings: int = 300,
        levels: tuple[int, ...] = (1, 1, 1, 1, 1),
        seed: int | None = 0,
    ) -> Crowd[Rankings]:
        """Return rankings drawn from the prior, each of items that are picked at random.

        Parameters
        ----------
        n_items, n_workers, n_rankings
            The numbers of items, workers and rankings.
        levels
            The number of items at each level of a ranking, from best to worst. For example, (1, 2, 1) picks the best
            and the worst of four.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        Crowd
            The rankings as ``data``, the true scores as ``truth``, and the ``parameters`` that were drawn.
        """
        self.require_priors()
        for name, count in [("n_items", n_items), ("n_workers", n_workers), ("n_rankings", n_rankings)]:
            check_count(name, count)
        if len(levels) < 2 or min(levels) < 1 or (size := sum(levels)) > n_items:
            raise DataError("levels must be two or more sizes, such as (1, 2, 1), that add up to n_items at most.")
        rng, votes = generator(seed), np.arange(n_rankings, dtype=np.int32)
        sizes = {"task": n_rankings, "worker": n_workers, "item": n_items}
        tasks, workers, items = (pd.Index(np.arange(n), name=name) for name, n in sizes.items())
        design = Rankings(
            tasks=tasks, workers=workers, items=items, task_codes=votes, worker_codes=votes % n_workers,
            vote_codes=votes.repeat(size), item_codes=hire(n_rankings, n_items, size, rng).ravel(),
            level_codes=np.tile(np.arange(len(levels), dtype=np.int32).repeat(levels), n_rankings),
        )  # fmt: skip
        route = self.route(design, posterior=True)
        variables, codes = route.simulate(route.draw_prior(rng), rng)
        truth = pd.Series(variables["score"] - variables["score"].mean(), items, name="score")
        return Crowd(replace(design, item_codes=codes), truth, trees.dataset(variables, route.dims, route.coords))

    def review(self, fit: OrderFit) -> OrderFit:
        return fit.noting_groups()
