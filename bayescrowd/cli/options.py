"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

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
