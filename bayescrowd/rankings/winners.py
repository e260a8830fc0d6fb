"""What a winner column says: the name of an item, the name of a side, or a tie."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import first_row
from bayescrowd.rankings.cells import NO_NUMBER
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.sides import Pair, plain
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, plural, show

OUTCOMES = ("left", "right", "tie")
LEFT, RIGHT, TIE = range(3)
_UNREAD = -1
_MOST_WORDS = 200  # More winners than this that are no item are free text, and no verdicts.
_WORDS = {
    **dict.fromkeys(("left", "a", "model_a"), LEFT),
    **dict.fromkeys(("right", "b", "model_b"), RIGHT),
    **dict.fromkeys(("tie", "draw", "tie (bothbad)", "both_bad", "[[c]]"), TIE),
}
_LETTERS = {  # By the mark of each side; the last are for a tie.
    ("home", "away"): ("h", "a", "d"),
    ("white", "black"): ("1-0", "0-1", "1/2-1/2", "\N{VULGAR FRACTION ONE HALF}-\N{VULGAR FRACTION ONE HALF}"),
}
_VERDICT = re.compile(r"\[*\s*([ab])\s*(?:(>+|<+|~?=+|~|\N{ALMOST EQUAL TO})\s*(?!\1)([ab]))?\s*\]*", re.IGNORECASE)
_MARKS = dict.fromkeys(("true", "1", "yes", "y"), 1) | dict.fromkeys(("false", "0", "no", "n"), 0)


def read_outcomes(
    winner: pd.Series,
    left: Codes,
    right: Codes,
    items: pd.Index,
    words: dict[str, str],
    choices: PairChoices,
    notices: list[str],
) -> Codes:
    """Return each row's outcome. ``words`` holds further words for the outcomes.

    Where a value is both an item and a side, the other rows settle it if only one reading fits them all.
    """
    if isinstance(winner.dtype, pd.CategoricalDtype):
        codes, distinct = winner.cat.codes.to_numpy(), winner.cat.categories
    else:
        codes, distinct = pd.factorize(winner)
    winner_is = choices.winner_is or ("side" if choices.left_won or choices.right_won else None)
    meanings = _WORDS | {word: OUTCOMES.index(outcome) for word, outcome in (words | _own_words(choices)).items()}
    values, item = list(distinct), ids.locate(ids.as_index(distinct), items)
    strange = [n for n in np.flatnonzero(item < 0) if _folded(values[n]) not in meanings]
    if 0 < len(strange) <= _MOST_WORDS:
        if strong := [values[n] for n in strange if re.search(">>|<<", str(values[n])) and n in codes]:
            notices.append(f"Counted a strong verdict, such as {show(strong[0])}, as one win like any other.")
        for n in strange:
            values[n] = _respelled(values[n], meanings)
        item = ids.locate(ids.as_index(values), items)
    as_word = np.array([meanings.get(_folded(value), _UNREAD) for value in values], np.int32).take(codes)
    if item.max() < 0 and winner_is != "item" and as_word.min() != _UNREAD:
        return as_word
    item = item.take(codes)
    as_item = np.select([item == left, item == right], [LEFT, RIGHT], _UNREAD)
    readings = {"side": as_word, "item": np.where((as_item == _UNREAD) & (as_word == TIE), TIE, as_item)}

    outcomes = readings[winner_is] if winner_is else np.where(as_item == _UNREAD, as_word, as_item)
    if (unread := outcomes == _UNREAD).any():
        row = unread.argmax()
        raise _neither_item(winner, unread, items[[left[row], right[row]]], item[row] >= 0, winner_is)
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


def side_words(items: Pair) -> dict[str, str]:
    """Return the outcomes that each side's column name, its mark and any letters of its sport stand for."""
    words: dict[str, str] = {}
    for pair, outcomes in ((items, OUTCOMES), (items.swapped(), ("right", "left", "tie"))):
        words |= dict(zip(_LETTERS.get(pair.marks, ()), (*outcomes, "tie"), strict=False))
        # A digit may be a code with another meaning, as where 1 says that the right item won.
        words |= dict.fromkeys([_folded(pair.left), *filter(str.isalpha, pair.marks[:1])], outcomes[0])
    return {word: outcome for word, outcome in words.items() if word not in OUTCOMES or word in map(_folded, items[:2])}


