"""The result of fitting a label model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.fit import Fit, Method
from bayescrowd.inference import jobs as parallel
from bayescrowd.labels.batches import add_votes
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.support.arrays import Codes, generator
from bayescrowd.support.errors import DataError, check_choice, check_count, plural

if TYPE_CHECKING:
    from bayescrowd.labels.model import LabelModel

SURE = 0.9
_TIE = 1e-12


class Component(NamedTuple):
    """One fit within an average of fits."""

    weight: float
    fit: LabelFit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelFit(Fit):
    """Labels, their probabilities and what was learned of the workers, by any model and method.

    Beside the attributes of every `Fit`, it has these.

    Attributes
    ----------
    probabilities : xarray.DataArray
        Class probabilities with dims ``(task, label)``.
    components : mapping
        For an average of models, the weighted fits by name; otherwise empty.
    calibration : mapping
        The settings of any calibration that ``probabilities`` has been through.
    """

    model: LabelModel
    data: Votes
    probabilities: xr.DataArray
    components: Mapping[str, Component] = field(default_factory=dict)
    calibration: Mapping[str, Any] = field(default_factory=dict)
    _requested: LabelModel | None = None  # The model before the votes settled any of its settings.
    _predicted: bool = False  # Whether the workers were learned from other votes than these.

    @property
    def converged(self) -> bool:
        """Whether the fit, and each fit it averages, passed all its checks."""
        return super().converged and all(part.fit.converged for part in self.components.values())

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
        votes = self.data
        n_gold, n_right = votes.gold_record()
        columns = {
            "n_votes": np.bincount(votes.worker_codes, minlength=votes.n_workers),
            **self._with_interval("accuracy", ci_prob),
            "n_gold": n_gold,
            "gold_accuracy": n_right / np.where(n_gold > 0, n_gold, np.nan),
        }
        return pd.DataFrame(columns, index=votes.workers)

    def predict(self, new_votes: Votes | pd.DataFrame) -> LabelFit:
        """Return a fit to a new batch of tasks that uses what is known of the workers, and learns nothing more.

        An unseen worker counts as an average one. Each task is labelled by its own new votes and gold alone.
        """
        from bayescrowd.labels.prediction import predict

        return predict(self, as_votes(new_votes))

    def update(
        self,
        new_votes: Votes | pd.DataFrame,
        *,
        method: Method | None = None,
        repeats: Repeats = "all",
        draws: int | None = None,
        seed: int | None = 0,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> LabelFit:
        """Return the same model's fit to the old and the new votes together, started from this one.

        Settings that the votes decide are decided again. The result remembers its batches, for `bayescrowd.drift`.

        Parameters
        ----------
        method, draws, executor
            As for `bayescrowd.aggregate`; by default those of this fit.
        repeats
            Where both have a worker's vote on a task, which counts: ``"all"``, the ``"first"`` or the ``"last"``.
        """
        from bayescrowd.core.updating import refit_labels

        with parallel.using(executor):
            return refit_labels(self, add_votes(self.data, as_votes(new_votes), repeats), method, draws, seed, progress)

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
            return self._for_arviz(None, "task")
        steps = self.model._steps(self.data)
        return self._for_arviz(lambda params: steps.e_step(params).log_likelihood, "task")

    def posterior_predictive(self, *, draws: int = 200, seed: int | None = 0) -> xr.DataArray:
        """Return labels that the same workers might give to new tasks like these, with dims (draw, vote).

        Votes are in the order of ``data.to_frame()``. Each draw picks one true label a task from the
        prevalence, except that gold tasks keep theirs.
        """
        check_count("draws", draws)
        return trees.replicated_votes(np.stack(list(self._replicates(draws, generator(seed)))), self.data)

    def _outcome(self) -> str:
        probability, accuracy = self.probabilities.max("label"), trees.posterior_mean(self.tree, "accuracy")
        return (
            f"{int((probability < SURE).sum()):,} of {plural(self.data.n_tasks, 'label')} are under {SURE:.0%} sure; "
            f"the workers' accuracy runs from {float(accuracy.min()):.0%} to {float(accuracy.max()):.0%}."
        )

    def _repr_html_(self) -> str:
        from bayescrowd.display import notebook

        return notebook.of_labels(self)

    def _refuse_prediction(self, verb: str) -> None:
        if self._predicted:
            raise DataError(f"this fit came from predict and lacks the earlier votes; {verb} the fit that made it.")

    def _component(self, name: str | None) -> LabelFit:
        if not self.components:
            raise DataError("this fit is not an average of models; leave out component=.")
        if name is None:
            return max(self.components.values(), key=lambda part: part.weight).fit
        check_choice("component", name, self.components)
        return self.components[name].fit

    def _replicates(self, n_draws: int, rng: np.random.Generator) -> Iterator[Codes]:
        if self.components:
            counts = rng.multinomial(n_draws, [part.weight for part in self.components.values()])
            for part, count in zip(self.components.values(), counts, strict=True):
                yield from part.fit._replicates(count, rng)
            return
        steps, gold = self.model._steps(self.data), self.data.gold_codes
        for params in self._some_draws(n_draws, rng):
            yield steps.draw_votes(params, gold, rng)[1]


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    """Return a mask of each task's most probable classes, so that rounding decides no tie."""
    return probabilities >= probabilities.max(axis=1, keepdims=True) - _TIE
