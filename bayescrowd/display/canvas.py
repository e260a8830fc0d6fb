"""What all plots share. Matplotlib is imported only when one is drawn."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayescrowd.display.lettering import lettering
from bayescrowd.support.errors import DataError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis
else:
    Axes = Axis = Any

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = BLUE, RED, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
GREY = "#999999"
FLAG_STYLES = {
    "reliable": (BLUE, "o"),
    "undecided": (SKY, "P"),
    "too few votes": (GREY, "o"),
    "inaccurate": (ORANGE, "v"),
    "biased": (GREEN, "D"),
    "spammer": (RED, "X"),
    "adversarial": (PURPLE, "s"),
}
SIZE = (7.0, 4.2)

_MOST_TICKS = 40
_NAME_POINTS = 8


def axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """Return the axes to draw on."""
    from matplotlib.axes import Axes

    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        raise DataError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}; from a grid, pass axes[0].")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_for_rows(n_rows: int) -> tuple[float, float]:
    """Return the size of a figure with a named row for each of several things."""
    return SIZE[0], 1.3 + 0.24 * min(max(n_rows, 4), _MOST_TICKS)


def check_table(name: str, table: object, source: str, columns: Sequence[str]) -> None:
    """Refuse anything but a table with the columns that ``source`` gives it."""
    if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table.columns) or table.empty:
        raise DataError(f"plot.{name} takes the table from {source}, with the columns {listing(columns)}.")


def percent(*of: Axis) -> None:
    from matplotlib.ticker import FuncFormatter

    for axis in of:
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:z.4g}%"))


def name_ticks(axis: Axis, names: Sequence[object] | pd.Index, most: int = _MOST_TICKS) -> None:
    """Name the positions 0, 1, 2... or, if there are too many, some of them. Along x, long names slant."""
    positions = np.arange(len(names))[:: -(-len(names) // most)]
    texts, style = lettering(names[position] for position in positions)
    if getattr(axis, "axis_name", "") == "x" and len(texts) * (1 + max(map(len, texts))) > 36:
        style |= {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(positions, texts, **style, fontsize="small" if len(texts) > 12 else None)


def legend(ax: Axes, handles: Sequence[Any], names: Iterable[object]) -> None:
    """Add a legend beside the data, where it hides none."""
    texts, style = lettering(names)
    blanks = ["?"] * len(texts)
    box = ax.legend(handles, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    for entry, text in zip(box.get_texts(), texts, strict=True):  # Set later, or a leading _ would hide the entry.
        entry.set(text=text, **style)


def name_points(ax: Axes, x: ArrayLike, y: ArrayLike, names: Iterable[object]) -> None:
    """Write names beside points, in order of priority, leaving out any for which there is no room."""
    texts, style = lettering(names)
    ax.autoscale_view()
    to_axes = ax.transScale + ax.transLimits
    # A legend and tick labels will take about a quarter of the space.
    width, height = 0.75 * np.array(ax.bbox.size) * 72 / ax.figure.dpi
    taken: list[tuple[float, float, float]] = []
    for point, text in zip(np.column_stack([x, y]), texts, strict=True):
        across, up = to_axes.transform(point) * (width, height)
        length = 0.62 * _NAME_POINTS * len(text) + 6
        for side, lift in ((1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)):
            start, level = across + min(side, 0) * length, up + lift * _NAME_POINTS
            clashes = any(
                start < end and begin < start + length and abs(level - at) < _NAME_POINTS for begin, end, at in taken
            )
            if not clashes and start >= 0 and start + length <= width:
                taken.append((start, start + length, level))
                ax.annotate(
                    text, tuple(point), (6 * side, lift * _NAME_POINTS), textcoords="offset points", va="center",
                    ha="left" if side > 0 else "right", fontsize=_NAME_POINTS, in_layout=False, **style,
                )  # fmt: skip
                break


def weight(n_points: int) -> tuple[float, float]:
    """Return a marker's area and an interval's opacity, so that thousands of points do not become a blot."""
    return float(np.clip(350 / np.sqrt(n_points), 10, 45)), float(np.clip(3 / np.sqrt(n_points), 0.05, 0.6))
