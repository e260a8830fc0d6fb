"""Checking the rows of a table of comparisons, and numbering its ids."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import encode_ids, first_row, is_blank, require_filled
from bayescrowd.rankings.columns import OPTIONAL, Picked
from bayescrowd.rankings.winners import LEFT, OUTCOMES, TIE, WinnerIs, read_marks, read_outcomes, tie_words
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, listing, note, plural, show, warn

# If one side wins this share of at least this many votes, the table lists its winners first, or last.
_ONE_SIDED, _ENOUGH_VOTES = 0.95, 10
_MOST_VOTES = 2**53
_LIKE_COUNTS = ("n", "counts", "weight", "weights", "wins", "votes", "n_votes", "freq", "frequency")


def encode(table: Picked, winner_is: WinnerIs) -> dict[str, Any]:
    """Return the fields of `Comparisons` for a table's usable rows, with a notice for each kind that is not."""
    rows, sided, notices = table.roles, "left" in table.roles, list(table.notices)
    if rows.empty:
        raise DataError("there are no comparisons: the table is empty. Give it at least two items and a winner.")
    tied = read_marks(rows["tie"]) if "tie" in rows else np.zeros(len(rows), bool)
    if sided and tied.any():
        rows = rows.assign(winner=rows["winner"].astype(object).mask(tied, "tie"))
    sides = ["left", "right"] if sided else ["winner", "loser"]
    rows = _hashed_once(rows, sides)
    counts = _usable_counts(rows, sides, notices)
    if not (kept := counts > 0).all():
        rows, counts = rows[kept], counts[kept]

    item_codes, items = encode_ids(_stacked(rows, sides))
    left, right = item_codes.reshape(2, -1)
    if sided:
        outcomes = read_outcomes(rows["winner"], left, right, items, table.words, winner_is)
        sided = _sides_matter(outcomes, counts, notices)
    else:
        outcomes = np.where(tied[kept], TIE, LEFT)
        if suspects := tie_words(items):
            note(notices, f"Counted {listing(suspects)} as an item. Mark ties with true in a column 'tie' instead.")
    (worker_codes, workers), (task_codes, tasks) = (_optional_ids(rows, role) for role in ("worker", "task"))
    numbers = table.others.select_dtypes(["number", "bool"], exclude=["timedelta", "complex"])
    for name in () if "count" in rows else numbers.columns:
        if name.casefold() in _LIKE_COUNTS:
            note(notices, f"Each row is one vote. If column {show(name)} counts votes, name it with count= (--count).")
    return {
        "items": items.rename("item"),
        "workers": workers,
        "tasks": tasks,
        "covariates": ids.as_index(numbers.columns).rename("covariate"),
        "sided": sided,
        "left_codes": left,
        "right_codes": right,
        "outcome_codes": outcomes.astype(np.int32, copy=False),
        "worker_codes": worker_codes,
        "task_codes": task_codes,
        "counts": counts,
        "covariate_values": numbers.to_numpy(float, na_value=np.nan)[kept],
        "reading_notices": tuple(notices),
    }


def _hashed_once(rows: pd.DataFrame, sides: list[str]) -> pd.DataFrame:
    """Return columns of text as Categoricals, which are much faster to check. The two sides share their categories."""
    names = [name for name in dict.fromkeys([*sides, "winner"]) if rows[name].dtype == ids.TEXT]
    if not set(sides) <= set(names):
        return rows
    with ThreadPoolExecutor(len(names)) as pool:  # Hashing frees the GIL.
        columns = dict(zip(names, pool.map(ids.as_categorical, [rows[name] for name in names]), strict=True))
    items = columns[sides[0]].categories.union(columns[sides[1]].categories)
    return rows.assign(**columns | {side: columns[side].set_categories(items) for side in sides})


def _usable_counts(rows: pd.DataFrame, sides: list[str], notices: list[str]) -> Codes:
    """Return the number of votes in each row, which is 0 for a row that is set aside."""
    kept = np.ones(len(rows), bool)

    def set_aside(marked: np.ndarray, reason: str) -> None:
        if (marked := marked & kept).any():
            notice = f"Set aside {plural(marked.sum(), 'row')} {reason} ({first_row(rows, marked)})."
            kept[marked] = False
            if not kept.any():
                raise DataError(f"there are no comparisons left. {notice} Check that the right columns are used.")
            note(notices, notice)

    set_aside(is_blank(rows["winner"]), "without a winner")
    require_filled(rows[kept], sides, "winner")
    for role in rows.columns.intersection(list(OPTIONAL)):
        try:
            require_filled(rows[kept], [role], "winner")
        except DataError as error:
            raise DataError(f"{error} To do without the column, pass {role}=False (--{role} '').") from None
    counts = np.ones(len(rows), np.int64)
    if "count" in rows:
        counts[kept] = _whole_numbers(rows["count"][kept])
    set_aside(counts == 0, "with a count of 0")
    same, items = np.zeros(len(rows), bool), _stacked(rows[kept], sides)
    codes = items.cat.codes.to_numpy() if isinstance(items.dtype, pd.CategoricalDtype) else pd.factorize(items)[0]
    same[kept] = np.equal(*codes.reshape(2, -1))
    set_aside(same, "comparing an item with itself")
    counts[~kept] = 0
    return counts


def _sides_matter(outcomes: Codes, counts: Codes, notices: list[str]) -> bool:
    wins = np.bincount(outcomes, counts, len(OUTCOMES))[:TIE]
    if wins.sum() < _ENOUGH_VOTES or wins.max() < _ONE_SIDED * wins.sum():
        return True
    notices.append(
        f"The {OUTCOMES[wins.argmax()]} item wins {wins.max():,.0f} of {wins.sum():,.0f} decided votes, so the table "
        "is taken to be arranged by its winners, and its sides to mean nothing."
    )
    if wins.min():
        warn(notices[-1], DataWarning)
    return False


def _stacked(rows: pd.DataFrame, sides: list[str]) -> pd.Series:
    return pd.concat([rows[side] for side in sides], ignore_index=True).rename("item")


def _optional_ids(rows: pd.DataFrame, role: str) -> tuple[Codes, pd.Index]:
    codes, distinct = encode_ids(rows[role]) if role in rows else (np.zeros(len(rows), np.int32), ids.as_index([]))
    return codes, distinct.rename(role)


def _whole_numbers(column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~((numbers >= 0) & (numbers < _MOST_VOTES) & (numbers == np.round(numbers)))).any():
        raise DataError(
            f"the count must be a whole number of votes, not {show(column.iloc[bad.argmax()])} "
            f"({first_row(column, bad)}); correct it, or rename the column if it is not a count."
        )
    return numbers
