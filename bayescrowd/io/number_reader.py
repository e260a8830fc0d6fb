"""Numbers from files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from bayescrowd.core import numerals
from bayescrowd.core.columns import Names, columns_like, role_of
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.known import Known
from bayescrowd.core.rows import PEOPLE, named_like
from bayescrowd.io import layouts
from bayescrowd.io.answer_rows import read_by_task, read_rows
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout, Shape
from bayescrowd.io.layouts import wide
from bayescrowd.io.layouts.voters import is_no_worker
from bayescrowd.numbers.data import Numbers, parsed, value_column
from bayescrowd.support.files import PathLike

_SAMPLE = 200


def read_numbers(
    path: PathLike | Sequence[PathLike],
    *,
    task: Names = None,
    worker: Names | Literal[False] = None,
    label: str | None = None,
    gold: PathLike | Known | None = None,
    repeats: Repeats = "all",
    question: Names = None,
    missing: Names = None,
    layout: Shape = None,
    keep_rejected: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> Numbers:
    """Return the numeric answers in a file, or in several files that are read as one.

    A number may have a decimal comma, thousands separators, and one unit or currency throughout. 45% is read as 45.

    Parameters
    ----------
    path
        A file or a list of files, in any format that `read_votes` takes.
    task, worker, label, gold, repeats, question, missing, layout, keep_rejected, sheet, encoding
        These are the same as for `read_votes`.

    Returns
    -------
    Numbers
        The checked answers. Their ``notices`` say what was assumed or set aside.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": "ox", "worker": ["ann", "bo"], "label": ["540 kg", "610 kg"]})
    >>> with TemporaryDirectory() as folder:
    ...     table.to_csv(Path(folder, "guesses.csv"), index=False)
    ...     numbers = bc.read_numbers(Path(folder, "guesses.csv"))
    >>> numbers.to_frame()["label"].tolist(), numbers.unit
    ([540.0, 610.0], 'kg')
    """
    choices = Choices.checked(
        task=task, worker=worker, label=label, question=question, layout=layout, keep_rejected=keep_rejected
    )
    files = open_files(path, "Numbers", named=choices.named, sheet=sheet, encoding=encoding)
    return read(files, choices, missing, gold)[0].keeping(repeats)


def read(
    files: Sequence[File], choices: Choices, missing: Names, gold: PathLike | Known | None
) -> tuple[Numbers, list[Layout]]:
    """Return the numbers in open files, and how those were read."""
    found = read_rows(files, choices, lambda table: _layout(table, choices), missing)
    numbers = Numbers.of_rows(found.rows, found.notices, any(x.table.decimal_comma for x in found.layouts))
    numbers = numbers.with_gold(found.gold) if len(found.gold) else numbers
    if isinstance(gold, str | os.PathLike):
        notices = list(numbers.reading_notices)
        known, table = read_by_task(gold, choices.task or found.layouts[0].task, _values, notices, found.layouts)
        return replace(numbers, reading_notices=tuple(notices)).with_gold(known, table.decimal_comma), found.layouts
    return numbers if gold is None else numbers.with_gold(gold), found.layouts


def read_values(path: PathLike, task: Sequence[str], notices: list[str], found: Sequence[Layout]) -> pd.Series:
    """Return a file's known values, by task."""
    known, table = read_by_task(path, task, _values, notices, found)
    return pd.Series(parsed(known, notices, table.decimal_comma)[0], known.index)


def _values(rows: pd.DataFrame) -> pd.Series | None:
    return rows.get(next(iter(columns_like(rows, "label")), value_column(rows)))


def _layout(table: Table, choices: Choices) -> Layout:
    """Workers seldom give the very same number, which is how a wide table of labels shows."""
    rows = table.rows
    if choices.label is None and not choices.layout and len(choices.worker) < 2 and not as_export(table, choices):
        if (name := value_column(rows)) is not None:
            choices = replace(choices, label=str(name))
        elif not (choices.named or columns_like(rows, "task") or columns_like(rows, "label")) and _is_by_worker(rows):
            return wide.read_transposed(table, replace(choices, worker=tuple(table.header[:1])), every=True)
        elif not (choices.worker or columns_like(rows, "worker") or columns_like(rows, "label")):
            keys = choices.task or tuple(map(str, columns_like(rows, "task")[:1]))
            free = [
                x for x in table.header if x and x not in keys and not role_of(x) and not is_no_worker(x, table.header)
            ]
            voters = tuple(name for name in free if _are_numbers(rows[name].head(_SAMPLE)))
            if len(voters) > 1 and all(numerals.parse(pd.Series(voters)).numbers.isna()):
                first = tuple(name for name in table.header[:1] if name and name not in voters)
                choices = replace(choices, worker=voters, task=keys or first)
    return layouts.recognise(table, choices)


def _is_by_worker(rows: pd.DataFrame) -> bool:
    first = rows.iloc[:, :1]
    return rows.shape[1] > 2 and bool(columns_like(first, "worker") or named_like(first, PEOPLE))


def _are_numbers(cells: pd.Series) -> bool:
    return cells.ndim == 1 and numerals.parse(cells.dropna()).numbers.notna().mean() > 0.5
