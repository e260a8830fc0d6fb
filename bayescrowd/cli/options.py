"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Method = Annotated[str, Option(metavar="em|map|posterior", help="A point estimate, or the posterior with intervals.")]
Task = Annotated[list[str] | None, Option(metavar="COL", help="The task column; repeat it for several.")]
Worker = Annotated[str | None, Option(metavar="COL", help="The worker column.")]
Draws = Annotated[int, Option(metavar="N", help="Posterior draws in each of four chains.")]
Seed = Annotated[int, Option(metavar="N", help="The posterior's random seed.")]
Output = Annotated[
    Path | None, Option("-o", "--output", metavar="OUT", help="Write the result (.csv, .tsv, or - for stdout).")
]
WorkersOut = Annotated[Path | None, Option(metavar="OUT", help="Write what was learned of the workers.")]
Save = Annotated[Path | None, Option(metavar="FIT", help="Save the whole fit as netCDF.")]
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
