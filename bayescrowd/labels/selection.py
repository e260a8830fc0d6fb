"""Choosing among a model's settings, by held-out votes or by gold."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from bayescrowd.inference import jobs
from bayescrowd.labels.data import Votes
from bayescrowd.labels.model import LabelModel
from bayescrowd.support.arrays import Codes, normalise
from bayescrowd.support.errors import DataError

_HASH_ROUNDS = 3
_TIED = 1e-3
_DECIMALS = 6  # Scores closer than this tie, and the first candidate wins.


def by_held_out_votes(candidates: Sequence[LabelModel], votes: Votes, folds: int) -> int:
    """Return the position of the candidate that gives held-out votes the highest marginal likelihood."""
    fold_of_vote = assign_folds(votes, folds)
    cases = product(candidates, range(folds))
    fits = [partial(_held_out_likelihood, candidate, votes, fold_of_vote == fold) for candidate, fold in cases]
    scores = jobs.counted(fits, "Cross-validating")
    return int(np.reshape(scores, (-1, folds)).sum(axis=1).round(_DECIMALS).argmax())


def by_gold(candidates: Sequence[LabelModel], votes: Votes) -> int | None:
    """Return the position of the candidate that, not shown the gold, errs least on it. Log loss breaks ties.

    If none beats chance, as when most workers mislead, the vaguest would win for no merit; then none does.
    """
    if not votes.is_gold.any():
        raise DataError("gamma='gold' needs gold labels; add them with votes.with_gold(...), or use gamma='cv'.")
    fits = [partial(_losses_on_gold, candidate, votes) for candidate in candidates]
    losses = jobs.counted(fits, "Validating on the gold")
    n_gold = int(votes.is_gold.sum())
    n_right = n_gold - min(losses)[0]
    return losses.index(min(losses)) if n_right * votes.n_classes > n_gold else None


def assign_folds(votes: Votes, folds: int, seed: int = 0) -> Codes:
    """Return a fold for each vote: of equal sizes and as good as random, yet unmoved by row order and ids.

    Votes are dealt out in the order of a hash of their place in the data: their label's frequency, the other
    votes of their task and worker, and so on outward.
    """
    hashes = pd.util.hash_array(np.bincount(votes.label_codes)[votes.label_codes]) + np.uint64(seed % 2**64)
    for _ in range(_HASH_ROUNDS):
        for codes, size in ((votes.task_codes, votes.n_tasks), (votes.worker_codes, votes.n_workers)):
            totals = np.zeros(size, np.uint64)
            np.add.at(totals, codes, hashes)
            hashes = pd.util.hash_array(hashes + pd.util.hash_array(totals)[codes])
    order = np.lexsort((votes.label_codes, votes.worker_codes, votes.task_codes, hashes))
    return np.argsort(order) % folds


def _held_out_likelihood(candidate: LabelModel, votes: Votes, held_out: np.ndarray) -> float:
    params = candidate.route(votes.subset(~held_out)).rough_fit()
    return float(candidate.route(votes.subset(held_out)).e_step(params).log_likelihood.sum())


def _losses_on_gold(candidate: LabelModel, votes: Votes) -> tuple[float, float]:
    blind, truth = candidate.route(votes.without_gold()), votes.gold_codes[votes.is_gold]
    probabilities = blind.e_step(blind.rough_fit()).probabilities[votes.is_gold]
    of_truth = probabilities[np.arange(len(truth)), truth]
    # Tied labels share the error. A fit that has collapsed ties them all, but for where its search stopped.
    leaders = normalise((probabilities > probabilities.max(axis=1, keepdims=True) - _TIED).astype(float))
    n_wrong = round(len(truth) - float(leaders[np.arange(len(truth)), truth].sum()), _DECIMALS)
    return n_wrong, round(float(-np.log(of_truth.clip(1e-6)).sum()), _DECIMALS)
