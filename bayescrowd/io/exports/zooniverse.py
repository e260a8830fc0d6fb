"""Classifications from Zooniverse."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import combination, first_of, has
from bayescrowd.io.formats.records import flat_frame, parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import spell
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.support.errors import listing


def read(table: Table, choices: Choices) -> Layout | None:
    if not has(table.rows, "user_name", "annotations", "subject_ids"):
        return None
    require_distinct_names(table)
    rows = table.rows
    answers: list[tuple[int, str | None, str | None]] = []
    cells = parse_cells(first_of(rows, "annotations").rename("annotations"), table.source)
    for position, (workflow, annotations) in enumerate(
        zip(first_of(rows, "workflow_id").fillna(""), cells, strict=True)
    ):
        # Each workflow numbers its own questions from T0.
        found = [(position, f"{workflow}/{task}".lstrip("/"), label) for task, label in _answers(annotations)]
        answers += found or [(position, None, None)]
    inputs = _subjects(rows, table.source) if choices.carry or choices.task else rows[[]]
    found_rows = pd.DataFrame(answers, columns=["position", "question", "annotations"])
    rows = pd.concat([rows, inputs], axis=1).take(found_rows["position"].to_numpy(int))
    asked, labels = (found_rows[name].astype(TEXT).set_axis(rows.index) for name in ("question", "annotations"))

    versions = first_of(rows, "workflow_version").groupby(first_of(rows, "workflow_id").fillna("").array).unique()
    return Layout(
        name="Zooniverse classifications",
        table=table,
        rows=rows,
        task=["subject_ids"],
        worker="user_name",
        questions=dict.fromkeys(asked.dropna().unique(), labels),
        asked=asked,
        inputs=list(inputs.columns),
        assignment=first_of(rows, "classification_id"),
        notices=[
            f"Read the versions {listing(list(found))} of workflow {workflow} as one; check that they ask the same."
            for workflow, found in versions.items()
            if len(found) > 1
        ],
    )


def _answers(annotations: Any) -> Iterator[tuple[Any, str | None]]:
    for annotation in annotations if isinstance(annotations, list) else ():
        if not isinstance(annotation, dict):
            continue
        value = annotation.get("value")
        parts = value if isinstance(value, list) else [value]
        if parts and all(isinstance(part, dict) and "task" in part for part in parts):  # Several on one screen.
            yield from _answers(parts)
        else:
            options = [
                part.get("choice", part.get("label", part)) if isinstance(part, dict) else part for part in parts
            ]
            yield spell(annotation.get("task")), combination([spell(x) for x in options if x is not None])


def _subjects(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return what each row's first subject was uploaded with."""
    cells = parse_cells(first_of(rows, "subject_data").rename("subject_data"), source)
    subjects = [next(iter(cell.values()), None) if isinstance(cell, dict) else None for cell in cells]
    records = [{k: v for k, v in s.items() if k != "retired"} if isinstance(s, dict) else {} for s in subjects]
    return flat_frame(records).add_prefix("data.").set_axis(rows.index)
