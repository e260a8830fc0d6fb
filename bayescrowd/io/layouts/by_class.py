"""Tables with a column a class: counts of a task's votes, or a mark for one worker's vote."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core.columns import FREQUENCIES, columns_like, folded, names_a_worker, pick
from bayescrowd.core.ids import TEXT, UNKNOWN
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gaps import is_gap
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import frequencies
from bayescrowd.io.layouts.melting import CELLS, COLUMN, is_index, melted, task_columns
from bayescrowd.io.layouts.voters import (
    as_numbers,
    aspect_columns,
    first_column,
    how_wide,
    is_no_worker,
    task_and_worker,
    without_totals,
)
from bayescrowd.support.errors import DataError, listing, plural

_VERDICT = re.compile(r"(class|label|truth)$", re.IGNORECASE)
_TICKS = dict.fromkeys(("true", "x", "yes"), "1") | dict.fromkeys(("false", "no"), "0")
_ROWS_SAMPLED, _FEW_ROWS, _TOP_RATING = 500, 5, 3


def read(table: Table, choices: Choices) -> Layout:
    """Return the counts in all the columns of numbers that are not known for something else."""
    table = without_totals(table)
    keys, worker = _keys(table, choices), _worker(table, choices)
    classes = list(_numbers(table, [*keys, *worker], choices).columns)
    if len(classes) < 2:
        raise DataError(f"{table.source} does not have a column of counts for each class; leave out layout (--layout).")
    return _counted(table, keys, classes, worker)


def read_marks(table: Table, choices: Choices) -> Layout | None:
    """Return the votes in a long table that marks one of several columns in place of a label."""
    keys, worker = task_columns(table, choices), _worker(table, choices)
    numbers = _numbers(table, [*keys, *worker], choices)
    marks = numbers.loc[:, numbers.isin([0, 1]).all()]
    n_marks = marks.sum(axis=1)
    if not (keys and worker) or marks.shape[1] < 2 or n_marks.max() > 1 or n_marks.mean() < 0.8:
        return None
    layout = _counted(table, keys, list(marks.columns), worker)
    if (several := layout.rows.index.duplicated()).any():
        raise DataError(
            f"row {layout.rows.index[several][0]} of {table.source} marks several classes; keep one per row."
        )
    return replace(layout, name="long, one row per vote and one column per class")


def guess(table: Table, choices: Choices, among: list[str] | None = None) -> Layout | str:
    """Return counts of votes if the columns compete for them, and else any warning. Workers would agree instead."""
    keys, head = _keys(table, choices), table.rows.head(_ROWS_SAMPLED)
    if keys and head[[*keys, *aspect_columns(table.rows, choices)]].dropna().duplicated().mean() > 0.1:
        return ""
    numbers = _numbers(table, keys, choices)
    numbers = numbers if among is None else numbers.filter(among)
    if (frequency := frequencies.column(table, choices)) in numbers:
        labels = numbers.drop(columns=frequency).to_numpy()
        if not labels.size or labels.var() <= labels.mean():  # Counts of patterns, beside ratings.
            return ""
    numbers = numbers[head[numbers.columns].notna().any(axis=1)]
    classes, counts = list(map(str, numbers)), numbers.to_numpy(float)
    if len(classes) < 2 or counts.min(initial=0) < 0 or not any(len(set(column)) > 2 for column in counts.T):
        return ""
    # The gaps of a sparse table of ratings would pass for zeros.
    given = as_numbers(pd.Series(head.loc[numbers.index, classes].to_numpy().ravel()))
    is_full = given.notna().mean() > 0.9
    are_workers, is_whole = all(map(names_a_worker, classes)), bool((counts % 1 == 0).all())
    *_, second, top = np.unique(counts)
    is_stray = (counts == top) & (top > 1.75 * second)  # Such as 99 for no rating.
    cells = np.where((is_full | (counts > 0)) & ~is_stray, counts, np.nan)
    # Counts are often near zero and now and then large, and those of one row are no more alike than any others.
    mean, variance, likeness = np.nanmean(cells), np.nanvar(cells), _likeness(cells)
    may_count = is_whole and not are_workers and len(counts) >= _FEW_ROWS and variance > mean and likeness < 0.35
    may_count &= is_full or not given.eq(0).any()
    may_count &= bool(np.nanmax(cells) > _TOP_RATING and np.bincount(counts.argmax(axis=1)).max() < 0.95 * len(counts))
    is_skewed = is_full and variance > max(1.25 * mean, mean**2 / 3)
    has_one_sum = _have_one_sum(numbers) and len(counts) >= (3 if is_skewed else _FEW_ROWS if is_full else 20)
    how = "If they count each class's votes, set layout (--layout) to 'counts'; if they are workers, "
    how += f"{how_wide(table, keys, classes)}."
    took = f"Took the numbers under {listing(classes, 5)} of {table.name} for"
    compete = may_count and is_skewed and counts.any(axis=1).mean() > 0.98 and likeness < 0.1
    if may_count and not has_one_sum and task_and_worker(head, head[classes]):
        return ""
    if not (has_one_sum or compete):
        return f"{took} labels, though they may be counts. {how}" * bool(may_count and variance > mean**2 / 4)
    are_ranks = len(classes) > 2 and (numbers.nunique(axis=1) == len(classes)).all()
    if are_workers or not is_whole or (are_ranks and not is_skewed):
        cause = "as counts of votes by class have" if is_whole else "as shares of votes have, which are not votes"
        raise DataError(
            f"cannot take the columns of {table.source} for workers: the rows have much the same sum, {cause}. "
            + (how if is_whole else "Give the number of votes for each class, or the votes themselves.")
        )
    if not has_one_sum or len(counts) < _FEW_ROWS or counts[0].sum() == 100:  # They may be percentages.
        table = table.doubting(f"{took} counts. {how}")
    return _counted(table, keys, classes, [])


def _likeness(cells: np.ndarray) -> float:
    """Return the correlation between two filled cells of a row, or 1 if too few rows have two."""
    rows = cells[np.isfinite(cells).sum(axis=1) > 1]
    if len(rows) < _FEW_ROWS or not (variance := np.nanvar(rows)):
        return 1.0
    return float(1 - np.nanvar(rows, axis=1, ddof=1).mean() / variance)


def _have_one_sum(numbers: pd.DataFrame) -> bool:
    return numbers.sum(axis=1).round(6).nunique() == 1


def _keys(table: Table, choices: Choices) -> list[str]:
    """Return the task's column: one that is named so, or else a first one of text or of rising numbers."""
    name = first_column(table.rows, aspect_columns(table.rows, choices))
    first = table.rows[[name]].iloc[:, 0]
    numbers = as_numbers(first.dropna().head(_ROWS_SAMPLED))
    rises = len(numbers) > 2 and (numbers.diff().iloc[1:] > 0).all()
    is_id = numbers.isna().all() or rises or (len(first) > 4 * _FEW_ROWS and first.is_unique)
    return task_columns(table, choices) or [name] * bool(is_id)


