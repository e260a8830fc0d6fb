"""A table of text under a header, whichever format it came in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from bayescrowd.core.ids import TEXT, may_have_spaces
from bayescrowd.io.formats.headers import is_another_header, roles_in, spellings
from bayescrowd.support.errors import DataError, note, plural, show

# Spaces of every kind, with the invisible marks that pasted text brings along.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u200e\u200f\u2060\ufeff"
_MOST_SUSPECTS = 1000


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as text, indexed by the file's row numbers. Only empty cells are missing: ``NA`` may well be a label."""

    path: str
    format: str
    header: list[str]  # A column without a name has "".
    body: pd.DataFrame  # Without the spaces around each cell.
    untrimmed: pd.DataFrame
    header_row: int | None  # None where the format keeps names apart, so that they cannot be a row of data.
    sheet: str | None = None
    decimal_comma: bool = False
    remarks: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # Notices that come with a warning, once the table is used.
    error_cells: tuple[tuple[int, int], ...] = ()  # The row and column of each cell such as #REF!, which is empty here.

    @classmethod
    def of(cls, cells: pd.DataFrame, path: str, format: str, names: Sequence[str] | None = None) -> Table:
        """Return cells under ``names`` or else under their first row, without empty rows and columns."""
        cells = cells.set_axis(range(cells.shape[1]), axis=1).astype(TEXT)
        body = pd.DataFrame({number: _trimmed(column) for number, column in cells.items()}, cells.index)
        filled = body.notna().to_numpy(bool)
        if not (rows := filled.any(axis=1)).all():
            body, cells = body[rows], cells[rows]
        if body.empty and not names:
            return cls(path, format, [], body, cells, None)
        header_row = None
        if names is None:
            names, header_row = body.iloc[0].fillna("").tolist(), int(body.index[0])
            body, cells = body.iloc[1:], cells.iloc[1:]
        used = [n for n, name in enumerate(names) if name.strip() or filled[:, n].any()]
        return cls(path, format, [names[n].strip() for n in used], body[used], cells[used], header_row)

    @property
    def source(self) -> str:
        """What errors call the table."""
        return self.path if self.sheet is None else f"{self.path} (sheet {show(self.sheet)})"

    @property
    def name(self) -> str:
        """What notices call the table. They are saved with a fit, so they leave out its folder."""
        return Path(self.path).name

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows under their names."""
        return self._named(self.body)

    @property
    def untrimmed_rows(self) -> pd.DataFrame:
        return self._named(self.untrimmed)

    def report(self, notices: list[str]) -> None:
        """Add what was assumed of this table to ``notices``, and warn of what is doubtful."""
        notices += self.remarks
        if self._repeated_headers:
            notices.append(f"Skipped {plural(len(self._repeated_headers), 'repeated header')} in {self.name}.")
        for doubt in self.doubts:
            note(notices, doubt)

    def after_titles(self, titles: Sequence[Sequence[str]]) -> Table:
        """Return this table with a notice of the rows that stood above it."""
        if not (texts := [" ".join(filter(None, row)) for row in titles if any(row)]):
            return self
        return self.noting(f"Skipped {plural(len(texts), 'row')} above the table in {self.name}: {show(texts[0])}.")

    def noting(self, *notices: str) -> Table:
        return replace(self, remarks=(*self.remarks, *notices))

    def doubting(self, *doubts: str) -> Table:
        return replace(self, doubts=(*self.doubts, *filter(None, doubts)))

    def without_rows(self, numbers: pd.Index) -> Table:
        return replace(self, body=self.body.drop(index=numbers), untrimmed=self.untrimmed.drop(index=numbers))

    def without_header(self, names: list[str]) -> Table:
        """Return this table under ``names``, with what was taken for its header as the first row."""
        first = pd.DataFrame([[cell or None for cell in self.header]], [self.header_row], self.body.columns, TEXT)
        body, untrimmed = pd.concat([first, self.body]), pd.concat([first, self.untrimmed])
        return replace(self, header=names, body=body, untrimmed=untrimmed, header_row=None)

    def _named(self, cells: pd.DataFrame) -> pd.DataFrame:
        kept = cells.drop(index=self._repeated_headers) if self._repeated_headers else cells
        return kept.set_axis(self.header, axis=1)

    @cached_property
    def _repeated_headers(self) -> list[int]:
        """The rows that repeat the header, as where files were joined end to end."""
        if self.header_row is None:
            return []
        header = [name.lower() for name in self.header]
        probe = self.body.iloc[:, int(np.argmax([_tells_headers(name) for name in header]))]
        words = spellings(self.header)
        if not (suspects := probe.isin(words).to_numpy()).any():
            return []
        rows = self.body[suspects]
        rows = rows[rows.isin(words).sum(axis=1) >= min(2, sum(map(bool, header)))].fillna("")
        is_same = (rows.apply(lambda column: column.str.lower()) == header).all(axis=1)
        for number, *cells in rows[~is_same].drop_duplicates().head(_MOST_SUSPECTS).itertuples():
            # The row under the header may word its names otherwise, as a survey's questions do.
            if number != self.body.index[0] and is_another_header(cells, self.header):
                raise DataError(
                    f"row {number} of {self.source} starts another table, with other columns or in another order; "
                    "give the tables as separate files."
                )
        return list(rows.index[is_same])


def _tells_headers(name: str) -> int:
    """Return how well a column shows a later header: one of ids is best, since labels may be any word."""
    return bool(name) + ("worker" in name or bool(roles_in([name]) & {"task", "worker"}))


def _trimmed(column: pd.Series) -> pd.Series:
    trimmed = column.str.strip(SPACES) if may_have_spaces(column) else column
    return trimmed.mask(blank) if (blank := trimmed == "").any() else trimmed
