"""Rows of a new batch that earlier data already hold. Equal rows have equal numbers."""

import numpy as np
import pandas as pd

from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import plural

_BY_CHANCE = 0.01


def resent_notice(n_votes: int) -> str:
    return (
        f"Set aside {plural(n_votes, 'vote')} that the fit already holds. If they were really given again, set repeats "
        "(--repeats) to 'all'."
    )


def held_before(old: Codes, new: Codes) -> np.ndarray:
    """Return which new rows have an equal among the old ones, each of which stands for one new row at most."""
    n_earlier = pd.Series(new).groupby(new).cumcount().to_numpy()
    return n_earlier < np.bincount(old, minlength=new.max() + 1)[new]


def held_as_a_whole(old: Codes, new: Codes) -> tuple[np.ndarray, bool]:
    """Return which new rows form a run that is all of one side and part of the other, and whether that is no accident.

    This is for rows that may well be equal without being the same, as when it is not known who voted.
    """
    (short, long), held = sorted((old, new), key=len), np.zeros(len(new), bool)
    # A marker before each number keeps a match from starting inside one.
    text, wanted = (np.column_stack([np.full(len(x), -1), x]).astype(">i8").tobytes() for x in (long, short))
    if len(short) < 2 or (found := text.find(wanted)) < 0:
        return held, False
    start = 0 if short is new else found // 16
    held[start : start + len(short)] = True
    changes = short[np.append(True, short[1:] != short[:-1])]  # A sorted table repeats rows for no other reason.
    log_chance = np.log(np.bincount(long)[changes] / len(long)).sum() + np.log(len(long) - len(short) + 1)
    return held, len(old) == len(new) or bool(log_chance < np.log(_BY_CHANCE))
