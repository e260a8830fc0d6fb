"""Counts, scores and covariates from a table's cells, and the marks that stand for no value."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayescrowd.core import ids, numerals
from bayescrowd.core.encoding import check_total, first_row, is_blank
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, listing, show

NO_VALUE = ("NA", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_NUMBER = (*NO_VALUE, "", "N/A", "n/a", "NaN", "nan", "null", "NULL", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".")

_TRUTH_VALUES = dict.fromkeys(("True", "true", "TRUE"), "1") | dict.fromkeys(("False", "false", "FALSE"), "0")
_THOUSANDS = r"[1-9][0-9]{0,2}\.[0-9]{3}"
_SAMPLE, _LONGEST_CATEGORY = 100, 80


def as_numbers(column: pd.Series) -> Floats | None:
    """Return a column as numbers, with NaN for no value, or None if it holds anything else."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    try:
        for cells in (column.iloc[:_SAMPLE], column):  # Most text shows itself at once.
            text = cells.astype(ids.TEXT)
            numbers = text.mask(text.isin(NO_NUMBER)).replace(_TRUTH_VALUES).astype(float)
    except ValueError:
        return None
    return np.asarray(numbers, np.float64)


def covariates(others: pd.DataFrame, notices: list[str]) -> dict[str, Floats]:
    """Return the columns that hold only numbers or truth values."""
    found = {str(name): numbers for name, column in others.items() if (numbers := as_numbers(column)) is not None}
    for name, numbers in found.items():
        if len(marks := others[name][np.isnan(numbers)].dropna().unique()):
            notices.append(f"Read {listing(list(marks))} in column {show(name)} as no value.")
    return found


def text_columns(others: pd.DataFrame, numeric: Collection[str]) -> dict[str, pd.Categorical]:
    """Return the other columns whose cells are short enough to be categories."""

    def is_short(column: pd.Series) -> bool:
        cells = column.iloc[:_SAMPLE].dropna()
        return all(isinstance(cell, str) and len(cell) <= _LONGEST_CATEGORY for cell in cells)

    return {
        str(name): ids.as_categorical((text := column.astype(ids.TEXT).str.strip()).mask(text == ""))
        for name, column in others.items()
        if str(name) not in numeric and is_short(column)
    }


def probabilities(column: pd.Series) -> Floats:
    """Return soft preferences, with NaN for none."""
    numbers, units, _ = numerals.parse(column) if column.dtype.kind == "O" else (column.astype(float), "", None)
    shares = np.where(units == "%", numbers / 100, np.where(units == "", numbers, np.inf))
    if (bad := ~((shares >= 0) & (shares <= 1)) & ~is_blank(column) & ~column.isin(NO_NUMBER).to_numpy()).any():
        raise DataError(
            f"the chance that the left item wins must be from 0 to 1, not {show(column.iloc[bad.argmax()])} "
            f"({first_row(column, bad)}); divide percentages by 100, or name a column of winners (--winner)."
        )
    return shares


def scores(column: pd.Series) -> Floats:
    numbers = _parsed(column)
    if (bad := ~np.isfinite(numbers)).any():
        raise DataError(
            f"a score must be a number, not {show(column.iloc[bad.argmax()])} ({first_row(column, bad)}); correct it, "
            "or name it in missing= (--missing) if it means that there was no game."
        )
    return numbers


def counts(column: pd.Series, remedy: str = "") -> Codes:
    """Return a column of counts, refusing anything else. ``remedy`` is for a column that is no count."""
    numbers = _parsed(column)
    bad, cause = ~((numbers >= 0) & (numbers == np.round(numbers))), "correct it."
    if bad.any() and numbers[bad.argmax()] > 0:
        cause = "give whole numbers of wins and of ties, or the left item's chance in a column 'p_left'."
    if column.dtype.kind == "O" and (text := pd.Series(column.unique(), dtype=ids.TEXT)).str.contains(r"\.").any():
        # Among whole numbers, 1.000 is a thousand to some and one to others.
        grouped = text[text.str.fullmatch(_THOUSANDS)]
        if len(grouped) and not text.str.contains(r"\.[0-9]{3}$").all():
            bad, cause = column.isin(grouped).to_numpy(), "write it without a separator of thousands or decimals."
    if bad.any():
        raise DataError(
            f"the count must be a whole number of votes, not {show(column.iloc[bad.argmax()])} "
            f"({first_row(column, bad)}); {cause}{remedy}"
        )
    check_total(numbers.sum())
    return numbers.astype(np.int64)


def _parsed(column: pd.Series) -> Floats:
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(column.astype(ids.TEXT))
    numbers = pd.to_numeric(pd.Series(distinct).replace(_TRUTH_VALUES), errors="coerce")
    return np.append(numbers.to_numpy(float, na_value=np.nan), np.nan)[codes]
