"""A new batch of votes added to the earlier ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.core import facts, ids, terms
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.masks import require_same_masks
from bayescrowd.core.resent import held_as_a_whole, held_before, resent_notice
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, note, plural


def add_votes(old: Votes, batch: Votes, repeats: Repeats | None) -> Votes:
    """Return old and new votes together. ``repeats`` settles a worker's votes on a task that both have."""
    require_same_masks(old.workers, batch.workers)
    votes = Votes.concat([old, _on_scale_of(old, batch)])
    votes = votes.with_checked_tables()
    if repeats is None:
        votes = _without_resent(votes, old.n_rows)
    pairs, is_new = votes.pair_codes(), np.arange(votes.n_rows) >= old.n_rows
    in_both = np.isin(pairs, np.intersect1d(pairs[is_new], pairs[~is_new]))
    if repeats == "all" or not in_both.any():
        return votes
    if repeats is None and batch.is_numbered:
        raise DataError(
            "the new table has no task column, so its rows would be taken for the fit's tasks of the same numbers, on "
            "which it has other votes. Give it a column 'task' with new ids; if the rows are corrections, "
            "set repeats (--repeats) to 'last'."
        )
    if repeats is None:
        further = plural(votes.subset(in_both & is_new).n_votes, "further vote")
        who = "unknown workers" if votes.is_anonymous[in_both].all() else "a worker"
        return votes.warned(
            f"The new batch has {further} by {who} on the same task, and the earlier ones are kept too. "
            "If they replace those, set repeats (--repeats) to 'last'."
        )
    kept = ~in_both | (is_new == (repeats == "last"))
    # A vote stays in the batch that first had its worker and task.
    _, first, of_vote = np.unique(pairs, return_index=True, return_inverse=True)
    batches = np.where(in_both, votes.batch_codes[first[of_vote]], votes.batch_codes)[kept]
    other = "earlier" if repeats == "first" else "new"
    notice = f"Set aside {plural(votes.subset(~kept).n_votes, 'vote')} that the {other} batch has too."
    votes = _in_batches(votes.subset(np.flatnonzero(kept)[batches.argsort(kind="stable")]), batches)
    return replace(votes, reading_notices=(*votes.reading_notices, notice))


def _without_resent(votes: Votes, n_old: int) -> Votes:
    """Unknown workers often give equal votes, so theirs are sent again only if a whole run of them is."""
    sizes = np.unique(votes.counts, return_inverse=True)[1] if votes.counts is not None else np.zeros(votes.n_rows, int)
    rows, _ = ids.number_rows(votes.task_codes, votes.worker_codes, votes.label_codes, sizes)
    (old, new), (in_old, in_new) = np.split(rows, [n_old]), np.split(votes.is_anonymous, [n_old])
    held = held_before(old, new) & ~in_new
    if in_old.any() and in_new.any():
        in_run, is_sure = held_as_a_whole(old[in_old], new[in_new])
        held[in_new] = in_run & is_sure
    if (kept := np.append(np.ones(n_old, bool), ~held)).all():
        return votes
    return _in_batches(votes.subset(kept), votes.batch_codes[kept]).warned(resent_notice(votes.subset(~kept).n_votes))


def _in_batches(votes: Votes, batches: Codes) -> Votes:
    sizes = np.bincount(batches)
    return replace(votes, batch_sizes=tuple(sizes[sizes > 0].tolist()))


def batch_to_label(old: Votes, model: Any, new_votes: Any, table: Any) -> Votes:
    """Return any new votes and the tasks of any table as one batch, with all that is known of its tasks and workers."""
    batch = old.without_tasks() if new_votes is None else as_votes(new_votes)
    notices, unvoted = list(batch.reading_notices), old.unvoted_tasks() if new_votes is None else old.tasks[:0]
    if table is not None:
        table = facts.tidy(table, "task", batch.tasks if len(batch.tasks) else old.tasks, notices)
        terms.require_columns(model.feature_terms or (), table)
        batch = replace(batch, task_table=facts.merged([batch.task_table, table]))
        unvoted = table.index[ids.locate(table.index, batch.tasks) < 0]
    if not model.features and new_votes is None:
        raise DataError("only a model with features= (--features) can label tasks without votes; give it new votes.")
    if model.features:
        batch = batch.with_unvoted(unvoted)
    elif len(unvoted):
        note(notices, f"Left out {plural(len(unvoted), 'task')} without votes, which only features could label.")
    if not len(batch.tasks):
        raise DataError("every task of the fit's table has votes; pass a table of new ones with tasks= (--task-table).")
    batch = replace(batch, reading_notices=tuple(notices)).with_tables_of(old)
    if batch.task_table is not None:
        batch = replace(batch, task_table=batch.task_table[ids.locate(batch.task_table.index, batch.tasks) >= 0])
    return batch.with_checked_tables(of_workers=False)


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
