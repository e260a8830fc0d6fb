"""What the votes decide of the shared errors: how many to expect, and what the gold can show of them."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import rel_entr

from bayescrowd.labels.camps import Camps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import expected_correlation
from bayescrowd.labels.shared_errors import Matrix
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.errors import plural

# The median of the shared errors over a single worker's, for each unit of correlation. The mean is several times that.
_SHARED = 0.2
_UNSEEN = 0.1  # The rate of errors that fall on a class by its share alone, whatever workers confuse.
_RARE = 0.25  # Of an equal share. A rarer class is no likelier to be overlooked for being often named in error.
_LEAST, _LEAST_WITH_GOLD = 1e-5, 2e-3  # Gold must find the layer within its reach.
_MOST_SWAP = 0.43  # At even odds, noise would pick the labels, and they would be neither camp's.
_BELOW_CHANCE, _MOST_WRONG = 0.1, 0.8  # No crowd does this badly on tasks that were not picked for that.
_HARDER, _TIMES_EXPECTED = 3.0, 1.5  # Standard errors, and errors over those that the votes suggest.
_PICKED = 2.0  # The log likelihood ratio, beyond what chance gives, at which gold has other classes than the rest.


class ErrorPrior(NamedTuple):
    """The settings of the layer, the correlation of errors behind them, and what a reader should know."""

    settings: dict[str, Any]
    correlation: float
    notices: tuple[str, ...]

    @classmethod
    def of(cls, model: Any, voices: Voices, probabilities: Floats, confusion: Floats, boost: float = 1.0) -> Self:
        """Return what a fit without shared errors suggests, but for any setting that the model has already.

        The correlation is that of the votes alone, times ``boost``. What the gold shows is for the layer to learn.
        """
        votes, shares, camps = voices.votes, voices.votes.mean(probabilities), Camps.of(voices.votes, probabilities)
        correlation = boost * expected_correlation(voices.distinct().without_gold(), shares, confusion)
        blind = votes.without_gold().class_posterior(np.log(shares + _LEAST), np.log(confusion + _LEAST))[0]
        odds, of_gold = _gold_odds(votes, blind)
        expected = model.expected_errors or _expected_errors(votes, probabilities, correlation, camps.swaps)
        settings = {"shared_errors": True, "expected_errors": expected, "gold_odds": model.gold_odds or odds}
        return cls(settings, correlation, (*camps.warned(), *of_gold))


def _expected_errors(votes: Votes, probabilities: Floats, correlation: float, swaps: Floats) -> Matrix:
    """Return the median of the matrix of shared errors, given the class probabilities of a fit without them.

    A crowd errs together where its single workers err most, and the more often, the more their errors are correlated.
    ``swaps`` are the chances that opposed camps leave.
    """
    shares, same = votes.mean(probabilities), np.eye(votes.n_classes)
    of_one = normalise(votes.expected_counts(probabilities).sum(axis=0) + 0.1)
    errors = of_one * np.minimum(shares * votes.n_classes / _RARE, 1) + _UNSEEN * shares
    least = _LEAST_WITH_GOLD if votes.is_gold.any() else _LEAST
    errors = (_SHARED * correlation * errors + least / votes.n_classes) * (1 - same) + swaps.clip(0, _MOST_SWAP)
    expected = normalise(errors + same * (1 - errors.sum(axis=1)).clip(0.5))
    return tuple(tuple(float(f"{x:.2g}") for x in row) for row in expected.tolist())


def _gold_odds(votes: Votes, blind: Floats) -> tuple[tuple[float, ...] | None, tuple[str, ...]]:
    """Return how likely a task of each class was to become gold, if the crowd's labels show gold to be no fair sample.

    Gold that was picked by its class is further from the other tasks' classes than the crowd's labels for it are.
    """
    if not (unmarked := votes.is_gold & ~votes.is_random_gold).any():
        return None, ()
    gold, labels, tasks = votes.gold_codes[unmarked], blind.argmax(axis=1), plural(unmarked.sum(), "gold task")
    if _are_corrections(votes, blind, unmarked):
        notice = (
            f"The crowd and the gold disagree so often that the {tasks} were taken for corrections, which "
            "fix only their own labels. If they were picked at random, say so with random=True (--random-gold)."
        )
        return (0.0,) * votes.n_classes, (notice,)
    overall = normalise(np.bincount(labels, votes.task_counts, votes.n_classes).astype(float) + 0.5)
    of_labels, of_gold = (np.bincount(codes, minlength=votes.n_classes) for codes in (labels[unmarked], gold))
    by_labels, by_gold = (rel_entr(counts, len(gold) * overall).sum() for counts in (of_labels, of_gold))
    if by_labels < _PICKED + (votes.n_classes - 1) / 2 or by_gold < by_labels:
        return None, ()
    notice = f"Assumed that the {tasks} were picked by their class, so they say little of how common each class is."
    return tuple(float(f"{odds:.2g}") for odds in of_gold / (len(gold) * overall)), (notice,)


def _are_corrections(votes: Votes, blind: Floats, gold: np.ndarray) -> bool:
    """Return whether gold tasks seem picked for the crowd's errors.

    They do if the crowd is worse than chance on them, or if they divide it unusually and it is often wrong even so.
    """
    n_wrong, doubt = (blind.argmax(axis=1) != votes.gold_codes)[gold].sum(), 1 - blind.max(axis=1)
    is_hopeless = n_wrong >= min(1 - 1 / votes.n_classes + _BELOW_CHANCE, _MOST_WRONG) * gold.sum()
    excess = doubt - votes.mean(doubt)
    are_harder = excess[gold].mean() > _HARDER * np.sqrt(votes.mean(excess**2) / gold.sum())
    return bool(n_wrong > 1 and (is_hopeless or (are_harder and n_wrong > _TIMES_EXPECTED * doubt[gold].sum())))
