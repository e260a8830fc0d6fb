"""What is known about tasks or workers, in tidy tables: a row for each id, and columns of floats or text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids, numerals
from bayescrowd.core.columns import as_names, columns_like, columns_named, folded
from bayescrowd.core.known import zeros_hint
from bayescrowd.support.errors import DataError, listing, note, plural, show

_MOSTLY = 0.9  # A column with this share of numbers is one of numbers.
_OLDEST = 120


def added(earlier: pd.DataFrame | None, table: Any, known: pd.Index, notices: list[str]) -> pd.DataFrame:
    """Return an earlier table together with a user's, whose ids are noted if they and the ``known`` ones differ."""
    table = tidy(table, str(known.name), known, notices)
    _refuse_strangers(table, known, earlier)
    whole: Any = merged([earlier, table])
    note_mismatches(whole, known, notices)
    return whole


def tidy(table: Any, role: str, known: pd.Index, notices: list[str]) -> pd.DataFrame:
    """Return a user's table by task or by worker. The ``known`` ids help to find its own."""
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if not isinstance(table, pd.DataFrame):
        raise DataError(
            f"the {role} table must be a DataFrame with a row for each {role}, not a {type(table).__name__}; "
            f"for a file, use read_votes({role}_table=...)."
        )
    table = _by_id(table.set_axis(_names(table.columns, role), axis=1), role, known)
    columns = [column for name in table for column in _plain(table[name], notices)]
    if not columns or not len(table):
        raise DataError(f"the {role} table has nothing but ids, or no rows; fill in what is known of each {role}.")
    table = pd.concat(columns, axis=1)
    table = table.set_axis(_names(table.columns, role), axis=1)
    if table.index.has_duplicates:
        table = table[~table.reset_index(names="").duplicated().to_numpy()]
    if table.index.has_duplicates:
        clashing = table.index[table.index.duplicated()].unique()
        raise DataError(f"the {role} table has different rows for {listing(clashing, 3)}; keep one for each {role}.")
    return table


