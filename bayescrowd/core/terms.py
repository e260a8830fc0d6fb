"""Columns of a table as the terms of a regression."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import facts
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, listing, show

MISSING = ""  # The level of the rows that have no value.
_MOST_LEVELS = 1000
_FAR = 6.0  # In standard deviations. A slip in one cell must not decide a label.


class Term(NamedTuple):
    """A column's number if ``level`` is None, and otherwise whether it has that level; centred and scaled."""

    column: str
    level: str | None
    centre: float
    scale: float

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level or '(missing)'}"


Terms = tuple[Term, ...]


def check_column(option: str, name: Any) -> None:
    if name is not None and not isinstance(name, str):
        raise DataError(f"{option} must be the name of one column, not {show(name)}.")


def checked_columns(option: str, names: Any) -> str | tuple[str, ...] | None:
    """Return an option that names columns as a tuple, unless it is None or ``"all"``."""
    if names is None or (isinstance(names, str) and names == "all"):
        return names
    if not isinstance(names, str | list | tuple | range | pd.Index) or not len(names):
        raise DataError(f"{option} must be a list of column names or 'all', not {show(names)}.")
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def checked_terms(terms: Any) -> Terms | None:
    """Return terms that a saved fit holds as plain tuples."""
    return None if terms is None else tuple(Term(*term) for term in terms)


def terms_of(rows: pd.DataFrame, least: int = 1) -> Terms:
    """Return the terms of all columns. A constant gets none, and neither does a level in under ``least`` rows."""
    return tuple(term for _, column in rows.items() for term in _terms(column, least))


def names(terms: Terms, dim: str) -> pd.Index:
    return pd.Index([term.name for term in terms], name=dim, dtype=object)


def require_columns(terms: Terms, table: pd.DataFrame) -> list[str]:
    """Return the terms' columns, refusing a table that lacks any."""
    columns = list(dict.fromkeys(term.column for term in terms))
    if absent := [name for name in columns if name not in table]:
        raise DataError(f"the {table.index.name} table lacks {listing(absent)}, which the fit uses; add those columns.")
    return columns


def design(terms: Terms, table: pd.DataFrame | None, wanted: pd.Index) -> Floats:
    """Return the terms' values for the wanted ids. What is missing counts as average, and a new level as none."""
    values = np.zeros((len(terms), len(wanted)))
    if table is None:
        return values.T
    rows, levels = facts.rows_for(table[require_columns(terms, table)], wanted), dict[str, Any]()
    for row, (name, level, centre, scale) in zip(values, terms, strict=True):
        if level is None:
            row[:] = np.nan_to_num((_numbers(rows[name]) - centre) / scale).clip(-_FAR, _FAR)
            continue
        if name not in levels:
            levels[name] = facts.as_levels(rows[name]).fillna(MISSING).str.lower().to_numpy()
        row[:] = ((levels[name] == level.lower()) - centre) / scale
    return np.ascontiguousarray(values.T)


def contrasts(terms: Terms) -> dict[str, Floats]:
    """Return weights on the coefficients: for each number, and for each level against the commonest."""
    units, found = np.eye(len(terms)) / [term.scale if term.level is not None else 1 for term in terms], {}
    for n, term in enumerate(terms):
        rivals: Sequence[int] = [m for m, other in enumerate(terms) if other.column == term.column]
        usual = max((m for m in rivals if terms[m].level is not None), key=lambda m: terms[m].centre, default=n)
        if term.level is None:
            found[f"{term.column}, per sd"] = units[n]
        elif usual != n:
            found[f"{term.name} vs {terms[usual].level or '(missing)'}"] = units[n] - units[usual]
        elif sum(terms[m].level is not None for m in rivals) == 1:
            found[term.name] = units[n]
    return found


def _terms(column: pd.Series, least: int) -> Iterator[Term]:
    name = str(column.name)
    if column.dtype == float:
        known = (values := column.to_numpy())[~np.isnan(values)]
        if len(known) and known.min() < known.max():
            yield Term(name, None, float(known.mean()), float(known.std(ddof=1)))
        if least <= (n_missing := len(values) - len(known)) < len(values):
            yield Term(name, MISSING, n_missing / len(values), 1.0)
        return
    counts = column.fillna(MISSING).value_counts().sort_index().nlargest(_MOST_LEVELS).sort_index()
    for level, count in counts[(counts >= least) & (counts < len(column))].items():
        yield Term(name, str(level), count / len(column), 1.0)


def _numbers(column: pd.Series) -> Floats:
    if column.dtype != float and column.notna().any():
        raise DataError(
            f"the fit has numbers in {show(column.name)}, but the table has {listing(column.dropna().unique(), 3)}; "
            "correct that column."
        )
    return column.to_numpy(float, na_value=np.nan)
