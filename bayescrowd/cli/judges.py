"""``bayescrowd evaluate`` and ``bayescrowd audit``: systems as judges see them, and the judges themselves."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Option

from bayescrowd import api
from bayescrowd.analysis.audit import audit as audit_table
from bayescrowd.analysis.class_shares import mean_scores, prevalence
from bayescrowd.catalog import MODELS
from bayescrowd.cli import options
from bayescrowd.cli.inputs import Files, load_kind
from bayescrowd.cli.output import Outputs, tell
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core import facts, ids
from bayescrowd.core.columns import CRITERIA, columns_like, columns_named, folded
from bayescrowd.core.masks import are_masked
from bayescrowd.display import tables
from bayescrowd.io.vote_reader import Reading, VoteReader
from bayescrowd.labels.data import Votes
from bayescrowd.labels.sample import one_a_task
from bayescrowd.labels.stacking import stack_carried
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, DataWarning, check_choice, listing, show

_SYSTEMS = ("system", "model", "system_id", "model_id", "model_name", "generator")
_PROMPTS = ("prompt", "prompt_id", "question_id", "question", "document", "doc_id")
_VERDICTS = ("score", "verdict", "grade", "pass", "passed", "correct")
_ASPECTS = (*CRITERIA, "metric", "attribute", "axis", "facet", "trait")
_PEOPLE = re.compile("human|person|people|expert|gold", re.IGNORECASE)
_SHOWN = 40


@options.grouped
def evaluate(
    files: Files,
    source: VoteOptions,
    by: Annotated[
        str | None, Option(metavar="COL", help="The column of systems, if it is not 'system' or 'model'.")
    ] = None,
    paired: Annotated[str | None, Option(metavar="COL", help="The column of prompts, or '' for none.")] = None,
    versus: Annotated[str | None, Option(metavar="SYSTEM", help="Give each system's lead over this one.")] = None,
    at_least: Annotated[
        str | None, Option(metavar="LABEL", help="Give the share of tasks with this label or a higher one.")
    ] = None,
    gold_worker: Annotated[list[str] | None, Option(metavar="NAME", help="A judge whose votes are the gold.")] = None,
    task_table: Annotated[
        Path | None, Option(metavar="FILE", help="A file with each task's system and prompt.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help=f"The model: {', '.join(MODELS)}.")] = "auto",
    seed: options.Seed = 0,
    output: options.Output = None,
) -> None:
    """Rate systems from their judges' verdicts, with intervals.

    Each row has a prompt, a system, a judge and a score or label. Labels on a scale give each system's mean score, and
    other labels give the rate of each label. If a column such as 'aspect' has several values, pick one with --question.

    If you add people's labels on random tasks with --gold FILE --random-gold, the intervals are valid even if the
    judges are biased.
    """
    check_choice("--model", model, MODELS)
    outputs = Outputs.checked([*files, source.gold, task_table], output)
    opened = source.open(files, source.label, by, paired)
    source = _with_columns(source, opened[0].tables[0].rows, by, paired)
    # A mean over tasks would mix aspects even if each has tasks of its own.
    unmixed = tuple(name for name in _ASPECTS if name not in (folded(by), folded(paired)))
    reader = replace(source.reader, choices=replace(source.reader.choices, unmixed=unmixed))
    reading = reader.read(opened, task_table=task_table)
    outputs.refuse_batches(reading.tables)
    votes, people = _with_people(source, reader, reading, gold_worker or [])
    votes = reader.with_tasks(votes, task_table, reading.layouts)
    system, prompt = _system_and_prompt(votes, by, paired)
    for notice in votes.notices:
        tell(notice)

    is_scale = at_least is not None or (votes.ordered and votes.n_classes > 2)
    # Without gold, mean scores come from the ratings themselves.
    fit = api.aggregate(votes, "mv" if is_scale and not votes.is_gold.any() else model)
    grouping: dict[str, Any] = {"by": system, "paired": prompt, "versus": versus, "gold": people, "seed": seed}
    with warnings.catch_warnings(action="always", category=DataWarning):
        table = mean_scores(fit, at_least=at_least, **grouping) if is_scale else prevalence(fit, **grouping)
    table = table.rename_axis(index={"group": "system"})
    table = table.sort_values(table.columns[1], ascending=False, kind="stable") if is_scale else table
    title = "Rates" if not is_scale else "Mean scores" if at_least is None else f"Shares with at least {at_least}"
    is_rate = not is_scale or at_least is not None
    shown = tables.systems(table, _SHOWN, is_rate=is_rate, is_difference=versus is not None)
    lines = [_basis(votes, system, is_scale)] * bool(table.iloc[:, 2].notna().any())
    lines += [] if prompt is None else [f"Paired by {show(prompt.name)}."]
    lines += [f"Warning: {problem}" for problem in fit.diagnostics.problems]
    outputs.answer(table, shown, title + f", as differences from {versus}" * (versus is not None), *lines)


def _named(table: pd.DataFrame, given: str | None, usual: tuple[str, ...]) -> str | None:
    names = usual if given is None else [given] if given else []
    return next((str(column) for name in names for column in columns_named(table, name)), None)


def _with_columns(source: VoteOptions, rows: pd.DataFrame, by: str | None, paired: str | None) -> VoteOptions:
    """Return options under which a task is one system's answer to one prompt, and carries both."""
    if source.label is None and not columns_like(rows, "label"):
        source = replace(source, label=_named(rows, None, _VERDICTS))
    if (system := _named(rows, by, _SYSTEMS)) is None:
        return source
    prompt = _named(rows, paired, _PROMPTS)
    task = source.task or _task_columns(rows, prompt or _named(rows, None, _PROMPTS), system)
    if not task:
        raise DataError(f"cannot tell the prompt among {listing(rows.columns, 20)}; name it with --paired.")
    if set(task) <= set(rows.columns) and rows.groupby(task)[system].nunique().max() > 1:  # These ids are prompts.
        prompt, task = prompt or (task[0] if paired is None and len(task) == 1 else None), [*task, system]
    return replace(source, task=task, carry=[system, *filter(None, [prompt])])


