"""How every item would fare against every other."""

import numpy as np

from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import kernel

_NODES = 15
_WIDEST = 600.0  # Scores from a search that ran off are cut here, so that their exponentials stay finite.


def average(scores: Floats, tie_weight: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Return P(win) + P(tie) / 2 and P(tie), averaged over draws and over a Normal shift with sd ``spread``."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES if spread.any() else 1)
    strengths, shifts = np.exp(scores.clip(-_WIDEST, _WIDEST) / 2), np.exp(np.outer(spread, nodes) / 2)
    lead, tie = np.zeros((2, scores.shape[1], scores.shape[1]))
    for draw in zip(strengths, shifts, tie_weight, strict=True):  # A loop out here lets Ctrl-C in.
        _add_draw(lead, tie, *draw, weights / weights.sum() / len(scores))
    return 0.5 + (lead - lead.T) / 2, tie + np.tril(tie, -1).T


@kernel
def _add_draw(lead: Floats, tie: Floats, strengths: Floats, shifts: Floats, tie_weight: float, weights: Floats) -> None:
    """Add to the lower triangles of P(win) - P(loss) and of P(tie)."""
    for item in range(len(strengths)):
        for node in range(len(shifts)):
            strength = strengths[item] * shifts[node]
            for opponent in range(item + 1):
                win, loss = strength / strengths[opponent], strengths[opponent] / strength
                scale = weights[node] / (win + loss + tie_weight)
                lead[item, opponent] += (win - loss) * scale
                tie[item, opponent] += tie_weight * scale
