"""Finding the columns of a table of comparisons."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core.columns import USUAL_NAMES, Column, columns_named, folded, pick, task_columns
from bayescrowd.core.ids import join_columns
from bayescrowd.rankings.winners import read_marks
from bayescrowd.support.errors import DataError, listing, show

# The first name that a table has wins.
ROLES = {
    "left": ("left", "model_a", "item_a", "left_item", "a", "home"),
    "right": ("right", "model_b", "item_b", "right_item", "b", "away"),
    "winner": ("winner", "label", "choice", "preference", "outcome", "result"),
    "loser": ("loser",),
    "worker": (*USUAL_NAMES["worker"], "user", "user_id"),
    "task": ("task", "task_id", "prompt_id", "question_id", "prompt", "question"),
    "count": ("count",),
    "tie": ("tie", "is_tie", "tied", "draw", "is_draw"),
}
OPTIONAL = ("worker", "task", "count")
_ONE_HOT = {"winnermodela": "left", "winnermodelb": "right", "winnertie": "tie"}
_NOUNS = {"left": "left item", "right": "right item", "tie": "mark of a tie"}


class Picked(NamedTuple):
    """A table, sorted into the columns that have a role and the rest."""

    roles: pd.DataFrame  # Under the roles' names: left, right and winner, or winner and loser, and any others.
    others: pd.DataFrame
    words: dict[str, str]  # Further words for the outcomes, which the item columns' own names suggest.
    notices: list[str]
    columns: dict[str, Any]  # The table's own name for each role.


def pick_comparisons(frame: pd.DataFrame, named: Mapping[str, Any], source: str) -> Picked:
    """Return the columns that the user named for each role, or else those with a usual name. False means none."""
    if named.get("winner") is None:
        frame = _with_one_winner(frame, source)
    unwanted = [role for role in OPTIONAL if named.get(role) is False]
    taken = [column for role, name in named.items() if role not in unwanted for column in task_columns(name)]
    found = {role: _usual(frame, role, taken) if named.get(role) is None else named[role] for role in ROLES}
    found |= dict.fromkeys(unwanted)
    n_sides = sum(found[side] is not None for side in ("left", "right"))
    if named.get("loser") is not None or (found["loser"] is not None and n_sides < 2):
        required, unused = ["winner", "loser"], ["left", "right"]
    elif n_sides:
        required, unused = ["left", "right", "winner"], ["loser"]
    else:
        raise DataError(
            f"{source} has neither the columns 'left', 'right' and 'winner' nor 'winner' and 'loser' (found "
            f"{listing(frame.columns, most=20)}); rename them, or name them with left=, right= and winner= "
            "(--left, --right and --winner on the command line)."
        )
    found = {
        role: role if name is None else name
        for role, name in found.items()
        if role in required or (name is not None and role not in unused)
    }
    parts = {
        role: [pick(frame, role, column, source) for column in (task_columns(name) if role == "task" else [name])]
        for role, name in found.items()
    }
    used = pd.Index([column.name for columns in parts.values() for column in columns], tupleize_cols=False)
    if used.has_duplicates:
        raise DataError(f"column {show(used[used.duplicated()][0])} of {source} would play two roles; name another.")
    others = frame.loc[:, ~frame.columns.isin([*used, *ROLES, ""]) & ~frame.columns.duplicated(keep=False)]
    return Picked(
        pd.DataFrame({role: join_columns(pd.concat(columns, axis=1)) for role, columns in parts.items()}),
        others.rename(columns=str),
        _words({side: str(found[side]).strip().casefold() for side in ("left", "right") if side in found}),
        [
            f"Read column {show(name)} of {source} as the {_NOUNS.get(role, role)}."
            for role, name in found.items()
            if named.get(role) is None and str(name).casefold() != role
        ],
        found,
    )


def pick_side(frame: pd.DataFrame, side: str) -> pd.Series:
    """Return the column of the left or of the right items."""
    if (name := _usual(frame, side, [])) is None:
        raise DataError(f"the table has no column {side!r} (found {listing(frame.columns, most=20)}); rename one.")
    return pick(frame, side, name, "the table")


def _with_one_winner(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return a table in which marks under ``winner_model_a``, ``winner_model_b`` and ``winner_tie`` are one column."""
    marks = {_ONE_HOT[folded(name)]: name for name in frame.columns if folded(name) in _ONE_HOT}
    if not {"left", "right"} <= marks.keys() or columns_named(frame, "winner"):
        return frame
    ticks = np.column_stack([read_marks(pick(frame, "winner", name, source)) for name in marks.values()])
    if (several := ticks.sum(axis=1) > 1).any():
        raise DataError(f"row {frame.index[int(several.argmax())]} of {source} marks several winners; keep one a row.")
    winner = pd.Series(np.array(list(marks))[ticks.argmax(axis=1)], frame.index).where(ticks.any(axis=1))
    return frame.drop(columns=list(marks.values())).assign(winner=winner.array)


def _words(names: dict[str, str]) -> dict[str, str]:
    """Return the outcome that each side's column name, and the letter that it is known by, stands for."""
    words = {name: side for side, name in names.items()}
    if words.keys() == {"home", "away"}:
        return words | {"h": words["home"], "a": words["away"], "d": "tie"}
    return words | {name[-1]: side for side, name in names.items() if name.endswith(("_a", "_b", " a", " b"))}


def _usual(frame: pd.DataFrame, role: str, taken: list[Column]) -> Column | None:
    free = {folded(column): column for column in frame.columns if column not in taken}
    return next((free[name] for name in map(folded, ROLES[role]) if name in free), None)
