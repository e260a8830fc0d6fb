"""The result of fitting a label model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.arrays import Codes, generator
from bayescrowd.compat import tree_for_arviz
from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError, check_choice, check_count, check_share, plural
from bayescrowd.files import PathLike
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.results import tree as trees

if TYPE_CHECKING:
    from bayescrowd.models.base import LabelModel

_TIE = 1e-12
_METHOD_NAMES = {
    "count": "counting",
    "em": "EM",
    "map": "MAP",
    "gibbs": "Gibbs",
    "nuts": "NUTS",
    "trace": "PyMC",
}


class Component(NamedTuple):
    """One fit within an average of fits."""

    weight: float
    fit: LabelFit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelFit:
    """Labels, their probabilities and what was learned of the workers, by any model and method.

    Attributes
    ----------
    model, data
        What was fitted, and to which votes.
    method : str
        ``"count"``, ``"em"`` or ``"map"`` for a point estimate; ``"gibbs"``, ``"nuts"`` or ``"trace"``
        for a posterior.
    probabilities : xarray.DataArray
        Class probabilities with dims ``(task, label)``.
    tree : xarray.DataTree
        The variables in ArviZ's schema. A point estimate is one chain of one draw.
    log_density : float or None
        The graph's log density without a Jacobian: at a point estimate, or averaged over a posterior's draws.
    diagnostics : Diagnostics
        The convergence checks.
    notices : tuple of str
        What else a reader should know, such as that draws were thinned.
    components, calibration
        For an average of models, the weighted fits by name and the settings of any calibration that
        ``probabilities`` has been through. Both are empty otherwise.
    """

    model: LabelModel
    data: Votes
    method: str
    probabilities: xr.DataArray
    tree: xr.DataTree
    log_density: float | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    notices: tuple[str, ...] = ()
    components: Mapping[str, Component] = field(default_factory=dict)
    calibration: Mapping[str, Any] = field(default_factory=dict)

    @property
    def converged(self) -> bool:
        """Whether the fit, and each fit it averages, passed all its checks."""
        return not self.diagnostics.problems and all(part.fit.converged for part in self.components.values())

    @property
    def labels(self) -> pd.Series:
        """The most probable label of each task. A tie goes to the first of the tied classes."""
        winners = most_probable(self.probabilities.to_numpy()).argmax(axis=1)
        return pd.Series(self.data.classes[winners], index=self.data.tasks, name="label")

    def tasks(self) -> pd.DataFrame:
        """Return, by task, the label, its probability, the entropy in nats and the number of votes."""
        probabilities = self.probabilities.to_numpy()
        table = self.labels.to_frame().assign(
            probability=probabilities.max(axis=1),
            entropy=np.abs((probabilities * np.log(np.where(probabilities > 0, probabilities, 1))).sum(axis=1)),
            n_votes=np.diff(self.data.by_task.offsets),
        )
        if "difficulty" in trees.kept_draws(self.tree).keys() & self.model._dims.keys():
            table["difficulty"] = trees.posterior_mean(self.tree, "difficulty").to_numpy()
        return table

    def workers(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return, by worker, the accuracy with its equal-tailed interval, and the record on gold tasks.

        The interval is NaN for a point estimate, and ``gold_accuracy`` for a worker who met no gold.
        """
        check_share("ci_prob", ci_prob)
        votes = self.data
        draws = trees.kept_draws(self.tree)["accuracy"].to_numpy().reshape(-1, votes.n_workers)
        low, high = np.quantile(draws, [(1 - ci_prob) / 2, (1 + ci_prob) / 2], axis=0)
        n_gold, n_right = votes.gold_record()
        columns = {
            "n_votes": np.bincount(votes.worker_codes, minlength=votes.n_workers),
            "accuracy": trees.posterior_mean(self.tree, "accuracy").to_numpy(),
            "accuracy_low": low if len(draws) > 1 else np.nan,
            "accuracy_high": high if len(draws) > 1 else np.nan,
            "n_gold": n_gold,
            "gold_accuracy": n_right / np.where(n_gold > 0, n_gold, np.nan),
        }
        return pd.DataFrame(columns, index=votes.workers)

    def to_arviz(self, *, log_likelihood: bool = False, component: str | None = None) -> Any:
        """Return the draws as the installed ArviZ takes them.

        Parameters
        ----------
        log_likelihood
            Add each task's log-likelihood, for ``az.loo``. It needs every variable, so if any was thinned,
            all groups are thinned alike.
        component
            Which fit of an average to return; by default the heaviest.
        """
        if self.components or component is not None:
            return self._component(component).to_arviz(log_likelihood=log_likelihood)
        if not log_likelihood:
            return tree_for_arviz(self.tree.copy())
        steps, draws = self.model._steps(self.data), trees.complete_draws(self.tree)
        values = np.empty((draws.sizes["chain"], draws.sizes["draw"], self.data.n_tasks))
        for row, params in zip(values.reshape(-1, self.data.n_tasks), trees.each_draw(draws), strict=True):
            row[:] = steps.e_step(params).log_likelihood
        kept = draws["draw"].to_numpy()
        groups = {
            name: group.to_dataset().sel(draw=kept) if name == "sample_stats" else group.to_dataset()
            for name, group in self.tree.children.items()
            if not name.startswith(trees.THINNED)
        }
        pointwise = trees.labelled(values, (*trees.SAMPLE_DIMS, "task"), self.data, draw=kept)
        groups |= {"posterior": draws, "log_likelihood": pointwise.to_dataset(name="votes")}
        return tree_for_arviz(xr.DataTree.from_dict(groups))

    def posterior_predictive(self, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return labels that the same workers might give to new tasks like these, with dims (draw, vote).

        Votes are in the order of ``data.to_frame()``. Each draw picks one true label a task from the
        prevalence, except that gold tasks keep theirs.
        """
        check_count("draws", draws)
        return trees.replicated_votes(self._replicate(draws, generator(seed)), self.data)

    def save(self, path: PathLike) -> None:
        """Write the whole fit to a netCDF file that `bayescrowd.load` opens, replacing any file there."""
        from bayescrowd.results.storage import save

        save(self, path)

    def describe(self) -> str:
        """Return the method and the outcome of its checks in one line."""
        checks, sizes = self.diagnostics, self.tree["posterior"].sizes
        parts = [f"{type(self.model).__name__} by {_METHOD_NAMES[self.method]}"]
        if checks.n_iterations is not None:
            parts.append(plural(checks.n_iterations, "iteration"))
        if "sample_stats" in self.tree.children:
            parts.append(f"{plural(sizes['chain'], 'chain')} of {plural(sizes['draw'], 'draw')}")
        if checks.r_hat is not None:
            parts.append(f"R-hat {checks.r_hat:.2f}, bulk ESS {checks.ess_bulk:,.0f}")
        if self.method != "count":
            parts.append("converged" if self.converged else "NOT converged")
        return ", ".join(parts)

    def _component(self, name: str | None) -> LabelFit:
        if not self.components:
            raise DataError("this fit is not an average of models; leave out component=.")
        if name is None:
            return max(self.components.values(), key=lambda part: part.weight).fit
        check_choice("component", name, self.components)
        return self.components[name].fit

    def _replicate(self, n_draws: int, rng: np.random.Generator) -> Codes:
        if self.components:
            counts = rng.multinomial(n_draws, [part.weight for part in self.components.values()])
            parts = zip(self.components.values(), counts, strict=True)
            return np.concatenate([part.fit._replicate(count, rng) for part, count in parts if count])
        steps, draws = self.model._steps(self.data), trees.complete_draws(self.tree)
        n_kept = draws.sizes["chain"] * draws.sizes["draw"]
        chosen = rng.choice(n_kept, n_draws, replace=n_draws > n_kept)
        gold = self.data.gold_codes
        return np.stack([steps.draw_votes(params, gold, rng)[1] for params in trees.each_draw(draws, chosen)])

    def __repr__(self) -> str:
        lines = [
            f"<LabelFit: {self.describe()}>",
            self.data.describe(),
            *self.notices,
            *self.diagnostics.problems,
        ]
        return "\n  ".join(lines)


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    """Return a mask of each task's most probable classes, so that rounding decides no tie."""
    return probabilities >= probabilities.max(axis=1, keepdims=True) - _TIE
