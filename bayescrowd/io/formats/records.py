"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from bayescrowd.core.columns import names_a_task, names_a_worker, role_of
from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.limits import check_grid, require_room
from bayescrowd.io.formats.sources import Text
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import from_rows, spell
from bayescrowd.support.errors import DataError, listing, show

_BYTES_A_BYTE = 12
_LINES = (".jsonl", ".ndjson")


def is_json(text: Text, suffix: str) -> bool:
    start = text.utf8[:1000].lstrip()
    if suffix in (".json", *_LINES):
        return bool(start)
    if suffix in (".csv", ".tsv"):
        return b"".join(start.split()).startswith((b'{"', b'[{"'))
    return start.startswith((b"{", b"["))


def read(text: Text, named: Collection[str], suffix: str) -> Table:
    """Return the table in a list of records or rows, in an object of columns, or in an object from id to value."""
    require_room(_BYTES_A_BYTE * len(text.utf8), text.source)
    try:
        values = dict(_values(text))
        if len(values) == 1 and (suffix not in _LINES or not isinstance(next(iter(values.values())), dict)):
            table = _document(next(iter(values.values())), text.source, named)
        elif all(isinstance(value, list) and all(isinstance(x, dict) for x in value) for value in values.values()):
            table = _document([record for value in values.values() for record in value], text.source, named)
        else:
            table = _listed(values, text.source, "JSON Lines", named)
    except RecursionError:
        raise DataError(f"{text.source} is nested too deeply to be a table; export it again.") from None
    return table.noting(*text.notices)


def parse_cells(column: pd.Series, source: str) -> list[Any]:
    """Return the JSON in each cell of a column that is indexed by row number, and None for an empty cell."""
    values = []
    for row, cell in column.items():
        try:
            values.append(json.loads(cell, parse_int=str, parse_float=str) if isinstance(cell, str) else None)
        except (ValueError, RecursionError):
            raise DataError(
                f"column {show(column.name)} in row {row} of {source} is not valid JSON; a spreadsheet may have cut "
                "it short. Use the file as it was exported."
            ) from None
    return values


