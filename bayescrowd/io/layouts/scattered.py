"""Votes that stand in a table for each worker, or in numbered pairs of a worker's and a label's column."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bayescrowd.core.columns import CONTENTS, REMARKS, USUAL_NAMES, columns_like, columns_named, folded, pick
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.io.layouts.voters import aspect_columns
from bayescrowd.support.errors import show


def read_by_table(files: Sequence[File], choices: Choices) -> list[Layout]:
    """Return each file's or sheet's labels as those of one worker, if there are several and none names a worker."""
    tables = [t for file in files for t in file.tables if t.sheet is None or t.sheet in (file.sheets or [t.sheet])]
    if len(tables) < 2 or choices.worker or choices.layout or choices.unknown_workers:
        return []
    by_file = [Path(table.name.removesuffix(".gz")).stem for table in tables]
    names = by_file if len(files) > 1 else [table.sheet or "" for table in tables]
    has_all_sheets = all(set(file.sheets) <= {table.sheet for table in file.tables} for file in files)
    is_gold = not set(map(folded, names)).isdisjoint(map(folded, USUAL_NAMES["gold"]))
    if len(set(names)) < len(names) or is_gold or not has_all_sheets:
        return []
    found = [_of_worker(table, name, choices) for table, name in zip(tables, names, strict=True)]
    layouts = [layout for layout in found if layout is not None]
    if len(layouts) < len(tables):
        return []
    # Tables that share no task are more likely batches than workers.
    tasks = pd.concat([layout.tasks_and_workers(choices)[0].drop_duplicates() for layout in layouts])
    return layouts if tasks.duplicated().any() else []


def _of_worker(table: Table, worker: str, choices: Choices) -> Layout | None:
    rows = table.rows
    tasks = [str(c) for name in choices.task for c in columns_named(rows, name)] or columns_like(rows, "task")
    labels = columns_named(rows, choices.label) if choices.label else columns_like(rows, "label")
    others = [name for name in rows.columns if name and name not in (*tasks, *labels)]
    if len(tasks) != (len(choices.task) or 1) or len(labels) != 1 or tasks == labels:
        return None
    strangers = {name for name in others if folded(name) not in (*CONTENTS, *REMARKS)}
    if strangers.difference(aspect_columns(rows, choices)):  # One may name the worker.
        return None
    if as_export(table, choices):
        return None
    return Layout(
        name="one table per worker",
        table=table,
        rows=rows.assign(**{"(table)": pd.Series(worker, rows.index, TEXT)}),
        task=list(map(str, tasks)),
        worker="(table)",
        questions={"": pick(table.untrimmed_rows, "label", labels[0], table.source)},
        inputs=others,
        notices=[f"Read {table.name} as the votes of one worker, {show(worker)}."],
    )


def read_pairs(table: Table, choices: Choices) -> Layout | None:
    """Return the votes in columns such as ``worker1``, ``label1``, ``worker2`` and ``label2``."""
    rows = table.rows
    workers, labels = _numbered(table.header, "worker"), _numbered(table.header, "label")
    if len(workers) < 2 or workers.keys() != labels.keys():
        return None
    require_distinct_names(table)
    tasks = [str(pick(rows, "task", name, table.source).name) for name in choices.task or [None]]
    shared, cells = rows.drop(columns=[*workers.values(), *labels.values()]), table.untrimmed_rows
    parts = [shared.assign(**{"(workers)": rows[workers[n]], "(labels)": cells[labels[n]]}) for n in workers]
    stacked = pd.concat(parts).sort_index(kind="stable")
    stacked = stacked[stacked["(workers)"].notna().to_numpy() | (stacked["(labels)"].str.strip() > "").to_numpy()]
    return Layout(
        name="one row per task and two columns per vote",
        table=table,
        rows=stacked,
        task=tasks,
        worker="(workers)",
        questions={"": stacked["(labels)"]},
        inputs=[name for name in shared.columns if name and name not in tasks],
        notices=[f"Read the numbered columns of {table.name} as pairs of a worker and a label."],
        unit="task",
    )


def _numbered(header: list[str], role: str) -> dict[int, str]:
    pattern = re.compile(rf"(?:{'|'.join(map(folded, USUAL_NAMES[role]))})([0-9]+)")
    found = [(int(match[1]), name) for name in header if (match := pattern.fullmatch(folded(name)))]
    return dict(found) if len(dict(found)) == len(found) else {}
