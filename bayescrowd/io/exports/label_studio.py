"""Label Studio's JSON, JSON-MIN and CSV exports."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayescrowd.core.columns import CONTENTS, REMARKS, columns_like, folded
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import combination, first_of, has, is_true, with_prefix
from bayescrowd.io.exports.export import GOLD, Export
from bayescrowd.io.formats.records import flat_frame, parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import spell
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import DataError, listing

_BOOKKEEPING = ("id", "annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement", "history")
_ENOUGH_TASKS = 5  # With this many, a column with another value for each task is their data.


def read_json(table: Table, choices: Choices) -> Export | None:
    tasks, inputs = table.rows, with_prefix(table.rows, "data.")
    if not ((inputs or has(tasks, "id")) and (has(tasks, "annotations") or has(tasks, "completions"))):
        return None
    lists = first_of(tasks, "annotations", "completions").rename("annotations")
    if not lists.str.contains('"result"|"completed_by"', na=False).any():
        return None
    require_distinct_names(table)
    positions, records = [], []
    for position, annotations in enumerate(parse_cells(lists, table.source)):
        try:
            found = [_record(annotation) for annotation in annotations or [{}]]
        except (AttributeError, TypeError) as error:
            raise DataError(
                f"the annotations of record {tasks.index[position]} of {table.source} are not as Label Studio writes "
                "them; export the project again as JSON."
            ) from error
        positions += [position] * len(found)
        records += found
    own = tasks[[name for name in tasks.columns if folded(name) == "id" or name in inputs.values()]].take(positions)
    rows = pd.concat([own, flat_frame(records).set_axis(own.index)], axis=1)
    return Export(
        name="Label Studio JSON",
        table=table,
        rows=rows,
        task=["id"] if has(rows, "id") else sorted(inputs.values()),
        worker="annotator",
        worker_ids="accounts",
        stamps=_stamps(rows),
        questions={name: rows[column] for name, column in with_prefix(rows, "result.").items()},
        inputs=list(inputs.values()),
        status=rows["status"].mask(is_true(rows["ground_truth"]) & rows["status"].isna(), GOLD),
        assignment=rows["annotation_id"],
        updated=rows["updated_at"],
        aliases=set(rows[["annotator_id", "annotator"]].dropna().itertuples(index=False, name=None)),
    )


def read_csv(table: Table, choices: Choices) -> Export | None:
    rows = table.rows
    is_plain = choices.task and choices.label and not has(rows, "lead_time")
    if is_plain or not has(rows, "id", "annotator", "annotation_id"):
        return None
    require_distinct_names(table)
    rows = _with_whole_choices(rows)
    # The row of a task that nobody did has only its data, even under a question's name.
    is_done = first_of(rows, "annotation_id", "annotator").notna()
    others = [name for name in rows.columns if name and folded(name) not in _BOOKKEEPING]
    candidates = rows[[name for name in others if not name.startswith("_data_")]]
    questions, constant = _questions(candidates[is_done], first_of(rows, "id")[is_done])
    guess = (
        f"Took {listing(questions)} for the answers in {table.name}, and {listing(constant)}, on which no annotators "
        "differ, for data. To choose, name a column with label= (--label)."
    )
    questions += [name for name in others if name in (choices.label, *choices.question) and name not in questions]
    return Export(
        name="Label Studio JSON-MIN" if table.format.startswith("JSON") else "Label Studio CSV",
        table=table,
        rows=rows,
        task=["id"],
        worker="annotator",
        worker_ids="accounts",
        stamps=_stamps(rows),
        questions={
            name: rows[name].where(is_done).map(_from_cell, na_action="ignore").astype(TEXT) for name in questions
        },
        inputs=[name for name in others if name not in questions],
        assignment=first_of(rows, "annotation_id"),
        updated=first_of(rows, "updated_at"),
        notices=[guess] if constant and not (choices.label or choices.question) else [],
    )


def _stamps(rows: pd.DataFrame) -> dict[str, str]:
    """Return the second at which each annotation was made, which tells it from another server's with its id."""
    times = pd.to_datetime(first_of(rows, "created_at"), format="ISO8601", errors="coerce", utc=True)
    seconds = times.dt.tz_localize(None).dt.floor("s").astype(TEXT).fillna("")
    return {key: stamp for key, stamp in zip(first_of(rows, "annotation_id").fillna(""), seconds, strict=True) if key}


def _with_whole_choices(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with one column for a question. JSON-MIN has one tick as text, and several in an object."""
    for column in [name for name in rows.columns if name.endswith(".choices")]:
        name = column.removesuffix(".choices")
        rows = rows.assign(**{name: first_of(rows, column, name)}).drop(columns=column)
    return rows


def _questions(columns: pd.DataFrame, tasks: pd.Series) -> tuple[list[str], list[str]]:
    """Return the columns that are taken for answers, and those of the rest that could be unanimous answers.

    The file does not say which columns are the task's data, but those are the same in each of its rows.
    """
    by_task = columns.groupby(tasks.array)
    varies, is_disputed = ((by_task.nunique(dropna=dropna) > 1).any() for dropna in (False, True))
    varying, n_tasks = list(columns.columns[varies]), tasks.nunique()
    remarks = [name for name in columns.columns if folded(name) in REMARKS]
    constant = [
        name
        for name in columns.columns[~varies]
        if folded(name) not in (*CONTENTS, *REMARKS)
        and columns[name].notna().any()
        and (columns[name].nunique() < max(n_tasks, _ENOUGH_TASKS) or columns_like(columns[[name]], "label"))
    ]
    if any(is_disputed[name] and name not in remarks for name in varying):
        return varying, constant
    return [*constant, *varying] or list(columns.columns), []


def _record(annotation: dict[str, Any]) -> dict[str, Any]:
    who = annotation.get("completed_by")
    answers: dict[str, list[Any]] = {}
    for entry in annotation.get("result") or ():
        if "from_name" in entry:  # A relation between regions has none.
            answers.setdefault(entry["from_name"], []).append(entry.get("value"))
    return {
        "annotator": (who.get("email") or who.get("id")) if isinstance(who, dict) else who,
        "annotator_id": who.get("id") if isinstance(who, dict) and who.get("email") else None,
        "annotation_id": annotation.get("id"),
        "status": "cancelled" if annotation.get("was_cancelled") or annotation.get("skipped") else None,
        "ground_truth": annotation.get("ground_truth"),
        "created_at": annotation.get("created_at"),
        "updated_at": annotation.get("updated_at"),
        "result": {name: _label(values) for name, values in answers.items()},
    }


def _from_cell(cell: str) -> str | None:
    try:
        value = json.loads(cell, parse_int=str, parse_float=str) if cell.startswith(("{", "[")) else cell
    except (ValueError, RecursionError):
        return cell
    return _label(value if isinstance(value, list) else [value])


def _label(values: list[Any]) -> str | None:
    return combination([option for value in values for option in _options(value)])


def _options(value: Any) -> Iterator[str | None]:
    """Yield what one result says: its choices, its rating or its side, and anything else whole."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    for option in value if isinstance(value, list) else [value]:
        if option is not None:
            yield " > ".join(map(str, option)) if isinstance(option, list) else spell(option)  # A path in a taxonomy.
