"""Lists and mappings inside the cells of a table."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.io.formats.records import flat_frame
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError, show

_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s'"]+)""")


def parsed(cell: str) -> Any:
    """Return what a cell holds as JSON, as Python or NumPy print it, or as values joined by commas; or else None."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_int=str, parse_float=str)
        if not re.search(r"""['"]\s+['"]""", cell):  # Python would join such texts.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(cell)
        if "{" in cell or not cell.endswith("]"):
            return None
        if "," not in (cell := cell[1:-1]):
            return [None if bare == "nan" else one or two or bare for one, two, bare in _ITEM.findall(cell)]
    parts = [part.strip(" '\"") for part in cell.split(next((mark for mark in ",;|" if mark in cell), ","))]
    return [None if part in ("nan", "None") else part for part in parts]


def values(table: Table, name: str, kind: type) -> list[Any]:
    """Return the list or the mapping in each cell of a column."""
    found = [parsed(cell) if isinstance(cell, str) else kind() for cell in table.rows[name]]
    if bad := [row for row, value in zip(table.rows.index, found, strict=True) if not isinstance(value, kind)]:
        raise DataError(f"column {show(name)} in row {bad[0]} of {table.source} is damaged or cut short; correct it.")
    return found


def items(name: str, lists: list[Any]) -> pd.DataFrame:
    """Return a row for each item of some lists, by its list's position. Records give a column for each key."""
    flat = flat_frame({name: item} for value in lists for item in value)
    return flat.set_axis(pd.Index(np.arange(len(lists)).repeat(list(map(len, lists)))))
