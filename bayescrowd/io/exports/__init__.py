"""The exports of labelling tools, each recognised by its columns."""

from bayescrowd.core.columns import folded
from bayescrowd.io.exports import argilla, doccano, label_studio, mturk, prodigy, qualtrics, toloka, zooniverse
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout

# Each returns None for a table that is not its own.
_READERS = (
    qualtrics.read,
    mturk.read,
    toloka.read,
    label_studio.read_json,
    label_studio.read_csv,
    zooniverse.read,
    prodigy.read,
    argilla.read,
    doccano.read,
)


def as_export(table: Table, choices: Choices) -> Layout | None:
    """Return the layout of a labelling tool's export, if the table is one."""
    if choices.layout is not None or {"task", "worker", "label"} <= set(map(folded, table.header)):
        return None
    return next((layout for read in _READERS if (layout := read(table, choices)) is not None), None)
