"""A column that says what each row is about, such as fluency or coherence, in the votes, the gold or the task table."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core import facts, ids
from bayescrowd.core.columns import CRITERIA, MAY_BE_CRITERIA, folded
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.support.errors import DataError, listing, show

_SURE_NAMES = ("question", "questionid", *CRITERIA)
NAMES = (*_SURE_NAMES, *MAY_BE_CRITERIA)


def holds(column: pd.Series, wanted: Sequence[str]) -> bool:
    """Return whether a column of text has any of the wanted aspects."""
    return not set(map(folded, column.dropna().unique())).isdisjoint(map(folded, wanted))


def asking(layout: Layout, aspects: pd.Series) -> Layout:
    """Return a layout of one question as one of several, given the aspect of each of its rows."""
    answers, aspects = layout.questions[""], facts.one_spelling(aspects)
    if aspects.nunique() > 1:
        _require_named(layout.table, aspects[_is_given(answers)])
    return replace(layout, asked=aspects, questions=dict.fromkeys(aspects.dropna().unique(), answers))


def from_inputs(layout: Layout, wanted: Sequence[str]) -> Layout:
    """Return a plain table that seems to ask one question with those of a column that has the wanted ones."""
    names = [name for name in layout.inputs if folded(name) in NAMES and name in layout.rows]
    found = [layout.rows[name] for name in names if _asks_one(layout) and holds(layout.rows[name], wanted)]
    return asking(layout, found[0]) if found else layout


def from_task_table(layout: Layout, known: pd.DataFrame, choices: Choices) -> Layout:
    """Return a plain table that seems to ask one question with the aspects of its tasks, if they are the wanted."""
    tasks = layout.tasks_and_workers(choices)[0]
    for name in (name for name in known.columns if folded(name) in NAMES and _asks_one(layout)):
        if holds(levels := facts.as_levels(known[name]), choices.question):
            aspects = facts.rows_for(levels.to_frame(), pd.Index(tasks))[name].set_axis(tasks.index)
            if len(lacking := tasks[aspects.isna().to_numpy()].dropna().unique()):
                raise DataError(
                    f"the task table gives no {show(name)} for {listing(list(lacking), 3)}; fill that in, or remove "
                    "those votes."
                )
            return asking(layout, aspects)
    return layout


def of_gold(table: Table, tasks: pd.DataFrame, answers: pd.Series, layouts: Sequence[Layout]) -> Table:
    """Return a table of known answers without those to questions that were not read.

    A name such as ``category`` may mean anything, so it counts only if the votes' questions are in such a column too.
    """
    asked = [layout.asked for layout in layouts if layout.asked is not None]
    chosen = [name for layout in layouts for name in layout.questions if name]
    spellings = _lower([*chosen, *(name.partition(": ")[2] or name for name in chosen)])
    known = spellings.union(*(_lower(column.dropna().unique()) for column in asked))
    own_names, is_answered = {folded(column.name) for column in asked}, _is_given(answers)
    for name, column in table.rows.drop(columns=[*tasks.columns, answers.name], errors="ignore").items():
        aspects = column[is_answered]
        cells = aspects.str.lower()
        if folded(name) in own_names or (folded(name) in _SURE_NAMES and cells.isin(known).any()):
            _require_named(table, aspects)
            if not (is_chosen := cells.isin(spellings)).any():
                raise DataError(
                    f"the column {show(name)} of {table.source} never has {listing(chosen)}; give the known answers "
                    "to that question, or remove the column if it means something else."
                )
            notice = f"Used only the rows on {listing(chosen)} in {table.name}."
            return table if is_chosen.all() else table.without_rows(aspects.index[~is_chosen]).noting(notice)
        if folded(name) in CRITERIA:
            rows = pd.DataFrame({"aspect": cells, "answer": answers[is_answered]})
            if (rows.groupby(ids.join_filled(tasks)[is_answered]).nunique() > 1).all(axis=1).any():
                raise DataError(
                    f"{table.source} has answers on {listing(list(aspects.dropna().unique()))} for the same tasks; "
                    "keep only the rows on the aspect that the votes are about."
                )
    return table


def _asks_one(layout: Layout) -> bool:
    return list(layout.questions) == [""] and not layout.is_export


def _is_given(answers: pd.Series) -> np.ndarray:
    return (answers.astype(ids.TEXT).str.strip().fillna("") != "").to_numpy(bool)


def _lower(names: Collection[str]) -> set[str]:
    return {name.lower() for name in names}


def _require_named(table: Table, aspects: pd.Series) -> None:
    if (blank := aspects.isna()).any():
        raise DataError(
            f"row {blank.idxmax()} of {table.source} has nothing under {show(aspects.name)}, so it may answer any "
            "question; fill that column in on every row."
        )
