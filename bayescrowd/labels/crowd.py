"""Any label fit as class shares and one confusion matrix a worker, which is all that most decisions need."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from bayescrowd.core.ids import number_rows
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Floats, normalise, sums

_IMPOSSIBLE = 1e-9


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
        opinions, gold = softmax(np.log(self.prevalence) + of_others, axis=-1), votes.gold_codes[votes.task_codes]
        opinions[gold >= 0] = np.eye(votes.n_classes)[gold[gold >= 0]]
        return opinions
