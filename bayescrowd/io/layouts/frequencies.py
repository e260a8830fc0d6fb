"""Columns that say how many votes or tasks a row stands for."""

from dataclasses import replace

import pandas as pd

from bayescrowd.core.columns import FREQUENCIES, columns_like, folded, names_a_worker, pick, role_of
from bayescrowd.core.ids import UNKNOWN
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts.melting import ROW, is_index
from bayescrowd.io.layouts.voters import as_numbers, is_no_worker
from bayescrowd.labels import counts
from bayescrowd.support.errors import DataError, show

_ROWS_SAMPLED = 1000


def column(table: Table, choices: Choices) -> str | None:
    """Return the column that the user named for the counts, or else one whose name or numbers suggest them."""
    if choices.count:
        return str(pick(table.rows, "count", choices.count, table.source).name)
    head, taken = table.rows.head(_ROWS_SAMPLED), set(map(folded, choices.named))
    free = [name for name in head.columns.drop_duplicates(keep=False) if folded(name) not in taken]
    found = [name for name in free if counts.may_count(name, head)] or [
        name for name in free if _stands_out(name, head)
    ]
    return next(iter(found), None)


def _stands_out(name: str, head: pd.DataFrame) -> bool:
    """Return whether the first or last column, under any name, has whole numbers beside distinct rows of labels."""
    is_last = name == head.columns[-1]
    if not (is_last or name == head.columns[0]) or head.shape[1] < 3 or head.columns.has_duplicates:
        return False
    if (
        is_index(name)
        or role_of(name)
        or is_no_worker(name, [])
        or names_a_worker(name)
        or columns_like(head, "worker")
    ):
        return False
    numbers, others = as_numbers(head[name]), head.drop(columns=name)
    if not (numbers >= 0).all() or not counts.are_frequencies(numbers, others) or (numbers.is_unique and not is_last):
        return False
    labels = as_numbers(pd.Series(others.drop(columns=columns_like(others, "task")).to_numpy().ravel()))
    return not any(cells.is_unique for _, cells in others.items()) and not numbers.max() <= 2 * labels.max()


def weighted(layout: Layout, choices: Choices) -> Layout:
    """Return a layout with its table's counts, or with a warning if it is not clear that they are counts."""
    table = layout.table
    if choices.count is False or (layout.is_export and not choices.count):
        return layout
    name, may_count = column(table, choices), layout.unit == "task" or (layout.unit == "vote" and not layout.across)
    if choices.count and (layout.is_export or not may_count or name not in layout.inputs):
        raise DataError(
            f"column {show(name)} cannot count the rows of {table.source} ({layout.name}); leave out count."
        )
    if not may_count or name is None or name not in layout.inputs:
        return layout
    what = f"column {show(name)} of {table.name} as the number of {layout.unit}s that each row stands for"
    how = f"If it is that, set count (--count) to {show(name)}, and otherwise to False (--count '')."
    if choices.count or _are_counts(layout, name):
        if not choices.count and folded(name) not in FREQUENCIES:
            table = table.doubting(f"Took {what}. {how}")
        numbers, inputs = layout.rows[name], [other for other in layout.inputs if other != name]
        layout = replace(layout, table=table, inputs=inputs, notices=[*layout.notices, f"Read {what}."])
        return replace(layout, n_tasks=numbers) if layout.unit == "task" else replace(layout, n_votes=numbers)
    if name in choices.carry or _sums_up(layout, name) or folded(name) not in FREQUENCIES:
        return layout
    return replace(layout, table=table.doubting(f"Did not read {what}. {how}"))


def _are_counts(layout: Layout, name: str) -> bool:
    """Return whether rows are patterns of votes and not tasks, or else votes that are not all there."""
    if layout.unit == "vote":
        voters = layout.rows[[*layout.task, layout.worker]]
        return layout.worker == UNKNOWN or counts.are_tallies(as_numbers(layout.rows[name]), voters)
    rows, is_unnamed = layout.table.rows, layout.task == [ROW] or is_index(layout.task[0])
    patterns = rows.loc[:, [other not in (name, *layout.task) for other in rows.columns]]
    return is_unnamed and not patterns.duplicated().any() and not _sums_up(layout, name)


def _sums_up(layout: Layout, name: str) -> bool:
    """Return whether a column only gives the number of votes on each task, or is all ones."""
    numbers = as_numbers(layout.rows[name])
    votes = pd.Series(1, numbers.index) if layout.n_votes is None else as_numbers(layout.n_votes)
    by_task = votes.groupby([layout.rows[task].to_numpy() for task in layout.task]).transform("sum")
    return bool((numbers == 1).all() or (numbers == by_task).all())
