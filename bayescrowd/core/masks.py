"""Random names that stand in for workers' ids, so that results can be shared."""

import re
import secrets

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.errors import DataError

_MASK = re.compile(f"masked-[0-9a-f]{{10}}|{re.escape(ids.UNKNOWN)}")


def extended(key: pd.Series | None, workers: pd.Index) -> pd.Series:
    """Return a key from id to mask that has all these workers."""
    if not len(workers):
        raise DataError("there are no workers to mask; name their column with worker= (--worker).")
    if key is None:
        key = pd.Series(dtype=ids.TEXT)
    if not (isinstance(key, pd.Series) and key.is_unique and key.index.is_unique and are_masked(pd.Index(key))):
        raise DataError("the key must give each worker one mask of their own; use a key that masking gave, or none.")
    new = workers[ids.locate(workers, key.index) < 0]
    masks = [*key, *(worker if worker == ids.UNKNOWN else f"masked-{secrets.token_hex(5)}" for worker in new)]
    return pd.Series(masks, ids.as_index([*key.index, *new]).rename("worker"), ids.TEXT, "mask")


def require_same_masks(old: pd.Index, new: pd.Index) -> None:
    """Refuse to mix masks with real ids, which would make two workers of each, and give their names away."""
    if all(len(side.difference([ids.UNKNOWN], sort=False)) for side in (old, new)) and are_masked(old) != are_masked(
        new
    ):
        side = "the fit's workers are masked" if are_masked(old) else "the new workers are masked"
        raise DataError(
            f"only {side}; mask both with the same key, by mask_workers (--mask-workers), or else neither of them."
        )


def are_masked(workers: pd.Index) -> bool:
    return all(isinstance(worker, str) and _MASK.fullmatch(worker) for worker in workers)
