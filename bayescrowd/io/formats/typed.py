"""Cells that have types, spelled as CSV would spell them."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from bayescrowd.io.formats.headers import ROWS_SEARCHED, header_position
from bayescrowd.io.formats.limits import check_grid
from bayescrowd.io.formats.table import Table

BYTES_AN_OBJECT = 160  # The memory of a cell that passes through Python.
_EXACT_DIGITS = 15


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
    check_grid(len(rows), max(map(len, rows), default=0), source, BYTES_AN_OBJECT)
    sample = [[(spell(cell) or "").strip() for cell in row] for row in rows[:ROWS_SEARCHED]]
    start = header_position(sample, named)
    cells = {n: list(map(spell, row)) for n, row in enumerate(rows[start:], start + 1) if row.count("") < len(row)}
    grid = pd.DataFrame(list(cells.values()), pd.Index(list(cells), int), dtype=object)
    return Table.of(grid, source, format).after_titles(sample[:start])
