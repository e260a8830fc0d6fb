"""Plots of numbers and of tags."""

import numpy as np

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.support.errors import check_count
from bayescrowd.tags.fit import TagFit


def values(fit: NumberFit, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot the tasks' values with their 90% intervals, over the answers that they were given.

    Parameters
    ----------
    fit
        A fit to numbers.
    top
        The largest number of tasks to show. They are spread evenly from the lowest to the highest.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.values", fit, NumberFit)
    check_count("top", top)
    data, table = fit.data, fit.tasks()
    shown = np.argsort(table["value"].to_numpy())[np.unique(np.linspace(0, len(table) - 1, top).round().astype(int))]
    rows, y, place = table.iloc[shown], np.arange(len(shown)), np.full(len(table), -1)
    ax, place[shown] = canvas.axes(ax, canvas.size_for_rows(len(rows))), y
    if is_log := fit.model.settings().get("log") is True and min(data.values.min(), rows["value"].min()) > 0:
        ax.set_xscale("log")
    ax.hlines(y, rows["value_low"], rows["value_high"], canvas.BLUE, zorder=2)
    found = ax.scatter(rows["value"], y, 22, canvas.BLUE, zorder=3)
    answers = data.values[(at := place[data.task_codes]) >= 0]
    forth, back = (np.log, np.exp) if is_log else (np.asarray, np.asarray)
    low, high = forth(np.array(ax.dataLim.intervalx))
    # A slip would squeeze all else into a corner, so it stands at the edge.
    edges = back(np.array([1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low])) if high > low else (None, None)
    given = ax.scatter(answers.clip(*edges), at[at >= 0], 30, canvas.GREY, marker="|", linewidths=1, zorder=1)
    canvas.legend(ax, [found, given], ["value", "answers"])
    canvas.name_ticks(ax.yaxis, rows.index)
    ax.set(ylim=(-0.7, len(rows) - 0.3), xlabel="value" + ", with 90% interval" * fit.has_intervals, ylabel="task")
    ax.set_title(f"{len(rows):,} of {len(table):,} tasks" * (len(rows) < len(table)), fontsize="medium")
    return ax


def tags(fit: TagFit, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot how often workers tick each tag where it applies, and where it does not.

    Parameters
    ----------
    fit
        A fit to tags.
    top
        The number of tags to show, starting with the commonest.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.tags", fit, TagFit)
    check_count("top", top)
    table = fit.tags().nlargest(top, "prevalence")
    ax, y, handles = canvas.axes(ax, canvas.size_for_rows(len(table) + 2)), np.arange(len(table)), []
    for name, colour, marker in (("recall", canvas.BLUE, "o"), ("false_rate", canvas.RED, "X")):
        ax.hlines(y, table[f"{name}_low"], table[f"{name}_high"], colour)
        handles.append(ax.scatter(table[name], y, 26, colour, marker=marker, linewidths=0, zorder=3))
    canvas.legend(ax, handles, ["where it applies", "where it does not"])
    canvas.name_ticks(ax.yaxis, table.index)
    canvas.percent(ax.xaxis)
    ax.grid(axis="x", alpha=0.3)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(table) - 0.5, -0.5), xlabel="chance of a tick")
    return ax
