"""What the scripts on the public label sets share."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

import bayescrowd as bc
from bayescrowd.support.arrays import Floats

FORMATS = {"accuracy": "{:.2%}", "log_loss": "{:.3f}", "brier": "{:.3f}", "ece": "{:.3f}"}


def label_sets() -> Iterator[tuple[str, bc.Votes, pd.Series]]:
    """Yield each set's name, votes and truth. Like published comparisons, leave out exact duplicate rows."""
    for name in bc.datasets.names():
        dataset = bc.datasets.load(name)
        assert isinstance(dataset.data, bc.Votes)
        assert dataset.truth is not None
        votes = bc.Votes.from_frame(dataset.data.to_frame().drop_duplicates())
        yield name, replace(votes, ordered=dataset.data.ordered), dataset.truth


def crowd_of(fit: bc.LabelFit) -> tuple[Floats, Floats]:
    """Return a point estimate's prevalence and confusion matrices."""
    estimate = fit.tree["posterior"]
    return estimate["prevalence"].to_numpy()[0, 0], estimate["confusion"].to_numpy()[0, 0]


def print_table(table: pd.DataFrame, corner: str) -> None:
    """Print a table in Markdown, with each known measure in its usual format."""
    cells = table.assign(**{name: table[name].map(style.format) for name, style in FORMATS.items() if name in table})
    rows = [[corner, *cells.columns], ["---"] * (1 + cells.shape[1]), *cells.itertuples()]
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n", flush=True)
