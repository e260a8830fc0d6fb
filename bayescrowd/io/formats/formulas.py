"""Keeping text in CSV from running as a spreadsheet's formula, and undoing that."""

import pandas as pd

# A spreadsheet runs a cell that starts with = + - or @, so such text is written behind an apostrophe.
# Text that already starts that way gains one more, which keeps the round trip exact.
_RUNS = r"'*\s*[=+\-@\t\r]"
_NUMBER = r"[+-]?[0-9]+(\.[0-9]+)?"


def runs(column: pd.Series) -> pd.Series:
    """Return which cells of a column of text need an apostrophe."""
    return column.str.match(_RUNS, na=False) & ~column.str.fullmatch(_NUMBER, na=False)


def guarded(column: pd.Series) -> pd.Series:
    return column.mask(runs(column), "'" + column)


def unguarded(column: pd.Series) -> pd.Series:
    if not column.str.startswith("'").any():
        return column
    marked = column.str.match(f"'{_RUNS}", na=False)
    return column.mask(marked, column.str.slice(1))
