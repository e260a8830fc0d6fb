"""Which rows of a table of comparisons count, with a notice of those that do not."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import folded
from bayescrowd.core.encoding import first_row, is_blank, require_filled
from bayescrowd.rankings import cells
from bayescrowd.rankings.number_columns import NUMBERS, SCORES, WINS
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, note, plural, show


def of_one_criterion(rows: pd.DataFrame, wanted: tuple[object, ...], notices: list[str]) -> np.ndarray:
    """Return which rows answer the question that is to be ranked."""
    if "criterion" not in rows:
        if wanted:
            raise DataError(f"there is no question {listing(wanted)}, since no column names criteria; leave it out.")
        return np.ones(len(rows), bool)
    codes, distinct = pd.factorize(rows["criterion"].mask(is_blank(rows["criterion"])))
    asked = [ids.as_text(name) for name in distinct]
    meant = [[x for x in asked if folded(x) == folded(ids.as_text(name))] for name in wanted]
    if not wanted and len(asked) < 2:
        return np.ones(len(rows), bool)
    if not wanted or not all(meant):
        cause = f"there is no question {show(wanted[meant.index([])])}; " if wanted else ""
        raise DataError(
            f"{cause}the comparisons are on {'several criteria' if asked[1:] else 'the criterion'}: "
            f"{listing(asked, 20)}. Pick one with question= (--question {shlex.quote(next(iter(asked), 'NAME'))}); "
            "name several only to read them as one."
        )
    names = [name for name in asked if any(name in found for found in meant)]
    if not (chosen := np.isin(codes, [asked.index(name) for name in names])).all():
        others = listing([name for name in asked if name not in names] + ["(none)"] * bool((codes < 0).any()))
        notices.append(
            f"Read the comparisons on {listing(names)}, and left out {plural((~chosen).sum(), 'row')} on {others}."
        )
    return chosen


def without_marks(
    rows: pd.DataFrame, sides: list[str], missing: tuple[object, ...] | None, notices: list[str]
) -> pd.DataFrame:
    """Return the rows with empty cells in place of the marks for no value, and of the user's words for it."""
    own = [word for word in map(ids.as_text, missing or ()) if word]
    for role in [role for role in dict.fromkeys(["winner", *NUMBERS, *sides]) if role in rows]:
        column, usual = rows[role], cells.NO_VALUE if own or missing is None else ()
        marks = {*own, *(cells.NO_NUMBER if role in NUMBERS else usual)} - {""}
        if column.dtype.kind != "O" and not own:
            continue
        distinct = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else _distinct(column)
        found = [cell for cell in distinct if str(cell).removesuffix(".0") in marks]
        if not found or not (marked := column.isin(found).to_numpy()).any():
            continue
        rows, cell = rows.assign(**{role: column.mask(marked)}), show(column.iloc[marked.argmax()])
        hint = " If it is an item's name, set missing=[] (--missing '')." * (role not in NUMBERS and not own)
        if role in sides and (lost := marked & _has_outcome(rows)).any():
            raise DataError(
                f"an item is {cell}, which stands for no value ({first_row(rows, lost)}); fill it in, or remove the "
                f"row.{hint}"
            )
        if (notice := f"Read {cell} as no value ({first_row(rows, marked)}).{hint}") not in notices:
            notices.append(notice)
    return rows


def _distinct(column: pd.Series) -> Any:
    return column[~is_blank(column)].unique()


def _has_outcome(rows: pd.DataFrame) -> np.ndarray:
    return ~is_blank(rows[next(role for role in ("winner", SCORES[0], WINS[0]) if role in rows)])


def usable_rows(
    rows: pd.DataFrame, chosen: np.ndarray, sides: list[str], has_count_column: bool, notices: list[str]
) -> tuple[np.ndarray, Codes]:
    """Return which rows are used, and their numbers of votes: in all, or for each outcome in a table of wins."""
    kept = chosen.copy()

    def set_aside(marked: np.ndarray, reason: str) -> None:
        if (marked := marked & kept).any():
            notice = f"Set aside {plural(marked.sum(), 'row')} {reason} ({first_row(rows, marked)})."
            kept[marked] = False
            if not kept.any():
                raise DataError(f"there are no comparisons left. {notice} Check that the right columns are used.")
            note(notices, notice)

    needed = {"a winner": ["winner"], "both scores": SCORES, "both items' wins": WINS[:TIE], "a count": ["count"]}
    for what, roles in needed.items():
        if roles[0] in rows:
            set_aside(np.logical_or.reduce([is_blank(rows[role]) for role in roles]), f"without {what}")
    usable = rows if kept.all() else rows[kept]
    require_filled(usable, sides, "winner")
    for role in rows.columns.intersection(["worker", "task"]):
        try:
            require_filled(usable, [role], "winner")
        except DataError as error:
            raise DataError(f"{error} To do without the column, pass {role}=False (--{role} '').") from None
    counts = np.ones(len(rows), np.int64)
    if "count" in rows:
        remedy = " If each row is one vote, set count=False (--count '')." * has_count_column
        counts[kept] = cells.counts(usable["count"], remedy)
        set_aside(counts == 0, "with a count of 0")
    if WINS[0] in rows:
        counts = np.zeros((len(rows), len(WINS)), np.int64)
        for outcome, role in enumerate(WINS):
            if role in rows:
                filled = kept & ~is_blank(rows[role])
                counts[filled, outcome] = cells.counts(rows[role][filled])
        set_aside(~counts.any(axis=1), "with a count of 0")
    same = np.zeros(len(rows), bool)
    same[kept] = np.equal(*_comparable(both_items(rows if kept.all() else rows[kept], sides)).reshape(2, -1))
    set_aside(same, "comparing an item with itself")
    return kept, counts


def _comparable(items: pd.Series) -> np.ndarray:
    """Return numbers that are equal where the items are."""
    return items.to_numpy() if items.dtype.kind in "iuf" else ids.as_categorical(items).codes


def both_items(rows: pd.DataFrame, sides: list[str]) -> pd.Series:
    return pd.concat([rows[side] for side in sides], ignore_index=True).rename("item")