def _task_columns(rows: pd.DataFrame, prompt: str | None, system: str) -> list[str]:
    """Return the columns of the task. One with such a name may instead be the benchmark, or the row's number."""
    usual = [str(name) for name in columns_like(rows, "task")[:1] if name != prompt]
    if prompt is None or not usual:
        return usual or [name for name in [prompt] if name]
    by_answer, task = rows.groupby([prompt, system]), usual[0]
    if rows.groupby(task)[prompt].nunique().max() > 1:
        return [prompt, *usual * bool(by_answer[task].nunique().max() > 1)]
    has_panel = any(by_answer[str(judge)].nunique().max() > 1 for judge in columns_like(rows, "worker")[:1])
    return [prompt] if has_panel and rows[task].is_unique else usual


def _with_people(
    source: VoteOptions, reader: VoteReader, reading: Reading, names: list[str]
) -> tuple[Votes, pd.Series | None]:
    """Return the judges' votes with any gold, and people's labels as they gave them if their tasks are random."""
    votes, notices = reading.votes, list(reading.votes.reading_notices)
    if names:
        options.refuse_beside("--gold-worker", "names the gold", gold=source.gold)
        trusted = votes.workers[[ids.position("--gold-worker ", name, votes.workers, "a judge") for name in names]]
        is_gold = (rows := votes.to_frame())["worker"].isin(trusted)
        known, judges = rows[is_gold].set_index("task")["label"], Votes.from_frame(rows[~is_gold])
        votes = replace(judges, carried=stack_carried([votes.carried], judges.tasks))
    elif source.gold is None:
        if people := [name for name in votes.workers if _PEOPLE.match(str(name))]:
            tell(f"Counted {listing(people)} among the judges. To make those votes the gold, add --gold-worker.")
        return source.with_gold(votes, reading), None
    else:
        known = reader.known(source.gold, votes, reading.layouts, notices)
    votes = replace(votes, reading_notices=tuple(notices))
    if not source.random_gold:
        return votes.with_gold(known), None
    return votes.with_gold(one_a_task(votes, known), random=True), known


def _system_and_prompt(votes: Votes, by: str | None, paired: str | None) -> tuple[pd.Series, pd.Series | None]:
    known = facts.rows_for(facts.merged([votes.task_table, votes.carried]), votes.tasks)
    if (system := _named(known, by, _SYSTEMS)) is None:
        raise DataError(
            f"there is no column {show(by or 'system')}; name the systems' column with --by, in the file or in a "
            "--task-table."
        )
    carried = [] if votes.carried is None or paired == "" else list(votes.carried.columns.drop(system, errors="ignore"))
    if (prompt := _named(known, paired, (*_PROMPTS, *carried))) is None and paired:
        raise DataError(f"there is no column {show(paired)} for --paired, in the file or in a --task-table.")
    return known[system], None if prompt is None else known[prompt]


def _basis(votes: Votes, system: pd.Series, is_scale: bool) -> str:
    if votes.random_gold:
        bare = pd.Index(system.dropna().unique()).difference(pd.Index(system[votes.is_random_gold]))
        but = f", except for {listing(bare)}, without gold" if len(bare) else ""
        return f"The intervals rest on random gold and hold whatever the judges do{but}."
    remedy = "Add people's labels on random tasks with --gold FILE --random-gold."
    if is_scale and not votes.is_gold.any():
        return f"These are an average judge's scores, and nothing shows whether the judges are right. {remedy}"
    return f"The intervals rest on an assumption of how far the judges err together. {remedy}"


def audit(
    file: options.Fit,
    own: Annotated[
        list[str] | None,
        Option(metavar="JUDGE=ITEM", help="A judge's own item, if their names differ. May be repeated."),
    ] = None,
    covariate: Annotated[
        list[str] | None, Option(metavar="COL", help="A covariate to audit. By default, those of the fit.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Measure each judge's position, self and length biases.

    FIT is a saved ranking. Any covariate of the comparisons can be audited as length is.
    """
    outputs, fit, items = Outputs.checked([file], output), load_kind(file, RankFit), dict[Any, Any]()
    for judge, sign, item in (text.partition("=") for text in own or ()):
        if not sign:
            raise DataError(f"--own takes a judge and its item, as in --own gpt-4=gpt4, not {show(judge)}.")
        items.setdefault(judge.strip(), []).append(item.strip())
    with warnings.catch_warnings(action="always", category=DataWarning):
        table = audit_table(fit, items or None, covariates=covariate)
    lines = ["Preferences are in log odds: 0 is none, and 0.7 doubles the odds of a win."]
    if fit.data.n_workers and are_masked(fit.data.workers) and not own:
        lines.append("The judges' names are masked. For their own items, add --own MASK=ITEM from the key.")
    elif table["self_preference"].isna().all():
        lines.append("No judge's own item was judged by another too. If their names differ, add --own JUDGE=ITEM.")
    outputs.answer(table, tables.audit(table, _SHOWN), "What sways each judge (90% interval)", *lines)
