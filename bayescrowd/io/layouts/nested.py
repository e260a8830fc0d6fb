"""Tables with a row a task, whose votes stand together in a list or a mapping."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.columns import columns_like, columns_named, folded, role_of
from bayescrowd.core.ids import TEXT, UNKNOWN
from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.records import flat_frame
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts import by_class, grid
from bayescrowd.io.layouts.melting import keyed, melted, task_columns
from bayescrowd.io.layouts.voters import share_labels
from bayescrowd.support.errors import DataError, listing, plural, show

_ROWS_SAMPLED = 100
_VOTES = ("annotation", "vote", "judgment", "judgement", "value", "choice", "score")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s'"]+)""")
_ASKED = "(list)"


def read(table: Table, choices: Choices) -> Layout | None:
    """Return the votes in lists of workers and labels, in lists of records, or in a mapping from worker to label."""
    head = table.rows.head(_ROWS_SAMPLED)
    head = head.loc[:, ~head.columns.duplicated(keep=False)]
    starts = {str(name): {cell[0] for cell in cells if isinstance(cell, str)} for name, cells in
              zip(head.columns, head.to_numpy().T, strict=True)}  # fmt: skip
    lists = [name for name, found in starts.items() if found == {"["}]
    if not lists:  # Values that are joined by commas show only in a name such as 'annotators'.
        lists = [n for n in starts if n.lower().endswith("s") and _role(n, choices) and _is_joined(head[n])]
    plain = {_role(name, choices) for name in starts if name not in lists and "." not in name[:-1]} - {None}
    if "worker" in plain and "label" in plain and not set(choices.named) & set(lists):
        return None
    mappings = [name for name, found in starts.items() if found == {"{"}]
    return _listed(table, lists, choices) or (None if "worker" in plain else _mapped(table, mappings, choices))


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


def _parsed(cell: str) -> Any:
    """Return what a cell holds as JSON, as Python or NumPy print it, or as values that are joined by commas."""
    if cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_int=str, parse_float=str)
        if not re.search(r"""['"]\s+['"]""", cell):  # Python would join such texts.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(cell)
        if "{" in cell or not cell.endswith("]"):
            return None
        if "," not in (cell := cell[1:-1]):
            return [None if bare == "nan" else one or two or bare for one, two, bare in _QUOTED.findall(cell)]
    parts = [part.strip(" '\"") for part in cell.split(next((mark for mark in ",;|" if mark in cell), ","))]
    return [None if part in ("nan", "None") else part for part in parts]


def _values(table: Table, name: str, kind: type) -> list[Any]:
    return [_parsed(cell) if isinstance(cell, str) else kind() for cell in table.rows[name]]


def _require(table: Table, name: str, values: list[Any], kind: type) -> None:
    if bad := [row for row, value in zip(table.rows.index, values, strict=True) if not isinstance(value, kind)]:
        raise DataError(f"column {show(name)} in row {bad[0]} of {table.source} is damaged or cut short; correct it.")


def _unnested(table: Table, name: str) -> pd.DataFrame:
    """Return a row for each item of a column's lists, by its row's position. A record gives a column for each key."""
    values = _values(table, name, list)
    _require(table, name, values, list)
    items = flat_frame({name: item} for value in values for item in value)
    return items.set_axis(pd.Index(np.arange(len(values)).repeat(list(map(len, values)))))


def _inner(table: Table, name: str, choices: Choices) -> dict[str, str]:
    """Return the columns that a column's lists would give for each role, judging by the first few."""
    values = [_parsed(cell) for cell in table.rows[name].dropna().head(_ROWS_SAMPLED)]
    items = flat_frame({name: item} for value in values if isinstance(value, list) for item in value)
    found: dict[str, list[str]] = {}
    for column in items.columns:
        key = column.rpartition(".")[2]
        role = _role(column, choices) or ("task" if role_of(key) == "task" and column != name else "other")
        found.setdefault(role, []).append(column)
    if "label" not in found and "worker" in found and not choices.label and len(found.get("other", ())) == 1:
        found["label"] = found["other"]
    for role in ("worker", "label"):
        usual = [column for column in found.get(role, ()) if role_of(column.rpartition(".")[2]) == role]
        found[role] = usual or found.get(role, [])
        if len(found[role]) > 1:
            raise _several(table, role, found[role])
    return {role: columns[0] for role, columns in found.items() if columns}


def _several(table: Table, role: str, names: list[str]) -> DataError:
    return DataError(
        f"{table.source} has several lists that could be the {role}s ({listing(names)}); name one with {role}= "
        f"(--{role})."
    )


