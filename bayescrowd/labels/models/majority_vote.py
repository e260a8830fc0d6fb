"""Majority vote, the baseline."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy  # Its submodules load on first use.

from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.priors import log_polya
from bayescrowd.core.tree import point_tree
from bayescrowd.labels import prediction
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import REPORTED
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.resampling import Grouping
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support import memory
from bayescrowd.support.arrays import Codes, Floats, Params, most_probable, normalise, sums, symmetric_confusion
from bayescrowd.support.errors import DataError, check_choice
from bayescrowd.support.progress import Progress

_CONCENTRATIONS = 2.0 ** np.arange(-5, 9)
_MOST_CELLS, _BYTES_A_SHARE = 10**7, 48


@dataclass(frozen=True, kw_only=True)
class MajorityVote(LabelModel):
    """Each task gets the label with the most votes, and its probabilities are the vote shares.

    There is no graph, and so no posterior. Gold tasks keep their gold label. A worker's confusion
    and accuracy measure agreement with the winning labels, in which the worker's own votes have a part.

    Parameters
    ----------
    weights
        ``"gold"`` weighs each worker by their accuracy on gold tasks. One imagined gold vote at the crowd's
        accuracy is added, so that a worker who met no gold still counts.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": "t", "worker": ["a", "b", "c"], "label": ["cat", "dog", "cat"]})
    >>> bc.MajorityVote().fit(table).labels.to_dict()
    {'t': 'cat'}
    """

    weights: Literal["gold"] | None = None

    def __post_init__(self) -> None:
        check_choice("weights", self.weights, (None, "gold"))
        if self.shared_errors:
            raise DataError("MajorityVote has no model that could hold shared errors; use Auto or DawidSkene.")
        if self.features:
            raise DataError("MajorityVote only counts, and so cannot use features; use Auto or DawidSkene.")

    def estimate(self, data: Votes, options: Options, warm: Floats | None = None) -> LabelFit:
        if type(self).define is not MajorityVote.define:
            raise DataError(f"{self.describe()} only counts, which would ignore its define; subclass LabelModel.")
        if options.posterior or self.replaced_priors:
            self.require_priors()
        size, work = (len(data.tasks) + data.n_workers) * data.n_classes, f"counting {data.describe_sizes()}"
        memory.require(_BYTES_A_SHARE * size, work, "Merge rare classes, or split up the tasks.")
        with_matrices = data.n_workers * data.n_classes**2 <= _MOST_CELLS
        with Progress("Counting"):
            shares = vote_shares(data, self._weights(data))
            tree = point_tree(_agreement(data, _winners(shares), with_matrices), REPORTED, data.coords, data)
        notices = () if with_matrices else ("With this many workers and classes, no confusion matrices are kept.",)
        return LabelFit.assemble(shares, model=self, data=data, method="count", tree=tree, notices=notices)

    def require_priors(self) -> None:
        raise DataError(
            "MajorityVote has no posterior to sample or check, as it has no likelihood; use a model such as DawidSkene "
            "(ds), or the method 'em'."
        )

    def graph_route(self, data: Votes, posterior: bool = False) -> Any:
        self.require_priors()

    def review(self, fit: LabelFit) -> LabelFit:
        return fit

    def held_out(self, data: Votes, kept: Votes, options: Options) -> Floats:
        """Predict a vote by its task's other votes, all workers alike, smoothed as suits the kept votes best."""
        shares = normalise((tallies := kept.tally()).sum(axis=0) + 1)
        prior = max(np.outer(_CONCENTRATIONS, shares), key=lambda prior: log_polya(tallies, prior).sum())
        return log_polya(data.tally(), prior) - log_polya(tallies, prior)

    def explain(self, fit: LabelFit) -> LabelFit:
        """Vote shares take a single vote for certainty, and judge workers by labels that they helped to choose."""
        return DawidSkene().estimate(fit.data, ROUGH)

    def predict(self, fit: LabelFit, batch: Votes) -> LabelFit:
        def count(fit: LabelFit, batch: Votes, known: Codes) -> tuple[Floats, Params]:
            weights = self._weights(fit.data)
            return vote_shares(batch, None if weights is None else np.append(weights, weights.mean())[known]), {}

        return prediction.predict(fit, batch, count)

    def scoring_rule(self, fit: LabelFit) -> tuple[Floats, Floats]:
        votes, weights = fit.data, None if fit.predicted else self._weights(fit.data)
        weights = np.ones(votes.n_workers) if weights is None else weights
        return np.zeros(votes.n_classes), weights[:, None, None] * np.eye(votes.n_classes)

    def class_shares(self, fit: LabelFit, grouping: Grouping, rng: np.random.Generator) -> Floats:
        winners, groups = fit.data.over_tasks(_winners(fit.probabilities.to_numpy())), grouping.groups
        return normalise(sums(winners[groups >= 0], groups[groups >= 0]))[None]

    def _weights(self, votes: Votes) -> Floats | None:
        return None if self.weights is None else _gold_weights(votes)


def _winners(shares: Floats) -> Floats:
    return normalise(most_probable(shares).astype(float))


def _gold_weights(votes: Votes) -> Floats:
    if not votes.is_gold.any():
        raise DataError("weights='gold' needs gold labels; add them with votes.with_gold(...).")
    n_gold, n_right = votes.gold_record()
    crowd_accuracy = (n_right.sum() + 1) / (n_gold.sum() + 2)
    return (n_right + crowd_accuracy) / (n_gold + 1)


def _agreement(votes: Votes, winners: Floats, with_matrices: bool) -> Params:
    agreement = winners[votes.task_codes, votes.label_codes]
    n_votes, chance = votes.votes_by_worker(), np.full(votes.n_workers, 1 / votes.n_classes)
    overall = np.divide(votes.total_by_worker(agreement), n_votes, out=chance, where=n_votes > 0)
    cells, shape = (votes.worker_codes, votes.task_codes), (votes.n_workers, len(votes.tasks))
    n_met = scipy.sparse.csr_array((votes.counted(np.ones(votes.n_rows)), cells), shape) @ votes.over_tasks(winners)
    # On a class that a worker never met, the best guess is the worker's agreement on the others.
    hits = np.divide(votes.answers_by_worker(agreement), n_met, out=overall[:, None] + 0 * n_met, where=n_met > 0)
    variables = {"prevalence": votes.mean(winners), "accuracy": hits @ votes.mean(winners)}
    if with_matrices:
        unmet = symmetric_confusion(overall, votes.n_classes)
        variables["confusion"] = normalise(np.where(n_met[:, :, None] > 0, votes.expected_counts(winners), unmet))
    return {name: variables[name] for name in REPORTED if name in variables}
