"""Camps of workers who tell two classes apart equally well, but under opposite names."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.errors import DataWarning, listing, show, warn

_CLEAR = 3.0  # Standard errors, by which a member of a camp tells the two classes apart.
_FULL_EDGE = 0.3
_DEFERENCE = 8.0  # The odds that the larger camp is right are the ratio of the camps' weights, to this power.
_BY_GOLD = 2.0  # The log odds that one gold task is worth.
_NOTABLE = 0.03


class Camps(NamedTuple):
    """For each two classes, the chance that their names are the other way round, and a notice if any is notable."""

    swaps: Floats
    are_close: bool  # Whether the votes leave any such chance notable, whatever the gold says.
    notices: tuple[str, ...]

    @classmethod
    def of(cls, votes: Votes, probabilities: Floats) -> Self:
        """Return the camps that these class probabilities imply."""
        counts = votes.expected_counts(probabilities)
        n_met, answers = counts.sum(axis=2) + 1, normalise(counts + 1 / votes.n_classes)
        leads = answers.diagonal(axis1=1, axis2=2)[:, :, None] - answers  # Of the right answer, over each other one.
        edges = (leads + leads.swapaxes(1, 2)) / 2
        n_votes = 4 / (1 / n_met[:, :, None] + 1 / n_met[:, None, :])  # Of both classes, were they equally common.
        z_scores = edges * np.sqrt(n_votes)  # At least that.
        # A camp weighs by its votes, and not by how consistent it is, unless it is all but guessing.
        weights = n_votes * np.minimum(edges**2, _FULL_EDGE**2) * (np.abs(z_scores) > _CLEAR / 2)
        weighed = [(weights * camp).sum(axis=0) for camp in (edges > 0, edges < 0)]
        are_opposed = (z_scores.max(axis=0) > _CLEAR) & (z_scores.min(axis=0) < -_CLEAR)
        swaps, (first, second) = np.zeros(edges.shape[1:]), np.nonzero(np.triu(are_opposed))
        notices: list[str] = []
        are_close = False
        for one, other in zip(first.tolist(), second.tolist(), strict=True):
            camps = [weights[:, one, other] * sign * edges[:, one, other] > 0 for sign in (1, -1)]
            if not _contradict(votes, camps, one, other):
                continue
            log_odds = _DEFERENCE * abs(np.log(weighed[0][one, other] / weighed[1][one, other]))
            by_gold = _gold_lead(votes, camps[0].astype(float) - camps[1], [one, other])
            swaps[one, other] = swaps[other, one] = chance = expit(-max(log_odds, _BY_GOLD * abs(by_gold)))
            are_close |= bool(expit(-log_odds) > _NOTABLE)
            if chance > _NOTABLE and not notices:
                names = f"{show(votes.classes[one])} and {show(votes.classes[other])}"
                one_camp, other_camp = (listing(votes.workers[camp], 5) for camp in camps)
                notices.append(
                    f"Two camps of workers give opposite answers on {names}: {one_camp} against {other_camp}. The "
                    "votes cannot show which camp is right, and the probabilities allow for both. "
                    f"{'More' if votes.is_gold.any() else 'A few'} gold labels would settle it."
                )
        return cls(swaps, are_close, tuple(notices))

    def warned(self) -> tuple[str, ...]:
        """Warn of the notices, and return them."""
        for notice in self.notices:
            warn(notice, DataWarning)
        return self.notices


def _contradict(votes: Votes, camps: list[np.ndarray], one: int, other: int) -> bool:
    """Return whether two camps' own answers are clearly opposed. A fit finds camps even among guessers."""
    answers = (votes.label_codes == one).astype(float) - (votes.label_codes == other)
    answers -= (votes.total_by_worker(answers) / votes.votes_by_worker().clip(1))[votes.worker_codes]
    first, second = (votes.tally(answers * camp[votes.worker_codes]).sum(axis=1) for camp in camps)
    return bool(votes.total(first * second) < -_CLEAR * np.sqrt(votes.total((first * second) ** 2)))


def _gold_lead(votes: Votes, sides: Floats, classes: list[int]) -> float:
    """Return on how many more gold tasks of two classes the camp of side 1 is right than that of side -1."""
    tasks = np.flatnonzero(np.isin(votes.gold_codes, classes))
    return float(np.sign(votes.tally(sides[votes.worker_codes])[tasks, votes.gold_codes[tasks]]).sum())
