"""Tags: who ticked which of them on which task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Column, TaskColumns, columns_like, task_columns
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.known import Known, match_known
from bayescrowd.core.rows import Rows, check_frame, encoded_ids, picked
from bayescrowd.labels.data import Votes
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support import memory
from bayescrowd.support.errors import DataError, listing, note, plural
from bayescrowd.tags import cells

_MOST_TAGS = 2000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tags(Rows):
    """Checked, immutable sets of tags. Make them with `from_frame` or `read_tags`. An empty set is a vote.

    Attributes
    ----------
    tasks, workers : pandas.Index
        The user's ids, sorted.
    tags : pandas.Index
        The possible tags.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": [1, 1, 2], "worker": ["a", "b", "a"], "label": ["dog|cat", ["cat"], ""]})
    >>> bc.Tags.from_frame(table).to_frame()["label"].tolist()
    ['cat|dog', 'cat', '']
    """

    tags: pd.Index
    ticks: np.ndarray  # By vote and tag.
    gold_codes: np.ndarray  # By task and tag: 1, 0 or NO_GOLD.

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        task: TaskColumns | None = None,
        worker: Column | None = None,
        label: Column | None = None,
        separator: str | None = None,
        gold: Known | None = None,
        repeats: Repeats = "all",
    ) -> Self:
        """Return the sets of tags in a table.

        Parameters
        ----------
        frame
            The table. Tags may be joined or listed in a cell, or have a row each, or have a column of ticks each.
        task, worker, label, gold, repeats
            These are the same as for `Votes.from_frame`.
        separator
            The text that joins the tags in a cell, if it is not recognised.

        Returns
        -------
        Tags
            The checked answers.
        """
        check_frame(frame, "tags")
        notices: list[str] = []
        usual = [*columns_like(frame, "task"), *columns_like(frame, "worker")]
        taken = [name for name in (*task_columns(task), worker, *usual) if name != label]
        if (answers := cells.answers_in(frame, taken, notices, label)) is not None:
            frame = frame.assign(**{(label := "(tags)"): answers.array})
        tags = cls.of_rows(picked(frame, task, worker, label), notices, separator).keeping(repeats)
        return tags if gold is None else tags.with_gold(gold)

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, notices: list[str], separator: str | None, whole: bool = False) -> Self:
        """Return the answers in the columns task, worker and label. ``whole`` says that no answer spans rows."""
        (codes, sets), fields = cells.parsed(rows["label"], separator, notices), encoded_ids(rows)
        if not (names := sorted({tag for tags in sets for tag in tags})):
            raise DataError("nobody ticked any tag. Check that the right column is the label.")
        if len(names) > _MOST_TAGS:
            raise DataError(
                f"there are {len(names):,} different tags ({listing(names, 3)}), and the limit is {_MOST_TAGS:,}. "
                "Check that the answers are not free text, or keep only the commoner tags."
            )
        size = f"{plural(len(rows), 'answer')} on {plural(len(names), 'tag')}"
        memory.require(3 * len(rows) * len(names), size, "Keep only the commoner tags, or split up the tasks.")
        tags = ids.as_index(names).rename("tag")
        ticks, gold = _ticks(sets, tags)[codes], np.full((len(fields["tasks"]), len(tags)), NO_GOLD, np.int8)
        result = cls(**fields, tags=tags, ticks=ticks, gold_codes=gold, reading_notices=tuple(notices))
        return result if whole or max(map(len, sets)) > 1 or result.is_anonymous.any() else result._merged()

    def _merged(self) -> Self:
        """Return each worker's rows on a task as one answer."""
        questions, _ = pd.factorize(self.questions())
        if len(first := np.unique(questions, return_index=True)[1]) == self.n_votes:
            return self
        ticks, (rows, tags) = np.zeros((len(first), len(self.tags)), bool), self.ticks.nonzero()
        ticks[questions[rows], tags] = True
        notice = f"Read {self.n_votes:,} rows with a tag each as {plural(len(first), 'answer')}."
        return replace(self.subset(first), ticks=ticks, reading_notices=(*self.reading_notices, notice))

    def known(self, known: Known, name: str, notices: list[str]) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the positions of some tasks, their ticks, and how often they have a tag that nobody ticked."""
        if not isinstance(known, pd.Series | dict):
            match_known(known, self.tasks, name)
        given = pd.Series(known, dtype=object)
        codes, sets = cells.parsed(given, None, [])
        by_task, strangers = match_known(pd.Series(codes, given.index), self.tasks, name, several=True)
        spellings = {str(tag).casefold(): tag for tag in self.tags}
        unknown = [[tag for tag in tags if tag.casefold() not in spellings] for tags in sets]
        ticks = _ticks(
            [[spellings[key] for x in tags if (key := x.casefold()) in spellings] for tags in sets], self.tags
        )
        if names := sorted({tag for code in by_task.unique() for tag in unknown[code]}):
            if not ticks.any():
                raise DataError(
                    f"the {name} has {listing(names)}, but the tags are {listing(self.tags)}; spell them alike."
                )
            note(notices, f"The {name} has {listing(names)}, which nobody ticked.")
        if len(strangers) and name == "gold":
            note(
                notices,
                f"Set aside the gold of {plural(len(strangers), 'task')} without votes: {listing(strangers, 3)}.",
            )
        table = pd.DataFrame(ticks[by_task.to_numpy(int)], by_task.index).groupby(level=0).any()  # Perhaps a row a tag.
        return table.index.to_numpy(int), table.to_numpy(bool), sum(len(unknown[code]) for code in by_task)

    def with_gold(self, gold: Known) -> Self:
        """Return these answers with known sets of tags added.

        Parameters
        ----------
        gold
            A Series or dict from task to its tags. An empty or missing cell means no tag.
        """
        notices, codes = list(self.reading_notices), self.gold_codes.copy()
        tasks, ticks, _ = self.known(gold, "gold", notices)
        if (clashes := (codes[tasks] == 1 - ticks).any(axis=1)).any():
            raise DataError(f"the gold has two sets of tags for {listing(self.tasks[tasks[clashes]], 3)}; keep one.")
        codes[tasks] = ticks
        return replace(self, gold_codes=codes, reading_notices=tuple(notices))

    @property
    def is_gold(self) -> np.ndarray:
        return (self.gold_codes != NO_GOLD).any(axis=1)

    @property
    def gold(self) -> pd.Series:
        """The known sets of tags, by task."""
        return pd.Series(
            cells.joined(self.gold_codes[self.is_gold] == 1, self.tags), self.tasks[self.is_gold], ids.TEXT
        )

    def votes_on(self, position: int) -> Votes:
        """Return the votes on one tag, with 1 for a tick.

        Parameters
        ----------
        position
            The tag's position in ``tags``.

        Returns
        -------
        Votes
            Labels of 0 and 1, which any label model can fit.
        """
        return Votes(
            tasks=self.tasks, workers=self.workers, task_codes=self.task_codes, worker_codes=self.worker_codes,
            classes=pd.Index([0, 1], name="label"), ordered=False, label_codes=self.ticks[:, position].astype(np.int32),
            gold_codes=self.gold_codes[:, position].astype(np.int32),
        )  # fmt: skip

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``task``, ``worker`` and ``label``, with the tags joined by ``|``."""
        return self._ids_frame().assign(label=pd.array(self.spelled(), ids.TEXT))

    def subset(self, chosen: np.ndarray) -> Self:
        return replace(self, **self._ids_of(chosen), ticks=self.ticks[chosen])

    def spelled(self) -> np.ndarray:
        return cells.joined(self.ticks, self.tags)

    @classmethod
    def stacked(cls, parts: Sequence[Self], **fields: Any) -> Self:
        """A tag that only some batches have counts as on offer in all."""
        names = {str(tag).casefold(): tag for part in parts[::-1] for tag in part.tags}
        tags = ids.as_index(sorted(names.values())).rename("tag")
        ticks = [np.zeros((part.n_votes, len(tags)), bool) for part in parts]
        for part, own in zip(parts, ticks, strict=True):
            own[:, tags.get_indexer(pd.Index([names[str(tag).casefold()] for tag in part.tags]))] = part.ticks
        gold = np.full((len(fields["tasks"]), len(tags)), NO_GOLD, np.int8)
        whole = cls(**fields, tags=tags, ticks=np.vstack(ticks), gold_codes=gold)
        for part in parts:
            whole = whole.with_gold(part.gold) if part.is_gold.any() else whole
        return whole

    @property
    def coords(self) -> dict[str, pd.Index]:
        return super().coords | {"tag": self.tags}

    @property
    def codes(self) -> dict[str, Any]:
        return {"votes": self.ticks.view(np.int8), "task_index": self.task_codes, "worker_index": self.worker_codes}

    def describe(self) -> str:
        gold = f" ({self.is_gold.sum():,} gold)" * bool(self.is_gold.any())
        return (
            f"{plural(self.n_votes, 'answer')} on {plural(self.n_tasks, 'task')}{gold} by {self._by_whom()}; "
            f"{plural(len(self.tags), 'tag')}: {listing(self.tags)}"
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tags):
            return NotImplemented
        return np.array_equal(self.gold_codes, other.gold_codes) and super().__eq__(other)


def _ticks(sets: list[list[str]], tags: pd.Index) -> np.ndarray:
    ticks, rows = np.zeros((len(sets), len(tags)), bool), np.arange(len(sets)).repeat([*map(len, sets)])
    ticks[rows, tags.get_indexer(pd.Index([tag for each in sets for tag in each], dtype=object))] = True
    return ticks
