"""Comparisons: which of two items won."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids, masks
from bayescrowd.core.columns import Column, TaskColumns, columns_named
from bayescrowd.core.data import Answers
from bayescrowd.core.encoding import Repeats
from bayescrowd.rankings.choices import PairChoices, WinnerIs
from bayescrowd.rankings.columns import pick_comparisons
from bayescrowd.rankings.encoding import encode
from bayescrowd.rankings.gold import attached, split_off
from bayescrowd.rankings.links import Links
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Floats, draw_categorical
from bayescrowd.support.errors import DataError, check_choice, listing, plural, show

_BYTES_A_VOTE = 200


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparisons(Answers):
    """Checked, immutable side-by-side votes. Make them with `from_frame` or `read_comparisons`.

    Attributes
    ----------
    items, workers, tasks : pandas.Index
        The user's ids, sorted. The last two are empty if the table does not name them.
    covariates : pandas.Index
        The names of the table's other numeric columns, which a model uses only if told to.
    sided : bool
        Whether it is known which item was shown on the left.
    gold : Comparisons or None
        What `with_gold` added.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"left": ["x", "y"], "right": ["y", "z"], "winner": ["x", "tie"], "count": [3, 1]})
    >>> bc.Comparisons.from_frame(table)
    <Comparisons: 4 comparisons (1 tie) of 3 items>
    """

    items: pd.Index
    covariates: pd.Index
    sided: bool
    left_codes: Codes
    right_codes: Codes
    outcome_codes: Codes
    counts: Codes
    covariate_values: Floats  # (n_rows, n_covariates)
    why_no_sides: str = ""  # The notice, if a table had sides that were taken to mean nothing.
    p_left: Floats | None = None  # Each row's soft preference, or NaN. Its outcome is then the likelier side.
    text_columns: dict[str, pd.Categorical] = field(default_factory=dict)  # Other columns of short text, by row.
    gold: Comparisons | None = None
    gold_workers: tuple[Hashable, ...] = ()  # Whose votes in a later batch are gold too.

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        left: Column | None = None,
        right: Column | None = None,
        winner: Column | None = None,
        loser: Column | None = None,
        worker: Column | None = None,
        task: TaskColumns | None = None,
        count: Column | None = None,
        wins: Sequence[Column] | None = None,
        scores: Sequence[Column] | None = None,
        left_won: object = None,
        right_won: object = None,
        tie: object = None,
        missing: object = None,
        question: object = None,
        winner_is: WinnerIs = None,
        repeats: Repeats = "all",
    ) -> Comparisons:
        """Return the comparisons in a table of winners, of both items' wins or scores, or in a matrix of wins.

        Parameters
        ----------
        frame
            The table.
        left, right, winner, loser
            Column names, if they are not the usual ones. A winner is an item, a side, a tie, or the probability that
            the left item wins, as in a column ``p_left``.
        worker, task, count
            The names of optional columns: who voted, on which prompt, and how many votes the row stands for.
            ``False`` ignores a column that has a usual name.
        wins, scores
            In place of ``winner``, the left and the right item's columns: of their numbers of wins, with any third of
            ties, or of their scores in one game.
        left_won, right_won, tie, missing
            The table's own word, or list of words, for each outcome and for no answer. ``missing=[]`` lets an item be
            called ``NA``.
        question
            The criterion to read, if the table has several. A list reads several as one.
        winner_is
            ``"item"`` or ``"side"`` for winners that could be either, ``"row"`` or ``"column"`` for a matrix, and
            ``"higher"`` or ``"lower"`` for scores.
        repeats
            Which of a worker's several votes on one task, with the items on the same sides, count: ``"all"``,
            ``"first"`` or ``"last"``.

        Returns
        -------
        Comparisons
            The checked comparisons. Their ``notices`` say what was assumed or set aside.
        """
        if not isinstance(frame, pd.DataFrame):
            raise DataError(
                f"expected a pandas DataFrame of comparisons, not a {type(frame).__name__}; "
                "for a file, use read_comparisons."
            )
        choices = PairChoices.checked(
            left=left, right=right, winner=winner, loser=loser, worker=worker, task=task, count=count, wins=wins,
            scores=scores, left_won=left_won, right_won=right_won, tie=tie, missing=missing, question=question,
            winner_is=winner_is,
        )  # fmt: skip
        return cls(**encode(pick_comparisons(frame, choices, "the table"), choices)).keeping(repeats)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows in their original order, with ``left``, ``right`` or ``tie`` as the winner.

        Without sides, the columns are ``winner``, ``loser`` and any ``tie``. If items are named after the sides, read
        the table back with ``winner_is="side"``.
        """
        left_codes, right_codes, outcomes = self._games()
        left, right = self.items[left_codes], self.items[right_codes]
        columns: dict[str, Any] = {"winner": left, "loser": right}
        if self.sided or (outcomes == RIGHT).any() or self.p_left is not None:
            columns = {"left": left, "right": right, "winner": np.array(OUTCOMES)[outcomes]}
            columns |= {} if self.p_left is None else {"p_left": self.p_left}
        elif self.n_ties:
            columns["tie"] = outcomes == TIE
        if self.n_workers:
            columns["worker"] = self.workers[self.worker_codes]
        if self.n_tasks:
            columns["task"] = self.tasks[self.task_codes]
        if (self.counts != 1).any():
            columns["count"] = self.counts
        columns |= dict(zip(self.covariates, self.covariate_values.T, strict=True))
        return pd.DataFrame(columns | {name: column.astype(ids.TEXT) for name, column in self.text_columns.items()})

    def with_gold(
        self, gold: Comparisons | pd.DataFrame | None = None, *, workers: Hashable | Sequence[Hashable] = None
    ) -> Comparisons:
        """Return these comparisons with trusted ones, such as people's beside those of LLM judges.

        A ranking's scores are then those of the gold, and the others help only as far as they predict it. The gold
        replaces any earlier one; ``fit.update`` adds to it.

        Parameters
        ----------
        gold
            The trusted comparisons, or a table of them.
        workers
            One or more of these comparisons' own workers, to name in place of ``gold``. Their votes become the gold,
            and so do their votes in any later batch.
        """
        if (gold is None) == (workers is None):
            raise DataError("with_gold takes either the gold comparisons, or workers= for those who gave them here.")
        if gold is not None:
            return attached(replace(self, gold_workers=()), as_comparisons(gold))
        return attached(*split_off(self, workers))

    def mask_workers(self, key: pd.Series | None = None) -> tuple[Comparisons, pd.Series]:
        pairs, key = super().mask_workers(key)
        if not self.gold_workers:
            return pairs, key
        key = masks.extended(key, named := ids.as_index(self.gold_workers))
        return replace(pairs, gold_workers=tuple(key.iloc[ids.locate(named, key.index)])), key

    def without_gold(self) -> Comparisons:
        """Return the judges' comparisons alone."""
        return self if self.gold is None else replace(self, gold=None)

    @property
    def modelled(self) -> Comparisons:
        """The comparisons that a fit's scores describe: the gold, if there is any."""
        return self if self.gold is None else self.gold

    def column(self, name: str) -> pd.Series:
        """Return one of the table's other columns, or the workers."""
        columns = {**dict(zip(self.covariates, self.covariate_values.T, strict=True)), **self.text_columns}
        if self.n_workers:
            columns["worker"] = pd.Categorical.from_codes(self.worker_codes, self.workers)
        if not (found := columns_named(pd.DataFrame(columns=list(columns)), name)):
            raise DataError(
                f"the comparisons, or their gold, have no column {show(name)}; they have "
                f"{listing(list(columns)) or 'none beside their items and winners'}."
            )
        return pd.Series(columns[str(found[0])], name=name)

    def shares(self) -> Floats:
        """Return the share of each row that goes to the left item, to the right one and to a tie."""
        shares = np.eye(len(OUTCOMES))[self.outcome_codes]
        if self.p_left is not None:
            is_soft = ~np.isnan(self.p_left)
            shares[is_soft, :TIE] = np.column_stack([self.p_left, 1 - self.p_left])[is_soft]
        return shares

    def hardened(self) -> Comparisons:
        """Return the comparisons with a winner drawn for each soft preference, for work that needs whole votes."""
        if self.p_left is None:
            return self
        return replace(self, p_left=None, outcome_codes=draw_categorical(self.shares(), np.random.default_rng(0)))

    @property
    def notices(self) -> tuple[str, ...]:
        """What was set aside or assumed while reading, and what in the comparisons may be an accident."""
        alike = {"items": ids.look_alike(self.items), "workers": ids.look_alike(self.workers)}
        doubts = [f"The {role} {listing(x)} look alike but count as different." for role, x in alike.items() if x]
        return (*self.reading_notices, *doubts)

    @property
    def n_votes(self) -> int:
        """The number of comparisons, including any counts."""
        return int(self.counts.sum())

    @property
    def n_ties(self) -> int:
        """The number of comparisons that ended in a tie."""
        return int(self.counts[self.outcome_codes == TIE].sum())

    @property
    def n_items(self) -> int:
        """The number of items."""
        return len(self.items)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The ids along each named dimension."""
        named = {"item": self.items, "opponent": self.items, "worker": self.workers}
        return {dim: index.rename(dim) for dim, index in named.items()}

    @property
    def codes(self) -> dict[str, Codes]:
        """Each row's outcome (0 left, 1 right, 2 tie), the positions of its items, and its count."""
        rows = {"left_index": self.left_codes, "right_index": self.right_codes, "count": self.counts}
        return {"votes": self.outcome_codes, **rows}

    def votes_by_worker(self) -> Codes:
        """Return each worker's number of votes."""
        return np.bincount(self.worker_codes, self.counts, self.n_workers).astype(np.int64)

    @cached_property
    def row_of_vote(self) -> Codes:
        """Each vote's row, for work that takes one vote at a time."""
        work = f"a row for each of {plural(self.n_votes, 'counted vote')}"
        memory.require(_BYTES_A_VOTE * self.n_votes, work, "Fitting and ranking take counts as they are.")
        return np.arange(len(self.counts)).repeat(self.counts)

    @cached_property
    def pairings(self) -> tuple[Codes, Codes]:
        """A number for each row, which it shares with those of the same left and right item, and a row of each."""
        return ids.number_rows(self.left_codes, self.right_codes)

    def links(self, drop_ties: bool) -> Links:
        """Return who met whom. A row whose votes are all held out still counts once, so that folds keep the groups."""
        if (drop_ties := drop_ties and TIE in self.outcome_codes) not in self._links:
            (of_row, row), counts = self.pairings, self.counts.clip(1)
            n_votes = np.zeros(len(row), np.int64)
            np.add.at(n_votes, of_row, counts * (self.outcome_codes != TIE) if drop_ties else counts)
            met, weights = row[n_votes > 0], n_votes[n_votes > 0].astype(float)
            self._links[drop_ties] = Links(self.left_codes[met], self.right_codes[met], weights, self.n_items)
        return self._links[drop_ties]

    def describe(self) -> str:
        """Return the size of the data in one line."""
        ties = f" ({plural(self.n_ties, 'tie')})" if self.n_ties else ""
        workers = f" by {plural(self.n_workers, 'worker')}" if self.n_workers else ""
        tasks = f" on {plural(self.n_tasks, 'task')}" if self.n_tasks else ""
        gold = "" if self.gold is None else f", and {self.gold.n_votes:,} gold"
        return f"{plural(self.n_votes, 'comparison')}{ties} of {plural(self.n_items, 'item')}{workers}{tasks}{gold}"

    def describe_sizes(self) -> str:
        return plural(self.n_items, "item")

    def questions(self) -> Codes:
        """Return a number for each row, which it shares with those of the same worker, task, items and sides."""
        sides = np.stack([self.left_codes, self.right_codes])
        return ids.number_rows(self.worker_codes, self.task_codes, *(sides if self.sided else np.sort(sides, 0)))[0]

    def keeping(self, repeats: Repeats) -> Comparisons:
        """Return all the votes, or each worker's first or last on each question."""
        check_choice("repeats", repeats, ("all", "first", "last"))
        if repeats == "all":
            return self
        return self.without_repeats((~pd.Index(self.questions()).duplicated(repeats)).astype(np.int64))

    def without_repeats(self, counts: Codes) -> Comparisons:
        """Return the comparisons with the number of votes that is left in each row, and a notice of the rest."""
        if not self.n_workers:
            raise DataError("repeats needs to know who voted; name the column with worker= (--worker), or keep all.")
        n_repeats = self.n_votes - counts.sum()
        notices = [f"Set aside {plural(n_repeats, 'repeated vote')} (same worker, task and items)."] * bool(n_repeats)
        return replace(self, counts=counts, reading_notices=(*self.reading_notices, *notices)).subset(counts > 0)

    def subset(self, chosen: np.ndarray) -> Comparisons:
        """Return some of the rows, with all the items, workers and tasks.

        Parameters
        ----------
        chosen
            A boolean array that marks the rows to keep.
        """
        codes = ("left_codes", "right_codes", "outcome_codes", "worker_codes", "task_codes")
        names = (*codes, "counts", "covariate_values", *["p_left"] * (self.p_left is not None))
        texts = {name: column[chosen] for name, column in self.text_columns.items()}
        return replace(self, **{name: getattr(self, name)[chosen] for name in names}, text_columns=texts)

    @cached_property
    def _links(self) -> dict[bool, Links]:
        return {}

    def _games(self) -> tuple[Codes, Codes, Codes]:
        """Return the items and outcomes, with the winner first unless sides or covariates keep the items in place."""
        left, right, outcomes = self.left_codes, self.right_codes, self.outcome_codes
        if self.sided or len(self.covariates) or self.p_left is not None:
            return left, right, outcomes
        swapped = outcomes == RIGHT
        return np.where(swapped, right, left), np.where(swapped, left, right), np.where(swapped, LEFT, outcomes)

    def _sorted_rows(self) -> Floats:
        codes: Any = *self._games(), self.worker_codes, self.task_codes
        columns = np.vstack(
            [*codes, self.counts, self.covariate_values.T, *([] if self.p_left is None else [self.p_left])]
        )
        return columns[:, np.lexsort(columns)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Comparisons):
            return NotImplemented
        names = ("items", "workers", "tasks", "covariates")
        return (
            (self.sided, self.gold) == (other.sided, other.gold)
            and all(getattr(self, name).equals(getattr(other, name)) for name in names)
            and np.array_equal(self._sorted_rows(), other._sorted_rows(), equal_nan=True)
        )


def as_comparisons(data: Comparisons | pd.DataFrame) -> Comparisons:
    """Return comparisons as they are, and a plain table as comparisons."""
    return data if isinstance(data, Comparisons) else Comparisons.from_frame(data)
