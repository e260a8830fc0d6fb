"""Tables as CSV, TSV, xlsx, Parquet, JSON or JSON Lines, in which text stays text."""

import csv
import gzip
import io
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats import formulas
from bayescrowd.support.errors import DataError

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 2**20, 2**14, 2**15 - 1
_EXACT = 10**15  # Spreadsheets and JavaScript round longer integers.


def check_suffix(path: Path) -> None:
    """Refuse a name that stands for no format."""
    if _suffix(path) not in _WRITERS:
        raise DataError(
            f"cannot write {path} as {_suffix(path)}; end the name in .csv, .tsv, .xlsx, .parquet, .json or .jsonl."
        )


def check_room(path: Path, table: pd.DataFrame, n_more_columns: int = 0) -> None:
    """Refuse a table that is too large for the format of ``path``."""
    if _suffix(path) != ".xlsx":
        return
    flat = _flat(table)
    if len(flat) >= _SHEET_ROWS or flat.shape[1] + n_more_columns > _SHEET_COLUMNS:
        limit = f"{_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns"
    elif any((flat[name].str.len() > _CELL_LENGTH).any() for name in _text_columns(flat)):
        limit = f"{_CELL_LENGTH:,} characters per cell"
    else:
        return
    raise DataError(f"cannot write {path}: a sheet holds at most {limit}. End the name in .csv or .parquet.")


def to_bytes(table: pd.DataFrame, path: Path) -> bytes:
    """Return a table, with its index first, in the format that the name of ``path`` stands for."""
    check_room(path, table)
    content = _WRITERS[_suffix(path)](_flat(table))
    return gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content


def n_guarded(table: pd.DataFrame, path: Path) -> int:
    """Return how many cells get an apostrophe, which only delimited text needs."""
    if _suffix(path) not in _SEPARATORS:
        return 0
    flat = _flat(table)
    return sum(int(formulas.runs(text).sum()) for text in (_names(flat), *(flat[name] for name in _text_columns(flat))))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose columns each hold numbers, truth values or text."""
    flat = table.reset_index().rename(columns=str)
    for name, column in flat.items():
        plain = column.astype(object).infer_objects() if column.dtype.kind == "O" and column.dtype != TEXT else column
        if plain.dtype.kind == "f" and pd.api.types.infer_dtype(column) == "integer":  # A gap would make 3 into 3.0.
            plain = column.astype(object).astype("Int64" if plain.abs().max() < 2**63 else TEXT)
        flat[name] = plain if plain.dtype.kind in "iufb" else plain.astype(TEXT)
    return flat


def _text_columns(flat: pd.DataFrame) -> list[str]:
    return [name for name in flat.columns if flat[name].dtype == TEXT]


def _names(flat: pd.DataFrame) -> pd.Series:
    return pd.Series(flat.columns, dtype=TEXT)


def _delimited(flat: pd.DataFrame, separator: str) -> bytes:
    texts = {name: formulas.guarded(flat[name]) for name in _text_columns(flat)}
    # Before Python 3.12.2, the csv module leaves a lone carriage return unquoted.
    has_return = any(text.str.contains("\r", regex=False).any() for text in (_names(flat), *texts.values()))
    safe = pd.DataFrame({name: texts.get(name, flat[name]) for name in flat.columns}).set_axis(
        formulas.guarded(_names(flat)), axis=1
    )
    quoting: Any = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    return safe.to_csv(index=False, sep=separator, lineterminator="\n", quoting=quoting).encode()


def _rows(flat: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Return plain values: None for a gap, and text for numbers that readers would round or cannot hold."""
    columns = []
    for _, column in flat.items():
        is_long = column.dtype.kind in "iu" and (column.abs() >= _EXACT).any()
        values = (column.astype(TEXT) if is_long else column).astype(object).where(column.notna(), None)
        columns.append([str(x) if isinstance(x, float) and math.isinf(x) else x for x in values])
    return list(zip(*columns, strict=True))


def _json(flat: pd.DataFrame, lines: bool) -> bytes:
    records = [json.dumps(dict(zip(flat.columns, row, strict=True)), ensure_ascii=False) for row in _rows(flat)]
    return ("".join(f"{record}\n" for record in records) if lines else "[\n" + ",\n".join(records) + "\n]\n").encode()


def _parquet(flat: pd.DataFrame) -> bytes:
    return flat.to_parquet(index=False, write_page_checksum=True)


def _workbook(flat: pd.DataFrame) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate([tuple(flat.columns), *_rows(flat)]):
            for column, value in enumerate(values):
                if not isinstance(value, str):
                    sheet.write(row, column, value)
                elif value.startswith("<r>"):  # XlsxWriter would take it for its own markup.
                    sheet.write_rich_string(row, column, value[0], value[1], value[2:])
                else:
                    sheet.write_string(row, column, value)
    return file.getvalue()


_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    **{suffix: partial(_delimited, separator=separator) for suffix, separator in _SEPARATORS.items()},
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".json": partial(_json, lines=False),
    ".jsonl": partial(_json, lines=True),
}
