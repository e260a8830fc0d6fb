"""Several tables of votes as one."""

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.errors import DataError, listing


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the tables of several `Votes` as one, keeping their unused classes and any stated order."""
    stacked = {role: ids.stack([frame[role] for frame in frames]) for role in ("task", "worker", "count")}
    return pd.DataFrame({**stacked, "label": _stack_labels([frame["label"].astype("category") for frame in frames])})


def stack_carried(tables: list[pd.DataFrame | None], tasks: pd.Index) -> pd.DataFrame | None:
    """Return each task's first value in each column of several tables by task."""
    parts = [table.set_axis(ids.locate(table.index, tasks)) for table in tables if table is not None]
    return pd.concat(parts).groupby(level=0).first().reindex(range(len(tasks))).set_axis(tasks) if parts else None


def _stack_labels(columns: list[pd.Series]) -> pd.Series:
    if ids.typed_differently([column.cat.categories for column in columns]):
        columns = [column.cat.rename_categories(ids.as_text) for column in columns]
    orders = [column.cat.categories for column in columns if column.cat.ordered]
    every_class = ids.as_index(label for column in columns for label in column.cat.categories).unique()
    classes = max(orders, key=len, default=every_class)
    for column in columns:
        positions = pd.Index(classes.get_indexer(column.cat.categories))
        if -1 in positions or (column.cat.ordered and not positions.is_monotonic_increasing):
            raise DataError(
                f"the batches disagree on the labels: {listing(classes)} against {listing(column.cat.categories)}; "
                "read them all with one order=."
            )
    recoded = [column.cat.set_categories(classes, ordered=bool(orders)) for column in columns]
    return pd.concat(recoded, ignore_index=True)
