"""What a winner column says: the name of an item, the name of a side, or a tie."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from bayescrowd.arrays import Codes
from bayescrowd.data import ids
from bayescrowd.data.encoding import first_row
from bayescrowd.errors import DataError, check_choice, plural, show

WinnerIs = Literal["item", "side"] | None

OUTCOMES = ("left", "right", "tie")
LEFT, RIGHT, TIE = range(3)
_UNREAD = -1
_WORDS = {
    **dict.fromkeys(("left", "a", "model_a"), LEFT),
    **dict.fromkeys(("right", "b", "model_b"), RIGHT),
    **dict.fromkeys(("tie", "draw", "tie (bothbad)", "both_bad"), TIE),
}


def read_outcomes(
    winner: pd.Series, left: Codes, right: Codes, items: pd.Index, sides: Mapping[str, str], winner_is: WinnerIs
) -> Codes:
    """Return each row's outcome. ``sides`` holds further words for the sides.

    Where a value is both an item and a side, the other rows settle it if only one reading fits them all.
    """
    check_choice("winner_is", winner_is, (None, "item", "side"))
    codes, distinct = pd.factorize(winner)
    words = _WORDS | {word: OUTCOMES.index(side) for word, side in sides.items()}
    as_word = np.array([words.get(str(value).strip().casefold(), _UNREAD) for value in distinct])[codes]
    item = ids.locate(ids.as_index(distinct), items)[codes]
    as_item = np.select([item == left, item == right], [LEFT, RIGHT], _UNREAD)
    readings = {"side": as_word, "item": np.where((as_item == _UNREAD) & (as_word == TIE), TIE, as_item)}

    outcomes = readings[winner_is] if winner_is else np.where(as_item == _UNREAD, as_word, as_item)
    if (unread := outcomes == _UNREAD).any():
        row = unread.argmax()
        allowed = {
            "item": f"{show(items[left[row]])}, {show(items[right[row]])}",
            "side": "'left', 'right'",
        }
        raise DataError(
            f"the winner is neither item in {plural(unread.sum(), 'row')} ({first_row(winner, unread)}): it is "
            f"{show(winner.iloc[row])}, but must be {allowed.get(winner_is or '') or ', '.join(allowed.values())} "
            "or 'tie'. Correct it, or remove the row."
        )
    if winner_is:
        return outcomes

    doubtful = (as_item != _UNREAD) & (as_word != _UNREAD) & (as_item != as_word)
    whole = [reading for reading in readings.values() if (reading != _UNREAD).all()]
    if not doubtful.any():
        # A side's word that also names an item may be that item, put in the wrong row.
        doubtful = (as_item == _UNREAD) & (item >= 0) & (not whole)
    if not doubtful.any():
        return outcomes
    if len(whole) == 1 and not (as_word[doubtful] == TIE).any():
        return whole[0]
    row = doubtful.argmax()
    raise DataError(
        f"the winner {show(winner.iloc[row])} ({first_row(winner, doubtful)}) could mean the item of that name or "
        f"{'a tie' if as_word[row] == TIE else f'the {OUTCOMES[as_word[row]]} side'}; say which with "
        "winner_is='item' or 'side' (--winner-is on the command line)."
    )
