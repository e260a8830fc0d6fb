"""Exports of doccano, which writes a file for each member of a project."""

from itertools import pairwise

import pandas as pd

from bayescrowd.core.columns import columns_like
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import combination, spans_refused
from bayescrowd.io.exports.export import FILES, Export, stem
from bayescrowd.io.formats.records import parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices
from bayescrowd.support.errors import plural

_MEMBER = "member"
_DRAWN = ("entities", "relations", "bbox", "segmentation")


def read(table: Table, choices: Choices) -> Export | None:
    rows = table.rows
    if "id" not in rows or not {"text", "filename", "data"} & set(rows.columns) or columns_like(rows, "worker"):
        return None
    if table.format == "workbook" or rows.columns.has_duplicates:
        return None
    last = {after: name for name, after in pairwise(table.header)}.get("Comments")
    column = "cats" if "cats" in rows else "label"
    if choices.worker not in ((), (FILES,), (_MEMBER,)) or (last not in (column, *_DRAWN) and column not in rows):
        return None
    if column not in rows or last in ("bbox", "segmentation", "relations"):
        raise spans_refused(table.source, last)
    cells = rows[column]
    is_listed = cells.notna().any() and cells.dropna().str.fullmatch(r'(?s)\[(["\[].*)?\]').all()
    # Early versions write no comments. A list of several labels for most tasks may then be one for each worker.
    if last not in (column, *_DRAWN) and not (is_listed and cells.str.contains('", "', na=False).mean() <= 0.5):
        return None
    lists = parse_cells(cells, table.source) if is_listed else [_split(cell) for cell in cells.fillna("")]
    if any(isinstance(option, list) for options in lists for option in options or ()):
        raise spans_refused(table.source, column)
    labels = pd.Series([combination(options or ()) for options in lists], rows.index, TEXT, name=column).dropna()
    unlabelled = f"Set aside {plural(len(rows) - len(labels), 'example')} without a label in {table.name}."
    return Export(
        name="doccano, one file per member",
        table=table,
        rows=rows.loc[labels.index].assign(**{_MEMBER: pd.Series(stem(table), labels.index, TEXT)}),
        task=["id"],
        worker=_MEMBER,
        worker_ids="members",
        questions={column: labels},
        inputs=[name for name in rows.columns if name not in ("", "id", "Comments", column, *_DRAWN)],
        assignment=rows["id"].loc[labels.index],
        notices=[unlabelled] * (len(labels) < len(rows)),
    )


def _split(cell: str) -> list[str]:
    """Return the labels that a CSV file joins by ``#`` in sorted order. ``C#`` is one label."""
    parts = cell.split("#")
    return parts if all(parts) and parts == sorted(map(str.strip, parts)) else [cell] * bool(cell)
