"""Plots of a ranking."""

from collections.abc import Hashable
from typing import Literal

import numpy as np

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.verdicts import PROBLEMS, verdicts
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.display.worker_plots import flagged_points
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, check_count

_MOST_RANGES = 30


def ranking(
    fit: RankFit,
    *,
    top: int | None = 30,
    anchor: Hashable | None = None,
    scale: Literal["logit", "elo"] = "logit",
    ax: Axes | None = None,
) -> Axes:
    """Plot the scores of the ``top`` items, or of all for None, with their 90% intervals. A colour marks a group."""
    check_fit("plot.ranking", fit, labels=False, rankings=True)
    if top is not None:
        check_count("top", top)
    table = fit.ranking(anchor=anchor, scale=scale).iloc[:top]
    ax, y = canvas.axes(ax, canvas.size_for_rows(len(table))), np.arange(len(table))
    colours = [canvas.COLOURS[(group - 1) % len(canvas.COLOURS)] for group in table["group"]]
    area, opacity = canvas.weight(len(table))
    ax.hlines(y, table["score_low"], table["score_high"], colours, alpha=opacity)
    ax.scatter(table["score"], y, min(area, 20), colours, linewidths=0, zorder=3)
    canvas.name_ticks(ax.yaxis, table.index)
    ax.grid(axis="x", alpha=0.3)
    label = "Elo score" if scale == "elo" else "score"
    ax.set(ylim=(len(table) - 0.3, -0.7), xlabel=label + (", with 90% interval" if fit.is_posterior else ""))
    if len(table) < fit.data.n_items:
        ax.set_title(f"The best {len(table):,} of {fit.data.n_items:,} items", fontsize="medium")
    return ax


def bias(fit: RankFit, *, min_accuracy: float = 0.7, ax: Axes | None = None) -> Axes:
    """Plot each NoisyBT worker's reliability against the side that they pick when they do not read."""
    check_fit("plot.bias", fit, labels=False, rankings=True)
    if not fit.data.sided:
        raise DataError("the comparisons do not say which item was on the left, so there is no bias; use plot.workers.")
    if not (fit.has("reliability", "worker") and fit.has("left_bias", "worker")):
        raise DataError(f"{fit.model.describe()} learns no bias; use plot.workers, or NoisyBradleyTerry (noisy-bt).")
    table = verdicts(fit, min_accuracy)
    ax, sides = canvas.axes(ax), fit.workers().reindex(table.index)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="picks the left when not reading")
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
