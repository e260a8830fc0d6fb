"""Tables with a row a task and a column a worker, or the other way round."""

import re

import numpy as np
import pandas as pd

from bayescrowd.data.columns import USUAL_NAMES, columns_like, folded, pick
from bayescrowd.data.formats.table import Table
from bayescrowd.data.ids import TEXT
from bayescrowd.data.layouts.layout import Choices, Layout, require_distinct_names
from bayescrowd.errors import DataError, listing, plural, show

_WORKER_NAME = re.compile(rf"({'|'.join(map(folded, USUAL_NAMES['worker']))})\d+|r\d+")
_LABEL_NAME = re.compile(rf"({'|'.join(USUAL_NAMES['label'])})\d+")
_NOT_WORKERS = {
    *(folded(name) for role in ("task", "label", "gold") for name in USUAL_NAMES[role]),
    *("majority", "majorityvote", "consensus", "final", "finallabel", "adjudicated", "groundtruth", "expected"),
    *("correct", "agreement", "total", "sum", "mean", "average", "median", "count", "batch", "split", "date"),
    *("timestamp", "note", "notes", "comment", "comments", "text", "sentence", "title", "prompt", "image", "url"),
    *("file", "filename", "remark", "remarks"),
}
_ENOUGH_CELLS, _MOST_ODD_LABELS = 5, 3
_HOW = "Name each worker's column with worker= (--worker), or set layout (--layout) to 'wide' to read them all."


def read(table: Table, choices: Choices) -> Layout:
    """Return the votes in the columns that the user named, or else in all but the task's and the carried ones."""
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
    rows, by_worker = table.rows, columns_like(table.rows, "worker")
    keys = [str(name) for name in by_worker[:1]] or _task_columns(table, choices)
    skipped = {*keys, *choices.carry}
    others = rows.loc[:, [not (n in skipped or folded(n) in _NOT_WORKERS or _is_index(n)) for n in rows.columns]]
    numbered = list(map(_is_numbered, others.columns))
    are_named = sum(numbered) > 1 and not any(_LABEL_NAME.fullmatch(folded(name)) for name in others.columns)
    others = others.loc[:, numbered] if are_named else others
    if others.shape[1] < 2 or rows.empty:
        return None
    shared = share_labels(others) | are_named
    first = rows.iloc[:, 0]
    if not keys and not _is_numbered(rows.columns[0]) and (first.is_unique or not shared.all()):
        keys = [rows.columns[0]]
        kept = others.columns != keys[0]
        others, shared = others.loc[:, kept], shared[kept]
    is_one_row_each = not keys or len(rows[keys].drop_duplicates()) > 0.9 * len(rows)
    if shared.sum() < 2 or not is_one_row_each or (by_worker and not shared.all()):
        return None

    require_distinct_names(table)
    labels = set(pd.concat([column.dropna().str.lower() for _, column in others.loc[:, shared].items()]).unique())
    voters = others.loc[
        :, [known or _may_vote(column, labels) for known, (_, column) in zip(shared, others.items(), strict=True)]
    ]
    _refuse_lookalikes(table, voters, keys)
    return _melted(table, keys, list(voters.columns), by_worker=bool(by_worker))


def share_labels(columns: pd.DataFrame) -> pd.Series:
    """Return which columns have values that another has too in at least half of their cells."""
    position, label = _cells(columns)
    n_columns = np.bincount(np.unique(label * columns.shape[1] + position) // columns.shape[1])
    n_shared, n_cells = (np.bincount(position, w, columns.shape[1]) for w in (n_columns[label] > 1, None))
    return pd.Series(2 * n_shared >= n_cells, columns.columns)


def _may_vote(column: pd.Series, labels: set[str]) -> bool:
    """Return whether a column with values of its own is a worker with odd labels, and not a text or a remark."""
    values = set(column.dropna().str.lower().unique())
    if len(strangers := values - labels) > _MOST_ODD_LABELS:
        return False
    is_short = all(len(value) <= 2 * max(map(len, labels), default=0) for value in strangers)
    return strangers != values or (is_short and column.count() < min(_ENOUGH_CELLS, len(column)))


def _cells(columns: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the column of each filled cell, and a number for its value in any spelling."""
    filled = [column.dropna() for _, column in columns.items()]
    codes, distinct = pd.factorize(pd.concat(filled, ignore_index=True))
    alike = pd.factorize(distinct.str.lower().str.replace(r"\.0+$", "", regex=True))[0]
    return np.repeat(np.arange(len(filled)), list(map(len, filled))), alike[codes]


def _refuse_lookalikes(table: Table, voters: pd.DataFrame, keys: list[str]) -> None:
    """Refuse tables whose columns share values for another reason than being workers."""
    from scipy.sparse import coo_array, csgraph

    position, label = _cells(voters)
    size = voters.shape[1] + label.max(initial=0) + 1
    links = coo_array((np.ones(len(label)), (position, voters.shape[1] + label)), (size, size))
    groups = csgraph.connected_components(links, directed=False)[1][: voters.shape[1]]
    numbers = voters.apply(pd.to_numeric, errors="coerce") if voters.notna().all(axis=None) else None
    is_named = bool(keys) and (not keys[0] or folded(keys[0]) in map(folded, USUAL_NAMES["task"]))
    if (np.bincount(groups) > 1).sum() > 1:
        other = voters.columns[groups != groups[0]]
        cause = f"the columns {listing(other, 3)} hold other values than {show(voters.columns[0])}"
    elif not is_named and all(voters.eq(name).any(axis=None) for name in voters.columns):
        cause = f"its first row ({listing(table.header, 4)}) holds labels, so it seems to lack a header"
    elif numbers is not None and _are_counts(numbers):
        cause = "every row has the same sum, as counts of votes by class have, and counts do not say who voted"
    else:
        return
    raise DataError(f"cannot take the columns of {table.source} for workers: {cause}. {_HOW}")


def _are_counts(numbers: pd.DataFrame) -> bool:
    sums = numbers.sum(axis=1, skipna=False).round(6)
    return len(numbers) >= _ENOUGH_CELLS and bool((sums == sums.iloc[0]).all() and (numbers.nunique() > 2).any())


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


def _is_numbered(name: str) -> bool:
    return bool(_WORKER_NAME.fullmatch(folded(name)))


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
        keys = ["(row)"]
        rows = rows.assign(**{keys[0]: pd.array(np.arange(1, len(rows) + 1), TEXT)})
        notices.append(f"{table.name} has no task column; numbered its rows from 1.")
    inputs = [name for name in rows.columns if name not in {*keys, *voters} and not _is_index(name)]
    if inputs:
        notices.append(f"Did not take {listing(inputs)} for votes. To choose, name each worker's column (--worker).")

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
