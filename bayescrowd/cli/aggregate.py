"""``bayescrowd aggregate``."""

from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Argument, Option

from bayescrowd import api
from bayescrowd.cli import options
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.data.encoding import Repeats
from bayescrowd.data.readers import parse_order, read_votes
from bayescrowd.errors import check_choice
from bayescrowd.models import MODELS
from bayescrowd.results.label_fit import LabelFit


def aggregate(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or TSV files with one row a vote.")],
    model: Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(MODELS)}.")] = "auto",
    method: options.Method = "em",
    gold: options.Gold = None,
    order: options.Order = None,
    task: options.Task = None,
    worker: options.Worker = None,
    label: options.Label = None,
    repeats: options.Repeats = "all",
    draws: options.Draws = 1000,
    seed: options.Seed = 0,
    output: options.Output = None,
    workers_out: options.WorkersOut = None,
    save: options.Save = None,
) -> None:
    """Infer each task's label, with probabilities, from crowd votes.

    Without -o, a pipe gets the labels as CSV and a terminal gets a summary.
    """
    check_choice("--model", model, MODELS)
    outputs = Outputs.checked([*files, gold], output, workers_out, save)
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

    def summarise() -> None:
        from bayescrowd.cli.summary import print_summary

        print_summary(fit)

    outputs.deliver(fit, _label_table(fit), fit.workers(), "labels", summarise, "the workers' accuracy")


def _label_table(fit: LabelFit) -> pd.DataFrame:
    names = [f"p_{label}" for label in fit.data.classes]
    by_class = pd.DataFrame(fit.probabilities.to_numpy(), index=fit.data.tasks, columns=names)
    return pd.concat([fit.tasks()[["label", "probability"]], by_class], axis=1)
