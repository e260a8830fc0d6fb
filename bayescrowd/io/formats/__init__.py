"""Files of any format as tables of text. The content decides the format, not the name."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from bayescrowd.core.columns import Names, as_names
from bayescrowd.io.formats import archives, decoding, delimited, limits, parquet, records, sources, workbooks
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError, listing, show
from bayescrowd.support.files import PathLike, as_path

Meaning = TypeVar("Meaning")

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods")
_SAVED_FIT = b"\x89HDF"


@dataclass(frozen=True)
class File:
    """The tables in one file. A workbook or a zip archive has several, of which ``sheets`` names those to read."""

    source: str
    tables: list[Table]
    sheets: Sequence[str] = ()
    is_archive: bool = False

    def read(self, interpret: Callable[[Table], Meaning]) -> list[Meaning]:
        """Return the meaning of each named sheet, or else of the one table that has any."""
        names, source = [table.sheet for table in self.tables], self.source
        if self.sheets and names != [None]:
            if absent := [name for name in self.sheets if name not in names]:
                raise DataError(f"{source} has no sheet {listing(absent)} with cells; choose among {listing(names)}.")
            return [interpret(table) for table in self.tables if table.sheet in self.sheets]
        if len(self.tables) == 1:
            return [interpret(self.tables[0])]
        meanings, errors = {}, {}
        for table in self.tables:
            others = listing([name for name in names if name != table.sheet])
            notice = f"Read sheet {show(table.sheet)} of {Path(source).name}, and not {others}."
            try:
                meanings[table.sheet] = interpret(replace(table, remarks=(notice, *table.remarks)))
            except DataError as error:
                errors[table.body.size] = error
        if not meanings:
            raise errors[max(errors)]
        if len(meanings) > 1:
            raise DataError(
                f"{source} has several sheets that could be meant ({listing(meanings)}); name one or more with "
                "sheet= (--sheet), or save one as a file of its own."
            )
        return list(meanings.values())


def open_files(
    path: PathLike | Sequence[PathLike],
    kind: str,
    *,
    named: Collection[str] = (),
    sheet: Names = None,
    encoding: str | None = None,
) -> list[File]:
    """Return the files to read as ``kind``, such as Votes. ``named`` columns help to find a header."""
    paths: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(file, str | os.PathLike) for file in paths):
        raise DataError(f"read_{kind.lower()} takes a path or a list of paths; for a DataFrame, use {kind}.from_frame.")
    resolved = pd.Index([os.path.realpath(as_path(file)) for file in paths])
    if resolved.has_duplicates:
        raise DataError(f"{paths[resolved.duplicated().argmax()]} is given twice; name each file once.")
    files = [open_file(file, named, encoding) for file in paths]
    # The members of an archive were given together, whereas a workbook often has sheets of notes.
    return [
        replace(file, sheets=as_names(sheet) or [str(table.sheet) for table in file.tables if file.is_archive])
        for file in files
    ]


def open_file(path: PathLike, named: Collection[str] = (), encoding: str | None = None) -> File:
    """Return a file's tables. ``encoding`` is for text that is not Unicode."""
    try:
        content, source, suffix = sources.read_bytes(path)
        if is_archive := content.startswith(archives.MARK) and not archives.is_workbook(content, source):
            tables = _members(content, source, named, encoding)
        else:
            tables = _tables(content, source, suffix, named, encoding)
    except MemoryError:
        raise DataError(f"there is not enough memory to read {path}. {limits.SMALLER}") from None
    if not tables:
        raise DataError(f"{source} is empty; it needs a header and at least one row.")
    return File(source, tables, is_archive=is_archive)


def _members(content: bytes, source: str, named: Collection[str], encoding: str | None) -> list[Table]:
    """Return the table in each file of a zip archive, as a sheet with that file's name."""
    tables, skipped = [], []
    for name, member in archives.members(content, source).items():
        file, suffix = f"{source}/{name}", Path(name).suffix.lower()
        found = _tables(member, file, suffix, named, encoding) if suffix in _SUFFIXES else []
        if len(found) > 1:
            raise DataError(f"{file} has several sheets; unpack the archive, and name the files inside.")
        tables += [replace(table, sheet=Path(name).stem) for table in found]
        skipped += [name] * (not found)
    if not tables:
        raise DataError(f"{source} is a zip archive without a table in a file that ends in {', '.join(_SUFFIXES)}.")
    if skipped:
        tables[0] = tables[0].noting(f"Skipped {listing(skipped)} in {Path(source).name}, as empty or not a table.")
    return tables


def _tables(content: bytes, source: str, suffix: str, named: Collection[str], encoding: str | None) -> list[Table]:
    if content.startswith(_SAVED_FIT):
        raise DataError(f"{source} is a saved fit or other HDF5 file, not a table; open a fit with bc.load.")
    if content.startswith(_WORKBOOKS):
        tables = workbooks.read(content, source, named)
    elif content.startswith(b"PAR1") and (suffix == ".parquet" or b"\0" in content):
        tables = [parquet.read(content, source)]
    else:
        text = decoding.as_utf8(content, source, encoding)
        table = records.read(text, named, suffix) if records.is_json(text, suffix) else delimited.read(text, named)
        tables = [table]
    for table in tables:
        limits.check_cells(table)
    return [table for table in tables if table.header]
