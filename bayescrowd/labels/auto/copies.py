"""Finding workers who copy each other, whom a model of independent workers would take for experts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # Its submodules load on first use.

from bayescrowd.labels.data import Votes
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.pairs import WorkerPairs
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.labels.voices import Copies
from bayescrowd.support.arrays import Codes, Floats, most_probable, normalise
from bayescrowd.support.errors import listing, note

# Copies differ at most this often, as a share of how often either differs from colleagues. Two workers may well be
# close by merit, so a group of just two must be closer.
_CLOSE, _CLOSE_PAIR = 0.25, 0.1
_SUSPECT = 0.5
_FALSE_ALARM = 0.01  # Over all pairs.
_CLEAR_GAIN = 8.0  # In log density.
_SOME_GOLD = 20
_EXPERT = 0.9  # Others who err together make even experts seem wrong now and then.
_FLAWLESS = 500  # So many votes without one slip are a copy's; experts who are 99% right would have made five.
_NOTABLE = 0.1  # Of all votes. A large crowd has many small groups that agree and that nobody else has met.


class Suspects(NamedTuple):
    """Groups of workers who hardly ever differ."""

    copies: Copies = ()
    unchecked: Copies = ()  # Taken for experts, though nothing bears that out.

    def notices(self) -> tuple[str, ...]:
        """Warn of the copies, and return what was assumed of every group."""
        notices: list[str] = []
        for group in self.copies:
            note(
                notices,
                f"Workers {listing(group)} hardly ever differ, and nothing shows them to be experts. They seem to "
                f"copy each other, so together they count as one worker. {_SOME_GOLD} gold labels can clear them.",
            )
        return *notices, *(
            f"Workers {listing(group)} hardly ever differ, and no two others can check them. They were taken for "
            "experts; if they copy each other, keep only one of them."
            for group in self.unchecked
        )


def find_copies(votes: Votes) -> Suspects:
    """Return the groups of workers who hardly ever differ, unless the other votes bear out that they are right."""
    pairs = WorkerPairs(votes)
    if not len(pairs.n_shared):
        return Suspects()
    ends, n_differing = np.stack([pairs.first, pairs.second]), pairs.n_shared - pairs.n_agreeing(votes.label_codes)
    by_chance = 1 - normalise(votes.answers_by_worker())[ends].prod(axis=0).sum(axis=1)
    usual = _usual(ends, n_differing, pairs.n_shared)
    apart = n_differing > _SUSPECT * usual * pairs.n_shared  # Copies must not set the standard for each other.
    usual = np.minimum(_usual(ends, n_differing * apart, pairs.n_shared * apart), by_chance).clip(0)
    # The binomial chance of differing so seldom.
    surprising = scipy.special.betaincc(n_differing + 1, pairs.n_shared - n_differing, usual) < _FALSE_ALARM / len(
        usual
    )
    close = surprising & (n_differing <= _CLOSE * usual * pairs.n_shared)
    has_third = (np.bincount(ends[:, close].ravel(), minlength=votes.n_workers)[ends] > 1).any(axis=0)
    linked = ends[:, close & (has_third | (n_differing <= _CLOSE_PAIR * usual * pairs.n_shared))]
    if not linked.size:
        return Suspects()
    links = scipy.sparse.coo_array((np.ones(linked.shape[1]), tuple(linked)), (votes.n_workers,) * 2)
    group_of = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    groups = [np.flatnonzero(group_of == group) for group in np.unique(group_of[linked])]
    verdicts = {tuple(votes.workers[group].tolist()): _are_experts(votes, group) for group in groups}
    return Suspects(*(tuple(group for group in verdicts if verdicts[group] is each) for each in (False, None)))


def _usual(ends: Codes, n_differing: Floats, n_shared: Codes) -> Floats:
    """Return for each pair how often the more agreeable of the two differs from colleagues."""
    differing, shared = (np.bincount(ends.ravel(), np.tile(counts, 2)) for counts in (n_differing, n_shared))
    return (differing / shared.clip(1))[ends].min(axis=0)


def _are_experts(votes: Votes, group: Codes) -> bool | None:
    """Return whether the label on which a group agrees explains the other votes as well as any truth could.

    Independent workers agree so often only if they are nearly always right. It takes gold or two others to check that,
    and without them the answer is None, unless the group's agreement is too perfect even for experts.
    """
    inside = np.isin(votes.worker_codes, group)
    own, others = votes.subset(inside).tally(), votes.subset(~inside).tally().sum(axis=1)
    has_met, is_unanimous = own.sum(axis=1) > 1, own.max(axis=1) == own.sum(axis=1)
    agreed = has_met & is_unanimous & (others > 1)
    on_gold = own[votes.is_gold & own.any(axis=1)].argmax(axis=1) == votes.gold_codes[votes.is_gold & own.any(axis=1)]
    if len(on_gold) >= _SOME_GOLD:
        if on_gold.mean() > _EXPERT or not agreed.any():
            return bool(on_gold.mean() > _EXPERT)
    elif not agreed.any():
        if (n_together := votes.total(own.sum(axis=1) * has_met)) >= _FLAWLESS and is_unanimous.all():
            return False
        return None if n_together > _NOTABLE * votes.n_votes else True
    tasks, kept = np.flatnonzero(agreed), ~inside & agreed[votes.task_codes]
    labels = most_probable(own[tasks]).argmax(axis=1).astype(np.int32)
    once = replace(
        votes,
        tasks=votes.tasks[tasks],
        task_codes=np.searchsorted(tasks, np.append(votes.task_codes[kept], tasks)),
        worker_codes=np.append(votes.worker_codes[kept], np.full(len(tasks), group[0])),
        label_codes=np.append(votes.label_codes[kept], labels),
        gold_codes=np.full(len(tasks), NO_GOLD, np.int32),
        random_gold=(),
        counts=None if votes.counts is None else np.append(votes.counts[kept], np.ones(len(tasks), np.int64)),
        task_counts=None if votes.task_counts is None else votes.task_counts[tasks],
    )
    free, as_truth = (DawidSkene().route(each) for each in (once, replace(once, gold_codes=labels)))
    (probabilities, of_free), (_, of_truth) = (route.e_step(route.rough_fit()) for route in (free, as_truth))
    right = once.mean(probabilities[np.arange(len(tasks)), labels])
    return bool(once.total(of_free - of_truth) < _CLEAR_GAIN or right > _EXPERT)
