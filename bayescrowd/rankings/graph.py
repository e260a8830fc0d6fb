"""A pairwise model's graph: what ``define`` is handed, and the route that needs nothing else."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph
from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import SHARES, Matches, Ties, covariate_values
from bayescrowd.rankings.route import RankRoute
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Codes, Floats, Params, Tensor, normalise, sums
from bayescrowd.support.compat import import_pymc

_MOST_DRAWS, _SETTINGS, _MOST_SLOTS = 400, 200, 2_000_000


class RankGraph(Graph):
    """What the ``define`` of a model of comparisons is handed.

    Its dims are ``item``, ``match`` and, if they are known, ``worker`` and ``task``.

    Attributes
    ----------
    pairs : Comparisons
        The comparisons that are being modelled.
    left_index, right_index, worker_index, task_index
        For each match, which is a distinct comparison, the positions of its ids. Unknown ones are 0.
    """

    def __init__(self, story: Any, pairs: Comparisons, posterior: bool) -> None:
        self.pairs = pairs
        self.matches: Matches = story.matches(pairs, posterior)
        coords = {"item": pairs.items, "worker": pairs.workers, "task": pairs.tasks}
        coords = {dim: ids for dim, ids in coords.items() if len(ids)}
        super().__init__(story, pairs, posterior, coords | {"match": pd.RangeIndex(len(self.matches.row))})

    def covariates(self, names: Sequence[str]) -> Tensor:
        """Add numeric columns of the comparisons to the graph.

        Parameters
        ----------
        names
            The names of the columns.

        Returns
        -------
        tensor
            Their values, with the dims ``match`` and ``covariate``.
        """
        values = covariate_values(self.pairs, names)[self.matches.row]
        self.add_dim("covariate", names)
        return import_pymc().Data("covariates", values, dims=("match", "covariate"))

    def observe(
        self, left_wins: Tensor = None, tie: Tensor = None, *, log_outcomes: Tensor = None, drop_ties: bool = False
    ) -> None:
        """Add the votes. The model must have a variable ``score`` with the dim item, by which to rank.

        Parameters
        ----------
        left_wins, tie
            The probabilities of those outcomes in each match. Without ``tie``, a tie counts as half a win each way.
        log_outcomes
            Instead of those, the log probabilities by match of a left win, a right win and perhaps a tie.
        drop_ties
            Whether a model without ties leaves them out.
        """
        import pytensor.tensor as pt

        pm, match = import_pymc(), {"match": len(self.matches.row)}
        name, outcomes = self._one_of(left_wins=left_wins, log_outcomes=log_outcomes)
        if name == "left_wins":
            tie = tie if tie is None or pt.as_tensor_variable(tie).ndim else tie + pt.zeros_like(left_wins)
            for given, value in {"left_wins": left_wins, **({} if tie is None else {"tie": tie})}.items():
                self._checked(given, value, match, sums_to_one=False)
            columns = [left_wins, 1 - left_wins] if tie is None else [left_wins, 1 - left_wins - tie, tie]
            name, outcomes = "a right win, as what left_wins and tie leave,", pt.stack(columns, axis=-1)
        self.log_terms = self._checked(name, outcomes, match | {"outcome": 2}, match | {"outcome": 3})
        if "score" not in self.model.named_vars:
            raise self._mistake("has no variable 'score' with dims='item'; add one, if need be as a pm.Deterministic")
        self._require_dims("score", ("item",))

        n_outcomes = self.shape_of(self.log_terms)[-1]
        self.ties: Ties = "model" if n_outcomes == len(OUTCOMES) else "drop" if drop_ties else "half"
        self.add_dim("outcome", OUTCOMES[:n_outcomes])
        counts = np.ascontiguousarray((self.matches.counts @ SHARES[self.ties])[:, :n_outcomes])
        self._counts = pm.Data("counts", counts, dims=("match", "outcome"))
        pm.CustomDist(
            "votes", self.log_terms, self._counts.sum(axis=-1).round().astype("int64"), dist=_draw_counts,
            logp=_log_likelihood, signature="(k),()->(k)", observed=self._counts, dims=("match", "outcome"),
        )  # fmt: skip

    def expectation(self, log_terms: Tensor) -> tuple[Tensor, Tensor]:
        """The terms are the log probabilities of each match's outcomes."""
        return self._counts, (self._counts * log_terms).sum(axis=-1)

    def _add_data(self) -> None:
        self.left_index, self.right_index, self.worker_index, self.task_index = (
            import_pymc().Data(f"{role}_index", getattr(self.matches, role), dims="match")
            for role in ("left", "right", "worker", "task")
        )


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
            sides = ({"left_index": lefts[at], "right_index": rights[at]} for at in slots.reshape(-1, n_matches))
            found = [function(params | each)[""] for each in sides]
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


def _log_likelihood(counts: Tensor, log_probabilities: Tensor, n_votes: Tensor) -> Tensor:
    return (counts * log_probabilities).sum(axis=-1)


def _draw_counts(log_probabilities: Tensor, n_votes: Tensor, size: Tensor) -> Tensor:
    pm = import_pymc()
    return pm.Multinomial.dist(n_votes, pm.math.softmax(log_probabilities, axis=-1)).astype("float64")
