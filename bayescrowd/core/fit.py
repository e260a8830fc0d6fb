"""What a fit of any model holds and does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.support import memory
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.compat import tree_for_arviz
from bayescrowd.support.errors import check_share, plural
from bayescrowd.support.files import PathLike

Method = Literal["em", "map", "posterior"]

_METHOD_NAMES = {
    "count": "counting",
    "em": "EM",
    "map": "MAP",
    "gibbs": "Gibbs",
    "nuts": "NUTS",
    "trace": "PyMC",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A point estimate or a posterior.

    Attributes
    ----------
    model, data
        What was fitted, and to what.
    method : str
        ``"count"``, ``"em"`` or ``"map"`` for a point estimate; ``"gibbs"``, ``"nuts"`` or ``"trace"``
        for a posterior.
    tree : xarray.DataTree
        The variables in ArviZ's schema. A point estimate is one chain of one draw.
    log_density : float or None
        The graph's log density without a Jacobian: at a point estimate, or averaged over a posterior's draws.
    diagnostics : Diagnostics
        The convergence checks.
    notices : tuple of str
        What else a reader should know, such as that draws were thinned.
    """

    model: Any
    data: Any
    method: str
    tree: xr.DataTree
    log_density: float | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notices: tuple[str, ...] = ()

    @property
    def converged(self) -> bool:
        """Whether the fit passed all its checks."""
        return not self.diagnostics.problems

    def save(self, path: PathLike) -> None:
        """Write the whole fit to a netCDF file that `bayescrowd.load` opens, replacing any file there."""
        from bayescrowd.io.saved.storage import save

        save(self, path)

    def describe(self) -> str:
        """Return the method and the outcome of its checks in one line."""
        checks, sizes = self.diagnostics, self.tree["posterior"].sizes
        parts = [f"{self._model_name} by {_METHOD_NAMES[self.method]}"]
        if checks.n_iterations is not None:
            parts.append(plural(checks.n_iterations, "iteration"))
        if self._is_posterior:
            parts.append(f"{plural(sizes['chain'], 'chain')} of {plural(sizes['draw'], 'draw')}")
        if checks.r_hat is not None:
            parts.append(f"R-hat {checks.r_hat:.2f}, bulk ESS {checks.ess_bulk:,.0f}")
        if self.method != "count":
            parts.append("converged" if self.converged else "NOT converged")
        return ", ".join(parts)

    @property
    def _model_name(self) -> str:
        return type(self.model).__name__

    @property
    def _is_posterior(self) -> bool:
        return "sample_stats" in self.tree.children

    def _draws(self, name: str) -> Floats:
        """Return the kept draws of a variable, with all the chains along one axis."""
        draws = trees.kept_draws(self.tree)[name].to_numpy()
        return draws.reshape(-1, *draws.shape[2:])

    def _with_interval(self, name: str, ci_prob: float) -> dict[str, Any]:
        """Return a table's columns for a variable: its mean, and the ends of its interval."""
        low, high = interval(self._draws(name), ci_prob)
        return {name: trees.posterior_mean(self.tree, name).to_numpy(), f"{name}_low": low, f"{name}_high": high}

    def _for_arviz(self, pointwise: Callable[[Params], Floats] | None, dim: str) -> Any:
        """Return the tree as ArviZ takes it, with the log-likelihood along ``dim`` if there is a function for it."""
        groups = {name: group.to_dataset() for name, group in self.tree.children.items()}
        if pointwise is not None:
            groups = self._with_log_likelihood(pointwise, dim)
        return tree_for_arviz({name: _without_label(group) for name, group in groups.items()})

    def _with_log_likelihood(self, pointwise: Callable[[Params], Floats], dim: str) -> dict[str, xr.Dataset]:
        """Return the tree's groups at the draws that have every variable, and the log-likelihood there."""
        draws = trees.complete_draws(self.tree)
        shape, kept = (draws.sizes["chain"], draws.sizes["draw"]), draws["draw"].to_numpy()
        row = np.dtype((float, pointwise(next(trees.each_draw(draws))).shape))
        work = f"the log-likelihood of {plural(shape[0] * shape[1], 'draw')} by {plural(row.shape[0], dim)}"
        memory.require(shape[0] * shape[1] * row.itemsize, work, "Use fewer draws, or bc.compare, which needs none.")
        values = np.fromiter(map(pointwise, trees.each_draw(draws)), row, shape[0] * shape[1]).reshape(*shape, -1)
        groups = {
            name: group.to_dataset().sel(draw=kept) if name == "sample_stats" else group.to_dataset()
            for name, group in self.tree.children.items()
            if not name.startswith(trees.THINNED)
        }
        log_likelihood = trees.labelled(values, (*trees.SAMPLE_DIMS, dim), self.data, draw=kept)
        return groups | {"posterior": draws, "log_likelihood": log_likelihood.to_dataset(name="votes")}

    def _some_draws(self, n_draws: int, rng: np.random.Generator) -> Iterator[Params]:
        """Yield draws chosen at random, each at most once if there are enough."""
        draws = trees.complete_draws(self.tree)
        n_kept = draws.sizes["chain"] * draws.sizes["draw"]
        return trees.each_draw(draws, rng.choice(n_kept, n_draws, replace=n_draws > n_kept))

    def _outcome(self) -> str:
        """Return the result itself in one line."""
        raise NotImplementedError

    def _repr_lines(self) -> list[str]:
        return [self.data.describe(), self._outcome(), *self.notices, *self.diagnostics.problems]

    def __repr__(self) -> str:
        return "\n  ".join([f"<{type(self).__name__}: {self.describe()}>", *self._repr_lines()])


def interval(draws: np.ndarray, ci_prob: float, *, whole: bool = False) -> Floats:
    """Return the ends of equal-tailed intervals, or NaN for a single draw. If ``whole``, the ends are drawn values."""
    check_share("ci_prob", ci_prob)
    if len(draws) == 1:
        return np.full((2, *draws.shape[1:]), np.nan)
    ends = [(1 - ci_prob) / 2, (1 + ci_prob) / 2]
    return np.quantile(draws, ends, axis=0, method="inverted_cdf" if whole else "linear")


def _without_label(group: xr.Dataset) -> xr.Dataset:
    """Return a group with ``true_label`` for the dimension ``label``, a name that az.summary needs for itself."""
    arrays = {name: array.rename(label="true_label") for name, array in group.items() if "label" in array.dims}
    return group.drop_dims("label").assign(arrays) if arrays else group
