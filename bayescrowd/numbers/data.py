"""Numbers: who gave which value to which task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids, numerals
from bayescrowd.core.columns import Column, TaskColumns, columns_like, columns_named
from bayescrowd.core.encoding import Repeats, first_row, is_blank
from bayescrowd.core.known import Known, match_known
from bayescrowd.core.rows import Rows, check_frame, encoded_ids, picked
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataError, listing, note, plural, show

VALUES = ("value", "estimate", "guess", "number", "score", "price")  # Further usual names of the answers' column.
_MULTIPLE = re.compile(r"\W?(k|m|mm|mn|mio|b|bn|(hundred|thousand|million|billion|trillion|lakh|crore|dozen)s?)\W?")
_LARGEST = 1e100  # Squares must stay finite.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Numbers(Rows):
    """Checked, immutable numeric answers. Make them with `from_frame` or `read_numbers`.

    Attributes
    ----------
    tasks, workers : pandas.Index
        The user's ids, sorted.
    unit : str
        The unit or currency, if the answers were written with one.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": [1, 1, 2], "worker": ["a", "b", "a"], "label": ["3,5 kg", "4 kg", "12 kg"]})
    >>> bc.Numbers.from_frame(table).to_frame()["label"].tolist()
    [3.5, 4.0, 12.0]
    """

    values: Floats
    gold_values: Floats  # By task; NaN where none is known.
    unit: str = ""  # If the answers were written with one.

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        task: TaskColumns | None = None,
        worker: Column | None = None,
        label: Column | None = None,
        gold: Known | None = None,
        repeats: Repeats = "all",
    ) -> Self:
        """Return the answers in a table with one row per answer.

        Text may have decimal commas, thousands separators, and one unit or currency throughout. 45% is read as 45.

        Parameters
        ----------
        frame
            The table.
        task, worker, label, gold, repeats
            These are the same as for `Votes.from_frame`.

        Returns
        -------
        Numbers
            The checked answers.
        """
        check_frame(frame, "numbers")
        rows = picked(frame, task, worker, value_column(frame) if label is None else label)
        numbers = cls.of_rows(rows, []).keeping(repeats)
        return numbers if gold is None else numbers.with_gold(gold)

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, notices: list[str], decimal_comma: bool = False) -> Self:
        """Return the answers in the columns task, worker and label."""
        values, unit = parsed(rows["label"], notices, decimal_comma)
        if (blank := np.isnan(values)).all():
            raise DataError("there are no numbers: every answer is empty. Check that the right column is the label.")
        if blank.any():
            note(notices, f"Set aside {plural(blank.sum(), 'row')} without a number ({first_row(rows, blank)}).")
        fields = encoded_ids(rows[~blank] if blank.any() else rows)
        gold = np.full(len(fields["tasks"]), np.nan)
        return cls(**fields, values=values[~blank], gold_values=gold, unit=unit, reading_notices=tuple(notices))

    def with_gold(self, gold: Known, decimal_comma: bool = False) -> Self:
        """Return these answers with known values added. Those show how far the crowd is off.

        Parameters
        ----------
        gold
            A Series or dict from task to number.
        decimal_comma
            Whether a comma in a number that is given as text is a decimal mark, where it could also separate thousands.
        """
        known, strangers = match_known(gold, self.tasks, "gold")
        notices, values = list(self.reading_notices), self.gold_values.copy()
        given, unit = parsed(known.set_axis(self.tasks[known.index]).rename("gold"), notices, decimal_comma)
        _one_unit([self.unit, unit])
        if (clashes := np.abs(values[known.index] - given) > 0).any():
            raise DataError(f"the gold has two values for {listing(self.tasks[known.index[clashes]], 3)}; keep one.")
        values[known.index] = np.where(np.isnan(given), values[known.index], given)
        if len(strangers):
            note(
                notices,
                f"Set aside the gold of {plural(len(strangers), 'task')} without votes: {listing(strangers, 3)}.",
            )
        return replace(self, gold_values=values, reading_notices=tuple(notices))

    def without_gold(self) -> Self:
        """Return the same answers with no known values."""
        return replace(self, gold_values=np.full(self.n_tasks, np.nan))

    @property
    def is_gold(self) -> np.ndarray:
        return ~np.isnan(self.gold_values)

    @property
    def gold(self) -> pd.Series:
        """The known values, by task."""
        return pd.Series(self.gold_values, self.tasks, name="value")[self.is_gold]

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``task``, ``worker`` and ``label``."""
        return self._ids_frame().assign(label=self.values)

    def subset(self, chosen: np.ndarray) -> Self:
        return replace(self, **self._ids_of(chosen), values=self.values[chosen])

    def spelled(self) -> Floats:
        return self.values

    @classmethod
    def stacked(cls, parts: Sequence[Self], **fields: Any) -> Self:
        values, gold = np.concatenate([part.values for part in parts]), np.full(len(fields["tasks"]), np.nan)
        whole = cls(**fields, values=values, gold_values=gold, unit=_one_unit([part.unit for part in parts]))
        for part in parts:
            whole = whole.with_gold(part.gold)
        return whole

    @property
    def codes(self) -> dict[str, Any]:
        return {"votes": self.values, "task_index": self.task_codes, "worker_index": self.worker_codes}

    def describe(self) -> str:
        gold = f" ({self.is_gold.sum():,} gold)" * bool(self.is_gold.any())
        return (
            f"{plural(self.n_votes, 'number')} on {plural(self.n_tasks, 'task')}{gold} by {self._by_whom()}, from "
            f"{self.values.min(initial=np.inf):g} to {self.values.max(initial=-np.inf):g}"
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Numbers):
            return NotImplemented
        return np.array_equal(self.gold_values, other.gold_values, equal_nan=True) and super().__eq__(other)


