"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats import limits, strays
from bayescrowd.io.formats.formulas import unguarded
from bayescrowd.io.formats.headers import ROWS_SEARCHED, header_position, roles_in
from bayescrowd.io.formats.sources import Text
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError

_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
_SAMPLE_BYTES = 2**20
_HOW_TO_QUOTE = "Put quotes around each cell that holds the separator or a quote, and double any quote inside."


class _Sample(NamedTuple):
    """A file's first rows under one separator."""

    separator: str
    rows: list[list[str]]
    offsets: list[int]  # The byte at which each row starts.


def read(text: Text, named: Collection[str]) -> Table:
    """Return the table in delimited text, from its header on."""
    sample = _best_sample(text.utf8, named)
    if _has_row_names(text.utf8, sample):
        text = text._replace(utf8=b'""' + sample.separator.encode() + text.utf8)
        sample = _best_sample(text.utf8, named)
    start = header_position(sample.rows, named)
    format = f"{text.encoding} text, separated by {_SEPARATORS[sample.separator]}"
    if not any(map(any, sample.rows)) and not text.utf8.strip(b" \r\n" + sample.separator.encode()):
        return Table.of(pd.DataFrame(), text.source, format)
    width = max(map(len, sample.rows[start:]), default=1)
    content = text.utf8[sample.offsets[start] :]
    limits.check_grid(1, width, text.source)
    cells = _Parser(content, sample.separator, width, text.source, start + 1).cells()
    _refuse_overflow(cells, len(sample.rows[start]) if sample.rows else 1, text.source)
    if b"'" in content:
        cells = cells.apply(unguarded)
    table = replace(Table.of(cells, text.source, format), decimal_comma=sample.separator == ";")
    limits.check_cells(table)  # Before anything copies one.
    return strays.without_comments(strays.without_rule(table)).noting(*text.notices).after_titles(sample.rows[:start])


def _best_sample(content: bytes, named: Collection[str]) -> _Sample:
    """Return the first rows under the separator that finds a header, or else that splits them most evenly."""
    lines = content[:_SAMPLE_BYTES].splitlines(keepends=True)

    def merit(sample: _Sample) -> tuple[int, ...]:
        widths = Counter(len(row) for row in sample.rows if len(row) > 1)
        n_whole = sum(len(row) == 1 and bool(row[0]) for row in sample.rows)
        n_roles = max((len(roles_in(row, named)) for row in sample.rows if len(row) > 1), default=0)
        is_even = len(widths) == 1 and not n_whole
        if not widths or sample.separator == " ":  # Any prose has spaces, so they are the last resort.
            return 0, is_even, -n_whole, -1
        # A tab is seldom part of a cell, so tabs that split every row alike settle a tie.
        by_tabs, evenness = sample.separator == "\t" and is_even, max((n, width) for width, n in widths.items())
        return n_roles * (n_roles > 1), True, -n_whole, n_roles, by_tabs, *evenness

    return max((_sample(lines, separator) for separator in _SEPARATORS), key=merit)


def _sample(lines: list[bytes], separator: str) -> _Sample:
    reader = csv.reader((line.decode(errors="replace") for line in lines), delimiter=separator, skipinitialspace=True)
    rows, offsets = [], [0]
    with suppress(csv.Error):  # A cell too long for the csv module ends the sample.
        for row in islice(reader, ROWS_SEARCHED):
            rows.append([cell.strip() for cell in row])
            offsets.append(sum(map(len, lines[: reader.line_num])))
    return _Sample(separator, rows, offsets)


def _has_row_names(content: bytes, sample: _Sample) -> bool:
    """Return whether R's ``write.table`` has put a quoted name before each row, and none before the header."""
    if len(sample.rows) < 3:
        return False
    header, *rows = sample.rows
    are_longer = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    are_quoted = all(content.startswith(b'"', offset) for offset in sample.offsets[:-1])
    return are_longer and are_quoted and len(header) > 1 and len({row[0] for row in rows}) == len(rows)


def _refuse_overflow(cells: pd.DataFrame, width: int, source: str) -> None:
    """Refuse a row with more cells than the first, since its cells may have shifted."""
    for _, column in cells.iloc[:, width:].items():
        if (filled := column.str.strip().fillna("") != "").any():
            raise _too_long(filled.index[filled][0], source)


def _too_long(row: int, source: str) -> DataError:
    return DataError(f"row {row} of {source} has more cells than the header. {_HOW_TO_QUOTE}")


