"""``bayescrowd estimate`` and ``bayescrowd tag``."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from bayescrowd.catalog import NUMBER_MODELS, TAG_MODELS, model_for
from bayescrowd.cli import options
from bayescrowd.cli.answer_options import AnswerOptions, choices_of
from bayescrowd.cli.inputs import Files
from bayescrowd.cli.running import Run
from bayescrowd.io import number_reader, tag_reader
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.numbers.model import NumberModel
from bayescrowd.support.errors import check_choice
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.model import TagModel


@options.grouped
def estimate(
    files: Files,
    source: AnswerOptions,
    run: Run,
    model: Annotated[str | None, Option(metavar="|".join(NUMBER_MODELS), help="The model; auto by default.")] = None,
    log: Annotated[str | None, Option(metavar="yes|no", help="Use a log scale; found by default.")] = None,
    bounds: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="A slider's ends, or none; found by default.")
    ] = None,
) -> None:
    """Infer each task's value, with an interval, from numeric answers.

    Without -o, a pipe gets the values as CSV and a terminal gets a summary.
    """
    chosen = _model(NumberModel, model, run, log=log, bounds=bounds)
    settings: dict[str, Any] = {} if bounds is None else {"bounds": None if bounds == "none" else bounds.split(",")}
    if log is not None:
        check_choice("--log", log, ("yes", "no"))
        settings["log"] = log == "yes"
    if not isinstance(chosen, NumberModel):
        options.refuse_beside(f"--model {model}", "only averages", log=log, bounds=bounds)
    outputs, opened = run.outputs(*files, source.gold), source.open(files, source.label)
    numbers = number_reader.read(opened, choices_of(source), source.missing, source.gold).keeping(source.kept)
    run.finish(outputs, opened, numbers, replace(chosen, **settings), source.repeats, NumberFit.tasks, "values")


@options.grouped
def tag(
    files: Files,
    source: AnswerOptions,
    run: Run,
    model: Annotated[
        str | None, Option(metavar="NAME", help=f"One of {', '.join(TAG_MODELS)}; auto by default.")
    ] = None,
    separator: Annotated[str | None, Option(metavar="TEXT", help="What joins a cell's tags; found by default.")] = None,
) -> None:
    """Infer each task's set of tags, with probabilities.

    The default pools each worker over the tags, and a label model is fitted to each tag by itself. Without -o, a pipe
    gets the tags as CSV and a terminal gets a summary.
    """
    chosen, outputs = _model(TagModel, model, run), run.outputs(*files, source.gold)
    opened = source.open(files, source.label)
    tags = tag_reader.read(opened, choices_of(source), source.missing, source.gold, separator).keeping(source.kept)
    run.finish(outputs, opened, tags, chosen, source.repeats, TagFit.tasks, "tags")


def _model(base: type, name: str | None, run: Run, **settings: object) -> Any:
    if run.update is not None:
        options.refuse_beside("--update", "keeps the fit's model", model=name, **settings)
    return model_for(base, "auto" if name is None else name)
