"""Comparisons from files."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import pandas as pd

from bayescrowd.core.columns import CRITERIA, Names, as_names, columns_named, folded
from bayescrowd.core.encoding import Repeats, first_row
from bayescrowd.io import questions, spelling
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import CARRIED, gather, stacked
from bayescrowd.io.layout import INPUTS, Choices, Layout, short_name
from bayescrowd.rankings.columns import ROLES, Picked, pick_comparisons
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.encoding import encode
from bayescrowd.rankings.winners import WinnerIs, is_outcome
from bayescrowd.support.errors import DataError, listing, plural, show
from bayescrowd.support.files import PathLike

_TRUTH_VALUES = dict.fromkeys(("True", "true", "TRUE"), "1") | dict.fromkeys(("False", "false", "FALSE"), "0")
_SIDE_MARKS = (("left", "right"), ("a", "b"), ("1", "2"))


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
    repeats: Repeats = "all",
    keep_rejected: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> Comparisons:
    """Return the comparisons in a file, or in several read as one.

    Files and the last three options are as for `read_votes`, and the others as for `Comparisons.from_frame`. In a
    labelling tool's export, the items are input columns and ``winner`` names the question.
    """
    named = dict(left=left, right=right, winner=winner, loser=loser, worker=worker, task=task, count=count)  # noqa: C408
    files = open_files(path, "Comparisons", named=column_names(named), sheet=sheet, encoding=encoding)
    return read(files, named, winner_is, keep_rejected).pairs.keeping(repeats)


class Part(NamedTuple):
    """One table of comparisons, and how it was read."""

    table: Table
    layout: str
    picked: Picked


class Reading(NamedTuple):
    pairs: Comparisons
    parts: list[Part]

    @property
    def tables(self) -> list[Table]:
        return [part.table for part in self.parts]


def column_names(named: Mapping[str, Any]) -> list[str]:
    return [name for given in named.values() if given for name in as_names(given)]


def has_comparisons(file: File) -> bool:
    """Return whether a file's header names a loser, or both sides and a winner."""
    for table in file.tables:
        has = {role for role, names in ROLES.items() if any(columns_named(table.rows, name) for name in names)}
        one_hot = any(folded(name).startswith("winner") for name in table.header)
        if "loser" in has or ({"left", "right"} <= has and ("winner" in has or one_hot)):
            return True
    return False


def read(files: Sequence[File], named: Mapping[str, Any], winner_is: WinnerIs, keep_rejected: bool) -> Reading:
    """Return the comparisons in open files, given the columns that the user named for each role."""
    choices = Choices.checked(worker=named["worker"] or None, label=named["winner"], keep_rejected=keep_rejected)
    found = [x for file in files for x in file.read(lambda t: as_export(t, choices) or _plain(t, named))]
    notices: list[str] = []
    parts = [part for part in found if isinstance(part, Part)]
    for part in parts:
        part.table.report(notices)
        notices += part.picked.notices
    if exports := [layout for layout in found if isinstance(layout, Layout)]:
        parts += _from_exports(exports, named, choices, notices)
    for part in parts:
        first, other = parts[0].picked.roles, part.picked.roles
        if set(other) - {"count", "tie"} != set(first) - {"count", "tie"}:
            raise DataError(
                f"{parts[0].table.source} has {listing(first.columns)}, but {part.table.source} has "
                f"{listing(other.columns)}; give every file the same columns."
            )

    # Types are settled over all the files at once, so that an id means the same in each.
    tables = {part.table.source: part.picked.roles for part in parts}
    if any("count" in table for table in tables.values()):
        tables = {source: table.assign(count=table.get("count", 1)) for source, table in tables.items()}
    rows = stacked(tables)
    for name, roles in (("item", ["left", "right"] if "left" in rows else ["winner", "loser"]), *_ALONE):
        if roles[0] in rows and len(rows):
            parsed = spelling.parse_ids(pd.concat([rows[role] for role in roles]).rename(name), notices).array
            rows = rows.assign(**{role: parsed[n * len(rows) : (n + 1) * len(rows)] for n, role in enumerate(roles)})
    _note_criteria(parts, notices)
    if len(tables) > 1:
        _note_overlap(rows, notices)
    others = pd.concat([_with_numbers(part.picked.others, part.table.decimal_comma) for part in parts])
    words = {word: outcome for part in parts for word, outcome in part.picked.words.items()}
    pairs = Comparisons(**encode(Picked(rows, others.infer_objects(), words, notices, {}), winner_is))
    for distinct in (pairs.items, pairs.workers, pairs.tasks):
        spelling.refuse_rounded(distinct)
    return Reading(pairs, parts)


_ALONE = (("worker", ["worker"]), ("task", ["task"]))


