"""Comparisons from files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from bayescrowd.data import ids
from bayescrowd.data.comparisons import Comparisons, encode
from bayescrowd.data.pair_columns import Picked, pick_comparisons
from bayescrowd.data.tables import distinct_paths, read_cells, under_header
from bayescrowd.data.winners import WinnerIs
from bayescrowd.errors import DataError, listing
from bayescrowd.files import PathLike


def read_comparisons(
    path: PathLike | Sequence[PathLike],
    *,
    left: str | None = None,
    right: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    worker: str | None = None,
    task: str | Sequence[str] | None = None,
    count: str | None = None,
    winner_is: WinnerIs = None,
) -> Comparisons:
    """Return the comparisons in a CSV or TSV file, or in several. The options are those of `Comparisons.from_frame`."""
    named = dict(left=left, right=right, winner=winner, loser=loser, worker=worker, task=task, count=count)  # noqa: C408
    tables = {
        str(file): pick_comparisons(under_header(read_cells(file)), named, Path(file).name)
        for file in distinct_paths(path, "Comparisons")
    }
    (first_file, first), *_ = tables.items()
    for file, table in tables.items():
        if set(table.roles) - {"count"} != set(first.roles) - {"count"}:
            raise DataError(
                f"{first_file} has {listing(first.roles.columns)}, but {file} has {listing(table.roles.columns)}; "
                "give every file the same columns."
            )

    # Types are settled over all the files at once, so that an id means the same in each.
    rows = pd.concat({file: table.roles.assign(count=table.roles.get("count", 1)) for file, table in tables.items()})
    rows = rows.rename_axis(["file", "row"])
    for roles in (["left", "right"] if "left" in rows else ["winner", "loser"], ["worker"], ["task"]):
        if roles[0] in rows:
            parsed = ids.parse_ids(pd.concat({role: rows[role] for role in roles}))
            rows = rows.assign(**{role: parsed[role] for role in roles})
    others = pd.concat([table.others for table in tables.values()])
    for name in others:
        with suppress(ValueError):
            others[name] = pd.to_numeric(others[name])
    sides = {word: side for table in tables.values() for word, side in table.sides.items()}
    return encode(Picked(rows, others, sides, [text for table in tables.values() for text in table.notices]), winner_is)
