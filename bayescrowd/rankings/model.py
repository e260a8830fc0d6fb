"""The base of every pairwise model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices
from bayescrowd.rankings.batches import add_comparisons
from bayescrowd.rankings.data import Comparisons, as_comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.graph import RankGraphRoute
from bayescrowd.rankings.matches import Matches, collapse
from bayescrowd.rankings.stretch import NO_STRETCH, Stretch
from bayescrowd.rankings.winners import LEFT, TIE
from bayescrowd.support.arrays import Codes, Floats, generator
from bayescrowd.support.errors import DataError, check_count, check_flag


@dataclass(frozen=True, kw_only=True)
class RankModel(Model[Comparisons, RankFit]):
    """The base class of models of comparisons. A subclass needs only ``define``, and its fields are its settings.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import bayescrowd as bc
    >>> @dataclass(frozen=True, kw_only=True)
    ... class HeavyTailed(bc.RankModel):
    ...     def define(self, graph):
    ...         import pymc as pm
    ...
    ...         score = pm.StudentT("score", nu=4, dims="item")
    ...         graph.observe(left_wins=pm.math.sigmoid(score[graph.left_index] - score[graph.right_index]))
    >>> crowd = HeavyTailed().simulate(n_items=10)
    >>> bool(HeavyTailed().fit(crowd.data).scores.corr(crowd.truth) > 0.95)
    True
    """

    KIND = Kind("ranking", Comparisons, as_comparisons, add_comparisons, RankFit, RankGraphRoute)
    NEUTRAL: ClassVar[dict[str, float]] = {}  # The values of any variables at which win probabilities are given.
    OF_GOLD: ClassVar[Any]  # The class that any model becomes on comparisons with gold. The catalog sets it.

    def simulate(
        self,
        *,
        n_items: int = 20,
        n_workers: int = 30,
        n_comparisons: int = 2000,
        n_tasks: int = 0,
        ties: bool = False,
        seed: int | None = 0,
    ) -> Crowd[Comparisons]:
        """Return comparisons drawn from the prior.

        Items, workers and tasks are numbered from 0 and matched at random. Covariates are standard Normal, and there
        are three categories.

        Parameters
        ----------
        n_items, n_workers, n_comparisons
            The numbers of items, workers and comparisons.
        n_tasks
            The number of tasks, such as prompts, on which items are compared. With 0, the comparisons name no tasks.
        ties
            Whether a comparison may end in a tie.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        Crowd
            The comparisons as ``data``, the true scores as ``truth``, and the ``parameters`` that were drawn.
        """
        check_flag("ties", ties)
        self.require_priors()
        settings, rng = self.settings(), generator(seed)
        pairs = _random_matches(n_items, n_workers, n_comparisons, n_tasks, settings.get("covariates", ()), rng)
        if by := settings.get("by"):
            pairs = replace(pairs, text_columns={by: pd.Categorical(np.resize(["a", "b", "c"], n_comparisons))})
        model = replace(cast(Any, self), ties="model") if self.has_standard_story() else self
        route = model.route(replace(pairs, outcome_codes=np.full_like(pairs.left_codes, TIE if ties else LEFT)), True)
        if ties and route.ties != "model":
            raise DataError(f"{self.describe()} has no ties to simulate; give graph.observe a tie=.")
        variables, outcomes = route.simulate(route.draw_prior(rng), rng)
        return Crowd(
            data=replace(pairs, outcome_codes=outcomes),
            truth=pd.Series(variables["score"] - variables["score"].mean(), pairs.items, name="score"),
            parameters=trees.dataset(variables, route.dims, route.coords),
        )

    def settled(self, data: Comparisons) -> tuple[Model[Comparisons, RankFit], Notices]:
        return super().settled(data) if data.gold is None else RankModel.OF_GOLD.after(self, data)

    def estimate(self, data: Comparisons, options: Options, warm: Floats | None = None) -> RankFit:
        return replace(super().estimate(data, options, warm), data=data)

    def fast_route(self, data: Comparisons, posterior: bool = False) -> Any:
        return super().fast_route(self._own(data), posterior)

    def graph_route(self, data: Comparisons, posterior: bool = False) -> Any:
        return super().graph_route(self._own(data), posterior)

    def review(self, fit: RankFit) -> RankFit:
        return fit.noting_groups()

    def matches(self, pairs: Comparisons, posterior: bool) -> Matches:
        """Return the comparisons that the graph tells apart: here all that differ in anything but their outcome."""
        return collapse(pairs, pairs.covariate_values, by_worker=True, by_task=True)

    def drops_ties(self, pairs: Comparisons) -> bool:
        """Return whether a fit to these comparisons leaves out their ties."""
        return self.settled(pairs)[0].route(pairs).ties == "drop"

    def score_stretch(self, pairs: Comparisons) -> Stretch:
        """Return the map from independent scores to those of the prior, as far as it is known without the graph."""
        return NO_STRETCH

    def _own(self, pairs: Comparisons) -> Comparisons:
        return pairs.modelled if isinstance(self, RankModel.OF_GOLD) else pairs.without_gold()


def _random_matches(
    n_items: int, n_workers: int, n_comparisons: int, n_tasks: int, covariates: Sequence[str], rng: np.random.Generator
) -> Comparisons:
    """Return who compares what, with placeholders for outcomes. Every item, worker and task gets its turn."""
    check_count("n_items", n_items, least=2)
    check_count("n_workers", n_workers, least=0)
    check_count("n_tasks", n_tasks, least=0)
    check_count("n_comparisons", n_comparisons)
    if n_comparisons < (most := max(n_items, n_workers, n_tasks)):
        raise DataError(f"n_comparisons must be at least {most}, so that every item, worker and task has one.")

    def in_turn(size: int) -> Codes:
        return rng.permutation(n_comparisons).astype(np.int32) % max(size, 1)

    def numbered(size: int, name: str) -> pd.Index:
        return ids.as_index(range(size)).rename(name)

    left = in_turn(n_items)
    return Comparisons(
        items=numbered(n_items, "item"),
        workers=numbered(n_workers, "worker"),
        tasks=numbered(n_tasks, "task"),
        covariates=ids.as_index(covariates).rename("covariate"),
        sided=True,
        left_codes=left,
        right_codes=(left + rng.integers(1, n_items, n_comparisons, np.int32)) % n_items,
        outcome_codes=np.full(n_comparisons, LEFT, np.int32),
        worker_codes=in_turn(n_workers),
        task_codes=in_turn(n_tasks),
        counts=np.ones(n_comparisons, np.int64),
        covariate_values=rng.normal(size=(n_comparisons, len(covariates))),
    )
