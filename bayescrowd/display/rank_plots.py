"""Plots of a ranking."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.verdicts import PROBLEMS, verdicts
from bayescrowd.core.item_fit import ItemFit
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.display.lettering import lettering
from bayescrowd.display.pages import with_range
from bayescrowd.display.worker_plots import flagged_points
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, check_count

_MOST_RANGES, _MOST_CATEGORIES = 30, 20
_POINTS_A_LETTER = 4.8


def ranking(
    fit: ItemFit,
    *,
    top: int | None = 30,
    category: Hashable = None,
    anchor: Hashable | None = None,
    scale: Literal["logit", "elo"] = "logit",
    ax: Axes | None = None,
) -> Axes:
    """Plot a leaderboard of the items with 90% intervals. A colour marks each group of linked items.

    Parameters
    ----------
    fit
        A fit to comparisons or to whole rankings.
    top
        The number of items to show, starting with the best, or None for all.
    category, anchor, scale
        These are the same as for `bayescrowd.RankFit.ranking`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.ranking", fit, ItemFit)
    if top is not None:
        check_count("top", top)
    table = fit.ranking(category=category, anchor=anchor, scale=scale).iloc[:top]
    colours = [canvas.COLOURS[(group - 1) % len(canvas.COLOURS)] for group in table["group"]]
    digits, label = (0, "Elo score") if scale == "elo" else (2, "score")
    margin = {label: with_range(table, "score", lambda x: f"{x:z.{digits}f}")}
    ax = _board(table, "score", colours, margin | {"rank": with_range(table, "rank", "{:.0f}".format)}, ax)
    ax.set_xlabel(label + (", with 90% interval" if fit.is_posterior else ""))
    parts = [f"The best {len(table):,} of {fit.data.n_items:,} items"] * (len(table) < fit.data.n_items)
    texts, style = lettering([": ".join([str(category)] * (category is not None) + parts)])
    ax.set_title(texts[0], fontsize="medium", **style)
    return ax


