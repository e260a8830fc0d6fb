"""The options that say how files of numbers, tags and whole rankings are read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option

from bayescrowd.cli import options
from bayescrowd.cli.file_options import FileOptions, option
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.io import ranking_reader
from bayescrowd.io.formats import File
from bayescrowd.io.layout import Choices, Shape
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.forms import Names


@dataclass(frozen=True)
class AnswerOptions(FileOptions):
    label: Annotated[str | None, option("COL", "The column of answers.")] = None
    question: Annotated[list[str] | None, option("NAME", "The question to read, if there are several.")] = None
    gold: Annotated[Path | None, option("FILE", "A file of known answers, with the columns task and label.")] = None
    missing: Annotated[list[str] | None, option("TEXT", "A word that means no answer. May be repeated.")] = None
    layout: Annotated[
        str | None, option("NAME", "The table's layout, if it is not recognised: long, wide, transposed or triples.")
    ] = None


def choices_of(source: Any) -> Choices:
    return Choices.checked(
        task=source.task, worker=source.worker, label=source.label, question=source.question,
        layout=cast(Shape, source.layout), keep_rejected=source.keep_rejected,
    )  # fmt: skip


@dataclass(frozen=True)
class OrderOptions:
    ranking: Annotated[str | None, option("COL", "The column of ranking ids, for whole rankings.")] = None
    item: Annotated[str | None, option("COL", "The column of items, for whole rankings.")] = None
    position: Annotated[str | None, option("COL", "The column of places (1 is best), for whole rankings.")] = None
    label: Annotated[str | None, option("COL", "The column of labels, or of orders such as a>b>c.")] = None
    top: Annotated[bool, Option("--top", help="Treat items that a ranking omits as ranked below the rest.")] = False

    def read(self, files: Sequence[File], shared: PairOptions) -> Rankings:
        of_pairs = {x.name: getattr(shared, x.name) for x in fields(shared) if x.name not in _SHARED}
        options.refuse_beside("a file of whole rankings", "has no pairs", **of_pairs)
        task, worker = (names[0] if names else None for names in (shared.task, shared.worker))
        names = Names(
            self.ranking or task or None, self.item, self.position, False if worker == "" else worker, self.label
        )
        return ranking_reader.read(files, names, self.top, shared.question or (), shared.keep_rejected).keeping(
            shared.kept
        )


_SHARED = {"question", *(x.name for x in fields(FileOptions))}
