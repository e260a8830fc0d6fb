"""The plot of a fit's effects."""

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.display import canvas
from bayescrowd.display.canvas import Axes
from bayescrowd.display.lettering import lettering
from bayescrowd.display.tables import clearest
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import check_count


def effects(fit: LabelFit | RankFit | pd.DataFrame, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """Plot a fit's effects with their intervals.

    Parameters
    ----------
    fit
        A fit to labels or comparisons, or the table from its method ``effects``.
    top
        The largest number of terms to show. If there are more, the clearest are shown.
    ax
        The matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_count("top", top)
    if not isinstance(fit, pd.DataFrame):
        check_fit("plot.effects", fit, LabelFit, RankFit)
    table = fit if isinstance(fit, pd.DataFrame) else fit.effects()
    canvas.check_table("effects", table, "fit.effects", ["estimate", "low", "high", "p_positive"])
    rows = clearest(table, top)
    ax, y = canvas.axes(ax, (8.0, canvas.size_for_rows(len(rows))[1])), np.arange(len(rows))
    colours = np.where((rows["low"] > 0) | (rows["high"] < 0), canvas.BLUE, canvas.GREY).tolist()
    ax.axvline(0, color="black", linestyle=":", linewidth=0.8)
    ax.hlines(y, rows["low"], rows["high"], colours)
    ax.scatter(rows["estimate"], y, 22, colours, zorder=3)
    texts, style = lettering(rows.index, most=70)
    ax.set_yticks(y, texts, **style, fontsize="small")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("effect in logits, with interval")
    return ax
