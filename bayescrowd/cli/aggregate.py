"""``bayescrowd aggregate``."""

import sys
from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Argument, Option

from bayescrowd import api
from bayescrowd.cli.output import STDOUT, check_outputs, tell, write_table
from bayescrowd.data.encoding import Repeats
from bayescrowd.data.readers import parse_order, read_votes
from bayescrowd.errors import check_choice
from bayescrowd.models import MODELS
from bayescrowd.results.label_fit import LabelFit


def aggregate(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or TSV files with one row a vote.")],
    model: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(MODELS)}.")] = "auto",
    method: Annotated[
        str, Option(metavar="em|map|posterior", help="A point estimate, or the posterior with intervals.")
    ] = "em",
    gold: Annotated[Path | None, Option(metavar="FILE", help="Known labels, in columns task and label.")] = None,
    order: Annotated[str | None, Option(metavar="A,B,C", help="Every label, from lowest to highest.")] = None,
    task: Annotated[list[str] | None, Option(metavar="COL", help="The task column; repeat it for several.")] = None,
    worker: Annotated[str | None, Option(metavar="COL", help="The worker column.")] = None,
    label: Annotated[str | None, Option(metavar="COL", help="The label column.")] = None,
    repeats: Annotated[
        str, Option(metavar="all|first|last", help="Which of a worker's several votes on a task count.")
    ] = "all",
    draws: Annotated[int, Option(metavar="N", help="Posterior draws in each of four chains.")] = 1000,
    seed: Annotated[int, Option(metavar="N", help="The posterior's random seed.")] = 0,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="Write the labels (.csv, .tsv, or - for stdout)."),
    ] = None,
    workers_out: Annotated[Path | None, Option(metavar="OUT", help="Write the workers' accuracies.")] = None,
    save: Annotated[Path | None, Option(metavar="FIT", help="Save the whole fit as netCDF.")] = None,
) -> None:
    """Infer each task's label, with probabilities, from crowd votes.

    Without -o, a pipe gets the labels as CSV and a terminal gets a summary.
    """
    check_choice("--model", model, MODELS)
    if output is None and workers_out != STDOUT and not sys.stdout.isatty():
        output = STDOUT
    check_outputs([*files, gold], [output, workers_out], [save])
    votes = read_votes(
        files,
        task=task,
        worker=worker,
        label=label,
        order=None if order is None else parse_order(order),
        gold=gold,
        repeats=cast(Repeats, repeats),
    )
    for notice in votes.notices:
        tell(notice)

    fit = api.aggregate(votes, model, cast(api.Method, method), draws=draws, seed=seed)
    for notice in fit.notices:
        tell(notice)

    # Files come first: a reader that closes the pipe early must not cost them.
    if save is not None:
        fit.save(save)
    tables = [(output, _label_table(fit)), (workers_out, fit.workers())]
    for path, table in sorted(tables, key=lambda pair: pair[0] == STDOUT):
        if path is not None:
            write_table(table, path)

    hints = [f"Wrote {path}." for path in (output, workers_out, save) if path not in (None, STDOUT)]
    if output is None:
        hints.append("To keep the labels, add -o labels.csv.")
    if method != "posterior" and fit.method != "count":
        hints.append("For intervals on the workers' accuracy, add --method posterior.")
    if STDOUT in (output, workers_out):
        tell("\n".join([votes.describe(), fit.describe(), *hints]))
    else:
        from bayescrowd.cli.summary import print_line, print_summary

        print_summary(fit)
        print_line("\n".join(["", *hints]))


def _label_table(fit: LabelFit) -> pd.DataFrame:
    names = [f"p_{label}" for label in fit.data.classes]
    by_class = pd.DataFrame(fit.probabilities.to_numpy(), index=fit.data.tasks, columns=names)
    return pd.concat([fit.tasks()[["label", "probability"]], by_class], axis=1)
