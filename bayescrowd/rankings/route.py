"""What every route of a pairwise model shares."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.core.route import Route
from bayescrowd.inference.diagnostics import Diagnostics, check_ranking
from bayescrowd.inference.record import Record
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import SHARES, Matches, Ties
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, logs


class RankRoute(Route):
    """The last axis of its counts and probabilities is left, right, tie."""

    data: Comparisons
    unit = "vote"

    @property
    def has_free_scores(self) -> bool:
        """Whether the scores are parameters themselves, and not worked out from others."""
        return True

    @property
    @abstractmethod
    def ties(self) -> Ties:
        """What becomes of a tie: ``"model"`` only if the likelihood has such an outcome."""

    @abstractmethod
    def outcomes(self, params: Params) -> Floats:
        """Return the probabilities of each match's outcomes."""

    @abstractmethod
    def chances(self, draws: Sequence[Params], left: Codes, right: Codes) -> Floats:
        """Return the probabilities of the outcomes between any items, as `RankFit.win_probability` describes them."""

    @cached_property
    def matches(self) -> Matches:
        return self.model.matches(self.data, self.posterior)

    @cached_property
    def counts(self) -> Floats:
        """The votes for each match's outcomes, as the likelihood counts them."""
        return self.matches.counts @ SHARES[self.ties]

    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Codes]:
        outcomes = draw_categorical(self.outcomes(params)[self.matches.of_row[self.data.row_of_vote]], rng)
        return self.reported(params, self.counts), outcomes

    def replicas(self, codes: Codes) -> xr.DataArray:
        pairs, winners = self.data, trees.labelled("winner", np.array(OUTCOMES)[codes], ("draw", "vote"), {})
        items, sides = trees.coordinate(pairs.items), {"left": pairs.left_codes, "right": pairs.right_codes}
        return winners.assign_coords({side: ("vote", items[at[pairs.row_of_vote]]) for side, at in sides.items()})

    def log_likelihood(self, params: Params) -> Floats:
        counts = self.data.shares() @ SHARES[self.ties] * self.data.counts[:, None]
        return (counts * logs(np.where(counts > 0, self.outcomes(params)[self.matches.of_row], 1))).sum(axis=1)

    def predictive(self, data: Comparisons, draws: Sequence[Params]) -> Floats:
        """Return by row the probability of each outcome. The data have the same rows, with other counts."""
        return np.asarray(sum(map(self.outcomes, draws)))[self.matches.of_row] / len(draws)

    def diagnose(self, record: Record, draws: Mapping[str, Floats], expected: Floats | None) -> Diagnostics:
        scores = record.traces["score"].values
        return check_ranking(draws, scores - scores.mean(axis=-1, keepdims=True), record.sampler_stats.get("diverging"))

    def holds(self, graph: Any) -> bool:
        own = {f"{role}_index": getattr(self.matches, role) for role in ("left", "right", "worker", "task")}
        own["counts"] = self.counts[:, : 2 + (self.ties == "model")]
        return all(np.array_equal(graph[name].get_value(), own[name]) for name in own if name in graph.named_vars)

    def working_size(self) -> int:
        return 5 * len(self.data.counts)
