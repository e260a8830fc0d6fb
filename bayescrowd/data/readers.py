"""Votes and known labels from files."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayescrowd.data import ids
from bayescrowd.data.columns import (
    USUAL_NAMES,
    TaskColumns,
    columns_like,
    guessed_columns,
    pick,
    pick_votes,
    task_columns,
)
from bayescrowd.data.encoding import Repeats
from bayescrowd.data.known import Known
from bayescrowd.data.tables import distinct_paths, read_cells, under_header
from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError, listing
from bayescrowd.files import PathLike


def read_votes(
    path: PathLike | Sequence[PathLike],
    *,
    task: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | None = None,
    order: Sequence[Any] | None = None,
    gold: PathLike | Known | None = None,
    repeats: Repeats = "all",
) -> Votes:
    """Return the votes in a CSV or TSV file with one row a vote, or in several such files.

    A file of three columns without a header is read as task, worker, label.

    Parameters
    ----------
    task, worker, label
        Column names, if they are not the usual ones. ``task`` may be a list of columns.
    order
        Every label from lowest to highest, including levels that nobody used.
    gold
        Known labels: a file with a task and a label column, or a Series from task to label.
    repeats
        Which of a worker's several votes on one task count: ``"all"``, ``"first"`` or ``"last"``.
    """
    tables, notices = {}, []
    for file in distinct_paths(path, "Votes"):
        cells = read_cells(file)
        if task is worker is label is None and _lacks_header(cells):
            table = cells.set_axis(["task", "worker", "label"], axis=1)
            notices.append(f"{Path(file).name} has no header; read its columns as task, worker, label.")
        else:
            table = under_header(cells)
            notices += guessed_columns(table, {"task": task, "worker": worker, "label": label}, Path(file).name)
        tables[str(file)] = pick_votes(table, task, worker, label, str(file))

    # Types are settled over all the files at once, so that an id means the same in each.
    rows = pd.concat(tables, names=["file", "row"])
    rows = rows.assign(
        task=ids.parse_ids(rows["task"]),
        worker=ids.parse_ids(rows["worker"]),
        label=ids.parse_labels(rows["label"]),
    )
    votes = Votes.from_frame(rows, order=order, repeats=repeats)
    votes = replace(votes, reading_notices=(*notices, *votes.reading_notices))
    if isinstance(gold, str | os.PathLike):
        gold = read_known(gold, votes, task=task, label=label)
    return votes if gold is None else votes.with_gold(gold)


def read_known(path: PathLike, votes: Votes, *, task: TaskColumns | None = None, label: str | None = None) -> pd.Series:
    """Return a file's labels by task. ``task`` and ``label`` are the votes' columns, used if it has them."""
    cells = read_cells(path)
    # A header would name neither a task nor a label of the votes.
    first_task, first_label = (pd.Index([cell]) for cell in cells.iloc[0, [0, -1]])
    is_data = ids.locate(first_task, votes.tasks)[0] >= 0 or ids.locate(first_label, votes.classes)[0] >= 0
    headerless = cells.shape[1] == 2 and is_data
    table = cells.set_axis(["task", "label"], axis=1) if headerless else under_header(cells)

    names = task_columns(task)
    if not all(name in table.columns for name in names):
        usual = columns_like(table, "task")
        names = [usual[0]] if len(usual) == 1 else []
    label_names = columns_like(table, "gold") or ([label] if label in table else columns_like(table, "label"))
    if not names or len(label_names) != 1:
        raise DataError(
            f"cannot tell the task and the label among the columns of {path} ({listing(table.columns)}); "
            "call them 'task' and 'label'."
        )
    tasks = ids.join_columns(pd.concat([pick(table, "task", name, str(path)) for name in names], axis=1))
    labels = pick(table, "label", label_names[0], str(path))
    orphans = tasks.isna() & labels.notna()
    if orphans.any():
        raise DataError(f"row {orphans.idxmax()} of {path} has a label but no task; fill it in or remove it.")
    if labels.isna().all():
        raise DataError(f"{path} has no labels; give at least one row with a task and its label.")
    tasks, labels = tasks[labels.notna()], labels.dropna()
    if ids.is_numeric(votes.tasks):
        tasks = ids.parse_ids(tasks)
    if ids.is_numeric(votes.classes):
        labels = ids.parse_labels(labels)
    return pd.Series(ids.as_index(labels), index=ids.as_index(tasks).rename("task"), name="label")


def read_groups(path: PathLike, votes: Votes) -> pd.Series:
    """Return the groups by task in a file of two columns, with or without a header."""
    cells = read_cells(path)
    if cells.shape[1] != 2:
        raise DataError(f"{path} must have two columns, a task and its group, not {cells.shape[1]}.")
    has_header = ids.locate(pd.Index(cells.iloc[:1, 0]), votes.tasks)[0] < 0
    if has_header and len(named := columns_like(under_header(cells), "task")) == 1:
        cells = cells if named[0] == cells.iloc[0, 0] else cells.iloc[:, ::-1]
    tasks, groups = (column for _, column in cells.iloc[int(has_header) :].items())
    if (orphans := tasks.isna() & groups.notna()).any():
        raise DataError(f"row {orphans.idxmax()} of {path} has a group but no task; fill it in or remove it.")
    return pd.Series(ids.parse_ids(groups).array, tasks.to_numpy())


def parse_order(text: str) -> list[Any]:
    """Return the labels in a comma-separated list, typed as they would be in a file."""
    cells = pd.Series(
        [cell.strip() or None for cell in next(csv.reader([",".join(text.splitlines())], skipinitialspace=True))],
        dtype=object,
    )
    return list(ids.as_index(ids.parse_labels(cells)))


def _lacks_header(cells: pd.DataFrame) -> bool:
    """Return whether three columns start with a vote: all numbers, or values that later rows use too."""
    first = cells.iloc[0]
    if len(first) != 3 or first.isna().any():
        return False
    if any(cell.casefold() in names for cell in first for names in USUAL_NAMES.values()):
        return False
    others = cells[(cells != first).any(axis=1)]
    return bool(ids.parse_labels(first).dtype.kind == "f" or (others == first).any().sum() >= 2)
