"""What a pairwise model's ``define`` is handed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import SHARES, Matches, Ties, covariate_values
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Tensor
from bayescrowd.support.compat import import_pymc


class RankGraph(Graph):
    """A pairwise model's graph, with the dims item, match and, if they are known, worker and task.

    Attributes
    ----------
    pairs : Comparisons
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
        """Return numeric columns of the comparisons, with the dims match and covariate."""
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


def _log_likelihood(counts: Tensor, log_probabilities: Tensor, n_votes: Tensor) -> Tensor:
    return (counts * log_probabilities).sum(axis=-1)


def _draw_counts(log_probabilities: Tensor, n_votes: Tensor, size: Tensor) -> Tensor:
    pm = import_pymc()
    return pm.Multinomial.dist(n_votes, pm.math.softmax(log_probabilities, axis=-1)).astype("float64")
