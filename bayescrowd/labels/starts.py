"""Where fitting starts, as class probabilities by task. The start settles which class is which."""

from typing import Any

import numpy as np

from bayescrowd.core.route import Climb, Notices
from bayescrowd.inference.steps import Estimate
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.errors import DataWarning, warn

_SPREADING_ROUNDS = 20
_SOME_VOTES = 0.1
_SAME_DENSITY = 1e-6
_DECISIVE_Z = 3.0  # A sign test: at least ten gold tasks that only one of two solutions gets right.
_SUSPICIOUS_Z = 2.0


def vote_shares(votes: Votes, by_worker: Floats | None = None) -> Floats:
    """Return each task's share of votes for each class, with one weight per worker if given. Gold overrules."""
    shares = normalise(votes.tally(None if by_worker is None else by_worker[votes.worker_codes]))
    shares[votes.is_gold] = np.eye(votes.n_classes)[votes.gold_codes[votes.is_gold]]
    return shares


def off_balance(votes: Votes, shares: Floats) -> Floats:
    """Return the shares or, if two equal camps make them the same on every task, those of the busiest worker's camp."""
    if (shares != shares[:1]).any():
        return shares
    return vote_shares(votes, 1.0 + (np.arange(votes.n_workers) == votes.votes_by_worker().argmax()))


def from_gold(votes: Votes) -> Floats:
    """Return beliefs that spread from the gold tasks to their workers and on, presuming nobody honest."""
    probabilities = _gold_only(votes)
    for _ in range(_SPREADING_ROUNDS):
        confusion = normalise(votes.expected_counts(probabilities) + 1 / votes.n_classes)
        probabilities, _ = votes.class_posterior(np.zeros(votes.n_classes), np.log(confusion))
    return probabilities


def is_credible(votes: Votes, probabilities: Floats) -> bool:
    """Return whether a reading that the gold suggests has some workers on its side, or the gold is a random sample.

    Gold that only corrects the crowd's errors suggests that every worker is always wrong.
    """
    n_votes = votes.votes_by_worker()
    n_right = votes.total_by_worker(probabilities[votes.task_codes, votes.label_codes])
    return bool(votes.random_gold or n_votes[n_right * votes.n_classes > n_votes].sum() > _SOME_VOTES * votes.n_votes)


def sign_test(is_right: np.ndarray, other: np.ndarray) -> float:
    """Return by how many standard errors one reading is right on more tasks than another."""
    return float((is_right.sum() - other.sum()) / np.sqrt(max((is_right != other).sum(), 1)))


def best_climb(route: Any, climb: Climb, shares: Floats) -> tuple[Floats, Estimate, Notices]:
    """Return the better of the vote shares and any start from the gold, where it leads, and any notice on that.

    A majority can be wrong on purpose, so gold brings a second start, and the higher density wins. But a prior
    that expects honesty of each of hundreds of workers can outweigh dozens of gold tasks. So the gold's own
    solution also wins if, shown only their votes, it labels decisively more gold tasks correctly.
    """
    votes, by_votes = route.data, climb(shares)
    if not votes.is_gold.any():
        return shares, by_votes, ()
    spread = from_gold(votes)
    by_gold = climb(spread)
    if not is_credible(votes, route.e_step(by_gold.params).probabilities):
        by_gold = by_votes
    blind = route.for_votes(votes.without_gold())
    of_votes, of_gold = (blind.e_step(estimate.params).probabilities for estimate in (by_votes, by_gold))
    right_by_gold, right_by_votes, right_by_majority = (
        (each.argmax(axis=1) == votes.gold_codes)[votes.is_gold] for each in (of_gold, of_votes, votes.tally())
    )
    is_decisive = sign_test(right_by_gold, right_by_votes) > _DECISIVE_Z
    follows_gold = is_decisive or by_gold.objective[-1] > by_votes.objective[-1] + _SAME_DENSITY
    is_right, notices = right_by_gold if follows_gold else right_by_votes, Notices()
    if is_decisive or (right_by_majority.mean() < 0.5 and sign_test(is_right, right_by_majority) > _DECISIVE_Z):
        notices = (
            "Most votes contradict the gold, and this fit follows the gold. Check that the gold names the classes as "
            "the workers were told to.",
        )
    if follows_gold:
        return spread, by_gold, notices
    kept = route.conclusion(route.reported(by_votes.params, of_votes), of_votes)  # Shared errors may turn it round.
    return shares, by_votes, notices if notices or route.model.gold_odds else _refuted_by_gold(votes, blind, kept)


def _refuted_by_gold(votes: Votes, blind: Any, kept: Floats) -> Notices:
    """Warn if the kept solution is the one found without gold, and that one does worse than chance on the gold."""
    labels = blind.e_step(blind.rough_fit()).probabilities.argmax(axis=1)
    n_gold, n_right = votes.is_gold.sum(), (labels == votes.gold_codes).sum()
    chance = 1 / votes.n_classes
    refuted = n_right < n_gold * chance - _SUSPICIOUS_Z * np.sqrt(n_gold * chance * (1 - chance))
    if not refuted or votes.mean(labels == kept.argmax(axis=1)) < 0.5:
        return ()
    notice = (
        f"The fit follows the majority, which gets only {n_right} of {n_gold} gold tasks right. Unless the "
        "gold was picked to correct it, most labels may be wrong. Check the gold, and add some on random tasks."
    )
    warn(notice, DataWarning)
    return (notice,)


def _gold_only(votes: Votes) -> Floats:
    """Return certainty for the gold tasks, and no weight at all for the others."""
    return (votes.gold_codes[:, None] == np.arange(votes.n_classes)).astype(float)
