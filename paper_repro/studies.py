"""The paper's two data sets, and how it splits each into test and validation tasks."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import bayescrowd as bc

_PRICE_BINS = 7


@dataclass(frozen=True)
class Study:
    """Votes on a scale, with the true level of some tasks."""

    votes: bc.Votes
    truth: pd.Series
    n_test: int
    validation_sizes: range


def web() -> Study:
    dataset = bc.datasets.load("web")
    assert dataset.truth is not None
    return Study(dataset.data, dataset.truth, n_test=1500, validation_sizes=range(10, 101, 10))


def price(path: Path) -> Study:
    """Read a file with the columns task, worker, label and truth. The bins are numbered 1 to 7, or 0 to 6."""
    votes = bc.read_votes(path)
    try:
        truths = bc.read_votes(path, label="truth").to_frame()[["task", "label"]].drop_duplicates()
    except bc.DataError as error:
        raise bc.DataError(f"the price file needs each task's true bin in a column 'truth'. ({error})") from error
    if (twice := truths["task"][truths["task"].duplicated()]).size:
        raise bc.DataError(f"{path.name} gives task {twice.iloc[0]} two different truths; keep one.")
    truth = truths.set_index("task")["label"]

    used = {*votes.classes, *truth}
    scale = range(_PRICE_BINS) if 0 in used else range(1, _PRICE_BINS + 1)
    if strangers := used.difference(scale):
        raise bc.DataError(f"{path.name} has the label {min(map(str, strangers))}; number the bins 1 to 7, or 0 to 6.")
    study = Study(bc.Votes.from_frame(votes.to_frame(), order=list(scale)), truth, 50, range(10, 31, 5))
    if len(truth) < (needed := study.n_test + study.validation_sizes[-1]):
        raise bc.DataError(
            f"Figure 4 needs the truth of {needed} tasks, and {path.name} has {len(truth)}; add the rest."
        )
    return study
