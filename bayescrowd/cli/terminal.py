"""Lines and tables for a terminal."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayescrowd.display import pages


def print_line(text: str) -> None:
    Console().print(Text(text), soft_wrap=True)


def print_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], verbatim: Collection[str] = ()
) -> None:
    """Print a table, unless it has no rows. The first column and those in ``verbatim`` hold text."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        is_text = not position or heading in verbatim
        table.add_column(heading, justify="left" if is_text else "right", max_width=40, overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    if table.row_count:
        Console().print("", Text(title, style="bold"), table, sep="\n")


def print_facts(sections: Iterable[tuple[str, Mapping[str, str] | Sequence[str]]]) -> None:
    """Print headings, each with named facts or a list below it."""
    console = Console()
    for position, (heading, facts) in enumerate(sections):
        lines = [f"{name:<16}{text}" for name, text in facts.items()] if isinstance(facts, Mapping) else facts
        console.print(Text("\n" * bool(position)) + _plain(heading), style="bold", soft_wrap=True)
        for line in lines:
            console.print(_plain(f"  {line}"), soft_wrap=True)


def show(title: str, table: pages.Table) -> None:
    print_table(title, list(table.columns), zip(*table.columns.values(), strict=True), table.verbatim)
    if table.n_more:
        print_line(f" and {table.n_more:,} more")


def _plain(value: object) -> Text:
    """Return a user's text so that a terminal shows it and does not obey it."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)))
