"""Counts of equal votes and of equal tasks: checking them, and writing them out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import facts, ids
from bayescrowd.core.columns import FREQUENCIES, Column, folded, pick
from bayescrowd.labels.tallies import Tallies
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, plural, show

_BYTES_A_VOTE = 200  # With what the simplest analysis needs beside it.


def are_tallies(numbers: pd.Series, voters: pd.DataFrame) -> bool:
    """Return whether numbers beside known tasks and workers count repeated votes: most are 1, or a pair recurs."""
    return _are_whole(numbers) and bool(voters.duplicated().any() or (numbers.min() == 1 == numbers.median()))


def are_frequencies(numbers: pd.Series, patterns: pd.DataFrame) -> bool:
    """Return whether numbers count the tasks that have each row's votes, so that no two rows are alike."""
    return _are_whole(numbers) and not patterns.duplicated().any()


def may_count(name: Column, frame: pd.DataFrame) -> bool:
    """Return whether a column has a usual name for counts, and neither numbers the rows nor is a worker's initial."""
    numbers = pd.to_numeric(frame[name], errors="coerce") if folded(name) in FREQUENCIES else pd.Series([np.nan])
    if numbers.notna().mean() <= 0.5 or (len(numbers) > 3 and (numbers.diff().iloc[1:] == 1).all()):
        return False
    is_initial = len(str(name)) == 1 and sum(len(str(other)) == 1 and str(other).isalpha() for other in frame) > 1
    return not (is_initial and frame[name].dropna().isin(frame.drop(columns=name).to_numpy().ravel()).all())


def column(frame: pd.DataFrame, named: Column, fits: Callable[[Column], bool], notices: list[str]) -> Column:
    """Return the column of counts that the user named, or else one with a usual name that ``fits``, or None."""
    if named is not None:
        return None if named is False else pick(frame, "count", named, "the table").name
    for name in (name for name in frame.columns.drop_duplicates(keep=False) if may_count(name, frame)):
        if fits(name):
            notices.append(f"Read column {show(name)} as counts. If it is something else, pass count=False.")
            return name
        notices.append(f"Did not read column {show(name)} as counts. If it is that, name it in count=.")
    return None


def _are_whole(numbers: pd.Series) -> bool:
    return bool((pd.to_numeric(numbers, errors="coerce").dropna() % 1 == 0).all())


def of_batches(batches: Sequence[Tallies]) -> pd.Series:
    """Return by task how many it stands for, refusing one that stands for several and is in two batches."""
    tasks = ids.stack([batch.tasks.to_series() for batch in batches])
    sizes = pd.Series(np.concatenate([batch.over_tasks(np.ones(len(batch.tasks), int)) for batch in batches]), tasks)
    if len(clashes := sizes[sizes.index.duplicated(keep=False) & (sizes > 1)]):
        raise DataError(
            f"task {show(clashes.index[0])} stands for {plural(clashes.iloc[0], 'task')} and is in two batches, which "
            "may or may not mean the same ones; add up the counts in one table, and fit that."
        )
    return sizes[sizes > 1]


def unless_ones(counts: np.ndarray | None) -> Codes | None:
    """Return counts as votes keep them."""
    if counts is None or (counts == 1).all():
        return None
    return counts.astype(np.int64)


def require_single(votes: Tallies, tasks: Any, what: str) -> None:
    """Refuse to say of several tasks what can be known only of each."""
    if votes.task_counts is not None and len(several := np.intersect1d(np.flatnonzero(votes.task_counts > 1), tasks)):
        raise DataError(
            f"task {show(votes.tasks[several[0]])} stands for {plural(votes.task_counts[several[0]], 'task')} with "
            f"the same votes, but {what} is about single tasks; give each task a row of its own, as to_frame() does."
        )


def written_out(votes: Any) -> tuple[Any, Codes]:
    """Return the votes with a row for each and an id for each task, and which of the given tasks each of those is."""
    remedy = (
        "Reports, verdicts, queues, plans, checks, and models with effects of tasks take one vote at a time. Labels, "
        "class shares and workers' accuracies by the default, 'mv' or 'ds' do not."
    )
    memory.require(_BYTES_A_VOTE * votes.n_votes, f"a row for each of {plural(votes.n_votes, 'counted vote')}", remedy)
    sizes = votes.over_tasks(np.ones(len(votes.tasks), np.int64))
    origins, codes, tasks = np.arange(len(sizes)).repeat(sizes), np.arange(len(sizes)), votes.tasks
    if votes.task_counts is not None:
        numbers = pd.Series(1 + _places(sizes)).astype(ids.TEXT)
        codes, tasks = ids.encode(pd.Series(pd.array(tasks.map(str), ids.TEXT).take(origins)) + "#" + numbers)
    rows = np.arange(votes.n_rows).repeat(votes.votes_by_row)
    of_row = votes.task_codes[rows]
    task_codes = codes[(sizes.cumsum() - sizes)[of_row] + _places(votes.votes_by_row) % sizes[of_row]]
    new_position, origins = codes[sizes.cumsum() - sizes], origins[codes.argsort()]
    table = votes.task_table
    if table is not None and votes.task_counts is not None:
        table = facts.rows_for(table, votes.tasks).take(origins).set_axis(tasks.rename("task"))
    return replace(
        votes,
        task_table=table,
        tasks=tasks.rename("task"),
        task_codes=task_codes.astype(np.int32),
        worker_codes=votes.worker_codes[rows],
        label_codes=votes.label_codes[rows],
        gold_codes=votes.gold_codes[origins],
        random_gold=tuple(sorted(new_position[list(votes.random_gold)].tolist())),
        batch_sizes=tuple(np.bincount(votes.batch_codes[rows]).tolist()) if votes.batch_sizes else (),
        carried=None if votes.carried is None else votes.carried.take(origins).set_axis(tasks.rename("task")),
        counts=None,
        task_counts=None,
    ), origins


def _places(sizes: Codes) -> Codes:
    """Return 0, 1, 2... within each of some runs."""
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
