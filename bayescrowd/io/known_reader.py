"""Files that say something of each task or item: its known label, its group or its true score."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import USUAL_NAMES, columns_like, columns_named, folded, pick
from bayescrowd.core.encoding import require_filled
from bayescrowd.io import gaps, known_aspects, spelling
from bayescrowd.io.exports.cells import with_prefix
from bayescrowd.io.formats import open_file
from bayescrowd.io.formats.headers import roles_in
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import stacked
from bayescrowd.io.layout import Layout, short_name
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, listing, plural, show
from bayescrowd.support.files import PathLike

_LIKE_GOLD = re.compile(
    r"(golden|true|correct|expected|expert|actual|reference|gt)([ _-]?(label|answer|class))?$", re.I
)


def read_known(
    path: PathLike,
    votes: Votes,
    notices: list[str],
    *,
    task: Sequence[str] = (),
    labels: Sequence[str] = (),
    layouts: Sequence[Layout] = (),
    merge: bool = True,
    missing: Collection[str] | None = None,
    encoding: str | None = None,
    unmixed: Collection[str] = (),
) -> pd.Series:
    """Return a file's labels by task. ``task`` and ``labels`` are the votes' columns, used if it has them.

    The votes' ``layouts`` say which questions were read.
    """
    file = open_file(path, task, encoding)
    sheets = [table for table in file.tables if folded(table.sheet) in map(folded, USUAL_NAMES["gold"])]
    file = replace(file, tables=sheets or file.tables)
    table, tasks, answers = file.read(lambda table: _known_columns(table, votes, task, labels))[0]
    table = known_aspects.narrowed(table, tasks, answers, layouts, unmixed)
    rows = stacked(
        {table.source: pd.DataFrame({"task": ids.join_filled(tasks), "label": answers}).loc[table.rows.index]}
    )
    table.report(notices)
    words = gaps.usual(rows["label"].unique(), votes.classes, ids.is_numeric(votes.classes))
    rows = gaps.without(rows, words if missing is None else missing, notices)
    if (unknown := rows["label"].str.strip().fillna("") == "").all():
        raise DataError(f"{table.source} has no labels; give at least one row with a task and its label.")
    if unknown.any():
        notices.append(f"Found no label in {plural(unknown.sum(), 'row')} of {table.name}.")
    rows = rows[~unknown]
    require_filled(rows, ["task"], "label")
    names = spelling.parse_ids(rows["task"]) if ids.is_numeric(votes.tasks) else rows["task"]
    spelling.refuse_rounded(pd.Index(names, name="task"))
    known = spelling.as_classes(rows["label"], votes.classes, notices, merge=merge, decimal_comma=table.decimal_comma)
    return pd.Series(ids.as_index(known), index=ids.as_index(names).rename("task"), name="label")


def _known_columns(
    table: Table, votes: Votes, task: Sequence[str], labels: Sequence[str]
) -> tuple[Table, pd.DataFrame, pd.Series]:
    if len(table.header) == 2 and len(roles_in(table.header, task)) < 2:
        is_reversed = _has_label_first(table.rows if len(table.rows) else pd.DataFrame([table.header]), votes)
        step = -1 if is_reversed else 1
        if table.header_row is not None and _lacks_header(table.header[::step], table.rows.iloc[:, ::step], votes):
            table = table.without_header(["task", "label"][::step])
        elif is_reversed:
            task = table.header[1:]
    rows = table.rows
    tasks = max(_task_candidates(table, task), key=lambda columns: _n_found(ids.join_filled(columns), votes.tasks),
                default=rows[[]])  # fmt: skip
    others = table.untrimmed_rows.drop(columns=tasks.columns)
    spelled = [*(f"GOLDEN:{name}" for name in labels), *labels]  # Toloka's control tasks have the prefix.
    named = [column for name in spelled for column in columns_named(others, name)][:1]
    plain = named or columns_like(others, "label")
    rest = [name for name, cells in others.items() if not _is_aspect(cells, votes)] or list(others)
    found = columns_like(others, "gold") or plain or list(with_prefix(others, "GOLDEN:").values()) or rest
    if tasks.shape[1] == 0 or len(found) != 1:
        raise DataError(
            f"cannot tell the task and the label among the columns of {table.source} ({listing(table.header)}); "
            "call them 'task' and 'label'."
        )
    choice = f"Read column {show(found[0])} of {table.name} as the known label"
    if found == plain and (rivals := [name for name in others.columns if name not in found and _LIKE_GOLD.match(name)]):
        table = table.doubting(f"{choice}, and not {listing(rivals)}. To use another, call it 'gold'.")
    elif plain and found != plain:
        table = table.noting(f"{choice}, and not {listing(plain)}.")
    elif not (plain or columns_like(others, "gold")):
        table = table.noting(f"{choice}.")
    return table, tasks, pick(others, "label", found[0], table.source)


def _is_aspect(column: pd.Series, votes: Votes) -> bool:
    return folded(column.name) in known_aspects.TELLING_NAMES and not _are_classes(column.dropna().str.strip(), votes)


def _has_label_first(rows: pd.DataFrame, votes: Votes) -> bool:
    """Return whether the first of two columns holds classes, and the second tasks."""
    first, second = (column.dropna().drop_duplicates().head(1000) for _, column in rows.items())
    if not _are_classes(first, votes) or _are_classes(second, votes) or columns_like(rows.iloc[:, :1], "task"):
        return False
    # Small numbers may be both classes and tasks, but a task has only one row.
    is_no_task = not _n_found(first, votes.tasks) or rows.iloc[:, 0].duplicated().any()
    return bool(is_no_task and _n_found(second, votes.tasks) > len(second) / 2)


def _lacks_header(first: list[str], rows: pd.DataFrame, votes: Votes) -> bool:
    """Return whether the first row holds a task or a label: one of the votes', or one like those below it."""
    task, label = first
    if _n_found(pd.Series([task]), votes.tasks) or _are_classes(pd.Series([label]), votes):
        return True
    shapes = rows.iloc[:1000, 0].str.replace("[0-9]+", "0", regex=True)
    is_like_an_id = re.search("[0-9]", task) and (shapes == re.sub("[0-9]+", "0", task)).any()
    return not roles_in(first) and bool(is_like_an_id or (rows.iloc[:, 1] == label).any())


