"""``bayescrowd rank``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

import pandas as pd
from typer import Option

from bayescrowd.catalog import ORDER_MODELS, RANK_MODELS, model_for
from bayescrowd.cli import options, summary
from bayescrowd.cli.answer_options import OrderOptions
from bayescrowd.cli.inputs import Files, load_kind
from bayescrowd.cli.masking import masked
from bayescrowd.cli.output import tell
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.cli.running import Run
from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.io.ranking_reader import has_rankings
from bayescrowd.orders.fit import OrderFit
from bayescrowd.orders.model import OrderModel
from bayescrowd.rankings.batches import add_comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, check_choice


@options.grouped
def rank(
    files: Files,
    source: PairOptions,
    whole: OrderOptions,
    run: Run,
    model: Annotated[
        str | None, Option(metavar="|".join(RANK_MODELS | ORDER_MODELS), help="The model, auto by default.")
    ] = None,
    ties: Annotated[
        str | None,
        Option(
            metavar="model|half|drop",
            help="Model ties as an outcome (the default), count them as half a win, or drop them.",
        ),
    ] = None,
    position_effect: Annotated[bool, Option("--position-effect", help="Learn the left side's advantage.")] = False,
    covariate: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to control for. May be repeated.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COL", help="A column of categories, each with its own ranking.")] = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="A file of trusted comparisons, whose ranking is to be estimated.")
    ] = None,
    gold_worker: Annotated[list[str] | None, Option(metavar="NAME", help="A worker whose votes are the gold.")] = None,
    anchor: Annotated[str | None, Option(metavar="ITEM", help="Measure scores from this item.")] = None,
    elo: Annotated[bool, Option("--elo", help="Give scores on the Elo scale.")] = False,
) -> None:
    """Rank items from side-by-side comparisons or whole rankings.

    To ignore a worker, task or count column, give its option an empty name, as in --task ''.

    Without -o, a summary is shown in a terminal, and the ranking is written as CSV if the output is piped.
    """
    if (update := run.update) is not None:
        settings = {"model": model, "ties": ties, "position_effect": position_effect, "covariate": covariate, "by": by}
        options.refuse_beside("--update", "keeps the fit's model", **settings)
    model = "auto" if model is None else model
    check_choice("--model", model, RANK_MODELS | ORDER_MODELS)
    if gold is not None:
        options.refuse_beside("--gold", "names the gold", gold_worker=gold_worker)
    outputs = run.outputs(*files, gold)
    opened = source.open(files, *source.named, whole.ranking, whole.item, whole.position, whole.label)
    scale: Any = "elo" if elo else "logit"
    is_open = model == "auto" and not any(source.named)
    if model not in RANK_MODELS or whole != OrderOptions() or (is_open and has_rankings(opened[0])):
        of_pairs = {"ties": ties, "position_effect": position_effect, "covariate": covariate, "by": by, "gold": gold}
        options.refuse_beside("a file of whole rankings", "has no pairs", **of_pairs, gold_worker=gold_worker)
        chosen, of_fit = model_for(OrderModel, model), partial(OrderFit.ranking, anchor=anchor, scale=scale)
        run.finish(outputs, opened, whole.read(opened, source), chosen, source.repeats, of_fit, "ranking")
        return
    reading = source.read(opened)
    outputs.refuse_batches(reading.tables)
    with outputs.turn_to_update(update):
        earlier = None if update is None else load_kind(update, RankFit)
        pairs = reading.pairs.with_gold(workers=gold_worker) if gold_worker else reading.pairs
        pairs = masked(pairs if gold is None else pairs.with_gold(source.read_gold(gold)), run.mask_workers, earlier)
        if earlier is not None:
            pairs = add_comparisons(earlier.data, pairs, cast(Repeats | None, source.repeats))
        outputs.check_room(pd.DataFrame(index=pairs.items), pairs.workers)
        for notice in pairs.notices:
            tell(notice)
        if anchor is not None:
            ids.position("the anchor ", anchor, pairs.items, "an item")
        if run.workers_out is not None and not pairs.n_workers:
            raise DataError("--workers-out needs to know who voted; name the column with --worker.")

        chosen = RANK_MODELS[model](
            ties=ties or "model", covariates=covariate or (), position_effect=position_effect, by=by
        )
        fit = run.fit(chosen, pairs, earlier)
        ranked = partial(fit.ranking, anchor=anchor, scale=scale)
        ranking = table = ranked()
        if len(fit.categories):
            by_category = {name: ranked(category=name) for name in fit.categories}
            table = pd.concat({"(overall)": ranking} | by_category, names=["category"]).swaplevel()
        summarise = partial(summary.of_ranking, fit, ranking, 0 if elo else 2)
        outputs.deliver(fit, table, "ranking", summarise, "the scores and ranks")
