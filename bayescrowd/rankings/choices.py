"""What the user says of a table of comparisons."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from bayescrowd.core.columns import Column, TaskColumns, task_columns
from bayescrowd.support.errors import DataError, check_choice, listing, show

WinnerIs = Literal["item", "side", "row", "column", "higher", "lower"] | None

_LISTS = ("wins", "scores", "left_won", "right_won", "tie", "question", "missing")


@dataclass(frozen=True, kw_only=True)
class PairChoices:
    """The options of `Comparisons.from_frame`. In place of a column's name, False means that there is none."""

    left: Column | None = None
    right: Column | None = None
    winner: Column | None = None
    loser: Column | None = None
    worker: Column | None = None
    task: TaskColumns | None = None
    count: Column | None = None
    wins: tuple[Column, ...] = ()
    scores: tuple[Column, ...] = ()
    left_won: tuple[object, ...] = ()
    right_won: tuple[object, ...] = ()
    tie: tuple[object, ...] = ()
    question: tuple[object, ...] = ()
    missing: tuple[object, ...] | None = None
    winner_is: WinnerIs = None

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """Return the choices, of which those that take several values may be given one, or None."""
        for name in _LISTS:
            if (value := given.pop(name, None)) is not None:
                given[name] = tuple(value) if isinstance(value, list | tuple | set) else (value,)
        choices = cls(**given)
        if choices.winner_is is not None:
            check_choice("winner_is", choices.winner_is, ("item", "side", "row", "column", "higher", "lower"))
        for name, sizes, more in (("wins", (0, 2, 3), ", and then any of ties"), ("scores", (0, 2), "")):
            if len(columns := getattr(choices, name)) not in sizes:
                raise DataError(
                    f"{name} takes the left item's column and the right item's{more}, not {listing(columns)}; "
                    f"on the command line, give --{name} once for each."
                )
        if (choices.winner is not None) + bool(choices.wins) + bool(choices.scores) > 1:
            raise DataError("winner, wins and scores each say who won; give only one of them.")
        return choices

    @property
    def named(self) -> list[Column]:
        """The columns that the user named."""
        single = (self.left, self.right, self.winner, self.loser, self.worker, self.count)
        names = (*single, *task_columns(self.task), *self.wins, *self.scores)
        return [name for name in names if name is not None and name is not False]

    @property
    def words(self) -> dict[str, tuple[object, ...]]:
        """The user's own words for each outcome that has any."""
        words = {"left": self.left_won, "right": self.right_won, "tie": self.tie}
        return {outcome: own for outcome, own in words.items() if own}

    def require_fit(self, found: str, readings: tuple[str, ...], *, takes_words: bool = False) -> None:
        """Refuse options that would have no effect on the kind of table that was ``found``."""
        if self.winner_is not in (None, *readings):
            remedy = f"choose one of {listing(readings)}" if readings else "leave it out"
            raise DataError(f"{found}, so winner_is (--winner-is) cannot be {show(self.winner_is)}; {remedy}.")
        if self.words and not takes_words:
            raise DataError(
                f"{found}, and no words for its outcomes; leave out left_won, right_won and tie (--left-won, "
                "--right-won and --tie)."
            )
