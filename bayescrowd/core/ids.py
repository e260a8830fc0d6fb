"""Users' ids and labels: numbering them, and finding them again."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, show

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)

UNKNOWN = "(unknown)"  # In place of a worker's id, it makes each vote another person's.

_WHOLE_DECIMAL = re.compile(r"(-?[0-9]+)\.0+")


def as_index(values: Iterable[Any]) -> pd.Index:
    """Return values under the plainest dtype that holds them exactly; whole floats become integers."""
    if isinstance(values, pd.Index | pd.Series) and values.dtype == TEXT and len(values):
        return pd.Index(values.array)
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
    text = unicodedata.normalize("NFC", str(value))
    whole = _WHOLE_DECIMAL.fullmatch(text)
    return whole[1] if whole else text


def may_have_spaces(text: pd.Series) -> bool:
    """Return False if no cell of a column of text has a space of any kind. This is much faster than trimming."""
    # As signed bytes, every space is below 33, and so is all that is not ASCII.
    buffers = [chunk.buffers()[2] for chunk in pa.chunked_array(pa.array(text)).chunks]
    return any(np.frombuffer(buffer, np.int8).min() < 33 for buffer in buffers if buffer)


def is_numeric(index: pd.Index) -> bool:
    """Return whether an index holds numbers, which truth values are not."""
    return index.dtype.kind in "iuf"


def as_categorical(values: pd.Series) -> pd.Categorical:
    """Return a column as a Categorical. Arrow's own codes for text are half the size of those that pandas makes."""
    if isinstance(values.array, pd.Categorical):
        return values.array
    if isinstance(values.dtype, pd.StringDtype):
        coded = pa.chunked_array(pa.array(values.astype(TEXT))).dictionary_encode().combine_chunks()
        codes = (coded.indices.fill_null(-1) if coded.null_count else coded.indices).to_numpy()
        distinct = pd.Index(coded.dictionary, dtype=TEXT)
    else:
        codes, distinct = pd.factorize(values)
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def encode(values: pd.Series) -> tuple[Codes, pd.Index]:
    """Return each value's position among the sorted distinct values, and those values.

    Sorting makes the numbering, and so every result, independent of the order of the rows.
    """
    if values.dtype.kind == "i" and len(values):
        return encode_integers(values.to_numpy(np.int64))
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, is_used = values.cat.codes.to_numpy(np.intp), np.zeros(len(values.cat.categories), bool)
        is_used[codes] = True
        ranks = np.zeros(len(is_used), np.int32)
        ranks[is_used], distinct = encode(values.cat.categories[is_used].to_series())
        return ranks.take(codes), distinct
    codes, found = pd.factorize(values)
    distinct = as_index(found)
    try:
        order = distinct.argsort()
    except TypeError:  # Numbers and text have no order in common.
        order = np.array([f"{type(value).__name__} {value}" for value in distinct]).argsort()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), distinct[order]


def encode_integers(values: np.ndarray) -> tuple[Codes, pd.Index]:
    """Return each whole number's position among the sorted distinct ones, and those."""
    least, most = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if most - least > 2 * len(values):
        codes, distinct = pd.factorize(values, sort=True)
        return codes.astype(np.int32), pd.Index(distinct)
    # A table by value is several times faster than hashing.
    offsets, present = values - least if least else values, np.zeros(most - least + 1, bool)
    present[offsets] = True
    ranks = offsets.astype(np.int32) if present.all() else (present.cumsum(dtype=np.int32) - 1).take(offsets)
    return ranks, pd.Index(np.flatnonzero(present) + least)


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


def position(argument: str, value: object, known: pd.Index, noun: str) -> int:
    """Return the position of the id that an argument gives, refusing one that is not known."""
    found = int(locate(as_index([value]), known)[0]) if isinstance(value, Hashable) else -1
    if found < 0:
        raise DataError(f"{argument}{show(value)} is not {noun}; choose one of {listing(known)}.")
    return found


def number_rows(*columns: Codes) -> tuple[Codes, Codes]:
    """Return each row's position among the sorted distinct rows of some codes, and one example of each."""
    key, n_keys = columns[0].astype(np.int64), int(columns[0].max(initial=0)) + 1
    for column in columns[1:]:
        if (size := int(column.max(initial=0)) + 1) == 1:
            continue
        if n_keys * size >= 2**63:
            key, n_keys = np.unique(key, return_inverse=True)[1], len(key)
        key *= size
        key += column
        n_keys *= size
    if n_keys > 2 * len(key):  # Most rows are then distinct, and sorting them is faster than hashing.
        key, n_keys = np.unique(key, return_inverse=True)[1], len(key)
    example = np.full(n_keys, -1)
    example[key] = np.arange(len(key))
    return ((example >= 0).cumsum(dtype=np.int32) - 1).take(key), example[example >= 0]


def stack(columns: list[pd.Series]) -> pd.Series:
    """Return columns of ids end to end, as text if only some hold numbers."""
    if typed_differently([pd.Index(column) for column in columns]):
        columns = [column.map(as_text) for column in columns]
    return pd.concat(columns, ignore_index=True)


def typed_differently(indexes: list[pd.Index]) -> bool:
    """Return whether some hold numbers and others text, as two files with the same ids may."""
    return len({index.dtype.kind in "iufb" for index in indexes}) > 1


def spelled_alike(index: pd.Index) -> list[Any]:
    """Return distinct values that print the same, such as 1 and "1"."""
    if index.dtype != object:
        return []
    return list(index[index.map(str).duplicated(keep=False)])


def look_alike(index: pd.Index) -> list[Any]:
    """Return values that differ only in case, surrounding spaces, Unicode form, or a final full stop or ``.0``."""
    if index.dtype.kind != "O":
        return []
    text = pd.Series(index.astype(TEXT))
    plain = text.str.normalize("NFKC").str.strip() if may_have_spaces(text) else text
    return list(index[plain.str.lower().str.replace(r"\.0*$", "", regex=True).duplicated(keep=False).to_numpy()])


def join_columns(columns: pd.DataFrame) -> pd.Series:
    """Return one id a row: a single column as it is, several joined by ``|`` (escaped inside a part)."""
    if columns.shape[1] == 1:
        return columns.iloc[:, 0]

    parts = [
        (column if column.dtype == TEXT else column.astype(object).map(_as_part).astype(TEXT))
        .str.replace("\\", "\\\\")
        .str.replace("|", "\\|")
        for _, column in columns.items()
    ]
    return reduce(lambda joined, part: joined + "|" + part, parts).mask(columns.isna().any(axis=1)).rename(None)


def join_filled(columns: pd.DataFrame) -> pd.Series:
    """Return one id a row from columns of text, of which all but one may be empty."""
    return join_columns(columns.fillna("")).mask(columns.isna().all(axis=1).to_numpy())


def _as_part(value: object) -> str:
    return value if isinstance(value, str) else as_text(value)


def as_coordinate(index: pd.Index) -> np.ndarray:
    """Return ids as an array that netCDF, PyMC and nutpie all accept: numbers, or else text."""
    if index.dtype.kind in "iufb":
        return index.to_numpy()
    spell = repr if spelled_alike(index) else str
    return np.array([spell(value) for value in index], dtype=object)
