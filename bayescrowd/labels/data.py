"""Votes: who gave which label to which task."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import encoding, ids
from bayescrowd.core.columns import Column, TaskColumns, columns_like, pick, pick_votes
from bayescrowd.core.data import Answers
from bayescrowd.core.encoding import Repeats, encode_labels
from bayescrowd.core.known import Known, match_known, one_label_a_task, zeros_hint
from bayescrowd.labels.stacking import stack, stack_carried
from bayescrowd.labels.tables import VotesByTask
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, check_flag, listing, plural, warn

NO_GOLD = -1
_WORDS_FOR_MISSING = ("na", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Votes(Answers):
    """Checked, immutable crowd labels. Make them with `from_frame`, `from_wide` or `read_votes`.

    Attributes
    ----------
    tasks, workers : pandas.Index
        The user's ids, sorted.
    classes : pandas.Index
        The possible labels, from lowest to highest if ``ordered``.
    ordered : bool
        Whether the classes form a scale: they are numbers, an ordered Categorical, or came with ``order=``.
    batch_sizes : tuple of int
        The number of votes in each batch that `concat` or ``fit.update`` joined, in order; otherwise empty.
    carried : pandas.DataFrame or None
        The columns that `read_votes` was told to ``carry``, as text by task.

    Examples
    --------
    >>> table = pd.DataFrame({"task": [1, 1, 2], "worker": ["a", "b", "a"], "label": ["x", "x", "y"]})
    >>> Votes.from_frame(table).with_gold({2: "y"})
    <Votes: 3 votes on 2 tasks (1 gold) by 2 workers; 2 classes: 'x', 'y'>
    """

    classes: pd.Index
    ordered: bool
    label_codes: Codes
    gold_codes: Codes
    random_gold: tuple[int, ...] = ()  # The positions of the gold tasks that are a random sample.
    batch_sizes: tuple[int, ...] = ()
    carried: pd.DataFrame | None = None

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        task: TaskColumns | None = None,
        worker: Column | None = None,
        label: Column | None = None,
        order: Sequence[Any] | None = None,
        gold: Known | None = None,
        repeats: Repeats = "all",
    ) -> Votes:
        """Return the votes in a table with one row a vote.

        Parameters
        ----------
        task, worker, label
            Column names, if they are not the usual ones. ``task`` may be a list of columns.
        order
            Every label from lowest to highest, including levels that nobody used.
        gold
            Known labels, from task to label. See `with_gold`.
        repeats
            Which of a worker's several votes on one task count: ``"all"``, ``"first"`` or ``"last"``.
        """
        _check_frame(frame)
        rows, notices = encoding.usable_rows(pick_votes(frame, task, worker, label, "the table"), repeats)
        with ThreadPoolExecutor(1) as pool:  # The tasks take as long as all the rest, and hashing frees the GIL.
            of_tasks = pool.submit(ids.encode, rows["task"])
            worker_codes, workers = encoding.encode_ids(rows["worker"])
            label_codes, classes, ordered = encode_labels(rows["label"], order)
        task_codes, tasks = of_tasks.result()
        encoding.warn_of_mixed_types(tasks, "task")
        if order is None and not isinstance(rows["label"].dtype, pd.CategoricalDtype):
            encoding.refuse_free_text(label_codes, classes)
        votes = cls(
            tasks=tasks.rename("task"),
            workers=workers.rename("worker"),
            classes=classes.rename("label"),
            ordered=ordered,
            task_codes=task_codes,
            worker_codes=worker_codes,
            label_codes=label_codes,
            gold_codes=np.full(len(tasks), NO_GOLD, np.int32),
            reading_notices=tuple(notices),
        )
        return votes if gold is None else votes.with_gold(gold)

    @classmethod
    def from_wide(cls, frame: pd.DataFrame, *, order: Sequence[Any] | None = None, gold: Known | None = None) -> Votes:
        """Return the votes in a table with a row a task, a column a worker, and gaps for no vote.

        The tasks are in a column with one of the usual names, or else in the index.
        """
        _check_frame(frame)
        if columns_like(frame, "task"):
            frame = frame.set_index(pick(frame, "task", None, "the table").name)
            _check_frame(frame)
        n_tasks, n_workers = frame.shape
        tasks = ids.join_columns(frame.index.to_frame(index=False))
        labels = pd.concat([column for _, column in frame.items()], ignore_index=True)
        workers = np.repeat(frame.columns.to_numpy(), n_tasks)
        rows = pd.DataFrame({"task": np.tile(tasks.to_numpy(), n_workers), "worker": workers, "label": labels})
        voted = rows["label"].notna() & (rows["label"].astype(object) != "")
        votes = cls.from_frame(rows[voted], order=order, gold=gold)
        n_unvoted = tasks.nunique() - votes.n_tasks
        return votes.warned(f"Set aside {plural(n_unvoted, 'task')} without any vote.") if n_unvoted else votes

    @classmethod
    def concat(cls, batches: Iterable[Votes | pd.DataFrame]) -> Votes:
        """Return several batches as one, with their gold. Equal ids mean the same task or worker."""
        parts = [as_votes(batch) for batch in batches]
        if not parts:
            raise DataError("there are no votes: concat needs at least one batch.")
        votes = cls.from_frame(stack([part.to_frame() for part in parts]))
        for part in parts:
            votes = votes.with_gold(part.gold).with_gold(part.gold[part.is_random_gold[part.is_gold]], random=True)
        notices = tuple(text for part in parts for text in part.reading_notices)
        sizes = tuple(size for part in parts for size in part.batch_sizes or (part.n_votes,))
        ordered = votes.ordered and any(part.ordered for part in parts)
        carried = stack_carried([part.carried for part in parts], votes.tasks)
        return replace(votes, ordered=ordered, reading_notices=notices, batch_sizes=sizes, carried=carried)

    @classmethod
    def unlabelled(cls, hired: Codes, workers: pd.Index, classes: pd.Index, ordered: bool) -> Votes:
        """Return a task for each row of ``hired`` workers, with placeholders for labels that favour no class."""
        tasks = np.arange(len(hired), dtype=np.int32).repeat(hired.shape[1])
        return cls(
            tasks=pd.Index(np.arange(len(hired)), name="task"), workers=workers, classes=classes, ordered=ordered,
            task_codes=tasks, worker_codes=hired.ravel(), label_codes=tasks % len(classes),
            gold_codes=np.full(len(hired), NO_GOLD, np.int32),
        )  # fmt: skip

    def subset(self, chosen: np.ndarray) -> Votes:
        """Return some of the votes, with all the tasks, workers and classes."""
        names = ("task_codes", "worker_codes", "label_codes")
        return replace(self, batch_sizes=(), **{name: getattr(self, name)[chosen] for name in names})

    def with_gold(self, gold: Known, *, random: bool = False) -> Votes:
        """Return these votes with known labels added, from task to label.

        Gold enters the likelihood: it fixes those tasks' labels and shows who answered them well.

        Parameters
        ----------
        random
            Whether these tasks were picked at random from all the tasks. `bayescrowd.prevalence` then gives class
            shares whose intervals hold however wrong the crowd is.
        """
        check_flag("random", random)
        labels, unknown_tasks = match_known(gold, self.tasks, "gold")
        positions = ids.locate(pd.Index(labels), self.classes)
        if (positions < 0).any():
            raise DataError(
                f"the gold uses {listing(list(labels[positions < 0].unique()))}, but the votes' labels are "
                f"{listing(self.classes)}; correct the gold, or list every class with order= (--order)."
            )
        added = pd.Series(self.classes[positions], index=labels.index)
        earlier = pd.Series(self.gold.array, index=np.flatnonzero(self.is_gold))
        one_label_a_task(pd.concat([earlier, added]), self.tasks, "gold")
        gold_codes = self.gold_codes.copy()
        gold_codes[labels.index] = positions
        sample = sorted({*self.random_gold, *(labels.index.tolist() if random else ())})
        votes = replace(self, gold_codes=gold_codes, random_gold=tuple(sample))
        if len(unknown_tasks):
            count, hint = plural(len(unknown_tasks), "task"), zeros_hint(unknown_tasks, self.tasks)
            return votes.warned(f"Set aside the gold of {count} without votes: {listing(unknown_tasks, 3)}.{hint}")
        return votes

    def without_gold(self) -> Votes:
        """Return the same votes with no known labels."""
        return replace(self, gold_codes=np.full_like(self.gold_codes, NO_GOLD), random_gold=())

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``task``, ``worker`` and ``label``, with the rows in their original order.

        Labels are a Categorical where their values alone would lose an unused class or a stated order.
        """
        labels = pd.Series(self.classes[self.label_codes])
        _, classes, ordered = encode_labels(labels, None)
        if (self.ordered and not ordered) or not classes.equals(self.classes):
            labels = labels.astype(pd.CategoricalDtype(self.classes.rename(None), self.ordered))
        tasks, workers = self.tasks[self.task_codes], self.workers[self.worker_codes]
        return pd.DataFrame({"task": tasks, "worker": workers, "label": labels})

    @property
    def gold(self) -> pd.Series:
        """The known labels, by task; empty if there are none."""
        return pd.Series(self.classes[self.gold_codes[self.is_gold]], self.tasks[self.is_gold], name="label")

    @property
    def notices(self) -> tuple[str, ...]:
        """What was set aside or assumed while reading, and what in the votes may be an accident."""
        notices = list(self.reading_notices)
        if n_repeats := self.n_repeats():
            notices.append(
                f"Found {plural(n_repeats, 'repeated vote')} (same worker, same task). A named model counts every "
                "one, and the default counts a worker once; "
                "to keep one of each, set repeats (--repeats) to 'first' or 'last'."
            )
        if alike := ids.look_alike(self.classes):
            notices.append(f"The labels {listing(alike)} look alike but count as different classes.")
        for index in (self.tasks, self.workers):
            if index.dtype == ids.TEXT and (alike := ids.look_alike(index)):
                notices.append(f"The {index.name} ids {listing(alike)} look alike but count as different.")
        if suspects := [label for label in self.classes if str(label).casefold() in _WORDS_FOR_MISSING]:
            notices.append(f"Counted {listing(suspects)} as a class. If it means no answer, set missing (--missing).")
        return tuple(notices)

    @property
    def n_votes(self) -> int:
        return len(self.label_codes)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def is_gold(self) -> np.ndarray:
        return self.gold_codes != NO_GOLD

    @property
    def is_random_gold(self) -> np.ndarray:
        return np.isin(np.arange(self.n_tasks), self.random_gold)

    @property
    def batch_codes(self) -> Codes:
        """Each vote's batch, counted from 0."""
        sizes = self.batch_sizes or (self.n_votes,)
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def by_task(self) -> VotesByTask:
        # Sorting one packed number a vote is several times faster than finding the order and then following it.
        of_labels, of_workers = self.n_classes.bit_length(), self.n_workers.bit_length()
        keys = (self.task_codes.astype(np.int64) << of_workers | self.worker_codes) << of_labels | self.label_codes
        keys.sort()
        offsets = np.searchsorted(keys, np.arange(self.n_tasks + 1) << (of_workers + of_labels))
        worker, label = (keys >> of_labels).astype(np.uint32), keys.astype(np.uint32)
        worker, label = worker & (2**of_workers - 1), label & (2**of_labels - 1)
        return VotesByTask(offsets, worker, label, self.gold_codes, self.n_workers, self.n_classes)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The ids along each named dimension."""
        class_dims = dict.fromkeys(("label", "true_label", "given_label", "perceived_label"), self.classes)
        named = {"task": self.tasks, "worker": self.workers, **class_dims}
        return {dim: index.rename(dim) for dim, index in named.items()}

    @property
    def codes(self) -> dict[str, Codes]:
        """Each vote's label, task and worker, as positions among the ids."""
        return {"votes": self.label_codes, "task_index": self.task_codes, "worker_index": self.worker_codes}

    def tally(self, weights: Floats | None = None) -> Floats:
        """Return the number of votes by task and label, with a weight for each vote if given."""
        cells = self.task_codes.astype(np.int64) * self.n_classes + self.label_codes
        counts = np.bincount(cells, weights, self.n_tasks * self.n_classes)
        return counts.reshape(self.n_tasks, self.n_classes).astype(float)

    def answers_by_worker(self) -> Floats:
        """Return the number of votes by worker and label."""
        cells = self.worker_codes.astype(np.int64) * self.n_classes + self.label_codes
        return np.bincount(cells, None, self.n_workers * self.n_classes).reshape(self.n_workers, -1).astype(float)

    def gold_mask(self) -> Floats:
        """Return 0 for the classes that each task may have, and minus infinity for those that its gold rules out."""
        allowed = ~self.is_gold[:, None] | (self.gold_codes[:, None] == np.arange(self.n_classes))
        return np.where(allowed, 0.0, -np.inf)

    def is_checked(self) -> np.ndarray:
        """Return for each vote whether its task has gold or a second worker."""
        _, first = ids.number_rows(self.task_codes, self.worker_codes)
        n_workers = np.bincount(self.task_codes[first], minlength=self.n_tasks)
        return ((n_workers > 1) | self.is_gold)[self.task_codes]

    def gold_record(self) -> tuple[Codes, Codes]:
        """Return each worker's number of votes on gold tasks, and how many of them were right."""
        gold = self.gold_codes[self.task_codes]
        on_gold, right = self.worker_codes[gold != NO_GOLD], self.worker_codes[gold == self.label_codes]
        return np.bincount(on_gold, minlength=self.n_workers), np.bincount(right, minlength=self.n_workers)

    def describe(self) -> str:
        """Return the size of the data in one line."""
        sample = f", {len(self.random_gold):,} of them random" * bool(self.random_gold)
        gold = f" ({self.is_gold.sum():,} gold{sample})" if self.is_gold.any() else ""
        kind = "ordered class" if self.ordered and self.n_classes > 2 else "class"
        return (
            f"{plural(self.n_votes, 'vote')} on {plural(self.n_tasks, 'task')}{gold} by "
            f"{plural(self.n_workers, 'worker')}; {plural(self.n_classes, kind)}: {listing(self.classes)}"
        )

    def describe_sizes(self) -> str:
        tasks, workers = plural(self.n_tasks, "task"), plural(self.n_workers, "worker")
        return f"{tasks}, {workers} and {plural(self.n_classes, 'class')}"

    def n_repeats(self) -> int:
        pairs = np.sort(self.pair_codes())
        return int((pairs[1:] == pairs[:-1]).sum())

    def pair_codes(self) -> Codes:
        return self.task_codes.astype(np.int64) * self.n_workers + self.worker_codes

    def in_classes(self, other: Votes, positions: Codes) -> Votes:
        """Return these votes with another's classes, given the place of each of their own among those."""
        recoded = np.append(positions, NO_GOLD).astype(np.int32)
        codes: dict[str, Any] = {"label_codes": recoded[self.label_codes], "gold_codes": recoded[self.gold_codes]}
        return replace(self, classes=other.classes, ordered=other.ordered, **codes)

    def warned(self, notice: str) -> Votes:
        warn(notice, DataWarning)
        return replace(self, reading_notices=(*self.reading_notices, notice))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Votes):
            return NotImplemented
        same_ids = all(index.equals(other.coords[dim]) for dim, index in self.coords.items())
        arrays: Any = zip(self.by_task, other.by_task, strict=True)
        same_facts = (self.ordered, self.random_gold) == (other.ordered, other.random_gold)
        return same_ids and same_facts and all(np.array_equal(*pair) for pair in arrays)


def as_votes(data: Votes | pd.DataFrame) -> Votes:
    """Return votes as they are, and a plain table as votes."""
    return data if isinstance(data, Votes) else Votes.from_frame(data)


def _check_frame(frame: object) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise DataError(
            f"expected a pandas DataFrame of votes, not a {type(frame).__name__}; for a file, use read_votes."
        )
    if frame.empty:
        raise DataError("there are no votes: the table is empty. Give it at least one task, worker and label.")