def _listed(table: Table, lists: list[str], choices: Choices) -> Layout | None:
    inner = {name: _inner(table, name, choices) for name in lists}
    if not inner:
        return None
    outer = table.rows.drop(columns=lists)
    by_worker = columns_named(outer, choices.worker[0]) if choices.worker else columns_like(outer, "worker")
    down, other = ("worker", "task") if by_worker else ("task", "worker")
    whole = [name for name in lists if {other, "label"} <= inner[name].keys()]
    if whole:
        parts = {name: _unnested(table, name) for name in whole}
        votes = pd.concat(
            part.reindex(columns=[inner[name][other], inner[name]["label"]]).set_axis([other, "label"], axis=1)
            .assign(**{_ASKED: name.rpartition(".")[2]}) for name, part in parts.items()
        )  # fmt: skip
        used, names = whole, [inner[whole[0]][other], inner[whole[0]]["label"]]
    else:
        who = [name for name in lists if "worker" in inner[name]]
        said = [name for name in lists if "label" in inner[name]]
        said = said or [name for name in lists if who and name not in who and not choices.label]
        if who and not said and not by_worker and columns_like(table.rows, "worker") == who:
            raise DataError(
                f"the worker in column {show(who[0])} of {table.source} is a list, but the label is not; give each "
                "worker one label."
            )
        if by_worker or not said:
            return None
        for role, found in (("worker", who), ("label", said)):
            if len(found) > 1:
                raise _several(table, role, found)
        used = [*who, *said]
        names = [inner[who[0]]["worker"] if who else UNKNOWN, inner[said[0]].get("label", said[0])]
        labels = _unnested(table, said[0])
        workers = _unnested(table, who[0]) if who else labels.assign(**{UNKNOWN: UNKNOWN})
        sizes = [np.bincount(part.index.to_numpy(int), minlength=len(outer)) for part in (workers, labels)]
        if (uneven := sizes[0] != sizes[1]).any():
            raise DataError(
                f"row {outer.index[uneven][0]} of {table.source} has {plural(sizes[0][uneven][0], 'worker')} but "
                f"{plural(sizes[1][uneven][0], 'label')} under {listing(used)}; give each worker one label."
            )
        if names[1] not in labels:
            return None
        votes = pd.DataFrame({"worker": workers[names[0]].array, "label": labels[names[1]].array}, labels.index)
        # Lists that never repeat a label are more likely sets of tags than the votes of several people.
        if not (who or choices.unknown_workers or votes.reset_index().duplicated().any()):
            return None

    notices = [f"Read the lists under {listing(used)} of {table.name} as each {down}'s votes."]
    rows, keys = keyed(table, list(map(str, by_worker[:1])) or _keys(table, used, choices), notices, down)
    if n_empty := len(rows) - votes.index.nunique():
        notices.append(f"Set aside {plural(n_empty, down)} of {table.name} without any vote.")
    votes, rows = votes.sort_index(kind="stable").astype(TEXT), rows.drop(columns=used)
    long = rows.take(votes.index.to_numpy(int)).assign(**{names[0]: votes[other].str.strip().array})
    answers = pd.Series(votes["label"].array, long.index, name=names[1])
    asked = pd.Series(votes[_ASKED].array, long.index) if len(whole) > 1 else None
    return Layout(
        name=f"nested, a row a {down} and a list of its votes",
        table=table,
        rows=long,
        task=names[:1] if by_worker else keys,
        worker=keys[0] if by_worker else names[0],
        questions=dict.fromkeys([""] if asked is None else asked.unique(), answers),
        asked=asked,
        inputs=[name for name in rows.columns if name and name not in keys],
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
    if len(found := [name for name in found if not name.startswith(f"{found[0]}.")]) > 1:
        raise _several(table, "label", found)
    name, rows = found[0], table.rows
    inside = rows.columns.str.startswith(f"{name}.") | (rows.columns == name)
    if name in cells:
        _require(table, name, values := _values(table, name, dict), dict)
        votes = flat_frame(values).set_axis(rows.index)
    else:
        votes = rows.loc[:, inside].rename(columns=lambda column: column.removeprefix(f"{name}."))
    columns, both = list(votes.columns), pd.concat([rows.loc[:, ~inside], votes], axis=1)
    if len(columns) < 2 or len(roles_in(columns)) > 1:
        return None
    spread = Table.of(both, table.path, table.format, list(both.columns))
    table = replace(table, header=spread.header, body=spread.body, untrimmed=spread.untrimmed, header_row=None)
    keys = _keys(table, columns, choices)
    if choices.layout == "counts":
        return by_class.read(table, replace(choices, carry=tuple(rows.columns[~inside])))
    if choices.layout is None:
        if layout := by_class.guess(table, choices, columns):
            return layout
        if isinstance(found_grid := grid.read(table, keys, columns, choices), Layout):
            return found_grid
    return melted(table, keys, columns) if choices.label or share_labels(votes).sum() > 1 else None


def _keys(table: Table, votes: list[str], choices: Choices) -> list[str]:
    """Return the task's column: one that is named so, or else the first that differs in every row."""
    others = (name for name, cells in table.rows.items() if name not in votes and cells.is_unique)
    return task_columns(table, choices) or [str(name) for name in others][:1]
