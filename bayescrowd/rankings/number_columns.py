"""Finding the columns that hold a row's number of votes, or both items' wins or scores."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Column
from bayescrowd.rankings.choices import PairChoices
from bayescrowd.rankings.sides import Pair, pairs_among, plain
from bayescrowd.support.errors import DataError, listing, note, show

WINS, SCORES = ("left wins", "right wins", "ties"), ("left score", "right score")
NUMBERS = ("count", *WINS, *SCORES)

# Names in their plain spelling, or what the two names of a pair share.
_WINS = re.compile(r"(n|num|total)?(wins?|won|votes|counts?|freq|frequency)(count)?|n")
_COUNT = re.compile(rf"(?!win$|won$)({_WINS.pattern})|times")
_WEIGHT = re.compile("weights?")  # It need not be a number of votes.
_LOSSES, _TIES = (
    re.compile(r"(n|num)?(loss|losses|lost)"),
    re.compile(r"(n|num)?(tie[sd]?|draw[sn]?|nopreference|equal)(count)?"),
)
_SCORES = re.compile(r".*(scores?|goals|points|pts|runs)|(scores?|goals|points).*")


def outcome_columns(
    frame: pd.DataFrame, found: dict[str, Any], items: Pair, choices: PairChoices, source: str, notices: list[str]
) -> dict[str, Any]:
    """Return the roles of the wins or scores that say who won, if no column of winners does."""
    named = [choices.wins] * bool(choices.wins), [choices.scores] * bool(choices.scores)
    wins, scores = named if any(named) else number_pairs(frame, items)
    if not any(named) and found["loser"] is not None:
        wins, scores = _wins_and_losses(frame) * (choices.count is None), []
        if not wins:
            choices.require_fit(f"{source} has winners and losers", ("item", "side"))
            return {}
    elif not any(named) and found["winner"] is not None:
        choices.require_fit(f"{source} has a column of winners", ("item", "side"), takes_words=True)
        return {}
    if len(wins) + len(scores) != 1:
        raise _no_outcome(frame, [name for pair in (*wins, *scores) for name in pair], items, source)
    roles = dict.fromkeys(["tie"] if found["loser"] is not None else ["tie", "winner"])
    if scores:
        choices.require_fit(f"{source} has scores", ("higher", "lower"))
        hint = " For the reverse, set winner_is='lower' (--winner-is lower)." * (not choices.winner_is)
        hint += " If they count wins, name them with wins= (--wins)." * (not choices.scores)
        best = choices.winner_is or "higher"
        notices.append(f"Read {listing(scores[0])} of {source} as scores: the {best} wins, and equal ones tie.{hint}")
        return roles | dict(zip(SCORES, scores[0], strict=True))
    choices.require_fit(f"{source} has counts of wins", ())
    if choices.count not in (None, False):
        raise DataError(f"{source} has counts of wins, which say how many votes there are; leave out count (--count).")
    names = [*wins[0], *_named_like(frame, _TIES)][:3]
    hint = " If they are one game's scores, name them with scores= (--scores)." * (not choices.wins)
    notices.append(f"Read {listing(names)} of {source} as each item's wins{' and their ties' * len(names[2:])}.{hint}")
    return roles | {"count": None} | dict(zip(WINS, names, strict=False))


def number_pairs(frame: pd.DataFrame, items: Pair) -> tuple[list[tuple[Column, ...]], list[tuple[Column, ...]]]:
    """Return the pairs of columns whose names say that they are wins, and those that are scores."""
    pairs = pairs_among([name for name in frame.columns if name not in items[:2]], items)
    stems = {(pair.left, pair.right): pair.stem.replace(items.stem, "", 1) for pair in pairs}
    wins: list[tuple[Column, ...]] = [pair for pair, stem in stems.items() if _WINS.fullmatch(stem)]
    return wins + _wins_and_losses(frame), [pair for pair, stem in stems.items() if _SCORES.fullmatch(stem)]


def _wins_and_losses(frame: pd.DataFrame) -> list[tuple[Column, ...]]:
    won = [name for name in _named_like(frame, _WINS) if re.search("win|won", plain(name))]
    return list(zip(won, _named_like(frame, _LOSSES), strict=False))


def _no_outcome(frame: pd.DataFrame, rivals: list[Column], items: Pair, source: str) -> DataError:
    cause = f"has no column 'winner' (found {listing(frame.columns, most=20)})"
    cause = f"has several pairs of columns that could say who won ({listing(rivals)})" if rivals else cause
    if not rivals and (lone := [name for name in _named_like(frame, _COUNT) if "win" in plain(name)]):
        return DataError(
            f"{source} counts wins in {show(lone[0])}, but not those of the other item; add a column 'losses'. If "
            f"those have rows of their own, name {listing(items[:2])} as winner= and loser= (--winner and --loser)."
        )
    return DataError(
        f"{source} {cause}; name the winners with winner= (--winner), two columns that count each item's wins with "
        "wins= (--wins COL --wins COL), or two with a game's scores with scores= (--scores COL --scores COL)."
    )


def count_column(frame: pd.DataFrame, taken: list[Any], source: str) -> Column | None:
    """Return the one column of numbers with a name such as ``Freq`` or ``n``, if there is any."""
    names = [name for name in _named_like(frame, _COUNT) if name not in taken and are_numbers(frame, name)]
    remedy = "name the number of votes with count= (--count), or set count=False (--count '') if each row is one."
    if len(names) > 1:
        raise DataError(f"{source} has several columns that could be the count ({listing(names)}); {remedy}")
    if names and len(frame) > 3 and (np.diff(_first_numbers(frame, names[0])) == 1).all():
        raise DataError(f"column {show(names[0])} of {source} could count votes or number the rows; {remedy}")
    return names[0] if names else None


def says_who_won(pair: Pair) -> bool:
    return bool(_WINS.fullmatch(pair.stem) or _SCORES.fullmatch(pair.stem)) or pair.stem.startswith("winner")


def note_unused_counts(roles: pd.DataFrame, others: pd.DataFrame, source: str, notices: list[str]) -> None:
    """Warn of columns that seem to count votes, unless they only total the wins."""
    names = [name for pattern in (_COUNT, _WEIGHT, _LOSSES, _TIES) for name in _named_like(others, pattern)]
    names += [name for pair in pairs_among(others.columns) if _WINS.fullmatch(pair.stem) for name in pair[:2]]
    total = sum(np.nan_to_num(_first_numbers(roles, role)) for role in WINS if role in roles)
    names = [x for x in names if are_numbers(others, x) and (np.nan_to_num(_first_numbers(others, x)) != total).any()]
    if names:
        remedy = "Name a number of votes with count= (--count), or each item's wins and any ties with wins= (--wins)."
        note(notices, f"Counted no votes from {listing(names)} of {source}. {remedy}")


def _named_like(frame: pd.DataFrame, pattern: re.Pattern[str]) -> list[Column]:
    return [name for name in frame.columns if pattern.fullmatch(plain(name))]


def _first_numbers(frame: pd.DataFrame, name: Column) -> np.ndarray:
    """Return a column's first cells as numbers, which are NaN if they are text."""
    cells = next(column for other, column in frame.head(100).items() if other == name)
    return pd.to_numeric(cells.astype(ids.TEXT).str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)


def are_numbers(frame: pd.DataFrame, *names: Column) -> bool:
    return all(np.isfinite(_first_numbers(frame, name)).any() for name in names)
