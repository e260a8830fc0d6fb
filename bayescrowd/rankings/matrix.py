"""A matrix of wins, with the items along both of its sides."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import REMARKS
from bayescrowd.rankings.cells import NO_NUMBER
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.sides import plain
from bayescrowd.support.errors import DataError, listing, note, plural

_MARGINS = re.compile(
    r"(row|col|column|grand)?(totals?|sums?)(wins|losses)?|all|wins|losses|won|lost|points|pts|rank|#|unnamed:0|"
    r"summe|gesamt|somme|suma|soma|totale|totaal|итого|всего|"
)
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
        for n, (cells, names) in enumerate(_ways_to_name_rows(frame)):
            items = _as_in_header(names, cells.columns)
            rows, columns = ([not _is_margin(name) for name in line] for line in (items, cells.columns))
            margins = [name for name in dict.fromkeys([*items, *cells.columns]) if _is_margin(name)]
            matrix = cls(cells.loc[rows, columns], items[rows], plain(names.name or ""), margins)
            # Winners such as a and b also name columns, so all but the plainest matrix needs an empty diagonal.
            if matrix.is_plausible and ((n == 0 and matrix.row_items.is_unique) or not matrix.has_diagonal):
                return matrix
        return None

    @property
    def is_plausible(self) -> bool:
        """Whether half of the columns have a row of their name, and those hold numbers."""
        shared = self.cells.loc[:, self.cells.columns.isin(self.row_items)]
        if shared.shape[1] < max(2, self.cells.shape[1] / 2):
            return False
        cells = [str(cell) for cell in pd.unique(shared.to_numpy().ravel()) if not _is_nothing(cell)]
        return 2 * sum(not cell[0].isalpha() for cell in cells) > len(cells)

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
            notices.append(f"Left out the margins {listing(self.margins)} of {source}, which are not items.")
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
            note(
                notices,
                f"Counted {listing(lone)} among the items, though {source} has only a row or only a column for each.",
            )

    def _require_both_halves(self, is_empty: np.ndarray, source: str) -> None:
        """Refuse a triangle, whose rows would all seem never to have lost to those below them."""
        shared = self.row_items.isin(self.cells.columns)
        square = is_empty[shared][:, self.cells.columns.get_indexer(self.row_items[shared])]
        if len(square) > 2 and any(half[np.triu_indices(len(square), 1)].all() for half in (square, square.T)):
            raise DataError(
                f"half of the matrix in {source} is empty, so it gives only one item's wins in each pair; fill in "
                "the other's, with 0 where it never won."
            )


def _ways_to_name_rows(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.Index]]:
    """Yield the cells and their rows' names: from the index, from the header, or from one of the columns."""
    # Numbered rows name no items under a header of text, as in a file, or where pandas numbered them.
    has_numbered_items = frame.columns.dtype.kind == "i" and not isinstance(frame.index, pd.RangeIndex)
    if frame.index.nlevels == 1 and (frame.index.dtype.kind != "i" or frame.index.name or has_numbered_items):
        yield frame, frame.index
    if len(frame) == frame.shape[1] and all(map(_is_nothing, frame.to_numpy().diagonal())):
        yield frame, frame.columns
    columns = [column for _, column in frame.items()]
    of_names = [n for n, column in enumerate(columns) if str(column.iloc[0])[:1].isalpha() and column.is_unique]
    for n in dict.fromkeys([0, 1, *of_names[:3]]):
        yield frame.iloc[:, np.arange(len(columns)) != n], pd.Index(columns[n])


def _as_in_header(names: pd.Index, header: pd.Index) -> pd.Index:
    """Return the rows' names as the header spells them. R writes 'Team 1' there as Team.1, and 7 as X7."""

    def loosely(name: object) -> str:
        return re.sub(r"^x(?=\d)|\W|_", "", ids.as_text(name).casefold())

    exact, loose = ({spell(name): name for name in header} for spell in (ids.as_text, loosely))
    cells = [name if isinstance(name, Hashable) else str(name) for name in names.astype(object).fillna("")]
    found = [exact.get(ids.as_text(name), loose.get(loosely(name), name)) for name in cells]
    return pd.Index(found, dtype=object, tupleize_cols=False)


def _is_margin(name: object) -> bool:
    return bool(_MARGINS.fullmatch(plain(name))) or plain(name) in REMARKS


def _is_nothing(cell: object) -> bool:
    return pd.isna(cell) is True or (text := str(cell).strip()) in NO_NUMBER or bool(_NOTHING.fullmatch(text))