def _are_classes(values: pd.Series, votes: Votes) -> bool:
    return {ids.as_text(value).lower() for value in values} <= {ids.as_text(label).lower() for label in votes.classes}


def _task_candidates(table: Table, task: Sequence[str]) -> list[pd.DataFrame]:
    """Return each set of columns that may name the tasks: as the votes do, by a usual name, or by coming first."""
    rows = table.rows.loc[:, ~table.rows.columns.duplicated(keep=False)]
    candidates = [rows[[name]] for name in columns_like(rows, "task")]
    own = [(columns_named(rows, name) or columns_named(rows, short_name(name)))[:1] for name in task]
    if own and all(own):
        candidates.insert(0, rows[[name for (name,) in own]])
    return candidates or ([rows.iloc[:, :1]] if rows.shape[1] == 2 else [])


def _n_found(values: pd.Series, known: pd.Index) -> int:
    return int((ids.locate(pd.Index(values.dropna().unique()[:1000]), known) >= 0).sum())


def read_groups(path: PathLike, votes: Votes) -> pd.Series:
    """Return the groups by task in a file of two columns, with or without a header."""
    table = open_file(path).read(lambda table: _two_columns(table, "a task and its group"))[0]
    if table.header_row is not None and _n_found(pd.Series(table.header[:1]), votes.tasks):
        table = table.without_header(["task", "group"])
    is_reversed = columns_like(table.rows, "task") == table.header[1:]
    tasks, groups = (column for _, column in table.rows.iloc[:, :: -1 if is_reversed else 1].items())
    if (orphans := tasks.isna() & groups.notna()).any():
        raise DataError(f"row {orphans.idxmax()} of {table.source} has a group but no task; fill it in or remove it.")
    return pd.Series(spelling.parse_ids(groups).array, tasks.to_numpy())


def read_scores(path: PathLike) -> pd.Series:
    """Return the numbers by item in a file of two columns, with or without a header."""
    table = open_file(path).read(lambda table: _two_columns(table, "an item and its true score"))[0]
    if table.header_row is not None and pd.to_numeric(pd.Series(table.header[1:]), errors="coerce").notna().all():
        table = table.without_header(["item", "score"])
    items, scores = (column for _, column in table.rows.items())
    scores = scores.str.replace(",", ".") if table.decimal_comma else scores
    return pd.Series(scores.to_numpy(object), ids.as_index(spelling.parse_ids(items)))


def _two_columns(table: Table, what: str) -> Table:
    if len(table.header) != 2:
        raise DataError(f"{table.source} must have two columns, {what}, not {len(table.header)}.")
    return table
