"""What a notebook shows for data and results."""

from collections.abc import Iterable
from functools import singledispatch

import pandas as pd

from bayescrowd.analysis.budget import BudgetPlan
from bayescrowd.analysis.checks import PredictiveCheck
from bayescrowd.core.fit import Fit
from bayescrowd.core.row_fit import RowFit
from bayescrowd.core.rows import Rows
from bayescrowd.display import tables
from bayescrowd.display.pages import Table, counts, render, with_range
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import plural

_MOST_ROWS = 10
_WORST = 5


@singledispatch
def view(shown: object) -> str:
    """Return the HTML for data or a result."""
    raise NotImplementedError


@view.register
def _of_votes(votes: Votes) -> str:
    by_label = pd.Series(votes.total(votes.tally()).astype(int), votes.classes)
    spreads = [_spread("Votes per task", votes.votes_by_task), _spread("Votes per worker", votes.votes_by_worker())]
    return _page("Votes", [votes.describe(), *spreads, *votes.notices], _counted("label", "votes", by_label))


@view.register
def _of_comparisons(pairs: Comparisons) -> str:
    sides = pd.concat([pd.Series(pairs.counts, codes) for codes in (pairs.left_codes, pairs.right_codes)])
    by_item = sides.groupby(level=0).sum()
    by_item.index = pairs.items[by_item.index]
    return _page("Comparisons", [pairs.describe(), *pairs.notices], _counted("item", "comparisons", by_item))


@view.register
def _of_labels(fit: LabelFit) -> str:
    workers = fit.workers().nsmallest(_WORST, "accuracy")
    worst = {"least accurate workers": workers.index, "votes": counts(workers["n_votes"])}
    of_workers = Table(worst | {"accuracy": with_range(workers, "accuracy")}, ("least accurate workers",))
    return _fit_page(fit, _counted("label", "tasks", fit.label_counts()), of_workers)


@view.register
def _of_ranking(fit: RankFit) -> str:
    return _fit_page(fit, tables.ranking(fit.ranking(), _MOST_ROWS))


@view.register
def _of_rows(rows: Rows) -> str:
    spreads = [_spread("Votes per task", rows.votes_by_task), _spread("Votes per worker", rows.votes_by_worker())]
    return _page(type(rows).__name__, [rows.describe(), *spreads, *rows.notices])


@view.register
def _of_row_fit(fit: RowFit) -> str:
    return _fit_page(fit, tables.result(fit, _MOST_ROWS), *tables.least_reliable(fit, _WORST))


@view.register
def _of_plan(plan: BudgetPlan) -> str:
    return _page(f"Budget plan for {plural(plan.n_tasks, 'task')}", plan.notices, tables.plan(plan.table))


@view.register
def _of_check(result: PredictiveCheck) -> str:
    summary = result.summary
    cells = {str(name): summary[name].map("{:.3g}".format) for name in summary.columns.drop("passed")}
    table = Table({"statistic": summary.index, **cells, "passed": summary["passed"]}, ("statistic",))
    return _page(f"Predictive check: {'passed' if result.passed else 'FAILED'}", result.problems, table)


def _fit_page(fit: Fit, *shown: Table) -> str:
    return _page(f"{type(fit).__name__}: {fit.describe()}", fit.summary_lines(), *shown)


def _page(title: str, lines: Iterable[str], *shown: Table) -> str:
    return render("repr.html", title=title, lines=lines, tables=shown)


def _counted(name: str, unit: str, totals: pd.Series) -> Table:
    rows = totals if len(totals) <= _MOST_ROWS else totals.nlargest(_MOST_ROWS)
    return Table({name: rows.index, unit: counts(rows)}, (name,), len(totals) - len(rows))


def _spread(name: str, n_votes: Codes) -> str:
    sizes = pd.Series(n_votes[n_votes > 0])
    return f"{name}: minimum {sizes.min():,}, median {sizes.median():,.10g}, maximum {sizes.max():,}"
