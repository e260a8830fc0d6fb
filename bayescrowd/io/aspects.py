"""Finding the column that says what each vote is about, such as fluency or coherence, in the files or the task table.

The files are judged together, since each may hold one aspect, or spell the aspects in its own way.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core import facts, ids
from bayescrowd.core.columns import CRITERIA, MAY_BE_CRITERIA, folded
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.support.errors import DataError, listing, show

NAMES = (*CRITERIA, "question", "questionid", *MAY_BE_CRITERIA)

_Columns = dict[str, pd.Series]  # By folded name, with a value for each of a layout's rows.


def key(aspect: str) -> str:
    """Return the spelling under which ``Writing style`` is ``writing_style``, but ``Q1_1`` is not ``Q11``."""
    return re.sub(r"[\s_-]+", " ", aspect).casefold()


def spellings(question: str) -> tuple[str, ...]:
    """Return the names by which a question such as ``quality/fluency`` or ``Q1: fluency`` may go."""
    return question, question.rpartition("/")[2], question.partition(": ")[2] or question


def has_wanted(column: pd.Series, choices: Choices) -> bool:
    names = (folded(name) for aspect in column.dropna().unique() for name in spellings(aspect))
    return bool(choices.question) and not set(map(folded, choices.question)).isdisjoint(names)


def is_sure(name: object, choices: Choices) -> bool:
    """Return whether a column's name alone shows that it holds aspects."""
    return folded(name) in (*CRITERIA, *choices.unmixed)


def assigned(layouts: Sequence[Layout], choices: Choices, task_table: pd.DataFrame | None) -> list[Layout]:
    """Return the layouts with the aspects as the questions of the plain tables, if they matter.

    They matter if one is wanted, or if they would be mixed. A sole aspect is named too, so that gold can be held to it.
    """
    plain = {n: layout for n, layout in enumerate(layouts) if list(layout.questions) == [""] and not layout.is_export}
    found = {n: _columns(layout, choices, task_table) for n, layout in plain.items()}
    if names := [name for name in NAMES if any(name in columns for columns in found.values())]:
        votes = pd.concat([_votes(layout, found[n], choices) for n, layout in plain.items()], ignore_index=True)
        if name := _telling(votes, names, choices, are_all=len(plain) == len(layouts)):
            plain = {n: _named(layout, _like(found[n], name, choices), choices) for n, layout in plain.items()}
    return _spelled_alike([plain.get(n, layout) for n, layout in enumerate(layouts)])


def require_unmixed(layouts: Sequence[Layout], choices: Choices, task_table: pd.DataFrame | None) -> None:
    """Refuse the answers to the chosen question if a further column still tells aspects apart among them."""
    kept = [(layout, _columns(layout, choices, task_table)) for layout in layouts if layout.questions]
    if not any(columns and (layout.asked is not None or layout.is_export) for layout, columns in kept):
        return
    votes = pd.concat([_votes(layout, columns, choices) for layout, columns in kept], ignore_index=True)
    for name, column in (entry for _, columns in kept for entry in columns.items()):
        if _is_mixed(votes, name, choices):
            raise DataError(
                f"the column {show(column.name)} has several aspects, {listing(votes[name].fillna('(empty)').unique())}"
                ", which would be mixed; keep only the rows on one, or rename the column if it means something else."
            )


def is_given(answers: pd.Series) -> np.ndarray:
    return (answers.astype(ids.TEXT).str.strip().fillna("") != "").to_numpy(bool)


def refuse_blanks(table: Table, aspects: pd.Series) -> None:
    if (blank := aspects.isna()).any():
        raise DataError(
            f"row {blank.idxmax()} of {table.source} has nothing under {show(aspects.name)}, so it may answer any "
            "question; fill that column in on every row, or rename it if it means something else."
        )


def unnamed_error(layout: Layout) -> DataError:
    return DataError(
        f"{layout.table.source} does not say which question it answers, while other files do; give it the same column "
        "of questions, or leave it out."
    )


def _columns(layout: Layout, choices: Choices, task_table: pd.DataFrame | None) -> _Columns:
    """Return the columns with an aspect's name. An export knows its questions, so only `Choices.unmixed` count."""
    names = choices.unmixed if layout.is_export else NAMES
    beside = [*layout.inputs, *layout.task] if len(layout.task) > 1 else layout.inputs
    columns = [column for name, column in layout.rows.items() if name in beside and folded(name) in names]
    if task_table is not None and (known := [name for name in task_table.columns if folded(name) in names]):
        by_row = facts.rows_for(task_table[known], pd.Index(layout.tasks_and_workers(choices)[0]))
        columns += [facts.as_levels(column).set_axis(layout.rows.index) for _, column in by_row.items()]
    return {folded(column.name): column for column in columns[::-1] if column.notna().any()}


