"""Votes from files."""

import csv
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import facts, ids
from bayescrowd.core.columns import Names, as_names
from bayescrowd.core.encoding import Repeats, check_order, refuse_free_text, whole_numbers
from bayescrowd.core.known import Known
from bayescrowd.io import gaps, layouts, questions, spelling
from bayescrowd.io.facts_reader import read_facts
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import CARRIED, gather
from bayescrowd.io.known_reader import read_known
from bayescrowd.io.layout import Choices, Layout, Shape
from bayescrowd.io.layouts.melting import ROW
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, check_flag, listing, note, plural
from bayescrowd.support.files import PathLike


def read_votes(
    path: PathLike | Sequence[PathLike],
    *,
    task: Names = None,
    worker: Names | Literal[False] = None,
    label: str | None = None,
    count: str | Literal[False] | None = None,
    order: Sequence[Any] | None = None,
    gold: PathLike | Known | None = None,
    task_table: PathLike | None = None,
    worker_table: PathLike | None = None,
    repeats: Repeats = "all",
    question: Names = None,
    carry: Names = None,
    keep_rejected: bool = False,
    merge_labels: bool = True,
    missing: Names = None,
    layout: Shape = None,
    sheet: Names = None,
    encoding: str | None = None,
) -> Votes:
    """Return the votes in a file, or in several files that are read as one.

    A file holds one row per vote, one column per worker or a table of counts, or is a labelling tool's export.

    Parameters
    ----------
    path
        A file or a list of files in CSV, TSV, xlsx, Parquet, JSON or JSON Lines, perhaps gzipped or zipped. ``"-"`` is
        standard input.
    task, worker, label
        Column names, if they are not the usual ones. ``task`` may be several columns, or ``"inputs"`` for all of an
        export's input columns. Several ``worker`` columns are the workers of a wide table, and
        ``worker=False`` says that it is not known who voted.
    count
        The column that says how many votes a long table's row stands for, or how many tasks a wide table's row does,
        if it is not recognised; ``False`` for none.
    order
        Every label from lowest to highest, including levels that nobody used.
    gold
        Known labels: a file with a task and a label column, or a Series from task to label.
    task_table, worker_table
        Files with a row for each task, or each worker, of what is known of them. See `Votes.with_tasks`.
    repeats
        Which of a worker's several votes on one task count: ``"all"``, ``"first"`` or ``"last"``.
    question
        The question to read, where a file has answers to several.
    carry
        Columns to keep by task in ``votes.carried``, or ``"inputs"`` for all that describe the task.
    keep_rejected
        Whether rejected work counts.
    merge_labels
        Whether labels that differ only in case or spaces are one.
    missing
        Labels that mean no answer, in place of the usual ones: ``NA`` among numbers, and errors such as ``#N/A``.
    layout
        The layout of a table that is not recognised: ``"long"``, ``"wide"``, ``"transposed"`` (workers first),
        ``"matrix"`` (wide without a header), ``"triples"``, ``"counts"`` (one column per class) or ``"cross"`` (two
        workers' cross table).
    sheet
        The sheets to read, where several of a workbook's hold votes.
    encoding
        The encoding of text that is not Unicode, if it is not found to be Windows-1252 or Windows-1251.

    Returns
    -------
    Votes
        The checked votes. Their ``notices`` say what was assumed or set aside.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": ["t1", "t1", "t2"], "worker": ["a", "b", "a"], "label": ["cat", "cat", "dog"]})
    >>> with TemporaryDirectory() as folder:
    ...     table.to_csv(Path(folder, "votes.csv"), index=False)
    ...     votes = bc.read_votes(Path(folder, "votes.csv"))
    >>> votes.n_votes, votes.classes.tolist()
    (3, ['cat', 'dog'])
    """
    choices = Choices.checked(
        task=task, worker=worker, label=label, count=count, question=question, carry=carry, layout=layout,
        keep_rejected=keep_rejected,
    )  # fmt: skip
    reader = VoteReader(choices, order, repeats, merge_labels, missing, encoding)
    files = open_files(path, "Votes", named=choices.named, sheet=sheet, encoding=encoding)
    reading = reader.read(files, task_table=task_table)
    votes = reader.with_tasks(reader.with_workers(reading.votes, worker_table), task_table, reading.layouts)
    if isinstance(gold, str | os.PathLike):
        return reader.with_gold(votes, gold, reading.layouts)
    return votes if gold is None else votes.with_gold(gold)


