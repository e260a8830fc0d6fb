"""Labels that mean no answer, and numbers that may."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import first_row
from bayescrowd.io.formats.table import SPACES
from bayescrowd.io.spelling import as_number
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, listing, note, plural, show

# What R, pandas and databases write in place of an empty cell, and what spreadsheets show in several languages.
_WORDS = ("NA", "NaN", "nan", "<NA>", "NULL", "null")
_AMONG_NUMBERS = ("N/A", "n/a", "None", "-", "--", ".", "?")  # Among words, these may well be labels.
_ERROR = re.compile(r"#[¡¿]?[A-Z\u0410-\u042f/0]{3,}[!?]|#N/[AD]|#NV|#\u041d/\u0414|Err:5[0-9][0-9]")
_MARK = re.compile(r"-?(9+[78]?|77+|88+)")  # As codebooks have them.
_MOST_LABELS, _MOST_STRAYS, _LEAP = 2000, 3, 4


def is_gap(cell: str) -> bool:
    return cell in _WORDS or bool(_ERROR.fullmatch(cell))


def usual(labels: Iterable[str], classes: Collection[Any] = (), is_full: bool = False) -> list[str]:
    """Return those of some distinct labels that mean no answer, unless they are among the ``classes``.

    An error always does. A word such as NA does among numbers, or in a table that ``is_full`` for lack of empty cells.
    """
    cells = [cell for label in islice(labels, _MOST_LABELS) if isinstance(label, str) and (cell := label.strip(SPACES))]
    found = [cell for cell in cells if is_gap(cell) and cell not in classes]
    numbers = [as_number(cell) for cell in cells if not is_gap(cell) and cell not in _AMONG_NUMBERS]
    if numbers and None not in numbers:
        return found + [cell for cell in cells if cell in _AMONG_NUMBERS and cell not in classes and len(numbers) > 2]
    return found if is_full else [cell for cell in found if cell not in _WORDS]


def without(rows: pd.DataFrame, words: Collection[str], notices: list[str], remark: str = "") -> pd.DataFrame:
    """Return the rows whose label is not among the ``words`` for no answer. -1 stands for -1.0 too."""
    if not any(words):
        return rows
    labels, numbers = rows["label"].str.strip(SPACES), set(map(as_number, words)) - {None}
    alike = [cell for cell in labels.dropna().unique() if as_number(cell) in numbers] if numbers else []
    if not (marked := labels.isin({*words, *alike} - {""}).to_numpy()).any():
        return rows
    cells = f"{plural(marked.sum(), 'cell')} of {listing(list(labels[marked].unique()))}"
    if marked.all():
        raise DataError(f"there are no labels but {cells}, taken for no answer.{remark}")
    note(notices, f"Set aside {cells} as no answer ({first_row(rows, marked)}).{remark}")
    return rows[~marked]


def note_marks(votes: Votes, labels: pd.Series, known: Collection[Any], words: list[str], notices: list[str]) -> None:
    """Warn of numbers that stand outside the scale. ``words`` were set aside, and would not be once marks are named."""
    if not ids.is_numeric(votes.classes) or not (marks := [x for x in _outside(votes) if x not in known]):
        return
    marked = labels.isin(marks).to_numpy()
    missing = " ".join(f"--missing {word if as_number(str(word)) else show(word)}" for word in (*marks, *words))
    note(
        notices,
        f"Counted {listing(marks)} as a label in {plural(marked.sum(), 'cell')} ({first_row(labels, marked)}), though "
        f"it may be a slip or mean no answer. To set it aside, name it in missing ({missing}); to keep it, list every "
        f"label in order (--order={','.join(map(str, votes.classes))}).",
    )


def _outside(votes: Votes) -> list[Any]:
    """Return a -1 below a scale, and the few numbers far from one that are rare or like 99."""
    classes = votes.classes.to_numpy()
    scale = max(np.split(classes, np.flatnonzero(np.diff(classes) >= _LEAP) + 1), key=len)
    shares = np.bincount(votes.label_codes, minlength=len(classes)) / len(votes.label_codes)
    # A long scale may have a thin tail below zero.
    is_below = len(scale) > 2 and scale[0] == -1 and scale[1] >= 0 and (len(scale) < 9 or shares[classes == -1] > 0.01)
    marks, others = [-1] if is_below else [], ~np.isin(classes, scale)
    is_far = np.maximum(scale[0] - classes, classes - scale[-1]) >= max(_LEAP, np.ptp(scale))
    is_mark = np.array([bool(_MARK.fullmatch(ids.as_text(label))) for label in classes])
    # In a few votes, any digit may stand alone by chance.
    is_odd = (shares <= 0.04) | (is_mark & ((np.abs(classes) > 9) | (len(votes.label_codes) >= 25)))
    if len(scale) > 1 and others.sum() <= min(_MOST_STRAYS, len(scale)) and (is_far & is_odd)[others].all():
        marks += [int(x) if x == int(x) else x for x in classes[others].tolist()]
    return marks
