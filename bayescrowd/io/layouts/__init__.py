"""How a table holds its votes: long, wide, nested, as counts, or as a labelling tool exports them."""

from collections.abc import Sequence
from dataclasses import replace

from bayescrowd.core.columns import columns_like, refuse_comparisons
from bayescrowd.core.ids import UNKNOWN
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import by_class, cross, frequencies, headless, long, nested, scattered, wide
from bayescrowd.io.layouts.melting import COLUMN
from bayescrowd.support.errors import DataError, listing, note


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
    layout = frequencies.weighted(as_export(table, choices) or _plain(table, choices), choices)
    if layout.across and layout.inputs:
        how = " To choose, name each worker's column (--worker)." * (layout.worker == COLUMN)
        return replace(layout, notices=[*layout.notices, f"Did not take {listing(layout.inputs)} for votes.{how}"])
    return layout


def _plain(table: Table, choices: Choices) -> Layout:
    shape, is_unnamed = choices.layout, not choices.named
    if shape == "long":
        return long.read(table, choices)
    if (shape == "cross" or (shape is None and is_unnamed)) and (layout := cross.read(table, choices)):
        return layout
    if shape == "triples" or (shape in (None, "transposed") and is_unnamed and headless.has_triples(table)):
        return long.read_triples(table, choices)
    if shape == "matrix" or (is_unnamed and headless.starts_with_votes(table)):
        table = headless.numbered(table)
    is_long = all(getattr(choices, role) or columns_like(table.rows, role) for role in ("worker", "label"))
    # An empty batch among others is only noted, if its layout is known.
    if table.rows.empty and not (is_long or shape == "wide" or len(choices.worker) > 1):
        raise DataError(f"there are no votes in {table.source}: it has a header and no rows.")
    in_cells = nested.read(table, choices) if shape in (None, "counts", "wide") and len(choices.worker) < 2 else None
    # A list of labels by unknown workers may only sum up other columns, which say who voted.
    if in_cells and (in_cells.worker != UNKNOWN or in_cells.across or choices.label):
        return in_cells
    if shape == "counts":
        return by_class.read(table, choices)
    if shape == "transposed":
        return wide.read_transposed(table, choices)
    if shape or len(choices.worker) > 1:
        return wide.read(table, choices)
    if layout := _guess(table, choices) or in_cells:
        return layout
    try:
        return long.read(table, choices)
    except DataError as error:
        if choices.worker or columns_like(table.rows, "worker"):
            raise
        raise DataError(f"{error} {_other_ways(table, choices)}") from None


def _guess(table: Table, choices: Choices) -> Layout | None:
    """Return the votes in a table whose columns are not simply a task, a worker and a label."""
    rows = table.rows
    has_task, has_label = choices.task or columns_like(rows, "task"), columns_like(rows, "label")
    if choices.label:
        return None
    if not choices.worker:
        refuse_comparisons(rows, table.source)
    if has_task and (choices.worker or columns_like(rows, "worker")):
        return None if has_label else by_class.read_marks(table, choices)
    if choices.worker:
        return None if has_label else wide.guess(table, choices)
    return scattered.read_pairs(table, choices) or wide.guess(table, choices)


def _other_ways(table: Table, choices: Choices) -> str:
    if choices.label or columns_like(table.rows, "label"):
        return "If it is not known who voted, set worker to False (--worker '')."
    return (
        "Set layout (--layout) to 'wide' for one column per worker, 'counts' for one column of counts per class, "
        "'cross' for a cross table, or 'triples' for three columns without a header. Name any column that counts the "
        "rows with count= (--count)."
    )