def _note_criteria(parts: list[Part], notices: list[str]) -> None:
    columns = [column for part in parts for name, column in part.picked.others.items() if folded(name) in CRITERIA]
    if columns and len(asked := list(pd.concat(columns).dropna().unique())) > 1:
        notices.append(
            f"Pooled the comparisons on {listing(asked)} (column {show(columns[0].name)}). To rank by one of them, "
            "keep only its rows."
        )


def _note_overlap(rows: pd.DataFrame, notices: list[str]) -> None:
    """Say so if files share rows. Without workers, different votes may look the same, so all of a file's rows must."""
    files = pd.Series(pd.factorize(rows.index.get_level_values("file"))[0])
    groups = rows.groupby(list(rows.columns), dropna=False, sort=False).ngroup().to_numpy()
    first, last = (files.groupby(groups).transform(end) for end in ("min", "max"))
    again = (files != first).to_numpy()
    if again.any() and ("worker" in rows or (first != last).groupby(files).all().any()):
        notices.append(
            f"Found {plural(again.sum(), 'row')} that an earlier file has too ({first_row(rows, again)}). Every one "
            "counts; if the files overlap, remove the copies."
        )


def _plain(table: Table, named: Mapping[str, Any]) -> Part:
    if not column_names(named) and _lacks_header(table):
        notice = f"{table.name} has no header; read its columns as left, right, winner."
        table = table.without_header(["left", "right", "winner"]).noting(notice)
    return Part(table, "a row a comparison", pick_comparisons(table.rows, named, table.name))


def _lacks_header(table: Table) -> bool:
    """Return whether three columns start with two items that meet again, and a winner."""
    if table.header_row is None or len(table.header) != 3:
        return False
    left, right, winner = table.header
    return (winner in (left, right) or is_outcome(winner)) and bool(table.body.isin([left, right]).any(axis=None))


def _from_exports(exports: list[Layout], named: Mapping[str, Any], choices: Choices, notices: list[str]) -> list[Part]:
    """Return the answers in exports as winners, beside the inputs that hold the items."""
    exports, parts = questions.choose(exports, choices, notices), []
    rows = gather(exports, replace(choices, carry=(INPUTS,)), notices, of_tasks=False)
    for layout in exports:
        own = rows[rows.index.get_level_values("file") == layout.table.source].droplevel("file")
        inputs = {f"{CARRIED}{name}": short_name(name) for name in layout.inputs}
        table = own[list(inputs)].rename(columns=inputs).assign(winner=own["label"], worker=own["worker"])
        short = {role: given and [short_name(name) for name in as_names(given)] for role, given in named.items()}
        roles = {role: given[0] if given and role != "task" else given for role, given in short.items()}
        roles |= {"winner": "winner", "worker": named["worker"] is not False and "worker"}
        if not (named["left"] or named["right"]):
            roles |= _sides(list(inputs.values()), layout.table.source)
            notices.append(f"Read the inputs {listing([roles['left'], roles['right']])} as the left and right items.")
        picked = pick_comparisons(table, roles, layout.table.name)
        # A button may show an input's name in another spelling, such as 'Text 1' for text1.
        sides = {folded(picked.columns[side]): side for side in ("left", "right") if side in picked.columns}
        words = {x.casefold(): sides[folded(x)] for x in table["winner"].dropna().unique() if folded(x) in sides}
        parts.append(Part(layout.table, layout.name, picked._replace(words=picked.words | words)))
        notices += picked.notices
    return parts


def _sides(inputs: list[str], source: str) -> dict[str, str]:
    """Return the one pair of inputs whose names differ only as left and right, a and b, or 1 and 2."""
    pairs = [
        {"left": name, "right": other}
        for one, two in _SIDE_MARKS
        for name in inputs
        for other in inputs
        if name != other and re.sub(f"^{one}|{one}$", two, folded(name), count=1) == folded(other)
    ]
    usual = [pair for pair in pairs if folded(pair["left"]) in map(folded, ROLES["left"])]
    if len(usual or pairs) != 1:
        raise DataError(
            f"cannot tell the two items among the inputs of {source} ({listing(inputs, 20)}); name them with left= "
            "and right= (--left and --right)."
        )
    return (usual or pairs)[0]


def _with_numbers(others: pd.DataFrame, decimal_comma: bool) -> pd.DataFrame:
    """Return the columns with those that hold only numbers or truth values as numbers."""
    columns = {}
    for name, column in others.items():
        columns[name] = column
        with suppress(ValueError):
            text = (column.str.replace(",", ".") if decimal_comma else column).replace(_TRUTH_VALUES)
            columns[name] = text.astype(float)
    return pd.DataFrame(columns, others.index)
