"""Workbooks and Parquet files, whose cells have types, spelled as CSV would spell them."""

import io
import json
import re
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa

from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats.headers import ROWS_SEARCHED, header_position
from bayescrowd.io.formats.sources import reporting_damage, require_room
from bayescrowd.io.formats.table import Table

_EXACT_DIGITS = 15
_BYTES_A_CELL = 40
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c(?=[^>]* t="e")[^>]* r="([A-Z]+)([0-9]+)"')


def spell(value: Any) -> str | None:
    """Return a cell as text, with a list or an object as JSON."""
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        # The exponent shows that a long id has lost its last digits.
        return str(int(value)) if abs(value) < 10**_EXACT_DIGITS else f"{value:.{_EXACT_DIGITS}E}"
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    # Text that was cut in the middle of an emoji keeps half a surrogate pair, which UTF-8 cannot hold.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def from_rows(rows: Sequence[Sequence[Any]], source: str, format: str, named: Collection[str]) -> Table:
    """Return the table in rows of cells, from its header on."""
    cells = [[spell(cell) for cell in row] for row in rows]
    sample = [[(cell or "").strip() for cell in row] for row in cells[:ROWS_SEARCHED]]
    start = header_position(sample, named)
    grid = pd.DataFrame(cells[start:], pd.RangeIndex(start + 1, len(cells) + 1), dtype=object)
    return Table.of(grid, source, format).after_titles(sample[:start])


def read_workbook(content: bytes, source: str, named: Collection[str]) -> list[Table]:
    """Return a table for each sheet."""
    from python_calamine import CalamineWorkbook

    with reporting_damage(source, "workbook"):
        if content.startswith(b"PK"):
            _check_archive(content, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        merges = b"opendocument" not in content[:100]  # calamine cannot give those of an ODS file.
        sheets = {
            name: _cells_of(book.get_sheet_by_name(name, load_merged_cells=merges), source) for name in book.sheet_names
        }
        errors = _error_cells(content) if content.startswith(b"PK") else {}
    return [
        replace(from_rows(rows, source, "workbook", named), sheet=name, error_cells=errors.get(name, ()))
        for name, rows in sheets.items()
    ]


def _error_cells(content: bytes) -> dict[str, tuple[tuple[int, int], ...]]:
    """Return where each sheet of an xlsx file has errors such as #REF!, which calamine gives as empty cells."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    parts, indexes = set(archive.namelist()), ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    if not parts.issuperset(indexes):
        return {}
    book, links = (ElementTree.fromstring(archive.read(part)) for part in indexes)
    targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    found = {}
    for sheet in book.iterfind(".//{*}sheet"):
        part = next((targets.get(link) for key, link in sheet.items() if key.endswith("}id")), None)
        if part in parts and b' t="e"' in (xml := archive.read(part)):
            cells = _ERROR_CELL.findall(xml)
            found[sheet.get("name", "")] = tuple((int(row), _column_number(letters)) for letters, row in cells)
    return found


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(reversed(letters))) - 1


def _check_archive(content: bytes, source: str) -> None:
    archive = zipfile.ZipFile(io.BytesIO(content))
    require_room(4 * sum(part.file_size for part in archive.infolist()), source)
    if part := archive.testzip():
        raise zipfile.BadZipFile(f"{part} has the wrong checksum")


def _cells_of(sheet: Any, source: str) -> list[list[Any]]:
    n_rows, n_columns = sheet.end or (0, 0)
    require_room(4 * _BYTES_A_CELL * n_rows * n_columns, source)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and left <= n_columns:  # A cell merged down a column holds for each of its rows.
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def read_parquet(content: bytes, source: str) -> Table:
    from pyarrow import parquet

    with reporting_damage(source, "Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        require_room(_BYTES_A_CELL * file.metadata.num_rows * file.metadata.num_columns, source)
        table = file.read()
        table.validate(full=True)
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        # pandas puts its index last, under a name of its own if it has none.
        columns = [("" if name == "__index_level_0__" else name, table[n]) for n, name in enumerate(table.column_names)]
        columns.sort(key=lambda named: named[0] != "")
        cells = pd.DataFrame({number: _as_text(column) for number, (_, column) in enumerate(columns)})
    return Table.of(cells.set_axis(cells.index + 1), source, "Parquet", [name for name, _ in columns])


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) or column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.large_string()).to_pandas(types_mapper=lambda _: TEXT)
    if pa.types.is_dictionary(column.type):
        return _as_text(column.cast(column.type.value_type))
    if column.type == pa.float32():  # By way of its shortest spelling, so that 0.1 stays 0.1.
        column = column.cast(pa.string()).cast(pa.float64())
    return pd.Series([spell(value) for value in column.to_pylist()], dtype=TEXT)
