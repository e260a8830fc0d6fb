"""Tables with a row a task and a column a worker, or the other way round."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayescrowd.core.columns import USUAL_NAMES, columns_like, columns_named, folded, names_a_task, names_a_worker, pick
from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.io.layouts.voters import (
    are_means,
    is_no_worker,
    may_vote,
    refuse_lookalikes,
    share_labels,
    votes_in_other_words,
    without_totals,
)
from bayescrowd.support.errors import DataError, listing, plural, show

_LABEL_NAME = re.compile(rf"({'|'.join(USUAL_NAMES['label'])})\d+")
_RESPONDENT = re.compile(r"(respondent|participant)(id)?|emailaddress|username|responseid|prolific(p?id)")
_ROW_NUMBER = "(row)"


def read(table: Table, choices: Choices) -> Layout:
    """Return the votes in the columns that the user named, or else in all but the task's and the carried ones."""
    table = without_totals(table)
    rows = table.rows
    workers = [str(pick(rows, "worker", name, table.source).name) for name in choices.worker]
    tasks = _task_columns(table, choices)
    if not tasks and rows.columns[0] not in workers and not share_labels(rows).iloc[0]:
        tasks = [rows.columns[0]]
    workers = workers or [name for name in rows.columns if name not in (*tasks, *choices.carry) and not _is_index(name)]
    if not workers:
        raise DataError(f"{table.source} has no column beside the task's; give it a column a worker.")
    return _melted(table, tasks, workers)


def guess(table: Table, choices: Choices) -> Layout | None:
    """Return the votes if each row is another task and several columns draw on the same labels."""
    table = without_totals(table)
    rows, by_worker = table.rows, _worker_column(table.rows, choices)
    if choices.worker and not by_worker:
        return None
    keys = by_worker or _task_columns(table, choices)
    skipped = {*keys, *choices.carry}
    others = rows.loc[:, [not (n in skipped or is_no_worker(n, table.header) or _is_index(n)) for n in rows.columns]]
    numbered = list(map(names_a_worker, others.columns))
    are_named = sum(numbered) > 1 and not any(_LABEL_NAME.fullmatch(folded(name)) for name in others.columns)
    others = others.loc[:, numbered] if are_named else others
    if others.shape[1] < 2 or rows.empty:
        return None
    others = others.loc[:, ~are_means(others)]
    shared = share_labels(others) | are_named
    first = rows.iloc[:, 0]
    if not keys and not names_a_worker(rows.columns[0]) and (first.is_unique or not shared.all()):
        keys = [rows.columns[0]]
        kept = others.columns != keys[0]
        others, shared = others.loc[:, kept], shared[kept]
    is_one_row_each = not keys or len(rows[keys].drop_duplicates()) > 0.9 * len(rows)
    if shared.sum() < 2 or not is_one_row_each or (by_worker and not shared.all()):
        return None

    require_distinct_names(table)
    labels = set(pd.concat([column.dropna().str.lower() for _, column in others.loc[:, shared].items()]).unique())
    voters = others.loc[
        :, [known or may_vote(column, labels) for known, (_, column) in zip(shared, others.items(), strict=True)]
    ]
    refuse_lookalikes(table, voters, keys)
    if odd := [n for n in others.columns if n not in voters and votes_in_other_words(others[n], voters, labels)]:
        table = table.doubting(
            f"Set aside {listing(odd)} of {table.name}, which may be votes under other labels. To count them, spell "
            "their labels as the other columns do; to go without them, name each worker's column (--worker)."
        )
    may_be_people = keys and _RESPONDENT.fullmatch(folded(keys[0])) and not are_named
    if keys and not (by_worker or choices.task) and (may_be_people or all(map(names_a_task, voters.columns))):
        table = table.doubting(
            f"Took the rows of {table.name} for tasks, though they may be workers. Name column {show(keys[0])} with "
            "worker= (--worker) if they are, and else with task= (--task)."
        )
    return _melted(table, keys, list(voters.columns), by_worker=bool(by_worker))