def flat_frame(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Return records as columns of text. Nested objects get dotted names, and lists stay JSON."""
    return pd.DataFrame([dict(_flat(record, "")) for record in records], dtype=object).astype(TEXT)


def _flat(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{spell(key)}", spell(value)


def _values(text: Text) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value with a number of its own: its line, in JSON Lines."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"an object in {text.source} has the key {show(key)} twice; keep one value per key.")
        return record

    # Numbers stay as typed, since a float cannot hold a 19-digit id.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=distinct, strict=False)
    content, end, start, number = text.utf8.decode().rstrip(), 0, 0, 0
    while end < len(content):
        previous, start = start, json.decoder.WHITESPACE.match(content, end).end()  # type: ignore[attr-defined]
        number += max(1, content.count("\n", previous, start) + (not number))
        try:
            value, end = decoder.raw_decode(content, start)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{text.source} is not valid JSON, or is cut short ({error}); correct it, or export it again."
            ) from None
        yield number, value


def _document(value: Any, source: str, named: Collection[str]) -> Table:
    if isinstance(value, list):
        return _listed(dict(enumerate(value, 1)), source, "JSON", named)
    if not isinstance(value, dict):
        raise _no_table(source)
    lists = {key: part for key, part in value.items() if isinstance(part, list)}
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):
        return _indexed(lists["columns"], lists.get("index", []), lists["data"], source, named)
    n_roles = len(roles_in(list(value), named))
    if value and len(lists) == len(value) and not any(isinstance(x, dict) for part in lists.values() for x in part):
        if len(set(map(len, lists.values()))) > 1:
            raise DataError(
                f"the lists in {source} ({listing(lists)}) differ in length; give each list one value per row."
            )
        rows = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        return _document(rows, source, named)
    if all(isinstance(part, dict) for part in value.values()):
        return _nested(value, source, named)
    tables = [key for key, part in lists.items() if part and all(isinstance(x, dict) for x in part)]
    if n_roles > 1 or {"task", "data", "_task_hash"} & (value.keys() - tables):  # A lone record.
        return _document([value], source, named)
    if tables and len(tables) == len(value):
        # The keys are the tasks or the workers, if that is all that the records lack.
        lacking = {"task", "worker"} - {role_of(key) for part in lists.values() for key in part[0]}
        if len(lacking) == 1 and len(tables) > 1:
            records = [dict.fromkeys(lacking, key) | record for key, part in lists.items() for record in part]
            return _document(records, source, named)
    if len(tables) > 1:
        raise DataError(f"{source} holds several lists of records ({listing(tables)}); save one as a file of its own.")
    return _document(lists[tables[0]] if tables else [{"task": k, "label": v} for k, v in value.items()], source, named)


def _nested(value: dict[str, dict[str, Any]], source: str, named: Collection[str]) -> Table:
    """Return the table in an object from row to column to cell or, as pandas writes by default, from column to row."""
    outer, inner = list(value), list(dict.fromkeys(key for part in value.values() for key in part))
    by_column, is_sure = bool(roles_in(outer, named)), True
    # pandas leaves out no cell.
    if inner and not by_column and not roles_in(inner, named) and all(len(x) == len(inner) for x in value.values()):
        by_names, by_size = _like_tasks(inner) - _like_tasks(outer), len(inner) - len(outer)
        # Names say more than sizes do, unless all they show is digits, which the ids of workers have too.
        is_weak = by_names == 0 or (by_names == 1 and by_size < 0)
        by_column = by_size > 0 if is_weak else by_names > 0
        is_sure = not is_weak or (by_names == 0 and by_size < 0)
    if by_column:
        records = [{name: part.get(key) for name, part in value.items()} for key in inner]
        if _needs_index(outer, inner, [record[outer[0]] for record in records], named):
            records = [{"": key, **record} for key, record in zip(inner, records, strict=True)]
    else:
        records = [{"": key, **part} for key, part in value.items()]
    table = _document(records, source, named)
    if is_sure:
        return table
    rows, columns = (inner, outer) if by_column else (outer, inner)
    return table.doubting(
        f"Took {listing(rows, 3)} for the rows of {table.name} and {listing(columns, 3)} for its columns, but the file "
        "does not say which are which. If they are swapped, save it as CSV or as a list of records."
    )


def _like_tasks(keys: list[str]) -> int:
    """Return how much keys look like the ids of tasks, and not like the names of workers."""
    if any(map(names_a_worker, keys)):
        return -2
    return 3 if all(map(names_a_task, keys)) else int(all(any(map(str.isdigit, key)) for key in keys))


def _indexed(columns: list[Any], index: list[Any], rows: list[list[Any]], source: str, named: Collection[str]) -> Table:
    """Return the table that pandas writes with ``orient="split"``."""
    if len(index) == len(rows) and _needs_index(columns, index, [row[:1] for row in rows], named):
        columns, rows = ["", *columns], [[key, *row] for key, row in zip(index, rows, strict=True)]
    return _listed(dict(enumerate([columns, *rows])), source, "JSON", named)


def _needs_index(columns: list[Any], index: list[Any], first_column: list[Any], named: Collection[str]) -> bool:
    """Return whether pandas' index may be all that names the rows."""
    if roles_in(columns) & {"task", "worker", "left", "loser"} or len(roles_in(columns, named) & set(named)) > 1:
        return False
    return index != list(map(str, range(len(index)))) or len(set(map(str, first_column))) < len(index)


def _listed(values: dict[int, Any], source: str, format: str, named: Collection[str]) -> Table:
    if all(isinstance(value, list) for value in values.values()):
        return from_rows(list(values.values()), source, format, named)
    if not all(isinstance(value, dict) for value in values.values()):
        raise _no_table(source)
    check_grid(len(values), len(set().union(*values.values())), source)
    cells = flat_frame(values.values())
    return Table.of(cells.set_axis(pd.Index(list(values))), source, format, list(cells.columns))


def _no_table(source: str) -> DataError:
    return DataError(
        f'{source} holds no table; give a list of records such as {{"task": 1, "worker": "ann", "label": "cat"}}.'
    )
