"""What a fit of any model holds and does."""

from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import groups, ids
from bayescrowd.core import tree as trees
from bayescrowd.core.columns import as_names
from bayescrowd.core.data import Viewable
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.options import Method, Options
from bayescrowd.inference import jobs
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.support.arrays import Codes, Floats, Params, generator
from bayescrowd.support.compat import tree_for_arviz
from bayescrowd.support.errors import DataError, check_choice, check_count, check_flag, check_share, plural
from bayescrowd.support.files import PathLike
from bayescrowd.support.progress import showing

_METHOD_NAMES = {"count": "counting", "em": "EM", "map": "MAP", "gibbs": "Gibbs", "nuts": "NUTS", "trace": "PyMC"}
_METHOD_NAMES["approximate"] = "an approximate posterior"
_SAME_VALUE = 1e-6


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Viewable):
    """A point estimate or a posterior.

    Attributes
    ----------
    model
        The model that was fitted, with every setting that the data decided.
    requested
        The model before the data decided any setting. It is None for draws from a graph that is not known to be the
        model's.
    method : str
        It is ``"count"``, ``"em"`` or ``"map"`` for a point estimate, and ``"gibbs"``, ``"nuts"``, ``"trace"`` or
        ``"approximate"`` for a posterior.
    tree : xarray.DataTree
        The variables in ArviZ's schema. A point estimate is one chain of one draw.
    log_density : float or None
        The graph's log density without a Jacobian: at a point estimate, or averaged over a posterior's draws.
    diagnostics : Diagnostics
        The convergence checks.
    notices : tuple of str
        What else a reader should know, such as that draws were thinned.
    predicted : bool
        Whether it came from ``predict``, so that its parameters were learned from other data than these.
    data
        The answers to which it was fitted.
    """

    NOUN: ClassVar[str]  # What it is a fit of, and the command that makes one.
    COMMAND: ClassVar[str]

    model: Any
    data: Any
    method: str
    tree: xr.DataTree
    requested: Any = None
    log_density: float | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notices: tuple[str, ...] = ()
    predicted: bool = False

    @classmethod
    def assemble(cls, probabilities: Floats, **fields: Any) -> Self:
        """Return a fit, given also the probabilities of what its model sums out."""
        return cls(**fields)

    @property
    def converged(self) -> bool:
        """Whether the fit passed all its checks."""
        return not self.diagnostics.problems

    @property
    def is_posterior(self) -> bool:
        """Whether the fit holds posterior draws, and not a point estimate."""
        return "sample_stats" in self.tree.children

    @property
    def has_intervals(self) -> bool:
        """Whether its tables have intervals."""
        return self.is_posterior

    @property
    def method_again(self) -> Method | None:
        """The ``method`` that asks for a fit like this one."""
        if self.method in ("map", "approximate"):
            return cast(Method, self.method)
        return "posterior" if self.is_posterior else None

    @cached_property
    def route(self) -> Any:
        """The model's arithmetic on the data."""
        return self.model.route(self.data, posterior=self.is_posterior)

    def update(
        self,
        new_data: Any,
        *,
        method: Method | None = None,
        repeats: Repeats | None = None,
        draws: int | None = None,
        seed: int | None = 0,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Self:
        """Return the same model's fit to the old and the new data together. What the data decide is decided again.

        Parameters
        ----------
        new_data
            The new batch of answers, or a table of them.
        method, draws, executor
            These are the same as for `bayescrowd.aggregate`. The method and the draws are by default those of this fit.
        repeats
            Which answer counts where both batches have a worker's answer to a question: ``"all"``, the ``"first"`` or
            the ``"last"``. By default all do, except for rows that the fit already holds.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
        progress
            Whether long work reports its progress on standard error.

        Returns
        -------
        Fit
            A new fit of the same class. This one is left as it is.
        """
        if repeats is not None:
            check_choice("repeats", repeats, ("all", "first", "last"))
        kind = self.model.KIND
        with jobs.running(executor, progress):
            return self.refit(kind.join(self.data, kind.coerce(new_data), repeats), method, draws, seed)

    def refit(self, data: Any, method: Method | None, draws: int | None, seed: int | None) -> Self:
        """Return the requested model's fit to data that include this fit's, started from what it knows."""
        self.refuse_prediction("update")
        if method is None:
            self.require_graph("update", "Sample it on all the votes, or name a method to use the standard priors")
            method = self.method_again
        # Other draws and chains would suit another method.
        sizes = self.tree["posterior"].sizes if self.is_posterior and method == self.method_again else {}
        options = Options.of(
            method, draws=sizes.get("draw") if draws is None else draws, chains=sizes.get("chain"), seed=seed
        )
        return (self.requested or self.model).infer(data, options, self._warm_start(data))

    def posterior_predictive(self, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return answers that the same workers might give to questions like these.

        Votes are in the order of ``data.to_frame()``, with a row repeated by any count. For labels, each draw picks
        one true label per task from the prevalence, except that gold tasks keep theirs.

        Parameters
        ----------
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
        fit = self.written_out()
        return fit.route.replicas(np.stack(list(fit.replicates(draws, generator(seed)))))

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        log_prior: bool = False,
        prior: bool = False,
        posterior_predictive: bool = False,
        seed: int | None = 0,
        progress: bool = True,
    ) -> Any:
        """Return the draws as the installed ArviZ takes them, with the groups that are asked for.

        Those need every variable, so if any was thinned, all groups are then thinned alike.

        Parameters
        ----------
        log_likelihood
            Whether to add the log-likelihood, which ``az.loo`` needs. It is by task, with the task's own effects
            integrated out, or by row of the comparisons.
        log_prior
            Whether to add each variable's log prior, which ``az.psense_summary`` needs.
        prior, posterior_predictive
            Whether to add draws of the variables and the votes under the prior, and of the votes under the posterior.
            Votes are coded as in ``observed_data``.
        seed
            The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
        progress
            Whether long work reports its progress on standard error.

        Returns
        -------
        xarray.DataTree or arviz.InferenceData
            A DataTree for ArviZ 1 or newer, and an InferenceData for older versions.
        """
        flags = {"log_likelihood": log_likelihood, "log_prior": log_prior, "prior": prior}
        flags["posterior_predictive"] = posterior_predictive
        for name, flag in flags.items():
            check_flag(name, flag)
        if prior or log_prior:
            self.require_graph("a group for the prior", "Use PyMC's own functions on that graph")
        if not (wanted := [name for name, flag in flags.items() if flag]):
            return tree_for_arviz({name: group.to_dataset() for name, group in self.tree.children.items()})
        with showing(progress):
            fit = self.written_out()
            return tree_for_arviz(groups.extended(fit.tree, fit.route, wanted, generator(seed)))

    def save(self, path: PathLike, *, columns: Sequence[str] = ()) -> None:
        """Write the whole fit to a netCDF file that `bayescrowd.load` opens.

        Parameters
        ----------
        path
            The file to write. An existing file is replaced only if it is another fit.
        columns
            Further columns of the comparisons to keep. By default the file holds only those that the model uses.
        """
        from bayescrowd.io.saved.storage import save

        save(self, path, as_names(columns))

    def written_out(self) -> Self:
        """Return the same fit on data that are written out, for work that takes one vote at a time."""
        return self

    def data_to_save(self, columns: Sequence[str]) -> Any:
        """Return the data without anything that neither the model nor the user asked for."""
        if columns:
            raise DataError("columns is for a ranking; for labels, keep a column with carry= when you read the votes.")
        return self.data

    def describe(self) -> str:
        """Return the method and the outcome of its checks in one line."""
        checks, sizes = self.diagnostics, self.tree["posterior"].sizes
        parts = [f"{self._model_name} by {_METHOD_NAMES[self.method]}"]
        if checks.n_iterations is not None:
            parts.append(plural(checks.n_iterations, "iteration"))
        if self.is_posterior:
            parts.append(f"{plural(sizes['chain'], 'chain')} of {plural(sizes['draw'], 'draw')}")
        if checks.r_hat is not None:
            parts.append(f"R-hat {checks.r_hat:.2f}, bulk ESS {checks.ess_bulk:,.0f}")
        if len(parts) > 1 and not (self.converged and self.method == "approximate"):
            parts.append("converged" if self.converged else "NOT converged")
        return ", ".join(parts)

    def noting(self, *notices: str) -> Self:
        """Return the fit with further notices."""
        return replace(self, notices=(*self.notices, *notices))

    def summary_lines(self) -> list[str]:
        return [self.data.describe(), self._outcome(), *self.notices, *self.diagnostics.problems]

    def has(self, name: str, *dims: str) -> bool:
        """Return whether the fit has a variable with this name and just these dims."""
        return name in (draws := trees.kept_draws(self.tree)) and draws[name].dims[2:] == dims

    def draws(self, name: str) -> Floats:
        """Return the kept draws of a variable, with all the chains along one axis."""
        draws = trees.kept_draws(self.tree)[name].to_numpy()
        return draws.reshape(-1, *draws.shape[2:])

    def mean(self, name: str) -> Floats:
        """Return a variable's mean over all draws, including those that thinning dropped."""
        if trees.THINNED + name in self.tree.children:
            return self.tree[trees.SUMMARY][name].to_numpy()[0]
        return self.tree["posterior"][name].to_numpy().mean(axis=(0, 1))

    def means(self) -> Params:
        return {name: self.mean(name) for name in trees.kept_draws(self.tree)}

    def some_draws(self, n_draws: int, rng: np.random.Generator) -> Iterator[Params]:
        """Yield draws chosen at random, each at most once if there are enough."""
        draws = trees.complete_draws(self.tree)
        n_kept = draws.sizes["chain"] * draws.sizes["draw"]
        return trees.each_draw(draws, rng.choice(n_kept, n_draws, replace=n_draws > n_kept))

    def replicates(self, n_draws: int, rng: np.random.Generator) -> Iterator[Codes]:
        """Yield the codes of answers that are drawn at random draws."""
        return (self.route.simulate(params, rng)[1] for params in self.some_draws(n_draws, rng))

    def refuse_prediction(self, verb: str) -> None:
        if self.predicted:
            raise DataError(f"this fit came from predict and lacks the earlier votes; {verb} the fit that made it.")

    def require_graph(self, work: str, remedy: str) -> None:
        """Refuse work that needs the priors behind the draws, if they are not known."""
        if self.method == "trace" and self.requested is None:
            raise DataError(f"{work} needs the graph, but this fit came from your own PyMC draws without it. {remedy}.")

    def of_workers(self, name: str) -> tuple[Floats, Floats]:
        """Return the means and the draws of what the table of workers calls ``name``, or NaN if the fit lacks it."""
        if self.has(name, "worker"):
            return self.mean(name), self.draws(name)
        return np.full(self.data.n_workers, np.nan), np.full((1, self.data.n_workers), np.nan)

    def _worker_columns(
        self, name: str, ci_prob: float, ranks: bool = False, versus: Hashable = None
    ) -> dict[str, Any]:
        """Return a variable's mean by worker with its interval and, if asked, how the workers compare in it."""
        check_flag("ranks", ranks)
        means, draws = self.of_workers(name)
        columns = ranged(name, means, *interval(draws, ci_prob))
        if ranks:
            columns |= {str(key): x.to_numpy() for key, x in rank_columns(means, draws, ci_prob).iloc[:, :3].items()}
        if versus is not None:
            columns["p_better"] = p_better(draws, ids.position("versus=", versus, self.data.workers, "a worker"))
        return columns

    def _warm_start(self, data: Any) -> Floats | None:
        """Return a start for a fit to more data, if this fit knows a better one than the usual."""
        return None

    @property
    def _model_name(self) -> str:
        return self.model.describe()

    def _outcome(self) -> str:
        """Return the result itself in one line."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n  ".join([f"<{type(self).__name__}: {self.describe()}>", *self.summary_lines()])


def interval(draws: np.ndarray, ci_prob: float, *, whole: bool = False) -> Floats:
    """Return the ends of equal-tailed intervals, or NaN for a single draw. If ``whole``, the ends are drawn values."""
    check_share("ci_prob", ci_prob)
    if len(draws) == 1:
        return np.full((2, *draws.shape[1:]), np.nan)
    ends = [(1 - ci_prob) / 2, (1 + ci_prob) / 2]
    return np.quantile(draws, ends, axis=0, method="inverted_cdf" if whole else "linear")


def p_better(draws: Floats, other: int) -> Floats:
    """Return the share of draws in which each entry exceeds another. It is NaN for that one, and for a single draw."""
    shares = (draws > draws[:, [other]]).mean(axis=0)
    return np.where((np.arange(len(shares)) == other) | (len(draws) == 1), np.nan, shares)


def ranged(name: str, value: Floats, *ends: Floats) -> dict[str, Any]:
    """Return a table's columns for a value and the ends of its interval."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), (value, *ends), strict=True))


def rank_columns(means: Floats, draws: Floats, ci_prob: float) -> pd.DataFrame:
    """Return the rank of each mean, with 1 for the highest, its interval over the draws, and its chance of being 1."""
    ranks = np.empty(draws.shape, np.int32)
    for row, draw in zip(ranks, draws, strict=True):
        row[np.argsort(-draw)] = np.arange(1, len(draw) + 1)
    low, high = interval(ranks, ci_prob, whole=True)
    rank = pd.Series(1 + np.searchsorted(np.sort(-means), -means - _SAME_VALUE)).mask(np.isnan(means))
    p_best = (ranks == 1).mean(axis=0) if len(ranks) > 1 else np.nan
    return pd.DataFrame({"rank": rank, "rank_low": low, "rank_high": high, "p_best": p_best})
