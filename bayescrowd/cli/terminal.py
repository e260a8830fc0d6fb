"""Lines and tables for a terminal. Rich is slow to import, and a pipe does without it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bayescrowd.display.pages import Table

_LONGEST = 200  # Characters of a cell.


def print_line(text: str, style: str = "") -> None:
    from rich.console import Console

    Console().print(text, style=style, soft_wrap=True, markup=False, highlight=False, emoji=False)


def show(title: str, shown: Table) -> None:
    """Print a table, unless it has no rows. The first column holds text, as do the verbatim ones."""
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for position, heading in enumerate(shown.columns):
        is_text = not position or heading in shown.verbatim
        grid.add_column(heading, justify="left" if is_text else "right", max_width=40, overflow="fold")
    for row in zip(*shown.columns.values(), strict=True):
        grid.add_row(*(text.Text(_plain(str(cell)[:_LONGEST])) for cell in row))
    if grid.row_count:
        console.Console().print("", text.Text(title, style="bold"), grid, sep="\n")
    if shown.n_more:
        print_line(f" and {shown.n_more:,} more")


def print_facts(sections: Iterable[tuple[str, Mapping[str, str] | Sequence[str]]]) -> None:
    """Print headings, each with named facts or a list below it."""
    for position, (heading, facts) in enumerate(sections):
        print_line("\n" * bool(position) + _plain(heading), "bold")
        for line in [f"{name:<18}{text}" for name, text in facts.items()] if isinstance(facts, Mapping) else facts:
            print_line(_plain(f"  {line}"))


def _plain(value: Any) -> str:
    """Return a user's text so that a terminal shows it and does not obey it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
