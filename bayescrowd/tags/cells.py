"""Sets of tags as tables write them: joined in a cell, as a list, or as ticks in rows or columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import CONTENTS, REMARKS, Column, columns_like, columns_named, folded, role_of
from bayescrowd.core.rows import as_list, named_like
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, note, plural, show

JOINER = "|"
_NAMES = ("labels", "tags", "tag", "answers", "categories", "choices")
_MARKS = ("present", "ticked", "checked", "selected", "applies", "applicable", "value", "answer", "label", "response")
_NOTHING = ("none", "none of the above", "none of these", "no tags", "nothing", "-", "na", "n/a", "nan", "null")
_TICKS = dict.fromkeys(("1", "true", "yes", "y", "x", "on", "checked", "\N{CHECK MARK}"), True)
_TICKS |= dict.fromkeys(("0", "false", "no", "n", "off", "unchecked", ""), False)


def answers_in(
    frame: pd.DataFrame, taken: Sequence[Column], notices: list[str], label: Column | None = None
) -> pd.Series | None:
    """Return each row's tags: from their column, from a tag and its tick, or from a column of ticks for each tag."""
    free = frame.loc[:, ~frame.columns.isin(taken) & ~frame.columns.duplicated(keep=False)]
    ticks = {name: found for name, column in free.items() if (found := _as_ticks(column)) is not None}
    usual = [named_like(free, ["tag"]), *columns_like(free, "label"), named_like(free, _NAMES)]
    if (
        name := next((x for x in (usual if label is None else columns_named(free, label)) if x is not None), None)
    ) is not None:
        return _in_a_column(free, name, ticks, notices)
    if label is not None:
        return None
    ticks = {x: found for x, found in ticks.items() if not role_of(str(x)) and folded(x) not in (*REMARKS, *CONTENTS)}
    if not ticks:
        return None
    others = [x for x in free.columns if x not in ticks]
    notices.append(f"Read {listing(list(ticks))} as a column of ticks for each tag.")
    if others:
        note(notices, f"Did not take {listing(others)} for tags. A tick is 1, x, yes or true; no tick is 0 or empty.")
    patterns, codes = np.unique(np.column_stack(list(ticks.values())), axis=0, return_inverse=True)
    return pd.Series(
        joined(patterns, pd.Index(list(ticks)))[codes.ravel()], frame.index, name="(ticks)", dtype=ids.TEXT
    )


def _in_a_column(frame: pd.DataFrame, name: Column, ticks: dict[Any, np.ndarray], notices: list[str]) -> pd.Series:
    """Return the tags of a column, of its numbered twins, and only where any column of marks ticks them."""
    others = [x for x in frame.columns if x != name and frame[x].notna().any()]
    marks = [
        x for x in others if folded(x) in _MARKS and (x in ticks or folded(name) == "tag" or folded(x) in _MARKS[:6])
    ]
    if marks := marks or [x for x in others if x in ticks and folded(name) == "tag" and len(others) == 1]:
        if marks[0] not in ticks:
            raise DataError(
                f"{show(marks[0])} seems to say whether each row's tag was ticked, but it holds "
                f"{listing(frame[marks[0]].dropna().unique())}; use only yes and no, or rename the column."
            )
        notices.append(f"Read a row as one tag, which {show(marks[0])} ticks or not.")
        return frame[name].where(ticks[marks[0]])
    if twins := [x for x in others if re.fullmatch(rf"{re.escape(folded(name))}\d+", folded(x))]:
        notices.append(f"Read {listing(twins)} as further tags.")
        return frame[name].astype(ids.TEXT).str.cat(frame[twins].astype(ids.TEXT), sep=JOINER, na_rep="")
    return frame[name]


def joined(ticks: np.ndarray, tags: pd.Index) -> np.ndarray:
    """Return each row's tags as one text."""
    codes, _ = pd.factorize(np.packbits(ticks, axis=1).view(f"V{-(-len(tags) // 8)}").ravel().astype(object))
    names, examples = np.array([*map(ids.as_text, tags)], object), np.unique(codes, return_index=True)[1]
    return np.array([JOINER.join(names[ticks[row]]) for row in examples], object)[codes]


