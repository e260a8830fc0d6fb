"""Where the commands' results and messages go."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bayescrowd.data.tables import to_text
from bayescrowd.errors import DataError, plural
from bayescrowd.files import as_path, atomic_write, check_writable

STDOUT = Path("-")
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}


def tell(message: str) -> None:
    """Print a message on standard error."""
    print(message, file=sys.stderr)


def check_outputs(inputs: Sequence[Path | None], tables: Sequence[Path | None], others: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace another file in use."""
    for path in filter(None, tables):
        if path.suffix.lower() not in _SEPARATORS:
            raise DataError(f"cannot write {path} as {path.suffix}; end the name in .csv or .tsv.")
    if STDOUT in others or tables.count(STDOUT) > 1:
        raise DataError("only one table can go to standard output (-); give the other outputs file names.")
    taken = [as_path(path).resolve() for path in filter(None, inputs)]
    for path in filter(None, (*tables, *others)):
        if path == STDOUT or (path in tables and _is_stream(path)):
            continue
        target = check_writable(path)
        if any(target == other or (target.exists() and other.exists() and target.samefile(other)) for other in taken):
            raise DataError(f"cannot write {path}: it is also an input or another output. Choose another name.")
        taken.append(target)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table in UTF-8: as CSV or TSV by the file's ending, or as CSV to standard output."""
    text, n_guarded = to_text(table, _SEPARATORS[path.suffix.lower()])
    if n_guarded:
        tell(f"Put an apostrophe before {plural(n_guarded, 'cell')} that a spreadsheet would run as a formula.")
    if path == STDOUT:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    elif _is_stream(path):
        path.write_bytes(text.encode())
    else:
        with atomic_write(path) as scratch:
            scratch.write_bytes(text.encode())


def _is_stream(path: Path) -> bool:
    """Return whether a path is a device or a named pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()
