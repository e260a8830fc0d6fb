"""Known labels, whether gold for a fit or truth for a score."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.errors import DataError, listing, plural, show

Known = pd.Series | Mapping[Any, Any]


def match_known(known: Known, tasks: pd.Index, name: str, several: bool = False) -> tuple[pd.Series, pd.Index]:
    """Return the known labels indexed by position in ``tasks``, and the known tasks that are not there.

    A missing value means that the label is not known. ``name`` is what messages call the labels. A task may have
    more than one label only if ``several``.
    """
    if not isinstance(known, pd.Series | Mapping):
        raise DataError(
            f"{name} must be a Series or a dict from task to label, not a {type(known).__name__}; "
            "from a table, use table.set_index('task')['label']."
        )
    series = (known if isinstance(known, pd.Series) else pd.Series(dict(known))).dropna()
    if series.dtype == object and not series.map(pd.api.types.is_hashable).all():
        raise DataError(f"the {name} holds lists or other containers; give one label per task.")
    keys = series.index
    if isinstance(keys, pd.MultiIndex) and not isinstance(tasks[0], tuple):
        keys = pd.Index(ids.join_columns(keys.to_frame(index=False)))
    keys = ids.as_index(keys.to_flat_index())
    positions = ids.locate(keys, tasks)
    found = positions >= 0
    if len(series) and not found.any():
        raise DataError(
            f"no task of the {name} ({listing(keys, most=3)}) is among the votes' tasks "
            f"({listing(tasks, most=3)}); use the same task ids in both.{zeros_hint(keys, tasks)}"
        )
    matched = pd.Series(ids.as_index(series[found]), index=positions[found])
    return matched if several else one_label_a_task(matched, tasks, name), keys[~found].unique()


def zeros_hint(strangers: pd.Index, tasks: pd.Index) -> str:
    """Return a sentence for ids that are tasks but for their leading zeros, if there are any."""
    padded = {ids.as_text(task).lstrip("0"): task for task in tasks}
    for stranger in strangers:
        if (bare := ids.as_text(stranger).lstrip("0")) in padded:
            return f" {show(stranger)} is not {show(padded[bare])}; a spreadsheet may have removed leading zeros."
    return ""


def one_label_a_task(labels: pd.Series, tasks: pd.Index, name: str) -> pd.Series:
    """Return labels indexed by task position without repeats, refusing two different labels for a task."""
    n_labels = labels.groupby(level=0).nunique()
    clashing = n_labels.index[n_labels > 1]
    if len(clashing):
        raise DataError(
            f"the {name} contradicts itself on {plural(len(clashing), 'task')}: task {show(tasks[clashing[0]])} "
            f"has the labels {listing(list(labels.loc[clashing[0]].unique()))}. Keep one label per task."
        )
    return labels[~labels.index.duplicated()]
