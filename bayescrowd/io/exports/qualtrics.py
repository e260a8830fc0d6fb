"""Surveys from Qualtrics, with a row for each respondent and a column for each task."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from bayescrowd.core.columns import columns_named, folded
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports.cells import first_of
from bayescrowd.io.exports.export import Export
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import DataError, listing

Groups = dict[str, list[str]]  # The columns of each question.

_METADATA = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|duration.*|finished|response(id|set)|recipient.*|name"
    r"|emailaddress|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel|userlanguage|"
)
# The import id of a choice, perhaps in a loop or a matrix. Text, timings and display orders have other endings.
_CHOICE_ID = re.compile(r"""\{["']ImportId["']: ?["'](\w+_)?QID\d+([#_-]x?\d+)*["']\}""")
_NO_CHOICE = re.compile(
    r".*(_TEXT|_DO(_.*)?|Click|Click Count|Page Submit|_Browser|_Version|_Operating System|_Resolution)"
)
_LOOP = re.compile(r"^[0-9]+_(?=.)|\([0-9]+\)$")
_HOW = "name the columns with question= (--question), one by one or by a pattern such as 'Q[1-5]'"


def read(table: Table, choices: Choices) -> Export | None:
    if (found := _without_headers(table)) is None:
        return None
    table, wordings, import_ids = found
    rows = table.rows
    others = [name for name in table.header if not _METADATA.fullmatch(folded(name))]
    items = [name for name in others if name not in choices.named and _is_choice(name, wordings[name], import_ids)]
    worker = str(columns_named(rows, "ResponseId")[0])
    if any(columns_named(rows, name) for name in choices.task):  # A form that was filled in once for each task.
        return Export(
            name="Qualtrics responses",
            table=table,
            rows=rows,
            task=list(choices.task),
            worker=worker,
            questions={name: rows[name] for name in items},
            inputs=[name for name in others if name not in items],
            status=_status(rows),
            assignment=rows[worker],
        )
    if wanted := choices.question or tuple(filter(None, [choices.label])):
        groups = _wanted(wanted, _groups(rows[items], wordings), items, others)
    else:
        groups = _groups(rows[items], wordings)
        table = _with_doubts(table, groups, items, wordings)
    across = [name for name in others if any(name in columns for columns in groups.values())]
    positions, places = np.nonzero(rows[across].notna().to_numpy(bool))
    cells = pd.DataFrame({"value": rows[across].to_numpy(object)[positions, places]})
    cells["name"] = np.array(across, object)[places]
    cells = cells.assign(wording=cells["name"].map(wordings)).astype(TEXT).set_axis(rows.index[positions])
    kept = [c for name in (worker, *choices.worker, *choices.carry) for c in columns_named(rows, name)]
    long = rows[list(dict.fromkeys(kept))].take(positions)
    asked = cells["name"].map({name: question for question, columns in groups.items() for name in columns})
    unused = [name for name in others if name not in (*across, *items, *kept)]
    notices = [f"Read the columns {listing(across)} of {table.name} as tasks."]
    notices += [f"Left out {listing(unused)} of {table.name}, as free text, timings or embedded data."] * bool(unused)
    return Export(
        name="Qualtrics survey",
        table=table,
        rows=long.assign(column=cells["name"].array, wording=cells["wording"].array),
        task=["column"],
        worker=worker,
        questions=dict.fromkeys(groups, cells["value"]),
        asked=asked.astype(TEXT),
        inputs=["column", "wording"],
        status=_status(rows).take(positions),
        assignment=long[worker],
        notices=notices,
    )


def _without_headers(table: Table) -> tuple[Table, dict[str, str], dict[str, str]] | None:
    """Return the responses, with each column's wording and any import id from the rows under its name."""
    is_legacy = table.header[:1] == ["V1"]
    if not len(table.body) or not (is_legacy or "responseid" in map(folded, table.header)):
        return None
    top = table.body.head(2).fillna("")
    has_ids = top.iloc[-1].str.contains("ImportId", regex=False).any()
    wordings = top.iloc[0].tolist()
    names = [
        text if is_legacy and re.fullmatch(r"V\d+", n) else n for n, text in zip(table.header, wordings, strict=True)
    ]
    if "responseid" not in (spelled := list(map(folded, names))):
        return None
    # The heading of the ids is in the account's language.
    first, *rest = table.body.iloc[:2, spelled.index("responseid")].fillna("")
    if not (has_ids or folded(first) == "responseid" or (rest and rest[0][:2] == "R_" and first[:2] not in ("R_", ""))):
        return None
    table = replace(table.without_rows(top.index[: 1 + has_ids]), header=names)
    require_distinct_names(table)
    import_ids = dict(zip(names, top.iloc[-1], strict=True)) if has_ids else {}
    return table, dict(zip(names, wordings, strict=True)), import_ids


def _is_choice(name: str, wording: str, import_ids: dict[str, str]) -> bool:
    if import_ids:
        return bool(_CHOICE_ID.fullmatch(import_ids[name]))
    is_embedded = wording == name and not re.match(r"(\d+_)?Q\d", name)
    return not (is_embedded or _NO_CHOICE.fullmatch(name) or wording.startswith("Timing"))


def _status(rows: pd.DataFrame) -> pd.Series:
    """Return which responses are no respondent's. As a number, the status is a sum of flags."""
    said = (first_of(rows, "Status").fillna("") + " " + first_of(rows, "DistributionChannel").fillna("")).str.lower()
    is_preview, is_spam = said.str.contains(r"preview|test|^(?:1|2|9|17) "), said.str.contains(r"spam|^(?:8|12) ")
    return pd.Series(index=rows.index, dtype=TEXT).mask(is_spam, "spam").mask(is_preview, "preview")


def _groups(items: pd.DataFrame, wordings: dict[str, str]) -> Groups:
    """Return the columns that put one question: in a loop, in the same words, in a matrix, or with like answers."""
    groups: Groups = {}
    left = [str(name) for name in items]

    def take(key: Callable[[str], object], title: Callable[[list[str]], str]) -> None:
        alike = defaultdict(list)
        for name in left:
            alike[key(name)].append(name)
        groups.update({title(names): names for shared, names in alike.items() if shared and len(names) > 1})
        left[:] = [name for shared, names in alike.items() for name in names if not shared or len(names) == 1]

    def span(names: list[str]) -> str:
        return f"{names[0]}..{names[-1]}"

    take(lambda name: _LOOP.search(name) and _LOOP.sub("", name), lambda names: _LOOP.sub("", names[0]))
    take(lambda name: re.sub(r"\d+", "", wordings[name]), span)
    take(lambda name: name.rpartition("_")[2].isdigit() and name.rpartition("_")[0], span)
    left.sort(key=list(items).index)
    answers = {name: set(items[name].dropna()) for name in left}
    for name in left:  # Each column's set grows to all the answers that it is linked with.
        linked = [other for other in left if answers[other] & answers[name]]
        answers |= dict.fromkeys(linked, set().union(*(answers[other] for other in linked)))
    take(lambda name: frozenset(answers[name]), span)
    return {question: names for question, names in groups.items() if items[names].notna().any(axis=None)}


def _wanted(wanted: Sequence[str], groups: Groups, items: list[str], columns: list[str]) -> Groups:
    """Return the columns of each question that the user named. A pattern takes free text only if it fits no choice."""

    def fitting(pattern: str, names: list[str]) -> list[str]:
        return [name for name in names if name == pattern or fnmatchcase(name.lower(), pattern.lower())]

    found = {name: groups.get(name) or fitting(name, items) or fitting(name, columns) for name in wanted}
    if absent := [name for name, names in found.items() if not names]:
        raise DataError(f"there is no question {listing(absent)}; choose among {listing([*groups, *columns], 20)}.")
    return found


def _with_doubts(table: Table, groups: Groups, items: list[str], wordings: dict[str, str]) -> Table:
    if not groups:
        raise DataError(f"no two columns of {table.source} seem to ask the same question; {_HOW}.")
    grouped = [name for names in groups.values() for name in names]
    if lone := [name for name in items if name not in grouped and table.rows[name].notna().any()]:
        table = table.doubting(f"Left out {listing(lone)} of {table.name}, as other questions. To choose, {_HOW}.")
    is_coded = all(table.rows[name].dropna().str.isdigit().all() for name in grouped)
    if (
        is_coded
        and len({re.sub(r"\d+", "", wordings[name]) for name in grouped}) > 1
        and not any("_" in name for name in grouped)
    ):
        table = table.doubting(
            f"Took {listing(grouped)} of {table.name} for tasks, but their numbers may stand for different options. "
            f"To choose, {_HOW}."
        )
    return table
