"""Annotations from Prodigy."""

import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import combination, first_of, has
from bayescrowd.io.formats.records import parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, require_distinct_names
from bayescrowd.support.errors import DataError, plural, show

_UNKNOWN = "(unknown)"
_NOT_INPUTS = ("answer", "accept", "options", "tokens")


def read(table: Table, choices: Choices) -> Layout | None:
    rows = table.rows
    if not (has(rows, "answer") and (has(rows, "_task_hash") or has(rows, "_input_hash"))):
        return None
    require_distinct_names(table)
    if len(drawn := (views := first_of(rows, "_view_id"))[views.str.endswith("_manual", na=False)]):
        raise DataError(
            f"{table.source} holds spans or regions ({show(drawn.iloc[0])}), not a label a task; "
            "give each span a row of its own, with the columns task, worker and label."
        )
    who, answer = first_of(rows, "_annotator_id", "_session_id"), first_of(rows, "answer").str.lower()
    notices = []
    if (n_unknown := int(who.isna().sum())) and not choices.worker:
        notices.append(f"Gave {plural(n_unknown, 'annotation')} without an annotator to one worker, '{_UNKNOWN}'.")

    if is_choice := has(rows, "accept") or has(rows, "options"):
        chosen = parse_cells(first_of(rows, "accept").rename("accept"), table.source)
        options = [combination(x) if isinstance(x, list) else x if isinstance(x, str) else None for x in chosen]
        labels = pd.Series(options, rows.index, TEXT, name="accept")
        status = answer.map({"reject": "rejected", "ignore": "skipped"})
    else:  # To accept or reject the label on show is the answer itself.
        labels, status = answer.rename("answer"), answer.map({"ignore": "skipped"})
    asked = None if is_choice or choices.task or not has(rows, "label") else first_of(rows, "label")
    hashes = ("_input_hash", "_task_hash") if is_choice else ("_task_hash", "_input_hash")
    return Layout(
        name="Prodigy annotations",
        table=table,
        rows=rows.assign(_annotator_id=who.fillna(_UNKNOWN)),
        task=[next(name for name in hashes if has(rows, name))],
        worker="_annotator_id",
        questions=dict.fromkeys([str(labels.name)] if asked is None else asked.dropna().unique(), labels),
        asked=asked,
        inputs=[name for name in rows.columns if not name.startswith(("_", "config.")) and name not in _NOT_INPUTS],
        status=status.astype(TEXT),
        assignment=first_of(rows, "_timestamp"),
        notices=notices,
    )
