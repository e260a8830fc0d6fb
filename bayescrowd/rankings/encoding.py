"""Checking the rows of a table of comparisons, and numbering its ids."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import encode_ids, hashed
from bayescrowd.rankings import cells, tallies
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.columns import Picked, names_chances
from bayescrowd.rankings.number_columns import SCORES, WINS
from bayescrowd.rankings.usable import both_items, of_one_criterion, usable_rows, without_marks
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE, read_marks, read_outcomes, tie_words
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, listing, note, warn

# If one side wins this share of at least this many votes, the table lists its winners first, or last.
_ONE_SIDED, _ENOUGH_VOTES = 0.95, 10


def encode(table: Picked, choices: PairChoices) -> dict[str, Any]:
    """Return the fields of `Comparisons` for a table's usable rows, with a notice for each kind that is not."""
    rows, sided, notices = table.roles, "left" in table.roles, list(table.notices)
    if rows.empty:
        raise DataError("there are no comparisons: the table is empty. Give it at least two items and a winner.")
    chosen = of_one_criterion(rows, choices.question, notices)
    if sided and "tie" in rows and (tied := read_marks(rows["tie"])).any():
        rows = rows.assign(winner=rows["winner"].astype(object).mask(tied, "tie"))
    rows, p_left = _soft_preferences(rows, table.columns.get("winner"), choices) if sided else (rows, None)
    sides = ["left", "right"] if sided else ["winner", "loser"]
    rows = without_marks(_hashed_once(rows, sides), sides, choices.missing, notices)
    kept, counts = usable_rows(rows, chosen, sides, "count" in table.columns, notices)
    covariates = cells.covariates(table.others, notices)
    values = np.column_stack([np.empty((len(rows), 0)), *covariates.values()])
    texts, row = cells.text_columns(table.others, covariates), np.flatnonzero(kept)
    if not kept.all():
        rows, counts, values = rows[kept], counts[kept], values[kept]

    item_codes, items = encode_ids(both_items(rows, sides))
    left, right = item_codes.reshape(2, -1)
    (worker_codes, workers), (task_codes, tasks) = (_optional_ids(rows, role) for role in ("worker", "task"))
    why_no_sides = ""
    if WINS[0] in rows:
        tallies.note_mirrored(left, right, counts, notices)
        if not (table.has_places or tallies.has_both_orders(left, right)):
            why_no_sides = "Each pair of items has its wins in one order only, so the sides are taken to mean nothing."
        used, outcomes = counts.nonzero()
        counts = counts[used, outcomes]
        left, right, worker_codes, task_codes, values, row = (
            x[used] for x in (left, right, worker_codes, task_codes, values, row)
        )
    elif SCORES[0] in rows:
        outcomes = tallies.of_scores(rows[list(SCORES)], choices.winner_is == "lower")
    elif sided:
        outcomes = read_outcomes(rows["winner"], left, right, items, table.words, choices, notices)
    else:
        outcomes = np.where(read_marks(rows["tie"]), TIE, LEFT) if "tie" in rows else np.full(len(rows), LEFT)
        if suspects := tie_words(items):
            note(notices, f"Counted {listing(suspects)} as an item. Mark ties with true in a column 'tie' instead.")
    if sided and (why_no_sides := why_no_sides or arranged_by_winners(outcomes, counts)):
        notices.append(why_no_sides)
    return {
        "items": items.rename("item"),
        "workers": workers,
        "tasks": tasks,
        "covariates": ids.as_index(covariates).rename("covariate"),
        "sided": sided and not why_no_sides,
        "why_no_sides": why_no_sides,
        "left_codes": left,
        "right_codes": right,
        "outcome_codes": outcomes.astype(np.int32, copy=False),
        "worker_codes": worker_codes,
        "task_codes": task_codes,
        "counts": counts,
        "covariate_values": values,
        "p_left": None if p_left is None else p_left[row],
        "text_columns": {name: column[row] for name, column in texts.items()},
        "reading_notices": tuple(notices),
    }


def arranged_by_winners(outcomes: Codes, counts: Codes) -> str:
    """Return a notice if one side wins so often that the sides mean nothing, and warn if it ever loses."""
    wins = np.array([np.einsum("i,i", counts, outcomes == side) for side in (LEFT, RIGHT)])
    if wins.sum() < _ENOUGH_VOTES or wins.max() < _ONE_SIDED * wins.sum():
        return ""
    notice = (
        f"The {OUTCOMES[wins.argmax()]} item wins {wins.max():,.0f} of {wins.sum():,.0f} decided votes, so the table "
        "is taken to be arranged by its winners, and its sides to mean nothing."
    )
    if wins.min():
        warn(notice, DataWarning)
    return notice


def _soft_preferences(rows: pd.DataFrame, name: Any, choices: PairChoices) -> tuple[pd.DataFrame, Floats | None]:
    """Return the rows with the likelier side as the winner wherever there is a soft preference, and those."""
    if "winner" not in rows or not ("p_left" in rows or names_chances(name) or _are_chances(rows["winner"], choices)):
        return rows, None
    p_left = cells.probabilities(rows.get("p_left", rows["winner"]))
    hard: Any = rows["winner"].astype(object) if "p_left" in rows else None
    return rows.assign(winner=np.where(np.isnan(p_left), hard, np.where(p_left >= 0.5, "left", "right"))), p_left


def _are_chances(winner: pd.Series, choices: PairChoices) -> bool:
    """A column that the user named holds them if it has fractions, other than a tie's half."""
    numbers = None if choices.winner is None or choices.words else cells.as_numbers(winner)
    return numbers is not None and bool((numbers % 0.5 > 0).any())


def _hashed_once(rows: pd.DataFrame, sides: list[str]) -> pd.DataFrame:
    """Return the ids and winners as Categoricals, unless they are numbers. The two sides share their categories."""
    names = [name for name in rows.columns.intersection([*sides, "winner", "worker"]) if rows[name].dtype.kind == "O"]
    with ThreadPoolExecutor() as pool:  # Hashing text frees the GIL.
        columns = dict(zip(names, pool.map(hashed, [rows[name] for name in names]), strict=True))
    if set(sides) <= set(names):
        items = pd.Index(pd.concat([columns[side].categories.to_series() for side in sides]).drop_duplicates())
        columns |= {side: columns[side].set_categories(items, ordered=False) for side in sides}
    return rows.assign(**columns)


def _optional_ids(rows: pd.DataFrame, role: str) -> tuple[Codes, pd.Index]:
    codes, distinct = encode_ids(rows[role]) if role in rows else (np.zeros(len(rows), np.int32), ids.as_index([]))
    return codes, distinct.rename(role)
