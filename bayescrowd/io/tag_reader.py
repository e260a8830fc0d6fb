"""Sets of tags from files."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from bayescrowd.core.columns import Names, columns_like, columns_named, role_of
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.known import Known
from bayescrowd.io import layouts
from bayescrowd.io.answer_rows import read_by_task, read_rows
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, Shape
from bayescrowd.io.layouts import long
from bayescrowd.io.layouts.voters import is_no_worker
from bayescrowd.support.errors import plural
from bayescrowd.support.files import PathLike
from bayescrowd.tags.cells import answers_in
from bayescrowd.tags.data import Tags


def read_tags(
    path: PathLike | Sequence[PathLike],
    *,
    task: Names = None,
    worker: Names | Literal[False] = None,
    label: str | None = None,
    separator: str | None = None,
    gold: PathLike | Known | None = None,
    repeats: Repeats = "all",
    question: Names = None,
    missing: Names = None,
    layout: Shape = None,
    keep_rejected: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> Tags:
    """Return the sets of tags in a file, or in several files that are read as one.

    Tags may be joined or listed in a cell, have a row or a column of ticks each, or be an export's ticked boxes. An
    empty answer is a vote for no tag, except in a table with one column per worker.

    Parameters
    ----------
    path
        A file or a list of files, in any format that `read_votes` takes.
    task, worker, label, gold, repeats, question, missing, layout, keep_rejected, sheet, encoding
        These are the same as for `read_votes`.
    separator
        The text that joins the tags in a cell, if it is not recognised.

    Returns
    -------
    Tags
        The checked answers. Their ``notices`` say what was assumed or set aside.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": "photo-1", "worker": ["ann", "bo"], "label": ["cat|dog", "cat"]})
    >>> with TemporaryDirectory() as folder:
    ...     table.to_csv(Path(folder, "answers.csv"), index=False)
    ...     answers = bc.read_tags(Path(folder, "answers.csv"))
    >>> answers.tags.tolist()
    ['cat', 'dog']
    """
    choices = Choices.checked(
        task=task, worker=worker, label=label, question=question, layout=layout, keep_rejected=keep_rejected
    )
    files = open_files(path, "Tags", named=choices.named, sheet=sheet, encoding=encoding)
    return read(files, choices, missing, gold, separator)[0].keeping(repeats)


def read(
    files: Sequence[File], choices: Choices, missing: Names, gold: PathLike | Known | None, separator: str | None
) -> tuple[Tags, list[Layout]]:
    """Return the tags in open files, and how those were read."""
    found = read_rows(files, choices, lambda table: _layout(table, choices), missing)
    is_export = any(layout.is_export for layout in found.layouts)
    if is_export and (n_empty := found.rows["label"].isna().sum()):
        found.notices.append(f"Counted {plural(n_empty, 'answer')} without a tick as saying that no tag applies.")
    tags = Tags.of_rows(found.rows, found.notices, separator, whole=is_export)
    tags = tags.with_gold(found.gold) if len(found.gold) else tags
    if isinstance(gold, str | os.PathLike):
        notices = list(tags.reading_notices)
        gold = read_sets(gold, choices.task or found.layouts[0].task, notices, found.layouts)
        tags = replace(tags, reading_notices=tuple(notices))
    return tags if gold is None else tags.with_gold(gold), found.layouts


def read_sets(path: PathLike, task: Sequence[str], notices: list[str], found: Sequence[Layout]) -> pd.Series:
    """Return a file's known sets of tags, by task."""
    return read_by_task(path, task, lambda rows: answers_in(rows, [], notices), notices, found)[0]


def _layout(table: Table, choices: Choices) -> Layout:
    rows, notices = table.rows, list[str]()
    has_worker = len(choices.worker) == 1 or choices.unknown_workers or columns_like(rows, "worker")
    if not has_worker or choices.layout not in (None, "long") or as_export(table, choices):
        return layouts.recognise(table, choices if has_worker or choices.layout else _with_workers(table, choices))
    taken = [x for name in (*choices.task, *choices.worker) for x in columns_named(rows, name)]
    taken += columns_like(rows, "task") + columns_like(rows, "worker")
    if (answers := answers_in(rows, taken, notices, choices.label)) is None:
        return long.read(table, choices)
    column = (
        str(answers.name) if answers.name in rows else next(name for name in table.header[::-1] if name not in taken)
    )
    layout = long.read(table, replace(choices, label=column))
    answers = answers.rename(column)
    return replace(layout, questions=dict.fromkeys(layout.questions, answers), notices=[*layout.notices, *notices])


def _with_workers(table: Table, choices: Choices) -> Choices:
    """Name the columns of a wide table that share tags, since workers seldom give the very same set."""
    free = [x for x in table.header if not (role_of(x) or is_no_worker(x, table.header) or x in choices.named)]
    if choices.worker or choices.label or table.rows.columns.has_duplicates or as_export(table, choices):
        return choices
    tags = {name: set(re.split(r"\s*[|;,]\s*", "|".join(table.rows[name].head(200).dropna()).lower())) for name in free}
    uses = Counter(tag for each in tags.values() for tag in each)
    voters = tuple(name for name, each in tags.items() if np.mean([uses[tag] > 1 for tag in each]) > 0.5)
    return replace(choices, worker=voters) if len(voters) > 1 and not columns_like(table.rows, "label") else choices
