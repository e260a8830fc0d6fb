"""Workbooks: xlsx, xls and ods."""

import io
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from bayescrowd.io.formats import archives, extents
from bayescrowd.io.formats.damage import explaining
from bayescrowd.io.formats.limits import check_grid
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import BYTES_AN_OBJECT, from_rows

_DAMAGED = "is a damaged or incomplete workbook, or another kind of document; save the table again."


def read(content: bytes, source: str, named: Collection[str]) -> list[Table]:
    """Return a table for each sheet."""
    with explaining(source, _DAMAGED, ["python-calamine"]):
        from python_calamine import CalamineWorkbook

        if content.startswith(archives.MARK):
            extents.check(content, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        merges = b"opendocument" not in content[:100]  # calamine cannot give those of an ODS file.
        sheets = {
            name: _cells_of(book.get_sheet_by_name(name, load_merged_cells=merges), merges, source)
            for name in book.sheet_names
        }
    return [
        replace(from_rows(rows, source, "workbook", named), sheet=name, error_cells=errors)
        for name, (rows, errors) in sheets.items()
    ]


def _cells_of(sheet: Any, merges: bool, source: str) -> tuple[list[list[Any]], tuple[tuple[int, int], ...]]:
    """Return a sheet's rows, and where it has errors such as #REF!, which are left empty."""
    from python_calamine import CellError

    last_row, last_column = sheet.end or (0, 0)
    check_grid(last_row + 1, last_column + 1, source, BYTES_AN_OBJECT)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    errors = tuple((r, c) for r, row in enumerate(rows, 1) for c, cell in enumerate(row) if type(cell) is CellError)
    for number, column in errors:
        rows[number - 1][column] = ""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if left == right and left <= last_column:  # A cell merged down a column holds for each of its rows.
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows, errors
