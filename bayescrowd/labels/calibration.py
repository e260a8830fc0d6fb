"""Probabilities that allow for errors which workers share, and which no model of the votes can see.

One number sets the map: the ``correlation`` between the errors of two workers on a task.
"""

import numpy as np
from scipy.special import softmax

from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import edges, error_correlation, weighty_votes
from bayescrowd.support.arrays import Floats, normalise

# benchmarks/designs.py chooses these two.
USUAL_CORRELATION = 0.5
VOTE_SHARE = 0.6  # Of the weighted vote in the result, were all errors shared.

_VISIBLE = 0.3  # The share of the correlation that a fit to many votes a task leaves in its residuals.
_ABSORBED_VOTES = 3  # Independent workers can explain any pattern among this few.
_RARE = 0.5  # Of an equal share.
_FAINT = 0.05  # The weight of an imagined vote, which decides where all of a task's workers are poor.
_CANDIDATES = np.linspace(0, 0.9, 91)
_PRIOR_SD = 0.15
_LEAST_PROBABILITY = 1e-6


class Calibration:
    """The map from a model's class probabilities to calibrated ones, for any correlation."""

    def __init__(self, votes: Votes, prevalence: Floats, confusion: Floats, vote_share: float = VOTE_SHARE) -> None:
        self._vote_share = vote_share
        self._n_votes = weighty_votes(votes, confusion)[:, None]
        # A crowd's shared errors also bend its class shares, so those are softened too, but a rare class stays rare.
        self._rarity = np.minimum(prevalence * len(prevalence) / _RARE, 1)
        self._tallies = votes.tally(edges(confusion).clip(0) ** 2) * self._rarity

    def __call__(self, probabilities: Floats, correlation: float, tasks: np.ndarray | slice = slice(None)) -> Floats:
        """Divide the log odds by the design effect, and then blend in a vote weighted by the workers' edges.

        A model can be sure of a label that good workers voted against; a share in their vote bounds that.
        """
        design_effect = 1 + correlation * (self._n_votes[tasks] - 1)
        tempered = normalise(self._rarity * (probabilities[tasks] / self._rarity) ** (1 / design_effect))
        share = self._vote_share * correlation
        return (1 - share) * tempered + share * normalise(self._tallies[tasks] + _FAINT * tempered)


def correlation_by_votes(votes: Votes, prevalence: Floats, confusion: Floats, most: float = USUAL_CORRELATION) -> float:
    """Return the usual correlation, or less if the votes show that these workers are more independent."""
    n_votes = np.diff(votes.by_task.offsets)
    visible = _VISIBLE * (1 - _ABSORBED_VOTES / np.average(n_votes, weights=n_votes))
    if visible <= 0:
        return most
    seen = error_correlation(votes, prevalence, confusion)
    return float(np.clip((seen.value + seen.error) / visible, 0, most))


def correlation_by_gold(votes: Votes, calibration: Calibration, blind: Floats, expected: float) -> float:
    """Return the posterior mean of the correlation, given probabilities from a fit that did not see the gold."""
    gold = np.flatnonzero(votes.is_gold)
    truth = range(len(gold)), votes.gold_codes[gold]
    of_truth = [calibration(blind, candidate, gold)[truth] for candidate in _CANDIDATES]
    log_likelihood = np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).sum(axis=1)
    return float(softmax(log_likelihood - ((_CANDIDATES - expected) / _PRIOR_SD) ** 2 / 2, axis=-1) @ _CANDIDATES)
