"""``bayescrowd rank``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from bayescrowd import api
from bayescrowd.cli import options
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.data.comparison_reader import read_comparisons
from bayescrowd.data.winners import WinnerIs
from bayescrowd.errors import DataError, check_choice
from bayescrowd.models import RANK_MODELS
from bayescrowd.models.pairwise.design import Ties
from bayescrowd.results.rank_fit import locate_anchor


def rank(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or TSV files with one row a comparison.")],
    model: Annotated[str, Option(metavar="|".join(RANK_MODELS), help="The model.")] = "auto",
    method: options.Method = "em",
    left: options.Left = None,
    right: options.Right = None,
    winner: options.Winner = None,
    loser: options.Loser = None,
    worker: options.Worker = None,
    task: options.Task = None,
    count: options.Count = None,
    winner_is: options.WinnerIs = None,
    ties: Annotated[str, Option(metavar="model|half|drop", help="An outcome, half a win each, or unused.")] = "model",
    position_effect: Annotated[bool, Option("--position-effect", help="Learn the left side's advantage.")] = False,
    covariate: Annotated[list[str] | None, Option(metavar="COL", help="A column to control for; repeatable.")] = None,
    anchor: Annotated[str | None, Option(metavar="ITEM", help="Measure scores from this item.")] = None,
    elo: Annotated[bool, Option("--elo", help="Give scores on the Elo scale.")] = False,
    draws: options.Draws = 1000,
    seed: options.Seed = 0,
    output: options.Output = None,
    workers_out: options.WorkersOut = None,
    save: options.Save = None,
) -> None:
    """Rank items from side-by-side comparisons.

    Without -o, a pipe gets the ranking as CSV and a terminal gets a summary. To ignore a worker, task or count
    column, give its option an empty name, as in --task ''.
    """
    check_choice("--model", model, RANK_MODELS)
    outputs = Outputs.checked(files, output, workers_out, save)
    pairs = read_comparisons(
        files,
        left=left,
        right=right,
        winner=winner,
        loser=loser,
        winner_is=cast(WinnerIs, winner_is),
        **options.optional_columns(worker, task, count),
    )
    for notice in pairs.notices:
        tell(notice)
    if anchor is not None:
        locate_anchor(anchor, pairs)
    if workers_out is not None and not pairs.n_workers:
        raise DataError("--workers-out needs to know who voted; name the column with --worker.")

    chosen = replace(RANK_MODELS[model](pairs), ties=cast(Ties, ties), covariates=covariate or ())
    if position_effect:
        chosen = replace(chosen, position_effect=True)
    fit = api.rank(pairs, chosen, cast(api.Method, method), draws=draws, seed=seed)
    ranking = fit.ranking(anchor=anchor, scale="elo" if elo else "logit")

    def summarise() -> None:
        from bayescrowd.cli.rank_summary import print_summary

        print_summary(fit, ranking, digits=0 if elo else 2)

    outputs.deliver(fit, ranking, fit.workers(), "ranking", summarise, "the scores and ranks")
