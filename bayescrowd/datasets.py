"""Public crowd data sets, downloaded on first use and checked against their checksums."""

import os
import tomllib
import warnings
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bayescrowd.core.known import match_known
from bayescrowd.io.comparison_reader import read_comparisons
from bayescrowd.io.known_reader import read_known
from bayescrowd.io.vote_reader import read_votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError, DataWarning, check_choice

__all__ = ["load", "names"]

CATALOGUE = tomllib.loads(files("bayescrowd.io").joinpath("catalogue.toml").read_text(encoding="utf-8"))
_RETRIES = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """A public data set, as `bayescrowd.datasets.load` returns it.

    Attributes
    ----------
    name : str
        The name by which it was loaded.
    data : Votes or Comparisons
        The crowd's answers.
    truth : pandas.Series or None
        The true label of each task or the true score of each item, where it was published.
    credit : str
        Whom to cite if you use the data.
    """

    name: str
    data: Any  # Votes or Comparisons, by the name.
    truth: pd.Series | None
    credit: str

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {self.data.describe()}>\n  {self.credit}"


def names(kind: Literal["labels", "pairs"] = "labels") -> list[str]:
    """Return the names of the public data sets.

    Parameters
    ----------
    kind
        ``"labels"`` lists the sets of labels, and ``"pairs"`` lists the sets of comparisons.

    Returns
    -------
    list of str
        The names that `bayescrowd.datasets.load` takes.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> "rte" in bc.datasets.names()
    True
    """
    check_choice("kind", kind, ("labels", "pairs"))
    return [name for name, entry in CATALOGUE.items() if entry["kind"] == kind]


def load(name: str) -> Dataset:
    """Return a public data set with every published row. Its truth is never attached as gold.

    Files are cached in the folder that ``BAYESCROWD_DATA`` names, or else in the user's cache folder.

    Parameters
    ----------
    name
        One of the names that `bayescrowd.datasets.names` returns.

    Returns
    -------
    Dataset
        The answers as ``data``, with the ``truth`` and the ``credit`` that is due to their authors.
    """
    check_choice("the data set", name, CATALOGUE)
    entry = CATALOGUE[name]
    paths = [_fetch(name, **entry[role]) for role in ("votes", "truth") if role in entry]
    if entry["kind"] == "pairs":
        return Dataset(name, *_read_pairs(*paths), entry["credit"])
    # The files number their classes, but only some of those numbers are a scale.
    votes = replace(read_votes(paths[0]), ordered=entry.get("ordered", False), reading_notices=())
    labels, _ = match_known(read_known(paths[1], votes, []), votes.tasks, "truth")
    truth = labels.set_axis(votes.tasks[labels.index]).sort_index().rename("label")
    return Dataset(name, votes, truth, entry["credit"])


def _read_pairs(votes: Path, truth: Path | None = None) -> tuple[Comparisons, pd.Series | None]:
    if truth is None:
        return read_comparisons(votes), None
    rows = pd.read_csv(votes, sep=" ", names=["worker", "winner", "loser"])
    grades = pd.read_csv(truth, sep=" ", names=["item", "grade"], index_col="item")["grade"]
    # Its two self-comparisons are no fault of the user's, so they get their notice without a warning.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        pairs = Comparisons.from_frame(rows)
    return pairs, grades.reindex(pairs.items)


def _fetch(name: str, url: str, sha256: str) -> Path:
    import pooch

    file = f"{name}/{url.rpartition('/')[2]}"
    path = Path(os.environ.get("BAYESCROWD_DATA") or pooch.os_cache("bayescrowd")).expanduser() / file
    if path.is_file() and pooch.file_hash(path) == sha256:
        return path
    try:
        source = {"registry": {path.name: f"sha256:{sha256}"}, "urls": {path.name: url}}
        pooch.Pooch(path.parent, "", retry_if_failed=_RETRIES, **source).fetch(path.name)
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "the download has the wrong checksum"
        if (response := getattr(error, "response", None)) is not None:
            cause = f"the server answered {response.status_code} {response.reason}"
        damaged = "The cached copy has the wrong checksum. " if path.exists() else ""
        raise DataError(
            f"cannot download {file} ({cause}). {damaged}Get {url} another way and save it "
            f"as {path}, or set BAYESCROWD_DATA to a folder that holds {file}."
        ) from error
    return path
