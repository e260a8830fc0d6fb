"""The answers in several files as one table, without the work that does not count."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import require_distinct
from bayescrowd.core.encoding import first_row
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports import downloads
from bayescrowd.io.exports.cells import combination
from bayescrowd.io.exports.export import GOLD
from bayescrowd.io.layout import INPUTS, Choices, Layout
from bayescrowd.support.errors import DataError, listing, note, plural, show

CARRIED = "carried:"  # Starts the name of each carried column.

_UNUSED = {
    "rejected": "rejected answer",
    "skipped": "skipped task",
    "cancelled": "cancelled annotation",
    "expired": "expired task",
    "active": "unfinished task",
    "draft": "draft",
    "discarded": "discarded response",
    "preview": "preview answer",
    "spam": "spam answer",
}


def gather(layouts: Sequence[Layout], choices: Choices, notices: list[str], of_tasks: bool = True) -> pd.DataFrame:
    """Return the columns task, worker and label as text, with any gold and carried ones, by file and row.

    Without ``of_tasks``, the answers are winners and the tasks' ids do not matter.
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    names = downloads.worker_names(layouts)
    if of_tasks and not choices.task:
        downloads.check_task_ids(layouts, notices)
    for layout in layouts:
        layout.table.report(notices)
        notices += layout.notices
        parts[layout.table.source] = _answers(layout, choices, names)
        if not parts[layout.table.source]:
            note(notices, f"Found no answers to use in {layout.table.name}.")
    if not any(len(part) for found in parts.values() for part in found):
        raise DataError(f"there are no votes in {', '.join(parts)}; give at least one task, worker and label.")
    rows = stacked(
        {source: pd.concat(found) if len(found) > 1 else found[0] for source, found in parts.items() if found}
    )
    if "assignment" in rows:
        rows = _usable(downloads.once_each(rows, notices), choices.keep_rejected, notices)
        rows = _with_gold(rows, notices)
        _note_pooled(rows, notices)
        if of_tasks:
            _note_reposts(rows, notices)
            rows = _with_combinations(rows, notices)
    return rows


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return tables end to end, indexed by file and row. This is `pd.concat` with keys, less its hashing of rows."""
    numbers = np.concatenate([table.index for table in tables.values()], dtype=np.int32)
    files = np.repeat(
        np.arange(len(tables), dtype=np.min_scalar_type(-len(tables))), [len(table) for table in tables.values()]
    )
    levels = [pd.Index(list(tables), dtype=object), pd.RangeIndex(int(numbers.max(initial=0)) + 1)]
    index = pd.MultiIndex(levels, [files, numbers], names=["file", "row"], verify_integrity=False)  # type: ignore
    return pd.concat(tables.values(), ignore_index=True).set_axis(index)


def _answers(layout: Layout, choices: Choices, names: dict[str, str]) -> list[pd.DataFrame]:
    """Return a table for each of a layout's questions."""
    tasks, workers = layout.tasks_and_workers(choices)
    if names and layout.is_export and workers.name == "annotator":
        workers = workers.map(names).fillna(workers).astype(TEXT)
    columns = {"task": tasks, "worker": workers}
    counts = {"n_votes": layout.n_votes, "n_tasks": layout.n_tasks}
    columns |= {name: column for name, column in counts.items() if column is not None}
    if choices.carry:
        columns |= {f"{CARRIED}{name}": column for name, column in layout.columns(choices.carry, "carry").items()}
    if layout.assignment is not None:
        empty = pd.Series(index=tasks.index, dtype=TEXT)
        optional = {"assignment": layout.assignment, "posting": layout.posting}
        optional |= {"status": layout.status, "updated": layout.updated}
        columns |= {name: empty if column is None else column for name, column in optional.items()}
        if layout.inputs and not choices.task and layout.task[0] in ("HITId", "id"):
            columns["inputs"] = ids.join_filled(layout.task_columns(Choices(task=(INPUTS,))))
    tables: list[pd.DataFrame] = []
    for name, answers in layout.questions.items():
        if layout.is_export:
            require_distinct([*layout.task_columns(choices), workers.name, answers.name], layout.table.source)
        own = {"label": answers} | ({"gold": layout.gold[name]} if name in layout.gold else {})
        table = pd.DataFrame({role: column.array for role, column in (columns | own).items()}, tasks.index, copy=False)
        if layout.is_export:
            table["question"] = pd.Series(name, table.index, TEXT).array
        if layout.asked is not None:  # A row that names no question goes with the first.
            table = table[((layout.asked == name) | (layout.asked.isna() & (not tables))).to_numpy()]
        tables.append(table)
    return tables