def _like(columns: _Columns, name: str, choices: Choices) -> pd.Series | None:
    """Return a column by name. One file's ``criterion`` is another's ``aspect``, and so is any that has the wanted."""
    if name in columns or name not in CRITERIA:
        return columns.get(name)
    return next((x for other, x in columns.items() if other in CRITERIA or has_wanted(x, choices)), None)


def _votes(layout: Layout, columns: _Columns, choices: Choices) -> pd.DataFrame:
    """Return the task, the worker, any question and the possible aspects of each answer."""
    tasks, workers = layout.tasks_and_workers(choices)
    # Within a file whose task column is in doubt, one called "question" may be the rest of the task's id.
    is_doubtful = layout.unit == "vote" and not choices.task and folded(layout.task[0]) != "task"
    own = {"task": tasks, "worker": workers, "asked": layout.asked}
    own |= {name: _like(columns, name, choices) for name in NAMES}
    arrays = {name: column.array for name, column in own.items() if column is not None}
    votes = pd.DataFrame({"asked": 0, "doubtful_file": id(layout) if is_doubtful else 0} | arrays, copy=False)
    if layout.is_export:
        return votes if layout.asked is None else votes[layout.asked.isin(layout.questions).to_numpy()]
    is_kept = is_given(next(iter(layout.questions.values())))
    return votes[is_kept if layout.asked is None else is_kept & layout.asked.isin(layout.questions).to_numpy()]


def _telling(votes: pd.DataFrame, names: list[str], choices: Choices, are_all: bool) -> str | None:
    """Return the column of aspects, if it matters. ``are_all`` says that no other votes name their own questions."""
    wanted = [name for name in names if has_wanted(votes[name], choices)]
    mixed = next((name for name in wanted or names if _is_mixed(votes, name, choices)), None)
    if mixed or wanted or not are_all:
        return mixed or next(iter(wanted), None)
    sure = [name for name in names if is_sure(name, choices)]
    if choices.question:  # It is not there, and the error will list what is.
        return (sure or names)[0]
    return next((x for x in sure if votes[x].notna().all() and len(set(map(key, votes[x].unique()))) == 1), None)


def _is_mixed(votes: pd.DataFrame, name: str, choices: Choices) -> bool:
    """Return whether a column tells apart answers that would be pooled. The surer its name, the less that takes."""
    if name not in choices.unmixed:
        by_task = votes[["asked", "task", name]].drop_duplicates()
        if not by_task.duplicated(["asked", "task"]).any():
            return False
    values = votes[name].dropna().unique()
    rows = votes.assign(value=votes[name].map(dict(zip(values, map(key, values), strict=True))))
    named = rows[rows["value"].notna()]

    def differs(rows: pd.DataFrame, *keys: str) -> bool:
        return bool(rows.duplicated(["asked", *keys]).sum() > rows.duplicated(["asked", *keys, "value"]).sum())

    if name in choices.unmixed:
        return differs(rows)
    if name in CRITERIA:
        return differs(named, "task") or differs(rows, "task", "worker")
    if name == "question" and differs(named[named["doubtful_file"] != 0], "task", "doubtful_file"):
        return True
    return differs(named, "task", "worker")


def _named(layout: Layout, aspects: pd.Series | None, choices: Choices) -> Layout:
    """Return a plain table with its aspects as its questions, refusing any answer that has none."""
    is_answered = is_given(layout.questions[""])
    if aspects is None:
        if is_answered.any():
            raise unnamed_error(layout)
        return replace(layout, questions={})
    if aspects.name in layout.rows:
        refuse_blanks(layout.table, aspects[is_answered])
    elif len(tasks := layout.tasks_and_workers(choices)[0][is_answered & aspects.isna().to_numpy()].dropna().unique()):
        raise DataError(
            f"the task table gives no {show(aspects.name)} for {listing(list(tasks), 3)}; fill that in, or remove "
            "those votes."
        )
    return _asking(layout, aspects)


def _asking(layout: Layout, aspects: pd.Series) -> Layout:
    """Return a layout with one column of answers as one of several questions, given the aspect of each row."""
    answers = next(iter(layout.questions.values()))
    return replace(layout, asked=aspects, questions=dict.fromkeys(aspects.dropna().unique(), answers))


def _spelled_alike(layouts: Sequence[Layout]) -> list[Layout]:
    """Return the layouts with each aspect under its commonest spelling in the first table that has it."""
    first: dict[str, str] = {}

    def respelled(layout: Layout) -> Layout:
        if layout.asked is None or layout.is_export:
            return layout
        names = {name: first.setdefault(key(name), name) for name in layout.asked.value_counts().index}
        is_alike = all(name == spelled for name, spelled in names.items())
        return layout if is_alike else _asking(layout, layout.asked.map(names).astype(ids.TEXT))

    return list(map(respelled, layouts))
