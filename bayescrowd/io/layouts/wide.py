"""Tables with a row a task and a column a worker, or the other way round."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bayescrowd.core.columns import (
    USUAL_NAMES,
    columns_like,
    columns_named,
    folded,
    names_a_task,
    names_a_worker,
    pick,
    role_of,
)
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.io.layouts import by_class, frequencies, grid
from bayescrowd.io.layouts.agreement import oriented
from bayescrowd.io.layouts.melting import ROW, is_index, melted, task_columns
from bayescrowd.io.layouts.voters import (
    are_means,
    aspect_columns,
    first_column,
    how_wide,
    is_no_worker,
    may_vote,
    refuse_lookalikes,
    refuse_opponents,
    share_labels,
    votes_in_other_words,
    without_totals,
)
from bayescrowd.support.errors import DataError, listing, show

_LABEL_NAME = re.compile(rf"({'|'.join(USUAL_NAMES['label'])})\d+")
_RESPONDENT = re.compile(r"(respondent|participant)(id)?|emailaddress|username|responseid|prolific(p?id)")


def read(table: Table, choices: Choices) -> Layout:
    """Return the votes in the columns that the user named, or else in all but the task's and the carried ones."""
    table = without_totals(table)
    rows = table.rows
    workers = [str(pick(rows, "worker", name, table.source).name) for name in choices.worker]
    keys, frequency = task_columns(table, choices), frequencies.column(table, choices)
    first = first_column(rows, of_aspects := aspect_columns(rows, choices))
    if not keys and first not in (*workers, frequency) and not share_labels(rows)[[first]].iloc[0]:
        keys = [first]
    skipped = (*keys, *choices.carry, frequency, *of_aspects)
    workers = workers or [name for name in rows.columns if name not in skipped and not is_index(name)]
    if not workers:
        raise DataError(f"{table.source} has no column beside the task's; give it one column per worker.")
    return melted(table, keys, workers)


def read_transposed(table: Table, choices: Choices, every: bool = False) -> Layout:
    """Return the votes in a table with a row a worker, in all the columns that are not known for something else.

    Unless ``every`` one is wanted, columns that share no labels with the others are left out.
    """
    if choices.task or len(choices.worker) > 1:
        raise DataError("in a transposed table each column is a task; leave out task, and name one worker column.")
    table = without_totals(table)
    rows, shared = table.rows, share_labels(table.rows)
    keys = [str(pick(rows, "worker", name, table.source).name) for name in choices.worker]
    keys = keys or _worker_column(rows, choices) or table.header[:1] * (is_index(rows.columns[0]) or not shared.iloc[0])
    names = [n for n in rows.columns if not (n in (*keys, *choices.carry) or is_index(n) or is_no_worker(n, [n]))]
    if not (tasks := [name for name in names if every or shared[name].all()] or names):
        raise DataError(f"{table.source} has no column beside the worker's; give it one column per task.")
    return melted(table, keys, tasks, "worker", "task")


def guess(table: Table, choices: Choices) -> Layout | None:
    """Return the votes if each row is another task and several columns draw on the same labels."""
    table = without_totals(table)
    rows, by_worker = table.rows, _worker_column(table.rows, choices)
    if choices.worker and not by_worker:
        return None
    refuse_opponents(table, choices.carry)
    if not by_worker:
        if isinstance(found := by_class.guess(table, choices), Layout):
            return found
        table = table.doubting(found)
    keys, frequency = by_worker or task_columns(table, choices), frequencies.column(table, choices)
    skipped = {*keys, *choices.carry, frequency}
    others = rows.loc[:, [not (n in skipped or is_no_worker(n, table.header) or is_index(n)) for n in rows.columns]]
    numbered = list(map(names_a_worker, others.columns))
    are_named = sum(numbered) > 1 and not any(_LABEL_NAME.fullmatch(folded(name)) for name in others.columns)
    others = others.loc[:, numbered] if are_named else others
    if others.shape[1] < 2 or rows.empty:
        return None
    others = others.loc[:, ~are_means(others)]
    shared = share_labels(others) | are_named
    of_aspects = [] if by_worker else aspect_columns(rows, choices)

    def n_distinct(*names: str) -> int:
        return len(rows.loc[:, rows.columns.isin([*names, *of_aspects])].drop_duplicates())

    first = first_column(rows, of_aspects)
    may_be_key = not keys and first != frequency and not names_a_worker(first)
    if may_be_key and (n_distinct(first) == len(rows) or not shared.all()):
        keys = [first]
    kept = ~others.columns.isin([*keys, *of_aspects])
    others, shared = others.loc[:, kept], shared[kept]
    is_one_row_each = rows[keys].isna().all(axis=None) or n_distinct(*keys) > 0.9 * len(rows)
    if shared.sum() < 2 or not is_one_row_each or (by_worker and not shared.all()):
        return None

    require_distinct_names(table)
    if not by_worker:
        columns = [name for name in rows.columns if name not in (*keys, *skipped)]
        if isinstance(found := grid.read(table, keys, columns, choices), Layout):
            return found
        table = table.doubting(found)
    labels = set(pd.concat([column.dropna().str.lower() for _, column in others.loc[:, shared].items()]).unique())
    voters = others.loc[
        :, [known or may_vote(column, labels) for known, (_, column) in zip(shared, others.items(), strict=True)]
    ]
    refuse_lookalikes(table, voters, keys, frequency is not None)
    if odd := [n for n in others.columns if n not in voters and votes_in_other_words(others[n], voters, labels)]:
        table = table.doubting(
            f"Set aside {listing(odd)} of {table.name}, which may be votes under other labels. To count them, spell "
            "their labels as the other columns do; to go without them, name each worker's column (--worker)."
        )
    names = list(voters.columns)
    if by_worker:
        return melted(table, keys, names, "worker", "task")
    layout = melted(table, keys, names)
    if choices.task or are_named or frequency:
        return layout
    how = f"name {show(keys[0])} with task= (--task)" if keys and keys[0] else how_wide(table, keys, names)
    if not keys or role_of(keys[0]) != "task" or folded(keys[0]) == "id":
        turned = oriented(layout, lambda: melted(table, keys, names, "worker", "task"), how)
        if turned is not layout:
            return turned
    if keys and (_RESPONDENT.fullmatch(folded(keys[0])) or all(map(names_a_task, names))):
        table = layout.table.doubting(
            f"Took the rows of {table.name} for tasks, though they may be workers. If they are, set layout (--layout) "
            f"to 'transposed'; if not, {how}."
        )
        return replace(layout, table=table)
    return layout


def doubts_of_numbering(layouts: Sequence[Layout]) -> list[str]:
    """Refuse several tables whose tasks are known only by their rows' numbers, unless they may be the same tasks."""
    if len(layouts) > 1 and (counted := [layout.table.source for layout in layouts if layout.n_tasks is not None]):
        raise DataError(
            f"{counted[0]} counts tasks, which cannot be told from the other tables' tasks; add up the counts in one "
            "table."
        )
    numbered = [layout.table.source for layout in layouts if layout.task == [ROW]]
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
