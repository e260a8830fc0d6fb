"""Radio buttons that a form gives as a column of true and false each, with nothing to say which belong together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import is_true
from bayescrowd.support.errors import DataError, listing

_MOST_TRIES = 10_000


def is_button(column: pd.Series) -> bool:
    return bool(column.count() and column.dropna().str.lower().isin(("true", "false")).all())


def grouped(answers: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Return the answers with one question for each set of buttons of which every row has one pressed."""
    buttons = [name for name, column in answers.items() if is_button(column)]
    pressed = {name: set(np.flatnonzero(is_true(answers[name])).tolist()) for name in buttons}
    free = {name: rows for name, rows in pressed.items() if rows}
    if len(free) < 2:
        return answers
    filled, index = set[int]().union(*free.values()), answers[buttons[0]].index
    groups = [group for group in _covers(filled, free) if len(group) > 1] if len(filled) > len(index) / 2 else []
    used = [name for group in groups for name in group]
    if len(set(used)) < len(used):
        raise DataError(
            f"cannot tell which of the buttons {listing(sorted(set(used)))} belong together; read one alone "
            "with question= (--question), or keep only one question's columns."
        )
    rest = [name for name in free if name not in used]
    n_pressed = sum(len(free[name]) for name in rest)
    if len(rest) > 1 and len(index) / 2 < n_pressed == len(set().union(*(free[name] for name in rest))):
        groups.append(rest)  # A question that some left out.
    unpressed = [name for name in buttons if name not in free]
    answers = {name: x for name, x in answers.items() if not (groups and name in unpressed)}
    for group in groups:
        chosen = {row: name for name in group for row in free[name]}
        # With the options that nobody chose, the name is the same in each batch.
        title = "|".join(sorted(group + unpressed * (len(groups) == 1)))
        answers = {name: x for name, x in answers.items() if name not in group}
        answers[title] = pd.Series(map(chosen.get, range(len(index))), index, TEXT, name=f"Answer.{title}")
    return answers


def _covers(rows: set[int], buttons: dict[str, set[int]]) -> Iterator[list[str]]:
    """Yield each set of buttons that has exactly one pressed in each of the rows."""
    stack: list[tuple[list[str], set[int]]] = [([], rows)]
    for _ in range(_MOST_TRIES):
        if not stack:
            return
        chosen, left = stack.pop()
        if left:
            row = min(left)
            stack += [([*chosen, name], left - own) for name, own in buttons.items() if row in own and own <= left]
        else:
            yield chosen
