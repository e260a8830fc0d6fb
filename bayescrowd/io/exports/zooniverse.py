"""Classifications from Zooniverse."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import combination, first_of, has, is_true
from bayescrowd.io.exports.export import GOLD, Export
from bayescrowd.io.formats.records import flat_frame, parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import spell
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import listing, show


class _Answer(NamedTuple):
    wording: str | None
    options: list[str | None]
    is_ticks: bool = False  # Whether the options are ticked boxes, as those of a shortcut are.


def read(table: Table, choices: Choices) -> Export | None:
    n_own = sum(has(table.rows, name) for name in ("classification_id", "user_name", "subject_ids"))
    if n_own < 2 or not has(table.rows, "annotations"):
        return None
    require_distinct_names(table)
    rows, notices = table.rows, []
    cells = parse_cells(first_of(rows, "annotations").rename("annotations"), table.source)
    workflows = first_of(rows, "workflow_id").fillna("")
    classifications = [_classification(*given) for given in zip(workflows, cells, strict=True)]
    for shortcut, question in _shortcuts(classifications).items():
        notices.append(f"Read {show(shortcut)} in {table.name} as a shortcut that answers {show(question)}.")
        for answers in classifications:
            if (ticked := answers.pop(shortcut, None)) and ticked.options:
                answers[question].options.extend(ticked.options)
    records = [
        (position, question or None, answer.wording, combination(answer.options))
        for position, answers in enumerate(classifications)
        for question, answer in (answers or {"": _Answer(None, [])}).items()
    ]
    inputs = _subjects(rows, table.source) if choices.carry or choices.task else rows[[]]
    found = pd.DataFrame(records, columns=["position", "question", "wording", "annotations"])
    rows = pd.concat([rows, inputs], axis=1).take(found.pop("position").to_numpy(int))
    asked, wording, labels = (column for _, column in found.astype(TEXT).set_axis(rows.index).items())

    versions = first_of(rows, "workflow_version").groupby(first_of(rows, "workflow_id").fillna("").array).unique()
    notices += [
        f"Read the versions {listing(list(numbers))} of workflow {workflow} as one; check that they ask the same."
        for workflow, numbers in versions.items()
        if len(numbers) > 1
    ]
    return Export(
        name="Zooniverse classifications",
        table=table,
        rows=rows,
        task=["subject_ids"],
        worker="user_name",
        questions=dict.fromkeys(asked[labels.notna().to_numpy()].unique(), labels),
        asked=asked,
        wording=wording,
        status=pd.Series(GOLD, rows.index, TEXT).where(is_true(first_of(rows, "gold_standard")).to_numpy()),
        inputs=list(inputs.columns),
        assignment=first_of(rows, "classification_id"),
        notices=notices,
    )


def _classification(workflow: str, annotations: Any) -> dict[str, _Answer]:
    """Return the answer to each question. Each workflow numbers its own from T0, and may put one twice."""
    answers: dict[str, _Answer] = {}
    for task, answer in _answers(annotations):
        answers.setdefault(f"{workflow}/{task}".lstrip("/"), answer._replace(options=[])).options.extend(answer.options)
    return answers


def _answers(annotations: Any) -> Iterator[tuple[Any, _Answer]]:
    for annotation in annotations if isinstance(annotations, list) else ():
        if not isinstance(annotation, dict):
            continue
        value = annotation.get("value")
        parts = value if isinstance(value, list) else [value]
        if parts and all(isinstance(part, dict) and "task" in part for part in parts):  # Several on one screen.
            yield from _answers(parts)
        else:
            options = [x.get("choice", x.get("label", x)) if isinstance(x, dict) else x for x in parts]
            wording = " ".join((spell(annotation.get("task_label")) or "").split()) or None
            is_ticks = isinstance(value, list) and all(isinstance(part, str) for part in parts)
            yield (
                spell(annotation.get("task")),
                _Answer(wording, [spell(x) for x in options if x is not None], is_ticks),
            )


def _shortcuts(classifications: list[dict[str, _Answer]]) -> dict[str, str]:
    """Return the question that each shortcut stands in for: one that is left empty whenever the shortcut is ticked."""
    skipped: dict[str, list[str]] = {}
    n_empty, n_ticked, worded = Counter[str](), Counter[str](), set()
    for answers in classifications:
        empty: list[str] = []
        for name, answer in answers.items():
            if not answer.options:
                empty.append(name)
                continue
            skipped[name] = [other for other in skipped.get(name, empty) if other in empty and answer.is_ticks]
            n_ticked[name] += 1
            worded |= {name} if answer.wording else set()
        n_empty.update(empty)
    # A question with words of its own is a shortcut only if it also fills every gap.
    found = {
        name: x[-1] for name, x in skipped.items() if x and (name not in worded or n_ticked[name] == n_empty[x[-1]])
    }
    return {name: question for name, question in found.items() if question not in found}


def _subjects(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return what each row's first subject was uploaded with."""
    cells = parse_cells(first_of(rows, "subject_data").rename("subject_data"), source)
    subjects = [next(iter(cell.values()), None) if isinstance(cell, dict) else None for cell in cells]
    records = [{k: v for k, v in s.items() if k != "retired"} if isinstance(s, dict) else {} for s in subjects]
    return flat_frame(records).add_prefix("data.").set_axis(rows.index)
