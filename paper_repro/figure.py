"""Figures 3 and 4."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from paper_repro.published import ERRORS, MULTICLASS, ORDINAL

_STYLES = {MULTICLASS: {"color": "#d55e00", "marker": "s"}, ORDINAL: {"color": "#0072b2", "marker": "o"}}


def draw(trials: pd.DataFrame, path: Path) -> None:
    """Plot each error against the size of the validation set: the mean over trials, and two standard errors."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for error, axes in zip(ERRORS, figure.subplots(1, len(ERRORS)), strict=True):
        for method, style in _STYLES.items():
            by_size = trials[error].xs(method).groupby("size")
            mean, margin = by_size.mean(), 2 * by_size.sem()
            axes.plot(mean.index, mean, label=method, markersize=4, **style)
            axes.fill_between(mean.index, mean - margin, mean + margin, color=style["color"], alpha=0.15, linewidth=0)
        axes.set(xlabel="validation tasks", ylabel=f"{error.upper()} error on the test tasks")
        axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120, metadata={"Software": None})
