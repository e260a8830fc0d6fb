"""Users' ids and labels: reading them from text, numbering them, and finding them again."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Codes

# Only spellings that an int64 gives back unchanged: 007 and +7 are not among them.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_WHOLE_DECIMAL = re.compile(r"(-?[0-9]+)\.0+")


def as_index(values: Iterable[Any]) -> pd.Index:
    """Return values under the plainest dtype that holds them exactly; whole floats become integers."""
    if not (isinstance(values, pd.Index | pd.Series) and isinstance(values.dtype, np.dtype)):
        values = pd.Index(list(values), dtype=object, tupleize_cols=False)
    index = pd.Index(values.to_numpy(), dtype=values.dtype, tupleize_cols=False).infer_objects()
    if index.dtype.kind == "f":
        floats = index.to_numpy()
        if (np.abs(floats) < 2**53).all() and (floats == np.round(floats)).all():
            return index.astype(np.int64)
    return index.astype(np.int64) if index.dtype.kind == "i" else index


def as_text(value: object) -> str:
    """Return the spelling under which 7, 7.0, "7" and "7.0" are one, and "007" another."""
    text = str(value)
    whole = _WHOLE_DECIMAL.fullmatch(text)
    return whole[1] if whole else text


def is_numeric(index: pd.Index) -> bool:
    """Return whether an index holds numbers, which truth values are not."""
    return index.dtype.kind in "iuf"


def encode(values: pd.Series) -> tuple[Codes, pd.Index]:
    """Return each value's position among the sorted distinct values, and those values.

    Sorting makes the numbering, and so every result, independent of the order of the rows.
    """
    codes, found = pd.factorize(values)
    distinct = as_index(found)
    try:
        order = distinct.argsort()
    except TypeError:  # Numbers and text have no order in common.
        order = np.array([f"{type(value).__name__} {value}" for value in distinct]).argsort()
    return order.argsort().astype(np.int32)[codes], distinct[order]


def locate(wanted: pd.Index, known: pd.Index) -> Codes:
    """Return the position of each wanted value among the known ones, or -1.

    A value that is not there as it stands is looked up by its spelling, since two sources may type one
    id differently. A spelling that fits several known values finds none.
    """
    positions = known.get_indexer(wanted)
    missing = np.flatnonzero(positions < 0)
    if len(missing):
        spellings = pd.Series([as_text(value) for value in known]).drop_duplicates(keep=False)
        by_text = dict(zip(spellings, spellings.index, strict=True))
        positions[missing] = [by_text.get(as_text(value), -1) for value in wanted[missing]]
    return positions


def spelled_alike(index: pd.Index) -> list[Any]:
    """Return distinct values that print the same, such as 1 and "1"."""
    if index.dtype != object:
        return []
    return list(index[index.map(str).duplicated(keep=False)])


def look_alike(index: pd.Index) -> list[Any]:
    """Return values that differ only in case, surrounding spaces or Unicode form."""
    folded = pd.Index([unicodedata.normalize("NFKC", str(value)).casefold().strip() for value in index])
    return list(index[folded.duplicated(keep=False)])


def join_columns(columns: pd.DataFrame) -> pd.Series:
    """Return one id a row: a single column as it is, several joined by ``|`` (escaped inside a part)."""
    if columns.shape[1] == 1:
        return columns.iloc[:, 0]

    def spell(part: object) -> str:
        text = part if isinstance(part, str) else as_text(part)
        return text.replace("\\", "\\\\").replace("|", "\\|")

    joined = ["|".join(map(spell, row)) for row in columns.itertuples(index=False)]
    return pd.Series(joined, index=columns.index, dtype=object).mask(columns.isna().any(axis=1))


def parse_ids(text: pd.Series) -> pd.Series:
    """Return a column of text as integers if every cell survives the round trip, and as typed otherwise."""
    if all(_PLAIN_INTEGER.fullmatch(cell) for cell in text.dropna().unique()):
        return text.astype("Int64")
    return text


def parse_labels(text: pd.Series) -> pd.Series:
    """Return a column of text as numbers if every cell is one (3 and 3.0 alike), and as typed otherwise."""
    cells = text.dropna().unique()
    if not all(_PLAIN_NUMBER.fullmatch(cell) for cell in cells):
        return text
    numbers = {cell: float(cell) for cell in cells}
    fractions = [number for number in numbers.values() if not number.is_integer()]
    # 1.1 and 1.10 side by side are codes, such as section numbers.
    return text if len(set(fractions)) < len(fractions) else text.map(numbers)


def as_coordinate(index: pd.Index) -> np.ndarray:
    """Return ids as an array that netCDF, PyMC and nutpie all accept: numbers, or else text."""
    if index.dtype.kind in "iufb":
        return index.to_numpy()
    spell = repr if spelled_alike(index) else str
    return np.array([spell(value) for value in index], dtype=object)
