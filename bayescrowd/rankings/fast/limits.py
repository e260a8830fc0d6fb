"""Which estimates run to infinity when there is no prior to hold them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayescrowd.rankings.design import Design
from bayescrowd.rankings.fast import kernels
from bayescrowd.rankings.matches import components
from bayescrowd.rankings.winners import LEFT, RIGHT, TIE
from bayescrowd.support.arrays import Params
from bayescrowd.support.errors import listing, plural

if TYPE_CHECKING:
    from bayescrowd.rankings.fast.steps import PairSteps

FAR = 40.0  # In logits: as good as infinite.
NEXT_TO_NOTHING = 1e-7
_MOST_NAMES = 20


def infinite_scores(steps: PairSteps, params: Params) -> list[str]:
    """Return the items without a finite maximum-likelihood score, with the reason."""
    design = steps.design
    if design.has_ties and not design.counts[:, :TIE].any():
        return ["the chance of a tie, since every comparison is one"]
    beyond, reason = _outside_the_cycles(design), "which never lost to, or never beat, the rest"
    if not beyond.any():
        beyond, reason = _best_at_infinity(steps, params), "whose votes are best explained by certainty"
    if not beyond.any():
        return []
    return [f"{plural(int(beyond.sum()), 'item')} ({listing(design.pairs.items[beyond], _MOST_NAMES)}), {reason}"]


def _outside_the_cycles(design: Design) -> np.ndarray:
    """Return the items that break Ford's (1957) condition: a chain of wins or ties from each item to each other."""
    left, right, counts = design.matches.left, design.matches.right, design.counts
    forth, back = (counts[:, side] + counts[:, TIE] > 0 for side in (LEFT, RIGHT))
    sources, targets = np.append(left[forth], right[back]), np.append(right[forth], left[back])
    cycle = components(sources, targets, design.pairs.n_items, "strong")
    # Each group's largest cycle is the yardstick, unless it is a lone item.
    largest = np.full(design.groups.max() + 1, len(cycle))
    np.minimum.at(largest, design.groups, cycle)
    return (cycle != largest[design.groups]) | (np.bincount(cycle)[cycle] == 1)


def _best_at_infinity(steps: PairSteps, params: Params) -> np.ndarray:
    """Return the items that fit as well with an infinite score, or that are in a match with an impossible outcome."""
    design, of_readers = steps.design, steps.of_readers(params)
    sides, n_items = design.terms["score"].positions.ravel(), design.pairs.n_items
    here, up, down = (
        kernels.log_likelihood(design.counts, steps.answers(params, readers)[0])
        for readers in (of_readers, steps.of_readers(params, FAR), steps.of_readers(params, -FAR))
    )
    gains = np.stack([up - here, down - here], axis=1)
    best = np.fmax(*(np.bincount(sides, each.ravel(), n_items) for each in (gains, gains[:, ::-1])))
    if (best > -NEXT_TO_NOTHING).any() or list(params) == ["score"]:  # With scores alone, Ford's condition is enough.
        return best > -NEXT_TO_NOTHING
    impossible = (of_readers[:, : 2 + design.has_ties].min(axis=1) < NEXT_TO_NOTHING) & design.counts.any(axis=1)
    return np.bincount(sides, np.repeat(impossible, 2), n_items) > 0
