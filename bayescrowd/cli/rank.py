"""``bayescrowd rank``."""

from functools import partial
from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Option

from bayescrowd import api
from bayescrowd.catalog import RANK_MODELS
from bayescrowd.cli import options, summary
from bayescrowd.cli.inputs import Files, load_kind
from bayescrowd.cli.masking import masked
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.options import DRAWS, Method
from bayescrowd.rankings.batches import add_comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, check_choice
from bayescrowd.support.progress import showing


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
    by: Annotated[str | None, Option(metavar="COL", help="A column of categories, each with its own ranking.")] = None,
    gold: Annotated[Path | None, Option(metavar="FILE", help="Trusted comparisons, whose ranking is wanted.")] = None,
    gold_worker: Annotated[list[str] | None, Option(metavar="NAME", help="A worker whose votes are the gold.")] = None,
    anchor: Annotated[str | None, Option(metavar="ITEM", help="Measure scores from this item.")] = None,
    elo: Annotated[bool, Option("--elo", help="Give scores on the Elo scale.")] = False,
    draws: options.Draws = None,
    seed: options.Seed = 0,
    output: options.Output = None,
    workers_out: options.WorkersOut = None,
    save: options.Save = None,
    report: options.Report = None,
    mask_workers: options.MaskWorkers = None,
    update: options.Update = None,
) -> None:
    """Rank items from side-by-side comparisons.

    Without -o, a pipe gets the ranking as CSV and a terminal gets a summary. To ignore a worker, task or count
    column, give its option an empty name, as in --task ''.
    """
    if update is not None:
        settings = {"model": model, "ties": ties, "position_effect": position_effect, "covariate": covariate, "by": by}
        options.refuse_beside("--update", "keeps the fit's model", **settings)
    model = "auto" if model is None else model
    check_choice("--model", model, RANK_MODELS)
    if gold is not None:
        options.refuse_beside("--gold", "names the gold", gold_worker=gold_worker)
    outputs = Outputs.checked([*files, gold], output, workers_out, save, report, update, mask_workers)
    reading = source.read(source.open(files, *source.named))
    outputs.refuse_batches(reading.tables)
    with outputs.turn_to_update(update):
        earlier = None if update is None else load_kind(update, RankFit)
        pairs = reading.pairs.with_gold(workers=gold_worker) if gold_worker else reading.pairs
        pairs = masked(pairs if gold is None else pairs.with_gold(source.read_gold(gold)), mask_workers, earlier)
        if earlier is not None:
            pairs = add_comparisons(earlier.data, pairs, cast(Repeats | None, source.repeats))
        outputs.check_room(pd.DataFrame(index=pairs.items), pairs.workers)
        for notice in pairs.notices:
            tell(notice)
        if anchor is not None:
            ids.position("the anchor ", anchor, pairs.items, "an item")
        if workers_out is not None and not pairs.n_workers:
            raise DataError("--workers-out needs to know who voted; name the column with --worker.")

        how = cast(Method | None, method)
        if earlier is None:
            chosen = RANK_MODELS[model](
                ties=ties or "model", covariates=covariate or (), position_effect=position_effect, by=by
            )
            fit = api.rank(pairs, chosen, how, draws=DRAWS if draws is None else draws, seed=seed)
        else:
            with showing(True):
                fit = earlier.refit(pairs, how, draws, seed)
        ranked = partial(fit.ranking, anchor=anchor, scale="elo" if elo else "logit")
        ranking = table = ranked()
        if len(fit.categories):
            by_category = {name: ranked(category=name) for name in fit.categories}
            table = pd.concat({"(overall)": ranking} | by_category, names=["category"]).swaplevel()
        summarise = partial(summary.of_ranking, fit, ranking, 0 if elo else 2)
        outputs.deliver(fit, table, "ranking", summarise, "the scores and ranks")
