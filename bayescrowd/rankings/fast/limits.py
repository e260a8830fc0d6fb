"""Which estimates run to infinity when there is no prior to hold them."""

from typing import Any

import numpy as np

from bayescrowd.core.item_fit import components
from bayescrowd.rankings.fast import kernels
from bayescrowd.rankings.route import RankRoute
from bayescrowd.rankings.winners import LEFT, RIGHT, TIE
from bayescrowd.support.arrays import Params
from bayescrowd.support.errors import listing, plural

FAR = 40.0  # In logits: as good as infinite.
NEXT_TO_NOTHING = 1e-7
_MOST_NAMES = 20


def infinite_scores(route: Any, params: Params) -> list[str]:
    """Return the items without a finite maximum-likelihood score, with the reason."""
    if route.ties == "model" and not route.counts[:, :TIE].any():
        return ["the chance of a tie, since every comparison is one"]
    beyond, reason = _outside_the_cycles(route), "which never lost to, or never beat, the rest"
    if not beyond.any():
        beyond, reason = _best_at_infinity(route, params), "whose votes are best explained by certainty"
    if not beyond.any():
        return []
    return [f"{plural(int(beyond.sum()), 'item')} ({listing(route.data.items[beyond], _MOST_NAMES)}), {reason}"]


def _outside_the_cycles(route: RankRoute) -> np.ndarray:
    """Return the items that break Ford's (1957) condition: a chain of wins or ties from each item to each other."""
    left, right, counts = route.matches.left, route.matches.right, route.counts
    forth, back = (counts[:, side] + counts[:, TIE] > 0 for side in (LEFT, RIGHT))
    sources, targets = np.append(left[forth], right[back]), np.append(right[forth], left[back])
    cycle = components(sources, targets, route.data.n_items, "strong")
    groups = components(sources, targets, route.data.n_items, "weak")
    # Each group's largest cycle is the yardstick, unless it is a lone item.
    largest = np.full(groups.max() + 1, len(cycle))
    np.minimum.at(largest, groups, cycle)
    return (cycle != largest[groups]) | (np.bincount(cycle)[cycle] == 1)


def _best_at_infinity(route: Any, params: Params) -> np.ndarray:
    """Return the items that fit as well with an infinite score, or that are in a match with an impossible outcome."""
    of_readers = route.of_readers(params)
    sides, n_items = route.terms["score"].positions.ravel(), route.data.n_items
    here, up, down = (
        kernels.log_likelihood(route.counts, route.answers(params, readers)[0])
        for readers in (of_readers, route.of_readers(params, FAR), route.of_readers(params, -FAR))
    )
    gains = np.stack([up - here, down - here], axis=1)
    best = np.fmax(*(np.bincount(sides, each.ravel(), n_items) for each in (gains, gains[:, ::-1])))
    if (best > -NEXT_TO_NOTHING).any() or list(params) == ["score"]:  # With scores alone, Ford's condition is enough.
        return best > -NEXT_TO_NOTHING
    impossible = (of_readers[:, : 2 + (route.ties == "model")].min(axis=1) < NEXT_TO_NOTHING) & route.counts.any(axis=1)
    return np.bincount(sides, np.repeat(impossible, 2), n_items) > 0
