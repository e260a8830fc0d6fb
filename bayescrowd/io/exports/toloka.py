"""Assignments from Toloka."""

from bayescrowd.io.exports.cells import first_of, with_prefix
from bayescrowd.io.exports.export import Export
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, require_distinct_names


def read(table: Table, choices: Choices) -> Export | None:
    rows = table.rows
    inputs, outputs = with_prefix(rows, "INPUT:"), with_prefix(rows, "OUTPUT:")
    if not (outputs and (inputs or with_prefix(rows, "ASSIGNMENT:"))):
        return None
    require_distinct_names(table)
    status = first_of(rows, "ASSIGNMENT:status").str.lower()
    is_marked = (first_of(rows, "ACCEPT:verdict") == "-") & (status != "approved")
    return Export(
        name="Toloka assignments",
        table=table,
        rows=rows,
        task=sorted(inputs.values()) or ["ASSIGNMENT:task_id"],
        worker="ASSIGNMENT:worker_id",
        questions={name: rows[column] for name, column in outputs.items()},
        gold={name: rows[column] for name, column in with_prefix(rows, "GOLDEN:").items()},
        inputs=list(inputs.values()),
        status=status.mask(is_marked, "rejected"),
        assignment=first_of(rows, "ASSIGNMENT:assignment_id"),
    )
