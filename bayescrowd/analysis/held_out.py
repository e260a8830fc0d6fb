"""How well a model predicts votes that it was not fitted to."""

from dataclasses import replace

import numpy as np

from bayescrowd.core.dirichlet import log_polya
from bayescrowd.labels import selection, starts
from bayescrowd.labels.data import Votes
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.labels.task_effects import integrated, task_priors
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import number_rows
from bayescrowd.rankings.model import RankModel
from bayescrowd.support.arrays import Codes, Floats, Params, normalise

_ENOUGH_TASKS = 10
_CONCENTRATIONS = 2.0 ** np.arange(-5, 9)


class LabelFolds:
    """Votes dealt into folds. Densities have the shape (fold, task), and each counts once."""

    def __init__(self, votes: Votes, n_folds: int) -> None:
        self._votes, self._fold = votes, _deal_votes(votes, n_folds)
        self.counts = np.ones((n_folds, votes.n_tasks))

    def log_densities(self, model: LabelModel, fold: int) -> Floats:
        """Return by task the log probability of the fold's votes, given the task's other votes and any gold."""
        votes, kept = self._votes, selection.subset(self._votes, self._fold != fold)
        if isinstance(model, MajorityVote):
            return _by_vote_shares(votes.tally(), kept.tally())
        settled, _ = model._settled(kept, progress=False)
        params = starts.rough_fit(settled._steps, kept)
        with_fold, without = (_log_likelihood(settled, some, params) for some in (votes, kept))
        return np.where(np.isnan(with_fold), -np.inf, with_fold - without)

    def standard_error(self, densities: Floats) -> float:
        """Return the standard error of the total, with tasks as the independent units."""
        return _clustered_error(densities.sum(axis=0), np.diff(self._votes.by_task.offsets))


class PairFolds:
    """Comparisons dealt into folds. Densities have the shape (fold, row), and count once for each vote held out."""

    def __init__(self, pairs: Comparisons, n_folds: int) -> None:
        self._pairs, self.counts = pairs, _deal_comparisons(pairs, n_folds)

    def log_densities(self, model: RankModel, fold: int) -> Floats:
        """Return by row the log probability of one of its votes, under a fit to the other folds."""
        pairs, steps = self._pairs, model._steps(self._pairs, posterior=False)
        kept = replace(steps, design=steps.design.with_counts(pairs.counts - self.counts[fold]))
        densities = steps.by_row(starts.rough_climb(kept, kept.start).params) / pairs.counts
        return np.where(self.counts[fold] > 0, densities, 0.0)

    def standard_error(self, densities: Floats) -> float:
        """Return the standard error of the total, with tasks as the independent units if there are enough."""
        pairs = self._pairs
        if pairs.n_tasks >= _ENOUGH_TASKS:
            by_row = (densities * self.counts).sum(axis=0)
            return _clustered_error(np.bincount(pairs.task_codes, by_row), np.bincount(pairs.task_codes, pairs.counts))
        return float(np.sqrt((self.counts * (densities - np.average(densities, weights=self.counts)) ** 2).sum()))


def _log_likelihood(model: LabelModel, votes: Votes, params: Params) -> Floats:
    """Return each task's log-likelihood, with any effects of its own averaged over their prior."""
    steps = model._steps(votes)
    return integrated(steps, task_priors(steps, model._dims), params)[0].log_likelihood


def _clustered_error(totals: np.ndarray, n_votes: np.ndarray) -> float:
    """Return the standard error of a sum over clusters. That some have more votes than others is no part of it."""
    residuals = totals - n_votes * totals.sum() / n_votes.sum()
    return float(np.sqrt((residuals**2).sum() * len(totals) / (len(totals) - 1))) if len(totals) > 1 else np.nan


def _deal_votes(votes: Votes, n_folds: int) -> Codes:
    """Return a fold for each vote. A worker's repeats on a task stay together, or they would predict each other."""
    cell, _ = number_rows(votes.task_codes, votes.worker_codes)
    by_cell = np.lexsort((votes.label_codes, cell))
    first = by_cell[np.unique(cell[by_cell], return_index=True)[1]]
    return selection.assign_folds(selection.subset(votes, first), n_folds)[cell]


def _deal_comparisons(pairs: Comparisons, n_folds: int) -> Codes:
    """Return how many of each row's votes fall in each fold. Row order has no say."""
    codes = [pairs.left_codes, pairs.right_codes, pairs.outcome_codes, pairs.worker_codes, pairs.task_codes]
    order = np.lexsort([*pairs.covariate_values.T, pairs.counts, *codes])
    dealt = np.empty((len(order), n_folds), np.int64)
    dealt[order] = np.random.default_rng(0).multinomial(pairs.counts[order], np.full(n_folds, 1 / n_folds))
    return dealt.T


def _by_vote_shares(tallies: Floats, kept: Floats) -> Floats:
    """Predict a vote by its task's other votes, all workers alike, smoothed as suits the kept votes best."""
    shares = normalise(kept.sum(axis=0) + 1)
    prior = max((strength * shares for strength in _CONCENTRATIONS), key=lambda prior: log_polya(kept, prior).sum())
    return log_polya(tallies, prior) - log_polya(kept, prior)
