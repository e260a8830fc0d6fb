"""What both pairwise models offer, and their common story of a worker who reads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import settings
from bayescrowd.core.footprint import Sampling, require_for_ranking
from bayescrowd.core.graph import Priors, Tensor
from bayescrowd.core.priors import Normal, Prior, Ramp, ZeroSumNormal
from bayescrowd.core.traces import read_trace
from bayescrowd.core.tree import Dims
from bayescrowd.inference import em
from bayescrowd.inference import jobs as parallel
from bayescrowd.inference.density import Density
from bayescrowd.inference.map import WORTH_COMPILING, Mode
from bayescrowd.inference.nuts import Target, run_nuts
from bayescrowd.inference.record import MEMORY_BUDGET_MB, Record
from bayescrowd.labels import starts
from bayescrowd.labels.simulation import Crowd
from bayescrowd.rankings import assemble as assemble_ranking
from bayescrowd.rankings import simulation
from bayescrowd.rankings.data import Comparisons, as_comparisons
from bayescrowd.rankings.design import MOST_SCALE, SCALES, Design, Ties
from bayescrowd.rankings.fast.density import PairDensity
from bayescrowd.rankings.fast.steps import PairSteps
from bayescrowd.rankings.fit import RankFit, replicated_outcomes
from bayescrowd.rankings.graph import PairGraph, holds
from bayescrowd.support.arrays import generator
from bayescrowd.support.errors import DataError, check_choice, check_count, check_flag, check_positive, show
from bayescrowd.support.progress import Progress

if TYPE_CHECKING:
    import pymc as pm

_TIE_SD = 2.0


@dataclass(frozen=True, kw_only=True)
class RankModel(ABC):
    """A way to rank items from comparisons. `BradleyTerry` explains the settings."""

    score_sd: float | None = 1.0
    ties: Ties = "model"
    position_effect: bool = False
    covariates: Sequence[str] = ()
    task_effects: bool = True

    _has_workers: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.score_sd is not None:
            check_positive("score_sd", self.score_sd)
        check_choice("ties", self.ties, ("model", "half", "drop"))
        check_flag("position_effect", self.position_effect)
        check_flag("task_effects", self.task_effects)
        names = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(name, str) for name in names):
            raise DataError(f"covariates must be a list of the comparisons' column names, not {show(names)}.")
        object.__setattr__(self, "covariates", tuple(dict.fromkeys(names)))

    def fit(
        self,
        pairs: Comparisons | pd.DataFrame,
        *,
        method: Literal["em", "map"] = "em",
        max_iter: int = em.MAX_ITER,
        tol: float = em.TOL,
        progress: bool = True,
    ) -> RankFit:
        """Return the mode of the posterior density on the logit scale. It has no task effects.

        The arguments are those of a label model's ``fit``. Both methods start from each item's share of wins.
        """
        settings.check_search(method, max_iter, tol)
        steps = self._steps(as_comparisons(pairs), posterior=False)
        if method == "em":
            estimate = em.run_em(steps, steps.start, max_iter=max_iter, tol=tol, progress=progress)
        else:
            compiled = steps.design.counts.size > WORTH_COMPILING
            mode = Mode(self._graph(steps, {}), steps, steps.start, compiled=compiled, progress=progress)
            estimate = mode.search(steps.start, max_iter=max_iter, tol=tol)
        return assemble_ranking.point_fit(self, steps, estimate, method, max_iter)

    def sample(
        self,
        pairs: Comparisons | pd.DataFrame,
        *,
        draws: int = 1000,
        tune: int = 500,
        chains: int = 4,
        seed: int | None = 0,
        sampler: Literal["auto", "nuts"] = "auto",
        memory_budget_mb: float = MEMORY_BUDGET_MB,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> RankFit:
        """Return the full posterior, checked for convergence. The arguments are those of a label model's ``sample``."""
        settings.check_sampling(draws, tune, chains, memory_budget_mb)
        check_choice("sampler", sampler, ("auto", "nuts"))
        self._require_priors()
        pairs, rng = as_comparisons(pairs), generator(seed)
        require_for_ranking(type(self).__name__, pairs, Sampling(chains, draws, memory_budget_mb))
        steps, without_tasks = (self._steps(pairs, posterior=posterior) for posterior in (True, False))
        with Progress("Finding a start", shown=progress):
            params = steps.m_step(steps.start) | starts.rough_climb(without_tasks, without_tasks.start).params
        density: Target = PairDensity(steps)
        if sampler == "nuts":
            density = Density(self._graph(steps, {}), params, jacobian=True, compiled=True, progress=progress)
        record = Record(steps, params, chains, draws, memory_budget_mb)
        with parallel.using(executor):
            run_nuts(density, params, record, tune=tune, rng=rng, progress=progress)
        return assemble_ranking.posterior_fit(self, steps, record, "nuts", progress=progress)

    def to_pymc(self, pairs: Comparisons | pd.DataFrame, *, priors: Priors | None = None) -> pm.Model:
        """Return the model that `sample` samples, as a plain PyMC model. ``priors`` replaces priors by name."""
        return self._graph(self._steps(as_comparisons(pairs), posterior=True), priors or {})

    def from_trace(
        self, trace: Any, pairs: Comparisons | pd.DataFrame, *, graph: pm.Model | None = None, progress: bool = True
    ) -> RankFit:
        """Return PyMC's draws as a fit, checked like any other posterior. Pass the ``graph`` if you changed it."""
        steps = self._steps(as_comparisons(pairs), posterior=True)
        if graph is not None and not holds(graph, steps.design):
            raise DataError("the graph holds other comparisons; pass those that it was built from.")
        example = steps.m_step(steps.start)
        record, extra = read_trace(trace, steps.design, steps, example, self._dims, graph, progress=progress)
        return assemble_ranking.posterior_fit(self, steps, record, "trace", extra=extra, progress=progress)

    def prior_predictive(
        self, pairs: Comparisons | pd.DataFrame, *, draws: int = 200, seed: int | None = 0
    ) -> xr.DataArray:
        """Return outcomes that these comparisons might have under the prior alone, with dims (draw, vote)."""
        check_count("draws", draws)
        self._require_priors()
        steps, rng = self._steps(as_comparisons(pairs), posterior=True), generator(seed)
        codes = [steps.draw_votes(steps.draw_prior(rng), rng) for _ in range(draws)]
        return replicated_outcomes(np.stack(codes), steps.design.pairs)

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
        """Return comparisons drawn from the prior, with their ``data``, true scores (``truth``) and ``parameters``.

        Items, workers and tasks are numbered from 0 and matched at random. Covariates are standard Normal.
        """
        check_flag("ties", ties)
        self._require_priors()
        model, rng = replace(self, ties="model"), generator(seed)
        pairs = simulation.random_matches(n_items, n_workers, n_comparisons, n_tasks, self.covariates, rng)
        return simulation.simulate(lambda data: model._steps(data, posterior=True), self._dims, pairs, ties, rng)

    @property
    def _dims(self) -> Dims:
        return {
            "score": ("item",),
            **dict.fromkeys(("position_effect", "tie_effect", *SCALES.values()), ()),
            **dict.fromkeys(("covariate_effect", "coefficient"), ("covariate",)),
            "task_offset": ("task_item",),
            "pair_offset": ("task_pair",),
        }

    def _require_priors(self) -> None:
        if any(value is None for name, value in vars(self).items() if name.endswith("_sd")):
            name = type(self).__name__
            raise DataError(f"{name} without priors has no posterior and nothing to simulate from; use {name}().")

    @abstractmethod
    def _steps(self, pairs: Comparisons, *, posterior: bool) -> PairSteps:
        """Return the model's arithmetic. A learned scale has no usable mode, so only a posterior has task effects."""

    def _design(self, pairs: Comparisons, posterior: bool) -> Design:
        return Design(
            pairs,
            ties=self.ties,
            position=self.position_effect,
            covariates=self.covariates,
            workers=self._has_workers,
            tasks=posterior and self.task_effects,
        )

    def _reader_priors(self, design: Design) -> dict[str, Prior]:
        """Return the priors on what a reader sees. Without one on the scores, none has any."""
        unit = 1.0 if self.score_sd else np.inf
        priors: dict[str, Prior] = {"score": ZeroSumNormal(np.zeros(design.pairs.n_items), self.score_sd or np.inf)}
        for name, term in design.terms.items():
            if name in SCALES:
                priors |= {name: Normal(np.zeros(term.size), 1.0), SCALES[name]: Ramp(MOST_SCALE)}
            elif name != "score":
                priors[name] = Normal(np.zeros(term.size if self._dims[name] else ()), unit)
        if design.has_ties:
            priors["tie_effect"] = Normal(np.zeros(()), _TIE_SD * unit)
        return priors

    def _log_outcomes(self, graph: PairGraph, variables: dict[str, Tensor]) -> Tensor:
        """Return the log probability of each match's outcomes."""
        return graph.of_readers(variables)

    def _graph(self, steps: PairSteps, priors: Priors) -> pm.Model:
        graph = PairGraph(steps.design, self._dims, priors)
        with graph.model:
            variables = {name: prior.define(graph, name) for name, prior in steps.priors.items()}
            graph.observe(self._log_outcomes(graph, variables))
        return graph.finished()
