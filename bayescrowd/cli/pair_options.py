"""The options that say how files of comparisons are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

from bayescrowd.cli.file_options import FileOptions, option
from bayescrowd.io import comparison_reader
from bayescrowd.io.formats import File
from bayescrowd.rankings.winners import WinnerIs


@dataclass(frozen=True)
class PairOptions(FileOptions):
    left: Annotated[str | None, option("COL", "The left item's column.")] = None
    right: Annotated[str | None, option("COL", "The right item's column.")] = None
    winner: Annotated[str | None, option("COL", "The winner's column: an item, a side or a tie.")] = None
    loser: Annotated[str | None, option("COL", "The loser's column, if there are no sides.")] = None
    count: Annotated[str | None, option("COL", "The column with each row's number of votes.")] = None
    winner_is: Annotated[str | None, option("item|side", "What winners name, if unclear.")] = None

    @property
    def columns(self) -> dict[str, Any]:
        """The column named for each role. An empty name means that there is no such column."""
        optional = {"worker": self.worker and self.worker[-1], "task": self.task, "count": self.count}
        required = {"left": self.left, "right": self.right, "winner": self.winner, "loser": self.loser}
        return required | {role: False if name in ("", [""]) else name for role, name in optional.items()}

    def read(self, files: Sequence[File]) -> comparison_reader.Reading:
        reading = comparison_reader.read(files, self.columns, cast(WinnerIs, self.winner_is), self.keep_rejected)
        return reading._replace(pairs=reading.pairs.keeping(self.kept))
