"""The result of fitting a label model."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit, interval, ranged
from bayescrowd.core.masks import are_masked
from bayescrowd.labels import counts, effects, features, opinions, rates
from bayescrowd.labels.batches import batch_to_label
from bayescrowd.labels.data import Votes
from bayescrowd.labels.shared_errors import DIMS, MATRIX, NAME, VARIABLES
from bayescrowd.support.arrays import Codes, Floats, Params, most_probable, normalise
from bayescrowd.support.errors import DataError, check_flag, plural

SURE = 0.9
ERROR_DRAWS = "shared_error_draws"  # The group in the tree of a point estimate.
_IMPOSSIBLE = 1e-9
_PERCEIVED_DRAWS = 50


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
        n_votes = self.votes.votes_by_worker() + (not self.votes.n_rows)
        return rng.choice(len(n_votes), shape, p=n_votes / n_votes.sum()).astype(np.int32)

    def evidence(self, workers: Codes, labels: Codes) -> Floats:
        """Return the log-likelihood of votes under each class, along a new last axis."""
        return np.log(self.confusion[workers, :, labels])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelFit(Fit):
    """The labels, their probabilities and what was learned about the workers, by any model and method.

    It has the attributes of every `Fit`, and also the following one.

    Attributes
    ----------
    probabilities : xarray.DataArray
        The probabilities of each task's true class, with dims ``(task, label)``.
    """

    data: Votes
    probabilities: xr.DataArray

    NOUN, COMMAND = "labels", "aggregate"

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
        """Return a table of the tasks and their labels.

        Returns
        -------
        pandas.DataFrame
            Each task has its ``label``, that label's ``probability``, the ``entropy`` in nats and ``n_votes``. Where a
            task stands for several, ``n_tasks`` says how many. A model with task difficulties adds ``difficulty``.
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

    def workers(
        self,
        *,
        ci_prob: float = 0.9,
        ranks: bool = False,
        versus: Hashable = None,
        positive: Hashable = None,
        by_topic: bool = False,
    ) -> pd.DataFrame:
        """Return a table of the workers, with their accuracy and their record on gold tasks.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.
        ranks
            Whether to add ``rank``, where 1 is the most accurate, with its interval ``rank_low`` and ``rank_high``.
        versus
            A worker to compare the others with. It adds ``p_better``, the probability of being more accurate than this
            one.
        positive
            Of two classes, the one that sensitivity is about. By default it is the later, such as 1 or "yes".
        by_topic
            Whether to give just ``n_votes`` and the accuracy, by worker and topic. The model must have a ``topic``.

        Returns
        -------
        pandas.DataFrame
            Each worker has ``n_votes``, the ``accuracy`` with its interval, ``n_gold`` and ``gold_accuracy``. With two
            classes there are also ``sensitivity`` and ``specificity``, with intervals. Intervals and ``p_better`` are
            NaN for a point estimate without shared errors, and ``gold_accuracy`` is NaN for a worker who met no gold.
        """
        check_flag("by_topic", by_topic)
        if by_topic:
            index, n_votes, means, draws = rates.by_topic(self)
            return pd.DataFrame({"n_votes": n_votes, **ranged("accuracy", means, *interval(draws, ci_prob))}, index)
        votes = self.data
        n_gold, n_right = votes.gold_record()
        columns = {
            "n_votes": votes.votes_by_worker(),
            **self._worker_columns("accuracy", ci_prob, ranks, versus),
            "n_gold": n_gold,
            "gold_accuracy": n_right / np.where(n_gold > 0, n_gold, np.nan),
        }
        if votes.n_classes == 2 and self.has("confusion", "worker", "true_label", "given_label"):
            first = 1 if positive is None else ids.position("positive=", positive, votes.classes, "a label")
            means, draws = rates.by_class(self)
            for name, label in (("sensitivity", first), ("specificity", 1 - first)):
                columns |= ranged(name, means[:, label], *interval(draws[:, :, label], ci_prob))
        elif positive is not None:
            raise DataError(f"positive= is for two classes, but the votes have {votes.n_classes}; leave it out.")
        return pd.DataFrame(columns, index=votes.workers)

    def opinions(self, by: str | None = None) -> xr.DataArray:
        """Return the chance of each answer from a new worker like these.

        These are the soft labels to train on. Unlike ``probabilities``, they do not sharpen as votes are added.

        Parameters
        ----------
        by
            A column of the worker table. It adds the dim ``group``, for a new worker of each of its values.

        Returns
        -------
        xarray.DataArray
            The probabilities, with dims ``(task, label)``.
        """
        return opinions.opinions(self, by)

    def expected_scores(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the mean rating that very many workers like these would give to each task.

        Labels that are ordered but are not numbers count as 1, 2, 3 and so on.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each task has its ``score`` with an interval.
        """
        return opinions.expected_scores(self, ci_prob)

    def effects(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return what each term of the model's ``groups`` and ``features`` does, in logits.

        A level is compared with the commonest one of its column, and a number counts per standard deviation. A point
        estimate takes its intervals from the curvature at the mode, for all terms of groups and up to 60 of features.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each term has its ``estimate``, the ends ``low`` and ``high`` of its interval, and ``p_positive``.
        """
        return effects.effects(self, ci_prob)

    def predict(self, new_votes: Votes | pd.DataFrame | None = None, *, tasks: pd.DataFrame | None = None) -> Self:
        """Return a fit to a new batch of tasks that uses what is known of the workers, and learns nothing more.

        An unseen worker counts as an average one. Each task is labelled by its own new votes, gold and features alone.

        Parameters
        ----------
        new_votes
            The votes on the new tasks, or a table of them.
        tasks
            A table as for `Votes.with_tasks`. A model with ``features`` labels all its tasks, with votes or without.
            If neither argument is given, it labels the tasks of its own table that have no votes.

        Returns
        -------
        LabelFit
            A fit whose tasks are the new ones.
        """
        self.refuse_prediction("predict from")
        return self.model.predict(self, batch_to_label(self.data, self.model, new_votes, tasks))

    def data_to_save(self, columns: Sequence[str]) -> Votes:
        votes = super().data_to_save(columns)
        used = [term[0] for term in getattr(self.model, "group_terms", None) or ()]
        return votes.without_identifying(used) if are_masked(votes.workers) else votes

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
        fit = self.explained
        is_uneven = self.has("class_mix", "worker", "true_label") or self.has(features.NAME, *features.DIMS)
        # Where the shares differ by task, the variable prevalence is only their baseline.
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

    def perceived(self, discounted: bool = True) -> Floats:
        """Return the probabilities of the class that the crowd perceives, by each task's votes and not its own gold."""
        fit, has_gold = self.explained, self.data.is_gold.any()
        if not fit.model.shared_errors and not has_gold:
            return fit.probabilities.to_numpy()
        route = fit.route.for_votes(self.data.without_gold()) if has_gold else fit.route
        draws = fit.some_draws(_PERCEIVED_DRAWS if fit.is_posterior else 1, np.random.default_rng(0))
        each = (route.e_step(params).probabilities for params in draws)
        return normalise(np.asarray(sum(route.layer.perceived(one, float(discounted)) for one in each)))

    def over_shared_errors(self) -> Self:
        """Return the fit with many draws of its shared errors. Their mode or a few draws say little of their size."""
        layer, mode, perceived = self.route.layer, self.means(), self.perceived()
        if VARIABLES.keys() & dict(self.model.replaced_priors).keys():  # The chains know only the standard priors.
            matrices = mode[NAME][None]
        else:
            matrices = layer.draws(mode, perceived[layer.gold])
        tree = self.tree.copy()
        tree[ERROR_DRAWS] = trees.for_arviz(
            trees.dataset({NAME: matrices[None]}, DIMS, self.data.coords, trees.SAMPLE_DIMS)
        )
        if self.is_posterior:
            return replace(self, tree=tree)
        truth = self.probabilities.copy(data=layer.truth(perceived, matrices.mean(axis=0)))
        return replace(self, tree=tree, probabilities=truth)

    def true_confusion(self, weights: Codes) -> Floats:
        """Return the workers' confusion matrices against the truth, averaged with these weights."""
        confusion = np.tensordot(weights / weights.sum(), self.mean("confusion"), 1)
        if not self.has(NAME, *MATRIX):
            return confusion
        joint = self.crowd.prevalence[:, None] * self.error_draws().mean(axis=0)
        return normalise(joint.T) @ confusion

    def of_workers(self, name: str) -> tuple[Floats, Floats]:
        if name != "accuracy" or not self.has(NAME, *MATRIX):
            return super().of_workers(name)
        if self.is_posterior:
            return super().of_workers("true_accuracy")
        return rates.overall(self)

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
            f"{n_unsure:,} of {plural(self.data.n_tasks, 'label')} have a probability under {SURE:.0%}; "
            f"the workers' accuracy ranges from {accuracy.min():.0%} to {accuracy.max():.0%}."
        )
