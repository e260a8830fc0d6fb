"""Comparisons from files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pandas as pd

from bayescrowd.data import ids
from bayescrowd.data.comparisons import Comparisons
from bayescrowd.data.pair_columns import ROLES, Picked, pick_comparisons
from bayescrowd.data.pair_encoding import encode
from bayescrowd.data.tables import distinct_paths, read_cells, under_header
from bayescrowd.data.winners import WinnerIs
from bayescrowd.errors import DataError, listing
from bayescrowd.files import PathLike

_TRUTH_VALUES = dict.fromkeys(("True", "true", "TRUE"), "1") | dict.fromkeys(("False", "false", "FALSE"), "0")


def read_comparisons(
    path: PathLike | Sequence[PathLike],
    *,
    left: str | None = None,
    right: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    worker: str | Literal[False] | None = None,
    task: str | Sequence[str] | Literal[False] | None = None,
    count: str | Literal[False] | None = None,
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
        if set(table.roles) - {"count", "tie"} != set(first.roles) - {"count", "tie"}:
            raise DataError(
                f"{first_file} has {listing(first.roles.columns)}, but {file} has {listing(table.roles.columns)}; "
                "give every file the same columns."
            )

    # Types are settled over all the files at once, so that an id means the same in each.
    parts = {file: table.roles for file, table in tables.items()}
    if any("count" in part for part in parts.values()):
        parts = {file: part.assign(count=part.get("count", 1)) for file, part in parts.items()}
    rows = pd.concat(parts, names=["file", "row"])
    for roles in (["left", "right"] if "left" in rows else ["winner", "loser"], ["worker"], ["task"]):
        if roles[0] in rows:
            parsed = ids.parse_ids(pd.concat({role: rows[role] for role in roles}))
            rows = rows.assign(**{role: parsed[role] for role in roles})
    others = pd.concat([table.others for table in tables.values()])
    for name in others:
        with suppress(ValueError):
            others[name] = pd.to_numeric(others[name].replace(_TRUTH_VALUES))
    words = {word: outcome for table in tables.values() for word, outcome in table.words.items()}
    notices = [text for table in tables.values() for text in table.notices]
    return Comparisons(**encode(Picked(rows, others, words, notices), winner_is))


def has_comparisons(path: PathLike) -> bool:
    """Return whether a file's header names a loser, or both sides."""
    header = {str(cell).strip().casefold() for cell in read_cells(path).iloc[0]}
    has = {role: not header.isdisjoint(ROLES[role]) for role in ("left", "right", "loser")}
    return has["loser"] or (has["left"] and has["right"])


def read_scores(path: PathLike) -> pd.Series:
    """Return the numbers by item in a file of two columns, with or without a header."""
    cells = read_cells(path)
    if cells.shape[1] != 2:
        raise DataError(f"{path} must have two columns, an item and its true score, not {cells.shape[1]}.")
    has_header = pd.to_numeric(cells.iloc[:1, 1], errors="coerce").isna().all()
    rows = cells.iloc[int(has_header) :]
    return pd.Series(rows.iloc[:, 1].to_numpy(), ids.as_index(ids.parse_ids(rows.iloc[:, 0])))
