"""Public crowd data sets, downloaded on first use and checked against their checksums."""

import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bayescrowd.core.known import match_known
from bayescrowd.io.catalogue import CATALOGUE, PAIRS, Source
from bayescrowd.io.comparison_reader import read_comparisons
from bayescrowd.io.known_reader import read_known
from bayescrowd.io.vote_reader import read_votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError, DataWarning, check_choice

__all__ = ["load", "names"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Public votes or comparisons, the truth (by task or item) that scores a fit to them, and whom to credit."""

    name: str
    data: Any  # Votes or Comparisons, by the name.
    truth: pd.Series | None
    credit: str

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.data.describe()}>\n  {self.credit}"


def names(kind: Literal["labels", "pairs"] = "labels") -> list[str]:
    """Return the names that `load` takes: of the sets of labels, or of the sets of comparisons."""
    check_choice("kind", kind, ("labels", "pairs"))
    return list(CATALOGUE if kind == "labels" else PAIRS)


def load(name: str) -> Dataset:
    """Return a public data set with every published row. Its truth is never attached as gold.

    Files are cached in the folder that ``BAYESCROWD_DATA`` names, or else in the user's cache folder.
    """
    check_choice("the data set", name, CATALOGUE | PAIRS)
    if name in PAIRS:
        return _load_pairs(name)
    entry = CATALOGUE[name]
    assert entry.truth is not None
    # The files number their classes, but only some of those numbers are a scale.
    votes = replace(read_votes(_fetch(entry.votes)), ordered=entry.ordered, reading_notices=())
    labels, _ = match_known(read_known(_fetch(entry.truth), votes, []), votes.tasks, "truth")
    truth = labels.set_axis(votes.tasks[labels.index]).sort_index().rename("label")
    return Dataset(name, votes, truth, entry.credit)


def _load_pairs(name: str) -> Dataset:
    entry = PAIRS[name]
    if entry.truth is None:
        return Dataset(name, read_comparisons(_fetch(entry.votes)), None, entry.credit)
    rows = pd.read_csv(_fetch(entry.votes), sep=" ", names=["worker", "winner", "loser"])
    grades = pd.read_csv(_fetch(entry.truth), sep=" ", names=["item", "grade"], index_col="item")["grade"]
    # Its two self-comparisons are no fault of the user's, so they get their notice without a warning.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        pairs = Comparisons.from_frame(rows)
    return Dataset(name, pairs, grades.reindex(pairs.items), entry.credit)


def _fetch(source: Source) -> Path:
    import pooch

    path = Path(os.environ.get("BAYESCROWD_DATA") or pooch.os_cache("bayescrowd")).expanduser() / source.file
    if path.is_file() and pooch.file_hash(path) == source.sha256:
        return path
    try:
        pooch.retrieve(source.url, f"sha256:{source.sha256}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "the download has the wrong checksum"
        damaged = "The cached copy has the wrong checksum. " if path.exists() else ""
        raise DataError(
            f"cannot download {source.file} ({cause}). {damaged}Get {source.url} another way and save it "
            f"as {path}, or set BAYESCROWD_DATA to a folder that holds {source.file}."
        ) from error
    return path