def merged(tables: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
    """Return the rows and columns of several tidy tables together. A later value replaces an earlier one."""
    whole = None
    for table in (table for table in tables if table is not None):
        if whole is None or whole is table:
            whole = table
            continue
        index = ids.as_index([*whole.index, *table.index[ids.locate(table.index, whole.index) < 0]])
        old, new = (rows_for(each, index.rename(table.index.name)) for each in (whole, table))
        for name in old.columns.intersection(new.columns):
            earlier, later = old[name], new.pop(name)
            if earlier.dtype == later.dtype or later.isna().all():
                old[name] = later.astype(earlier.dtype).fillna(earlier)
            else:  # A few rows cannot tell the type of their column.
                both = as_levels(later).fillna(as_levels(earlier))
                old[name] = typed(both, []) if earlier.dtype == float else both
        whole = pd.concat([old, new], axis=1)
    return whole


def rows_for(table: pd.DataFrame | None, wanted: pd.Index) -> pd.DataFrame:
    """Return a row for each wanted id, which is all missing if the table lacks it."""
    if table is None:
        return pd.DataFrame(index=wanted)
    return table.reset_index(drop=True).reindex(ids.locate(wanted, table.index)).set_axis(wanted)


def chosen(table: pd.DataFrame | None, names: Any, option: str, role: str) -> list[str]:
    """Return the table's columns that an option names, or all of them for ``"all"``."""
    if table is None:
        raise DataError(
            f"{option} names columns of a {role} table, but the votes have none; add it with with_{role}s "
            f"(--{role}-table)."
        )
    if names == "all" and "all" not in table:
        return list(table.columns)
    found = {name: columns_named(table, name)[:1] or _entries_of(table, name) for name in as_names(names)}
    if absent := [name for name in found if not found[name]]:
        raise DataError(
            f"the {role} table has no column {listing(absent)} for {option}; it has {listing(table.columns, 12)}."
        )
    return list(dict.fromkeys(str(column) for columns in found.values() for column in columns))


def identifying(table: pd.DataFrame) -> list[str]:
    """Return the columns in which most values are one person's own, as names, staff numbers and birth dates are."""

    def is_personal(column: pd.Series) -> bool:
        values = column.dropna()
        if column.dtype == ids.TEXT:
            values = values[~values.str.lower().isin(numerals.NO_NUMBER)]
            if values.str.contains("@").any():
                return True
        elif (values.abs() <= _OLDEST).all() and (values == values.round(2)).all():
            return False
        return bool((~values.duplicated(keep=False)).mean() > 0.5)

    return [str(name) for name in table if is_personal(table[name])]


def as_levels(column: pd.Series) -> pd.Series:
    """Return a column as text."""
    return column if column.dtype == ids.TEXT else column.map(ids.as_text, na_action="ignore").astype(ids.TEXT)


def typed(column: pd.Series, notices: list[str], decimal_comma: bool = False) -> pd.Series:
    """Return a column of text as floats if it is one of numbers in one unit. Codes such as 007 are no numbers."""
    text = as_levels(column.astype(object)).str.strip()
    is_gap = text.fillna("").str.lower().isin(numerals.NO_NUMBER)
    numbers, units, doubts = numerals.parse(text, decimal_comma)
    are_codes = text.str.fullmatch("0[0-9]+").any() or units[numbers.notna() & (units != "")].nunique() > 1
    if are_codes or numbers.count() <= _MOSTLY * (~is_gap).sum():
        return one_spelling(text.mask(text == ""))
    for doubt in doubts:
        note(notices, doubt)
    if len(strays := text[numbers.isna() & ~is_gap]):
        cells = f"{plural(len(strays), 'cell')} of {show(column.name)}"
        note(notices, f"Took {cells} for missing, since the rest are numbers: {listing(strays.unique(), 3)}.")
    return _finite(numbers, notices)


def _entries_of(table: pd.DataFrame, name: str) -> list[Any]:
    """Return the columns that a vector of this name became."""
    return [column for column in table if re.fullmatch(rf"{re.escape(name)}_[0-9]+", str(column))]


def _refuse_strangers(table: pd.DataFrame, known: pd.Index, earlier: pd.DataFrame | None) -> None:
    if earlier is None and (ids.locate(table.index, known) < 0).all():
        raise DataError(
            f"no {known.name} of the {known.name} table ({listing(table.index, 3)}) is among the votes' "
            f"({listing(known, 3)}); use the same ids in both, in the index or in a column {known.name!r}."
            + zeros_hint(table.index, known)
        )


def note_mismatches(table: pd.DataFrame, known: pd.Index, notices: list[str]) -> None:
    """Count and name the ids that only the table has, and warn of those that only the votes have."""
    role, strangers = str(known.name), table.index[ids.locate(table.index, known) < 0]
    notices[:] = [notice for notice in notices if not notice.startswith(f"The {role} table ")]
    if len(strangers):
        notices.append(f"The {role} table has {plural(len(strangers), role)} without votes: {listing(strangers, 3)}.")
    if len(absent := known[(ids.locate(known, table.index) < 0) & ~known.isin([ids.UNKNOWN])]):
        note(
            notices,
            f"The {role} table lacks {plural(len(absent), role)} of the votes, whose values count as missing: "
            f"{listing(absent, 3)}.{zeros_hint(strangers, absent)}",
        )


def _names(columns: pd.Index, role: str) -> pd.Index:
    if (names := pd.Index(list(map(str, columns)))).has_duplicates:
        twice = listing(names[names.duplicated()].unique())
        raise DataError(f"the {role} table has several columns {twice}; give each its own name.")
    return names


def _by_id(table: pd.DataFrame, role: str, known: pd.Index) -> pd.DataFrame:
    """Return the table indexed by its ids: a column with a usual name or the index, whichever finds more of them."""
    index = table.index
    if isinstance(index, pd.MultiIndex) and not isinstance(known[0], tuple):
        index = pd.Index(ids.join_columns(index.to_frame(index=False)))
    choices = {name: pd.Index(table[name]) for name in columns_like(table, role) if folded(index.name) != role}
    # Unnamed whole numbers are row numbers, also once the rows have been sorted, filtered or stacked.
    is_numbered = index.name is None and pd.api.types.is_integer_dtype(index)
    if not (choices and is_numbered):
        choices = {None: index.to_flat_index()} | choices

    def n_found(values: pd.Index) -> int:
        return int((ids.locate(ids.as_index(values.dropna()), known) >= 0).sum())

    name = max(choices, key=lambda name: (n_found(choices[name]), name is not None))
    for other in table.select_dtypes(["integer", "string"]) if name is None and is_numbered else ():
        values = pd.Index(table[other]).dropna()
        by_column, by_row = (ids.locate(ids.as_index(x), known) for x in (values, index[table[other].notna()]))
        differs = ((by_column >= 0) & (by_column != by_row)).any()
        if values.is_unique and differs and n_found(values) > max(_MOSTLY * n_found(index), 2):
            raise DataError(
                f"the {role} table has only row numbers as its index, and {role} ids in {show(other)}; call that "
                f"column {role!r}, or name the index so."
            )
    table, has_id = table.drop(columns=[] if name is None else name), choices[name].notna()
    if len(orphans := table.index[~has_id & table.notna().any(axis=1).to_numpy()]):
        raise DataError(f"row {show(orphans[0])} of the {role} table has no {role}; fill it in or remove the row.")
    return table[has_id].set_axis(ids.as_index(choices[name][has_id]).rename(role))


def _plain(column: pd.Series, notices: list[str]) -> Iterator[pd.Series]:
    """Yield a column as floats or as text. One that holds a vector in each cell becomes a column for each entry."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)
    if column.dtype.kind in "iuf":
        yield _finite(column.astype(float), notices)
    elif column.dtype == object and (filled := column.dropna()).map(pd.api.types.is_list_like).any():
        yield from (_finite(entry, notices) for _, entry in _entries(filled, column).items())
    elif isinstance(column.dtype, pd.CategoricalDtype):
        yield one_spelling(as_levels(column.astype(object)).str.strip())
    else:
        yield typed(column, notices)


def _entries(filled: pd.Series, column: pd.Series) -> pd.DataFrame:
    try:
        vectors = np.stack([np.asarray(cell, float).ravel() for cell in filled])
    except (TypeError, ValueError):
        raise DataError(
            f"the cells of {show(column.name)} must each hold one value, or else equally many numbers."
        ) from None
    values = np.full((len(column), vectors.shape[1]), np.nan)
    values[column.notna()] = vectors
    return pd.DataFrame(values, column.index).add_prefix(f"{column.name}_")


def _finite(numbers: pd.Series, notices: list[str]) -> pd.Series:
    if not (is_infinite := np.isinf(numbers)).any():
        return numbers
    note(notices, f"Took {plural(is_infinite.sum(), 'infinite value')} of {show(numbers.name)} for missing.")
    return numbers.mask(is_infinite)


def one_spelling(text: pd.Series) -> pd.Series:
    """Return categories that differ only in case under their commonest spelling."""
    spellings = text.value_counts().sort_index().sort_values(kind="stable").index
    return text.str.lower().map(dict(zip(spellings.str.lower(), spellings, strict=True))).astype(ids.TEXT)
