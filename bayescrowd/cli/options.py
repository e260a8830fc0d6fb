"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayescrowd.errors import DataError

Method = Annotated[
    str | None, Option(metavar="em|map|posterior", help="A point estimate (em, the default), or intervals too.")
]
Task = Annotated[list[str] | None, Option(metavar="COL", help="The task column; repeat it for several.")]
Worker = Annotated[str | None, Option(metavar="COL", help="The worker column.")]
Draws = Annotated[int | None, Option(metavar="N", help="Posterior draws in each of four chains; 1000 by default.")]
Seed = Annotated[int, Option(metavar="N", help="The random seed.")]
Output = Annotated[
    Path | None, Option("-o", "--output", metavar="OUT", help="Write the result (.csv, .tsv, or - for stdout).")
]
WorkersOut = Annotated[Path | None, Option(metavar="OUT", help="Write what was learned of the workers.")]
Save = Annotated[Path | None, Option(metavar="FIT", help="Save the whole fit as netCDF.")]
Report = Annotated[Path | None, Option(metavar="HTML", help="Write a report for a browser.")]
Update = Annotated[Path | None, Option(metavar="FIT", help="Add the files to a saved fit, with its model and method.")]
Fit = Annotated[Path, Argument(metavar="FIT", help="A fit that aggregate or rank wrote with --save.")]
MinAccuracy = Annotated[float, Option(metavar="P", help="The accuracy, or reliability, that a worker should reach.")]
By = Annotated[Path | None, Option(metavar="FILE", help="Two columns: each task and its group.")]
Gold = Annotated[Path | None, Option(metavar="FILE", help="Known labels, in columns task and label.")]
Order = Annotated[str | None, Option(metavar="A,B,C", help="Every label, from lowest to highest.")]
Label = Annotated[str | None, Option(metavar="COL", help="The label column.")]
Repeats = Annotated[str, Option(metavar="all|first|last", help="Which of a worker's several votes on a task count.")]
Left = Annotated[str | None, Option(metavar="COL", help="The left item's column.")]
Right = Annotated[str | None, Option(metavar="COL", help="The right item's column.")]
Winner = Annotated[str | None, Option(metavar="COL", help="The winner's column: an item, a side or a tie.")]
Loser = Annotated[str | None, Option(metavar="COL", help="The loser's column, if there are no sides.")]
Count = Annotated[str | None, Option(metavar="COL", help="The column with each row's number of votes.")]
WinnerIs = Annotated[str | None, Option(metavar="item|side", help="What winners name, if unclear.")]


def optional_columns(worker: str | None, task: list[str] | None, count: str | None) -> dict[str, Any]:
    """Return the arguments for reading comparisons, where an empty name means that there is no such column."""
    named = {"worker": worker, "task": task, "count": count}
    return {role: False if name in ("", [""]) else name for role, name in named.items()}


def refuse_beside(option: str, reason: str, **others: object) -> None:
    """Refuse the other options that were given, since ``option`` would leave them without effect."""
    if given := [f"--{name.replace('_', '-')}" for name, value in others.items() if value not in (None, False)]:
        raise DataError(f"{option} {reason}; leave out {' and '.join(given)}.")
