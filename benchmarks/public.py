"""What the scripts on the public label sets share."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import bayescrowd as bc

LabelSet = tuple[str, bc.Votes, pd.Series]

# The default was designed with the first four in view, and without the others.
FURTHER_SETS = {"seen": ("athlete", "reuters", "leaves", "llmbar"), "unseen": ("flowers", "temp", "cifar10s", "cebab")}
FORMATS = {"accuracy": "{:.2%}", "log_loss": "{:.3f}", "brier": "{:.3f}", "ece": "{:.3f}"}


def label_sets() -> Iterator[LabelSet]:
    """Yield each set's name, votes and truth. Like published comparisons, leave out exact duplicate rows."""
    for name in bc.datasets.names():
        dataset = bc.datasets.load(name)
        assert isinstance(dataset.data, bc.Votes)
        assert dataset.truth is not None
        votes = bc.Votes.from_frame(dataset.data.to_frame().drop_duplicates())
        yield name, replace(votes, ordered=dataset.data.ordered), dataset.truth


def all_sets() -> Iterator[tuple[str, LabelSet]]:
    """Yield those sets and eight more, each after the name of its group. Name groups or sets to get only those.

    The eight are folders with a label.csv and a truth.csv, under the folder that BAYESCROWD_SETS names.
    """

    def wanted(*names: str) -> bool:
        return not sys.argv[1:] or bool({*names} & {*sys.argv[1:]})

    yield from (("twelve", each) for each in label_sets() if wanted("twelve", each[0]))
    if "BAYESCROWD_SETS" not in os.environ:
        print("Leaving out eight sets, since BAYESCROWD_SETS names no folder for them.", file=sys.stderr)
        return
    for group, names in FURTHER_SETS.items():
        for name in (name for name in names if wanted(group, name)):
            folder = Path(os.environ["BAYESCROWD_SETS"], name)
            votes = bc.Votes.from_frame(pd.read_csv(folder / "label.csv"))
            yield group, (name, votes, pd.read_csv(folder / "truth.csv", index_col="task")["truth"])


def print_table(table: pd.DataFrame, corner: str) -> None:
    """Print a table in Markdown, with each known measure in its usual format."""
    cells = table.assign(**{name: table[name].map(style.format) for name, style in FORMATS.items() if name in table})
    rows = [[corner, *cells.columns], ["---"] * (1 + cells.shape[1]), *cells.itertuples()]
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n", flush=True)
