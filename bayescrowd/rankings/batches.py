"""A new batch of comparisons added to the earlier ones."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.masks import require_same_masks
from bayescrowd.core.resent import held_as_a_whole, held_before, resent_notice
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.encoding import arranged_by_winners
from bayescrowd.rankings.gold import on_shared_items
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT
from bayescrowd.support.errors import DataError, listing, note, plural


def add_comparisons(old: Comparisons, batch: Comparisons, repeats: Repeats | None) -> Comparisons:
    """Return old and new comparisons together. Equal ids mean the same item, worker or task."""
    golds = [part.gold for part in (old, batch) if part.gold is not None]
    pairs = _added(old.without_gold(), batch.without_gold(), repeats)
    trusted = tuple(dict.fromkeys((*old.gold_workers, *batch.gold_workers)))
    if old.gold_workers and len(back := pairs.workers[ids.locate(pairs.workers, ids.as_index(old.gold_workers)) >= 0]):
        pairs = pairs.with_gold(workers=list(back))
        golds.append(pairs.modelled)
    pairs = replace(pairs, gold_workers=trusted)
    return on_shared_items(pairs, reduce(partial(_added, repeats=None), golds)) if golds else pairs


def _added(old: Comparisons, batch: Comparisons, repeats: Repeats | None) -> Comparisons:
    old, batch = _with_like_sides(old, batch)
    if _known(old) != _known(batch):
        raise DataError(
            f"the earlier comparisons have {listing(_known(old))}, but the new ones {listing(_known(batch))}; "
            "give both the same columns."
        )
    require_same_masks(old.workers, batch.workers)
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
    texts = pd.concat([pd.DataFrame(part.text_columns, range(len(part.counts)), dtype=object) for part in (old, batch)])
    fields["text_columns"] = {name: ids.as_categorical(column.astype(ids.TEXT)) for name, column in texts.items()}
    if old.p_left is not None or batch.p_left is not None:
        soft = [np.full(len(part.counts), np.nan) if part.p_left is None else part.p_left for part in (old, batch)]
        fields["p_left"] = np.concatenate(soft)
    pairs = replace(old, **fields, reading_notices=(*old.reading_notices, *batch.reading_notices))
    if repeats is None:
        return _without_resent(pairs, len(old.counts))
    if repeats == "all":
        return pairs
    questions, is_new = pairs.questions(), np.arange(len(pairs.counts)) >= len(old.counts)
    in_both = np.isin(questions, np.intersect1d(questions[is_new], questions[~is_new]))
    return pairs.without_repeats(np.where(in_both & (is_new == (repeats == "first")), 0, pairs.counts))


def _with_like_sides(old: Comparisons, batch: Comparisons) -> tuple[Comparisons, Comparisons]:
    """Return both with sides or both without, if the batch's table had them. A few rows cannot tell if they matter."""
    if old.sided == batch.sided or not (batch.sided or batch.why_no_sides):
        return old, batch
    notices = [notice for notice in batch.reading_notices if notice != batch.why_no_sides]
    outcomes, counts = (np.append(getattr(old, name), getattr(batch, name)) for name in ("outcome_codes", "counts"))
    if not old.sided:
        notices.append("The earlier comparisons have no sides, so those of the new ones are not used.")
    elif arranged := arranged_by_winners(outcomes, counts):
        old, notices = replace(old, sided=False), [*notices, arranged]
    else:
        wins = np.bincount(batch.outcome_codes, batch.counts, len(OUTCOMES))
        note(
            notices,
            f"Kept the sides of the new comparisons, in which the left item wins {wins[LEFT]:,.0f} and the right "
            f"{wins[RIGHT]:,.0f}. If they were not shown on those sides, the position effect will be wrong.",
        )
    return old, replace(batch, sided=old.sided, reading_notices=tuple(notices))


def _without_resent(pairs: Comparisons, n_old: int) -> Comparisons:
    """Return the comparisons without the rows, after the first ``n_old``, that were only sent again."""
    questions, notices = pairs.questions(), list(pairs.reading_notices)
    columns = [pairs.counts, *(column for column in pairs.covariate_values.T if not np.isnan(column).any())]
    columns += [] if pairs.p_left is None else [np.nan_to_num(pairs.p_left)]
    winners = np.choose(pairs.outcome_codes, [pairs.left_codes, pairs.right_codes, pairs.n_items])
    rows, _ = ids.number_rows(questions, winners, *(pd.factorize(column)[0] for column in columns))
    if pairs.n_workers and pairs.n_tasks:
        held = held_before(rows[:n_old], rows[n_old:])
        doubtful = np.isin(questions[n_old:], questions[:n_old]) & ~held
        doubt = "by a worker on the same task and items. If they are corrections, set repeats (--repeats) to 'last'."
    else:  # A pair may well meet again, with the same outcome.
        run, is_sure = held_as_a_whole(rows[:n_old], rows[n_old:])
        held, doubtful = run & is_sure, run & (not is_sure)
        doubt = "identical to a run of the earlier ones. If they are copies that were sent again, leave them out."
    if held.any():
        note(notices, resent_notice(pairs.counts[n_old:][held].sum()))
    if doubtful.any():
        note(notices, f"Added {plural(pairs.counts[n_old:][doubtful].sum(), 'vote')} {doubt}")
    return replace(pairs.subset(np.append(np.ones(n_old, bool), ~held)), reading_notices=tuple(notices))


def _known(pairs: Comparisons) -> list[str]:
    present = {"items": True, "sides": pairs.sided, "workers": pairs.n_workers, "tasks": pairs.n_tasks}
    return [name for name, known in present.items() if known]
