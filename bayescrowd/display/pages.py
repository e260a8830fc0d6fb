"""HTML from templates. Everything is escaped, so users' text stays text."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from bayescrowd.display import canvas


class Table(NamedTuple):
    """Cells that are ready to show. The columns named in ``verbatim`` hold the user's own text."""

    columns: Mapping[str, Any]  # The cells under each heading.
    verbatim: tuple[str, ...] = ()
    n_more: int = 0  # Rows that were left out.


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def picture(
    draw: Callable[..., object], subject: object, size: tuple[float, float] = canvas.SIZE, **options: Any
) -> str:
    """Return a plot as the address of an SVG image that holds its own data. The browser's fonts draw its text."""
    import matplotlib.style
    from matplotlib.figure import Figure

    settings = {"svg.fonttype": "none", "svg.hashsalt": "bayescrowd"}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure(size, layout="constrained"), io.BytesIO()
        draw(subject, ax=figure.add_subplot(), **options)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def share(value: float) -> str:
    """Return a share as a percentage that does not round to all or none."""
    if pd.isna(value):
        return ""
    return ">99%" if 0.995 <= value < 1 else "<1%" if 0 < value <= 0.005 else f"{value:.0%}"


def chance(value: float) -> str:
    """Return a probability as a percentage. That every draw agrees is still no certainty."""
    return share(min(max(value, 0.001), 0.999))


def with_range(table: pd.DataFrame, name: str, spell: Callable[[float], str] = share) -> list[str]:
    """Return a column's cells, each with its interval if it has one."""
    rows = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
    return [spell(value) + ("" if pd.isna(low) else f" ({spell(low)} to {spell(high)})") for value, low, high in rows]


def counts(values: Iterable[int]) -> list[str]:
    return [f"{n:,}" for n in values]


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayescrowd.display"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"share": share, "chance": chance, "number": "{:,}".format}
    environment.globals["zip"] = zip
    return environment
