"""Where the commands' results and messages go."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bayescrowd.cli.terminal import print_line, show
from bayescrowd.core.columns import USUAL_NAMES, folded
from bayescrowd.core.row_fit import RowFit
from bayescrowd.display.pages import Table
from bayescrowd.display.report import check_report_path, report
from bayescrowd.io.formats import open_file, writing
from bayescrowd.io.formats.table import Table as InputTable
from bayescrowd.io.saved.storage import check_fit_path
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, plural
from bayescrowd.support.files import as_path, check_writable, taking_turns, write_whole

STDOUT = STDIN = Path("-")
_KEYS = ("task", "worker", "item")


def tell(message: str) -> None:
    """Print a message on standard error."""
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Outputs:
    """Where a command's main table, its table of workers, its fit and its report go."""

    table: Path | None
    workers: Path | None
    fit: Path | None
    report: Path | None

    @classmethod
    def checked(
        cls, inputs: Sequence[Path | None], table: Path | None, workers: Path | None = None, fit: Path | None = None,
        report: Path | None = None, earlier: Path | None = None, key: Path | None = None,
    ) -> Self:  # fmt: skip
        """Return outputs that can all be written. Only the fit may replace the ``earlier`` one that it updates."""
        if table is None and workers != STDOUT and not sys.stdout.isatty():
            table = STDOUT
        _check_outputs(inputs, [table, workers], [fit, report, key])
        _check_outputs([earlier], [table, workers], [report, key])
        if key is not None:
            writing.check_suffix(key)
        if report is not None:
            check_report_path(report)
        if fit is not None:
            check_fit_path(fit)
        return cls(table, workers, fit, report)

    def refuse_batches(self, read: Sequence[InputTable]) -> None:
        """Refuse to replace a file like those that were read, as when a pattern takes the place of a forgotten name."""
        headers = [table.header for table in read]
        unnamed = [len(table.header) for table in read if table.header_row is None]
        for path in (path for path in (self.table, self.workers) if path and path != STDOUT and path.is_file()):
            try:
                found = open_file(path).tables
            except DataError:
                continue
            # Our own tables start with a name that we gave.
            if any(t.header in headers or (len(t.header) in unnamed and t.header[0] not in _KEYS) for t in found):
                raise DataError(
                    f"cannot write {path}: it has the same columns as the input, and so seems to hold votes too. "
                    "Give the output a name of its own, or delete the file first."
                )

    def turn_to_update(self, earlier: Path | None) -> AbstractContextManager[None]:
        """Return a context in which no other run updates the same fit in place."""
        if earlier is None or self.fit is None or as_path(earlier).resolve() != as_path(self.fit).resolve():
            return nullcontext()
        return taking_turns(earlier, lambda: tell(f"Waiting for another run that is updating {earlier}."))

    def check_room(self, rows: pd.DataFrame, workers: pd.Index, n_more_columns: int = 0) -> None:
        """Refuse, before fitting, a format that cannot hold a table of these rows, or of these workers."""
        if self.table is not None:
            writing.check_room(self.table, rows, n_more_columns)
        if self.workers is not None:
            writing.check_room(self.workers, pd.DataFrame(index=workers))

    def answer(self, table: pd.DataFrame, shown: Table, title: str, *lines: str) -> None:
        """Write a table. A terminal gets a short form of it, and the lines go wherever the table does not."""
        if self.table is not None:
            write_table(table, self.table)
        if self.table == STDOUT:
            tell("\n".join(lines))
            return
        show(title, shown)
        ending = "To keep the whole table, add -o and a file name." if self.table is None else f"Wrote {self.table}."
        print_line("\n".join(["", *lines, ending]))

    def deliver(self, fit: Any, table: pd.DataFrame, noun: str, summarise: Callable[[], None], gain: str) -> None:
        """Write the results, and say what was done. ``gain`` is what a posterior would put intervals on."""
        for notice in fit.notices:
            tell(notice)
        self._write(fit, table)
        hints = [f"Wrote {path}." for path in astuple(self) if path not in (None, STDOUT)]
        if self.table is None:
            hints.append(f"To keep the {noun}, add -o {noun}.csv.")
        if not fit.has_intervals and fit.log_density is not None:  # Counts and predictions have no density.
            hints.append(f"For intervals on {gain}, add --method posterior.")
        if self.report is None and fit.data.n_votes:
            more = "" if isinstance(fit, RowFit) else " and on what to review"
            hints.append(f"For a report on the workers{more}, add --report report.html.")
        if STDOUT in (self.table, self.workers):
            tell("\n".join([fit.data.describe(), fit.describe(), *hints]))
        else:
            print_line(f"{fit.data.describe()}\n{fit.describe()}")
            summarise()
            print_line("\n".join(["", *hints]))

    def _write(self, fit: Any, table: pd.DataFrame) -> None:
        """Write every output that can be written, and then raise what went wrong with the others."""
        writers: list[tuple[Path | None, Callable[[Path], object]]] = [
            (self.fit, fit.save),
            (self.table, partial(write_table, table)),
            (self.workers, lambda path: write_table(fit.workers(), path)),
            (self.report, partial(report, fit)),
        ]
        problems, written = [], []
        # Files come first: a reader that closes the pipe early must not cost them.
        for path, write in sorted(writers, key=lambda writer: writer[0] == STDOUT):
            try:
                if path is not None:
                    write(path)
                    written += [f"Wrote {path}."] * (path != STDOUT)
            except DataError as problem:
                problems.append(str(problem))
        if problems:
            raise DataError("\n".join([*problems, *written]))


def _check_outputs(inputs: Sequence[Path | None], tables: Sequence[Path | None], others: Sequence[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace another file in use."""
    for path in filter(None, tables):
        writing.check_suffix(path)
    if inputs.count(STDIN) > 1:
        raise DataError("only one input can come from standard input (-); give the others as files.")
    if STDOUT in others or tables.count(STDOUT) > 1:
        raise DataError("only one table can go to standard output (-); give the other outputs file names.")
    taken = [as_path(path).resolve() for path in filter(None, inputs)]
    for path in filter(None, (*tables, *others)):
        if path == STDOUT or (path in tables and _is_stream(path)):
            continue
        target = check_writable(path)
        is_taken = target in taken or (target.exists() and any(x.exists() and target.samefile(x) for x in taken))
        if is_taken or (STDIN in inputs and _feeds_stdin(target)):
            raise DataError(f"cannot write {path}: it is also an input or another output. Choose another name.")
        taken.append(target)


def _feeds_stdin(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    except OSError:
        return False


def with_carried(table: pd.DataFrame, votes: Votes) -> pd.DataFrame:
    """Return a table by task with the carried columns last, renamed where they could pass for its own or for gold."""
    if votes.carried is None:
        return table
    taken = {*map(folded, (*table.columns, "task", "label", "probability", *USUAL_NAMES["gold"]))}
    names = {name: f"input_{name}" for name in votes.carried.columns if folded(name) in taken}
    return table.join(votes.carried.rename(columns=names))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table in the format that the file's ending stands for, or as CSV to standard output."""
    content = writing.to_bytes(table, path)
    if n_guarded := writing.n_guarded(table, path):
        tell(f"Put an apostrophe before {plural(n_guarded, 'cell')} that a spreadsheet would run as a formula.")
    if path == STDOUT:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    elif _is_stream(path):
        path.write_bytes(content)
    else:
        write_whole(path, content)


def _is_stream(path: Path) -> bool:
    """Return whether a path is a device or a named pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()
