"""A new batch of comparisons added to the earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError, listing, note, plural


def add_comparisons(old: Comparisons, batch: Comparisons, repeats: Repeats) -> Comparisons:
    """Return old and new comparisons together. Equal ids mean the same item, worker or task."""
    if _known(old) != _known(batch):
        raise DataError(
            f"the earlier comparisons have {listing(_known(old))}, but the new ones {listing(_known(batch))}; "
            "give both the same columns."
        )
    fields: dict[str, Any] = {n: np.append(getattr(old, n), getattr(batch, n)) for n in ("outcome_codes", "counts")}
    for name, roles in (("items", ("left", "right")), ("workers", ("worker",)), ("tasks", ("task",))):
        earlier, later = getattr(old, name), getattr(batch, name)
        codes = np.zeros(2, np.int32)  # Without ids, every code is 0.
        if len(earlier):
            codes, merged = ids.encode(ids.stack([earlier.to_series(), later.to_series()]))
            fields[name] = merged.rename(earlier.name)
        for field in (f"{role}_codes" for role in roles):
            fields[field] = codes[np.append(getattr(old, field), len(earlier) + getattr(batch, field))]
    covariates = pd.concat([pd.DataFrame(part.covariate_values, columns=part.covariates) for part in (old, batch)])
    fields["covariates"] = ids.as_index(covariates.columns).rename(old.covariates.name)
    fields["covariate_values"] = covariates.to_numpy(float)
    pairs = replace(old, **fields, reading_notices=(*old.reading_notices, *batch.reading_notices))
    questions, is_new = pairs.questions(), np.arange(len(pairs.counts)) >= len(old.counts)
    in_both = np.isin(questions, np.intersect1d(questions[is_new], questions[~is_new]))
    if repeats != "all":
        return pairs.without_repeats(np.where(in_both & (is_new == (repeats == "first")), 0, pairs.counts))
    if not (in_both.any() and pairs.n_workers and pairs.n_tasks):  # Without tasks, a pair may well meet again.
        return pairs
    notices = list(pairs.reading_notices)
    note(
        notices,
        f"The new batch repeats {plural(pairs.counts[in_both & is_new].sum(), 'earlier vote')} (same worker, task and "
        "items), and both count. If it includes the earlier batch, set repeats (--repeats) to 'first' or 'last'.",
    )
    return replace(pairs, reading_notices=tuple(notices))


def _known(pairs: Comparisons) -> list[str]:
    present = {"items": True, "sides": pairs.sided, "workers": pairs.n_workers, "tasks": pairs.n_tasks}
    return [name for name, known in present.items() if known]
