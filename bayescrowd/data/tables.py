"""CSV and TSV files as tables of text, in and out."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayescrowd.errors import DataError
from bayescrowd.files import PathLike, as_path

# A spreadsheet runs a cell that starts with = + - or @, so such text is written behind an apostrophe.
# Text that already starts that way gains one more, which keeps the round trip exact.
_NEEDS_GUARD = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def read_cells(path: PathLike) -> pd.DataFrame:
    """Return a file's cells as trimmed text, indexed by row number, without its empty rows.

    Only empty cells are missing values: ``NA`` and ``None`` may well be labels.
    """
    try:
        content = as_path(path).read_bytes()
        if b"\0" in content:
            raise UnicodeError
        cells = _parse(content)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text; save it as CSV or TSV in UTF-8.") from error
    except pd.errors.EmptyDataError:
        cells = pd.DataFrame()
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("C error: ")[2].strip()
        raise DataError(
            f"cannot read {path} as a table: {cause}. Start the file with its header, give every row the "
            "same number of cells, and put quotes around cells that hold the separator (doubling any quote inside)."
        ) from error
    cells = cells.apply(_clean).dropna(how="all")
    if cells.empty:
        raise DataError(f"{path} is empty; it needs a header and at least one row.")
    return cells.dropna(axis=1, how="all")


def distinct_paths(path: PathLike | Sequence[PathLike], kind: str) -> list[PathLike]:
    """Return the files to read as ``kind``, which is Votes or Comparisons."""
    paths: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(file, str | os.PathLike) for file in paths):
        raise DataError(f"read_{kind.lower()} takes a path or a list of paths; for a DataFrame, use {kind}.from_frame.")
    resolved = pd.Index([str(Path(file).resolve()) for file in paths])
    if resolved.has_duplicates:
        raise DataError(f"{paths[resolved.duplicated().argmax()]} is given twice; name each file once.")
    return paths


def under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Return cells as a table whose columns are named by the first row."""
    header = cells.iloc[0]
    rows = cells.iloc[1:]
    # Files that were joined end to end repeat their header.
    rows = rows[(rows != header).any(axis=1)] if header.notna().all() else rows
    return rows.set_axis(header.fillna("").tolist(), axis=1)


def _parse(content: bytes) -> pd.DataFrame:
    body = content.removeprefix(b"\xef\xbb\xbf")
    rows = body.lstrip(b"\r\n")
    first_line = re.sub(rb'"[^"]*"', b"", re.split(rb"[\r\n]", rows, maxsplit=1)[0])
    separator = "\t" if b"\t" in first_line else max(",;", key=lambda mark: first_line.count(mark.encode()))
    stray_quote = _find_stray_quote(rows.decode(), separator) if b'"' in rows else None
    if stray_quote and separator != "\t":
        raise pd.errors.ParserError(f"a quote in row {stray_quote} does not enclose a whole cell")
    cells = pd.read_csv(
        io.BytesIO(rows),
        sep=separator,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if stray_quote else csv.QUOTE_MINIMAL,  # Many programs write TSV without quoting.
    )
    cells.index += 1 + len(body[: len(body) - len(rows)].splitlines())
    return cells


def _find_stray_quote(text: str, separator: str) -> int | None:
    """Return the first row with a quote that is mere text, which pandas would let swallow the rows after it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    usual_limit, n_good = csv.field_size_limit(2**31 - 1), 0
    try:
        for row in reader:
            if any("\t" in cell and "\n" in cell for cell in row) and separator == "\t":
                return n_good + 1
            n_good += 1
    except csv.Error:
        return n_good + 1
    finally:
        csv.field_size_limit(usual_limit)
    return None


def _clean(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    cleaned = pd.Series([_unguard(cell.strip()) or None for cell in distinct], dtype=object)
    return cleaned.take(codes).set_axis(column.index)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def _guard(cell: object) -> object:
    runs = isinstance(cell, str) and _NEEDS_GUARD.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def to_text(table: pd.DataFrame, separator: str = ",") -> tuple[str, int]:
    """Return a table as CSV or TSV with its index first, and how many cells were kept from running as formulas."""
    flat, n_guarded = table.reset_index(), 0
    for name in flat.select_dtypes(exclude=["number", "bool"]):
        guarded = flat[name].map(_guard)
        n_guarded += int((guarded != flat[name]).sum())
        flat[name] = guarded
    return flat.to_csv(index=False, sep=separator, lineterminator="\n"), n_guarded
