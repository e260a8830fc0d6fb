"""Checking the rows of a table, and numbering its labels."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, DataWarning, check_choice, listing, note, plural, show, warn

Repeats = Literal["all", "first", "last"]

MOST_CLASSES, _FEW_CLASSES = 2000, 50
MOST_VOTES = 10**15  # Floats count this far exactly.


def usable_rows(rows: pd.DataFrame, repeats: Repeats) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that are votes, and a notice for each kind of row that is not."""
    check_choice("repeats", repeats, ("all", "first", "last"))
    notices: list[str] = []
    rows = rows.assign(**{role: hashed(rows[role]) for role in ("task", "worker") if rows[role].dtype == object})
    blank = is_blank(rows["label"])
    if blank.all():
        raise DataError("there are no votes: every label is empty. Check that the right column is the label.")
    if blank.any():
        note(notices, f"Set aside {plural(blank.sum(), 'row')} without a label ({first_row(rows, blank)}).")
        rows = rows[~blank]
    require_filled(rows, ("task", "worker"), "label")
    if "count" in rows:
        rows = rows.assign(count=whole_numbers(rows["count"]))
        if (is_zero := (rows["count"] == 0).to_numpy()).all():
            raise DataError("there are no votes: every count is 0. Check that the right column is the count.")
        if is_zero.any():
            notices.append(f"Set aside {plural(is_zero.sum(), 'row')} with a count of 0 ({first_row(rows, is_zero)}).")
            rows = rows[~is_zero]
    return (rows if repeats == "all" else _without_repeats(rows, repeats, notices)), notices


def _without_repeats(rows: pd.DataFrame, kept: Literal["first", "last"], notices: list[str]) -> pd.DataFrame:
    counts = rows["count"].to_numpy() if "count" in rows else np.ones(len(rows), np.int64)
    left = np.where(rows["worker"].isin([ids.UNKNOWN]), counts, ~rows.duplicated(["task", "worker"], keep=kept))
    if not (n_repeats := (counts - left).sum()):
        return rows
    notices.append(f"Set aside {plural(n_repeats, 'repeated vote')}, keeping each {kept} one.")
    return rows.assign(count=left)[left > 0]


def whole_numbers(column: pd.Series) -> Codes:
    """Return a column of counts, refusing anything else."""
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~((numbers >= 0) & (numbers == np.round(numbers)))).any():
        cell = "empty" if pd.isna(cell := column.iloc[bad.argmax()]) else show(cell)
        raise DataError(
            f"the count must be a whole number, not {cell} ({first_row(column, bad)}); "
            "correct it, or rename the column if it is not a count."
        )
    if column.dtype.kind == "O" and (is_grouped := column.astype(str).str.fullmatch(r"[1-9][0-9]{0,2}\.000")).any():
        raise DataError(
            f"the count {show(column[is_grouped].iloc[0])} ({first_row(column, is_grouped.to_numpy())}) may or may not "
            "be in thousands; write it without a separator of thousands or decimals."
        )
    check_total(numbers.sum())
    return numbers.astype(np.int64)


def check_total(n_votes: float) -> None:
    if n_votes > MOST_VOTES:
        raise DataError(
            f"the counts come to {n_votes:.3g} votes, and the limit is {MOST_VOTES:.0e}; check that the right column "
            "is the count."
        )


def require_filled(rows: pd.DataFrame, roles: Iterable[str], answer: str) -> None:
    """Refuse rows that have their answer but lack another value."""
    for role in roles:
        if (blank := is_blank(rows[role])).any():
            what = f"{role} item" if role in ("left", "right") else role
            raise DataError(
                f"the {what} is missing in {plural(blank.sum(), 'row')} with a {answer} ({first_row(rows, blank)}); "
                f"fill in the {what}, or remove the row."
            )


