"""Plots of the workers."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.drift import largest_changes
from bayescrowd.analysis.verdicts import PROBLEMS, verdicts
from bayescrowd.core import ids
from bayescrowd.core.fit import Fit
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.display.lettering import lettering
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Floats

_ALL_NAMED, _MOST_NAMED = 15, 6
_MOST_WRITTEN = 10  # Classes, for a number in each cell.
_MOST_LINES = 300


def workers(fit: Fit, *, min_accuracy: float = 0.7, ax: Axes | None = None) -> Axes:
    """Plot each worker's accuracy, or else reliability, against votes given, with its interval and flag.

    Parameters
    ----------
    fit
        A fit to any kind of answer.
    min_accuracy
        The lowest accuracy, or reliability, that you accept of a worker. It decides the flags.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.workers", fit, Fit)
    return of_verdicts(verdicts(fit, min_accuracy), min_accuracy=min_accuracy, ax=ax)


def of_verdicts(table: pd.DataFrame, *, min_accuracy: float, ax: Axes | None = None) -> Axes:
    """Draw the plot of `workers` from the verdicts."""
    from matplotlib import ticker

    name = "accuracy" if "accuracy" in table else "reliability"
    ax, n_votes = canvas.axes(ax), table["n_votes"].clip(lower=1)
    ax.set_xscale("log")
    ax.set_xlim(n_votes.min() / 1.6, n_votes.max() * 1.6)
    ax.set_ylim(max(np.nanmin(table[[name, f"{name}_low"]]) - 0.1, -0.02), 1.02)
    ax.axhline(min_accuracy, color="black", linewidth=0.8, linestyle=":")
    flagged_points(ax, table, _dodged(n_votes), name)

    span = n_votes.max() / n_votes.min()
    ticks = (1,) if span > 1000 else (1, 2, 5) if span > 3 else (1, 1.5, 2, 3, 5, 7)
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=ticks))
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    canvas.percent(ax.yaxis)
    ax.set(xlabel="votes given", ylabel=f"{name}, with 90% interval")
    return ax


def flagged_points(ax: Axes, table: pd.DataFrame, x: Floats, name: str) -> None:
    """Draw a column of the verdicts by flag, and name all of a few workers or the busiest of those with a problem."""
    area, opacity = canvas.weight(len(table))
    handles = {}
    for flag, (colour, marker) in canvas.FLAG_STYLES.items():
        if (has := (table["flag"] == flag).to_numpy()).any():
            rows, layer = table[has], 3 if flag in PROBLEMS else 1 if flag == "too few votes" else 2
            ax.vlines(x[has], rows[f"{name}_low"], rows[f"{name}_high"], colour, alpha=opacity, linewidth=1, zorder=0)
            handles[f"{flag} ({has.sum():,})"] = ax.scatter(
                x[has], rows[name], area, colour, marker=marker, alpha=0.5 + opacity * 0.8, linewidths=0, zorder=layer
            )
    canvas.legend(ax, list(handles.values()), handles)
    for handle in ax.get_legend().legend_handles:  # type: ignore[union-attr]
        handle.set(sizes=[30], alpha=1)  # type: ignore[union-attr]
    flagged = table["flag"].isin(PROBLEMS).to_numpy()
    named = np.lexsort((-table["n_votes"], ~flagged))
    if len(table) > _ALL_NAMED:
        named = named[flagged[named]][:_MOST_NAMED]
    canvas.name_points(ax, x[named], table[name].to_numpy()[named], table.index[named])


def _dodged(n_votes: pd.Series) -> Floats:
    """Return the counts, with equal ones set a little apart so that their intervals do not hide each other."""
    size = n_votes.map(n_votes.value_counts()).to_numpy()
    # The golden ratio scatters them, whatever their order.
    place = (n_votes.groupby(n_votes).cumcount().to_numpy() * 0.618 + 0.5) % 1 - 0.5
    return n_votes.to_numpy() * np.exp(place * np.minimum(0.04 * size, 0.16))


def confusion(fit: LabelFit, worker: Hashable | None = None, *, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix of one worker, or of the crowd.

    Parameters
    ----------
    fit
        A fit to labels.
    worker
        The worker to show. The default is the whole crowd, in which workers are weighted by their numbers of votes.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.confusion", fit)
    votes = fit.data
    if worker is None:
        weights, title = votes.votes_by_worker(), "All workers"
    else:
        position = ids.position("worker=", worker, votes.workers, "a worker")
        weights, title = (np.arange(votes.n_workers) == position).astype(int), f"Worker {votes.workers[position]}"
    matrix = fit.true_confusion(weights)
    ax = canvas.axes(ax, (5.6, 4.8))
    image = ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    if votes.n_classes <= _MOST_WRITTEN:
        size = "small" if votes.n_classes <= 5 else "x-small"
        for (true, given), share in np.ndenumerate(matrix):
            colour = "white" if share > 0.55 else "black"
            ax.text(given, true, f"{share:.0%}", ha="center", va="center", color=colour, fontsize=size)
    else:
        canvas.percent(ax.figure.colorbar(image, ax=ax, shrink=0.8).ax.yaxis)
    for axis in (ax.xaxis, ax.yaxis):
        canvas.name_ticks(axis, votes.classes, most=20)
    [text], style = lettering([title])
    ax.set_title(text, **style)
    ax.set(xlabel="given label", ylabel="true label")
    return ax


def drift(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot the workers' accuracy by batch. Those who changed most clearly are coloured and named.

    Parameters
    ----------
    table
        The table from `bayescrowd.drift`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    canvas.check_table("drift", table, "bayescrowd.drift", ["n_votes", "accuracy", "accuracy_low", "accuracy_high"])
    ax = canvas.axes(ax)
    batches = table.index.remove_unused_levels().levels[1]  # type: ignore[attr-defined]
    wide: Any = table.unstack("batch")
    accuracy, low, high = (wide[f"accuracy{end}"].reindex(columns=batches) for end in ("", "_low", "_high"))
    x, named = np.arange(len(batches)), largest_changes(table).index[: len(canvas.COLOURS)]
    others = accuracy.loc[wide["n_votes"].sum(axis=1).drop(named).nlargest(_MOST_LINES).index]
    if len(others):
        ax.plot(x, others.T.to_numpy(), color=canvas.GREY, alpha=canvas.weight(len(others))[1] / 2, linewidth=0.8)
    handles = []
    for n, (name, colour) in enumerate(zip(named, canvas.COLOURS, strict=False)):
        row = accuracy.index.get_loc(name)
        at = x + (n - (len(named) - 1) / 2) * 0.006 * len(batches)
        ax.vlines(at, low.iloc[row], high.iloc[row], colour, alpha=0.5)
        seen = accuracy.iloc[row].notna().to_numpy()
        handles += ax.plot(at[seen], accuracy.iloc[row][seen], "o-", color=colour, markersize=4)
    canvas.legend(ax, handles, named)
    canvas.name_ticks(ax.xaxis, batches, most=15)
    canvas.percent(ax.yaxis)
    ax.set(xlabel="batch", ylabel="accuracy, with interval")
    return ax
