"""The result of fitting a label model."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit
from bayescrowd.labels import counts
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.shared_errors import DIMS, MATRIX, NAME, VARIABLES
from bayescrowd.support.arrays import Codes, Floats, Params, most_probable, normalise
from bayescrowd.support.errors import plural

SURE = 0.9
ERROR_DRAWS = "shared_error_draws"  # The group in the tree of a point estimate.
_IMPOSSIBLE = 1e-9
_PERCEIVED_DRAWS, _ACCURACY_DRAWS = 50, 400
_IMAGINED_VOTES = 8.0  # About what a prior on a worker's accuracy is worth.


class FittedCrowd(NamedTuple):
    """A fit's votes, with its mean class shares and confusion matrices. No entry of either is zero."""

    votes: Votes
    prevalence: Floats
    confusion: Floats

    @classmethod
    def of(cls, votes: Votes, prevalence: Floats, confusion: Floats) -> Self:
        prevalence = np.atleast_2d(prevalence).mean(axis=0)
        if min(prevalence.min(), confusion.min()) < _IMPOSSIBLE:
            # Without a prior, what was never seen counts as impossible. One imagined vote a row mends that.
            n_seen = votes.votes_by_worker()[:, None, None] * prevalence[:, None]
            seen = n_seen * confusion
            confusion = normalise(seen + normalise(seen.sum(axis=0) + 1))
            prevalence = normalise(prevalence * votes.n_tasks + 1)
        return cls(votes, prevalence, confusion)

    def hire(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> Codes:
        """Draw the workers of future votes, each as often as they have voted so far."""
        n_votes = self.votes.votes_by_worker()
        return rng.choice(len(n_votes), shape, p=n_votes / n_votes.sum()).astype(np.int32)

    def evidence(self, workers: Codes, labels: Codes) -> Floats:
        """Return the log-likelihood of votes under each class, along a new last axis."""
        return np.log(self.confusion)[workers, :, labels]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelFit(Fit):
    """Labels, their probabilities and what was learned of the workers, by any model and method.

    Beside the attributes of every `Fit`, it has these.

    Attributes
    ----------
    probabilities : xarray.DataArray
        The probabilities of each task's true class, with dims ``(task, label)``.
    """

    data: Votes
    probabilities: xr.DataArray

    @classmethod
    def assemble(cls, probabilities: Floats, **fields: Any) -> Self:
        labelled = trees.labelled("probabilities", probabilities, ("task", "label"), fields["data"].coords)
        return cls(probabilities=labelled, **fields)

    @property
    def labels(self) -> pd.Series:
        """The most probable label of each task. A tie goes to the first of the tied classes."""
        winners = most_probable(self.probabilities.to_numpy()).argmax(axis=1)
        return pd.Series(self.data.classes[winners], index=self.data.tasks, name="label")

    def tasks(self) -> pd.DataFrame:
        """Return, by task, the label, its probability, the entropy in nats and the number of votes.

        Where a task stands for several, ``n_tasks`` says how many.
        """
        probabilities = self.probabilities.to_numpy()
        table = self.labels.to_frame().assign(
            probability=probabilities.max(axis=1),
            entropy=np.abs((probabilities * np.log(np.where(probabilities > 0, probabilities, 1))).sum(axis=1)),
            n_votes=self.data.votes_by_task,
        )
        if self.data.task_counts is not None:
            table["n_tasks"] = self.data.task_counts
        if self.has("difficulty", "task"):
            table["difficulty"] = self.mean("difficulty")
        return table

    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame:
        """Return, by worker, the accuracy with its equal-tailed interval, and the record on gold tasks.

        Intervals and ``p_better`` are NaN for a point estimate without shared errors, and ``gold_accuracy`` for a
        worker who met no gold.

        Parameters
        ----------
        ranks
            Adds ``rank``, where 1 is the most accurate, and its interval ``rank_low`` and ``rank_high``.
        versus
            A worker. Adds ``p_better``, the probability of being more accurate than this one.
        """
        votes = self.data
        n_gold, n_right = votes.gold_record()
        columns = {
            "n_votes": votes.votes_by_worker(),
            **self._worker_columns("accuracy", ci_prob, ranks, versus),
            "n_gold": n_gold,
            "gold_accuracy": n_right / np.where(n_gold > 0, n_gold, np.nan),
        }
        return pd.DataFrame(columns, index=votes.workers)

    def predict(self, new_votes: Votes | pd.DataFrame) -> Self:
        """Return a fit to a new batch of tasks that uses what is known of the workers, and learns nothing more.

        An unseen worker counts as an average one. Each task is labelled by its own new votes and gold alone.
        """
        self.refuse_prediction("predict from")
        return self.model.predict(self, as_votes(new_votes))

    def written_out(self) -> Self:
        if not self.data.has_counts:
            return self
        votes, origins = counts.written_out(self.data)
        tree = trees.tree_of({name: group.to_dataset() for name, group in self.tree.children.items()}, votes)
        probabilities = self.probabilities.to_numpy()[origins]
        labelled = trees.labelled("probabilities", probabilities, ("task", "label"), votes.coords)
        return replace(self, data=votes, tree=tree, probabilities=labelled)

    def label_counts(self) -> pd.Series:
        """Return the number of tasks with each label."""
        labels = most_probable(self.probabilities.to_numpy()).argmax(axis=1)
        return pd.Series(np.bincount(labels, self.data.task_counts, self.data.n_classes), self.data.classes, np.int64)

    @cached_property
    def explained(self) -> "LabelFit":
        """A fit of these votes that says how likely they are: this one, unless its model only counts."""
        return self.model.explain(self)

    @cached_property
    def crowd(self) -> FittedCrowd:
        """The mean class shares and confusion matrices."""
        fit, is_uneven = self.explained, self.has("class_mix", "worker", "true_label")
        # Where the shares depend on who answered, the variable prevalence is only their baseline.
        prevalence = self.data.mean(fit.probabilities.to_numpy()) if is_uneven else fit.mean("prevalence")
        return FittedCrowd.of(self.data, prevalence, fit.mean("confusion"))

    @property
    def has_intervals(self) -> bool:
        return self.is_posterior or ERROR_DRAWS in self.tree.children

    def error_draws(self) -> Floats:
        """Return draws of the chance of each true class, in a row for each perceived one."""
        if ERROR_DRAWS in self.tree.children:
            return self.tree[ERROR_DRAWS][NAME].to_numpy()[0]
        return self.draws(NAME) if self.has(NAME, *MATRIX) else np.eye(self.data.n_classes)[None]

    def plausible(self, n_draws: int, rng: np.random.Generator) -> Iterator[Params]:
        """Yield draws at random. Those of a point estimate differ in their shared errors alone."""
        matrices = self.error_draws() if ERROR_DRAWS in self.tree.children else None
        for step, params in enumerate(self.some_draws(n_draws, rng)):
            yield params if matrices is None else params | {NAME: matrices[step % len(matrices)]}

    def perceived(self) -> Floats:
        """Return the probabilities of the class that the crowd perceives, by each task's votes and not its own gold."""
        fit, has_gold = self.explained, self.data.is_gold.any()
        if not fit.model.shared_errors and not has_gold:
            return fit.probabilities.to_numpy()
        route = fit.route.for_votes(self.data.without_gold()) if has_gold else fit.route
        draws = fit.some_draws(_PERCEIVED_DRAWS if fit.is_posterior else 1, np.random.default_rng(0))
        each = (route.e_step(params).probabilities for params in draws)
        return normalise(np.asarray(sum(map(route.layer.perceived, each))))

    def over_shared_errors(self) -> Self:
        """Return a point estimate with its shared errors averaged out, since their mode says little of their size."""
        layer, mode, perceived = self.route.layer, self.means(), self.perceived()
        if VARIABLES.keys() & dict(self.model.replaced_priors).keys():  # The chains know only the standard priors.
            matrices = mode[NAME][None]
        else:
            matrices = layer.draws(mode, perceived[layer.gold])
        tree = self.tree.copy()
        tree[ERROR_DRAWS] = trees.for_arviz(
            trees.dataset({NAME: matrices[None]}, DIMS, self.data.coords, trees.SAMPLE_DIMS)
        )
        truth = self.probabilities.copy(data=layer.truth(perceived, matrices.mean(axis=0)))
        return replace(self, tree=tree, probabilities=truth)

    def true_confusion(self) -> Floats:
        """Return each worker's mean confusion matrix against the truth."""
        if not self.has(NAME, *MATRIX):
            return self.mean("confusion")
        joint = self.crowd.prevalence[:, None] * self.error_draws().mean(axis=0)
        return normalise(joint.T) @ self.mean("confusion")

    def of_workers(self, name: str) -> tuple[Floats, Floats]:
        if name != "accuracy" or not self.has(NAME, *MATRIX):
            return super().of_workers(name)
        if self.is_posterior:
            return super().of_workers("true_accuracy")
        # A mode has no spread, so a worker's is that of a share among their votes.
        matrices, n_workers = self.error_draws()[:_ACCURACY_DRAWS], self.data.n_workers
        moves = (self.crowd.prevalence[:, None] * (matrices - self.mean(NAME))).reshape(len(matrices), -1)
        accuracy = (self.mean("true_accuracy") + moves @ self.mean("confusion").reshape(n_workers, -1).T).clip(0, 1)
        n_votes = _IMAGINED_VOTES + self.data.total_by_worker(self.data.is_checked())
        levels = (np.random.default_rng(0).permutation(len(matrices))[:, None] + 0.5) / len(matrices)
        spread = ndtri(levels) / (2 * np.sqrt(n_votes))  # On the arcsine scale, it is the same for any share.
        return accuracy.mean(axis=0), np.sin((np.arcsin(np.sqrt(accuracy)) + spread).clip(0, np.pi / 2)) ** 2

    def _warm_start(self, data: Votes) -> Floats | None:
        """Return class probabilities for all the tasks by the confusion matrices, unless the classes changed."""
        if self.log_density is None or data.has_counts or not data.classes.equals(self.data.classes):
            return None
        votes, prevalence, confusion = self.crowd
        confusion = np.concatenate([confusion, [confusion.mean(axis=0)]])[ids.locate(data.workers, votes.workers)]
        return normalise(data.class_posterior(np.log(prevalence), np.log(confusion))[0])

    def _outcome(self) -> str:
        probability, accuracy = self.probabilities.to_numpy().max(axis=1), self.of_workers("accuracy")[0]
        n_unsure = self.data.total(probability < SURE)
        return (
            f"{n_unsure:,} of {plural(self.data.n_tasks, 'label')} are under {SURE:.0%} sure; "
            f"the workers' accuracy runs from {accuracy.min():.0%} to {accuracy.max():.0%}."
        )
