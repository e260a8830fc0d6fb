"""The options that say how files of comparisons are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from bayescrowd.cli.file_options import FileOptions, option
from bayescrowd.core.columns import as_names, columns_named
from bayescrowd.io import comparison_reader
from bayescrowd.io.formats import File
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.data import Comparisons


@dataclass(frozen=True)
class PairOptions(FileOptions):
    left: Annotated[str | None, option("COL", "The left item's column.")] = None
    right: Annotated[str | None, option("COL", "The right item's column.")] = None
    winner: Annotated[str | None, option("COL", "The winner's column, which names an item, a side or a tie.")] = None
    loser: Annotated[str | None, option("COL", "The loser's column, if there are no sides.")] = None
    count: Annotated[str | None, option("COL", "The column with each row's number of votes.")] = None
    wins: Annotated[
        list[str] | None,
        option("COL", "A column of win counts. Give it for the left item, then for the right, and then for any ties."),
    ] = None
    scores: Annotated[
        list[str] | None, option("COL", "A column of game scores. Give it for the left item, and then for the right.")
    ] = None
    left_won: Annotated[list[str] | None, option("TEXT", "A word for a left win. May be repeated.")] = None
    right_won: Annotated[list[str] | None, option("TEXT", "A word for a right win. May be repeated.")] = None
    tie: Annotated[list[str] | None, option("TEXT", "A word for a tie. May be repeated.")] = None
    missing: Annotated[list[str] | None, option("TEXT", "A word that means no answer. May be repeated.")] = None
    question: Annotated[list[str] | None, option("NAME", "The question to read, if there are several.")] = None
    winner_is: Annotated[
        str | None,
        option(
            "WHAT",
            "Whether a winner names an 'item' or a 'side', whether a matrix's 'row' or 'column' won, or whether the "
            "'higher' or 'lower' score wins.",
        ),
    ] = None

    @property
    def named(self) -> list[str | None]:
        """The columns that were named for the items and the outcome."""
        return [self.left, self.right, self.winner, self.loser, *(self.wins or ()), *(self.scores or ())]

    def read(self, files: Sequence[File]) -> comparison_reader.Reading:
        """Return the comparisons. An empty name means that there is no such column."""
        optional = {"worker": self.worker and self.worker[-1], "task": self.task, "count": self.count}
        choices = PairChoices.checked(
            **{role: False if name in ("", [""]) else name for role, name in optional.items()},
            left=self.left, right=self.right, winner=self.winner, loser=self.loser, wins=self.wins, scores=self.scores,
            left_won=self.left_won, right_won=self.right_won, tie=self.tie, missing=self.missing,
            question=self.question, winner_is=self.winner_is,
        )  # fmt: skip
        reading = comparison_reader.read(files, choices, self.keep_rejected)
        return reading._replace(pairs=reading.pairs.keeping(self.kept))

    def read_gold(self, path: Path) -> Comparisons:
        """Return the gold comparisons. Options that name a column apply only if their file has it."""
        [file] = replace(self, sheet=None).open([path], *self.named)
        roles = ("left", "right", "winner", "loser", "count", "wins", "scores", "task", "worker")
        lacking = [
            x for x in roles if not all(columns_named(file.tables[0].rows, n) for n in as_names(getattr(self, x)))
        ]
        own: dict[str, Any] = dict.fromkeys(lacking)
        return replace(self, **own, repeats=None).read([file]).pairs
