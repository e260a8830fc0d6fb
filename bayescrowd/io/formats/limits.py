"""How large a table may be. docs/files/formats.md states these limits."""

import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.io.formats.table import Table
from bayescrowd.support import memory
from bayescrowd.support.errors import DataError, show

MOST_COLUMNS = 50_000
MOST_BYTES_IN_A_CELL = 10_000_000
SMALLER = "Keep only the columns in use, or split the tasks over several runs."

# The memory that reading takes, as measured.
BYTES_A_BYTE = 6
BYTES_A_CELL = 40


def require_room(n_bytes: float, source: str) -> None:
    memory.require(n_bytes, f"reading {source}", SMALLER)


def check_grid(n_rows: int, n_columns: int, source: str, bytes_a_cell: int = BYTES_A_CELL) -> None:
    """Refuse a table for its shape, before its cells are made. Empty cells take room too."""
    if n_columns > MOST_COLUMNS:
        raise DataError(
            f"{source} has over {MOST_COLUMNS:,} columns, which is the limit. Check that it has line ends, or give "
            "each vote a row of its own, with its task, worker and label."
        )
    require_room(bytes_a_cell * n_rows * n_columns, f"the {n_rows:,} rows and {n_columns:,} columns of {source}")


def check_cells(table: Table) -> None:
    """Refuse a table with a cell that is too long."""
    for name, (_, column) in zip(table.header, table.untrimmed.items(), strict=True):
        check_length(len(name.encode()), f"a name in the header of {table.source}")
        cells = pa.chunked_array(pa.array(column.array))
        if all(chunk.nbytes <= MOST_BYTES_IN_A_CELL for chunk in cells.chunks):
            continue
        lengths = pc.binary_length(cells)
        if (longest := pc.max(lengths).as_py() or 0) > MOST_BYTES_IN_A_CELL:
            row = column.index[pc.index(lengths, longest).as_py()]
            check_length(longest, f"column {show(name)} in row {row} of {table.source}")


def check_length(n_bytes: int, cell: str) -> None:
    if n_bytes > MOST_BYTES_IN_A_CELL:
        raise DataError(
            f"{cell} holds {n_bytes / 1e6:,.1f} MB, and the limit for a cell is {MOST_BYTES_IN_A_CELL / 1e6:g} MB. "
            "Remove that column, or put an id or a link in place of its content."
        )
