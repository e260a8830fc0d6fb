"""Records from Argilla, each with a list of responses to every question."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pandas as pd

from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import NONE, combination
from bayescrowd.io.exports.export import Export
from bayescrowd.io.formats.records import parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.formats.typed import spell
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import DataError, plural, show

Response = tuple[int, Any, Any, Any]  # The record's position, the worker, the value and the status.

_SECTION = re.compile(r"^(fields|metadata)\.")
_NO_INPUT = re.compile(
    r"(responses|suggestions|vectors?)\..*|.*\.(responses|suggestion)(\..*)?|status|_server_id|(insert|updat)ed_at|"
)


def read(table: Table, choices: Choices) -> Export | None:
    records = table.rows
    flat = [name for name in table.header if name.endswith(".responses") and f"{name}.users" in records]
    nested = [name for name in table.header if name.startswith("responses.")]
    if not (flat or any(_has_responses(records[name]) for name in nested if table.header.count(name) == 1)):
        return None
    require_distinct_names(table)
    responses = {name.removesuffix(".responses"): list(_from_lists(table, name)) for name in flat}
    responses |= {name.removeprefix("responses."): list(_from_objects(table, name)) for name in nested}
    found = pd.DataFrame(
        [
            (position, question, spell(who), label, spell(status))
            for question, given in responses.items()
            for (position, who, _, status), label in zip(given, _labels([x[2] for x in given]), strict=True)
        ],
        columns=["position", "question", "user_id", "value", "status"],
    ).sort_values("position", kind="stable")
    notices = []
    if n_silent := len(records) - found["position"].nunique():
        notices.append(f"Set aside {plural(n_silent, 'record')} without a response in {table.name}.")
    if found["status"].isna().all():
        notices.append(f"{table.name} does not mark drafts, so any count as votes. Argilla's flattened export does.")
    own = _inputs(records)
    inputs = [name for name in own.columns if name not in ("id", "user_id")]
    rows = own.take(found.pop("position").to_numpy(int))
    found = found.astype(TEXT).set_axis(rows.index)
    return Export(
        name="Argilla records",
        table=table,
        rows=rows.assign(user_id=found["user_id"].array),
        task=["id"] if "id" in own else sorted(inputs),
        worker="user_id",
        questions=dict.fromkeys(found["question"][found["value"].notna().to_numpy()].unique(), found["value"]),
        asked=found["question"],
        inputs=inputs,
        status=found["status"].str.lower(),
        assignment=found["user_id"],  # A user has one response to a record.
        notices=notices,
    )


def _has_responses(cells: pd.Series) -> bool:
    return bool(cells.str.match(r'\[\{(.*"user_id": .*"value": |.*"value": .*"user_id": )', na=False).any())


def _inputs(records: pd.DataFrame) -> pd.DataFrame:
    """Return the records' ids, fields and metadata, under names that are the same in every form."""
    own = records[[name for name in records.columns if not _NO_INPUT.fullmatch(name)]]
    own = own.rename(columns=lambda name: short if (short := _SECTION.sub("", name)) not in own else name)
    return own.loc[:, ~own.columns.duplicated()]


def _from_objects(table: Table, name: str) -> Iterator[Response]:
    for position, responses in enumerate(_lists(table, name)):
        for response in responses:
            if not isinstance(response, dict) or "value" not in response:
                raise DataError(
                    f"{show(name)} in record {table.rows.index[position]} of {table.source} lists {show(response)}, "
                    "which is not a response; give each a 'user_id' and a 'value'."
                )
            yield position, response.get("user_id"), response["value"], response.get("status")


def _from_lists(table: Table, name: str) -> Iterator[Response]:
    columns = (_lists(table, name + ending) for ending in (".users", "", ".status"))
    for position, (users, values, statuses) in enumerate(zip(*columns, strict=True)):
        if len(users) != len(values) or len(statuses) not in (0, len(values)):
            raise DataError(
                f"the lists of {show(name)} in record {table.rows.index[position]} of {table.source} differ in "
                "length; export the records again."
            )
        for who, value, status in zip(users, values, statuses or [None] * len(values), strict=True):
            yield position, who, value, status


def _lists(table: Table, name: str) -> list[list[Any]]:
    if name not in table.rows:
        return [[]] * len(table.rows)
    if table.rows[name].str.startswith("['", na=False).any():
        raise DataError(f"{table.source} has lists as Python prints them; save the records as JSON or Parquet.")
    cells = parse_cells(table.rows[name], table.source)
    return [cell if isinstance(cell, list) else [] if cell is None else [cell] for cell in cells]


def _labels(values: list[Any]) -> list[str | None]:
    """Return a question's answers. Lists that all have the same options can only say in which order they come."""
    sets = {frozenset(map(spell, value)) for value in values if isinstance(value, list)}
    is_ranking = len(sets) == 1 and len(next(iter(sets))) > 1
    return [_from_list(value, is_ranking) if isinstance(value, list) else spell(value) for value in values]


def _from_list(options: list[Any], is_ranking: bool) -> str | None:
    if options and all(isinstance(option, dict) and "rank" in option for option in options):
        ranked = sorted((float(option["rank"] or "inf"), str(option.get("value"))) for option in options)
        return " > ".join(" = ".join(name for _, name in tied) for _, tied in groupby(ranked, lambda pair: pair[0]))
    if any(isinstance(option, dict) for option in options):  # Spans, which are refused if their question is chosen.
        return spell(options)
    return " > ".join(map(str, options)) if is_ranking else combination(options) or NONE
