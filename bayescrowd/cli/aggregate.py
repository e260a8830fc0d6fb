"""``bayescrowd aggregate``."""

from pathlib import Path
from typing import Annotated, cast

import pandas as pd
from typer import Option

from bayescrowd.catalog import MODELS
from bayescrowd.cli import options, summary
from bayescrowd.cli.fact_options import FactOptions
from bayescrowd.cli.inputs import SomeFiles, load_kind
from bayescrowd.cli.masking import masked
from bayescrowd.cli.output import Outputs, tell, with_carried
from bayescrowd.cli.running import Run
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core.encoding import Repeats
from bayescrowd.io.facts_reader import read_facts
from bayescrowd.labels.batches import add_votes, in_classes_of
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.errors import DataError, check_choice
from bayescrowd.support.progress import showing


@options.grouped
def aggregate(
    source: VoteOptions,
    known: FactOptions,
    run: Run,
    files: SomeFiles = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help=f"The model, auto by default: {', '.join(MODELS)}.")
    ] = None,
    predict: Annotated[
        Path | None, Option(metavar="FIT", help="Label new votes with a saved fit, without fitting again.")
    ] = None,
) -> None:
    """Infer each task's label, with probabilities, from crowd votes.

    Without -o, a summary is shown in a terminal, and the labels are written as CSV if the output is piped.
    """
    update = run.update
    if predict is not None:
        of_fit = {"model": model, "method": run.method, "draws": run.draws, "update": update, "cluster": run.cluster}
        options.refuse_beside("--predict", "fits nothing", **of_fit, **known.settings)
    if update is not None:
        options.refuse_beside("--update", "keeps the fit's model", model=model, **known.settings)
    model = "auto" if model is None else model
    check_choice("--model", model, MODELS)
    if not files and (predict is None or source.gold):
        raise DataError(
            "no file of votes was given; name at least one. Only --predict needs none, for a fit with --features."
        )
    outputs = run.outputs(*(files or ()), source.gold, known.task_table, known.worker_table, predict)
    chosen = known.model(model)
    with outputs.turn_to_update(update):
        earlier = None if (path := update or predict) is None else load_kind(path, LabelFit)
        votes = _votes(files, source, known, outputs, run.mask_workers, earlier, bool(update)) if files else None
        if earlier is None or update:
            fit = run.fit(chosen, votes, earlier).noting(*known.idle() if earlier is None else ())
        else:
            with showing(True):
                fit = _predicted(earlier, votes, known.task_table, source)
        outputs.deliver(fit, _label_table(fit), "labels", lambda: summary.of_labels(fit), "the workers' accuracy")


def _votes(
    files: list[Path], source: VoteOptions, known: FactOptions, outputs: Outputs, key: Path | None,
    earlier: LabelFit | None, update: bool,
) -> Votes:  # fmt: skip
    """Return the votes to fit or to label, and tell their notices."""
    classes = [] if earlier is None else list(earlier.data.classes)
    reading = source.read(source.open(files, source.label), classes, known.task_table)
    outputs.refuse_batches(reading.tables)
    votes = masked(source.reader.with_workers(reading.votes, known.worker_table), key, earlier)
    if earlier is None or update:
        votes = source.reader.with_tasks(votes, known.task_table, reading.layouts)
    if earlier is not None:
        repeats = cast(Repeats | None, source.repeats)
        votes = add_votes(earlier.data, votes, repeats) if update else in_classes_of(earlier.data, votes)
    votes = source.with_gold(votes, reading)
    outputs.check_room(with_carried(pd.DataFrame(index=votes.tasks), votes), votes.workers, votes.n_classes + 2)
    for notice in votes.notices:
        tell(notice)
    return votes


def _predicted(earlier: LabelFit, votes: Votes | None, path: Path | None, source: VoteOptions) -> LabelFit:
    notices, tasks = list[str](), (earlier.data if votes is None else votes).tasks
    table = None if path is None else read_facts(path, tasks, notices, source.task or (), source.encoding)
    fit = earlier.predict(votes, tasks=table)
    for notice in (*notices, *fit.data.notices):
        if votes is None or notice not in votes.notices:
            tell(notice)
    return fit


def _label_table(fit: LabelFit) -> pd.DataFrame:
    names = [f"p_{label}" for label in fit.data.classes]
    by_class = pd.DataFrame(fit.probabilities.to_numpy(), index=fit.data.tasks, columns=names)
    return with_carried(
        pd.concat([fit.tasks().filter(["label", "probability", "n_tasks"]), by_class], axis=1), fit.data
    )
