"""Parquet files."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats import limits
from bayescrowd.io.formats.damage import explaining
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import spell


def read(content: bytes, source: str) -> Table:
    with explaining(source, "is a damaged or incomplete Parquet file; save or download it again.", ["pyarrow"]):
        table = _packed(content, source)
        table.validate(full=True)
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        limits.require_room(3 * sum(_size(part) for column in table.columns for part in column.chunks), source)
        # pandas puts its index last, under a name of its own if it has none.
        columns = [("" if name == "__index_level_0__" else name, table[n]) for n, name in enumerate(table.column_names)]
        columns.sort(key=lambda named: named[0] != "")
        cells = pd.DataFrame({number: _as_text(column) for number, (_, column) in enumerate(columns)})
    return Table.of(cells.set_axis(cells.index + 1), source, "Parquet", [name for name, _ in columns])


def _packed(content: bytes, source: str) -> pa.Table:
    """Return a file's columns with each distinct text held once, since the file does not state what they add up to."""
    from pyarrow import parquet

    about = parquet.read_metadata(pa.BufferReader(content))
    limits.check_grid(about.num_rows, about.num_columns, source)
    limits.require_room(3 * sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)), source)
    texts = [
        column.path for column in about.schema if column.path == column.name and column.logical_type.type == "STRING"
    ]
    file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts, page_checksum_verification=True)
    return file.read(use_threads=False)


def _size(part: pa.Array) -> int:
    """Return the bytes that values take once each row holds its own."""
    if pa.types.is_dictionary(part.type) and part.type.value_type in (pa.string(), pa.large_string()):
        return pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0
    return part.nbytes


def _as_text(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) or column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.large_string()).to_pandas(types_mapper=lambda _: TEXT)
    if pa.types.is_dictionary(column.type):
        values = pa.large_string() if column.type.value_type == pa.string() else column.type.value_type
        return _as_text(column.cast(values))
    if column.type == pa.float32():  # By way of its shortest spelling, so that 0.1 stays 0.1.
        column = column.cast(pa.string()).cast(pa.float64())
    return pd.Series([spell(value) for value in column.to_pylist()], dtype=TEXT)
