"""The aspect that each task is scored on, since a system's mean over several would mix unlike things."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core import facts, ids
from bayescrowd.core.columns import CRITERIA, columns_like, folded
from bayescrowd.io.facts_reader import read_facts
from bayescrowd.io.formats import File
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError, listing, show


def with_aspects(files: Sequence[File], source: VoteOptions, task_table: Path | None, by: str | None) -> list[File]:
    """Return the files with any column of aspects in the task table, and refuse several if none is picked."""
    if task_table is not None:
        files = [replace(file, tables=[_joined(table, source, task_table) for table in file.tables]) for file in files]
    rows = [table.rows for file in files for table in file.tables]
    aspects = [table[name] for table in rows for name in _criteria(table, [*(source.task or ()), by])]
    if not source.question and aspects and len(found := pd.concat(aspects).dropna().unique()) > 1:
        raise DataError(
            f"the column {show(aspects[0].name)} has several aspects, {listing(list(found))}, which one rating would "
            "mix; pick one with --question, or give that option for each aspect that is to count."
        )
    return list(files)


def _criteria(rows: pd.DataFrame, taken: Sequence[str | None] = ()) -> list[str]:
    free = set(CRITERIA) - {folded(name) for name in taken if name}
    return [name for name in rows.columns.drop_duplicates(keep=False) if folded(name) in free][:1]


def _joined(table: Table, source: VoteOptions, path: Path) -> Table:
    names = [str(name) for name in source.task or columns_like(table.rows, "task")[:1]]
    if _criteria(table.rows) or not names or not set(names) <= set(table.header):
        return table
    tasks = ids.join_filled(table.rows[names]).dropna()
    known = read_facts(path, pd.Index(tasks.unique(), name="task"), [], names, source.encoding)
    for name in _criteria(known):
        table = table.with_column(name, facts.rows_for(known, pd.Index(tasks))[name].set_axis(tasks.index))
    return table
