"""How a table holds its votes: long, wide, or as a labelling tool exports them."""

from collections.abc import Sequence

from bayescrowd.core.columns import columns_like, refuse_comparisons
from bayescrowd.core.columns import folded as folded
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import long, scattered, wide
from bayescrowd.support.errors import DataError, note


def recognise_all(files: Sequence[File], choices: Choices, notices: list[str]) -> list[Layout]:
    """Return the layout of each table that is to be read."""
    found = scattered.read_by_table(files, choices) or [
        layout for file in files for layout in file.read(lambda table: recognise(table, choices))
    ]
    for doubt in wide.doubts_of_numbering(found):
        note(notices, doubt)
    return found


def recognise(table: Table, choices: Choices) -> Layout:
    """Return the layout that the user chose, or else the one that the table shows."""
    if layout := as_export(table, choices):
        return layout
    if choices.layout == "wide" or len(choices.worker) > 1:
        return wide.read(table, choices)
    unnamed = not (choices.task or choices.worker or choices.label)
    if choices.layout == "triples" or (choices.layout is None and unnamed and long.lacks_header(table)):
        return long.read_triples(table, choices)
    is_long = choices.task or choices.label or columns_like(table.rows, "task") or columns_like(table.rows, "label")
    if choices.worker and not is_long and choices.layout is None and (layout := wide.guess(table, choices)):
        return layout
    if choices.layout == "long" or choices.worker or choices.label:
        return long.read(table, choices)
    refuse_comparisons(table.rows, table.source)
    if columns_like(table.rows, "worker") and (choices.task or columns_like(table.rows, "task")):
        return long.read(table, choices)
    if layout := scattered.read_pairs(table, choices) or wide.guess(table, choices):
        return layout
    try:
        return long.read(table, choices)
    except DataError as error:
        raise DataError(
            f"{error} For a column a worker, set layout (--layout) to 'wide'; for three columns without a header, "
            "to 'triples'."
        ) from None
