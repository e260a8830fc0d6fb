"""The shared errors to expect of a crowd before any gold is seen, going by how its workers differ."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import Dependence, as_independent
from bayescrowd.labels.shared_errors import Matrix
from bayescrowd.labels.starts import vote_shares
from bayescrowd.labels.tables import expected_counts
from bayescrowd.support.arrays import Floats, normalise, symmetric_confusion
from bayescrowd.support.errors import listing, note, show

# The median of the shared errors, as a share of a single worker's. Their mean is about six times as large.
_SHARED = 0.015
_UNSEEN = 0.1  # The rate of errors that fall on a class by its share alone, whatever workers confuse.
_RARE = 0.25  # Of an equal share. A rarer class is no likelier to be overlooked for being often named in error.
_LEAST = 1e-5
_ROUNDS, _PRIOR_ACCURACY = 30, 0.7
_CLEAR = 3.0  # Standard errors, by which a member of a camp tells two classes apart.
_DEFERENCE = 6.0  # The odds that the larger camp is right are the ratio of the camps' weights, to this power.
_BY_GOLD = 2.0  # What a gold task adds to those log odds.
_NOTABLE = 0.05


class ErrorPrior(NamedTuple):
    """The median of the matrix of shared errors, the dependence behind it, and notices on any opposed camps."""

    expected: Matrix
    dependence: Dependence
    notices: tuple[str, ...]

    @classmethod
    def of(cls, votes: Votes, reading: tuple[Floats, Floats] | None = None) -> Self:
        """``reading`` is a fit's class probabilities and confusion matrices; by default, Dawid-Skene's."""
        independent, same = _independent_reading(votes), np.eye(votes.n_classes)
        probabilities, confusion = reading or independent
        shares = probabilities.mean(axis=0)
        dependence = Dependence.of(votes, shares, confusion)
        of_one = normalise(expected_counts(votes.by_task, probabilities).sum(axis=0) + 0.1)
        errors = of_one * np.minimum(shares * votes.n_classes / _RARE, 1) + _UNSEEN * shares
        errors = (_SHARED * dependence.probability * errors + _LEAST / votes.n_classes) * (1 - same)
        swaps, notices = _camps(votes, independent[0])
        expected = normalise(errors + swaps + same * (1 - (errors + swaps).sum(axis=1)).clip(0.5))
        return cls(tuple(tuple(float(f"{x:.2g}") for x in row) for row in expected.tolist()), dependence, notices)


def _independent_reading(votes: Votes) -> tuple[Floats, Floats]:
    """The busiest worker counts a little more at the start, or two equal camps would stay in balance."""
    weights = np.ones(votes.n_workers)
    weights[np.bincount(votes.worker_codes).argmax()] = 1.5
    prior = symmetric_confusion(np.array([_PRIOR_ACCURACY]), votes.n_classes) * 2
    return as_independent(votes, vote_shares(votes, weights), prior, _ROUNDS)


def _camps(votes: Votes, probabilities: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Return for each two classes the chance that their names are the other way round, and warn where that is notable.

    That is in doubt where some workers tell the two apart as clearly as the others do, but under opposite names.
    """
    counts = expected_counts(votes.by_task, probabilities)
    n_met, answers = counts.sum(axis=2) + 1, normalise(counts + 1 / votes.n_classes)
    leads = answers.diagonal(axis1=1, axis2=2)[:, :, None] - answers  # Of the right answer, over each other one.
    edges = (leads + leads.swapaxes(1, 2)) / 2
    weights = edges**2 * 4 / (1 / n_met[:, :, None] + 1 / n_met[:, None, :])  # At most the squared z-scores.
    weights[weights < _CLEAR**2] = 0
    weighed = [(weights * camp).sum(axis=0) for camp in (edges > 0, edges < 0)]
    swaps, (first, second) = np.zeros(edges.shape[1:]), np.nonzero(np.triu(np.minimum(*weighed) > 0))
    notices: list[str] = []
    for one, other in zip(first, second, strict=True):
        camps = [weights[:, one, other] * sign * edges[:, one, other] > 0 for sign in (1, -1)]
        log_odds = _DEFERENCE * abs(np.log(weighed[0][one, other] / weighed[1][one, other]))
        by_gold = _gold_lead(votes, camps[0].astype(float) - camps[1], [one, other])
        swaps[one, other] = swaps[other, one] = chance = expit(-max(log_odds, _BY_GOLD * abs(by_gold)))
        if chance > _NOTABLE and not notices:
            names = f"{show(votes.classes[one])} and {show(votes.classes[other])}"
            note(
                notices,
                f"Two camps of workers give opposite answers on {names}: {listing(votes.workers[camps[0]], 5)} against "
                f"{listing(votes.workers[camps[1]], 5)}. The votes cannot show which camp is right, and the "
                "probabilities allow for both. A few gold labels would settle it.",
            )
    return swaps, tuple(notices)


def _gold_lead(votes: Votes, sides: Floats, classes: list[int]) -> float:
    """Return on how many more gold tasks of two classes the camp of side 1 is right than that of side -1."""
    tasks = np.flatnonzero(np.isin(votes.gold_codes, classes))
    return float(np.sign(votes.tally(sides)[tasks, votes.gold_codes[tasks]]).sum())
