"""Majority vote, the baseline."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayescrowd.core.tree import point_tree
from bayescrowd.labels.assemble import class_probabilities
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.evidence import expected_counts
from bayescrowd.labels.fit import LabelFit, most_probable
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Floats, Params, normalise, symmetric_confusion
from bayescrowd.support.errors import DataError, check_choice
from bayescrowd.support.progress import Progress


@dataclass(frozen=True, kw_only=True)
class MajorityVote(LabelModel):
    """Each task gets the label with the most votes, and its probabilities are the vote shares.

    There is no graph, so there is `fit` and nothing else. Gold tasks keep their gold label. A worker's confusion
    and accuracy measure agreement with the winning labels, in which the worker's own votes have a part.

    Parameters
    ----------
    weights
        ``"gold"`` weighs each worker by their accuracy on gold tasks. One imagined gold vote at the crowd's
        accuracy is added, so that a worker who met no gold still counts.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"task": "t", "worker": ["a", "b", "c"], "label": ["cat", "dog", "cat"]})
    >>> MajorityVote().fit(table).labels.to_dict()
    {'t': 'cat'}
    """

    weights: Literal["gold"] | None = None

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, (None, "gold"))

    def _caveats(self, fit: LabelFit) -> tuple[str, ...]:
        return ()

    def _weights(self, votes: Votes) -> Floats | None:
        return None if self.weights is None else _gold_weights(votes)

    def _fit(
        self, votes: Votes, method: str, max_iter: int, tol: float, progress: bool, start: Floats | None = None
    ) -> LabelFit:
        self._require_memory(votes)
        with Progress("Counting", shown=progress):
            shares = vote_shares(votes, self._weights(votes))
            agreement = _agreement(votes, normalise(most_probable(shares).astype(float)))
        return LabelFit(
            model=self,
            data=votes,
            method="count",
            probabilities=class_probabilities(shares, votes),
            tree=point_tree(agreement, self._dims, votes),
        )


def _gold_weights(votes: Votes) -> Floats:
    if not votes.is_gold.any():
        raise DataError("weights='gold' needs gold labels; add them with votes.with_gold(...).")
    n_gold, n_right = votes.gold_record()
    crowd_accuracy = (n_right.sum() + 1) / (n_gold.sum() + 2)
    return (n_right + crowd_accuracy) / (n_gold + 1)


def _agreement(votes: Votes, winners: Floats) -> Params:
    counts = expected_counts(votes.by_task, winners)
    n_votes = counts.sum(axis=(1, 2))
    overall = np.divide(
        np.trace(counts, axis1=1, axis2=2),
        n_votes,
        out=np.full(len(n_votes), 1 / votes.n_classes),
        where=n_votes > 0,
    )
    # On a class that a worker never met, the best guess is the worker's agreement on the others.
    met = counts.sum(axis=-1, keepdims=True) > 0
    confusion = normalise(np.where(met, counts, symmetric_confusion(overall, votes.n_classes)))
    prevalence = winners.mean(axis=0)
    accuracy = confusion.diagonal(axis1=1, axis2=2) @ prevalence
    return {"prevalence": prevalence, "confusion": confusion, "accuracy": accuracy}
