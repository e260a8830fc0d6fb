"""Plots of the tasks, their classes and their cost."""

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.budget import BudgetPlan
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.errors import DataError

_MOST_POINTS = 300


def tasks(fit: LabelFit, *, ax: Axes | None = None) -> Axes:
    """Plot each task's probability of a wrong label against its difficulty. Gold tasks are left out.

    For a model without difficulties, the share of the task's votes that dissent from its label stands in.

    Parameters
    ----------
    fit
        A fit to labels.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.tasks", fit)
    fit = fit.written_out()
    table, tallies, free = fit.tasks(), fit.data.tally(), ~fit.data.is_gold
    ax, doubt = canvas.axes(ax), 1 - table["probability"].to_numpy()
    if "difficulty" in table:
        x = table["difficulty"].to_numpy()
        ax.set_xlabel("difficulty")
    else:
        for_label = tallies[np.arange(len(table)), fit.probabilities.to_numpy().argmax(axis=1)]
        x = 1 - for_label / table["n_votes"].clip(lower=1).to_numpy()
        ax.set_xlabel("difficulty, as the share of votes against the label")
        canvas.percent(ax.xaxis)
    if free.sum() > _MOST_POINTS:
        cells = ax.hexbin(x[free], doubt[free], gridsize=(24, 11), bins="log", mincnt=1, cmap="viridis_r", lw=0.2)
        ticks = np.outer(10 ** np.arange(8), [1, 3]).ravel()
        ax.figure.colorbar(cells, ax=ax, label="tasks", ticks=ticks, format="{x:,.0f}").minorticks_off()
    else:
        ax.scatter(x[free], doubt[free], 25, canvas.BLUE, alpha=0.5, linewidths=0)
    canvas.percent(ax.yaxis)
    ax.set_ylabel("probability that the label is wrong")
    return ax


def prevalence(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot the class shares with their intervals.

    Each class has a row. If the tasks are grouped, each group has a row and each class has a colour.

    Parameters
    ----------
    table
        The table from `bayescrowd.prevalence`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    columns = ["prevalence", "prevalence_low", "prevalence_high"]
    canvas.check_table("prevalence", table, "bayescrowd.prevalence", columns)
    if table.index.nlevels == 1:
        ax, rows = canvas.axes(ax, canvas.size_for_rows(len(table))), table.index
        ax.barh(np.arange(len(rows)), table["prevalence"], 0.7, color=canvas.SKY)
        ax.hlines(np.arange(len(rows)), table["prevalence_low"], table["prevalence_high"], "black")
    else:
        rows, labels = table.index.unique(0), table.index.get_level_values(1)
        commonest = table["prevalence"].groupby(labels).sum().nlargest(len(canvas.COLOURS)).index
        shown = [label for label in labels.unique() if label in commonest]
        ax, handles = canvas.axes(ax, canvas.size_for_rows(2 * len(rows))), []
        for n, (label, colour) in enumerate(zip(shown, canvas.COLOURS, strict=False)):
            part = table[labels == label]
            y = rows.get_indexer(part.index.get_level_values(0)) + (n - (len(shown) - 1) / 2) * 0.12
            ax.hlines(y, part["prevalence_low"], part["prevalence_high"], colour)
            handles += ax.plot(part["prevalence"], y, "o", color=colour, markersize=4)
        canvas.legend(ax, handles, shown)
    canvas.name_ticks(ax.yaxis, rows)
    canvas.percent(ax.xaxis)
    ax.set(xlim=(0, None), ylim=(len(rows) - 0.5, -0.5), xlabel="share of tasks")
    return ax


def budget(plan: BudgetPlan, *, ax: Axes | None = None) -> Axes:
    """Plot the expected accuracy against the number of votes per task, with the cost above.

    Parameters
    ----------
    plan
        The result of `bayescrowd.plan_budget`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    from matplotlib import ticker

    if not isinstance(plan, BudgetPlan):
        raise DataError(f"plot.budget takes the result of bayescrowd.plan_budget, not a {type(plan).__name__}.")
    ax, table = canvas.axes(ax), plan.table
    ax.fill_between(table.index, table["accuracy_low"], table["accuracy_high"], color=canvas.SKY, alpha=0.3, lw=0)
    ax.plot(table.index, table["accuracy"], "o-", color=canvas.BLUE, markersize=4)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(15, integer=True, min_n_ticks=1))
    ax.grid(axis="y", alpha=0.3)
    canvas.percent(ax.yaxis)
    ax.set(xlabel="votes per task", ylabel="expected accuracy", xlim=(0.5, len(table) + 0.5))
    of_one = float(table["cost"].iloc[0])
    top = ax.secondary_xaxis("top", functions=(lambda n: np.multiply(n, of_one), lambda cost: np.divide(cost, of_one)))
    top.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    top.set_xlabel(f"{'votes in all' if of_one == plan.n_tasks else 'cost'} for {plan.n_tasks:,} tasks")
    return ax
