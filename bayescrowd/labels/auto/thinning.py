"""A part of a large crowd's tasks, which is enough for the default's costliest choices."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.labels.data import Votes

# What a part must keep: votes in all, votes of the typical worker and those for each class, and tasks of any class.
_VOTES, _OF_WORKER, _OF_WORKER_AND_CLASS, _OF_CLASS = 50_000, 100, 20, 200
_OF_REFEREE, _NEGLIGIBLE = 50, 0.005


def thinned(votes: Votes) -> Votes:
    """Return as small a part as still shows the workers and the rarest class well, which may be the whole."""
    if votes.n_votes < 2 * _VOTES or votes.has_counts:
        return votes
    by_worker, by_class = votes.votes_by_worker(), np.bincount(votes.tally().argmax(axis=1))
    typical = np.quantile(by_worker, 0.5, weights=by_worker, method="inverted_cdf")
    of_worker = max(_OF_WORKER, _OF_WORKER_AND_CLASS * votes.n_classes)
    return one_in(votes, min(votes.n_votes / _VOTES, typical / of_worker, by_class[by_class > 0].min() / _OF_CLASS))


def shows_referees(part: Votes) -> bool:
    """Return whether nearly all of a part's votes are by workers who have enough there to be known for referees."""
    by_worker = part.votes_by_worker()
    return bool(by_worker[by_worker < _OF_REFEREE].sum() < _NEGLIGIBLE * part.n_votes)


def one_in(votes: Votes, stride: float) -> Votes:
    """Return the votes on every gold task, and on one in ``stride`` of the others, unless that is over half of them.

    Tasks are counted off in the order of a hash of their votes, so that neither ids nor any rhythm in them matter.
    """
    if stride < 2:
        return votes
    answers = votes.answers_by_worker()
    hashes = pd.util.hash_array((answers + 1e6 * answers.sum(axis=1, keepdims=True)).ravel()) >> np.uint64(40)
    order = votes.gather(hashes.astype(float).reshape(*answers.shape, 1))[:, 0].argsort(kind="stable")
    kept = votes.is_gold
    kept[order[np.arange(0, len(order), stride).astype(np.int64)]] = True
    positions, some = kept.cumsum(dtype=np.int32) - 1, votes.subset(kept[votes.task_codes])
    return replace(
        some,
        tasks=votes.tasks[kept],
        task_codes=positions[some.task_codes],
        gold_codes=votes.gold_codes[kept],
        random_gold=tuple(positions[list(votes.random_gold)].tolist()),
        task_counts=None if votes.task_counts is None else votes.task_counts[kept],
        carried=None,
    )
