"""Wide tables with a column for each question and worker, such as ``topic_ann`` or ``ann_topic``."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core.columns import CONTENTS, REMARKS, USUAL_NAMES, folded, names_a_worker
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts.agreement import kappa
from bayescrowd.io.layouts.melting import COLUMN, melted
from bayescrowd.io.layouts.voters import how_wide, is_no_worker, spelled_alike
from bayescrowd.support.errors import listing

PART = "(part)"
_SPLITS = (
    r"(.+)[_. :-]+(.+)",
    r"(.+?)[_. :-]+(.+)",
    r"(.*\D)(\d+)",
    r"(.+?)[_. :-]+(\w+[_ ]\d+)",
    r"(.*[a-z])([A-Z]\w*)",
)
_CELLS_SAMPLED = 50_000


def read(table: Table, keys: list[str], columns: list[str], choices: Choices) -> Layout | str:
    """Return the answers to several questions if the columns' names and votes show them, and else any warning."""
    doubt = ""
    for grid in _grids(columns, table.header):
        questions = list(grid["question"].unique())
        is_asked = not set(map(folded, questions)).isdisjoint(map(folded, choices.question))
        head = table.rows[grid.index].head(_CELLS_SAMPLED // len(grid))
        within, between = _agreement(head, grid["question"]), _agreement(head, grid["worker"])
        # Chance alone makes some difference in a few rows.
        differ = len(head) > 5 and within - between > max(0.1, 2 / np.sqrt(len(head)))
        is_named = all(map(names_a_worker, grid["worker"])) or any(folded(q) in USUAL_NAMES["label"] for q in questions)
        if is_asked or (not choices.question and (is_named or (differ and between < within / 2)) and _meet(head, grid)):
            layout = melted(table, keys, list(grid.index), across="worker's answer")
            asked, answers = layout.rows[COLUMN].map(grid["question"]), layout.questions[""]
            rows = layout.rows.assign(**{PART: layout.rows[COLUMN].map(grid["worker"]).array})
            return replace(layout, rows=rows, worker=PART, questions=dict.fromkeys(questions, answers), asked=asked)
        if differ and _meet(head, grid):
            doubt = (
                f"Took each column of {table.name} for a worker, though {listing(questions)} may be questions. If they "
                f"are, pick one with question= (--question); if not, {how_wide(table, keys, list(grid.index))}."
            )
    return doubt


def _grids(columns: list[str], header: list[str]) -> Iterator[pd.DataFrame]:
    """Yield each way to split most of the columns' names so that several workers answer each of several questions."""
    for pattern in _SPLITS:
        parts = {name: match.groups() for name in columns if (match := re.fullmatch(pattern, name))}
        if len(parts) < 4:
            continue
        for roles in (["question", "worker"], ["worker", "question"]):
            grid = pd.DataFrame(list(parts.values()), list(parts), roles)
            is_remark = grid["question"].map(folded).isin([*REMARKS, *CONTENTS])
            grid = grid[~(is_remark | grid["worker"].map(lambda name: is_no_worker(name, header)))]
            grid = grid[grid.duplicated("question", keep=False) & grid.duplicated("worker", keep=False)]
            sizes = grid.nunique().to_numpy(int)
            if sizes.min() > 1 and len(grid) >= 0.75 * sizes.prod() and len(grid) > len(parts) / 2:
                yield grid


def _agreement(head: pd.DataFrame, parts: pd.Series) -> float:
    """Return how well the cells of a row agree if their columns' names have a part in common."""
    row, column = np.nonzero(head.notna().to_numpy())
    labels = spelled_alike(pd.Series(head.to_numpy()[row, column]))
    return kappa(row * len(parts) + pd.factorize(parts)[0][column], labels)


def _meet(head: pd.DataFrame, grid: pd.DataFrame) -> bool:
    """Return whether workers ever agree on each question. Reasons, or ids under who1 and who2, never do."""
    groups = (head[names] for names in grid.groupby("question").groups.values())
    return all((cells.nunique(axis=1) < cells.count(axis=1)).any() for cells in groups)
