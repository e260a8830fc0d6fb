"""A new batch of votes added to the earlier ones."""

from dataclasses import replace

import numpy as np

from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.masks import require_same_masks
from bayescrowd.core.resent import held_before, resent_notice
from bayescrowd.labels.data import Votes
from bayescrowd.support.errors import DataError, listing, plural


def add_votes(old: Votes, batch: Votes, repeats: Repeats | None) -> Votes:
    """Return old and new votes together. ``repeats`` settles a worker's votes on a task that both have."""
    require_same_masks(old.workers, batch.workers)
    votes = Votes.concat([old, _on_scale_of(old, batch)])
    if repeats is None:
        votes = _without_resent(votes, old.n_votes)
    pairs, is_new = votes.pair_codes(), np.arange(votes.n_votes) >= old.n_votes
    in_both = np.isin(pairs, np.intersect1d(pairs[is_new], pairs[~is_new]))
    if repeats == "all" or not in_both.any():
        return votes
    if repeats is None:
        return votes.warned(
            f"The new batch has {plural(int((in_both & is_new).sum()), 'further vote')} by a worker on the same task, "
            "and the earlier ones are kept too. If they are corrections, set repeats (--repeats) to 'last'."
        )
    kept = ~in_both | (is_new == (repeats == "last"))
    # A vote stays in the batch that first had its worker and task.
    _, first, of_vote = np.unique(pairs, return_index=True, return_inverse=True)
    batches = np.where(in_both, votes.batch_codes[first[of_vote]], votes.batch_codes)[kept]
    rows, sizes = np.flatnonzero(kept)[batches.argsort(kind="stable")], np.bincount(batches)
    other = "earlier" if repeats == "first" else "new"
    notice = f"Set aside {plural((~kept).sum(), 'vote')} that the {other} batch has too."
    kept_sizes, notices = tuple(sizes[sizes > 0].tolist()), (*votes.reading_notices, notice)
    return replace(votes.subset(rows), batch_sizes=kept_sizes, reading_notices=notices)


def _without_resent(votes: Votes, n_old: int) -> Votes:
    rows, _ = ids.number_rows(votes.task_codes, votes.worker_codes, votes.label_codes)
    kept = np.append(np.ones(n_old, bool), ~held_before(rows[:n_old], rows[n_old:]))
    if kept.all():
        return votes
    sizes = np.bincount(votes.batch_codes[kept])
    return replace(votes.subset(kept), batch_sizes=tuple(sizes[sizes > 0].tolist())).warned(
        resent_notice((~kept).sum())
    )


def in_classes_of(old: Votes, batch: Votes) -> Votes:
    """Return a batch with its labels numbered as the old votes' are."""
    require_same_masks(old.workers, batch.workers)
    positions = ids.locate(batch.classes, old.classes)
    used = np.isin(np.arange(batch.n_classes), np.append(batch.label_codes, batch.gold_codes))
    if len(strangers := batch.classes[used & (positions < 0)]):
        raise DataError(
            f"the new votes use {listing(strangers)}, but the fit knows only {listing(old.classes)}; "
            "correct the labels, or use update (--update), which can learn a new class."
        )
    return batch.in_classes(old, positions)


def _on_scale_of(old: Votes, batch: Votes) -> Votes:
    """Return a batch with the old classes, unless it has others or states an order, which must then agree."""
    positions = ids.locate(batch.classes, old.classes)
    states_order = batch.ordered and not (ids.is_numeric(batch.classes) and batch.classes.is_monotonic_increasing)
    return batch if states_order or (positions < 0).any() else batch.in_classes(old, positions)
