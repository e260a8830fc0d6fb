"""``bayescrowd aggregate``."""

from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Option

from bayescrowd import api
from bayescrowd.catalog import MODELS
from bayescrowd.cli import options, summary
from bayescrowd.cli.inputs import Files, load_kind
from bayescrowd.cli.masking import masked
from bayescrowd.cli.output import Outputs, tell, with_carried
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.options import DRAWS, Method
from bayescrowd.labels.batches import add_votes, in_classes_of
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.errors import check_choice
from bayescrowd.support.progress import showing


@options.grouped
def aggregate(
    files: Files,
    source: VoteOptions,
    model: Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(MODELS)}; auto by default.")] = None,
    method: options.Method = None,
    draws: options.Draws = None,
    seed: options.Seed = 0,
    output: options.Output = None,
    workers_out: options.WorkersOut = None,
    save: options.Save = None,
    report: options.Report = None,
    mask_workers: options.MaskWorkers = None,
    update: options.Update = None,
    predict: Annotated[Path | None, Option(metavar="FIT", help="Label the files by what a saved fit knows.")] = None,
) -> None:
    """Infer each task's label, with probabilities, from crowd votes.

    Without -o, a pipe gets the labels as CSV and a terminal gets a summary.
    """
    if predict is not None:
        options.refuse_beside("--predict", "fits nothing", model=model, method=method, draws=draws, update=update)
    if update is not None:
        options.refuse_beside("--update", "keeps the fit's model", model=model)
    model = "auto" if model is None else model
    check_choice("--model", model, MODELS)
    outputs = Outputs.checked([*files, source.gold, predict], output, workers_out, save, report, update, mask_workers)
    with outputs.turn_to_update(update):
        earlier = None if (path := update or predict) is None else load_kind(path, LabelFit)
        reading = source.read(source.open(files, source.label), [] if earlier is None else list(earlier.data.classes))
        outputs.refuse_batches(reading.tables)
        votes = masked(reading.votes, mask_workers, earlier)
        if earlier is not None:
            repeats = cast(Repeats | None, source.repeats)
            votes = add_votes(earlier.data, votes, repeats) if update else in_classes_of(earlier.data, votes)
        votes = source.with_gold(votes, reading)
        outputs.check_room(with_carried(pd.DataFrame(index=votes.tasks), votes), votes.workers, votes.n_classes + 2)
        for notice in votes.notices:
            tell(notice)

        chosen = cast(Method | None, method)
        if earlier is None:
            fit = api.aggregate(votes, model, chosen, draws=DRAWS if draws is None else draws, seed=seed)
        else:
            with showing(True):
                fit = earlier.refit(votes, chosen, draws, seed) if update else earlier.predict(votes)

        outputs.deliver(fit, _label_table(fit), "labels", lambda: summary.of_labels(fit), "the workers' accuracy")


def _label_table(fit: LabelFit) -> pd.DataFrame:
    names = [f"p_{label}" for label in fit.data.classes]
    by_class = pd.DataFrame(fit.probabilities.to_numpy(), index=fit.data.tasks, columns=names)
    return with_carried(
        pd.concat([fit.tasks().filter(["label", "probability", "n_tasks"]), by_class], axis=1), fit.data
    )
