"""The result of fitting a model of tags."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.known import Known
from bayescrowd.core.row_fit import RowFit, SecondOpinions
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError
from bayescrowd.tags import cells
from bayescrowd.tags.data import Tags

_CLEAR, _LOPSIDED, _LEAST = 3.0, 2.0, 1e-6  # In standard errors, as a ratio of ticks, and as a probability.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TagFit(RowFit):
    """Each task's tags, and what was learned about the workers, by any model and method.

    It has the attributes of every `Fit`, and also the following one.

    Attributes
    ----------
    probabilities : xarray.DataArray
        The probability that a task has a tag, with dims ``(task, tag)``.
    """

    data: Tags
    probabilities: xr.DataArray

    NOUN, COMMAND = "tags", "tag"
    RELIABILITY = (
        "A worker's reliability is the mean of two chances: to tick a tag that applies, and to leave one that does not."
    )
    MISFITS = {  # noqa: RUF012
        "tags_in_an_answer": "The mean number of tags in an answer",
        "spread_of_tags": "The sd of the number of tags in an answer",
        "empty_answers": "The share of answers without a tag",
        "tick_agreement": "The chance that another worker repeats a tick",
    }

    @classmethod
    def assemble(cls, probabilities: Floats, **fields: Any) -> Self:
        present, coords = probabilities[:, 1].reshape(fields["data"].n_tasks, -1), fields["data"].coords
        return cls(probabilities=trees.labelled("probabilities", present, ("task", "tag"), coords), **fields)

    @property
    def ticks(self) -> np.ndarray:
        """By task and tag, whether it more likely applies than not."""
        return self.probabilities.to_numpy() > 0.5 + 1e-12

    @property
    def labels(self) -> pd.Series:
        """Each task's tags, joined by ``|``."""
        return pd.Series(cells.joined(self.ticks, self.data.tags), self.data.tasks, ids.TEXT, "labels")

    def tasks(self) -> pd.DataFrame:
        """Return a table of the tasks and their tags.

        Returns
        -------
        pandas.DataFrame
            Each task has its ``labels``, and each tag's probability in a column such as ``p_cat``.
        """
        names = [f"p_{tag}" for tag in self.data.tags]
        return self.labels.to_frame().join(pd.DataFrame(self.probabilities.to_numpy(), self.data.tasks, names))

    def tags(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return a table of the tags, with how common each is and how well workers spot it.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            Each tag has ``n_tasks``, the number of tasks that get it, and its ``prevalence``, ``recall`` and
            ``false_rate``, with a posterior's intervals.
        """
        columns = {"n_tasks": self.ticks.sum(axis=0)}
        for name in ("prevalence", "tag_recall", "tag_false_rate"):
            columns |= ranged(name.removeprefix("tag_"), self.mean(name), *interval(self.draws(name), ci_prob))
        return pd.DataFrame(columns, self.data.tags)

    def workers(self, *, ci_prob: float = 0.9, ranks: bool = False, versus: Hashable = None) -> pd.DataFrame:
        """Return a table of the workers, with their hits and false ticks.

        Parameters
        ----------
        ci_prob
            The probability inside each equal-tailed interval.
        ranks
            Whether to add ``rank``, where 1 is the best worker, with its interval ``rank_low`` and ``rank_high``.
        versus
            A worker to compare the others with. It adds ``p_better``, the probability of being more reliable than this
            one.

        Returns
        -------
        pandas.DataFrame
            ``recall`` is a worker's chance of ticking a tag that applies, and ``false_rate`` is that of ticking one
            that does not. ``reliability`` is the mean of the recall and 1 minus the false rate. A posterior gives
            intervals.
        """
        return self._of_workers(("recall", "false_rate"), ci_prob, ranks, versus)

    def second_opinions(self) -> SecondOpinions:
        data, logits = self.data, self.route.logits(self.means())
        checked = (data.votes_by_task > 1)[data.task_codes] | data.is_gold[data.task_codes]
        tasks, workers, ticks = data.task_codes[checked], data.worker_codes[checked], data.ticks[checked]
        told = np.where(ticks, logits.hit[workers] - logits.false[workers], 0)
        told += (np.logaddexp(0, logits.false) - np.logaddexp(0, logits.hit))[workers]
        others = expit(np.diff(self.route.log_terms(logits)).reshape(data.n_tasks, -1)[tasks] - told)
        n_checked = np.bincount(workers, minlength=data.n_workers)
        given, usual = (np.bincount(workers, x.sum(axis=1), data.n_workers) for x in (ticks, others))
        usual *= given.sum() / (usual.sum() + _LEAST)
        is_clear = np.abs(given - usual) > _CLEAR * np.sqrt(usual + 1)
        favours = np.full(data.n_workers, None)
        favours[is_clear & (given > _LOPSIDED * usual)] = "many tags"
        favours[is_clear & (usual > _LOPSIDED * given)] = "few tags"
        own, others = (_within(pd.DataFrame(x * 1.0), workers) for x in (ticks, others))
        return SecondOpinions(workers.repeat(len(data.tags)), own, others, n_checked, usual + n_checked, favours)

    def scored(self, truth: Known) -> dict[str, float]:
        """Return the measures of `bayescrowd.score`."""
        tasks, true, n_unseen = self.data.known(truth, "truth", [])
        if not (free := ~self.data.is_gold[tasks]).any():
            raise DataError("there is nothing to score: give the truth of some tasks that are not gold.")
        true, found, chances = true[free], self.ticks[tasks[free]], self.probabilities.to_numpy()[tasks[free]]
        hits, sizes = (true & found).sum(axis=0), true.sum(axis=0) + found.sum(axis=0)
        scores = {
            "micro_f1": 2 * hits.sum() / (sizes.sum() + n_unseen) if sizes.any() else 1,
            "macro_f1": (2 * hits[sizes > 0] / sizes[sizes > 0]).mean() if sizes.any() else 1,
            "accuracy": (true == found).all(axis=1).mean(),
            "log_loss": -np.log(np.where(true, chances, 1 - chances).clip(_LEAST)).mean(),
        }
        return {name: float(value) for name, value in scores.items()} | {"n_tasks": len(true)}

    def _outcome(self) -> str:
        return f"A task gets {self.ticks.sum(axis=1).mean():.2g} tags on average."


def _within(table: pd.DataFrame, workers: np.ndarray) -> Floats:
    """Return entries less each worker's mean for that tag, since knowing the commonest tags is no skill."""
    return (table - table.groupby(workers).transform("mean")).to_numpy().ravel()
