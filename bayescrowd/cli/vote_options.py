"""The options that say how files of votes are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast

import pandas as pd
from typer import Option

from bayescrowd.cli.file_options import FileOptions, option
from bayescrowd.io.formats import File
from bayescrowd.io.layout import SHAPES, Choices, Shape
from bayescrowd.io.vote_reader import Reading, VoteReader, parse_order
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError


@dataclass(frozen=True)
class VoteOptions(FileOptions):
    label: Annotated[str | None, option("COL", "The label column.")] = None
    question: Annotated[list[str] | None, option("NAME", "The question to read, if there are several.")] = None
    gold: Annotated[Path | None, option("FILE", "A file of known labels, with the columns task and label.")] = None
    random_gold: Annotated[bool, Option("--random-gold", help="The gold tasks were picked at random.")] = False
    order: Annotated[str | None, option("A,B,C", "All the labels, from lowest to highest.")] = None
    carry: Annotated[
        list[str] | None, option("COL", "A column to copy to the output, or 'inputs' for all. May be repeated.")
    ] = None
    missing: Annotated[list[str] | None, option("TEXT", "A label that means no answer. May be repeated.")] = None
    no_merge_labels: Annotated[
        bool, Option("--no-merge-labels", help="Keep labels apart that differ only in case or spaces.")
    ] = False
    layout: Annotated[
        str | None, option("NAME", f"The table's layout, if it is not recognised: {', '.join(SHAPES)}.")
    ] = None
    count: Annotated[str | None, option("COL", "The column with each row's count, or '' for none.")] = None

    @property
    def reader(self) -> VoteReader:
        choices = Choices.checked(
            task=self.task, worker=self.worker, label=self.label, question=self.question, carry=self.carry,
            count=self.count, layout=cast(Shape, self.layout), keep_rejected=self.keep_rejected,
        )  # fmt: skip
        order = None if self.order is None else parse_order(self.order)
        return VoteReader(choices, order, self.kept, not self.no_merge_labels, self.missing, self.encoding)

    def read(self, files: Sequence[File], earlier: Sequence[Any] = (), task_table: Path | None = None) -> Reading:
        """Return the votes, as yet without the gold file."""
        return self.reader.read(files, earlier, task_table)

    def with_gold(self, votes: Votes, reading: Reading) -> Votes:
        if self.gold is not None:
            return self.reader.with_gold(votes, self.gold, reading.layouts, random=self.random_gold)
        if self.random_gold and not reading.votes.is_gold.any():
            raise DataError("--random-gold says how the gold was picked, but there is none; add it with --gold FILE.")
        return votes.with_gold(reading.votes.gold, random=True) if self.random_gold else votes

    def known(self, path: Path, reading: Reading, notices: list[str]) -> pd.Series:
        return self.reader.known(path, reading.votes, reading.layouts, notices)
