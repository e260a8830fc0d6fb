"""Finding the columns of a table of comparisons."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import (
    CRITERIA,
    MAY_BE_CRITERIA,
    USUAL_NAMES,
    Column,
    columns_like,
    folded,
    pick,
    task_columns,
)
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.matrix import Matrix
from bayescrowd.rankings.number_columns import (
    SCORES,
    WINS,
    are_numbers,
    count_column,
    note_unused_counts,
    number_pairs,
    outcome_columns,
    says_who_won,
)
from bayescrowd.rankings.sides import Pair, as_pair, pairs_among, plain
from bayescrowd.rankings.winners import read_marks, side_of, side_words
from bayescrowd.support.errors import DataError, listing, show

# The first name that a table has wins.
ROLES = {
    "left": ("left", "model_a", "item_a", "left_item", "a", "home"),
    "right": ("right", "model_b", "item_b", "right_item", "b", "away"),
    "winner": ("winner", "label", "choice", "preference", "outcome", "result", "verdict"),
    "loser": ("loser",),
    "worker": (*USUAL_NAMES["worker"], "user", "user_id"),
    "task": ("task", "task_id", "prompt_id", "question_id", "prompt", "question"),
    "count": ("count",),
    "tie": ("tie", "is_tie", "tied", "draw", "is_draw"),
}

# What the names of the two items' columns usually share.
_ITEMS = re.compile(r"(item|model|system|player|team|option|candidate|object|stimulus|)(id|name)?")
_SOFT = ("pleft", "probleft", "pleftwins")
_NOUNS = {"left": "left item", "right": "right item", "tie": "mark of a tie"}
_OTHER_READING = {
    "count": " If it is not a number of votes, set count=False (--count '').",
    "question": " If it names criteria, pick one with question= (--question).",
}


class Picked(NamedTuple):
    """A table, sorted into the columns that have a role and the rest."""

    roles: pd.DataFrame  # Under the roles' names: the items, what says who won, and any others.
    others: pd.DataFrame
    words: dict[str, str]  # Further words for the outcomes, which the item columns' own names suggest.
    notices: list[str]
    columns: dict[str, Any]  # The table's own name for each role.
    layout: str = "one row per comparison"
    has_places: bool = True  # False where the columns' names may only number the two items.


def pick_comparisons(frame: pd.DataFrame, choices: PairChoices, source: str) -> Picked:
    """Return the columns that the user named for each role, or else those with a usual name."""
    notices: list[str] = []
    if not choices.named and (matrix := Matrix.find(frame)) is not None:
        rows = matrix.as_rows(choices, source, notices)
        return Picked(rows, rows[[]], {}, notices, {}, "a matrix of wins")
    found = {role: _column(frame, role, choices) for role in ROLES}
    if choices.loser is not None or (found["loser"] is not None and None in (found["left"], found["right"])):
        items = Pair("winner" if found["winner"] is None else found["winner"], found["loser"], "", ("winner", "loser"))
        found |= {"left": None, "right": None, "winner": items.left}
    else:
        items = _require_items(frame, choices, source)
        frame = _with_one_winner(frame, items, source) if choices.winner is None else frame
        found |= {"left": items.left, "right": items.right, "winner": _column(frame, "winner", choices), "loser": None}
        found |= _soft_column(frame, found["winner"], choices, source, notices)
    found |= outcome_columns(frame, found, items, choices, source, notices)
    if found["count"] is None and choices.count is None and WINS[0] not in found:
        found["count"] = count_column(frame, [*found.values(), *choices.named], source)
    if (criterion := _criterion_column(frame, found, choices)) is not None:
        found |= {"criterion": criterion} | ({"task": None} if found["task"] == criterion else {})
    found = {role: name for role, name in found.items() if name is not None}

    parts = {
        role: [pick(frame, _option(role), x, source) for x in (task_columns(name) if role == "task" else [name])]
        for role, name in found.items()
    }
    used = pd.Index([column.name for columns in parts.values() for column in columns], tupleize_cols=False)
    if used.has_duplicates:
        raise DataError(f"column {show(used[used.duplicated()][0])} of {source} would play two roles; name another.")
    roles = pd.DataFrame({role: ids.join_columns(pd.concat(columns, axis=1)) for role, columns in parts.items()})
    others = frame.loc[:, ~frame.columns.isin([*used, *ROLES, ""]) & ~frame.columns.duplicated(keep=False)]
    if "criterion" in found:  # It may serve as a category too.
        others = others.assign(**{str(found["criterion"]): roles["criterion"]})
    for role, name in found.items():
        if (
            role in ROLES
            and name not in choices.named
            and not names_chances(name)
            and str(name).casefold() != role
            and name in frame
        ):
            other_reading = _OTHER_READING.get("question" if folded(name) == "question" else role, "")
            notices.append(f"Read column {show(name)} of {source} as the {_NOUNS.get(role, role)}.{other_reading}")
    if choices.count is None:
        note_unused_counts(roles, others, source, notices)
    layout = (
        "wins by pair" if WINS[0] in found else "scores by game" if SCORES[0] in found else "one row per comparison"
    )
    words = side_words(items) if "left" in found else {}
    return Picked(roles, others.rename(columns=str), words, notices, found, layout, not items.only_numbers_sides)


def has_comparisons(frame: pd.DataFrame) -> bool:
    """Return whether a table is plainly one of comparisons, and not one of labels."""
    usual = {role: _column(frame, role, PairChoices()) for role in ROLES}
    if (matrix := Matrix.find(frame)) is not None:
        return not matrix.has_diagonal or matrix.corner.startswith(("winner", "loser"))
    if usual["loser"] is not None or (items := find_items(frame, PairChoices())) is None:
        return usual["loser"] is not None
    wins, scores = number_pairs(frame, items)
    has_winner = any(plain(name).startswith(("winner", *_SOFT)) for name in frame.columns)
    if has_winner or wins or not _ITEMS.fullmatch(items.stem):
        return has_winner or bool(wins)
    are_placed = not (items.only_numbers_sides or are_numbers(frame, items.left) or columns_like(frame, "label"))
    return bool(scores) or usual["winner"] is not None or are_placed


def find_items(frame: pd.DataFrame, choices: PairChoices) -> Pair | None:
    """Return the columns of the items: named ones, usual ones, or else the one pair that could hold them."""
    left, right = (_column(frame, side, choices) for side in ("left", "right"))
    if left is not None and right is not None:
        return as_pair(left, right)
    free = [name for name in frame.columns if name in (left, right) or name not in choices.named]
    pairs = [
        pair
        for pair in pairs_among(free)
        if choices.left in (None, pair.left) and choices.right in (None, pair.right)
        if not says_who_won(pair)
        if pair.stem.removesuffix("id") not in (*USUAL_NAMES["worker"], *USUAL_NAMES["label"])
    ]
    usual = [pair for pair in pairs if _ITEMS.fullmatch(pair.stem)]
    text = [pair for pair in usual or pairs if not are_numbers(frame, pair.left, pair.right)]
    likely = text or usual or pairs
    return likely[0] if len(likely) == 1 else None


def pick_side(frame: pd.DataFrame, side: str) -> pd.Series:
    """Return the column of the left or of the right items."""
    items = find_items(frame, PairChoices())
    if (name := _column(frame, side, PairChoices()) if items is None else getattr(items, side)) is None:
        raise DataError(f"the table has no column {side!r} (found {listing(frame.columns, most=20)}); rename one.")
    return pick(frame, side, name, "the table")


def _column(frame: pd.DataFrame, role: str, choices: PairChoices) -> Any:
    """Return the column that the user named for a role, or else one with a usual name, or None."""
    if role != "tie" and (named := getattr(choices, role)) is not None:
        return None if named is False else named
    taken = set(map(plain, choices.named))
    free = {plain(column): column for column in frame.columns if plain(column) not in taken}
    return next((free[name] for name in map(plain, ROLES[role]) if name in free), None)


def _require_items(frame: pd.DataFrame, choices: PairChoices, source: str) -> Pair:
    if (items := find_items(frame, choices)) is not None:
        return items
    left, right = (_column(frame, side, choices) for side in ("left", "right"))
    if left is not None or right is not None:
        return as_pair("left" if left is None else left, "right" if right is None else right)
    raise DataError(
        f"{source} has neither the columns 'left' and 'right' nor 'winner' and 'loser' (found "
        f"{listing(frame.columns, most=20)}); rename them, or name the two items' columns with left= and right= "
        "(--left and --right), or with winner= and loser= (--winner and --loser) if the first always won."
    )


def names_chances(name: object) -> bool:
    """Return whether a column's name says that it holds soft preferences."""
    return plain(name) in _SOFT


