"""The commands that answer a question about a saved fit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Option

from bayescrowd.analysis import alpha, class_shares
from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.budget import plan_budget
from bayescrowd.analysis.drift import clear_changes
from bayescrowd.analysis.drift import drift as drift_table
from bayescrowd.analysis.review import review_queue
from bayescrowd.analysis.verdicts import FLAGS, verdicts
from bayescrowd.cli import options
from bayescrowd.cli.inputs import load_kind
from bayescrowd.cli.output import Outputs, tell, with_carried
from bayescrowd.core.fit import Fit
from bayescrowd.display import tables
from bayescrowd.display.report import report as write_report
from bayescrowd.io.known_reader import read_groups
from bayescrowd.io.saved.storage import load
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, DataWarning, check_count, check_positive, check_share, plural
from bayescrowd.support.progress import showing

_SHOWN = 20
_FOR_INTERVALS = "For intervals, fit with --method posterior."


def review(
    file: options.Fit,
    n: Annotated[int, Option("-n", metavar="N", help="The number of tasks or pairs to list.")] = 100,
    min_gain: Annotated[
        float | None, Option(metavar="X", help="The cost of a vote divided by the cost of an error.")
    ] = None,
    output: options.Output = None,
) -> None:
    """List the tasks, or pairs of items, that most need more votes."""
    check_count("-n", n)
    outputs, fit = Outputs.checked([file], output), load(file)
    queue = review_queue(fit, None, min_gain=min_gain)
    noun, n_worth = "task" if isinstance(fit, LabelFit) else "pair", int(queue["worth_it"].sum())
    advice = f"More votes are worth their cost on {plural(n_worth, noun)}. Add some with --update, and ask again."
    if not n_worth:
        advice = f"Stop collecting votes: there is no {noun} on which more are expected to be worth their cost."
    table = with_carried(queue.head(n), fit.data) if isinstance(fit, LabelFit) else queue.head(n)
    outputs.answer(
        table, tables.queue(queue.head(n), _SHOWN), "Where more votes would help most", advice, *_doubts(fit)
    )


def workers(
    file: options.Fit,
    min_accuracy: options.MinAccuracy = 0.7,
    versus: Annotated[
        str | None, Option(metavar="WORKER", help="Add each worker's chance of being better than this worker.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Flag spammers and other doubtful workers.

    The summary also gives the workers' agreement, as Krippendorff's alpha.
    """
    outputs, fit = Outputs.checked([file], output), load(file)
    with _telling():
        table = verdicts(fit, min_accuracy, versus=versus)
    sizes = table["flag"].value_counts()
    lines = ["Flags: " + ", ".join(f"{sizes[flag]:,} {flag}" for flag in FLAGS if flag in sizes) + "."]
    with suppress(DataError):  # No two votes meet, or they are of a kind that has no such measure.
        alphas = [f"{value:z.2f} {name[6:]}" for name, value in alpha.agreement(fit.data).items() if "alpha" in name]
        lines.append(f"Krippendorff's alpha: {', '.join(alphas)}.")
    outputs.answer(table, tables.workers(table, min_accuracy, _SHOWN), "Workers, worst first", *lines, *_doubts(fit))


def effects(file: options.Fit, output: options.Output = None) -> None:
    """Estimate the effects of groups, features or covariates.

    The fit must have been made with --groups, --features or --covariate, or have a position effect.
    """
    outputs, fit = Outputs.checked([file], output), load(file)
    check_fit("effects", fit, LabelFit, RankFit)
    with showing(True):
        table = fit.effects()
    n_clear, n_tested = ((table["low"] > 0) | (table["high"] < 0)).sum(), table["low"].count()
    line = f"{n_clear:,} of {plural(n_tested, 'interval')} leave out zero; by chance alone, about one in ten would."
    lines = [line] * bool(n_tested) + [_FOR_INTERVALS] * bool(n_tested < len(table))
    outputs.answer(table, tables.effects(table, _SHOWN), "Effects, in logits", *lines, *_doubts(fit))


