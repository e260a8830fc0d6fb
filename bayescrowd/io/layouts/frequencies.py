"""Columns that say how many votes or tasks a row stands for."""

from dataclasses import replace

import pandas as pd

from bayescrowd.core.columns import FREQUENCIES, folded, pick
from bayescrowd.core.ids import UNKNOWN
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts.melting import ROW, is_index
from bayescrowd.io.layouts.voters import as_numbers
from bayescrowd.support.errors import DataError, show

_ROWS_SAMPLED = 1000


def column(table: Table, choices: Choices) -> str | None:
    """Return the column that the user named for the counts, or else one of numbers under a usual name."""
    if choices.count:
        return str(pick(table.rows, "count", choices.count, table.source).name)
    head, taken = table.rows.head(_ROWS_SAMPLED), set(map(folded, choices.named))
    for name in head.columns.drop_duplicates(keep=False):
        if folded(name) in FREQUENCIES and folded(name) not in taken and as_numbers(head[name]).notna().mean() > 0.5:
            # Beside workers L and M, one called N gives the same few labels.
            is_initial = len(name) == 1 and sum(len(other) == 1 and other.isalpha() for other in table.header) > 1
            if not (is_initial and head[name].dropna().isin(head.drop(columns=name).to_numpy().ravel()).all()):
                return str(name)
    return None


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
    is_usual, name = bool(name), name or _beside_patterns(layout)
    if not may_count or name is None or name not in layout.inputs:
        return layout
    what = f"column {show(name)} of {table.name} as the number of {layout.unit}s that each row stands for"
    if choices.count or (is_usual and _are_counts(layout, name)):
        counts, inputs = layout.rows[name], [other for other in layout.inputs if other != name]
        layout = replace(layout, inputs=inputs, notices=[*layout.notices, f"Read {what}."])
        return replace(layout, n_tasks=counts) if layout.unit == "task" else replace(layout, n_votes=counts)
    if name in choices.carry or _sums_up(layout, name):
        return layout
    doubt = f"Did not read {what}. If it is that, set count (--count) to {show(name)}, and else to False (--count '')."
    return replace(layout, table=table.doubting(doubt))


def _are_counts(layout: Layout, name: str) -> bool:
    """Return whether rows are patterns of votes and not tasks, or else votes whose numbers differ within a task."""
    if layout.unit == "task":
        is_unnamed = layout.task == [ROW] or is_index(layout.task[0])
        return is_unnamed and _are_patterns(layout, name) and not _sums_up(layout, name)
    n_tasks, n_kinds = (len(layout.rows[[*layout.task, *more]].drop_duplicates()) for more in ([], [name]))
    return layout.worker == UNKNOWN or n_kinds > n_tasks or n_tasks == len(layout.rows)


def _are_patterns(layout: Layout, name: str) -> bool:
    rows = layout.table.rows
    return not rows.loc[:, [other not in (name, *layout.task) for other in rows.columns]].duplicated().any()


def _sums_up(layout: Layout, name: str) -> bool:
    """Return whether a column only gives the number of votes on each task, or is all ones."""
    numbers = as_numbers(layout.rows[name])
    votes = pd.Series(1, numbers.index) if layout.n_votes is None else as_numbers(layout.n_votes)
    by_task = votes.groupby([layout.rows[task].to_numpy() for task in layout.task]).transform("sum")
    return bool((numbers == 1).all() or (numbers == by_task).all())


def _beside_patterns(layout: Layout) -> str | None:
    """Return a last column of whole numbers under any name, if no task is named and no two rows have the same votes."""
    name = layout.table.header[-1]
    if layout.task != [ROW] or name not in layout.inputs or not _are_patterns(layout, name):
        return None
    return name if (as_numbers(layout.rows[name]) % 1 == 0).all() else None
