"""Data in which a vote is one worker's whole answer to one task: a number, a set of tags or an order of items."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Column, TaskColumns, columns_named, pick_votes
from bayescrowd.core.data import Answers
from bayescrowd.core.encoding import Repeats, encode_ids, require_filled
from bayescrowd.core.masks import require_same_masks
from bayescrowd.core.resent import held_as_a_whole, held_before, resent_notice
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, check_choice, check_count, listing, note, plural

PEOPLE = ("respondent", "respondent_id", "voter", "voter_id", "ranker", "participant")  # Further names of workers.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rows(Answers, ABC):
    """A kind of answer need only say how its votes are picked, spelled and stacked."""

    @classmethod
    @abstractmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self: ...

    @abstractmethod
    def to_frame(self) -> pd.DataFrame: ...

    @abstractmethod
    def subset(self, chosen: np.ndarray) -> Self:
        """Return some of the answers, with all the ids.

        Parameters
        ----------
        chosen
            A boolean array that marks the answers to keep.
        """

    @abstractmethod
    def spelled(self) -> Sequence[Any] | np.ndarray:
        """Return for each vote a value that is equal where the answers are."""

    @classmethod
    @abstractmethod
    def stacked(cls, parts: Sequence[Self], **fields: Any) -> Self:
        """Return the answers of several parts end to end, given the ``fields`` of their tasks and workers."""

    @abstractmethod
    def describe(self) -> str:
        """Return the size of the data in one line."""

    @property
    @abstractmethod
    def codes(self) -> dict[str, Any]:
        """The answers as ``votes``, and then the positions of their ids."""

    @classmethod
    def coerce(cls, data: Any) -> Self:
        """Return such data as they are, and a plain table as such data."""
        return data if isinstance(data, cls) else cls.from_frame(data)

    @classmethod
    def concat(cls, batches: Iterable[Self | pd.DataFrame]) -> Self:
        """Return several batches as one. Equal ids mean the same thing in each.

        Parameters
        ----------
        batches
            The answers to join, or tables of them.
        """
        if not (parts := [cls.coerce(batch) for batch in batches]):
            raise DataError("there are no votes: concat needs at least one batch.")
        fields: dict[str, Any] = {"reading_notices": tuple(text for part in parts for text in part.reading_notices)}
        for role in ("task", "worker"):
            own = [(getattr(part, f"{role}s"), getattr(part, f"{role}_codes")) for part in parts]
            fields[f"{role}_codes"], fields[f"{role}s"] = merged_codes(own, role)
        return cls.stacked(parts, **fields)

    def joined(self, batch: Self, repeats: Repeats | None) -> Self:
        """Return these votes and a new batch. ``repeats`` settles a worker's votes on a task that both have."""
        require_same_masks(self.workers, batch.workers)
        both = self.concat([self, batch])
        is_new, notices = np.arange(both.n_votes) >= self.n_votes, list(both.reading_notices)
        questions, kept = both.questions(), np.ones(both.n_votes, bool)
        in_both = np.isin(questions, np.intersect1d(questions[is_new], questions[~is_new]))
        if both.is_anonymous.all():  # Two people may well give the same answer, but not a whole run of them.
            rows, _ = ids.number_rows(questions, pd.factorize(pd.Series(both.spelled()))[0])
            run, is_sure = held_as_a_whole(rows[~is_new], rows[is_new])
            if repeats is None and run.any():
                kept[is_new] = ~(run & is_sure)
                doubt = (
                    f"Added {plural(run.sum(), 'vote')} identical to earlier ones. If they are copies that were sent "
                    "again, leave them out."
                )
                note(notices, resent_notice(run.sum()) if is_sure else doubt)
        elif repeats is None and in_both.any():
            rows, _ = ids.number_rows(questions, pd.factorize(pd.Series(both.spelled()))[0])
            kept[is_new] = ~held_before(rows[~is_new], rows[is_new])
            if not kept.all():
                note(notices, resent_notice((~kept).sum()))
            if n_further := (in_both & is_new & kept).sum():
                note(
                    notices,
                    f"The new batch has {plural(n_further, 'further vote')} by a worker on the same task, and the "
                    "earlier ones are kept too. If they replace those, set repeats (--repeats) to 'last'.",
                )
        elif repeats in ("first", "last") and in_both.any():
            kept = ~in_both | (is_new == (repeats == "last"))
            notices.append(f"Set aside {plural((~kept).sum(), 'repeated vote')}, keeping each {repeats} one.")
        return replace(both.subset(kept), reading_notices=tuple(notices))

    def keeping(self, repeats: Repeats) -> Self:
        """Return all the votes, or each worker's first or last on each task."""
        check_choice("repeats", repeats, ("all", "first", "last"))
        if repeats == "all" or not (again := pd.Index(self.questions()).duplicated(repeats) & ~self.is_anonymous).any():
            return self
        notice = f"Set aside {plural(again.sum(), 'repeated vote')}, keeping each {repeats} one."
        return replace(self.subset(~again), reading_notices=(*self.reading_notices, notice))

    def questions(self) -> Codes:
        """Return a number for each vote, which it shares with those of the same worker and task."""
        return ids.number_rows(self.task_codes, self.worker_codes)[0]

    @property
    def is_anonymous(self) -> np.ndarray:
        return self.workers.isin([ids.UNKNOWN])[self.worker_codes]

    @property
    def n_votes(self) -> int:
        """The number of answers."""
        return len(self.task_codes)

    @property
    def votes_by_task(self) -> Codes:
        return np.bincount(self.task_codes, minlength=self.n_tasks)

    def votes_by_worker(self) -> Codes:
        return np.bincount(self.worker_codes, minlength=self.n_workers)

    @property
    def notices(self) -> tuple[str, ...]:
        """What was set aside or assumed while reading, and what in the votes may be an accident."""
        notices = list(self.reading_notices)
        for dim, index in self.coords.items():
            if dim != "opponent" and index.dtype == ids.TEXT and (alike := ids.look_alike(index)):
                notices.append(f"The {dim} ids {listing(alike)} look alike but count as different.")
        if n_repeats := (pd.Index(self.questions()).duplicated() & ~self.is_anonymous).sum():
            notices.append(
                f"Found {plural(n_repeats, 'repeated vote')} (same worker, same task). Every one counts; to keep one "
                "of each, set repeats (--repeats) to 'first' or 'last'."
            )
        return tuple(notices)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The ids along each named dimension."""
        return {"task": self.tasks, "worker": self.workers}

    def describe_sizes(self) -> str:
        return self.describe()

    def _by_whom(self) -> str:
        return "unknown workers" if self.is_anonymous.all() else plural(self.n_workers, "worker")

    def _ids_of(self, chosen: np.ndarray) -> dict[str, Any]:
        return {"task_codes": self.task_codes[chosen], "worker_codes": self.worker_codes[chosen]}

    def _ids_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"task": self.tasks[self.task_codes], "worker": self.workers[self.worker_codes]})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        if self.n_votes != other.n_votes or not all(x.equals(other.coords[dim]) for dim, x in self.coords.items()):
            return False
        both = self.concat([self, other])
        rows = np.split(ids.number_rows(both.questions(), pd.factorize(pd.Series(both.spelled()))[0])[0], 2)
        return np.array_equal(np.sort(rows[0]), np.sort(rows[1]))


def check_frame(frame: object, noun: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(
            f"expected {noun} or a DataFrame of them, not a {type(frame).__name__}; for a file, use read_{noun}."
        )
    if frame.empty:
        raise DataError(f"there are no {noun}: the table is empty. Give it at least one row.")


def encoded_ids(rows: pd.DataFrame) -> dict[str, Any]:
    """Return the fields of the tasks and the workers, from those two columns."""
    require_filled(rows, ("task", "worker"), "label")
    fields: dict[str, Any] = {}
    for role in ("task", "worker"):
        codes, distinct = encode_ids(rows[role])
        fields |= {f"{role}_codes": codes, f"{role}s": distinct.rename(role)}
    return fields


def picked(frame: pd.DataFrame, task: TaskColumns | None, worker: Column | None, label: Column | None) -> pd.DataFrame:
    """Return the columns task, worker and label. ``worker=False`` says that it is not known who answered."""
    if worker is False:
        frame, worker = frame.assign(**{ids.UNKNOWN: ids.UNKNOWN}), ids.UNKNOWN
    return pick_votes(frame, task, worker, label, "the table")


def named_like(frame: pd.DataFrame, names: Sequence[str]) -> Column | None:
    """Return the column with the first of some names that the table has."""
    return next((column for name in names for column in columns_named(frame, name)), None)


def as_list(cell: object) -> list[Any] | None:
    """Return the entries of a list, also of one that is written out as in Python or JSON, and else None."""
    if isinstance(cell, list | tuple | np.ndarray):
        return list(cell)
    if not (isinstance(cell, str) and re.fullmatch(r"\[.*\]|\{[^:]*\}", text := cell.strip(), re.DOTALL)):
        return None
    try:
        # NumPy writes its arrays without commas.
        return list(ast.literal_eval(text if "," in text else re.sub(r"(?<=')\s+(?=')", ",", text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [entry.strip() for entry in text[1:-1].split("," if "," in text else None)]


def merged_codes(parts: Sequence[tuple[pd.Index, Codes]], name: str) -> tuple[Codes, pd.Index]:
    """Return the codes of several parts end to end, as positions among the ids of all, and those ids."""
    codes, every = ids.encode(ids.stack([index.to_series() for index, _ in parts]))
    starts = np.cumsum([0, *(len(index) for index, _ in parts)])
    by_part = [codes[start + own] for start, (_, own) in zip(starts, parts, strict=False)]
    return np.concatenate(by_part), every.rename(name)


def dealt_out(n_tasks: int, n_workers: int, per_task: int, rng: np.random.Generator) -> dict[str, Any]:
    """Return the fields of tasks that each go to different workers, chosen at random."""
    chosen = hire(n_tasks, n_workers, per_task, rng)
    tasks, workers = pd.Index(np.arange(n_tasks), name="task"), pd.Index(np.arange(n_workers), name="worker")
    task_codes = np.arange(n_tasks, dtype=np.int32).repeat(per_task)
    return {"tasks": tasks, "workers": workers, "task_codes": task_codes, "worker_codes": chosen.ravel()}


def hire(n_tasks: int, n_workers: int, per_task: int, rng: np.random.Generator) -> Codes:
    """Return different workers for each task, by Floyd's algorithm, which needs no table of tasks by workers."""
    for name, size in {"n_tasks": n_tasks, "n_workers": n_workers, "votes_per_task": per_task}.items():
        check_count(name, size)
    if per_task > n_workers:
        raise DataError(f"votes_per_task is {per_task}, but n_workers is only {n_workers}; raise n_workers.")
    chosen = np.empty((n_tasks, per_task), np.int32)
    for slot, last in enumerate(range(n_workers - per_task, n_workers)):
        candidate = rng.integers(last + 1, size=n_tasks)
        chosen[:, slot] = np.where((chosen[:, :slot] == candidate[:, None]).any(axis=1), last, candidate)
    return chosen
