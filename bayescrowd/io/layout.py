"""What the user says of a file's columns, and what is found there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Names, as_names, columns_named, folded, pick, require_distinct
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError, check_choice, check_flag, listing, show

_Shape = Literal["long", "wide", "transposed", "matrix", "triples", "counts", "cross"]
Shape = _Shape | None
SHAPES = get_args(_Shape)

INPUTS = "inputs"  # As a column's name, this stands for all that describe the task.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options that say how to read a table."""

    task: tuple[str, ...] = ()
    worker: tuple[str, ...] = ()
    label: str | None = None
    question: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    layout: Shape = None
    count: str | Literal[False] | None = None
    unknown_workers: bool = False
    keep_rejected: bool = False
    unmixed: tuple[str, ...] = ()  # Folded names of columns whose values are not pooled even if each has its own tasks.

    @classmethod
    def checked(
        cls,
        *,
        worker: Names | Literal[False] = None,
        label: str | None = None,
        count: str | Literal[False] | None = None,
        layout: Shape = None,
        keep_rejected: bool,
        **names: Names,
    ) -> Self:
        """Return the options as given by a user, for whom False or an empty name means that there is no such column."""
        if layout is not None:
            check_choice("layout", layout, SHAPES)
        check_flag("keep_rejected", keep_rejected)
        for option, name in (("label", label), ("count", count or None)):
            if name is not None and not isinstance(name, str):
                raise DataError(f"{option} must be one column's name, not {show(name)}.")
        is_unknown = worker is False or as_names(worker) == ("",)
        lists: dict[str, Any] = {option: as_names(given) for option, given in names.items()}
        return cls(
            worker=() if is_unknown else as_names(worker), unknown_workers=is_unknown, label=label,
            count=False if count == "" else count, layout=layout, keep_rejected=keep_rejected, **lists,
        )  # fmt: skip

    @property
    def named(self) -> list[str]:
        """The columns that the user named."""
        return [*self.task, *self.worker, *filter(None, [self.label, self.count or None])]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a table has its tasks, workers and answers. Every Series has a value for each of ``rows``."""

    name: str
    table: Table
    rows: pd.DataFrame  # What one worker did on one task, indexed by the file's row number.
    task: list[str]
    worker: str
    questions: dict[str, pd.Series]  # The answers to each question; a plain table's only one is called "".
    asked: pd.Series | None = None  # Each row's question, where a row answers only one.
    inputs: list[str] = field(default_factory=list)
    unit: str | None = None  # What each row of a plain table is: a vote, a task or a worker.
    n_votes: pd.Series | None = None  # In a table of counts, how many votes each row stands for.
    n_tasks: pd.Series | None = None  # In a table of rating patterns, how many tasks each row's task stands for.
    gold: dict[str, pd.Series] = field(default_factory=dict)
    status: pd.Series | None = None  # Such as approved, rejected or skipped.
    assignment: pd.Series | None = None  # The same in each download of one piece of work.
    posting: pd.Series | None = None  # Stands in for a missing assignment, where a worker may do a task only once.
    updated: pd.Series | None = None
    aliases: set[tuple[str, str]] = field(default_factory=set)  # A worker's number, and the name that it stands for.
    across: list[str] = field(default_factory=list)  # The columns of a wide table that hold votes.
    has_gaps: bool = True  # False for a wide table without an empty cell, where a word may stand for no vote.
    notices: list[str] = field(default_factory=list)

    def columns(self, names: Sequence[str], role: str) -> pd.DataFrame:
        """Return columns by name. An input may go without its prefix, such as ``Input.``."""
        found = []
        for name in names:
            if columns_named(self.rows, name):
                found.append(name)
            elif name == INPUTS and self.inputs:
                found += self.inputs
            else:
                found += [column for column in self.inputs if folded(short_name(column)) == folded(name)] or [name]
        if role == "carry" and INPUTS in found and not columns_named(self.rows, INPUTS):
            raise DataError(f"{self.table.source} has no columns that describe the task; leave out carry (--carry).")
        if role == "carry" and (absent := [name for name in found if not columns_named(self.rows, name)]):
            every = ", or say 'inputs' for all of them" if self.inputs else ""
            raise DataError(
                f"{self.table.source} has no column {listing(absent)} to carry; choose among "
                f"{listing(self.inputs or self.rows.columns, 20)}{every}."
            )
        return pd.concat([pick(self.rows, role, name, self.table.source) for name in dict.fromkeys(found)], axis=1)

    def task_columns(self, choices: Choices) -> pd.DataFrame:
        return self.columns(choices.task or self.task or ["task"], "task")

    def worker_column(self, choices: Choices) -> pd.Series:
        named = choices.worker[0] if self.is_export and choices.worker else self.worker
        return pick(self.rows, "worker", named, self.table.source)

    def tasks_and_workers(self, choices: Choices) -> tuple[pd.Series, pd.Series]:
        parts, workers = self.task_columns(choices), self.worker_column(choices)
        require_distinct([*parts.columns, workers.name], self.table.source)
        return (ids.join_filled if self.is_export else ids.join_columns)(parts), workers

    @property
    def is_export(self) -> bool:
        return self.assignment is not None


def short_name(column: str) -> str:
    """Return an input column's name without its platform's prefix."""
    prefix = next((p for p in ("input.", "input:", "data.", "_data_") if column.lower().startswith(p)), "")
    return column[len(prefix) :]


def require_distinct_names(table: Table) -> None:
    names = pd.Index([name for name in table.header if name])
    if names.has_duplicates:
        raise DataError(
            f"{table.source} has several columns called {listing(names[names.duplicated()].unique())}; "
            "give each its own name."
        )
