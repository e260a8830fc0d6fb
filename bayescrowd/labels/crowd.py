"""Any label fit as class shares and one confusion matrix a worker, which is all that most decisions need."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bayescrowd.core.tree import posterior_mean
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.starts import best_climb, rough_climb
from bayescrowd.rankings.matches import number_rows
from bayescrowd.support.arrays import Codes, Floats, normalise, softmax

_IMPOSSIBLE = 1e-9


class FittedCrowd(NamedTuple):
    """A fit's votes, with its mean class shares and confusion matrices. No entry of either is zero."""

    votes: Votes
    prevalence: Floats
    confusion: Floats

    @classmethod
    def of(cls, fit: LabelFit) -> Self:
        votes = fit.data
        if fit.method == "count":
            # Majority vote measures workers by labels that they helped to choose, and takes no heed of the gold.
            estimate = best_climb(partial(rough_climb, DawidSkene()._steps(votes)), votes, DawidSkene()._steps)[1]
            return cls(votes, estimate.params["prevalence"], estimate.params["confusion"])
        prevalence, confusion = (posterior_mean(fit.tree, name).to_numpy() for name in ("prevalence", "confusion"))
        if min(prevalence.min(), confusion.min()) < _IMPOSSIBLE:
            # Without a prior, what was never seen counts as impossible. One imagined vote a row mends that.
            n_seen = np.bincount(votes.worker_codes, minlength=votes.n_workers)[:, None, None] * prevalence[:, None]
            counts = n_seen * confusion
            confusion = normalise(counts + normalise(counts.sum(axis=0) + 1))
            prevalence = normalise(prevalence * votes.n_tasks + 1)
        return cls(votes, prevalence, confusion)

    def hire(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> Codes:
        """Draw the workers of future votes, each as often as they have voted so far."""
        n_votes = np.bincount(self.votes.worker_codes, minlength=self.votes.n_workers)
        return rng.choice(len(n_votes), shape, p=n_votes / n_votes.sum()).astype(np.int32)

    def evidence(self, workers: Codes, labels: Codes) -> Floats:
        """Return the log-likelihood of votes under each class, along a new last axis."""
        return np.log(self.confusion)[workers, :, labels]

    def second_opinions(self) -> Floats:
        """Return for each vote the class probabilities of its task, by the gold or else by the other workers."""
        votes = self.votes
        evidence = self.evidence(votes.worker_codes, votes.label_codes)
        cell, _ = number_rows(votes.task_codes, votes.worker_codes)
        of_others = sums(evidence, votes.task_codes)[votes.task_codes] - sums(evidence, cell)[cell]
        opinions, gold = softmax(np.log(self.prevalence) + of_others), votes.gold_codes[votes.task_codes]
        opinions[gold >= 0] = np.eye(votes.n_classes)[gold[gold >= 0]]
        return opinions


def sums(rows: Floats, groups: Codes, n_groups: int = 0) -> Floats:
    """Return the sum of the rows in each group."""
    return np.stack([np.bincount(groups, column, n_groups) for column in rows.T], axis=1)
