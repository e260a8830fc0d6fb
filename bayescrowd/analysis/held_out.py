"""Votes dealt into folds, and the scores of what models predict for each."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.ids import number_rows
from bayescrowd.labels import selection
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import SHARES
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Floats, generator, logs
from bayescrowd.support.errors import DataError

_ENOUGH_TASKS = 10


class TaskFolds:
    """Answers to tasks, dealt into folds. Densities have the shape (fold, task), and each counts once."""

    def __init__(self, votes: Any, models: object, n_folds: int, seed: int) -> None:
        # A worker's repeats on a task stay together, or they would predict each other.
        cell, first = number_rows(votes.task_codes, votes.worker_codes)
        if isinstance(votes, Votes):
            by_cell = np.lexsort((votes.label_codes, cell))
            first = by_cell[np.unique(cell[by_cell], return_index=True)[1]]
            folds = selection.assign_folds(votes.subset(first), n_folds, seed)
        else:  # Dealt in turn, task after task, so that each fold takes few of a task's answers.
            rng = generator(seed)
            folds = np.lexsort((rng.random(len(first)), rng.permutation(votes.n_tasks)[votes.task_codes[first]]))
            folds = folds.argsort() % n_folds
        self._votes, self._fold = votes, folds[cell]
        self.counts, self.index = np.ones((n_folds, votes.n_tasks)), votes.tasks

    def kept(self, fold: int) -> Any:
        return self._votes.subset(self._fold != fold)

    def log_densities(self, predictions: Floats) -> Floats:
        """Return by model, fold and task the log probability of the fold's votes, given the task's others and gold."""
        return predictions

    def standard_error(self, densities: Floats) -> float:
        """Return the standard error of the total, with tasks as the independent units."""
        return _clustered_error(densities.sum(axis=0), self._votes.votes_by_task)


class PairFolds:
    """Comparisons dealt into folds. Densities have the shape (fold, row), and count once for each vote held out."""

    def __init__(self, pairs: Comparisons, models: list[RankModel], n_folds: int, seed: int) -> None:
        """Where there is gold, that is what is held out and predicted."""
        self._whole, pairs = pairs, pairs.modelled
        drops = {model.drops_ties(self._whole) for model in models} if pairs.n_ties else {False}
        self._pairs, self.index = pairs, pd.RangeIndex(len(pairs.counts), name="row")
        self._counted = (pairs.outcome_codes != TIE) | (True not in drops)
        if len(drops) > 1:
            raise DataError("models with different ties= predict different votes; let all of them drop ties, or none.")
        codes = [pairs.left_codes, pairs.right_codes, pairs.outcome_codes, pairs.worker_codes, pairs.task_codes]
        order = np.lexsort([*pairs.covariate_values.T, pairs.counts, *codes])  # So that row order has no say.
        self.counts = np.empty((n_folds, len(order)), np.int64)
        self.counts.T[order] = generator(seed).multinomial(pairs.counts[order], np.full(n_folds, 1 / n_folds))

    def kept(self, fold: int) -> Comparisons:
        kept = replace(self._pairs, counts=self._pairs.counts - self.counts[fold])
        return kept if self._whole.gold is None else replace(self._whole, gold=kept)

    def log_densities(self, predictions: Floats) -> Floats:
        """Return by model, fold and row the log probability of one vote, from those of each outcome.

        Unless every model predicts ties, a tie is half a win each way for all, so that they score the same events.
        """
        shares = SHARES["model" if predictions[..., TIE].any(axis=(1, 2)).all() else "half"]
        weights = self._pairs.shares() @ shares * (self._counted & (self.counts > 0))[..., None]
        return (weights * logs(np.where(weights > 0, predictions @ shares, 1))).sum(axis=-1)

    def standard_error(self, densities: Floats) -> float:
        """Return the standard error of the total, with tasks as the independent units if there are enough."""
        pairs = self._pairs
        if pairs.n_tasks >= _ENOUGH_TASKS:
            by_row = (densities * self.counts).sum(axis=0)
            return _clustered_error(np.bincount(pairs.task_codes, by_row), np.bincount(pairs.task_codes, pairs.counts))
        return float(np.sqrt((self.counts * (densities - np.average(densities, weights=self.counts)) ** 2).sum()))


def _clustered_error(totals: np.ndarray, n_votes: np.ndarray) -> float:
    """Return the standard error of a sum over clusters. That some have more votes than others is no part of it."""
    residuals = totals - n_votes * totals.sum() / n_votes.sum()
    return float(np.sqrt((residuals**2).sum() * len(totals) / (len(totals) - 1))) if len(totals) > 1 else np.nan