def parsed(column: pd.Series, separator: str | None, notices: list[str]) -> tuple[Codes, list[list[str]]]:
    """Return a code for each cell, and the tags that each code stands for."""
    if column.dtype == object:
        column = column.map(lambda x: tuple(x) if isinstance(x, list | set | frozenset | np.ndarray) else x)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    cells = [_spelled(cell) for cell in distinct]
    if separator is not None and not (isinstance(separator, str) and separator):
        raise DataError(f"separator must be the text between two tags, such as ';', not {show(separator)}.")
    mark = separator or _separator([cell for cell in cells if isinstance(cell, str)], notices)
    sets = [[x.strip() for x in (cell.split(mark) if isinstance(cell, str) else cell) if x.strip()] for cell in cells]
    if stray := next((tag for tags in sets for tag in tags if JOINER in tag), None):
        raise DataError(f"the tag {show(stray)} holds {JOINER!r}, which joins the tags in the results; rename it.")
    if words := [tags[0] for tags in sets if len(tags) == 1 and tags[0].lower() in _NOTHING]:
        notices.append(f"Read {listing(words)} as no tag.")
    if beside := next((tags for tags in sets if len(tags) > 1 and set(tags) & set(words)), None):
        note(
            notices,
            f"Some answers, such as {show(JOINER.join(beside))}, give tags and also say that none applies. The tags "
            "were counted.",
        )
    names = {tag for tags in sets for tag in tags}
    if several := next((x for x in names if len(parts := re.split(r"[;,/\s]+", x)) > 1 and set(parts) <= names), None):
        note(notices, f"Counted {show(several)} as one tag. If it is several, join them as the other cells do.")
    return codes, _in_one_case([[x for x in tags if x not in words] for tags in sets], np.bincount(codes), notices)


def _spelled(cell: Any) -> str | list[str]:
    if (entries := as_list(cell)) is not None:
        return [ids.as_text(entry) for entry in entries]
    return "" if pd.isna(cell) else ids.as_text(cell)


def _separator(cells: list[str], notices: list[str]) -> str:
    """Return the mark between tags. A comma may be part of a name, unless what it parts also occurs in other cells."""
    for mark in () if any(JOINER in cell for cell in cells) else ("\n", ";", ","):
        several = [cell for cell in cells if mark in cell]
        uses = Counter(x.strip().lower() for cell in cells for x in cell.split(mark))
        if several and (mark != "," or any(uses[x.strip().lower()] > 1 for cell in several for x in cell.split(mark))):
            notices.append(
                f"Read {show(several[0])} as several tags. If it is one, set separator (--separator) to '|'."
            )
            return mark
    return JOINER


def _in_one_case(sets: list[list[str]], n_cells: np.ndarray, notices: list[str]) -> list[list[str]]:
    uses = Counter[str]()
    for tags, count in zip(sets, n_cells, strict=True):
        uses.update(dict.fromkeys(tags, count))
    usual = {tag.casefold(): tag for tag in sorted(uses, key=lambda tag: (uses[tag], tag))}
    if others := [tag for tag in uses if usual[tag.casefold()] != tag]:
        note(notices, f"Merged {plural(len(others), 'spelling')} of tags that differ only in case: {listing(others)}.")
    return [[usual[tag.casefold()] for tag in tags] for tags in sets]


def _as_ticks(column: pd.Series) -> np.ndarray | None:
    """Return which cells are ticked, if all are ticks or not. A form may tick a box by repeating its name."""
    if not column.head(100).map(pd.api.types.is_hashable).all():
        return None
    codes, distinct = pd.factorize(column)
    meanings = {str(column.name).lower(): True} | _TICKS
    words = [ids.as_text(cell).strip().lower() for cell in distinct[:20]]
    return np.array([*map(meanings.get, words), False], bool)[codes] if set(words) <= set(meanings) else None
