"""The options that say how files of any kind of answer are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option

from bayescrowd.core.encoding import Repeats
from bayescrowd.io.formats import File, open_files


def option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class FileOptions:
    task: Annotated[
        list[str] | None,
        option("COL", "The task column, or 'inputs' for all of an export's input columns. May be repeated."),
    ] = None
    worker: Annotated[
        list[str] | None,
        option(
            "COL",
            "The worker column, or 'files' if each export is one worker's. For a wide table, repeat it for each "
            "worker.",
        ),
    ] = None
    repeats: Annotated[str | None, option("all|first|last", "Which of a worker's votes on one task count.")] = None
    keep_rejected: Annotated[bool, Option("--keep-rejected", help="Count an export's rejected work.")] = False
    sheet: Annotated[
        list[str] | None,
        option("NAME", "The sheet of a workbook, or the file in a zip archive, to read. May be repeated."),
    ] = None
    encoding: Annotated[str | None, option("NAME", "The text encoding, if it is not detected correctly.")] = None

    @property
    def kept(self) -> Repeats:
        """Which repeats count within the files."""
        return cast(Repeats, "all" if self.repeats is None else self.repeats)

    def open(self, paths: Sequence[Path], *named: str | None) -> list[File]:
        names = [*(self.task or ()), *(self.worker or ()), *filter(None, named)]
        return open_files(list(paths), "Votes", named=names, sheet=self.sheet, encoding=self.encoding)
