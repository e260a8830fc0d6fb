"""From a table with votes across its columns to a row a cell."""

import numpy as np
import pandas as pd

from bayescrowd.core.columns import columns_like, folded, pick
from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.support.errors import DataError, listing, plural, show

ROW, COLUMN, CELLS = "(row)", "(column)", "(cells)"


def is_index(name: str) -> bool:
    return name in ("", "Unnamed: 0")


def task_columns(table: Table, choices: Choices) -> list[str]:
    """Return the columns that the user or their own names give for the task's."""
    rows = table.rows
    if choices.task:
        return [str(pick(rows, "task", name, table.source).name) for name in choices.task]
    usual = [str(name) for name in columns_like(rows, "task")]
    if usual:
        return [max(usual, key=lambda name: (len(rows[[name]].drop_duplicates()), folded(name).endswith("id")))]
    return [rows.columns[0]] if is_index(rows.columns[0]) else []


def keyed(table: Table, keys: list[str], notices: list[str], role: str = "task") -> tuple[pd.DataFrame, list[str]]:
    """Return the rows and the columns that name them, which are their numbers if the ``keys`` are none or empty."""
    require_distinct_names(table)
    rows = table.rows.loc[:, ~table.rows.columns.duplicated()]
    if keys and keys[0] and (again := rows[keys[0]] == keys[0]).any():
        raise DataError(f"row {again.idxmax()} of {table.source} starts another table; give it as a separate file.")
    if keys and (rows.empty or rows[keys].notna().any(axis=None)):
        return rows, keys
    lack = f"Column {show(keys[0])} of {table.name} is empty" if keys else f"{table.name} has no {role} column"
    notices.append(f"{lack}; numbered its rows from 1.")
    return rows.drop(columns=keys).assign(**{ROW: pd.array(np.arange(1, len(rows) + 1), TEXT)}), [ROW]


def melted(table: Table, keys: list[str], columns: list[str], down: str = "task", across: str = "worker") -> Layout:
    """Return a row for each filled cell of some columns. ``down`` and ``across`` say what a row and a column are."""
    notices = [f"Read {table.name} as one row per {down}, and {listing(columns, 5)} as {plural(len(columns), across)}."]
    if table.header.count("") > (table.header[0] == ""):
        notices.append(f"Left out the columns of {table.name} that have no name.")
    rows, keys = keyed(table, keys, notices, down)
    inputs = [name for name in rows.columns if name not in {*keys, *columns} and not is_index(name)]

    positions = {n for n, name in zip(map(int, table.body.columns), table.header, strict=True) if name in columns}
    if broken := [number for number, position in table.error_cells if position in positions and number in rows.index]:
        what = f"{plural(len(broken), 'cell')} of {table.name}"
        table = table.doubting(f"Set aside {what} with an error such as #REF! (first at row {broken[0]}).")
    filled = rows[columns].notna().to_numpy()
    if (orphans := rows[keys].isna().any(axis=1) & filled.any(axis=1)).any():
        raise DataError(
            f"the {down} is missing in {plural(orphans.sum(), 'row')} with votes (first at row {orphans.idxmax()} of "
            f"{table.source}); fill in the {down}, or remove the row."
        )
    if n_empty := (~filled.any(axis=1)).sum():
        notices.append(f"Set aside {plural(n_empty, down)} of {table.name} without any vote.")
    (row, column), cells = np.nonzero(filled), table.untrimmed_rows
    labels = pd.concat([cells[name] for name in columns], ignore_index=True).array.take(column * len(rows) + row)
    long = rows[[*keys, *inputs]].take(row).assign(**{COLUMN: pd.array(columns, TEXT).take(column)})
    return Layout(
        name=f"wide, one row per {down} and one column per {across}",
        table=table,
        rows=long,
        task=[COLUMN] if down == "worker" else keys,
        worker=keys[0] if down == "worker" else COLUMN,
        questions={"": pd.Series(labels, long.index, name=CELLS)},
        inputs=inputs,
        notices=notices,
        unit=down,
        across=columns,
        has_gaps=not filled.all(),
    )
