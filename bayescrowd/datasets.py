"""Public crowd data sets, downloaded on first use and checked against their checksums."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bayescrowd.data.catalogue import CATALOGUE, Source
from bayescrowd.data.known import match_known
from bayescrowd.data.readers import read_known, read_votes
from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError, check_choice

__all__ = ["load", "names"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Public votes, the true labels (by task) that score a fit to them, and whom to credit."""

    name: str
    data: Votes
    truth: pd.Series | None
    credit: str

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.data.describe()}>\n  {self.credit}"


def names() -> list[str]:
    """Return the names that `load` takes."""
    return list(CATALOGUE)


def load(name: str) -> Dataset:
    """Return a public data set with every published row. Its truth is never attached as gold.

    Files are cached in the folder that ``BAYESCROWD_DATA`` names, or else in the user's cache folder.
    """
    check_choice("the data set", name, CATALOGUE)
    entry = CATALOGUE[name]
    # The files number their classes, but only some of those numbers are a scale.
    votes = replace(read_votes(_fetch(entry.votes)), ordered=entry.ordered, reading_notices=())
    labels, _ = match_known(read_known(_fetch(entry.truth), votes), votes.tasks, "truth")
    truth = labels.set_axis(votes.tasks[labels.index]).sort_index().rename("label")
    return Dataset(name, votes, truth, entry.credit)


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
