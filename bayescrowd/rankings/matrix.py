"""A matrix of wins, with the items along both of its sides."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.cells import NO_NUMBER
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.sides import plain
from bayescrowd.support.errors import DataError, listing, note, plural

_MARGINS = re.compile(r"(row|col|column|grand)?(totals?|sums?)(wins|losses)?|all|wins|losses|won|lost|points|pts|rank|")
_NOTHING = re.compile(r"[xX*\\/\N{MULTIPLICATION SIGN}]+|-+|0([.,]0*)?([eE]\+0+)?")


class Matrix(NamedTuple):
    cells: pd.DataFrame
    row_items: pd.Index  # Each row's item, spelled as in the header if it is there.
    corner: str
    margins: list[object]  # The rows and columns, such as totals, that were left out.

    @classmethod
    def find(cls, frame: pd.DataFrame) -> "Matrix | None":
        """Return the matrix, if a table's rows are named as its columns are, or it is square with nothing across it."""
        if not 2 <= len(frame) <= 2 * frame.shape[1] + 2 or frame.shape[1] < 2:
            return None
        # A file's rows are numbered, and its header is text.
        has_own_index = frame.index.dtype.kind != "i" or (frame.columns.dtype.kind == "i" and frame.index.name)
        candidates = [(frame, frame.index)] if has_own_index and frame.index.nlevels == 1 else []
        named = [(frame.iloc[:, n + 1 :], pd.Index(frame.iloc[:, n])) for n in (0, 1)]
        bare = [(frame, frame.columns)] if len(frame) == frame.shape[1] and _has_empty_diagonal(frame) else []
        for cells, names in candidates + bare + named:
            items = _as_in_header(names, cells.columns)
            rows, columns = ([not _is_margin(name) for name in line] for line in (items, cells.columns))
            is_shared = cells.columns[columns].isin(items)
            if is_shared.sum() >= max(2, len(is_shared) / 2) and any(map(_has_digit, cells.to_numpy().flat)):
                margins = [name for name in dict.fromkeys([*items, *cells.columns]) if _is_margin(name)]
                return cls(cells.loc[rows, columns], items[rows], plain(names.name or ""), margins)
        return None

    @property
    def has_diagonal(self) -> bool:
        """Whether items meet themselves, as classes do in a cross table of two workers' labels."""
        return not all(map(_is_nothing, self.cells.to_numpy()[self._diagonal]))

    def as_rows(self, choices: PairChoices, source: str, notices: list[str]) -> pd.DataFrame:
        """Return the columns winner, loser and count, with a row for each cell that holds wins."""
        choices.require_fit(f"{source} is a matrix of wins", ("row", "column"))
        wins, other = ("column", "row") if self.corner.startswith("loser") else ("row", "column")
        wins = choices.winner_is or wins
        hint = f" For the reverse, set winner_is='{other}' (--winner-is {other})." * (not choices.winner_is)
        notices.append(f"Read {source} as a matrix that counts how often the {wins}'s item beat the other.{hint}")
        if self.margins:
            notices.append(f"Left out the margins {listing(self.margins)} of {source}, which are no items.")
        self._check_items(source, notices)

        codes, distinct = pd.factorize(self.cells.to_numpy().ravel())
        codes = codes.reshape(self.cells.shape)
        is_filled = np.array([*(not _is_nothing(cell) for cell in distinct), False])[codes]
        is_empty = np.array([*(str(cell).strip() in NO_NUMBER for cell in distinct), True])[codes]
        self._require_both_halves(is_empty, source)
        if len(marks := np.unique(codes[is_empty & ~self._diagonal & (codes >= 0)])):
            notices.append(f"Read {listing(list(distinct[marks]))} in {source} as no wins.")
        if n_own := (is_filled & self._diagonal).sum():
            note(
                notices,
                f"Set aside {plural(n_own, 'cell')} on the diagonal of {source}, where an item meets itself. If this "
                "is a cross table of two workers' labels, use bc.aggregate (bayescrowd aggregate).",
            )
        row, column = (is_filled & ~self._diagonal).nonzero()
        sides = [self.row_items[row], self.cells.columns[column]]
        if idle := list(self.row_items[~self.row_items.isin(sides[0].append(sides[1]))]):
            note(notices, f"Left out {listing(idle)}, of which {source} has no comparisons.")
        winner, loser = sides if wins == "row" else sides[::-1]
        columns = {"winner": winner.array, "loser": loser.array, "count": distinct[codes[row, column]]}
        return pd.DataFrame(columns, self.cells.index[row])

    @property
    def _diagonal(self) -> np.ndarray:
        return self.row_items.to_numpy(object)[:, None] == self.cells.columns.to_numpy(object)

    def _check_items(self, source: str, notices: list[str]) -> None:
        rows, columns = self.row_items, self.cells.columns
        for names, line in ((rows, "row"), (columns, "column")):
            if names.has_duplicates:
                twice = listing(names[names.duplicated()].unique())
                raise DataError(f"the matrix in {source} has several {line}s for {twice}; give each item one.")
        if lone := [*rows[~rows.isin(columns)], *columns[~columns.isin(rows)]]:
            if not self.corner.startswith(("winner", "loser")):
                raise DataError(
                    f"the matrix in {source} has only a row or only a column for {listing(lone)}; give each item "
                    "both, under one spelling, and remove anything else."
                )
            # A cross table of winners and losers has no row for an item that never won.
            note(notices, f"Counted {listing(lone)} among the items, though {source} has only a row or a column each.")

    def _require_both_halves(self, is_empty: np.ndarray, source: str) -> None:
        """Refuse a triangle, whose rows would all seem never to have lost to those below them."""
        shared = self.row_items.isin(self.cells.columns)
        square = is_empty[shared][:, self.cells.columns.get_indexer(self.row_items[shared])]
        if len(square) > 2 and any(half[np.triu_indices(len(square), 1)].all() for half in (square, square.T)):
            raise DataError(
                f"half of the matrix in {source} is empty, so it gives only one item's wins in each pair; fill in "
                "the other's, with 0 where it never won."
            )


def _as_in_header(names: pd.Index, header: pd.Index) -> pd.Index:
    """Return the rows' names as the header spells them. R writes 'Team 1' there as Team.1, and 7 as X7."""

    def loosely(name: object) -> str:
        return re.sub(r"^x(?=\d)|\W|_", "", ids.as_text(name).casefold())

    exact, loose = ({spell(name): name for name in header} for spell in (ids.as_text, loosely))
    found = [exact.get(ids.as_text(name), loose.get(loosely(name), name)) for name in names.astype(object).fillna("")]
    return pd.Index(found, dtype=object, tupleize_cols=False)


def _has_empty_diagonal(square: pd.DataFrame) -> bool:
    return all(map(_is_nothing, square.to_numpy().diagonal()))


def _has_digit(cell: object) -> bool:
    return any(map(str.isdigit, str(cell)))


def _is_margin(name: object) -> bool:
    return bool(_MARGINS.fullmatch(plain(name)))


def _is_nothing(cell: object) -> bool:
    return pd.isna(cell) is True or (text := str(cell).strip()) in NO_NUMBER or bool(_NOTHING.fullmatch(text))
