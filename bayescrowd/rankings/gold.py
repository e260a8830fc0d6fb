"""Gold comparisons beside the judges'."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.errors import DataError, listing, note, plural


def split_off(pairs: Any, workers: Any) -> tuple[Any, Any]:
    """Return the comparisons of all but some workers, and theirs."""
    named = workers if isinstance(workers, list | tuple) else [workers]
    places = [ids.position("workers=", x, pairs.workers, "a worker") for x in named]
    if (is_gold := np.isin(pairs.worker_codes, places)).all():
        raise DataError("every comparison would be gold; rank them as they are, without gold.")
    judges = pairs.subset(~is_gold)
    kept, codes = np.unique(judges.worker_codes, return_inverse=True)
    gold = replace(pairs.subset(is_gold), gold=None, gold_workers=(), reading_notices=())
    judges = replace(judges, workers=pairs.workers[kept], worker_codes=codes.astype(np.int32))
    return replace(judges, gold_workers=tuple(pairs.workers[places].tolist())), gold


def attached(pairs: Any, gold: Any) -> Any:
    """Return comparisons with this gold, both on the items of either. The gold's workers are one, and have no names."""
    notices, is_new = [*pairs.reading_notices, *gold.reading_notices], ids.locate(gold.items, pairs.items) < 0
    if is_new.all():
        raise DataError(
            f"no item of the gold ({listing(gold.items, 3)}) is among the comparisons' ({listing(pairs.items, 3)}); "
            "use the same names in both."
        )
    if is_new.any():
        note(notices, f"Only the gold has {plural(is_new.sum(), 'item')}: {listing(gold.items[is_new], 3)}.")
    voters = gold.workers[np.unique(gold.worker_codes)] if gold.n_workers else gold.workers
    if len(both := voters[ids.locate(voters, pairs.workers) >= 0]):
        note(
            notices, f"{listing(both, 3)} voted in the gold and among the judges. A vote that is in both counts twice."
        )
    gold = replace(
        gold, workers=gold.workers[:0], worker_codes=0 * gold.worker_codes, reading_notices=(),
        text_columns=_with_columns_of_tasks(gold, pairs),
    )  # fmt: skip
    return replace(on_shared_items(pairs, gold), reading_notices=tuple(notices))


def on_shared_items(pairs: Any, gold: Any) -> Any:
    codes, items = ids.encode(ids.stack([pairs.items.to_series(), gold.items.to_series()]))
    pairs, gold = (
        replace(part, items=items.rename("item"), left_codes=own[part.left_codes], right_codes=own[part.right_codes])
        for part, own in zip((pairs, gold), np.split(codes, [pairs.n_items]), strict=True)
    )
    return replace(pairs, gold=gold)


def _with_columns_of_tasks(gold: Any, pairs: Any) -> dict[str, pd.Categorical]:
    """Return the gold's columns of text, and any of the judges' that its tasks decide."""
    columns = dict(gold.text_columns)
    for name in pairs.text_columns.keys() - columns.keys() if gold.n_tasks and pairs.n_tasks else ():
        column, by_task = pairs.text_columns[name], np.full(pairs.n_tasks + 1, -1)
        by_task[pairs.task_codes] = column.codes
        if (by_task[pairs.task_codes] == column.codes).all():
            codes = by_task[ids.locate(gold.tasks, pairs.tasks)][gold.task_codes]
            columns[name] = pd.Categorical.from_codes(codes, dtype=column.dtype)
    return columns
