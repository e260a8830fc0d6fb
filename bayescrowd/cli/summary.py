"""Short accounts of a fit for a terminal."""

from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayescrowd.errors import plural
from bayescrowd.results.label_fit import LabelFit

_MOST_CLASSES = 12
_FEW = 5
_SURE = 0.9


def print_summary(fit: LabelFit) -> None:
    """Print the labels' counts, the least certain tasks, and the best and worst workers."""
    print_line(f"{fit.data.describe()}\n{fit.describe()}")
    tasks = fit.tasks()
    counts = fit.labels.value_counts().reindex(fit.data.classes, fill_value=0)
    shown = counts if len(counts) <= _MOST_CLASSES else counts.nlargest(_MOST_CLASSES)
    print_table(
        "Labels" if len(shown) == len(counts) else f"The {len(shown)} commonest labels",
        ("label", "tasks", "share"),
        ((label, f"{n:,}", f"{n / len(tasks):.1%}") for label, n in shown.items()),
    )
    unsure = tasks[tasks["probability"] < _SURE]
    if len(unsure):
        least = unsure.nsmallest(_FEW, "probability")
        print_table(
            f"Least certain of {plural(len(unsure), 'task')} under {_SURE:.0%}",
            ("task", "label", "probability", "votes"),
            zip(
                least.index,
                least["label"],
                least["probability"].map("{:.1%}".format),
                least["n_votes"],
                strict=True,
            ),
        )
    workers = extremes(fit.workers())
    print_table(
        "Workers" if len(workers) == fit.data.n_workers else "Most and least accurate workers",
        ("worker", "votes", accuracy_heading(workers)),
        zip(workers.index, workers["n_votes"].map("{:,}".format), accuracy_cells(workers), strict=True),
    )


def extremes(workers: pd.DataFrame) -> pd.DataFrame:
    """Return the few most and least accurate workers, best first."""
    ranked = workers.sort_values("accuracy", ascending=False, kind="stable")
    return ranked if len(ranked) <= 2 * _FEW else pd.concat([ranked.head(_FEW), ranked.tail(_FEW)])


def accuracy_heading(workers: pd.DataFrame) -> str:
    return "accuracy" if workers["accuracy_low"].isna().all() else "accuracy (90% interval)"


def accuracy_cells(workers: pd.DataFrame) -> list[str]:
    columns = workers[["accuracy", "accuracy_low", "accuracy_high"]].to_numpy()
    return [f"{mean:.0%}" if pd.isna(low) else f"{mean:.0%} ({low:.0%} to {high:.0%})" for mean, low, high in columns]


def print_line(text: str) -> None:
    Console().print(Text(text), soft_wrap=True)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="right" if position else "left", max_width=40, no_wrap=True)
    for row in rows:
        table.add_row(*map(_plain, row))
    Console().print("", Text(title, style="bold"), table, sep="\n")


def _plain(value: object) -> Text:
    """Return a user's text so that a terminal shows it and does not obey it."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value)))