def _worker(table: Table, choices: Choices) -> list[str]:
    if not (choices.worker or columns_like(table.rows, "worker")):
        return []
    return [str(pick(table.rows, "worker", choices.worker[0] if choices.worker else None, table.source).name)]


def _numbers(table: Table, keys: list[str], choices: Choices) -> pd.DataFrame:
    """Return the first rows of the columns that may be classes, with 0 for an empty cell."""
    taken = set(map(folded, (*keys, *choices.carry, choices.count or "")))
    head = table.rows.head(_ROWS_SAMPLED)
    head = head.loc[:, [not (folded(name) in taken or is_index(name)) for name in head.columns]]
    head = head.loc[:, ~head.columns.duplicated(keep=False)]
    cells = _as_counts(pd.Series(head.to_numpy().ravel(), dtype=TEXT), ticks=bool(len(keys) > 1))
    numbers = pd.DataFrame(as_numbers(cells).to_numpy().reshape(head.shape), head.index, head.columns)
    # A few bad cells leave a column a class, so that they are reported.
    numbers = numbers.loc[:, ((numbers.isna().sum() <= head.count() / 4) & (head.count() > 0)).to_numpy()].fillna(0)
    if (is_whole := (numbers % 1 == 0).mean() > 0.75).sum() > 1:
        numbers = numbers.loc[:, is_whole]
    names = [name for name in numbers if not _is_no_class(str(name), table.header)]
    plain = _without_strangers(numbers[names].drop(columns=aspect_columns(table.rows, choices), errors="ignore"))
    if not _have_one_sum(plain):  # A class may have any name, if it makes the sums equal.
        for name in numbers.columns.difference(plain.columns):
            if _have_one_sum(whole := numbers.loc[:, numbers.columns.isin([*plain.columns, name])]):
                return whole
    return plain


def _is_no_class(name: str, header: list[str]) -> bool:
    is_level = folded(name) in ("average", "correct", "n")
    return not is_level and bool(is_no_worker(name, header) or folded(name) in FREQUENCIES or _VERDICT.search(name))


def _without_strangers(numbers: pd.DataFrame) -> pd.DataFrame:
    """Return the columns but for a total of the others, and for one such as a year that dwarfs them in every row."""
    others = numbers.rsub(numbers.sum(axis=1), axis=0)
    if numbers.shape[1] > 2 and (is_huge := numbers.min() > 10 * others.max()).any():
        return _without_strangers(numbers.loc[:, ~is_huge])
    return numbers.loc[:, ~numbers.eq(others).all() | (numbers.shape[1] < 3)]


def _as_counts(cells: pd.Series, ticks: bool) -> pd.Series:
    codes, distinct = pd.factorize(cells.str.strip())
    spelled = ["0" if is_gap(cell) else _TICKS.get(cell.lower(), cell) if ticks else cell for cell in distinct]
    return pd.Series(pd.array([*spelled, "0"], TEXT).take(codes), cells.index, name=CELLS)


def _counted(table: Table, keys: list[str], classes: list[str], worker: list[str]) -> Layout:
    names = as_numbers(pd.Series(table.header))
    if table.header_row and not keys and names.notna().all() and np.ptp(np.diff(names)):  # No scale runs like this.
        classes = [str(number) for number in range(len(names))]
        table = table.without_header(classes).noting(f"{table.name} has no header; numbered its classes from 0.")
    layout = melted(table, keys, classes, "vote" if worker else "task", "class")
    counts = _as_counts(layout.questions[""], ticks=bool(worker))
    if words := [cell for cell in layout.questions[""].unique() if is_gap(cell)]:
        layout = replace(
            layout, table=layout.table.doubting(f"Took {listing(words)} in {table.name} to mean zero votes.")
        )
    kept = (as_numbers(counts) != 0).to_numpy()
    rows = layout.rows[kept].assign(**{UNKNOWN: UNKNOWN})
    if n_empty := layout.rows.index.nunique() - rows.index.nunique():
        layout.notices.append(f"Set aside {plural(n_empty, 'row')} of {table.name} without any vote.")
    return replace(
        layout,
        name="counts, one row per task and one column per class",
        rows=rows,
        worker=worker[0] if worker else UNKNOWN,
        questions={"": rows[COLUMN]},
        n_votes=counts[kept],
        inputs=[name for name in layout.inputs if name not in worker],
        has_gaps=True,
    )
