"""A column that says what each row is about, such as fluency or coherence, in the votes, the gold or the task table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core import facts
from bayescrowd.core.columns import CRITERIA, MAY_BE_CRITERIA, folded
from bayescrowd.io.facts_reader import read_facts
from bayescrowd.io.formats import File, open_file
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices
from bayescrowd.support.errors import DataError, listing, show
from bayescrowd.support.files import PathLike

NAMES = ("question", "questionid", *CRITERIA, *MAY_BE_CRITERIA)


def narrowed(files: Sequence[File], choices: Choices, notices: list[str]) -> tuple[list[File], Choices]:
    """Return the files with only the rows on the chosen aspects, and the choices that remain to be made."""
    wanted, used = choices.question, {*map(folded, (*choices.task, *choices.carry))}
    if not (name := _holding([table for file in files for table in file.tables], wanted)):
        return list(files), choices
    kept, found = [], []
    for file in files:
        if not (tables := [table for table in file.tables if _column(table, name) is not None]):
            raise DataError(
                f"{file.source} has no column {show(name)}, so its answers may be to any question; add the column, or "
                "leave the file out."
            )
        tables = [table for table in tables if table.sheet in file.sheets] or tables
        found += [_column(table, name) for table in tables]
        tables = [_only(table, name, wanted, drop=folded(name) not in used) for table in tables]
        if tables := [table for table in tables if len(table.rows)]:
            named = [table.sheet for table in tables if table.sheet in file.sheets]
            kept.append(replace(file, tables=tables, sheets=list(map(str, named))))
    _note_others(pd.concat(found), wanted, notices)
    return kept, replace(choices, question=())


def of_gold(table: Table, wanted: Sequence[str]) -> Table:
    """Return the known answers on the chosen aspects."""
    if name := _holding([table], wanted, any_of=True):
        chosen = _only(table, name, wanted, drop=False)
        return chosen.noting(
            *[f"Used only the rows on {listing(wanted)} in {table.name}."] * (len(chosen.rows) < len(table.rows))
        )
    if wanted and (names := [name for name in table.header if folded(name) in CRITERIA]):
        raise DataError(
            f"the column {show(names[0])} of {table.source} never has {listing(wanted)}; give the known answers to "
            "that question, or remove the column if it means something else."
        )
    return table


def in_task_table(path: PathLike | None, wanted: Sequence[str], encoding: str | None) -> str | None:
    """Return the column of a task table that has the chosen aspects, if there is one."""
    return None if path is None or not wanted else _holding(open_file(path, (), encoding).tables, wanted)


def of_tasks(tasks: pd.Series, path: PathLike, name: str, columns: Sequence[str], encoding: str | None) -> pd.Series:
    """Return the aspect of each row's task, from the column ``name`` of a task table."""
    known = pd.Index(tasks.dropna().unique(), name="task")
    table = facts.tidy(read_facts(path, known, [], columns, encoding)[[name]], "task", known, [])
    aspects = facts.as_levels(facts.rows_for(table, pd.Index(tasks))[name])
    if (lacking := aspects.isna() & tasks.notna().to_numpy()).any():
        raise DataError(
            f"the task table gives no {show(name)} for {listing(list(aspects.index[lacking].unique()), 3)}; fill that "
            "in, or remove those votes."
        )
    return aspects


def chosen_rows(aspects: pd.Series, wanted: Sequence[str], notices: list[str]) -> np.ndarray:
    """Return which rows to keep, and note the aspects of the others. A row without a task stays, to be reported."""
    _note_others(aspects, wanted, notices)
    return _is_chosen(aspects, wanted) | aspects.isna().to_numpy()


def require_named(table: Table, aspects: pd.Series) -> None:
    """Refuse a row that does not say which question it answers."""
    if (blank := aspects.isna()).any():
        raise DataError(
            f"row {blank.idxmax()} of {table.source} has nothing under {show(aspects.name)}, so it may answer any "
            "question; fill that column in on every row."
        )


def require_one_per_task(table: Table, tasks: np.ndarray) -> None:
    """Refuse known answers to several aspects of one task, when nothing says which the votes are on."""
    for name, aspects in table.rows.items():
        if folded(name) in CRITERIA and aspects.str.casefold().groupby(tasks).nunique().max() > 1:
            raise DataError(
                f"{table.source} has answers on {listing(list(aspects.dropna().unique()))} for the same tasks; keep "
                "only the rows on the aspect that the votes are about."
            )


def _holding(tables: Sequence[Table], wanted: Sequence[str], any_of: bool = False) -> str | None:
    """Return the name of the first column of aspects that has all the wanted ones, or any."""
    for name in dict.fromkeys(name for table in tables for name in table.header if wanted and folded(name) in NAMES):
        columns = [column for table in tables if (column := _column(table, name)) is not None]
        present = {folded(cell) for column in columns for cell in column.dropna().unique()}
        if (any if any_of else all)(folded(aspect) in present for aspect in wanted):
            return name
    return None


def _column(table: Table, name: str) -> pd.Series | None:
    positions = [n for n, heading in enumerate(table.header) if folded(heading) == folded(name)]
    return table.rows.iloc[:, positions[0]] if len(positions) == 1 else None


def _is_chosen(aspects: pd.Series, wanted: Sequence[str]) -> np.ndarray:
    meant = set(map(folded, wanted))
    return aspects.isin([cell for cell in aspects.dropna().unique() if folded(cell) in meant]).to_numpy(bool)


def _only(table: Table, name: str, wanted: Sequence[str], drop: bool) -> Table:
    aspects = _column(table, name)
    assert aspects is not None
    require_named(table, aspects)
    table = table.without_rows(aspects.index[~_is_chosen(aspects, wanted)])
    return table.without_column(str(aspects.name)) if drop else table


def _note_others(aspects: pd.Series, wanted: Sequence[str], notices: list[str]) -> None:
    if len(others := aspects[~_is_chosen(aspects, wanted)].dropna().unique()):
        notices.append(f"Read the answers to {listing(wanted)}, and left out those to {listing(list(others))}.")
