"""Checks on what the functions of a fit are given."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.fit import Fit
from bayescrowd.core.known import match_known
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, DataWarning, listing, plural, warn

Groups = pd.Series | Mapping[Any, Any] | str


def check_fit(name: str, fit: object, *kinds: type[Fit]) -> None:
    """Refuse anything but a fit of one of the kinds that the function ``name`` takes: by default, of labels."""
    if not isinstance(fit, Fit):
        raise DataError(f"{name} takes a fit, not a {type(fit).__name__}; get one from aggregate, rank or load.")
    if not isinstance(fit, kinds := kinds or (LabelFit,)):
        raise DataError(f"{name} is for a fit of {' or '.join(x.NOUN for x in kinds)}, but this one is of {fit.NOUN}.")


def group_tasks(by: Groups, votes: Votes) -> tuple[Codes, pd.Index]:
    """Return each task's position among the groups, or -1 with a warning if it has none, and the groups."""
    by, tasks = votes.column(by, "by"), votes.tasks
    known, _ = match_known(by, tasks, "grouping")
    if known.empty:
        raise DataError("the grouping is empty; give a Series or dict from task to group.")
    positions, groups = ids.encode(known)
    order = _in_order(groups, pd.Series(by))
    positions, groups = order.argsort()[positions], groups[order]
    codes = np.full(len(tasks), -1)
    codes[known.index] = positions
    if len(left_out := tasks[codes < 0]):
        warn(f"Left out {plural(len(left_out), 'task')} without a group: {listing(left_out, 3)}.", DataWarning)
    return codes, groups


def _in_order(groups: pd.Index, by: pd.Series) -> Codes:
    """Return the order of sorted groups: a Categorical's, "week 9" before "week 10", and other text as first given."""
    if isinstance(by.dtype, pd.CategoricalDtype):
        return ids.locate(groups, by.cat.categories).argsort()
    if groups.inferred_type != "string":
        return np.arange(len(groups))
    parts = [re.split(r"([0-9]+)", group) for group in groups]
    if len({tuple(pieces[::2]) for pieces in parts}) == 1:
        return np.array(sorted(range(len(parts)), key=lambda n: [int(piece) for piece in parts[n][1::2]]))
    return pd.Index(by.unique()).get_indexer(groups).argsort()