def systems(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot a leaderboard of mean scores, rates or differences, with their intervals.

    Parameters
    ----------
    table
        The table from `bayescrowd.mean_scores`, or one label's rows of the table from `bayescrowd.prevalence`.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    names = [name for name in ("difference", "prevalence") if name in getattr(table, "columns", ())]
    name = next(iter(names), "score")
    canvas.check_table("systems", table, "bayescrowd.mean_scores", [name, f"{name}_low", f"{name}_high"])
    if table.index.nlevels > 1:
        raise DataError("plot.systems takes one row for each system; pick a label, as in table.xs(1, level='label').")
    table = table.sort_values(name, ascending=False, kind="stable")
    is_clear = (table[f"{name}_low"] > 0) | (table[f"{name}_high"] < 0) | (name != "difference")
    colours = np.where(is_clear, canvas.BLUE, canvas.GREY).tolist()
    ax = _board(table, name, colours, {name: with_range(table, name, "{:z.2f}".format)}, ax)
    if name == "difference":
        ax.axvline(0, color="black", linestyle=":", linewidth=0.8)
    ax.set_xlabel(f"{name}, with interval")
    return ax


def _board(table: pd.DataFrame, name: str, colours: list[str], margin: dict[str, Any], ax: Axes | None) -> Axes:
    """Plot a value with its interval in each row, and columns of figures beside the rows if they have room."""
    ax, y = canvas.axes(ax, canvas.size_for_rows(len(table))), np.arange(len(table))
    area, opacity = canvas.weight(len(table))
    ax.hlines(y, table[f"{name}_low"], table[f"{name}_high"], colours, alpha=opacity)
    ax.scatter(table[name], y, min(area, 20), colours, linewidths=0, zorder=3)
    canvas.name_ticks(ax.yaxis, table.index)
    ax.grid(axis="x", alpha=0.3)
    ax.set_ylim(len(table) - 0.3, -0.7)
    ax.locator_params(axis="x", nbins=6)
    offset = 0.0
    for heading, cells in margin.items() if len(table) <= _MOST_RANGES else ():
        texts = [heading, *cells]
        offset += _POINTS_A_LETTER * (2 + max(map(len, texts)))
        for row, text in enumerate(texts, -1):
            place = ((1, row), ax.get_yaxis_transform()) if row >= 0 else ((1, 1), ax.transAxes)
            ax.annotate(
                text, place[0], (offset, 0), place[1], "offset points", ha="right", fontsize="small",
                va="center" if row >= 0 else "bottom", weight="normal" if row >= 0 else "bold",
            )  # fmt: skip
    return ax


def categories(fit: RankFit, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the items' ranks in each category, with any 90% intervals. Darker cells have higher scores.

    Parameters
    ----------
    fit
        A fit to comparisons that was made with ``by``. Its first 20 categories are shown.
    top
        The number of items to show, starting with the best.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.categories", fit, RankFit)
    check_count("top", top)
    if not len(fit.categories):
        raise DataError("this fit has no categories; name their column with by= (--by) when you rank.")
    items = fit.ranking().index[:top]
    columns = [fit.ranking(category=name).loc[items] for name in (None, *fit.categories[:_MOST_CATEGORIES])]
    scores = np.column_stack([table["score"] for table in columns])
    ax = canvas.axes(ax, (max(7.0, 2 + 0.62 * len(columns)), 1.8 + 0.36 * len(items)))
    image = ax.imshow(scores, cmap="Blues", aspect="auto")
    for column, table in enumerate(columns):
        for row, text in enumerate(with_range(table, "rank", "{:.0f}".format)):
            colour = "white" if scores[row, column] > scores.min() + 0.55 * np.ptp(scores) else "black"
            ax.text(column, row, text.replace(" (", "\n("), ha="center", va="center", color=colour, fontsize="x-small")
    ax.axvline(0.5, color="white", linewidth=4)
    canvas.name_ticks(ax.yaxis, items)
    canvas.name_ticks(ax.xaxis, ["overall", *fit.categories[:_MOST_CATEGORIES]])
    ax.figure.colorbar(image, ax=ax, label="score", aspect=30, pad=0.02)
    ax.spines[:].set_visible(False)
    return ax


def bias(fit: RankFit, *, min_accuracy: float = 0.7, ax: Axes | None = None) -> Axes:
    """Plot each worker's reliability against the side that they pick when they do not read.

    Parameters
    ----------
    fit
        A fit of `bayescrowd.NoisyBradleyTerry` to comparisons whose sides are known.
    min_accuracy
        The lowest accuracy, or reliability, that you accept of a worker. It decides the flags.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_fit("plot.bias", fit, RankFit)
    if not fit.data.sided:
        raise DataError("the comparisons do not say which item was on the left, so there is no bias; use plot.workers.")
    if not (fit.has("reliability", "worker") and fit.has("left_bias", "worker")):
        raise DataError(f"{fit.model.describe()} learns no bias; use plot.workers, or NoisyBradleyTerry (noisy-bt).")
    table = verdicts(fit, min_accuracy)
    ax, sides = canvas.axes(ax), fit.workers().reindex(table.index)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="share of careless picks that go left")
    ax.axvline(0.5, color="black", linewidth=0.8, linestyle=":")
    # The bias of a worker who always reads is unknown, and many such intervals would hide the rest.
    ranged = sides if len(sides) <= _MOST_RANGES else sides[table["flag"].isin(PROBLEMS)]
    colours = [canvas.FLAG_STYLES[flag][0] for flag in table["flag"][table.index.isin(ranged.index)]]
    opacity = canvas.weight(len(table))[1]
    ax.hlines(ranged["reliability"], ranged["left_bias_low"], ranged["left_bias_high"], colours, alpha=opacity, lw=1)
    flagged_points(ax, table, sides["left_bias"].to_numpy(), "reliability")
    canvas.percent(ax.xaxis, ax.yaxis)
    ax.set_ylabel("reliability, with 90% interval" + "s" * fit.is_posterior)
    return ax
