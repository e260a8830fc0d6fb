"""The answers in files as text, a row each, for a kind of answer to make sense of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Names, as_names, columns_like
from bayescrowd.io import gaps, known_aspects, questions, spelling
from bayescrowd.io.formats import File, open_file
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import gather
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.support.errors import DataError, listing, note
from bayescrowd.support.files import PathLike


class AnswerRows(NamedTuple):
    rows: pd.DataFrame  # With the columns task, worker and label, and any gold.
    layouts: list[Layout]
    notices: list[str]

    @property
    def gold(self) -> pd.Series:
        """The golden answers that an export has, by task."""
        known = self.rows.reindex(columns=["task", "gold"]).dropna().drop_duplicates()
        return known.set_index("task")["gold"]


def read_rows(
    files: Sequence[File], choices: Choices, recognise: Callable[[Table], Layout], missing: Names = None
) -> AnswerRows:
    """Return the answers, without any that are ``missing``."""
    notices: list[str] = []
    found = questions.choose([layout for file in files for layout in file.read(recognise)], choices, notices)
    if counted := [x.table.source for x in found if x.n_votes is not None or x.n_tasks is not None]:
        raise DataError(
            f"{counted[0]} has a column of counts, which is supported only for labels; give each answer a row of its "
            "own."
        )
    of_gathering: list[str] = []
    rows = gather(found, choices, of_gathering)
    notices += [notice for notice in of_gathering if not notice.endswith("Each combination is a class.")]
    rows = gaps.without(
        rows.assign(worker=ids.UNKNOWN) if choices.unknown_workers else rows, as_names(missing), notices
    )
    return AnswerRows(with_typed_ids(rows, ("task", "worker"), notices), found, notices)


def with_typed_ids(rows: pd.DataFrame, roles: Sequence[str], notices: list[str]) -> pd.DataFrame:
    """Types are settled over all the files at once, so that an id means the same in each."""
    typed = {role: spelling.parse_ids(rows[role].rename(role), notices) for role in roles}
    for role, column in typed.items():
        spelling.refuse_rounded(pd.Index(column.dropna().unique(), name=role))
    return rows.assign(**{role: column.array for role, column in typed.items()})


def read_by_task(
    path: PathLike,
    task: Sequence[str],
    answers: Callable[[pd.DataFrame], pd.Series | None],
    notices: list[str],
    layouts: Sequence[Layout],
) -> tuple[pd.Series, Table]:
    """Return a file's known answers by task. ``answers`` picks them from the columns beside the task's."""
    table = open_file(path, task).read(lambda table: table)[0]
    rows, keys = (
        table.rows,
        list(task) if task and set(task) <= set(table.header) else columns_like(table.rows, "task")[:1],
    )
    if not keys and len(table.header) == 2:
        keys = table.header[:1]
        note(notices, f"Took {listing(table.header)} in {table.name} for a header: the task, and its answer.")
    others = rows.drop(columns=keys)
    named = columns_like(others, "gold") or list(others.columns) * (others.shape[1] == 1)
    if not keys or (known := others[named[0]] if named else answers(others)) is None:
        raise DataError(
            f"cannot tell the task and the answer among the columns of {table.source} ({listing(table.header)}); call "
            "them 'task' and 'label'."
        )
    table = known_aspects.narrowed(table, rows[keys], known, layouts)
    table.report(notices)
    tasks = ids.as_index(spelling.parse_ids(ids.join_filled(table.rows[keys])))
    return known[rows.index.isin(table.rows.index)].set_axis(tasks), table