class Reading(NamedTuple):
    votes: Votes
    layouts: list[Layout]

    @property
    def tables(self) -> list[Table]:
        return [layout.table for layout in self.layouts]


@dataclass(frozen=True)
class VoteReader:
    """The options of `read_votes` that apply once the files are open."""

    choices: Choices
    order: Sequence[Any] | None = None
    repeats: Repeats = "all"
    merge_labels: bool = True
    missing: Names = None
    encoding: str | None = None

    def read(self, files: Sequence[File], earlier: Sequence[Any] = (), task_table: PathLike | None = None) -> Reading:
        """Return the votes in files, with their labels spelled as in the order, or as the ``earlier`` classes.

        The questions may also be the aspects that a ``task_table`` gives the tasks.
        """
        check_flag("merge_labels", self.merge_labels)
        order = None if self.order is None else list(check_order(self.order))
        notices: list[str] = []
        found = layouts.recognise_all(files, self.choices, notices)
        found = questions.choose(found, self.choices, notices, self._of_tasks(found, task_table))
        rows = _counted(gather(found, self.choices, notices), notices)
        if self.choices.unknown_workers:
            rows = rows.assign(worker=ids.UNKNOWN)

        # Types are settled over all the files at once, so that an id means the same in each.
        with ThreadPoolExecutor(1) as pool:
            parsing = pool.submit(_parse_ids, rows)
            text = pd.Series(ids.as_categorical(rows["label"]), rows.index, name="label")
            answered, words = self._answered(rows, text.cat.categories, found, order or earlier, notices)
            if answered is not rows:
                rows, text, parsing = answered, answered["label"], pool.submit(_parse_ids, answered)
            has_gold = "gold" in rows and bool(rows["gold"].notna().any())
            labels = spelling.parse_labels(
                pd.concat([rows["label"], rows["gold"]], ignore_index=True) if has_gold else text,
                notices,
                merge=self.merge_labels,
                known=order or earlier,
                decimal_comma=any(layout.table.decimal_comma for layout in found),
            )
        typed, of_ids = parsing.result()
        notices += of_ids
        given, gold = labels.iloc[: len(rows)], labels.iloc[len(rows) :]
        if has_gold and order is None and labels.nunique() > given.nunique():  # A right answer that nobody gave.
            given = given.astype(pd.CategoricalDtype(list(labels.dropna().unique())))
        columns = {role: column.array for role, column in (typed | {"label": given}).items()}
        counts = {"count": rows["n_votes"].array} if "n_votes" in rows else {}
        table = pd.DataFrame(columns | counts, rows.index, copy=False)
        votes = Votes.from_frame(table, count="count" if counts else None, order=order, repeats=self.repeats)
        if order is None:
            refuse_free_text(votes.label_codes, votes.classes)
        if "n_tasks" in rows:
            sizes = pd.Series(rows["n_tasks"].array, typed["task"].array)
            votes = votes.with_task_counts(sizes[votes.tasks.get_indexer(sizes.index) >= 0])
        spelling.refuse_rounded(votes.tasks)
        spelling.refuse_rounded(votes.workers)
        if order is None and self.missing is None:
            gaps.note_marks(votes, given.set_axis(rows.index), earlier, words, notices)

        if has_gold:
            known = pd.Series(gold.array, typed["task"].array).dropna()
            votes = votes.with_gold(known[votes.tasks.get_indexer(known.index) >= 0])
            notices.append(f"Took the golden answers of {plural(int(votes.is_gold.sum()), 'task')} as gold.")
        carried = _carried(rows, typed["task"], votes, notices) if self.choices.carry else None
        votes = replace(votes, carried=carried, is_numbered=any(layout.task == [ROW] for layout in found))
        return Reading(replace(votes, reading_notices=(*notices, *votes.reading_notices)), found)

    def known(self, path: PathLike, votes: Votes, found: Sequence[Layout], notices: list[str]) -> pd.Series:
        """Return the labels by task in a file that may name its columns as the votes' files do."""
        labels = [str(name) for x in found for asked, answers in x.questions.items() for name in (answers.name, asked)]
        return read_known(
            path, votes, notices, task=self._task_columns(found), labels=labels, layouts=found, merge=self.merge_labels,
            missing=None if self.missing is None else as_names(self.missing), encoding=self.encoding,
            unmixed=self.choices.unmixed,
        )  # fmt: skip

    def with_gold(self, votes: Votes, path: PathLike, found: Sequence[Layout], random: bool = False) -> Votes:
        notices = list(votes.reading_notices)
        known = self.known(path, votes, found, notices)
        return replace(votes, reading_notices=tuple(notices)).with_gold(known, random=random)

    def with_tasks(self, votes: Votes, path: PathLike | None, found: Sequence[Layout]) -> Votes:
        if path is None:
            return votes
        notices = list(votes.reading_notices)
        table = read_facts(path, votes.tasks, notices, self._task_columns(found), self.encoding)
        return replace(votes, reading_notices=tuple(notices)).with_tasks(table)

    def with_workers(self, votes: Votes, path: PathLike | None) -> Votes:
        if path is None:
            return votes
        notices = list(votes.reading_notices)
        table = read_facts(path, votes.workers, notices, self.choices.worker[:1], self.encoding)
        return replace(votes, reading_notices=tuple(notices)).with_workers(table)

    def _of_tasks(self, found: list[Layout], path: PathLike | None) -> pd.DataFrame | None:
        """Return the task table, if its aspects can matter."""
        is_plain = all("" in layout.questions for layout in found)
        if path is None or not (self.choices.unmixed or (self.choices.question and is_plain)):
            return None
        every = pd.concat([ids.join_filled(layout.task_columns(self.choices)) for layout in found])
        tasks = pd.Index(every.dropna().unique(), name="task")
        return facts.tidy(read_facts(path, tasks, [], self._task_columns(found), self.encoding), "task", tasks, [])

    def _task_columns(self, found: Sequence[Layout]) -> list[str]:
        return list(map(str, found[0].task_columns(self.choices).columns))

    def _answered(
        self, rows: pd.DataFrame, labels: pd.Index, found: Sequence[Layout], classes: Sequence[Any], notices: list[str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the rows whose labels are not words for no answer, and those words."""
        if self.missing is not None:
            return gaps.without(rows, as_names(self.missing), notices), []
        words = gaps.usual(labels, classes, is_full=not any(layout.has_gaps for layout in found))
        how = " To count such words as labels, set missing to [] (--missing '')."
        return gaps.without(rows, words, notices, how), words


def _parse_ids(rows: pd.DataFrame) -> tuple[dict[str, pd.Series], list[str]]:
    notices: list[str] = []
    return {role: spelling.parse_ids(rows[role], notices) for role in ("task", "worker")}, notices


def _counted(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the rows with any counts as numbers, and without the patterns of votes that no task has."""
    for name in rows.columns.intersection(["n_votes", "n_tasks"]):
        # A file may have no counts, and a row without a label needs none.
        files = rows.index.get_level_values("file")
        has_counts = files.isin(files[rows[name].notna()].unique()) & (rows["label"] > "").to_numpy()
        rows = rows.assign(**{name: whole_numbers(rows[name].where(has_counts, "1"))})
    if "n_tasks" not in rows or not (is_zero := rows["n_tasks"] == 0).any():
        return rows
    if is_zero.all():
        raise DataError("there are no votes: every count is 0. Check that the right column is the count.")
    notices.append(f"Set aside {plural(rows['task'][is_zero].nunique(), 'row')} with a count of 0.")
    return rows[~is_zero]


def parse_order(text: str) -> list[Any]:
    """Return the labels in a comma-separated list, typed as they would be in a file."""
    cells = [cell.strip() or None for cell in next(csv.reader([",".join(text.splitlines())], skipinitialspace=True))]
    return list(ids.as_index(spelling.parse_labels(pd.Series(cells, dtype=ids.TEXT), [], merge=False)))


def _carried(rows: pd.DataFrame, tasks: pd.Series, votes: Votes, notices: list[str]) -> pd.DataFrame:
    columns = rows[[name for name in rows.columns if name.startswith(CARRIED)]]
    positions = votes.tasks.get_indexer(pd.Index(tasks))
    by_task = columns.rename(columns=lambda name: name.removeprefix(CARRIED)).groupby(positions)
    if len(
        varying := (counts := by_task.nunique().drop(index=-1, errors="ignore")).columns[np.asarray(counts.max() > 1)]
    ):
        note(notices, f"The carried {listing(varying)} can differ within a task; kept each task's first value.")
    return by_task.first().reindex(range(len(votes.tasks))).set_axis(votes.tasks)
