"""Saved fits as the commands' input."""

from pathlib import Path
from typing import TypeVar

from bayescrowd.io.saved.storage import load
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError

Kind = TypeVar("Kind", LabelFit, RankFit)


def load_kind(path: Path, kind: type[Kind]) -> Kind:
    """Return a saved fit, refusing one of the other kind."""
    fit = load(path)
    if not isinstance(fit, kind):
        holds, command = ("a ranking", "aggregate") if kind is LabelFit else ("labels", "rank")
        raise DataError(f"{path} holds {holds}; this needs a fit that {command} wrote with --save.")
    return fit
