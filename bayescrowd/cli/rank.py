"""``bayescrowd rank``."""

from dataclasses import replace
from typing import Annotated, cast

import pandas as pd
from typer import Option

from bayescrowd import api
from bayescrowd.catalog import RANK_MODELS
from bayescrowd.cli import options
from bayescrowd.cli.inputs import Files, PairOptions
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.cli.saved import load_kind
from bayescrowd.core.fit import Method
from bayescrowd.core.updating import refit_ranking
from bayescrowd.inference.record import DRAWS
from bayescrowd.labels.batches import add_comparisons
from bayescrowd.rankings.design import Ties
from bayescrowd.rankings.fit import RankFit, locate_anchor
from bayescrowd.support.errors import DataError, check_choice


@options.grouped
def rank(
    files: Files,
    source: PairOptions,
    model: Annotated[str | None, Option(metavar="|".join(RANK_MODELS), help="The model; auto by default.")] = None,
    method: options.Method = None,
    ties: Annotated[
        str | None, Option(metavar="model|half|drop", help="An outcome (default), half a win, or unused.")
    ] = None,
    position_effect: Annotated[bool, Option("--position-effect", help="Learn the left side's advantage.")] = False,
    covariate: Annotated[list[str] | None, Option(metavar="COL", help="A column to control for; repeatable.")] = None,
    anchor: Annotated[str | None, Option(metavar="ITEM", help="Measure scores from this item.")] = None,
    elo: Annotated[bool, Option("--elo", help="Give scores on the Elo scale.")] = False,
    draws: options.Draws = None,
    seed: options.Seed = 0,
    output: options.Output = None,
    workers_out: options.WorkersOut = None,
    save: options.Save = None,
    report: options.Report = None,
    update: options.Update = None,
) -> None:
    """Rank items from side-by-side comparisons.

    Without -o, a pipe gets the ranking as CSV and a terminal gets a summary. To ignore a worker, task or count
    column, give its option an empty name, as in --task ''.
    """
    if update is not None:
        settings = {"model": model, "ties": ties, "position_effect": position_effect, "covariate": covariate}
        options.refuse_beside("--update", "keeps the fit's model", **settings)
    model = "auto" if model is None else model
    check_choice("--model", model, RANK_MODELS)
    outputs = Outputs.checked(files, output, workers_out, save, report, update)
    pairs = source.read(source.open(files, source.left, source.right, source.winner, source.loser)).pairs
    earlier = None if update is None else load_kind(update, RankFit)
    if earlier is not None:
        pairs = add_comparisons(earlier.data, pairs)
    outputs.check_room(pd.DataFrame(index=pairs.items), pairs.workers)
    for notice in pairs.notices:
        tell(notice)
    if anchor is not None:
        locate_anchor(anchor, pairs)
    if workers_out is not None and not pairs.n_workers:
        raise DataError("--workers-out needs to know who voted; name the column with --worker.")

    how = cast(Method | None, method)
    if earlier is None:
        chosen = replace(RANK_MODELS[model](pairs), ties=cast(Ties, ties or "model"), covariates=covariate or ())
        if position_effect:
            chosen = replace(chosen, position_effect=True)
        fit = api.rank(pairs, chosen, how or "em", draws=DRAWS if draws is None else draws, seed=seed)
    else:
        fit = refit_ranking(earlier, pairs, how, draws, seed, progress=True)
    ranking = fit.ranking(anchor=anchor, scale="elo" if elo else "logit")

    def summarise() -> None:
        from bayescrowd.cli.rank_summary import print_summary

        print_summary(fit, ranking, digits=0 if elo else 2)

    outputs.deliver(fit, ranking, fit.workers(), "ranking", summarise, "the scores and ranks")
