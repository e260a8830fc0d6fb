"""What a winner column says: the name of an item, the name of a side, or a tie."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import first_row
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, check_choice, listing, plural, show

WinnerIs = Literal["item", "side"] | None

OUTCOMES = ("left", "right", "tie")
LEFT, RIGHT, TIE = range(3)
_UNREAD = -1
_WORDS = {
    **dict.fromkeys(("left", "a", "model_a"), LEFT),
    **dict.fromkeys(("right", "b", "model_b"), RIGHT),
    **dict.fromkeys(("tie", "draw", "tie (bothbad)", "both_bad"), TIE),
}
_MARKS = dict.fromkeys(("true", "1", "yes", "y"), 1) | dict.fromkeys(("false", "0", "no", "n", ""), 0)


def read_outcomes(
    winner: pd.Series, left: Codes, right: Codes, items: pd.Index, words: Mapping[str, str], winner_is: WinnerIs
) -> Codes:
    """Return each row's outcome. ``words`` holds further words for the outcomes.

    Where a value is both an item and a side, the other rows settle it if only one reading fits them all.
    """
    if winner_is is not None:
        check_choice("winner_is", winner_is, ("item", "side"))
    if isinstance(winner.dtype, pd.CategoricalDtype):
        codes, distinct = winner.cat.codes.to_numpy(), winner.cat.categories
    else:
        codes, distinct = pd.factorize(winner)
    meanings = _WORDS | {word: OUTCOMES.index(outcome) for word, outcome in words.items()}
    as_word = np.array([meanings.get(_folded(value), _UNREAD) for value in distinct], np.int32).take(codes)
    item = ids.locate(ids.as_index(distinct), items)
    if item.max() < 0 and winner_is != "item" and as_word.min() != _UNREAD:
        return as_word
    item = item.take(codes)
    as_item = np.select([item == left, item == right], [LEFT, RIGHT], _UNREAD)
    readings = {"side": as_word, "item": np.where((as_item == _UNREAD) & (as_word == TIE), TIE, as_item)}

    outcomes = readings[winner_is] if winner_is else np.where(as_item == _UNREAD, as_word, as_item)
    if (unread := outcomes == _UNREAD).any():
        row = unread.argmax()
        raise _neither_item(winner, unread, items[[left[row], right[row]]], winner_is)
    if winner_is:
        return outcomes

    complete = [reading for reading in readings.values() if (reading != _UNREAD).all()]
    two_meanings = (as_item != _UNREAD) & (as_word != _UNREAD) & (as_item != as_word)
    if two_meanings.any():
        if len(complete) != 1 or (as_word[two_meanings] == TIE).any():
            raise _doubtful(winner, two_meanings, as_word)
        return complete[0]
    # In a column that mixes items and sides, such a value may be that item, put in the wrong row.
    names_another_item = (as_item == _UNREAD) & (item >= 0)
    if not complete and names_another_item.any():
        raise _doubtful(winner, names_another_item, as_word)
    return outcomes


def read_marks(column: pd.Series) -> np.ndarray:
    """Return which rows a column of yes and no marks."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    marks = np.array([0 if pd.isna(value) else _MARKS.get(_folded(value), _UNREAD) for value in distinct])[codes]
    if (unread := marks == _UNREAD).any():
        raise DataError(
            f"the column {show(column.name)} must hold true or false, not {show(column.iloc[unread.argmax()])} "
            f"({first_row(column, unread)}); correct it, or rename the column if it means something else."
        )
    return marks == 1


def is_outcome(value: object) -> bool:
    """Return whether a value is a word for a side or a tie."""
    return _folded(value) in _WORDS


def tie_words(items: pd.Index) -> list[object]:
    """Return the items whose names mean a tie."""
    return [item for item in items if _WORDS.get(_folded(item)) == TIE]


def _folded(value: object) -> str:
    return ids.as_text(value).strip().casefold()


def _neither_item(winner: pd.Series, unread: np.ndarray, pair: pd.Index, winner_is: WinnerIs) -> DataError:
    allowed = {"item": [*pair], "side": ["left", "right"], None: [*pair, "left", "right"]}[winner_is]
    value, remedy = winner.iloc[unread.argmax()], "Correct it, or remove the row."
    if _folded(value) in ("-1", "0", "0.5", "1", "2", "true", "false"):
        remedy += " If the column holds codes, first map them to 'left', 'right' and 'tie'."
    return DataError(
        f"the winner is neither item in {plural(unread.sum(), 'row')} ({first_row(winner, unread)}): it is "
        f"{show(value)}, but must be {listing(allowed)} or 'tie'. {remedy}"
    )


def _doubtful(winner: pd.Series, rows: np.ndarray, as_word: Codes) -> DataError:
    outcome = as_word[rows.argmax()]
    return DataError(
        f"the winner {show(winner.iloc[rows.argmax()])} ({first_row(winner, rows)}) could mean the item of that name "
        f"or {'a tie' if outcome == TIE else f'the {OUTCOMES[outcome]} side'}; say which with winner_is='item' or "
        "'side' (--winner-is on the command line)."
    )