def doubts_of_numbering(layouts: Sequence[Layout]) -> list[str]:
    """Refuse several tables whose tasks are known only by their rows' numbers, unless they may be the same tasks."""
    numbered = [layout.table.source for layout in layouts if layout.task == [_ROW_NUMBER]]
    if not numbered or len(layouts) == 1:
        return []
    workers = pd.Index([name for layout in layouts for name in layout.across])
    sizes = {len(layout.table.rows) for layout in layouts}
    if len(numbered) < len(layouts) or len(sizes) > 1 or workers.has_duplicates:
        raise DataError(
            f"{numbered[0]} has no task column, so its rows cannot be told from the other tables' tasks; give each "
            "table a column 'task', or name one with task= (--task)."
        )
    return ["Took the tables to list the same tasks in the same order. If they do not, give each a column 'task'."]


def _worker_column(rows: pd.DataFrame, choices: Choices) -> list[str]:
    """Return the column that says whose answers each row holds, as in a survey, if there is one."""
    found = columns_named(rows, choices.worker[0]) if choices.worker else columns_like(rows, "worker")
    if found or choices.task or choices.worker:
        return list(map(str, found[:1]))
    people = [name for name in rows.columns if _RESPONDENT.fullmatch(folded(name))]
    times = [name for name in rows.columns[:1] if folded(name) == "timestamp"]  # As Google Forms writes.
    asks = sum(map(names_a_task, rows.columns)) > 1
    return (people or times)[:1] if asks or (people and times) else []


def _task_columns(table: Table, choices: Choices) -> list[str]:
    rows = table.rows
    if choices.task:
        return [str(pick(rows, "task", name, table.source).name) for name in choices.task]
    usual = [str(name) for name in columns_like(rows, "task")]
    if usual:
        return [max(usual, key=lambda name: (len(rows[[name]].drop_duplicates()), folded(name).endswith("id")))]
    return [rows.columns[0]] if _is_index(rows.columns[0]) else []


def _is_index(name: str) -> bool:
    return name in ("", "Unnamed: 0")


def _melted(table: Table, keys: list[str], voters: list[str], by_worker: bool = False) -> Layout:
    """Return a row for each filled cell of the ``voters``. ``keys`` name a row's task, or ``by_worker`` its worker."""
    require_distinct_names(table)
    rows, (down, across) = table.rows, ("worker", "task") if by_worker else ("task", "worker")
    notices = [f"Read {table.name} as a row a {down}, and {listing(voters, 5)} as {plural(len(voters), across)}."]
    if table.header.count("") > (table.header[0] == ""):
        notices.append(f"Left out the columns of {table.name} that have no name.")
    rows = rows.loc[:, ~rows.columns.duplicated()]
    if keys and keys[0] and (again := rows[keys[0]] == keys[0]).any():
        raise DataError(f"row {again.idxmax()} of {table.source} starts another table; give it as a separate file.")
    if not keys:
        keys = [_ROW_NUMBER]
        rows = rows.assign(**{keys[0]: pd.array(np.arange(1, len(rows) + 1), TEXT)})
        notices.append(f"{table.name} has no task column; numbered its rows from 1.")
    inputs = [name for name in rows.columns if name not in {*keys, *voters} and not _is_index(name)]
    if inputs:
        notices.append(f"Did not take {listing(inputs)} for votes. To choose, name each worker's column (--worker).")

    positions = {n for n, name in zip(map(int, table.body.columns), table.header, strict=True) if name in voters}
    if broken := [number for number, position in table.error_cells if position in positions and number in rows.index]:
        what = f"{plural(len(broken), 'cell')} of {table.name}"
        table = table.doubting(f"Set aside {what} with an error such as #REF! (first at row {broken[0]}).")
    row, column = np.nonzero(rows[voters].notna().to_numpy())
    if n_empty := len(rows) - len(np.unique(row)):
        notices.append(f"Set aside {plural(n_empty, down)} of {table.name} without any vote.")
    cells = table.untrimmed_rows
    labels = pd.concat([cells[name] for name in voters], ignore_index=True).array.take(column * len(rows) + row)
    melted = rows[[*keys, *inputs]].take(row).assign(**{"(column)": pd.array(voters, TEXT).take(column)})
    return Layout(
        name=f"wide, a row a {down} and a column a {across}",
        table=table,
        rows=melted,
        task=["(column)"] if by_worker else keys,
        worker=keys[0] if by_worker else "(column)",
        questions={"": pd.Series(labels, melted.index, name="(cells)")},
        inputs=inputs,
        notices=notices,
        across=voters,
        has_gaps=len(row) < len(rows) * len(voters),
    )
