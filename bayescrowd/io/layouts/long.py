"""Tables with a row a vote, with or without a header."""

import pandas as pd

from bayescrowd.core.columns import CRITERIA, REMARKS, columns_like, folded, pick, require_distinct
from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import voters
from bayescrowd.support.errors import DataError, show

_QUESTION_COLUMNS = ("question", "questionid", *CRITERIA)
_ROWS_SAMPLED = 10_000


def read(table: Table, choices: Choices, name: str = "long, a row a vote") -> Layout:
    rows, source = table.rows, table.source
    tasks = [str(pick(rows, "task", column, source).name) for column in choices.task or [_usual_task(rows)]]
    worker = str(pick(rows, "worker", choices.worker[0] if choices.worker else None, source).name)
    label = pick(table.untrimmed_rows, "label", choices.label, source)
    used = [*tasks, worker, label.name]
    require_distinct(used, source)
    guessed = {
        "task": (choices.task, tasks[0]),
        "worker": (choices.worker, worker),
        "label": (choices.label, label.name),
    }
    others = [column for column in rows.columns.drop_duplicates(keep=False) if column and column not in used]
    if not choices.task and folded(tasks[0]) == "id":
        _refuse_row_numbers(table, tasks[0], worker, others)
    asked = _asked(rows, others, tasks, worker, choices)
    return Layout(
        name=name,
        table=table,
        rows=rows,
        task=tasks,
        worker=worker,
        questions=dict.fromkeys([""] if asked is None else asked.dropna().unique(), label),
        asked=asked,
        inputs=others,
        notices=[
            f"Read column {show(column)} of {table.name} as the {role}."
            for role, (named, column) in guessed.items()
            if not named and folded(column) != role
        ],
    )


def read_triples(table: Table, choices: Choices) -> Layout:
    if len(table.header) != 3 or table.header_row is None:
        raise DataError(f"{table.source} is not three columns without a header; leave out layout (--layout).")
    notice = f"{table.name} has no header; read its columns as task, worker, label."
    return read(table.without_header(["task", "worker", "label"]).noting(notice), choices, "triples without a header")


def lacks_header(table: Table) -> bool:
    """Return whether three columns start with a vote: all numbers, or values that later rows use too."""
    first = table.header
    if table.header_row is None or len(first) != 3 or not all(first[:2]) or len(roles_in(first)) > 1:
        return False
    if pd.to_numeric(pd.Series([cell for cell in first if cell]), errors="coerce").notna().all():
        return True
    recurs = [bool((table.rows.iloc[:, n] == cell).any()) for n, cell in enumerate(first)]
    if any(roles_in([cell]) and not again for cell, again in zip(first, recurs, strict=True)):
        return False
    return sum(recurs) >= 2 and (recurs[0] or not voters.share_labels(table.rows.iloc[:, 1:]).all())


def _usual_task(rows: pd.DataFrame) -> str | None:
    """Return the one column among those with a task's usual names that the others only describe or number."""
    found = [str(column) for column in columns_like(rows, "task")]
    names = set(map(folded, found))
    if len(names) < len(found):
        return None
    found = [column for column in found if f"{folded(column)}id" not in names]
    if len(found) > 1:
        found = [column for column in found if folded(column) != "id" or not rows[column].is_unique]
    if len(found) > 1:
        found = [column for column in found if folded(column) != "question"]
    return found[0] if len(found) == 1 else None


def _refuse_row_numbers(table: Table, task: str, worker: str, others: list[str]) -> None:
    """Refuse an id that no two votes share, if another column's values pass from worker to worker as tasks do."""
    rows = table.rows
    if not others or not rows[task].head(_ROWS_SAMPLED).is_unique or not rows[task].is_unique:
        return
    for name in others:
        if folded(name) in REMARKS or rows[name].hasnans:
            continue
        n_values, n_pairs = rows[name].nunique(), len(rows[[name, worker]].drop_duplicates())
        if n_values < 0.9 * n_pairs and n_pairs > 0.9 * len(rows):
            raise DataError(
                f"column {show(task)} of {table.source} differs in every row, so it may number the votes, while "
                f"several workers share each {show(name)}; name the task's column with task= (--task)."
            )


def _asked(rows: pd.DataFrame, others: list[str], tasks: list[str], worker: str, choices: Choices) -> pd.Series | None:
    """Return the column that tells several questions on one task apart, if there is one."""
    for name in (column for column in others if folded(column) in _QUESTION_COLUMNS):
        # Under a task column that is beyond doubt, only a worker's several answers show that the questions differ.
        sure = choices.task or folded(tasks[0]) == "task" or folded(name) != "question"
        keys = [*tasks, worker] if sure else tasks
        if choices.question or rows.duplicated(keys).sum() > rows.duplicated([*keys, name]).sum():
            return rows[name]
    return None
