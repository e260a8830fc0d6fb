"""Columns and cells as exports have them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from bayescrowd.core.columns import columns_named
from bayescrowd.core.ids import TEXT
from bayescrowd.support.errors import DataError, show

NONE = "none"  # The label of an answer that ticks none of the options, where it may tick any number.


def with_prefix(rows: pd.DataFrame, prefix: str) -> dict[str, str]:
    """Return the columns whose names start with a prefix in any case, by the rest of their names."""
    return {name[len(prefix) :]: name for name in rows.columns if name.lower().startswith(prefix.lower())}


def has(rows: pd.DataFrame, *names: str) -> bool:
    return all(columns_named(rows, name) for name in names)


def first_of(rows: pd.DataFrame, *names: str) -> pd.Series:
    """Return each row's value in the first of some optional columns that has one."""
    values = pd.Series(index=rows.index, dtype=TEXT)
    for name in names:
        if found := columns_named(rows, name):
            values = values.where(values.notna(), rows[found].iloc[:, 0].array)
    return values


def is_true(column: pd.Series) -> pd.Series:
    return column.str.lower().isin(("true", "1"))


def combination(options: Iterable[Any]) -> str | None:
    """Return the options that a worker ticked as one label."""
    return "|".join(sorted({str(option).strip() for option in options})) or None


def spans_refused(source: str, sign: object) -> DataError:
    return DataError(
        f"{source} holds spans or regions ({show(sign)}), not one label per task; "
        "give each span a row of its own, with the columns task, worker and label."
    )
