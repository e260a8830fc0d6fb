"""Where fitting starts, as class probabilities by task. The start settles which class is which."""

from collections.abc import Callable

import numpy as np

from bayescrowd.inference.em import run_em
from bayescrowd.inference.steps import Estimate, Steps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.evidence import class_posterior, expected_counts
from bayescrowd.support.arrays import Floats, Params, normalise
from bayescrowd.support.errors import DataWarning, warn

_SPREADING_ROUNDS = 20
_SAME_DENSITY = 1e-6
_DECISIVE_Z = 3.0  # A sign test: at least ten gold tasks that only one of two solutions gets right.
_SUSPICIOUS_Z = 2.0


def vote_shares(votes: Votes, weights: Floats | None = None) -> Floats:
    """Return each task's share of votes for each class, with a weight a worker if given. Gold overrules."""
    shares = normalise(votes.tally(weights))
    shares[votes.is_gold] = _gold_only(votes)[votes.is_gold]
    return shares


def from_gold(votes: Votes) -> Floats:
    """Return beliefs that spread from the gold tasks to their workers and on, presuming nobody honest."""
    probabilities = _gold_only(votes)
    for _ in range(_SPREADING_ROUNDS):
        confusion = normalise(expected_counts(votes.by_task, probabilities) + 1 / votes.n_classes)
        probabilities, _ = class_posterior(votes.by_task, np.zeros(votes.n_classes), np.log(confusion))
    return probabilities


def rough_climb(steps: Steps, start: Floats) -> Estimate:
    """Return a few rounds of EM: enough to tell which mode a start leads to."""
    return run_em(steps, start, max_iter=200, tol=1e-4, progress=False)


def rough_start(steps_for: Callable[[Votes], Steps], votes: Votes) -> Floats:
    """Return the vote shares or, if a rough climb from there ends higher, the beliefs that spread from the gold."""
    if not votes.is_gold.any():
        return vote_shares(votes)
    steps = steps_for(votes)
    return max((vote_shares(votes), from_gold(votes)), key=lambda start: rough_climb(steps, start).objective[-1])


def rough_fit(steps_for: Callable[[Votes], Steps], votes: Votes) -> Params:
    """Return where a rough climb leads from the better start."""
    return rough_climb(steps_for(votes), rough_start(steps_for, votes)).params


def best_climb(
    climb: Callable[[Floats], Estimate], votes: Votes, steps_for: Callable[[Votes], Steps], warm: Floats | None = None
) -> tuple[Floats, Estimate, tuple[str, ...]]:
    """Return the better start, where it leads, and any notice about the choice. ``warm`` replaces the vote shares.

    A majority can be wrong on purpose, so gold brings a second start, and the higher density wins. But a prior
    that expects honesty of each of hundreds of workers can outweigh dozens of gold tasks. So the gold's own
    solution also wins if, shown only their votes, it labels decisively more gold tasks correctly.
    """
    shares = vote_shares(votes) if warm is None else warm
    by_votes = climb(shares)
    if not votes.is_gold.any():
        return shares, by_votes, ()
    spread = from_gold(votes)
    by_gold = climb(spread)
    if by_gold.objective[-1] > by_votes.objective[-1] + _SAME_DENSITY:
        return spread, by_gold, ()

    blind_votes = votes.without_gold()
    blind = steps_for(blind_votes)
    right_by_votes, right_by_gold = (
        blind.e_step(estimate.params).probabilities.argmax(axis=1) == votes.gold_codes
        for estimate in (by_votes, by_gold)
    )
    lead, n_differing = right_by_gold.sum() - right_by_votes.sum(), (right_by_gold != right_by_votes).sum()
    if lead <= _DECISIVE_Z * np.sqrt(n_differing):
        unaided = blind.e_step(rough_fit(steps_for, blind_votes)).probabilities
        return shares, by_votes, _refuted_by_gold(votes, unaided, blind.e_step(by_votes.params).probabilities)
    notice = (
        "Most votes contradict the gold. This fit follows the gold, although the prior gives the majority's "
        "reading a higher density. Check that the gold names the classes as the workers were told to."
    )
    return spread, by_gold, (notice,)


def _refuted_by_gold(votes: Votes, unaided: Floats, kept: Floats) -> tuple[str, ...]:
    """Warn if the kept solution is the one found without gold, and that one does worse than chance on the gold."""
    labels = unaided.argmax(axis=1)
    n_gold, n_right = votes.is_gold.sum(), (labels == votes.gold_codes).sum()
    chance = 1 / votes.n_classes
    refuted = n_right < n_gold * chance - _SUSPICIOUS_Z * np.sqrt(n_gold * chance * (1 - chance))
    if not refuted or (labels == kept.argmax(axis=1)).mean() < 0.5:
        return ()
    notice = (
        f"The fit follows the majority, whose reading gets only {n_right} of {n_gold} gold tasks right, so most labels "
        "may be wrong. Check the gold. If it is right, add more, or lower prior_accuracy."
    )
    warn(notice, DataWarning)
    return (notice,)


def _gold_only(votes: Votes) -> Floats:
    """Return certainty for the gold tasks, and no weight at all for the others."""
    return (votes.gold_codes[:, None] == np.arange(votes.n_classes)).astype(float)
