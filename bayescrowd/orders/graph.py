"""The graph of a model of whole rankings: what ``define`` is handed, and the route that needs nothing else."""

from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.core.graph import SMALLEST, Graph
from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.route import LOG_WEIGHTS, NODES, OrderRoute, log_at_random
from bayescrowd.support.arrays import Floats, Params, Tensor
from bayescrowd.support.compat import import_pymc


class OrderGraph(Graph):
    """What the ``define`` of a model of whole rankings is handed.

    Its dims are ``item``, ``worker`` and ``task``. A vote is one ranking, and an entry is one item in one vote.

    Attributes
    ----------
    item_index, vote_index
        For each entry, the position of its item and of its vote.
    worker_index
        For each vote, the position of its worker.
    """

    def __init__(self, story: Any, rankings: Rankings, posterior: bool) -> None:
        self.rankings = rankings
        super().__init__(story, rankings, posterior, {dim: rankings.coords[dim] for dim in ("item", "worker", "task")})
        if "score" not in self.model.named_vars:
            raise self._mistake("has no variable 'score'; add one with dims='item'")
        self._require_dims("score", ("item",))

    def observe(self, *, utility: Tensor, careful: Tensor = 1.0) -> None:
        """Add the rankings. The model must have a variable ``score`` with the dim ``item``, by which to rank.

        Parameters
        ----------
        utility
            The utility of each entry, such as ``score[graph.item_index]``.
        careful
            The chance that each ranking is made with care, and not at random.
        """
        import pytensor.tensor as pt

        pm, _ = import_pymc(), self._one_of(utility=utility)
        self.story = {"utility": utility, "careful": careful + pt.zeros(self.worker_index.shape)}
        self.log_terms = self._log_terms(*self.story.values())

        def logp(order: Tensor, utility: Tensor, careful: Tensor) -> Tensor:
            return pt.logsumexp(self._log_terms(utility[order], careful), axis=1)

        def draw(utility: Floats, careful: Floats, rng: Any = None, size: Any = None) -> np.ndarray:
            keys = utility * (rng.random(len(careful)) < careful)[votes] + rng.gumbel(size=len(votes))
            return np.lexsort((-keys, votes))

        votes = self.rankings.vote_codes
        pm.CustomDist(
            "votes", *self.story.values(), logp=logp, random=draw, signature="(n),(v)->(n)", dtype="int64",
            observed=np.arange(len(votes)),
        )  # fmt: skip

    def _log_terms(self, utility: Tensor, careful: Tensor) -> Tensor:
        import pytensor.tensor as pt

        data, starts = self.rankings, self.rankings.level_starts
        votes, sizes = data.vote_codes[starts[:-1]], np.diff(starts)
        n_below, weights = data.starts[votes + 1] - starts[1:], pt.exp(utility)
        from_last = data.starts[data.vote_codes + 1] - 1 - np.arange(len(data.vote_codes))
        sums = pt.zeros((data.n_votes, int(data.sizes.max())))[data.vote_codes, from_last].set(weights).cumsum(axis=1)
        single, tied = (np.flatnonzero((n_below > 0) & is_so) for is_so in (sizes == 1, sizes > 1))
        totals = pt.zeros(data.n_votes)
        if len(single):
            totals = totals[votes[single]].inc(utility[starts[single]] - pt.log(sums[votes[single], n_below[single]]))
        if len(tied):
            level = np.arange(len(tied)).repeat(sizes[tied])
            entries = np.flatnonzero(np.isin(np.arange(len(sizes)), tied).repeat(sizes))
            ratios = weights[entries] / sums[votes[tied], n_below[tied] - 1][level]
            by_node = pt.zeros((len(tied), len(NODES)))[level].inc(pt.log1mexp(-ratios[:, None] * NODES))
            totals = totals[votes[tied]].inc(pt.logsumexp(by_node + LOG_WEIGHTS, axis=1))
        careless = pt.log(pt.maximum(1 - careful, SMALLEST)) + log_at_random(data)
        return pt.stack([pt.log(careful) + totals, careless], axis=1)

    def _add_data(self) -> None:
        pm, data = import_pymc(), self.rankings
        self.item_index, self.vote_index = (
            pm.Data("item_index", data.item_codes),
            pm.Data("vote_index", data.vote_codes),
        )
        self.worker_index = pm.Data("worker_index", data.worker_codes)


class OrderGraphRoute(GraphRoute, OrderRoute):
    @cached_property
    def graph(self) -> OrderGraph:
        return OrderGraph(self.model, self.data, self.posterior)

    def story(self, params: Params) -> tuple[Floats, Floats]:
        found = self._story(params)
        return found["utility"], found["careful"]

    @cached_property
    def _story(self) -> Function:
        return self.function(self.graph.story)
