"""CSV and TSV files as tables of text, in and out."""

import io
import re
from pathlib import Path

import pandas as pd

from bayescrowd.errors import DataError
from bayescrowd.files import PathLike

# A spreadsheet runs a cell that starts with = + - or @, so such text is written behind an apostrophe.
# Text that already starts that way gains one more, which keeps the round trip exact.
_NEEDS_GUARD = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def read_cells(path: PathLike) -> pd.DataFrame:
    """Return a file's cells as trimmed text, indexed by row number, without its empty rows.

    Only empty cells are missing values: ``NA`` and ``None`` may well be labels.
    """
    try:
        content = Path(path).expanduser().read_bytes()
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
            "same number of cells, and put quotes around cells that hold the separator."
        ) from error
    cells = cells.apply(_clean).dropna(how="all")
    if cells.empty:
        raise DataError(f"{path} is empty; it needs a header and at least one row.")
    return cells.dropna(axis=1, how="all")


def _parse(content: bytes) -> pd.DataFrame:
    body = content.removeprefix(b"\xef\xbb\xbf")
    rows = body.lstrip(b"\r\n")
    first_line = re.sub(rb'"[^"]*"', b"", re.split(rb"[\r\n]", rows, maxsplit=1)[0])
    separator = "\t" if b"\t" in first_line else max(",;", key=lambda mark: first_line.count(mark.encode()))
    cells = pd.read_csv(
        io.BytesIO(rows),
        sep=separator,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    cells.index += 1 + len(body[: len(body) - len(rows)].splitlines())
    return cells


def _clean(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column)
    cleaned = pd.Series([_unguard(cell.strip()) or None for cell in distinct], dtype=object)
    return cleaned.take(codes).set_axis(column.index)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def _guard(cell: object) -> object:
    runs = isinstance(cell, str) and _NEEDS_GUARD.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def to_text(table: pd.DataFrame, separator: str = ",") -> str:
    """Return a table as CSV or TSV, with its index first, in which no cell would run as a formula."""
    flat = table.reset_index()
    for name in flat.select_dtypes(exclude=["number", "bool"]):
        flat[name] = flat[name].map(_guard)
    return flat.to_csv(index=False, sep=separator, lineterminator="\n")
