"""Votes: who gave which label to which task."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import encoding, facts, ids
from bayescrowd.core.columns import Column, TaskColumns, columns_like, pick, pick_votes, task_columns
from bayescrowd.core.encoding import Repeats, encode_labels
from bayescrowd.core.known import Known, match_known, one_label_a_task, zeros_hint
from bayescrowd.labels import counts
from bayescrowd.labels.other_kinds import other_kind
from bayescrowd.labels.stacking import stack, stack_carried
from bayescrowd.labels.tallies import NO_GOLD, Tallies
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, DataWarning, check_flag, listing, plural, show, warn

_FEW_WORKERS = 20
_WORDS_FOR_MISSING = ("na", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Votes(Tallies):
    """Checked, immutable crowd labels. Make them with `from_frame`, `from_wide` or `read_votes`.

    Attributes
    ----------
    tasks, workers : pandas.Index
        The user's ids, sorted.
    classes : pandas.Index
        The possible labels, from lowest to highest if ``ordered``.
    ordered : bool
        Whether the classes form a scale: they are numbers, an ordered Categorical, or came with ``order=``.
    n_tasks, n_votes : int
        They include any counts. A task that stands for 120 has one id in ``tasks``, and counts as 120 here.
    batch_sizes : tuple of int
        The number of rows in each batch that `concat` or ``fit.update`` joined, in order; otherwise empty.
    carried : pandas.DataFrame or None
        The columns that `read_votes` was told to ``carry``, as text by task.
    task_table, worker_table : pandas.DataFrame or None
        What `with_tasks` and `with_workers` added, in columns of floats or text.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": [1, 1, 2], "worker": ["a", "b", "a"], "label": ["x", "x", "y"]})
    >>> bc.Votes.from_frame(table).with_gold({2: "y"})
    <Votes: 3 votes on 2 tasks (1 gold) by 2 workers; 2 classes: 'x', 'y'>
    """

    ordered: bool
    random_gold: tuple[int, ...] = ()  # The positions of the gold tasks that are a random sample.
    batch_sizes: tuple[int, ...] = ()
    carried: pd.DataFrame | None = None
    task_table: pd.DataFrame | None = None
    worker_table: pd.DataFrame | None = None
    is_numbered: bool = False  # Whether the tasks are known only by their rows in a table.

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        task: TaskColumns | None = None,
        worker: Column | None = None,
        label: Column | None = None,
        count: Column | None = None,
        order: Sequence[Any] | None = None,
        gold: Known | None = None,
        repeats: Repeats = "all",
    ) -> Votes:
        """Return the votes in a table with one row per vote.

        Parameters
        ----------
        frame
            The table.
        task, worker, label
            Column names, if they are not the usual ones. ``task`` may be a list of columns. ``worker=False`` says that
            it is not known who voted.
        count
            The column that says how many votes each row stands for, if not ``count`` or ``n``; ``False`` for none.
        order
            Every label from lowest to highest, including levels that nobody used.
        gold
            Known labels, from task to label. See `with_gold`.
        repeats
            Which of a worker's several votes on one task count: ``"all"``, ``"first"`` or ``"last"``.

        Returns
        -------
        Votes
            The checked votes. Their ``notices`` say what was assumed or set aside.
        """
        _check_frame(frame)
        if worker is False:
            frame, worker = frame.assign(**{ids.UNKNOWN: ids.UNKNOWN}), ids.UNKNOWN
        rows = pick_votes(frame, task, worker, label, "the table")
        of_counts: list[str] = []

        def fits(name: Column) -> bool:
            is_free = name not in (*task_columns(task), worker, label)
            return is_free and (worker == ids.UNKNOWN or counts.are_tallies(frame[name], rows[["task", "worker"]]))

        if (column := counts.column(frame, count, fits, of_counts)) is not None:
            rows["count"] = frame[column].array
        rows, notices = encoding.usable_rows(rows, repeats)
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
            counts=counts.unless_ones(rows["count"].to_numpy()) if "count" in rows else None,
            reading_notices=(*of_counts, *notices),
        )
        return votes if gold is None else votes.with_gold(gold)

    @classmethod
    def from_wide(
        cls,
        frame: pd.DataFrame,
        *,
        count: Column | None = None,
        order: Sequence[Any] | None = None,
        gold: Known | None = None,
    ) -> Votes:
        """Return the votes in a table with one row per task, one column per worker, and gaps for no vote.

        Parameters
        ----------
        frame
            The table. The tasks are in a column with one of the usual names, or else in the index.
        count
            The column that says how many tasks each row stands for, if it has no usual name such as ``n`` or ``Freq``.
            ``False`` says that there is none.
        order, gold
            These are the same as for `from_frame`.

        Returns
        -------
        Votes
            The checked votes.
        """
        _check_frame(frame)
        if columns_like(frame, "task"):
            frame = frame.set_index(pick(frame, "task", None, "the table").name)
            _check_frame(frame)
        tasks = ids.join_columns(frame.index.to_frame(index=False))
        notices: list[str] = []
        is_numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))

        def fits(name: Column) -> bool:
            return is_numbered and counts.are_frequencies(frame[name], frame.drop(columns=name))

        if (column := counts.column(frame, count, fits, notices)) is not None:
            sizes, others = encoding.whole_numbers(frame[column]), frame.drop(columns=column).set_axis(pd.Index(tasks))
            votes = cls.from_wide(others[sizes > 0], count=False, order=order)
            votes = votes.with_task_counts(pd.Series(sizes, tasks.array)[sizes > 0])
            votes = replace(votes, reading_notices=(*notices, *votes.reading_notices))
            return votes if gold is None else votes.with_gold(gold)
        n_tasks, n_workers = frame.shape
        labels = pd.concat([column for _, column in frame.items()], ignore_index=True)
        workers = np.repeat(frame.columns.to_numpy(), n_tasks)
        rows = pd.DataFrame({"task": np.tile(tasks.to_numpy(), n_workers), "worker": workers, "label": labels})
        voted = rows["label"].notna() & (rows["label"].astype(object) != "")
        votes = cls.from_frame(rows[voted], order=order, gold=gold)
        votes = replace(votes, is_numbered=is_numbered, reading_notices=(*notices, *votes.reading_notices))
        n_unvoted = tasks.nunique() - len(votes.tasks)
        return votes.warned(f"Set aside {plural(n_unvoted, 'task')} without any vote.") if n_unvoted else votes

    @classmethod
    def concat(cls, batches: Iterable[Votes | pd.DataFrame]) -> Votes:
        """Return several batches as one, with their gold. Equal ids mean the same task or worker.

        Parameters
        ----------
        batches
            The votes to join, or tables of them.
        """
        parts = [as_votes(batch) for batch in batches]
        if not parts:
            raise DataError("there are no votes: concat needs at least one batch.")
        votes = cls.from_frame(stack([part._rows() for part in parts]), count="count")  # noqa: SLF001
        if any(part.task_counts is not None for part in parts):
            votes = votes.with_task_counts(counts.of_batches(parts))
        for part in parts:
            votes = votes.with_gold(part.gold).with_gold(part.gold[part.is_random_gold[part.is_gold]], random=True)
        notices = tuple(text for part in parts for text in part.reading_notices)
        sizes = tuple(size for part in parts for size in part.batch_sizes or (part.n_rows,))
        ordered = votes.ordered and any(part.ordered for part in parts)
        carried = stack_carried([part.carried for part in parts], votes.tasks)
        votes = replace(votes, ordered=ordered, reading_notices=notices, batch_sizes=sizes, carried=carried)
        return votes.with_tables_of(*parts)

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
        """Return some of the votes, with all the tasks, workers and classes.

        Parameters
        ----------
        chosen
            A boolean array that marks the rows to keep.
        """
        names = ("task_codes", "worker_codes", "label_codes")
        arrays = {name: getattr(self, name)[chosen] for name in names}
        return replace(self, batch_sizes=(), counts=None if self.counts is None else self.counts[chosen], **arrays)

    def with_task_counts(self, task_counts: Known) -> Votes:
        """Return these votes with some tasks standing for several that all have the same votes.

        A count is a weight, so a large one costs nothing. Results have one row for all of those tasks.

        Parameters
        ----------
        task_counts
            A Series or dict from task to the number of tasks that it stands for.
        """
        given, _ = match_known(task_counts, self.tasks, "count")
        sizes = self.over_tasks(np.ones(len(self.tasks), np.int64))
        sizes[given.index] = encoding.whole_numbers(given.set_axis(self.tasks[given.index]))
        if not sizes.all():
            raise DataError(f"task {show(self.tasks[sizes.argmin()])} has a count of 0; leave out its votes instead.")
        encoding.check_total(sizes.astype(float) @ self.votes_by_task)
        votes = replace(self, task_counts=counts.unless_ones(sizes))
        counts.require_single(votes, np.arange(len(sizes)) if self.random_gold else self.is_gold.nonzero(), "gold")
        return votes

    def written_out(self) -> Votes:
        """Return the votes without counts. Each gets a row, and task 7 becomes ``7#1``, ``7#2`` and so on."""
        return counts.written_out(self)[0] if self.has_counts else self

    def with_gold(self, gold: Known, *, random: bool = False) -> Votes:
        """Return these votes with known labels added.

        Gold enters the likelihood: it fixes those tasks' labels and shows who answered them well.

        Parameters
        ----------
        gold
            A Series or dict from task to label.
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
        counts.require_single(self, np.arange(len(self.tasks)) if random and len(labels) else labels.index, "gold")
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

    def with_tasks(self, table: pd.DataFrame) -> Votes:
        """Return these votes with what is known of the tasks, for a model's ``features`` or ``topic``.

        The table adds to any earlier one, and its values replace the earlier ones.

        Parameters
        ----------
        table
            The ids are in the index, or in a column with a usual name such as ``task``. Other columns hold numbers,
            categories, or a vector in each cell, and may have gaps. The table may hold tasks that have no votes, which
            ``fit.predict`` can then label.
        """
        notices = list(self.reading_notices)
        table = facts.added(self.task_table, table, self.tasks, notices)
        return replace(self, task_table=table, reading_notices=tuple(notices))

    def with_workers(self, table: pd.DataFrame) -> Votes:
        """Return these votes with what is known of the workers, for a model's ``groups``.

        Parameters
        ----------
        table
            A table with one row per worker, laid out as for `with_tasks`.
        """
        notices = list(self.reading_notices)
        table = facts.added(self.worker_table, table, self.workers, notices)
        return replace(self, worker_table=table, reading_notices=tuple(notices))

    def with_tables_of(self, *others: Votes) -> Votes:
        """Return these votes with the tables of others too. Their own values prevail, and then the later ones."""
        parts = (*others, self)
        tasks, workers = [part.task_table for part in parts], [part.worker_table for part in parts]
        return replace(self, task_table=facts.merged(tasks), worker_table=facts.merged(workers))

    def with_checked_tables(self, of_workers: bool = True) -> Votes:
        """Return these votes with fresh notices of the ids that their tables lack, or have beyond them."""
        notices = list(self.reading_notices)
        for table, known in [(self.task_table, self.tasks), (self.worker_table, self.workers)][: 1 + of_workers]:
            if table is not None:
                facts.note_mismatches(table, known, notices)
        return replace(self, reading_notices=tuple(notices))

    def column(self, given: Known | str, option: str) -> Known:
        """Return values by task as they were given, or the column of the task table that they name."""
        if not isinstance(given, str):
            return given
        [name] = facts.chosen(self.task_table, [given], option, "task")
        return facts.rows_for(self.task_table, self.tasks)[name]

    def unvoted_tasks(self) -> pd.Index:
        """Return the ids that only the task table has."""
        listed = self.tasks[:0] if self.task_table is None else self.task_table.index
        return listed[ids.locate(listed, self.tasks) < 0]

    def without_tasks(self) -> Votes:
        """Return the workers and the classes alone."""
        none = np.empty(0, np.int32)
        return Votes(
            tasks=self.tasks[:0], workers=self.workers, classes=self.classes, ordered=self.ordered, task_codes=none,
            worker_codes=none, label_codes=none, gold_codes=none,
        )  # fmt: skip

    def with_unvoted(self, tasks: pd.Index) -> Votes:
        """Return these votes with further tasks that have none."""
        if not len(tasks):
            return self
        codes, every = ids.encode(ids.stack([part.to_series() for part in (self.tasks, tasks) if len(part)]))
        old, gold, sizes = codes[: len(self.tasks)], np.full(len(every), NO_GOLD, np.int32), np.ones(len(every), int)
        gold[old], sizes[old] = self.gold_codes, self.over_tasks(sizes[old])
        return replace(
            self, tasks=every.rename("task"), task_codes=old[self.task_codes], gold_codes=gold,
            random_gold=tuple(sorted(old[list(self.random_gold)].tolist())), task_counts=counts.unless_ones(sizes),
            carried=stack_carried([self.carried], every.rename("task")),
        )  # fmt: skip

    def mask_workers(self, key: pd.Series | None = None) -> tuple[Votes, pd.Series]:
        is_first, (votes, key) = key is None, super().mask_workers(key)
        if self.worker_table is None:
            return votes, key
        table = facts.rows_for(self.worker_table, self.workers)
        table = table.set_axis(pd.Index(key.iloc[ids.locate(self.workers, key.index)], name="worker"))
        votes = replace(votes, worker_table=table.sort_index())
        # In a small later batch every value is one person's own. Saving looks again, at all the batches together.
        return votes.without_identifying() if is_first or len(table) > _FEW_WORKERS else votes, key

    def without_identifying(self, kept: Sequence[str] = ()) -> Votes:
        """Return these votes without the columns of the worker table that could identify a worker."""
        table = self.worker_table
        if table is None or not (names := [name for name in facts.identifying(table) if name not in kept]):
            return self
        rest = f" It still has {listing(others)}." if (others := [name for name in table if name not in names]) else ""
        notice = f"Left {listing(names)} out of the worker table, since it could identify the workers.{rest}"
        return replace(self, worker_table=table[others], reading_notices=(*self.reading_notices, notice))

    def without_gold(self) -> Votes:
        """Return the same votes with no known labels."""
        if not self.is_gold.any():
            return self
        return replace(self, gold_codes=np.full_like(self.gold_codes, NO_GOLD), random_gold=())

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``task``, ``worker`` and ``label``, with the rows in their original order.

        Any counts are `written_out`. Labels are a Categorical where their values alone would lose an unused class or a
        stated order.
        """
        return self.written_out()._rows().drop(columns="count")  # noqa: SLF001

    def _rows(self) -> pd.DataFrame:
        labels = pd.Series(self.classes[self.label_codes])
        _, classes, ordered = encode_labels(labels, None)
        if (self.ordered and not ordered) or not classes.equals(self.classes):
            labels = labels.astype(pd.CategoricalDtype(self.classes.rename(None), self.ordered))
        tasks, workers = self.tasks[self.task_codes], self.workers[self.worker_codes]
        sizes = self.counted(np.ones(self.n_rows, np.int64))
        return pd.DataFrame({"task": tasks, "worker": workers, "label": labels, "count": sizes})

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
        return (*notices, *filter(None, [other_kind(self)]))

    @property
    def is_random_gold(self) -> np.ndarray:
        return np.isin(np.arange(len(self.tasks)), self.random_gold)

    @property
    def batch_codes(self) -> Codes:
        """Each row's batch, counted from 0."""
        sizes = self.batch_sizes or (self.n_rows,)
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The ids along each named dimension."""
        class_dims = dict.fromkeys(("label", "true_label", "given_label", "perceived_label"), self.classes)
        named = {"task": self.tasks, "worker": self.workers, **class_dims}
        return {dim: index.rename(dim) for dim, index in named.items()}

    @property
    def codes(self) -> dict[str, Codes]:
        """Each row's label, task and worker, as positions among the ids, and any number of votes that it stands for."""
        codes = {"votes": self.label_codes, "task_index": self.task_codes, "worker_index": self.worker_codes}
        return codes if self.votes_by_row is None else codes | {"count": self.votes_by_row}

    def describe(self) -> str:
        """Return the size of the data in one line."""
        sample = f", {len(self.random_gold):,} of them random" * bool(self.random_gold)
        gold = f" ({self.is_gold.sum():,} gold{sample})" if self.is_gold.any() else ""
        kind = "ordered class" if self.ordered and self.n_classes > 2 else "class"
        n_named = (~self.workers.isin([ids.UNKNOWN])).sum()
        workers = [plural(n_named, "worker")] * bool(n_named) + ["unknown workers"] * bool(n_named < self.n_workers)
        return (
            f"{plural(self.n_votes, 'vote')} on {plural(self.n_tasks, 'task')}{gold} by "
            f"{' and '.join(workers)}; {plural(self.n_classes, kind)}: {listing(self.classes)}"
        )

    def describe_sizes(self) -> str:
        tasks, workers = plural(self.n_tasks, "task"), plural(self.n_workers, "worker")
        return f"{tasks}, {workers} and {plural(self.n_classes, 'class')}"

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
        arrays: Any = (self.gold_codes, other.gold_codes), (self.task_counts, other.task_counts)
        same_facts = (self.ordered, self.random_gold) == (other.ordered, other.random_gold)
        if not (same_ids and same_facts and all(np.array_equal(*pair) for pair in arrays)):
            return False
        own, others = (votes.weighted(np.ones(votes.n_rows))[:3] for votes in (self, other))
        return all(map(np.array_equal, own, others))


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