def read_marks(column: pd.Series) -> np.ndarray:
    """Return which rows a column of yes and no marks."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    marks = np.array([0 if pd.isna(x) or x in NO_NUMBER else _MARKS.get(_folded(x), _UNREAD) for x in distinct])[codes]
    if (unread := marks == _UNREAD).any():
        raise DataError(
            f"the column {show(column.name)} must hold true or false, not {show(column.iloc[unread.argmax()])} "
            f"({first_row(column, unread)}); correct it, or rename the column if it means something else."
        )
    return marks == 1


def side_of(value: object) -> int:
    """Return 1 for a word for the left side, -1 for one for the right, and else 0."""
    return {LEFT: 1, RIGHT: -1}.get(_WORDS.get(_folded(_respelled(value, _WORDS)), TIE), 0)


def is_outcome(value: object) -> bool:
    """Return whether a value is a word for a side or a tie."""
    return _folded(_respelled(value, _WORDS)) in _WORDS


def tie_words(items: pd.Index) -> list[object]:
    """Return the items whose names mean a tie."""
    return [item for item in items if _WORDS.get(_folded(item)) == TIE]


def _folded(value: object) -> str:
    return ids.as_text(value).strip().casefold()


def _own_words(choices: PairChoices) -> dict[str, str]:
    words: dict[str, str] = {}
    for outcome, own in choices.words.items():
        for word in own:
            if words.setdefault(_folded(word), outcome) != outcome:
                raise DataError(f"{show(word)} is given for two outcomes; keep it in left_won, right_won or tie.")
    return words


def _respelled(value: object, meanings: Mapping[str, int]) -> object:
    """Return the word that a verdict such as ``[[A>B]]``, or a button such as ``Text 1`` for text1, comes to."""
    if (verdict := _VERDICT.fullmatch(str(value).strip())) and meanings["a"] != meanings["b"]:
        first, sign, second = verdict.groups(">")
        return {">": first, "<": second}.get(sign[0], "tie")
    return next((word for word in meanings if word[:1].isalpha() and plain(word) == plain(value)), value)


def _neither_item(
    winner: pd.Series, unread: np.ndarray, pair: pd.Index, is_item: bool, winner_is: str | None
) -> DataError:
    value, where = winner.iloc[unread.argmax()], first_row(winner, unread)
    strangers = pd.Series(winner[unread].unique(), dtype=object)
    numbers = pd.to_numeric(strangers.astype(str).str.replace(",", "."), errors="coerce")
    if (shares := strangers[numbers % 0.5 > 0]).size:
        return DataError(
            f"the winners are probabilities or shares, such as {show(shares.iloc[0])}; if they are the left item's, "
            "call the column 'p_left', or name it with winner= (--winner)."
        )
    allowed = [*pair] * (winner_is != "side") + ["left", "right"] * (winner_is != "item")
    remedy = (
        f"If the table has its own words ({listing(strangers)}), say what each means with left_won=, right_won= and "
        "tie= (--left-won, --right-won and --tie), or with missing= (--missing) if it is no answer."
    )
    if re.fullmatch(r"\d+ ?[-:\N{EN DASH}] ?\d+", str(value)):
        remedy = "Give each item's number a column, and name the two in scores= (--scores) or wins= (--wins)."
    elif is_item and winner_is != "side" and pd.isna(numbers.iloc[0]):
        remedy = "Correct it, or remove the row."
    return DataError(
        f"the winner is neither item in {plural(unread.sum(), 'row')} ({where}): it is {show(value)}, but must be "
        f"{listing(allowed)} or 'tie'. {remedy}"
    )


def _doubtful(winner: pd.Series, rows: np.ndarray, as_word: Codes) -> DataError:
    outcome = as_word[rows.argmax()]
    return DataError(
        f"the winner {show(winner.iloc[rows.argmax()])} ({first_row(winner, rows)}) could mean the item of that name "
        f"or {'a tie' if outcome == TIE else f'the {OUTCOMES[outcome]} side'}; say which with winner_is='item' or "
        "'side' (--winner-is on the command line)."
    )
