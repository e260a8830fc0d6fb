"""Short accounts of a fit for a terminal."""

import pandas as pd

from bayescrowd.cli.terminal import print_line, print_table
from bayescrowd.display.pages import with_range
from bayescrowd.labels.fit import SURE, LabelFit
from bayescrowd.support.errors import plural

_MOST_CLASSES = 12
_FEW = 5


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
    unsure = tasks[tasks["probability"] < SURE]
    if len(unsure):
        least = unsure.nsmallest(_FEW, "probability")
        print_table(
            f"Least certain of {plural(len(unsure), 'task')} under {SURE:.0%}",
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
        zip(workers.index, workers["n_votes"].map("{:,}".format), with_range(workers, "accuracy"), strict=True),
    )


def extremes(workers: pd.DataFrame) -> pd.DataFrame:
    """Return the few most and least accurate workers, best first."""
    ranked = workers.sort_values("accuracy", ascending=False, kind="stable")
    return ranked if len(ranked) <= 2 * _FEW else pd.concat([ranked.head(_FEW), ranked.tail(_FEW)])


def accuracy_heading(workers: pd.DataFrame) -> str:
    return "accuracy" if workers["accuracy_low"].isna().all() else "accuracy (90% interval)"
