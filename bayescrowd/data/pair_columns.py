"""Finding the columns of a table of comparisons."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.data.columns import USUAL_NAMES, Column, pick, task_columns
from bayescrowd.data.ids import join_columns
from bayescrowd.errors import DataError, listing, show

# The first name that a table has wins.
ROLES = {
    "left": ("left", "model_a", "item_a", "left_item", "a", "home"),
    "right": ("right", "model_b", "item_b", "right_item", "b", "away"),
    "winner": ("winner", "label", "choice", "preference", "outcome", "result"),
    "loser": ("loser",),
    "worker": (*USUAL_NAMES["worker"], "user", "user_id"),
    "task": ("task", "task_id", "prompt_id", "question_id", "prompt", "question"),
    "count": ("count", "n"),
}


class Picked(NamedTuple):
    """A table, sorted into the columns that have a role and the rest."""

    roles: pd.DataFrame  # Under the roles' names: left, right and winner, or winner and loser, and any others.
    others: pd.DataFrame
    sides: dict[str, str]  # The side that each of the two item columns' own names stands for.
    notices: list[str]


def pick_comparisons(frame: pd.DataFrame, named: Mapping[str, Any], source: str) -> Picked:
    """Return the columns that the user named for each role, or else those with a usual name."""
    taken = [column for name in named.values() for column in task_columns(name)]
    found = {role: _usual(frame, role, taken) if named.get(role) is None else named[role] for role in ROLES}
    has_sides = found["left"] is not None or found["right"] is not None
    if named.get("loser") is not None or (found["loser"] is not None and not has_sides):
        required, unused = ["winner", "loser"], ["left", "right"]
    elif has_sides:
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
    others = frame.loc[:, ~frame.columns.isin([*used, *ROLES]) & ~frame.columns.duplicated(keep=False)]
    return Picked(
        pd.DataFrame({role: join_columns(pd.concat(columns, axis=1)) for role, columns in parts.items()}),
        others.rename(columns=str),
        {str(found[side]).casefold(): side for side in ("left", "right") if side in found},
        [
            f"Read column {show(name)} of {source} as the {role}{' item' * (role in ('left', 'right'))}."
            for role, name in found.items()
            if named.get(role) is None and str(name).casefold() != role
        ],
    )


def _usual(frame: pd.DataFrame, role: str, taken: list[Column]) -> Column | None:
    free = {str(column).strip().casefold(): column for column in frame.columns if column not in taken}
    return next((free[name] for name in ROLES[role] if name in free), None)
