"""A new batch of votes or comparisons added to the earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.labels.data import Votes
from bayescrowd.labels.stacking import stack_ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError, check_choice, listing, plural


def add_votes(old: Votes, batch: Votes, repeats: Repeats) -> Votes:
    """Return old and new votes together. ``repeats`` settles a worker's votes on a task that both have."""
    check_choice("repeats", repeats, ("all", "first", "last"))
    votes = Votes.concat([old, _on_scale_of(old, batch)])
    pairs, is_new = votes._pair_codes(), np.arange(votes.n_votes) >= old.n_votes
    in_both = np.isin(pairs, np.intersect1d(pairs[is_new], pairs[~is_new]))
    if not in_both.any():
        return votes
    if repeats == "all":
        repeated = plural(int((in_both & is_new).sum()), "earlier vote")
        return votes._warned(
            f"The new batch repeats {repeated} (same worker, same task), and both count. If it includes the earlier "
            "batch, set repeats (--repeats) to 'first' or 'last'."
        )
    kept = ~in_both | (is_new == (repeats == "last"))
    # A vote stays in the batch that first had its worker and task.
    _, first, of_vote = np.unique(pairs, return_index=True, return_inverse=True)
    batches = np.where(in_both, votes.batch_codes[first[of_vote]], votes.batch_codes)[kept]
    rows, sizes = np.flatnonzero(kept)[batches.argsort(kind="stable")], np.bincount(batches)
    other = "earlier" if repeats == "first" else "new"
    notice = f"Set aside {plural((~kept).sum(), 'vote')} that the {other} batch has too."
    return replace(
        votes,
        **{name: getattr(votes, name)[rows] for name in ("task_codes", "worker_codes", "label_codes")},
        batch_sizes=tuple(sizes[sizes > 0].tolist()),
        reading_notices=(*votes.reading_notices, notice),
    )


def in_classes_of(old: Votes, batch: Votes) -> Votes:
    """Return a batch with its labels numbered as the old votes' are."""
    positions = ids.locate(batch.classes, old.classes)
    used = np.isin(np.arange(batch.n_classes), np.append(batch.label_codes, batch.gold_codes))
    if len(strangers := batch.classes[used & (positions < 0)]):
        raise DataError(
            f"the new votes use {listing(strangers)}, but the fit knows only {listing(old.classes)}; "
            "correct the labels, or use update (--update), which can learn a new class."
        )
    return batch._in_classes(old, positions)


def add_comparisons(old: Comparisons, batch: Comparisons) -> Comparisons:
    """Return old and new comparisons together. Equal ids mean the same item, worker or task."""
    if _known(old) != _known(batch):
        raise DataError(
            f"the earlier comparisons have {listing(_known(old))}, but the new ones {listing(_known(batch))}; "
            "give both the same columns."
        )
    fields: dict[str, Any] = {
        name: np.append(getattr(old, name), getattr(batch, name)) for name in ("outcome_codes", "counts")
    }
    for name, roles in (("items", ("left", "right")), ("workers", ("worker",)), ("tasks", ("task",))):
        earlier, later = getattr(old, name), getattr(batch, name)
        codes = np.zeros(2, np.int32)  # Without ids, every code is 0.
        if len(earlier):
            codes, merged = ids.encode(stack_ids([earlier.to_series(), later.to_series()]))
            fields[name] = merged.rename(earlier.name)
        for field in (f"{role}_codes" for role in roles):
            fields[field] = codes[np.append(getattr(old, field), len(earlier) + getattr(batch, field))]
    covariates = pd.concat([pd.DataFrame(part.covariate_values, columns=part.covariates) for part in (old, batch)])
    return replace(
        old,
        **fields,
        covariates=ids.as_index(covariates.columns).rename(old.covariates.name),
        covariate_values=covariates.to_numpy(float),
        reading_notices=(*old.reading_notices, *batch.reading_notices),
    )


def _known(pairs: Comparisons) -> list[str]:
    present = {"items": True, "sides": pairs.sided, "workers": pairs.n_workers, "tasks": pairs.n_tasks}
    return [name for name, known in present.items() if known]


def _on_scale_of(old: Votes, batch: Votes) -> Votes:
    """Return a batch with the old classes, unless it has others or states an order, which must then agree."""
    positions = ids.locate(batch.classes, old.classes)
    states_order = batch.ordered and not (ids.is_numeric(batch.classes) and batch.classes.is_monotonic_increasing)
    return batch if states_order or (positions < 0).any() else batch._in_classes(old, positions)