def value_column(frame: pd.DataFrame) -> Column | None:
    """Return the column of answers, if it has none of a label's usual names but one of a number's."""
    found = [] if columns_like(frame, "label") else [x for name in VALUES for x in columns_named(frame, name)]
    if len(found) > 1:
        raise DataError(f"several columns could hold the answers ({listing(found)}); name one with label= (--label).")
    return next(iter(found), None)


def _one_unit(units: list[str]) -> str:
    if len(named := [unit for unit in dict.fromkeys(units) if unit]) > 1:
        raise DataError(f"the numbers are in different units, {listing(named)}; convert them all to one.")
    return "".join(named)


def parsed(column: pd.Series, notices: list[str], decimal_comma: bool = False) -> tuple[Floats, str]:
    """Return a column as numbers, with NaN for no answer, and their unit. Anything else is refused."""
    unit = ""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        bad = np.abs(values) > _LARGEST
    else:
        text = column.mask(is_blank(column)).astype(ids.TEXT).str.strip()
        numbers, units, doubts = numerals.parse(text, decimal_comma)
        values, is_gap = numbers.to_numpy(), text.fillna("").str.lower().isin(numerals.NO_NUMBER).to_numpy()
        bad = ~(np.abs(values) <= _LARGEST) & ~is_gap
        for doubt in doubts:
            note(notices, doubt)
        unit = _unit_of(text, values, units[~np.isnan(values)], notices)
    if bad.any():
        raise DataError(
            f"{show(column.iloc[bad.argmax()])} is not a number ({first_row(column, bad)}); correct it, or name it in "
            "missing= (--missing) if it means no answer. For classes, use aggregate."
        )
    return values, unit


def _unit_of(text: pd.Series, values: Floats, units: pd.Series, notices: list[str]) -> str:
    if not len(named := units[units != ""].unique()):
        return ""
    is_bare = (units == "").to_numpy()
    # Beside 45%, a bare 0.45 may be the same or a hundredth of it, and a bare number beside 5k may be in thousands.
    bare = values[~np.isnan(values)][is_bare]
    is_doubtful = len(bare) and (_MULTIPLE.fullmatch(named[0]) or (named[0] == "%" and ((bare > 0) & (bare < 1)).any()))
    if len(named) > 1 or is_doubtful:
        examples = text[~np.isnan(values)][~units.duplicated().to_numpy()]
        raise DataError(f"the numbers are in different units, as in {listing(examples, 4)}; convert them all to one.")
    notices.append(f"Read the numbers as they are written, in {show(named[0])}.")
    return str(named[0])