def _usable(rows: pd.DataFrame, keep_rejected: bool, notices: list[str]) -> pd.DataFrame:
    for status, noun in _UNUSED.items():
        if not (marked := (rows["status"] == status).to_numpy(bool)).any():
            continue
        if status == "rejected" and keep_rejected:
            notices.append(f"Kept {plural(marked.sum(), noun)}.")
            continue
        remedy = " To count rejected work, set keep_rejected (--keep-rejected)." * (status == "rejected")
        notice = f"Set aside {plural(marked.sum(), noun)} ({first_row(rows, marked)}).{remedy}"
        if marked.all():
            raise DataError(f"there are no votes left. {notice}")
        note(notices, notice)
        rows = rows[~marked]
    return rows


def _with_gold(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the votes, with the answers that are marked as the truth as the gold of their tasks."""
    if not (marked := rows["status"].isin([GOLD]).to_numpy()).any():
        return rows
    notice = f"Set aside {plural(marked.sum(), 'answer')} marked as the truth ({first_row(rows, marked)})"
    if marked.all():
        raise DataError(f"there are no votes left. {notice}; add the workers' answers, or clear the marks.")
    notices.append(f"{notice}, since known labels are not votes.")
    known, rows = rows.loc[marked, ["task", "label"]].dropna().drop_duplicates(), rows[~marked]
    if (at_odds := known["task"].duplicated(keep=False)).any():
        tasks = listing(known["task"][at_odds].unique(), 3)
        note(notices, f"Left {tasks} without gold, because the answers that are marked as the truth differ.")
    gold = rows["task"].map(known[~at_odds].set_index("task")["label"]).astype(TEXT)
    return rows.assign(gold=gold.where(gold.notna(), rows["gold"]) if "gold" in rows else gold)


def _note_pooled(rows: pd.DataFrame, notices: list[str]) -> None:
    """Warn if questions that are read as one were answered together, so that one piece of work gives several votes."""
    if rows["question"].nunique() < 2:
        return
    given = rows.loc[rows["label"].notna(), ["task", "worker", "question"]].reset_index().drop_duplicates()
    if n_more := int(given.duplicated(["file", "row", "task", "worker"]).sum()):
        note(
            notices,
            f"The questions {listing(given['question'].unique())} were answered together, so reading them as one adds "
            f"{plural(n_more, 'repeated vote')}. To avoid this, name only one.",
        )


def _note_reposts(rows: pd.DataFrame, notices: list[str]) -> None:
    if "inputs" in rows:
        tasks = rows[["inputs", "task"]].dropna().drop_duplicates()
        if n_again := int(tasks["inputs"].duplicated().sum()):
            note(
                notices,
                f"Found {plural(n_again, 'task')} with the inputs of another, as reposted tasks have. To count them "
                "as one, set task (--task) to 'inputs'.",
            )


def _with_combinations(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the rows with one spelling for the options that were ticked together, in whatever order."""
    several = rows["label"][rows["label"].str.contains("|", regex=False, na=False).to_numpy(bool)]
    if several.empty:
        return rows
    notices.append(f"Found {plural(len(several), 'answer')} with several options. Each combination is a class.")
    ordered = pd.Series({label: combination(label.split("|")) for label in several.unique()})
    twins = ordered[ordered.duplicated(keep=False) & (ordered != ordered.index)]
    if twins.empty:
        return rows
    notices.append(f"Ignored the order of options, and read {show(twins.index[0])} as {show(twins.iloc[0])}.")
    return rows.assign(label=rows["label"].replace(twins.to_dict()))
