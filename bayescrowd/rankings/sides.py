"""Pairs of columns whose names differ only in a mark of the side, as ``win1`` and ``win2`` do."""

import re
from collections.abc import Collection
from typing import NamedTuple

from bayescrowd.core.columns import Column, folded

_PLACES = (
    *(("left", "right"), ("home", "away"), ("home", "visitor"), ("home", "visiting"), ("white", "black")),
    ("first", "second"),
)
_LABELS = (("a", "b"), ("1", "2"), ("i", "j"), ("row", "col"), ("row", "column"))
_THIRD = {"a": "c", "1": "3", "i": "k", "first": "third"}


class Pair(NamedTuple):
    left: Column
    right: Column
    stem: str  # What the two names share.
    marks: tuple[str, str]

    @property
    def only_numbers_sides(self) -> bool:
        """Whether the marks may just tell two items apart, where others name a place."""
        return self.marks in _LABELS or self.marks[::-1] in _LABELS

    def swapped(self) -> "Pair":
        return Pair(self.right, self.left, self.stem, self.marks[::-1])


def plain(name: object) -> str:
    """Return the spelling under which R's ``home.team`` is ``home_team`` too."""
    return folded(name).replace(".", "")


def pairs_among(columns: Collection[Column], items: Pair | None = None) -> list[Pair]:
    """Return the pairs that no third column continues. They follow the order of any ``items``, which mark sides too."""
    by_name = {plain(column): column for column in columns}
    usual = (*_PLACES, *_LABELS)
    if items is not None and items.marks[::-1] in usual:
        return [pair.swapped() for pair in pairs_among(columns, items.swapped())]
    found: dict[frozenset[Column], Pair] = {}
    for one, two in usual if items is None else (items.marks, *usual):
        for name, column in by_name.items():
            for mark in re.finditer(re.escape(one), name):
                before, after = name[: mark.start()], name[mark.end() :]
                other = by_name.get(before + two + after, column)
                if other != column and not (one in _THIRD and before + _THIRD[one] + after in by_name):
                    found.setdefault(frozenset((column, other)), Pair(column, other, before + after, (one, two)))
    return list(found.values())


def as_pair(left: Column, right: Column) -> Pair:
    """Return two columns as a pair. If their names have no usual marks, then they are the marks."""
    for pair in pairs_among([left, right]):
        return pair if pair.left == left else pair.swapped()
    return Pair(left, right, "", (plain(left), plain(right)))
