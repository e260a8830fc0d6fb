"""Tables with a row a task, whose votes stand together in a list or a mapping."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core.columns import columns_like, columns_named, folded, role_of
from bayescrowd.core.ids import TEXT, UNKNOWN
from bayescrowd.io import aspects
from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.records import flat_frame
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import by_class, containers, grid
from bayescrowd.io.layouts.melting import keyed, melted, task_columns
from bayescrowd.io.layouts.voters import share_labels
from bayescrowd.support.errors import DataError, listing, plural

_ROWS_SAMPLED = 100
_VOTES = ("annotation", "vote", "judgment", "judgement", "value", "choice", "score")
_BY_MODEL = re.compile("predict|suggest", re.IGNORECASE)
_ASKED = "(list)"

Roles = dict[str, dict[str, str]]  # For each column of lists, the name under which its items give each role.


class _Votes(NamedTuple):
    lists: list[str]  # The columns that held them.
    items: pd.DataFrame  # The worker or the task, then the label and any aspect, by the position of the table's row.


def read(table: Table, choices: Choices) -> Layout | None:
    """Return the votes in lists of workers and labels, in lists of records, or in a mapping from worker to label."""
    head = table.rows.head(_ROWS_SAMPLED)
    head = head.loc[:, ~head.columns.duplicated(keep=False)]
    starts = {str(name): {cell[0] for cell in cells if isinstance(cell, str)} for name, cells in
              zip(head.columns, head.to_numpy().T, strict=True)}  # fmt: skip
    lists = [name for name, found in starts.items() if found == {"["}]
    lists = [name for name in lists if name in choices.named or not _BY_MODEL.search(name)]
    if not lists:  # Values that are joined by commas show only in a name such as 'annotators'.
        lists = [n for n in starts if n.lower().endswith("s") and _role(n, choices) and _is_joined(head[n])]
    plain = {_role(name, choices) for name in starts if name not in lists and "." not in name[:-1]} - {None}
    if "worker" in plain and "label" in plain and not set(choices.named) & set(lists):
        return None
    mappings = [name for name, found in starts.items() if found == {"{"}]
    listed = None if choices.layout else _listed(table, lists, choices)
    return listed or (None if "worker" in plain else _mapped(table, mappings, choices))


def _role(name: str, choices: Choices) -> str | None:
    """Return whether a name, or its end, says worker or label: in the user's words or the usual ones, one or many."""
    last = name.rpartition(".")[2]
    for role, named in (("worker", choices.worker), ("label", [choices.label] if choices.label else [])):
        if {folded(name), folded(last)} & set(map(folded, named)):
            return role
    one = folded(last).removesuffix("s")
    found = "label" if one in _VOTES or folded(last).endswith("labels") else role_of(one)
    return found if (found == "worker" and not choices.worker) or (found == "label" and not choices.label) else None


def _is_joined(cells: pd.Series) -> bool:
    return bool(cells.str.contains("[,;|]").any()) and not cells.str.startswith("{").any()


def _inner(table: Table, name: str, choices: Choices) -> dict[str, str]:
    """Return the columns that a column's lists would give for each role, judging by the first few."""
    sample = map(containers.parsed, table.rows[name].dropna().head(_ROWS_SAMPLED))
    items = containers.items(name, [value for value in sample if isinstance(value, list)])
    found: dict[str, list[str]] = {}
    for column in items.columns:
        key = column.rpartition(".")[2]
        role = _role(column, choices) or ("task" if role_of(key) == "task" and column != name else "other")
        found.setdefault(role, []).append(column)
    if "label" not in found and "worker" in found and not choices.label and len(found.get("other", ())) == 1:
        found["label"] = found["other"]
    beside = [column for column in found.get("other", ()) if column not in found.get("label", ())]
    found["aspect"] = [column for column in beside if folded(column.rpartition(".")[2]) in aspects.NAMES]
    for role in ("worker", "label"):
        usual = [column for column in found.get(role, ()) if role_of(column.rpartition(".")[2]) == role]
        found[role] = usual or found.get(role, [])
        _require_one(table, role, found[role])
    return {role: columns[0] for role, columns in found.items() if columns}


def _require_one(table: Table, role: str, names: list[str]) -> None:
    if len(names) > 1:
        raise DataError(
            f"{table.source} has several lists that could be the {role}s ({listing(names)}); name one with {role}= "
            f"(--{role})."
        )


def _items(table: Table, name: str, columns: list[str]) -> pd.DataFrame:
    return containers.items(name, containers.values(table, name, list)).reindex(columns=columns)


def _records(table: Table, inner: Roles, other: str) -> _Votes | None:
    """Return the votes in lists of records. Each column of such lists is a question."""
    keys = {name: [roles[other], roles["label"]] for name, roles in inner.items() if {other, "label"} <= roles.keys()}
    if not keys:
        return None
    first = next(iter(keys.values()))

    def part(name: str) -> pd.DataFrame:
        beside = {column: column.rpartition(".")[2] for role, column in inner[name].items() if role == "aspect"}
        items = _items(table, name, [*keys[name], *beside]).set_axis([*first, *beside.values()], axis=1)
        return items.assign(**{_ASKED: name.rpartition(".")[2]})

    return _Votes(list(keys), pd.concat(map(part, keys)))