class _Parser(NamedTuple):
    content: bytes
    separator: str
    width: int
    source: str
    first_row: int

    def cells(self) -> pd.DataFrame:
        if b'"' not in self.content:
            return self._parse_unquoted()
        with ThreadPoolExecutor(1) as pool:
            is_tidy = pool.submit(self._quotes_enclose_cells, spaced=False)
            cells = self._parse_regular(quoted=True)
        if not is_tidy.result() and not self._quotes_enclose_cells(spaced=True):
            if self.separator == "\t":  # Many programs write TSV without any quoting.
                return self._parse_unquoted()
            raise DataError(
                f"a quote in row {self._row_of_stray_quote()} of {self.source} does not enclose a whole cell, or the "
                f"file is cut short. {_HOW_TO_QUOTE}"
            )
        if cells is None or not is_tidy.result():
            cells = self._parse_ragged(quoted=True, spaced=not is_tidy.result())
        if self.separator == "\t" and any(self._holds_rows(column) for _, column in cells.items()):
            return unquoted if (unquoted := self._parse_regular(quoted=False)) is not None else cells
        if self.separator != " " and (row := strays.swallowing_row(cells, self.separator)):
            raise DataError(
                f"a quote in row {row} of {self.source} is closed only in a later row, so that one cell swallows the "
                f"rows between. {_HOW_TO_QUOTE} If the cell is meant so, save the table as xlsx or Parquet."
            )
        return cells

    def _parse_unquoted(self) -> pd.DataFrame:
        cells = self._parse_regular(quoted=False)
        return self._parse_ragged(quoted=False, spaced=False) if cells is None else cells

    def _parse_regular(self, quoted: bool) -> pd.DataFrame | None:
        """Parse with Arrow, which is fast but gives up unless every row has the same number of cells."""
        from pyarrow import csv as arrow

        names, quote = [str(number) for number in range(self.width)], quoted and '"'
        # A row must fit in a block. Trying a small block first can deadlock Arrow 16.
        has_long_row = any(self.content.find(b"\n", n - 2**21, n) < 0 for n in range(2**21, len(self.content), 2**21))
        block_size = min(len(self.content) + 1, 2**30) if has_long_row else 2**22
        try:
            cells = arrow.read_csv(
                pa.py_buffer(self.content),
                arrow.ReadOptions(column_names=names, block_size=block_size),
                arrow.ParseOptions(
                    delimiter=self.separator, quote_char=quote, newlines_in_values=quoted, ignore_empty_lines=False
                ),
                arrow.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        return None if self.separator == " " else self._numbered(cells.to_pandas(types_mapper=lambda _: TEXT))

    def _parse_ragged(self, quoted: bool, spaced: bool) -> pd.DataFrame:
        """Parse with pandas, which also takes short rows and spaces before quotes."""
        limits.check_grid(max(self.content.count(b"\n"), self.content.count(b"\r")), self.width, self.source)
        # The first line sets the width, with one cell to spare for a separator that trails some rows.
        ruler = self.separator.join("x" * (self.width + 1)).encode() + b"\n"
        try:
            cells = pd.read_csv(
                io.BytesIO(ruler + self.content),
                sep=self.separator,
                dtype=TEXT,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=spaced or self.separator == " ",
                header=None,
                low_memory=False,
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            )
        except pd.errors.ParserError as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _too_long(self.first_row + int(line[1]) - 2, self.source) from error
            raise DataError(f"cannot read {self.source} as a table ({error}). {_HOW_TO_QUOTE}") from error
        return self._numbered(cells.iloc[1:])

    def _numbered(self, cells: pd.DataFrame) -> pd.DataFrame:
        return cells.set_axis(pd.RangeIndex(self.first_row, self.first_row + len(cells)))

    def _holds_rows(self, column: pd.Series) -> bool:
        """Return whether a cell seems to be whole rows between two quotes that were mere text."""
        spanning = column[column.str.contains("[\r\n]", na=False)]
        return bool((spanning.str.count("\t") >= self.width - 1).any())

    def _quotes_enclose_cells(self, spaced: bool) -> bool:
        """Return whether each quote that opens a cell also closes it. Parsers let any other swallow rows."""
        ends = f"{self.separator}\r\n"
        cell = f'{" *" * spaced}"(?:[^"]|"")*" *| *(?:[^ "{ends}][^{ends}]*)?'
        bounds = pa.array([0, min(self.content.rfind(b'"') + 100, len(self.content))], pa.int64()).buffers()[1]
        text = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(self.content)])
        return pc.match_substring_regex(text, f"^(?:(?:{cell})(?:[{ends}]|$))*$")[0].as_py()

    def _row_of_stray_quote(self) -> int:
        lines, row = io.StringIO(self.content.decode(), newline=""), self.first_row
        usual_limit = csv.field_size_limit(2**31 - 1)
        with suppress(csv.Error):
            for _ in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                row += 1
        csv.field_size_limit(usual_limit)
        return row
