"""Finding the task, worker and label columns of a table."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from bayescrowd.data.ids import join_columns
from bayescrowd.errors import DataError, listing, show

Column = Hashable
TaskColumns = Hashable | Sequence[Hashable]

USUAL_NAMES = {
    "task": ("task", "task_id", "item", "item_id", "question", "id"),
    "worker": ("worker", "worker_id", "annotator", "annotator_id", "rater", "coder", "judge"),
    "label": ("label", "answer", "rating", "response"),
    "gold": ("gold", "truth", "true_label", "gold_label"),
}


def columns_like(frame: pd.DataFrame, role: str) -> list[Column]:
    """Return the columns that carry the role's own name or, failing that, another usual one."""
    for names in (USUAL_NAMES[role][:1], USUAL_NAMES[role]):
        found = [column for column in frame.columns if str(column).strip().casefold() in names]
        if found:
            return list(found)
    return []


def guessed_columns(frame: pd.DataFrame, named: Mapping[str, object], source: str) -> list[str]:
    """Return a notice for each role that the user did not name and that a column of another name will play."""
    return [
        f"Read column {show(column)} of {source} as the {role}."
        for role, name in named.items()
        for column in columns_like(frame, role)
        if name is None and str(column).casefold() != role
    ]


def pick(frame: pd.DataFrame, role: str, named: Column | None, source: str) -> pd.Series:
    """Return the column that plays a role: the one the user named, or the one with a usual name."""
    found = columns_like(frame, role) if named is None else [c for c in frame.columns if c == named]
    option = f"{role}= (--{role} on the command line)"
    if not found:
        raise DataError(
            f"{source} has no column {show(role if named is None else named)} "
            f"(found {listing(frame.columns, most=20) or 'none'}); rename one, or name it with {option}."
        )
    if len(found) > 1:
        remedy = f"name one with {option}" if len(set(found)) > 1 else "give each its own name"
        raise DataError(f"{source} has several columns that could be the {role} ({listing(found)}); {remedy}.")
    return frame[found].iloc[:, 0]


def task_columns(task: TaskColumns | None) -> list[Column | None]:
    """Return the names that ``task=`` stands for; a lone None means the usual name."""
    return (list(task) or [None]) if isinstance(task, list | tuple) else [task]


def pick_votes(
    frame: pd.DataFrame, task: TaskColumns | None, worker: Column | None, label: Column | None, source: str
) -> pd.DataFrame:
    """Return just the columns ``task``, ``worker`` and ``label``, under those names."""
    if label is None and "winner" in map(str.casefold, map(str, frame.columns)) and not columns_like(frame, "label"):
        raise DataError(f"{source} has a winner but no label; for comparisons, use bc.rank (bayescrowd rank).")
    parts = [pick(frame, "task", name, source) for name in task_columns(task)]
    workers, labels = pick(frame, "worker", worker, source), pick(frame, "label", label, source)
    used = pd.Index([column.name for column in (*parts, workers, labels)], tupleize_cols=False)
    if used.has_duplicates:
        raise DataError(
            f"column {show(used[used.duplicated()][0])} of {source} would play two roles; "
            "name different columns for the task, the worker and the label."
        )
    tasks = join_columns(pd.concat(parts, axis=1))
    return pd.DataFrame({"task": tasks, "worker": workers, "label": labels})
