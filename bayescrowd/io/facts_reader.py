"""Files with a row for each task or worker, and columns of what is known of them."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bayescrowd.core import facts, ids, numerals
from bayescrowd.core.columns import Column, columns_like, columns_named
from bayescrowd.io import spelling
from bayescrowd.io.formats import open_file
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import DataError, listing, show
from bayescrowd.support.files import PathLike

_VECTOR = r'\[[-+0-9.eE,"\s]*\]'


def read_facts(
    path: PathLike, known: pd.Index, notices: list[str], named: Sequence[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """Return a file's rows by id. ``known`` are the votes' tasks or workers, and ``named`` their columns there."""
    file = open_file(path, named, encoding)
    sheets = [table for table in file.tables if str(known.name) in str(table.sheet).lower()]
    table, rows = replace(file, tables=sheets or file.tables).read(lambda table: _by_id(table, known, named))[0]
    table.report(notices)
    return pd.concat([_typed(column, table.decimal_comma, notices) for _, column in rows.items()], axis=1)


def _by_id(table: Table, known: pd.Index, named: Sequence[str]) -> tuple[Table, pd.DataFrame]:
    """The ids are in columns named as in the votes, in one with a usual name, or in the first, if any are found."""
    rows, role = table.rows, str(known.name)
    own = [column for name in named for column in columns_named(rows, name)[:1]]
    choices = [own] * (len(own) == len(named) > 0) + [[name] for name in columns_like(rows, role)]

    def n_found(columns: Sequence[Column]) -> int:
        return int((ids.locate(pd.Index(ids.join_filled(rows[list(columns)]).dropna().unique()), known) >= 0).sum())

    if rows.columns.has_duplicates:
        twice = listing(rows.columns[rows.columns.duplicated()].unique())
        raise DataError(f"{table.source} has several columns {twice}; give each its own name.")
    if not len(rows) or rows.shape[1] < 2:
        raise DataError(f"{table.source} must have a header, a column of {role} ids and at least one more, with rows.")
    if table.header_row is not None and ids.locate(pd.Index(table.header[:1]), known)[0] >= 0 and not choices:
        raise DataError(
            f"{table.source} starts with the {role} {show(table.header[0])}; give it a row of column names."
        )
    # A column without a name holds the row numbers that pandas and R write, unless the next has no ids either.
    firsts = table.header[1::-1] if not table.header[0] and rows[table.header[1]].is_unique else table.header[:1]
    if not choices and (firsts := [name for name in firsts if 2 * n_found([name]) > n_found(firsts[-1:])]):
        first = firsts[0]
        which = f"column {show(first)}" if first != table.header[0] else "the first column"
        choices, table = [[first]], table.noting(f"Read {which} of {table.name} as the {role}.")
    if not choices:
        raise DataError(
            f"cannot tell the {role} among the columns of {table.source} ({listing(table.header)}); call it {role!r}."
        )
    columns = max(choices, key=n_found)
    if (orphans := (found := ids.join_filled(rows[columns])).isna()).any():
        raise DataError(f"row {orphans.idxmax()} of {table.source} has no {role}; fill it in or remove the row.")
    index = ids.as_index(spelling.parse_ids(found) if ids.is_numeric(known) else found).rename(role)
    spelling.refuse_rounded(index)
    return table, rows.drop(columns=[*columns, ""], errors="ignore").set_axis(index)


def _typed(column: pd.Series, decimal_comma: bool, notices: list[str]) -> pd.Series:
    """Return a column as the vectors or the numbers that it spells, or else as text."""
    filled = column.mask(column.str.lower().isin(numerals.NO_NUMBER))
    if filled.count() and filled.dropna().str.fullmatch(_VECTOR).all():
        return filled.str.replace(r'[][,"]', " ", regex=True).astype(object).map(str.split, na_action="ignore")
    return facts.typed(column, notices, decimal_comma)
