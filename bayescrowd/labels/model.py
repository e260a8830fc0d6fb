"""What every label model offers. A model's own module supplies only its steps and its graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import settings
from bayescrowd.core.footprint import Sampling, require_for_labels
from bayescrowd.core.graph import Priors
from bayescrowd.core.traces import read_trace
from bayescrowd.core.tree import Dims, replicated_votes
from bayescrowd.inference import em
from bayescrowd.inference import jobs as parallel
from bayescrowd.inference.density import Density
from bayescrowd.inference.gibbs import run_gibbs
from bayescrowd.inference.kernel_density import KernelDensity
from bayescrowd.inference.map import WORTH_COMPILING, Mode
from bayescrowd.inference.nuts import Target, run_nuts
from bayescrowd.inference.record import MEMORY_BUDGET_MB, Record
from bayescrowd.inference.ridges import along_ridges
from bayescrowd.inference.rows import Reflected
from bayescrowd.inference.steps import Estimate, GibbsSteps, GradientSteps, LabelSteps
from bayescrowd.labels import caveats, starts
from bayescrowd.labels.assemble import point_fit, posterior_fit, reviewed
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraph, holds
from bayescrowd.labels.prevalence import ClassPrior
from bayescrowd.labels.simulation import Crowd, simulate
from bayescrowd.support.arrays import Floats, Params, generator, normalise
from bayescrowd.support.errors import DataError, check_amount, check_choice, check_count
from bayescrowd.support.progress import Progress

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True, kw_only=True)
class LabelModel(ABC):
    """A way to label tasks from votes. Its fields are its settings; it holds no data."""

    @property
    def _dims(self) -> Dims:
        """The dimensions of each variable."""
        return {"prevalence": ("label",), "confusion": ("worker", "true_label", "given_label"), "accuracy": ("worker",)}

    def fit(
        self,
        votes: Votes | pd.DataFrame,
        *,
        method: Literal["em", "map"] = "em",
        max_iter: int = em.MAX_ITER,
        tol: float = em.TOL,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> LabelFit:
        """Return the point estimate: the mode of the posterior density on the parameters' natural scale.

        Parameters
        ----------
        method
            ``"em"`` runs the model's compiled steps and ``"map"`` a gradient optimiser on its graph. Both
            start from the vote shares. Majority vote only counts, whatever the method.
        max_iter, tol
            EM stops when no parameter moves by more than ``tol``, and MAP when no scaled gradient exceeds it.
        executor
            Where the fits that choose a setting run, such as MMCE's ``gamma="cv"``, if not on this machine's cores.
        progress
            Whether long work reports on standard error.
        """
        settings.check_search(method, max_iter, tol)
        with parallel.using(executor):
            return reviewed(self._fit(as_votes(votes), method, max_iter, tol, progress), self)

    @abstractmethod
    def _fit(
        self, votes: Votes, method: str, max_iter: int, tol: float, progress: bool, start: Floats | None = None
    ) -> LabelFit:
        """Return the point estimate, from the class probabilities ``start`` or else from the vote shares."""

    def _sample(
        self, votes: Votes, draws: int, tune: int, chains: int, rng: np.random.Generator, sampler: str,
        memory_budget_mb: float, progress: bool, start: Floats | None = None,
    ) -> LabelFit:  # fmt: skip
        raise self._no_posterior()

    def _require_memory(self, votes: Votes, sampling: Sampling | None = None) -> None:
        require_for_labels(type(self).__name__, self._dims, votes, sampling)

    def _no_posterior(self) -> DataError:
        name = type(self).__name__
        return DataError(f"{name} has no posterior; use another model, such as 'ds', or the method 'em'.")

    def _settled(self, votes: Votes, progress: bool) -> tuple[LabelModel, tuple[str, ...]]:
        """Check that the votes suit the model, and return it with any setting that they decide, and notices."""
        return self, ()

    def _caveats(self, fit: LabelFit) -> tuple[str, ...]:
        """Return what a reader of this fit should know beyond its convergence."""
        return caveats.thin_overlap(fit.data, fit.probabilities.to_numpy())

    def _steps(self, votes: Votes) -> LabelSteps:
        raise DataError(
            f"{type(self).__name__} has no likelihood and so no posterior; use a model such as DawidSkene (ds)."
        )


@dataclass(frozen=True, kw_only=True)
class GraphModel(LabelModel):
    """A label model that a PyMC graph defines."""

    prevalence: settings.Prevalence = None
    prevalence_strength: float = 1.0

    def __post_init__(self) -> None:
        check_amount("prevalence_strength", self.prevalence_strength)
        self._keep(prevalence=settings.checked_prevalence(self.prevalence))

    def _keep(self, **checked: Any) -> None:
        """Replace settings by their plain copies, which compare and save well."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _class_prior(self, votes: Votes) -> ClassPrior:
        return ClassPrior(votes, self.prevalence, self.prevalence_strength)

    def _settled(self, votes: Votes, progress: bool) -> tuple[Self, tuple[str, ...]]:
        return self, ()

    def _require_priors(self) -> None:
        """Refuse to draw from a prior or a posterior that does not exist."""

    @abstractmethod
    def _steps(self, votes: Votes) -> LabelSteps:
        """Return the model's arithmetic on these votes."""

    @abstractmethod
    def _define(self, graph: LabelGraph) -> None:
        """Add the model's priors and its observed votes to a graph."""

    def _fit(
        self, votes: Votes, method: str, max_iter: int, tol: float, progress: bool, start: Floats | None = None
    ) -> LabelFit:
        self._require_memory(votes)
        model, notices = self._settled(votes, progress)
        steps = model._steps(votes)
        climb: Callable[[Floats], Estimate]
        if method == "map" and votes.n_classes > 1:
            compiled = votes.n_votes * votes.n_classes > WORTH_COMPILING
            mode = Mode(model.to_pymc(votes), steps, starts.vote_shares(votes), compiled=compiled, progress=progress)
            climb = partial(mode.search, max_iter=max_iter, tol=tol)
        else:
            climb = partial(em.run_em, steps, max_iter=max_iter, tol=tol, progress=progress)
        _, estimate, of_start = starts.best_climb(climb, votes, model._steps, start)
        return point_fit(model, votes, steps, estimate, method, max_iter, notices + of_start)

    def sample(
        self,
        votes: Votes | pd.DataFrame,
        *,
        draws: int = 1000,
        tune: int = 500,
        chains: int = 4,
        seed: int | None = 0,
        sampler: Literal["auto", "gibbs", "nuts"] = "auto",
        memory_budget_mb: float = MEMORY_BUDGET_MB,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> LabelFit:
        """Return the full posterior, checked for convergence.

        Parameters
        ----------
        draws, tune, chains
            Each chain discards ``tune`` draws and then keeps ``draws``.
        seed
            The same seed gives the same draws; ``None`` gives new ones each time.
        sampler
            ``"auto"`` is the model's fastest exact sampler: Gibbs, or NUTS on its compiled gradient.
            ``"nuts"`` is NUTS on the graph itself.
        memory_budget_mb
            A variable whose draws need more megabytes than this is kept as running summaries and thinned draws.
        executor
            Where the chains run, if not on this machine's cores: any `concurrent.futures.Executor`.
        progress
            Whether long work reports on standard error.
        """
        settings.check_sampling(draws, tune, chains, memory_budget_mb)
        votes, rng = as_votes(votes), generator(seed)
        with parallel.using(executor):
            return reviewed(self._sample(votes, draws, tune, chains, rng, sampler, memory_budget_mb, progress), self)

    def _sample(
        self, votes: Votes, draws: int, tune: int, chains: int, rng: np.random.Generator, sampler: str,
        memory_budget_mb: float, progress: bool, start: Floats | None = None,
    ) -> LabelFit:  # fmt: skip
        self._require_priors()
        self._require_memory(votes, Sampling(chains, draws, memory_budget_mb))
        check_choice("sampler", sampler, ["auto", "nuts"] + ["gibbs"] * isinstance(self._steps(votes), GibbsSteps))
        model, notices = self._settled(votes, progress)
        steps = model._steps(votes)
        own_sampler = sampler != "nuts" or votes.n_classes == 1  # With one class, a graph may have no free variable.
        with Progress("Finding a start", shown=progress):
            if own_sampler and isinstance(steps, GibbsSteps) and not votes.is_gold.any():
                # Gibbs needs no mode, and without gold there is only one start.
                start = starts.vote_shares(votes) if start is None else start
                params = steps.m_step(start)
            else:
                climb = partial(starts.rough_climb, steps)
                start, estimate, of_start = starts.best_climb(climb, votes, model._steps, start)
                notices += of_start
                # NUTS starts near the mode, since its warm-up may leap out of it, but not at a probability of zero.
                params = steps.m_step(normalise(steps.e_step(estimate.params).probabilities + 1e-3), estimate.params)
            record = Record(steps, params, chains, draws, memory_budget_mb)
        if own_sampler and isinstance(steps, GibbsSteps):
            run_gibbs(steps, start, record, tune=tune, rng=rng, progress=progress)
            return posterior_fit(model, votes, record, "gibbs", notices, progress=progress)
        if own_sampler and isinstance(steps, GradientSteps):
            with Progress("Finding the ridges", shown=progress):
                density = model._sampled_density(steps, params)
        else:
            density = Density(model.to_pymc(votes), params, jacobian=True, compiled=True, progress=progress)
        run_nuts(density, params, record, tune=tune, rng=rng, progress=progress)
        return posterior_fit(model, votes, record, "nuts", notices, progress=progress)

    def _sampled_density(self, steps: GradientSteps, start: Params) -> Target:
        own = [name for name in steps.free if self._dims[name][0] == "worker"]
        shared = [name for name in steps.free if self._dims[name][0] not in ("worker", "task")]
        information = steps.information(steps.e_step(start).probabilities)
        density = along_ridges(KernelDensity(steps, start, jacobian=True), start, information, shared, own)
        return Reflected(density, [name for name in own if self._dims[name] == ("worker", "given_label")])

    def to_pymc(self, votes: Votes | pd.DataFrame, *, priors: Priors | None = None) -> pm.Model:
        """Return the model as a plain PyMC model, with the true labels summed out.

        Parameters
        ----------
        priors
            Replacements by variable name. Each is a distribution from ``.dist()``, or a function that is
            called inside the model as ``prior(name, dims=dims)`` and returns the variable.
        """
        self._require_memory(votes := as_votes(votes))
        model, _ = self._settled(votes, progress=True)
        graph = LabelGraph(votes, self._dims, priors or {})
        with graph.model:
            model._define(graph)
        return graph.finished()

    def from_trace(
        self, trace: Any, votes: Votes | pd.DataFrame, *, graph: pm.Model | None = None, progress: bool = True
    ) -> LabelFit:
        """Return PyMC's draws as a fit, checked like any other posterior. Variables of your own are kept.

        Pass the ``graph`` that was sampled if you changed it: it gives the log density, and any variable
        that the trace leaves out.
        """
        votes = as_votes(votes)
        model, notices = self._settled(votes, progress)
        steps = model._steps(votes)
        if graph is not None and not holds(graph, votes):
            raise DataError("the graph holds other votes or other gold; pass the votes that it was built from.")
        example = steps.m_step(starts.vote_shares(votes))
        record, extra = read_trace(trace, votes, steps, example, self._dims, graph, progress=progress)
        _, estimate, _ = starts.best_climb(partial(starts.rough_climb, steps), votes, model._steps)
        expected = steps.e_step(estimate.params).probabilities
        fit = posterior_fit(model, votes, record, "trace", notices, extra=extra, expected=expected, progress=progress)
        return reviewed(fit, self)

    def prior_predictive(self, votes: Votes | pd.DataFrame, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return labels that these workers might give under the prior alone, with dims (draw, vote)."""
        check_count("draws", draws)
        self._require_priors()
        votes, rng = as_votes(votes), generator(seed)
        steps = self._settled(votes, progress=True)[0]._steps(votes)
        codes = [steps.draw_votes(steps.draw_prior(rng), votes.gold_codes, rng)[1] for _ in range(draws)]
        return replicated_votes(np.stack(codes), votes)

    def simulate(
        self,
        *,
        n_tasks: int = 500,
        n_workers: int = 30,
        n_classes: int = 3,
        votes_per_task: int = 5,
        seed: int | None = 0,
    ) -> Crowd[Votes]:
        """Return a crowd drawn from the prior, with its ``data``, ``truth`` and ``parameters``.

        Tasks, workers and classes are numbered from 0. Each task goes to different workers, chosen at random.
        """
        self._require_priors()
        return simulate(self._steps, self._dims, n_tasks, n_workers, n_classes, votes_per_task, generator(seed))
