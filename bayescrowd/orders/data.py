"""Whole rankings: who put which items in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import Column
from bayescrowd.core.encoding import Repeats, encode_ids, first_row, require_filled
from bayescrowd.core.rows import Rows, check_frame, encoded_ids, merged_codes
from bayescrowd.orders import forms
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, check_flag, note, plural, show

_BYTES_AN_ENTRY = 100


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rankings(Rows):
    """Checked, immutable orders of items. Make them with `from_frame` or `read_rankings`.

    A vote is one worker's ranking, and ``tasks`` holds the rankings' ids. An entry is one item in one vote. Entries
    are sorted by vote and then from the best to the worst. Items of one level are in no known order.

    Attributes
    ----------
    items, workers, tasks : pandas.Index
        The user's ids, sorted.
    top : bool
        Whether each ranking was read as the best few of all the items.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> bc.Rankings.from_frame(pd.DataFrame({"order": ["tea > coffee = milk", "milk > tea > coffee"]}))
    <Rankings: 2 rankings of 3 items by unknown workers>
    """

    items: pd.Index
    vote_codes: Codes  # By entry, as are the next two.
    item_codes: Codes
    level_codes: Codes  # 0 for the best.
    top: bool = False  # Whether they were read as the best few of all the items.

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        ranking: Column | None = None,
        item: Column | None = None,
        position: Column | None = None,
        worker: Column | None = None,
        label: Column | None = None,
        top: bool = False,
        repeats: Repeats = "all",
    ) -> Self:
        """Return the rankings in a table.

        It has a row for each ranked item, or else one for each ranking: with an order such as ``a>b=c``, a column for
        each place, a column for each item, or the best, the worst and the items that were shown.

        Parameters
        ----------
        frame
            The table.
        ranking, item, position, worker
            Column names, if they are not the usual ones. Position 1 is the best, equal positions tie, and an item
            without one is below the rest. ``worker=False`` ignores a column that has a usual name.
        label
            The column of orders.
        top
            Whether a ranking names the best few of all the items. By default it says nothing of those that it lacks.
        repeats
            Which of a worker's several rankings under one id count: ``"all"``, ``"first"`` or ``"last"``.

        Returns
        -------
        Rankings
            The checked rankings.
        """
        check_frame(frame, "rankings")
        notices: list[str] = []
        rows = forms.entries(frame, forms.Names(ranking, item, position, worker, label), "the table", notices)
        return cls.of_entries(rows, notices, top).keeping(repeats)

    @classmethod
    def of_entries(cls, rows: pd.DataFrame, notices: list[str], top: bool) -> Self:
        """Return the rankings in the table that `forms.entries` gives."""
        check_flag("top", top)
        if rows.empty:
            raise DataError("there are no rankings: every row is empty. Give at least one order of two items.")
        require_filled(rows, ("item", "ranking", "worker"), "position")
        fields, (item_codes, items) = encoded_ids(rows.rename(columns={"ranking": "task"})), encode_ids(rows["item"])
        keys = rows["vote"].to_numpy(), fields["task_codes"], fields["worker_codes"]
        votes, positions = pd.factorize(ids.number_rows(*keys)[0])[0], rows["position"].to_numpy(float)
        if (again := pd.Index(votes * np.int64(len(items)) + item_codes).duplicated()).any():
            raise DataError(
                f"{show(items[item_codes[again.argmax()]])} is twice in one ranking ({first_row(rows, again)}); keep "
                "one, or name the column that tells the rankings apart with ranking= (--ranking)."
            )
        first = np.unique(votes, return_index=True)[1]
        if (positions == 0).sum() > (positions[first] == 0).sum():
            note(notices, "Position 0 counts as the best. If it means that an item has no place, leave the cell empty.")
        fields |= {name: fields[name][first] for name in ("task_codes", "worker_codes")}
        if top:
            work = f"{plural(len(first), 'ranking')} of all {len(items):,} items"
            memory.require(_BYTES_AN_ENTRY * len(first) * len(items), work, "Leave out top, or rank fewer items.")
            table = np.full((len(first), len(items)), forms.UNRANKED)
            table[votes, item_codes] = positions
            (votes, item_codes), positions = np.indices(table.shape).reshape(2, -1), table.ravel()
        order = np.lexsort((item_codes, positions, votes))
        votes, is_lower = votes[order], np.append(False, np.diff(positions[order]) != 0).cumsum()
        levels = is_lower - is_lower[np.searchsorted(votes, votes)]
        arrays = {"vote_codes": votes, "item_codes": item_codes[order], "level_codes": levels}
        result = cls(
            **fields, **{name: x.astype(np.int32) for name, x in arrays.items()}, items=items.rename("item"), top=top
        )
        if not levels.any():
            raise DataError("no ranking puts one item above another. If they name only the best few, set top (--top).")
        if n_idle := (result.level_codes[result.starts[1:] - 1] == 0).sum():
            note(notices, f"{plural(n_idle, 'ranking')} put no item above another, and so say nothing of the order.")
        if not top and (result.sizes < len(items)).any():
            notices.append(
                "A ranking says nothing of the items that it lacks. If it names the best few of all, set top (--top)."
            )
        return replace(result, reading_notices=tuple(notices))

    @cached_property
    def starts(self) -> Codes:
        """Each vote's first entry, and then the number of entries."""
        return np.searchsorted(self.vote_codes, np.arange(self.n_votes + 1))

    @property
    def sizes(self) -> Codes:
        return np.diff(self.starts)

    @cached_property
    def level_starts(self) -> Codes:
        """The first entry of each level of each vote, and then the number of entries."""
        is_new = np.diff(self.level_codes, prepend=-1).astype(bool) | np.diff(self.vote_codes, prepend=-1).astype(bool)
        return np.append(np.flatnonzero(is_new), len(is_new))

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.items)

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``ranking``, ``item``, ``position`` and any ``worker``. Tied items share a position."""
        table, sizes = self._ids_frame(), np.diff(self.level_starts)
        if (again := table.groupby(self.questions()).cumcount()).any():  # Or two rankings would read back as one.
            table["task"] = table["task"].astype(str) + np.where(again, "#" + (again + 1).astype(str), "")
        table = table.iloc[self.vote_codes].reset_index(drop=True).rename(columns={"task": "ranking"})
        positions = self.level_starts[:-1].repeat(sizes) - self.starts[self.vote_codes] + 1
        table = table.assign(item=self.items[self.item_codes], position=positions)
        return table[["ranking", "item", "position", *["worker"] * (not self.is_anonymous.all())]]

    def subset(self, chosen: np.ndarray) -> Self:
        kept = chosen[self.vote_codes]
        votes = (np.cumsum(chosen, dtype=np.int32) - 1)[self.vote_codes[kept]]
        entries = {"vote_codes": votes, "item_codes": self.item_codes[kept], "level_codes": self.level_codes[kept]}
        return replace(self, **self._ids_of(chosen), **entries)

    def spelled(self) -> np.ndarray:
        """A hash, whatever the order of tied items."""
        entries = pd.util.hash_array(self.level_codes * np.int64(self.n_items) + self.item_codes)
        return np.add.reduceat(entries, self.starts[:-1])

    @classmethod
    def stacked(cls, parts: Sequence[Self], **fields: Any) -> Self:
        if (top := any(x.top for x in parts)) and any((x.sizes < x.n_items).any() and not x.top for x in parts):
            raise DataError("only some batches name the best few of all the items; read each with top=True (--top).")
        item_codes, items = merged_codes([(part.items, part.item_codes) for part in parts], "item")
        votes = np.arange(len(fields["task_codes"]), dtype=np.int32).repeat(np.concatenate([x.sizes for x in parts]))
        levels = np.concatenate([part.level_codes for part in parts])
        return cls(**fields, items=items, vote_codes=votes, item_codes=item_codes, level_codes=levels, top=top)

    @property
    def coords(self) -> dict[str, pd.Index]:
        return super().coords | {"item": self.items, "opponent": self.items.rename("opponent")}

    @property
    def codes(self) -> dict[str, Any]:
        by_vote = {"task_index": self.task_codes, "worker_index": self.worker_codes}
        return {"votes": self.item_codes, "level": self.level_codes} | {
            n: x[self.vote_codes] for n, x in by_vote.items()
        }

    def describe(self) -> str:
        return f"{plural(self.n_votes, 'ranking')} of {plural(self.n_items, 'item')} by {self._by_whom()}"
