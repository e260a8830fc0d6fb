"""A pairwise model's answers from its graph alone."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function
from bayescrowd.rankings.graph import RankGraph
from bayescrowd.rankings.matches import Ties
from bayescrowd.rankings.route import RankRoute
from bayescrowd.support.arrays import Codes, Floats, Params, normalise, sums

_MOST_DRAWS, _SETTINGS, _MOST_SLOTS = 400, 200, 2_000_000


class RankGraphRoute(GraphRoute, RankRoute):
    """Nothing is summed out, so its probabilities are just the counts."""

    @cached_property
    def graph(self) -> RankGraph:
        return RankGraph(self.model, self.data, self.posterior)

    @property
    def ties(self) -> Ties:
        return self.graph.ties

    def start(self) -> Floats:
        return self.counts[:, : 2 + (self.ties == "model")]

    def outcomes(self, params: Params) -> Floats:
        return _probabilities(self._log_outcomes(params)[""])

    def chances(self, draws: Sequence[Params], left: Codes, right: Codes) -> Floats:
        """Put each pair, in both orders, in the place of matches that are picked at random, and average."""
        model, rng, n_matches = self.graph.model, np.random.default_rng(0), len(self.matches.row)
        neutral = {name: value for name, value in self.model.NEUTRAL.items() if name in self.dims}
        inputs = {name: model[name] for name in ("left_index", "right_index", *neutral)}
        function, draws = self.function({"": self.graph.log_terms}, **inputs), draws[:: -(-len(draws) // _MOST_DRAWS)]
        lefts, rights = np.append(left, right), np.append(right, left)
        n_slots = max(min(_SETTINGS * len(lefts), _MOST_SLOTS) // len(draws), len(lefts))
        total = np.zeros((len(lefts), 3))
        for params in draws:
            params = params | {name: np.full_like(params[name], value) for name, value in neutral.items()}
            slots = rng.permutation(-(-n_slots // n_matches) * n_matches) % len(lefts)
            found = [
                function(params | {"left_index": lefts[at], "right_index": rights[at]})[""]
                for at in slots.reshape(-1, n_matches)
            ]
            total += normalise(sums(_probabilities(np.concatenate(found)), slots))
        forth, back = total.reshape(2, -1, 3)
        return (forth + back[:, [1, 0, 2]]) / (2 * len(draws))

    @property
    def has_free_scores(self) -> bool:
        return "score" in self._initial

    def working_size(self) -> int:
        return super().working_size() + 50 * len(self.matches.row)

    @cached_property
    def _log_outcomes(self) -> Function:
        return self.function({"": self.graph.log_terms})


def _probabilities(log_outcomes: Floats) -> Floats:
    return np.pad(np.exp(log_outcomes), ((0, 0), (0, 3 - log_outcomes.shape[1])))