def is_blank(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iufb":
        return column.isna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        blank, codes = is_blank(column.cat.categories.to_series(name=column.name)), column.cat.codes.to_numpy()
        return np.append(blank, True)[codes] if blank.any() else codes < 0
    if column.dtype == ids.TEXT:
        return ~((column.str.strip() if ids.may_have_spaces(column) else column) > "").to_numpy(bool)
    coded = hashed(column)
    return np.array([*(isinstance(x, str) and not x.strip() for x in coded.categories), True])[coded.codes]


def hashed(column: pd.Series) -> pd.Categorical:
    """Return a column as a Categorical, which is much faster to check and to number."""
    try:
        return ids.as_categorical(column)
    except TypeError as error:
        raise DataError(
            f"the {column.name} column holds lists or other containers; give one plain value per cell."
        ) from error


def first_row(rows: pd.DataFrame | pd.Series, marked: np.ndarray) -> str:
    where = rows.index[int(marked.argmax())]
    if rows.index.names == ["file", "row"]:
        return f"first at row {where[1]} of {Path(where[0]).name}"  # Notices are saved and shared, so no folder.
    return f"first at index {show(where)}"


def encode_ids(column: pd.Series) -> tuple[Codes, pd.Index]:
    """Return a code for each task or worker in a column, and the ids that the codes stand for."""
    codes, distinct = ids.encode(column)
    warn_of_mixed_types(distinct, column.name)
    return codes, distinct


def warn_of_mixed_types(distinct: pd.Index, role: object) -> None:
    if alike := ids.spelled_alike(distinct):
        warn(
            f"The {role} ids {listing(alike)} differ only in type and count as different; "
            "if they are the same, convert the column with astype(str).",
            DataWarning,
        )


def encode_labels(labels: pd.Series, order: Sequence[Any] | None) -> tuple[Codes, pd.Index, bool]:
    """Return a code for each label, the classes that the codes stand for, and whether those are ordered."""
    codes, used = ids.encode(labels)
    if alike := ids.spelled_alike(used):
        raise DataError(f"the labels {listing(alike)} differ only in type; convert them with astype(str).")
    if ids.is_numeric(used) and not np.isfinite(used).all():
        raise DataError("a label is infinite; give each class a finite number or a name.")

    if order is not None:
        classes, ordered = check_order(order), True
    elif isinstance(labels.dtype, pd.CategoricalDtype) and labels.dtype.ordered:
        classes, ordered = ids.as_index(labels.dtype.categories), True
    else:
        declared = isinstance(labels.dtype, pd.CategoricalDtype)
        classes = ids.encode(labels.cat.categories.to_series())[1] if declared else used
        ordered = ids.is_numeric(classes)

    positions = ids.locate(used, classes)
    if (positions < 0).any():
        raise DataError(
            f"the order ({listing(classes)}) leaves out {listing(used[positions < 0])}; "
            "list every label that the votes use."
        )
    return positions.astype(np.int32).take(codes), classes, ordered


def refuse_free_text(codes: Codes, classes: pd.Index) -> None:
    """Refuse labels that are too many, or too seldom shared, to be classes."""
    if len(classes) <= _FEW_CLASSES:
        return
    n_unique = int((np.bincount(codes) == 1).sum())
    if len(classes) > MOST_CLASSES or n_unique > len(codes) / 2:
        raise DataError(
            f"the labels look like free text or measurements, not classes: {plural(len(codes), 'vote')} have "
            f"{len(classes):,} different ones ({listing(classes, 3)}), of which {n_unique:,} occur once. Name the "
            "column of classes with label= (--label), or group the answers first. If they are classes, list them "
            "all with order= (--order), or pass a Categorical. For measurements use bc.estimate "
            "(bayescrowd estimate), and for sets of tags bc.tag (bayescrowd tag)."
        )


def check_order(order: Sequence[Any]) -> pd.Index:
    order = list(order) if isinstance(order, Iterator) else order
    if isinstance(order, str | set | frozenset) or not np.iterable(order) or any(isinstance(x, list) for x in order):
        raise DataError(f"order must be a list of the labels from lowest to highest, not {show(order)}.")
    classes = ids.as_index(order)
    if classes.hasnans:
        raise DataError("the order has an empty entry; list the labels from lowest to highest.")
    if classes.has_duplicates:
        raise DataError(f"the order repeats {listing(classes[classes.duplicated()])}; list each label once.")
    return classes