def _side_by_side(table: Table, inner: Roles, choices: Choices) -> _Votes | None:
    """Return the votes in a list of labels, beside a list of workers or by unknown ones."""
    who, said = ({name: roles[role] for name, roles in inner.items() if role in roles} for role in ("worker", "label"))
    if not said and who and (choices.worker or columns_like(table.rows, "worker") == list(who)):
        raise DataError(
            f"the worker in {table.source} is a list, but the label is not; name the lists of labels with label= "
            "(--label), or give each vote a row of its own."
        )
    if not said:
        return None
    _require_one(table, "worker", list(who))
    _require_one(table, "label", list(said))
    labels = _items(table, next(iter(said)), list(said.values()))
    if not who:
        # Lists that never repeat a label are more likely sets of tags than the votes of several people.
        are_votes = choices.unknown_workers or labels.reset_index().duplicated().any()
        return _Votes(list(said), labels.assign(**{UNKNOWN: UNKNOWN}).iloc[:, ::-1]) if are_votes else None
    workers = _items(table, next(iter(who)), list(who.values()))
    n_workers, n_labels = (np.bincount(x.index.to_numpy(int), minlength=len(table.rows)) for x in (workers, labels))
    if (uneven := n_workers != n_labels).any():
        raise DataError(
            f"row {table.rows.index[uneven][0]} of {table.source} has {plural(n_workers[uneven][0], 'worker')} but "
            f"{plural(n_labels[uneven][0], 'label')} under {listing([*who, *said])}; give each worker one label."
        )
    return _Votes([*who, *said], pd.concat([workers, labels], axis=1))


def _listed(table: Table, lists: list[str], choices: Choices) -> Layout | None:
    """Return the votes in a task's lists or, where each row names a worker, in that worker's."""
    inner, outer = {name: _inner(table, name, choices) for name in lists}, table.rows.head(0).drop(columns=lists)
    by_worker = columns_named(outer, choices.worker[0]) if choices.worker else columns_like(outer, "worker")
    down, other = ("worker", "task") if by_worker else ("task", "worker")
    found = _records(table, inner, other) or (None if by_worker else _side_by_side(table, inner, choices))
    if found is None:
        return None
    used, votes = found
    notices = [f"Read the lists under {listing(used)} of {table.name} as each {down}'s votes."]
    rows, keys = keyed(table, list(map(str, by_worker[:1])) or _keys(table, used, choices), notices, down)
    if n_empty := len(rows) - votes.index.nunique():
        notices.append(f"Set aside {plural(n_empty, down)} of {table.name} without any vote.")
    votes, rows = votes.sort_index(kind="stable").astype(TEXT), rows.drop(columns=used)
    inside, label, *beside = votes.columns.drop(_ASKED, errors="ignore")
    long = rows.take(votes.index.to_numpy(int)).assign(**{x: votes[x].str.strip().array for x in (inside, *beside)})
    answers = votes[label].set_axis(long.index)
    asked = votes[_ASKED].set_axis(long.index) if _ASKED in votes and len(used) > 1 else None
    return Layout(
        name=f"nested, one row per {down} with a list of its votes",
        table=table,
        rows=long,
        task=[inside] if by_worker else keys,
        worker=keys[0] if by_worker else inside,
        questions=dict.fromkeys([""] if asked is None else asked.unique(), answers),
        asked=asked,
        inputs=[name for name in rows.columns.union(beside, sort=False) if name and name not in keys],
        notices=notices,
        unit=down,
    )


def _mapped(table: Table, cells: list[str], choices: Choices) -> Layout | None:
    """Return the votes under names such as ``labels.ann``, which a mapping in a record or in a cell gives."""
    prefixes = dict.fromkeys(name[:end] for name in table.header for end, mark in enumerate(name) if mark == ".")
    found = [name for name in (*cells, *prefixes) if _role(name, choices) == "label"]
    found = [name for name in found if name in cells or choices.label or name.lower().endswith("s")]
    if not found or choices.worker:
        return None
    _require_one(table, "label", [name for name in found if not name.startswith(f"{found[0]}.")])
    name, rows = found[0], table.rows
    inside = rows.columns.str.startswith(f"{name}.") | (rows.columns == name)
    if name in cells:
        votes = flat_frame(containers.values(table, name, dict)).set_axis(rows.index)
    else:
        votes = rows.loc[:, inside].rename(columns=lambda column: column.removeprefix(f"{name}."))
    # Each worker may have a record, of which the label is one part.
    if not choices.question and (
        said := [key for key in votes.columns if "." in key and _role(key, choices) == "label"]
    ):
        votes = votes[said].rename(columns=lambda key: key.rpartition(".")[0])
    columns, both = list(votes.columns), pd.concat([rows.loc[:, ~inside], votes], axis=1)
    if len(columns) < 2 or len(roles_in(columns)) > 1:
        return None
    spread = Table.of(both, table.path, table.format, list(both.columns))
    table = replace(table, header=spread.header, body=spread.body, untrimmed=spread.untrimmed, header_row=None)
    keys = _keys(table, columns, choices)
    if choices.layout == "counts":
        return by_class.read(table, replace(choices, carry=tuple(rows.columns[~inside])))
    if choices.layout is None:
        for guess in (by_class.guess(table, choices, columns), grid.read(table, keys, columns, choices)):
            if isinstance(guess, Layout):
                return guess
            table = table.doubting(guess)
    return melted(table, keys, columns) if choices.label or choices.layout or share_labels(votes).sum() > 1 else None


def _keys(table: Table, votes: list[str], choices: Choices) -> list[str]:
    """Return the task's column: one that is named so, or else the first that differs in every row."""
    others = (name for name, cells in table.rows.items() if name not in votes and cells.is_unique)
    return task_columns(table, choices) or [str(name) for name in others][:1]
