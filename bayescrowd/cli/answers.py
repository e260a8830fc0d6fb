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
    model: Annotated[str | None, Option(metavar="|".join(NUMBER_MODELS), help="The model, auto by default.")] = None,
    log: Annotated[
        str | None, Option(metavar="yes|no", help="Whether to use a log scale. By default the answers decide.")
    ] = None,
    bounds: Annotated[
        str | None,
        Option(
            metavar="LOW,HIGH", help="The lowest and highest possible values, or 'none'. By default they are detected."
        ),
    ] = None,
) -> None:
    """Infer each task's value and interval from numeric answers.

    Without -o, a summary is shown in a terminal, and the values are written as CSV if the output is piped.
    """
    chosen = _model(NumberModel, model, run, log=log, bounds=bounds)
    settings: dict[str, Any] = {} if bounds is None else {"bounds": None if bounds == "none" else bounds.split(",")}
    if log is not None:
        check_choice("--log", log, ("yes", "no"))
        settings["log"] = log == "yes"
    if not isinstance(chosen, NumberModel):
        options.refuse_beside(f"--model {model}", "only averages", log=log, bounds=bounds)
    outputs, opened = run.outputs(*files, source.gold), source.open(files, source.label)
    numbers = number_reader.read(opened, choices_of(source), source.missing, source.gold)[0].keeping(source.kept)
    run.finish(outputs, opened, numbers, replace(chosen, **settings), source.repeats, NumberFit.tasks, "values")


@options.grouped
def tag(
    files: Files,
    source: AnswerOptions,
    run: Run,
    model: Annotated[
        str | None, Option(metavar="NAME", help=f"The model, auto by default: {', '.join(TAG_MODELS)}.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="TEXT", help="The text between the tags in a cell. By default it is detected.")
    ] = None,
) -> None:
    """Infer each task's set of tags, with probabilities.

    The default model learns each worker's habits from all the tags together. A model for labels, such as ds, is
    fitted to each tag separately.

    Without -o, a summary is shown in a terminal, and the tags are written as CSV if the output is piped.
    """
    chosen, outputs = _model(TagModel, model, run), run.outputs(*files, source.gold)
    opened = source.open(files, source.label)
    tags = tag_reader.read(opened, choices_of(source), source.missing, source.gold, separator)[0].keeping(source.kept)
    run.finish(outputs, opened, tags, chosen, source.repeats, TagFit.tasks, "tags")


def _model(base: type, name: str | None, run: Run, **settings: object) -> Any:
    if run.update is not None:
        options.refuse_beside("--update", "keeps the fit's model", model=name, **settings)
    return model_for(base, "auto" if name is None else name)
