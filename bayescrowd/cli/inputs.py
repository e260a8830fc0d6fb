"""The commands' input: saved fits, and the options that say how files are read, which several take as a group."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import pandas as pd
from typer import Argument, Option

from bayescrowd.core.encoding import Repeats
from bayescrowd.io import comparison_reader
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.layouts.layout import Choices, Shape
from bayescrowd.io.saved.storage import load
from bayescrowd.io.vote_reader import Reading, VoteReader, parse_order
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.winners import WinnerIs
from bayescrowd.support.errors import DataError

Files = Annotated[
    list[Path], Argument(metavar="FILE...", help="CSV, TSV, xlsx, Parquet or JSON files; - is standard input.")
]
Kind = TypeVar("Kind", LabelFit, RankFit)


def _one(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


@dataclass(frozen=True)
class FileOptions:
    task: Annotated[list[str] | None, _one("COL", "The task column; repeat it for several, or say 'inputs'.")] = None
    worker: Annotated[list[str] | None, _one("COL", "The worker column, or each one of a wide table.")] = None
    repeats: Annotated[str | None, _one("all|first|last", "Which of a worker's several votes on a task count.")] = None
    keep_rejected: Annotated[bool, Option("--keep-rejected", help="Count an export's rejected work.")] = False
    sheet: Annotated[list[str] | None, _one("NAME", "A workbook's sheet; repeatable.")] = None
    encoding: Annotated[str | None, _one("NAME", "For text that is not Unicode; cp1252 by default.")] = None

    @property
    def are_given(self) -> bool:
        """Whether any option is set that only this kind of data has."""
        return any(getattr(self, f.name) != f.default for f in fields(self)[len(fields(FileOptions)) :])

    def open(self, paths: Sequence[Path], *named: str | None) -> list[File]:
        names = [*(self.task or ()), *(self.worker or ()), *filter(None, named)]
        return open_files(list(paths), "Votes", named=names, sheet=self.sheet, encoding=self.encoding)


@dataclass(frozen=True)
class VoteOptions(FileOptions):
    label: Annotated[str | None, _one("COL", "The label column.")] = None
    question: Annotated[list[str] | None, _one("NAME", "The question to read, if there are several.")] = None
    gold: Annotated[Path | None, _one("FILE", "Known labels, in columns task and label.")] = None
    random_gold: Annotated[bool, Option("--random-gold", help="The gold tasks were picked at random.")] = False
    order: Annotated[str | None, _one("A,B,C", "Every label, from lowest to highest.")] = None
    carry: Annotated[list[str] | None, _one("COL", "Copy a column, or 'inputs', to the output; repeatable.")] = None
    missing: Annotated[list[str] | None, _one("TEXT", "A label that means no answer; repeatable.")] = None
    no_merge_labels: Annotated[bool, Option("--no-merge-labels", help="Keep 'Cat' and 'cat ' apart.")] = False
    layout: Annotated[str | None, _one("long|wide|triples", "The layout, if it is not recognised.")] = None

    @property
    def _reader(self) -> VoteReader:
        choices = Choices.checked(
            task=self.task, worker=self.worker, label=self.label, question=self.question, carry=self.carry,
            layout=cast(Shape, self.layout), keep_rejected=self.keep_rejected,
        )  # fmt: skip
        order = None if self.order is None else parse_order(self.order)
        repeats = cast(Repeats, "all" if self.repeats is None else self.repeats)
        return VoteReader(choices, order, repeats, not self.no_merge_labels, self.missing, self.encoding)

    def read(self, files: Sequence[File], earlier: Sequence[Any] = ()) -> Reading:
        """Return the votes, as yet without the gold file."""
        return self._reader.read(files, earlier)

    def with_gold(self, votes: Votes, reading: Reading) -> Votes:
        if self.gold is not None:
            return self._reader.with_gold(votes, self.gold, reading.layouts, random=self.random_gold)
        if self.random_gold and not reading.votes.is_gold.any():
            raise DataError("--random-gold says how the gold was picked, but there is none; add it with --gold FILE.")
        return votes.with_gold(reading.votes.gold, random=True) if self.random_gold else votes

    def known(self, path: Path, reading: Reading, notices: list[str]) -> pd.Series:
        return self._reader.known(path, reading.votes, reading.layouts, notices)


@dataclass(frozen=True)
class PairOptions(FileOptions):
    left: Annotated[str | None, _one("COL", "The left item's column.")] = None
    right: Annotated[str | None, _one("COL", "The right item's column.")] = None
    winner: Annotated[str | None, _one("COL", "The winner's column: an item, a side or a tie.")] = None
    loser: Annotated[str | None, _one("COL", "The loser's column, if there are no sides.")] = None
    count: Annotated[str | None, _one("COL", "The column with each row's number of votes.")] = None
    winner_is: Annotated[str | None, _one("item|side", "What winners name, if unclear.")] = None

    @property
    def columns(self) -> dict[str, Any]:
        """The column named for each role. An empty name means that there is no such column."""
        optional = {"worker": self.worker and self.worker[-1], "task": self.task, "count": self.count}
        required = {"left": self.left, "right": self.right, "winner": self.winner, "loser": self.loser}
        return required | {role: False if name in ("", [""]) else name for role, name in optional.items()}

    def read(self, files: Sequence[File]) -> comparison_reader.Reading:
        reading = comparison_reader.read(files, self.columns, cast(WinnerIs, self.winner_is), self.keep_rejected)
        return reading._replace(
            pairs=reading.pairs.keeping(cast(Repeats, "all" if self.repeats is None else self.repeats))
        )


def read_either(
    paths: Sequence[Path], votes: VoteOptions, pairs: PairOptions, of_labels: bool = False, of_pairs: bool = False
) -> Reading | comparison_reader.Reading:
    """Return votes with their gold, or comparisons: as the options say, or else as the first file's header does."""
    of_labels, of_pairs = of_labels or votes.are_given, of_pairs or pairs.are_given
    if of_labels and of_pairs:
        raise DataError("some models or options are for labels and others for comparisons; use those of one kind.")
    files = votes.open(paths, votes.label, pairs.left, pairs.right, pairs.winner, pairs.loser)
    if of_pairs or (not of_labels and comparison_reader.has_comparisons(files[0])):
        return pairs.read(files)
    reading = votes.read(files)
    return reading._replace(votes=votes.with_gold(reading.votes, reading))


def load_kind(path: Path, kind: type[Kind]) -> Kind:
    """Return a saved fit, refusing one of the other kind."""
    fit = load(path)
    if not isinstance(fit, kind):
        holds, command = ("a ranking", "aggregate") if kind is LabelFit else ("labels", "rank")
        raise DataError(f"{path} holds {holds}; this needs a fit that {command} wrote with --save.")
    return fit