def _soft_column(frame: pd.DataFrame, winner: Any, choices: PairChoices, source: str, notices: list[str]) -> Any:
    """Return the roles of a column of soft preferences, which stands in for any winners that only round it off."""
    soft = next((name for name in frame.columns if names_chances(name)), None)
    if soft is None or choices.winner is not None or choices.wins or choices.scores or frame[soft].ndim > 1:
        return {}
    if winner is not None:
        chances = pd.to_numeric(frame[soft].astype(ids.TEXT).str.replace(",", "."), errors="coerce")
        sides = (cells := frame[winner].astype(ids.TEXT)).str.lower()
        for side, name in zip(("left", "right"), _require_items(frame, choices, source), strict=False):
            sides = sides.mask(cells.eq(frame[name].astype(ids.TEXT)).fillna(False), side)
        leans = np.sign(chances - 0.5)
        is_reversed = (sides.map({word: side_of(word) for word in sides.dropna().unique()[:10]}) * leans < 0).any()
        if is_reversed or (sides.groupby(leans).nunique().drop(0, errors="ignore") > 1).any():
            notices.append(f"The winners of {source} do not follow {show(soft)}, so that column is not used.")
            return {}
    notices.append(f"Read {show(soft)} of {source} as the chance that the left item wins.")
    return {"winner": soft} if winner is None else {"p_left": soft}


