"""Tables whose first row is votes, and not a header."""

import re

import numpy as np
import pandas as pd

from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gaps import is_gap
from bayescrowd.io.layouts.voters import as_numbers, share_labels
from bayescrowd.support.errors import DataError

_ROWS_SAMPLED, _FEW_ROWS = 1000, 5


def has_triples(table: Table) -> bool:
    """Return whether three columns start with a vote: all numbers, or values that later rows use too."""
    first, rows = table.header, table.rows
    if table.header_row is None or len(first) != 3 or not all(first[:2]) or len(roles_in(first)) > 1:
        return False
    if pd.to_numeric(pd.Series([cell for cell in first if cell]), errors="coerce").notna().all():
        return not _are_raters(rows)
    recurs = [bool((rows.iloc[:, n] == cell).any()) for n, cell in enumerate(first)]
    if any(roles_in([cell]) and not again for cell, again in zip(first, recurs, strict=True)):
        return False
    return sum(recurs) >= 2 and (recurs[0] or not share_labels(rows.iloc[:, 1:]).all()) and not _are_raters(rows)


def _are_raters(rows: pd.DataFrame) -> bool:
    """Return whether three columns are three workers' votes, or a task and two workers' votes."""
    head = rows.head(_ROWS_SAMPLED).set_axis(range(3), axis=1)
    if len(head) < _FEW_ROWS or not share_labels(head[[1, 2]]).all():
        return False
    if head[0].is_unique:
        return rows.iloc[:, 0].is_unique and head[1].nunique() > 1
    return bool(share_labels(head).all() and head.duplicated([0, 1]).mean() > 0.25)


def starts_with_votes(table: Table) -> bool:
    """Return whether a wide table's first row has values like the cells below, and cannot be names of columns."""
    if table.header_row is None or table.body.empty or roles_in(table.header[:1]) & {"task", "worker"}:
        return False
    (first, *rest), body = table.header, table.body.head(_ROWS_SAMPLED)
    names, cells = (
        [name for name in rest if name and not is_gap(name)],
        pd.Series(pd.unique(body.iloc[:, 1:].to_numpy().ravel())).dropna(),
    )
    numbers, is_label = as_numbers(pd.Series(names, dtype=str)), first in set(cells)
    are_numbers = numbers.notna().all() and as_numbers(cells).notna().mean() > 0.5
    if not names or not (are_numbers or set(names) <= set(cells)):
        return False
    if len(set(names)) < len(names) or first in names:
        return True
    if len(names) > 1 and (np.diff(numbers) == 1).all():  # Numbered columns.
        return False
    ids, shape = body.iloc[:, 0], re.sub("[0-9]+", "0", first)
    is_an_id = "0" in shape and ids.is_unique and (ids.str.replace("[0-9]+", "0", regex=True) == shape).all()
    return bool(is_an_id or (is_label and "" in rest))


def numbered(table: Table) -> Table:
    """Return a table with its first row as votes, and numbers for its columns, after any of ids."""
    if table.header_row is None:
        raise DataError(f"{table.source} has names for its columns; leave out layout (--layout).")
    names = [str(number) for number in range(1, len(table.header) + 1)]
    rows = table.without_header(names).rows
    first = rows.iloc[:, 0]
    has_ids = first.is_unique and (len(rows) > _FEW_ROWS or not share_labels(rows).iloc[0])
    notice = f"{table.name} has no header; numbered its columns from 1{', after that of the ids' * has_ids}."
    return table.without_header(["", *names[:-1]] if has_ids else names).noting(notice)
