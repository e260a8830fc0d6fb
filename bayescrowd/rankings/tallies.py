"""Rows that hold both items' scores or wins, as a row for each outcome."""

import numpy as np
import pandas as pd

from bayescrowd.rankings import cells
from bayescrowd.rankings.winners import LEFT, RIGHT, TIE
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import note


def of_scores(scores: pd.DataFrame, lower_wins: bool) -> Codes:
    """Return the outcome of each game."""
    left, right = (cells.scores(column) * (-1 if lower_wins else 1) for _, column in scores.items())
    return np.select([left > right, left < right], [LEFT, RIGHT], TIE)


def has_both_orders(left: Codes, right: Codes) -> bool:
    """Return whether some pair of items is on both sides. Otherwise counts may list each pair just once."""
    return bool(np.isin(_keys(left, right), _keys(right, left)).any())


def note_mirrored(left: Codes, right: Codes, wins: Codes, notices: list[str]) -> None:
    """Warn if each row seems to come again from its other item's view. ``wins`` has a column for each outcome."""
    own = pd.MultiIndex.from_arrays([left, right, *wins.T])
    mirrored = pd.MultiIndex.from_arrays([right, left, wins[:, RIGHT], wins[:, LEFT], *wins.T[TIE:]])
    if wins.max() > 1 and mirrored.isin(own).all():
        note(
            notices,
            "Every row comes again with its items and their wins swapped, and both count. If they are the same "
            "comparisons, keep one row for each pair.",
        )


def _keys(first: Codes, second: Codes) -> Codes:
    return first.astype(np.int64) << 32 | second
