"""A pairwise model's answers from its graph alone."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function, by_name
from bayescrowd.rankings.graph import RankGraph
from bayescrowd.rankings.matches import Ties
from bayescrowd.rankings.route import RankRoute
from bayescrowd.support.arrays import Codes, Floats, Params

# The values at which a model's variables, if it has them, leave a fair comparison by a worker who reads.
_NEUTRAL = {"reliability": 1.0, "position_effect": 0.0, "coefficient": 0.0}
_LEAST_SETTINGS, _MOST_DRAWS = 200, 400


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
        """Average over both orders, and over the workers, tasks and covariates of votes that are picked at random."""
        model, weights = self.graph.model, self.matches.counts.sum(axis=1)
        of_matches = [data for data in model.data_vars if model.named_vars_to_dims.get(data.name, ())[:1] == ("match",)]
        neutral = {name: value for name, value in _NEUTRAL.items() if name in self.dims}
        inputs = by_name(of_matches) | {name: model[name] for name in ("score", *neutral)}
        function, draws = self.function({"": self.graph.log_terms}, **inputs), draws[:: -(-len(draws) // _MOST_DRAWS)]
        draws = [*draws] * (
            -(-_LEAST_SETTINGS // len(draws)) if len(function.inputs.keys() & by_name(of_matches)) > 2 else 1
        )
        picks = np.random.default_rng(0).choice(len(weights), len(draws), p=weights / weights.sum())
        total, sides = (
            np.zeros((len(left), 3)),
            {"left_index": np.append(left, right), "right_index": np.append(right, left)},
        )
        for params, match in zip(draws, picks, strict=True):
            values = {data.name: data.get_value(borrow=True)[np.full(2 * len(left), match)] for data in of_matches}
            values |= {name: np.full_like(params[name], value) for name, value in neutral.items()}
            forth, back = _probabilities(function(params | values | sides)[""]).reshape(2, -1, 3)
            total += forth + back[:, [1, 0, 2]]
        return total / (2 * len(draws))

    def working_size(self) -> int:
        return super().working_size() + 50 * len(self.matches.row)

    @cached_property
    def _log_outcomes(self) -> Function:
        return self.function({"": self.graph.log_terms})


def _probabilities(log_outcomes: Floats) -> Floats:
    return np.pad(np.exp(log_outcomes), ((0, 0), (0, 3 - log_outcomes.shape[1])))
