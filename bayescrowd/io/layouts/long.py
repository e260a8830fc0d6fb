"""Tables with a row a vote, with or without a header."""

import pandas as pd

from bayescrowd.core.columns import (
    CONTENTS,
    REMARKS,
    columns_like,
    folded,
    pick,
    require_distinct,
    role_of,
)
from bayescrowd.core.ids import UNKNOWN
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import frequencies
from bayescrowd.io.layouts.agreement import oriented
from bayescrowd.support.errors import DataError, show

_ROWS_SAMPLED = 10_000


def read(table: Table, choices: Choices, name: str = "long, one row per vote") -> Layout:
    rows, source = table.rows, table.source
    tasks = [str(pick(rows, "task", column, source).name) for column in choices.task or [_usual_task(rows)]]
    if is_unknown := choices.unknown_workers or _counts_votes(table, choices, tasks):
        rows = rows.assign(**{UNKNOWN: UNKNOWN})
    named = UNKNOWN if is_unknown else choices.worker[0] if choices.worker else None
    worker = str(pick(rows, "worker", named, source).name)
    label = pick(table.untrimmed_rows, "label", choices.label, source)
    used = [*tasks, worker, label.name]
    require_distinct(used, source)
    guessed = {
        "task": (choices.task, tasks[0]),
        "worker": (named, worker),
        "label": (choices.label, label.name),
    }
    others = [column for column in rows.columns.drop_duplicates(keep=False) if column and column not in used]
    if not choices.task and folded(tasks[0]) == "id" and not is_unknown:
        _refuse_row_numbers(table, tasks[0], worker, others)
    return Layout(
        name=name,
        table=table,
        rows=rows,
        task=tasks,
        worker=worker,
        questions={"": label},
        unit="vote",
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

    def under(*names: str) -> Layout:
        notice = f"{table.name} has no header; read its columns as {', '.join(names)}."
        return read(table.without_header(list(names)).noting(notice), choices, "triples without a header")

    if choices.layout == "transposed":
        return under("worker", "task", "label")
    usual = under("task", "worker", "label")
    if choices.layout or choices.unknown_workers:
        return usual
    head = usual.rows.head(_ROWS_SAMPLED)
    if head.duplicated(["task", "worker"]).mean() > 0.5 and not head.duplicated(["worker", "label"]).any():
        raise DataError(
            f"the third column of {table.source} behaves like the task, and the first like the label; add a header "
            "that names the columns task, worker and label."
        )
    return oriented(usual, lambda: under("worker", "task", "label"), "set it to 'triples'")


def _counts_votes(table: Table, choices: Choices, tasks: list[str]) -> bool:
    """Return whether a table has counts, and no column that could say who voted."""
    if choices.worker or choices.count is False or not (count := frequencies.column(table, choices)):
        return False
    known = {*map(folded, (*tasks, count, *choices.named, *choices.carry)), *CONTENTS, *REMARKS, ""}
    return all(folded(name) in known or role_of(name) in ("task", "label", "gold") for name in table.header)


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