def opinions(
    file: options.Fit,
    by: Annotated[
        str | None, Option(metavar="COL", help="Give one row per group in this column of the worker table.")
    ] = None,
    output: options.Output = None,
) -> None:
    """Give each task's soft label: how a new worker would vote."""
    outputs, fit = Outputs.checked([file], output), load_kind(file, LabelFit)
    shares = fit.opinions(by).transpose(..., "label")
    index = fit.data.tasks if by is None else pd.MultiIndex.from_product([fit.data.tasks, shares.indexes["group"]])
    table = pd.DataFrame(shares.to_numpy().reshape(len(index), -1), index, [f"p_{label}" for label in fit.data.classes])
    if by is None and fit.data.ordered and fit.data.n_classes > 2:
        table = table.join(fit.expected_scores())
    outputs.answer(table, tables.opinions(table, _SHOWN), "How a new worker would vote", *_doubts(fit))


def drift(file: options.Fit, by: options.By = None, output: options.Output = None) -> None:
    """Give each worker's accuracy batch by batch."""
    outputs, fit = Outputs.checked([file, by], output), load_kind(file, LabelFit)
    groups = None if by is None else read_groups(by, fit.data)
    with _telling():
        table = drift_table(fit, by=groups)
    changes = clear_changes(fit, groups)
    workers = plural(fit.data.n_workers, "worker")
    summary = f"{len(changes):,} of {workers} did clearly better in one batch than in another."
    outputs.answer(table, tables.changes(changes, _SHOWN), "Clear changes", summary, *_doubts(fit))


def prevalence(file: options.Fit, by: options.By = None, seed: options.Seed = 0, output: options.Output = None) -> None:
    """Estimate how common each class is, overall or by group."""
    outputs, fit = Outputs.checked([file, by], output), load_kind(file, LabelFit)
    with _telling():
        table = class_shares.prevalence(fit, by=None if by is None else read_groups(by, fit.data), seed=seed)
    hints = [] if table["prevalence_low"].notna().all() else [_FOR_INTERVALS]
    outputs.answer(table, tables.shares(table, 2 * _SHOWN), "Prevalence", *hints, *_doubts(fit))


def plan(
    file: options.Fit,
    cost_per_vote: Annotated[float, Option(metavar="X", help="What one vote costs.")] = 1.0,
    budget: Annotated[float | None, Option(metavar="X", help="Find the best accuracy within this budget.")] = None,
    accuracy: Annotated[float | None, Option(metavar="P", help="Find the lowest cost for this accuracy.")] = None,
    n_tasks: Annotated[
        int | None, Option(metavar="N", help="The number of tasks to pay for. By default, as many as the fit has.")
    ] = None,
    max_votes: Annotated[int, Option(metavar="N", help="The most votes per task to consider.")] = 15,
    seed: options.Seed = 0,
    output: options.Output = None,
) -> None:
    """Forecast accuracy and cost for each number of votes per task."""
    if budget is not None:
        check_positive("--budget", budget)
    if accuracy is not None:
        check_share("--accuracy", accuracy)
    outputs, fit = Outputs.checked([file], output), load_kind(file, LabelFit)
    result = plan_budget(fit, cost_per_vote, n_tasks=n_tasks, max_votes=max_votes, seed=seed)
    lines = []
    for goal, choose, heading in (
        (budget, result.for_budget, "The best plan for the budget"),
        (accuracy, result.for_accuracy, "The cheapest plan for the accuracy"),
    ):
        try:
            lines += [] if goal is None else [f"{heading} is {choose(goal).describe()}."]
        except DataError as reason:  # That a goal is out of reach is an answer too.
            lines.append(f"Out of reach: {reason}")
    lines += [*result.notices, *([] if fit.has_intervals else [_FOR_INTERVALS])]
    outputs.answer(result.table, tables.plan(result.table), f"Forecast for {plural(result.n_tasks, 'task')}", *lines)


def report(
    file: options.Fit,
    min_accuracy: options.MinAccuracy = 0.7,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="HTML", help="The file to write. By default, FIT's name with .html."),
    ] = None,
) -> None:
    """Write an HTML report on a saved fit.

    The report gives the result, says whether to trust it, and lists the workers and tasks to look at.
    """
    fit, page = load(file), output or file.with_suffix(".html")
    Outputs.checked([file], None, report=page)
    write_report(fit, page, min_accuracy=min_accuracy)
    tell(f"Wrote {page}.")


def _doubts(fit: Fit) -> list[str]:
    return [f"Warning: {problem}" for problem in fit.diagnostics.problems]


@contextmanager
def _telling() -> Iterator[None]:
    """Show warnings about the data, which here no notice repeats."""
    with warnings.catch_warnings(action="always", category=DataWarning):
        yield
