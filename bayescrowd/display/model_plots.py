"""Plots of how well a model does."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.checks import PredictiveCheck
from bayescrowd.analysis.scoring import calibration_table
from bayescrowd.core.known import Known
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.errors import DataError


def calibration(fit: LabelFit, truth: Known, *, ax: Axes | None = None) -> Axes:
    """Plot how often labels are right against their probability, with 90% intervals and each bin's number of tasks.

    Parameters
    ----------
    fit
        A fit to labels.
    truth
        A Series or dict from task to its true label.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.calibration", fit)
    table, ax = calibration_table(fit, truth), canvas.axes(ax, (5.0, 4.6))
    n_tasks, n_right = table["n_tasks"].to_numpy(), (table["accuracy"] * table["n_tasks"]).to_numpy()
    low, high = (betaincinv(n_right + 0.5, n_tasks - n_right + 0.5, tail) for tail in (0.05, 0.95))
    ax.axline((0, 0), slope=1, color=canvas.GREY, linestyle="--", linewidth=1)
    ax.vlines(table["probability"], low, high, canvas.BLUE, alpha=0.5)
    ax.plot(table["probability"], table["accuracy"], "o-", color=canvas.BLUE)
    ax.set(xlim=(table["probability"].min() - 0.1, 1.03), ylim=(max(low.min() - 0.1, -0.02), 1.03))
    for probability, accuracy, n in table.itertuples(index=False):
        offset = (4, -11) if 0.1 < accuracy < probability else (-4 - 6 * len(f"{n:,}"), 5)  # Away from the diagonal.
        ax.annotate(f"{n:,}", (probability, accuracy), offset, textcoords="offset points", size="small")
    ax.text(0.98, 0.02, "below the line: too sure", transform=ax.transAxes, ha="right", color="dimgrey", size="small")
    canvas.percent(ax.xaxis, ax.yaxis)
    ax.set(xlabel="probability of the label", ylabel="share of labels that are right")
    return ax


def check(result: PredictiveCheck, *, ax: Axes | None = None) -> Axes:
    """Plot how much a task's votes agree, in the real votes and in the replicates of `bayescrowd.check`.

    For a check without that table, plot how far each statistic lies from its replicates.

    Parameters
    ----------
    result
        The result of `bayescrowd.check`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not isinstance(result, PredictiveCheck):
        raise DataError(f"plot.check takes the result of bayescrowd.check, not a {type(result).__name__}.")
    if (table := result.agreement).empty:
        ax, summary = canvas.axes(ax, canvas.size_for_rows(len(result.summary) + 2)), result.summary
        ax.axvspan(-3, 3, color=canvas.SKY, alpha=0.2, linewidth=0)
        ax.scatter(summary["z"], np.arange(len(summary)), c=np.where(summary["passed"], canvas.BLUE, canvas.RED))
        canvas.name_ticks(ax.yaxis, summary.index)
        ax.set(ylim=(len(summary) - 0.5, -0.5), xlabel="observed minus replicated, in sd (passes inside the band)")
        return ax
    ax = canvas.axes(ax)
    bars = ax.bar(table.index, table["observed"], 0.085, color=canvas.SKY)
    ax.vlines(table.index, table["low"], table["high"], "black")
    points = ax.scatter(table.index, table["expected"], 16, "black", zorder=3)
    canvas.legend(ax, [bars, points], ["real votes", "the model, 90% range"])
    canvas.percent(ax.xaxis, ax.yaxis)
    ax.set(xlabel="pairs of a task's votes that agree, rounded down", ylabel="share of tasks")
    return ax


def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot how far each model is behind the best, with two standard errors.

    Parameters
    ----------
    table
        The table from `bayescrowd.compare`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    canvas.check_table("comparison", table, "bayescrowd.compare", ["elpd_diff", "dse"])
    ax, y = canvas.axes(ax, canvas.size_for_rows(len(table) + 2)), np.arange(len(table))
    finite = np.isfinite(table["elpd_diff"]).to_numpy()
    behind, error = table["elpd_diff"][finite], 2 * table["dse"][finite]
    ax.axvline(0, color=canvas.GREY, linestyle="--", linewidth=1)
    ax.hlines(y[finite], behind - error, behind + error, canvas.BLUE)
    ax.plot(behind, y[finite], "o", color=canvas.BLUE)
    for row in y[~finite]:
        ax.text(0.01, row, "rules out a real vote", transform=ax.get_yaxis_transform(), va="center", size="small")
    canvas.name_ticks(ax.yaxis, table.index)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel("log density of held-out votes minus the best model's, ± 2 standard errors")
    return ax