def _with_one_winner(frame: pd.DataFrame, items: Pair, source: str) -> pd.DataFrame:
    """Return a table in which marks under names such as ``winner_model_a`` and ``winner_tie`` are one column."""
    pairs = [pair for pair in pairs_among(frame.columns, items) if pair.stem in ("winner", f"winner{items.stem}")]
    if len(pairs) != 1 or "winner" in map(plain, frame.columns):
        return frame
    marks = [pairs[0].left, pairs[0].right, *(name for name in frame.columns if plain(name) == "winnertie")][:3]
    ticks = np.column_stack([read_marks(pick(frame, "winner", name, source)) for name in marks])
    if (several := ticks.sum(axis=1) > 1).any():
        raise DataError(
            f"row {frame.index[int(several.argmax())]} of {source} marks several winners; keep one per row."
        )
    winner = pd.Series(np.array(["left", "right", "tie"])[ticks.argmax(axis=1)], frame.index).where(ticks.any(axis=1))
    return frame.drop(columns=marks).assign(winner=winner.array)


def _criterion_column(frame: pd.DataFrame, found: dict[str, Any], choices: PairChoices) -> Column | None:
    """Return the column that says what was asked. One called ``question`` may instead be the task, or its text."""
    free = [name for name in frame.columns if name not in choices.named and frame[name].ndim == 1]
    task = found["task"]
    if criteria := [name for name in free if folded(name) in CRITERIA]:
        return criteria[0]
    for name in (name for name in free if folded(name) in MAY_BE_CRITERIA):
        asked = [x for role in ("worker", "left", "right") if (x := found.get(role))] + task_columns(task)
        if choices.question or (set(asked) <= set(frame.columns) and _splits(frame, asked, name)):
            return name
    question = next((name for name in free if folded(name) == "question"), None)
    if question is None or choices.question:
        return question
    if not set(tasks := task_columns(task)) <= set(frame.columns) - {question}:
        return None
    distinct = frame[[*tasks, question]].dropna().astype(ids.TEXT).drop_duplicates()
    return question if distinct.duplicated(tasks).any() else None


def _splits(frame: pd.DataFrame, keys: list[Column], name: Column) -> bool:
    """Return whether many rows differ from another only in one column."""
    return bool(frame.duplicated(keys).mean() - frame.duplicated([*keys, name]).mean() > 0.3)


def _option(role: str) -> str:
    return "wins" if role in WINS else "scores" if role in SCORES else role
