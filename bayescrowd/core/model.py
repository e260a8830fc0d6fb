"""What every model offers, given only its graph."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cache
from operator import is_
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import fitting
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit
from bayescrowd.core.options import MAX_ITER, MEMORY_BUDGET_MB, TOL, Options
from bayescrowd.core.route import Notices, Route
from bayescrowd.inference import jobs
from bayescrowd.support.arrays import Floats, generator
from bayescrowd.support.errors import ConvergenceWarning, DataError, check_choice, check_count, warn
from bayescrowd.support.progress import showing

Data = TypeVar("Data")
Result = TypeVar("Result", bound=Fit)

# What makes each compiled route, by the class of model whose graph it computes. The catalog fills it.
FAST_ROUTES: dict[type, Callable[..., Route]] = {}
_PRIORS_OF_GRAPH: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()
_HELD_OUT_DRAWS, _TUNE = 200, 500
_APPROXIMATE = (
    "This posterior is approximate. Its intervals are rough, most of all for quantities that depend on all the "
    "answers, such as class shares. The method 'posterior' gives exact ones."
)


class Kind(NamedTuple):
    """A kind of answer."""

    name: str
    data: type
    coerce: Callable[[Any], Any]  # Returns such data as they are, and a plain table as such data.
    join: Callable[..., Any]  # Returns earlier data and a new batch together, given a rule for repeats.
    fit: type[Fit]
    graph_route: type[Route]


@dataclass(frozen=True, eq=False)
class Crowd(Generic[Data]):
    """The simulated answers that a model's ``simulate`` returns, with what produced them.

    Attributes
    ----------
    data
        The answers, which any model of their kind can fit.
    truth : pandas.Series
        The true answer to each task, or the true score of each item.
    parameters : xarray.Dataset
        The values that were drawn for the model's variables.
    """

    data: Data
    truth: pd.Series
    parameters: xr.Dataset

    def __repr__(self) -> str:
        return f"<Simulated crowd: {cast(Any, self.data).describe()}>"


@dataclass(frozen=True, kw_only=True)
class Model(Generic[Data, Result]):
    """A story of how answers come about. Its fields are its settings; it holds no data."""

    KIND: ClassVar[Kind]

    replaced_priors: tuple[tuple[str, Any], ...] = field(default=(), repr=False)

    def define(self, graph: Any) -> None:
        """Add the priors to the PyMC model in which this runs, and end by calling ``graph.observe``.

        Parameters
        ----------
        graph
            It holds the data, the index of each vote's task and worker, and the method ``observe``. Its class depends
            on the kind of answer: `LabelGraph`, `RankGraph`, `OrderGraph`, `NumberGraph` or `TagGraph`.
        """
        raise DataError(f"{type(self).__name__} has no graph; give the class a method define(self, graph).")

    def settle(self, data: Data) -> tuple["Model[Data, Result]", Sequence[str]]:
        """Return the model with any setting that the data decide.

        It runs before each fit, update and fold of a comparison. It may also refuse data that do not suit the model.

        Parameters
        ----------
        data
            The answers that are about to be fitted.

        Returns
        -------
        tuple
            The model to fit, and a list of sentences for the fit's notices.
        """
        return self, ()

    def with_priors(self, **priors: Any) -> Self:
        """Return the model with other priors for the named variables. It is then fitted from its graph alone.

        Parameters
        ----------
        **priors
            The new prior of each variable, by name. It is a distribution from ``.dist()``, which is repeated over any
            leading dimensions that it lacks, or a function that is called inside the model as ``prior(name,
            dims=dims)`` and returns the variable.

        Returns
        -------
        Model
            A new model of the same class.
        """
        for name, prior in priors.items():
            if not callable(prior) and not hasattr(getattr(getattr(prior, "owner", None), "op", None), "ndim_supp"):
                raise DataError(
                    f"the prior for {name!r} must be a distribution such as pm.Dirichlet.dist(...), or a function "
                    f"prior(name, dims) that returns the variable, not a {type(prior).__name__}."
                )
        return self._with(replaced_priors=tuple((dict(self.replaced_priors) | priors).items()))

    def fit(
        self,
        data: Data | pd.DataFrame,
        *,
        method: Literal["em", "map"] | None = None,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Result:
        """Return the point estimate: the mode of the posterior density on the parameters' natural scale.

        Parameters
        ----------
        data
            The answers, or a table of them.
        method
            ``"em"`` runs the model's compiled steps and ``"map"`` a gradient optimiser on its graph. The default is
            the first, if the model has such steps. Majority vote only counts, whatever the method.
        max_iter, tol
            EM stops when no parameter moves by more than ``tol``, and MAP when the scaled gradient is no larger.
        executor
            Where the fits that choose a setting run, such as MMCE's ``gamma="cv"``, if not on this machine's cores.
        progress
            Whether long work reports on standard error.

        Returns
        -------
        Fit
            The fit for this kind of answer, such as a `LabelFit` or a `RankFit`.
        """
        if method is not None:
            check_choice("method", method, ("em", "map"))
        with jobs.running(executor, progress):
            return self.infer(data, Options(method=method, max_iter=max_iter, tol=tol))

    def sample(
        self,
        data: Data | pd.DataFrame,
        *,
        method: Literal["posterior", "approximate"] = "posterior",
        draws: int | None = None,
        tune: int | None = None,
        chains: int | None = None,
        seed: int | None = 0,
        sampler: Literal["auto", "gibbs", "nuts"] = "auto",
        memory_budget_mb: float = MEMORY_BUDGET_MB,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Result:
        """Return the full posterior, checked for convergence.

        Parameters
        ----------
        data
            The answers, or a table of them.
        method
            ``"posterior"`` is exact. ``"approximate"`` takes a few times as long as ``fit`` and suits millions of
            votes, and the fit's notices then say that it is approximate.
        draws, tune, chains
            Each chain discards ``tune`` draws and then keeps ``draws``. By default they are 1,000, 500 and 4, or for
            an approximate posterior 100, half the draws, and 2.
        seed
            The same seed gives the same draws; ``None`` gives new ones each time.
        sampler
            ``"auto"`` is the model's fastest exact sampler: Gibbs, NUTS on its compiled gradient, or else
            ``"nuts"``, which is NUTS on the graph itself.
        memory_budget_mb
            A variable whose draws need more megabytes than this is kept as running summaries and thinned draws.
        executor
            Where the chains run, and the fits that choose a setting, if not on this machine's cores. It may be any
            `concurrent.futures.Executor`.
        progress
            Whether long work reports its progress on standard error.

        Returns
        -------
        Fit
            The same class of fit as ``fit`` returns, with draws and intervals.
        """
        check_choice("method", method, ("posterior", "approximate"))
        tune = _TUNE if tune is None and method == "posterior" else tune
        options = Options.of(
            method, draws=draws, tune=tune, chains=chains, seed=seed, sampler=sampler,
            memory_budget_mb=memory_budget_mb,
        )  # fmt: skip
        with jobs.running(executor, progress):
            return self.infer(data, options)

    def to_pymc(self, data: Data | pd.DataFrame, *, priors: Mapping[str, Any] | None = None) -> Any:
        """Return the graph that ``sample`` samples, as a plain PyMC model.

        Parameters
        ----------
        data
            The answers, or a table of them.
        priors
            A dict of other priors by variable, as for ``with_priors``.

        Returns
        -------
        pymc.Model
            A model that you may extend and sample yourself. ``from_trace`` turns its draws into a fit.
        """
        data = self.KIND.coerce(data).written_out()
        with showing(True):
            model, _ = self.with_priors(**priors or {}).settled(data)
        graph = model.graph_route(data, posterior=True).graph.model
        _PRIORS_OF_GRAPH[graph] = dict(model.replaced_priors)
        return graph

    def from_trace(self, trace: Any, data: Data | pd.DataFrame, *, graph: Any = None, progress: bool = True) -> Result:
        """Return PyMC's draws as a fit, checked like any other posterior. Variables of your own are kept.

        Parameters
        ----------
        trace
            The result of ``pm.sample``.
        data
            The answers that the graph was built on.
        graph
            The PyMC model that was sampled. It gives the priors, the log density, and any variable that the trace
            leaves out.
        progress
            Whether long work reports its progress on standard error.

        Returns
        -------
        Fit
            The same class of fit as ``sample`` returns.
        """
        data = self.KIND.coerce(data).written_out()
        requested = self if graph is None else self.with_priors(**_PRIORS_OF_GRAPH.get(graph, {}))
        with showing(progress):
            model, notices = requested.settled(data)
            fit = fitting.trace_fit(model.route(data, posterior=True), trace, graph, requested)
            return self._finished(cast(Result, replace(fit, notices=(*notices, *fit.notices))))

    def prior_predictive(self, data: Data | pd.DataFrame, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return answers that these workers might give under the prior alone.

        Parameters
        ----------
        data
            The answers, which here say only who was asked what.
        draws
            The number of replicated data sets.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.

        Returns
        -------
        xarray.DataArray
            The replicated answers, with dims ``(draw, vote)``.
        """
        check_count("draws", draws)
        self.require_priors()
        data, rng = self.KIND.coerce(data).written_out(), generator(seed)
        with showing(True):
            route = self.settled(data)[0].route(data, posterior=True)
        return route.replicas(np.stack([route.simulate(route.draw_prior(rng), rng)[1] for _ in range(draws)]))

    def describe(self) -> str:
        """Return the model's name, and those of any priors that were replaced."""
        names = " and ".join(name for name, _ in self.replaced_priors)
        return type(self).__name__ + f" with a replaced prior on {names}" * bool(names)

    # The rest is what the package itself calls.

    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "replaced_priors"}

    def settled(self, data: Data) -> tuple["Model[Data, Result]", Notices]:
        """Return what `settle` does, once it has been checked."""
        result = self.settle(data)
        if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[0], Model):
            raise DataError(f"{type(self).__name__}.settle must return a model and a list of notices, as in self, [].")
        model, notices = result
        if not isinstance(model, type(self)) and type(self).define is not Model.define:
            raise DataError(f"{type(self).__name__}.settle chose a {model.describe()}, which would ignore its define.")
        return model.with_priors(**dict(self.replaced_priors)), (notices,) if isinstance(notices, str) else (*notices,)

    def route(self, data: Data, posterior: bool = False) -> Any:
        """Return the fastest route that computes this model's graph."""
        return self.fast_route(data, posterior) or self.graph_route(data, posterior)

    def fast_route(self, data: Data, posterior: bool = False) -> Any:
        """Return the compiled route, or None if there is none or the graph has been changed."""
        if self.replaced_priors or (make := _fast_route(cast(Any, type(self)))) is None:
            return None
        (route := make(self, data, posterior)).require_memory()
        return route

    def has_standard_story(self) -> bool:
        """Return whether this is a built-in model, whatever its priors."""
        return _fast_route(cast(Any, type(self))) is not None

    def graph_route(self, data: Data, posterior: bool = False) -> Any:
        return self.KIND.graph_route(self, cast(Any, data).written_out(), posterior)

    def infer(self, data: Data | pd.DataFrame, options: Options, warm: Floats | None = None) -> Result:
        """Return a fit, with its caveats, and warn of its problems. ``warm`` replaces the usual start."""
        return self._finished(replace(self.estimate(self.KIND.coerce(data), options, warm), requested=self))

    def estimate(self, data: Data, options: Options, warm: Floats | None = None) -> Result:
        """Return a fit that has not been reviewed."""
        if options.posterior:
            self.require_priors()
        if unsettled := self.fast_route(data, options.posterior):
            unsettled.require_memory(options)  # Before the work of settling, not after it.
        model, notices = self.settled(data)
        is_same = type(model) is type(self) and all(map(is_, model.settings().values(), self.settings().values()))
        route = unsettled if unsettled and is_same else model.route(data, options.posterior)
        if options.method == "em" and route.method != "em":
            raise DataError(f"{model.describe()} has only its graph and so no EM; leave out the method, or use 'map'.")
        route.require_memory(options)
        if options.posterior:
            record, sampler, of_start = route.sample(options, warm)
            fit = fitting.posterior_fit(
                route, record, sampler if options.method == "posterior" else "approximate", of_start
            )
        else:
            searcher = route if options.method in (None, route.method) else model.graph_route(data)
            fit = fitting.point_fit(route, searcher, options, warm)
        return cast(Result, replace(fit, notices=(*notices, *fit.notices)))

    def review(self, fit: Result) -> Result:
        """Return the fit with notices on what a reader should know beyond its convergence."""
        return fit

    def explain(self, fit: Result) -> Result:
        """Return a fit of the same answers that says how likely they are, and how good the workers."""
        return fit

    def held_out(self, data: Data, kept: Data, options: Options) -> Floats:
        """Return what a fit to ``kept`` predicts of the rest of ``data``, as the route's ``predictive`` gives it."""
        if not options.posterior:
            route = self.settled(kept)[0].route(kept)
            return route.predictive(data, [route.rough_fit()])
        fit = self.estimate(kept, options)
        return fit.route.predictive(data, list(trees.each_draw(trees.complete_draws(fit.tree, _HELD_OUT_DRAWS))))

    def require_priors(self) -> None:
        """Refuse to draw from a prior or a posterior that does not exist."""

    def _finished(self, fit: Result) -> Result:
        fit = self.review(fit).noting(*[_APPROXIMATE] * (fit.method == "approximate"))
        if fit.diagnostics.problems:
            warn(" ".join(fit.diagnostics.problems), ConvergenceWarning)
        return fit

    def _with(self, **checked: Any) -> Self:
        """Return a copy with other settings, without calling a subclass's own constructor."""
        (model := copy(self))._keep(**checked)  # noqa: SLF001
        return model

    def _keep(self, **checked: Any) -> None:
        """Replace settings by their plain copies, which compare and save well."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)


@cache
def _fast_route(model_class: type) -> Callable[..., Route] | None:
    """Return the compiled route of the nearest base that has one, unless a method of its graph may be overridden."""
    if (base := next((base for base in model_class.__mro__ if base in FAST_ROUTES), None)) is None:
        return None
    methods = [name for name, _ in inspect.getmembers(base, inspect.isfunction) if not name.startswith("__")]
    changed = {name for name in methods if getattr(model_class, name) is not getattr(base, name)}
    return None if changed - ({*dir(Model)} - {"define"}) else FAST_ROUTES[base]
