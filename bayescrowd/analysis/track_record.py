"""What a group of votes shows when it is held against second opinions, whatever model was fitted."""

from typing import NamedTuple, Self

import numpy as np

from bayescrowd.labels.crowd import sums
from bayescrowd.support.arrays import Codes, Floats, normalise, symmetric_confusion

_ROUNDS = 15
_IMAGINED = 2.0  # Votes a row, right as often as the group's others, so that a row with few votes stays in line.
_SPECK = 1e-6


class Rate(NamedTuple):
    """Estimated probabilities, each as sure as if it had been counted in ``n_effective`` trials."""

    value: Floats
    n_effective: Floats

    @classmethod
    def of(cls, value: Floats, chances: Floats, groups: Codes, weights: Floats) -> Self:
        """Return rates from trials whose outcomes are known only as ``chances``. That doubt costs information."""
        doubt = np.bincount(groups, weights * chances * (1 - chances), len(value))
        n_trials = np.bincount(groups, weights, len(value))
        return cls(value, (n_trials - doubt / (value * (1 - value) + _SPECK)).clip(0))

    @property
    def shape(self) -> tuple[Floats, Floats]:
        """The parameters of the Beta distribution that a flat prior leads to."""
        value = self.value.clip(0, 1)
        return 1 + value * self.n_effective, 1 + (1 - value) * self.n_effective

    def below(self, threshold: float) -> Floats:
        from scipy.special import betainc

        return betainc(*self.shape, threshold)

    def interval(self, ci_prob: float) -> tuple[Floats, Floats]:
        """Return equal-tailed intervals, stretched to hold an estimate at the very edge."""
        from scipy.special import betaincinv

        low, high = (betaincinv(*self.shape, tail) for tail in ((1 - ci_prob) / 2, (1 + ci_prob) / 2))
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def above(self, other: int) -> Floats:
        """Return the probability that each rate is higher than that at one position."""
        from scipy.special import betainc, betaincinv

        (successes, failures), levels = self.shape, (np.arange(400) + 0.5) / 400
        bars = betaincinv(successes[other], failures[other], levels)
        return 1 - np.mean([betainc(successes, failures, bar) for bar in bars], axis=0)


class TrackRecord(NamedTuple):
    """The votes of each group, such as a worker, by true class and given label, and the share that was right."""

    counts: Floats
    accuracy: Rate

    @classmethod
    def of(cls, groups: Codes, n_groups: int, labels: Codes, opinions: Floats) -> Self:
        """Return the record that EM finds, with a confusion matrix a group and the opinions as each vote's prior."""
        n_classes, n_votes = opinions.shape[1], np.bincount(groups, minlength=n_groups)
        cells, truth = groups.astype(np.int64) * n_classes + labels, opinions
        for _ in range(_ROUNDS):
            counts = sums(truth, cells, n_groups * n_classes).reshape(n_groups, n_classes, -1).transpose(0, 2, 1)
            truth = normalise(opinions * normalise(with_imagined(counts))[groups, :, labels])
        right = truth[np.arange(len(labels)), labels]
        accuracy = np.divide(np.bincount(groups, right, n_groups), n_votes, np.full(n_groups, 0.5), where=n_votes > 0)
        return cls(counts, Rate.of(accuracy, right, groups, np.ones(len(groups))))


def with_imagined(counts: Floats) -> Floats:
    """Return counts by group, true class and given label, with a few imagined votes in every row."""
    n_classes = counts.shape[-1]
    accuracy = (np.trace(counts, axis1=1, axis2=2) + 1) / (counts.sum(axis=(1, 2)) + 2)
    return counts + _IMAGINED * symmetric_confusion(accuracy, n_classes)
