"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from bayescrowd.support.errors import DataError

Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How to fit: 'em' (the default) or 'map' for a point estimate, 'posterior' for the full posterior, or "
        "'approximate' for a quick and rough posterior.",
    ),
]
Draws = Annotated[
    int | None, Option(metavar="N", help="The number of draws per chain: 1000 by default, or 100 if approximate.")
]
Seed = Annotated[int, Option(metavar="N", help="The random seed.")]
Output = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="OUT",
        help="Write the result to a .csv, .xlsx, .parquet or .json file, or to - for standard output.",
    ),
]
WorkersOut = Annotated[Path | None, Option(metavar="OUT", help="Write the table of workers to this file.")]
Save = Annotated[Path | None, Option(metavar="FIT", help="Save the whole fit to this netCDF file.")]
Report = Annotated[Path | None, Option(metavar="HTML", help="Write an HTML report to this file.")]
Update = Annotated[
    Path | None, Option(metavar="FIT", help="Add the votes to a saved fit, and fit again with its model and method.")
]
MaskWorkers = Annotated[
    Path | None, Option(metavar="KEY", help="Give the workers random names, and keep the key in this file.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler. The votes are sent to it.")
]
Fit = Annotated[Path, Argument(metavar="FIT", help="A fit that a command wrote with --save.")]
MinAccuracy = Annotated[float, Option(metavar="P", help="The accuracy, or reliability, that a worker should reach.")]
By = Annotated[Path | None, Option(metavar="FILE", help="A file with two columns: the task and its group.")]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Return a command that has an option for each field of its dataclass arguments, which may share fields."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    flat = {
        option.name: option.replace(kind=Parameter.KEYWORD_ONLY)
        for p in own
        for option in (signature(groups[p.name]).parameters.values() if p.name in groups else [p])
    }

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: group(**{f.name: given[f.name] for f in fields(group)}) for name, group in groups.items()}
        command(**{p.name: built[p.name] if p.name in groups else given[p.name] for p in own})

    run.__signature__ = Signature(list(flat.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: option.annotation for name, option in flat.items()}
    return run


class Command(TyperCommand):
    """A command that refuses a second value for an option that takes one, where the last would silently win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or option.is_flag):
                raise DataError(f"{max(option.opts, key=len)} is given twice, but takes one value; run once for each.")
        return super().parse_args(ctx, args)


def refuse_beside(option: str, reason: str, **others: object) -> None:
    """Refuse the other options that were given, since ``option`` would leave them without effect."""
    if given := [f"--{name.replace('_', '-')}" for name, value in others.items() if value not in (None, False)]:
        raise DataError(f"{option} {reason}; leave out {' and '.join(given)}.")
