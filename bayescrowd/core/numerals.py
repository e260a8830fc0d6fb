"""Numbers as people write them: with a decimal comma, marks of thousands, a currency, a unit or a percent sign."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.errors import show

NO_NUMBER = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "--", ".", "?")

_PARTS = (
    r"^(?P<sign>[-+]?)\s*(?P<currency>[$€£¥₹]?)\s*(?P<second_sign>-?)(?P<digits>[0-9.,](?:[0-9.,]|[\s'’][0-9]{3})*)"  # noqa: RUF001
    r"(?P<exponent>[eE][-+]?[0-9]+)?\s*(?P<unit>(?:[%°$€£¥₹]|[^\W\d_])[^\s\d]{0,11})?$"
)
_WITH_POINT = r"(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]*)?"
_WITH_COMMA = r"(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?"


class Numerals(NamedTuple):
    numbers: pd.Series  # NaN where a cell spells none.
    units: pd.Series  # Empty where a number has none.
    doubts: list[str]


def parse(column: pd.Series, decimal_comma: bool = False) -> Numerals:
    """Return the numbers that cells of text spell. ``decimal_comma`` says that the file's separator suggests one.

    Each cell is read by itself, except that one such as ``1,250`` follows the decimal mark that the others show.
    """
    codes, cells = pd.factorize(column.astype(ids.TEXT).str.strip().str.replace("\N{MINUS SIGN}", "-"))
    parts = pd.Series(cells, dtype=object).str.extract(_PARTS).fillna("")
    digits = parts["digits"].str.replace(r"[\s'’]", "", regex=True)  # noqa: RUF001
    pointed, commad = (digits.str.fullmatch(form).astype(bool) for form in (_WITH_POINT, _WITH_COMMA))
    shows_point, shows_comma = (pointed & ~commad).any(), (commad & ~pointed).any()
    has_comma, has_point = (pointed & commad & digits.str.contains(mark, regex=False) for mark in ",.")
    is_comma, doubts = bool(shows_comma and not shows_point), []
    if not (shows_point or shows_comma):
        is_money = (parts["currency"] + parts["unit"]).str.contains("[$€£¥₹]").any()  # It has no third decimal.
        is_comma = (decimal_comma and not has_point[digits != ""].all()) or bool(is_money and has_point.any())
        if decimal_comma and not is_comma and has_point.any():
            doubts.append(f"Read {show(cells[has_point][0])} in {show(column.name)} with a decimal point.")
    if len(grouped := cells[has_point if is_comma else has_comma]) and shows_point == shows_comma:
        doubts.append(
            f"Read {show(grouped[0])} in {show(column.name)} with a thousands separator, and not a decimal mark."
        )
    by_comma = commad & (is_comma | ~pointed)
    plain = digits.str.replace(",", "").mask(by_comma, digits.str.replace(".", "").str.replace(",", "."))
    signs = (parts["sign"] + parts["second_sign"]).str.strip("+")
    numbers = pd.to_numeric((signs + plain + parts["exponent"]).where(pointed | commad), errors="coerce")
    units = (parts["currency"] + parts["unit"]).str.lower().str.rstrip(".")
    return Numerals(
        pd.Series(np.append(numbers.to_numpy(float, na_value=np.nan), np.nan)[codes], column.index, name=column.name),
        pd.Series(np.append(units.to_numpy(object), "")[codes], column.index),
        doubts,
    )
