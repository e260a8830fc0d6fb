"""NoisyBT: Bradley-Terry among workers who do not always read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.graph import normal
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.graph import RankGraph
from bayescrowd.rankings.matches import Ties
from bayescrowd.rankings.models.readers import NEVER, WithReaders
from bayescrowd.support.arrays import Floats, Tensor
from bayescrowd.support.errors import DataError, check_positive, check_share

_DEFAULT_RELIABILITY = 0.8
_TIE_BIAS_LOGIT = np.log(1 / 2)  # A third of the votes by habit.


@dataclass(frozen=True, kw_only=True)
class NoisyBradleyTerry(WithReaders):
    """A worker either reads a comparison and votes as in `BradleyTerry`, or else votes by habit.

    For worker w::

        logit(reliability[w]) ~ Normal(logit(prior_reliability), reliability_sd)     (the tutorial's gamma)
        logit(left_bias[w])   ~ Normal(0, bias_sd)                                   (its q)
        logit(tie_bias[w])    ~ Normal(logit(1 / 3), bias_sd)
        P(outcome) = reliability[w] * P(outcome for a reader) + (1 - reliability[w]) * P(outcome by habit)

    By habit, a worker ties with probability ``tie_bias``, and otherwise picks the left with probability
    ``left_bias``. The tutorial has no ties; were they for readers alone, a worker who always ties would seem to
    read. Without ties in the data ``tie_bias`` is 0, and without sides ``left_bias`` is 1/2.

    Less reliable workers and more distinct items can explain the same votes, so the priors set the scores' spread.

    Parameters
    ----------
    prior_reliability
        How often you expect a worker to read: a number, or a Series or dict by worker.
    reliability_sd, bias_sd
        How much workers may differ, in logits. ``None`` means no prior, and so no posterior.
    score_sd, ties, position_effect, covariates, task_effects, link_sd, ties_by_group, position_sd, by, category_sd
        As for `BradleyTerry`. They describe the readers, who tell items apart more sharply than a crowd does as a
        whole; so ``score_sd`` is 2.

    References
    ----------
    Fedorova. Theory on aggregation: part VI of a tutorial by Toloka.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescrowd as bc
    >>> crowd = bc.NoisyBradleyTerry().simulate(n_comparisons=6000, seed=1)
    >>> workers = bc.NoisyBradleyTerry().fit(crowd.data).workers()
    >>> bool(np.corrcoef(workers["reliability"], crowd.parameters["reliability"])[0, 1] > 0.8)
    True
    """

    score_sd: float | None = 2.0
    prior_reliability: settings.ByWorker = _DEFAULT_RELIABILITY
    reliability_sd: float | None = 1.5
    bias_sd: float | None = 1.5

    HAS_WORKERS = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checked = settings.checked_by_worker("prior_reliability", self.prior_reliability, check_share)
        self._keep(prior_reliability=checked)
        for name in ("reliability_sd", "bias_sd"):
            if (sd := getattr(self, name)) is not None:
                check_positive(name, sd)

    @classmethod
    def maximum_likelihood(
        cls, *, ties: Ties = "model", position_effect: bool = False, covariates: Sequence[str] = ()
    ) -> Self:
        """Return the tutorial's estimator. On most data it warns, since some worker seems always or never to read.

        Parameters
        ----------
        ties, position_effect, covariates
            These are the same as for `BradleyTerry`.
        """
        return cls(
            score_sd=None, reliability_sd=None, bias_sd=None, task_effects=False,
            ties=ties, position_effect=position_effect, covariates=covariates,
        )  # fmt: skip

    def define(self, graph: RankGraph) -> None:
        import pymc as pm

        def chance(name: str, mean: float | Floats, sd: float | None) -> Tensor:
            logit = normal(f"{name}_logit", mean, sd, dims="worker")
            return pm.Deterministic(name, pm.math.sigmoid(logit), dims="worker")[graph.worker_index]

        expected, has_ties = self.expected_reliability(graph.pairs), self.tie_rule(graph.pairs) == "model"
        of_readers = pm.math.exp(self.define_readers(graph))
        reads = chance("reliability", expected, self.reliability_sd)
        left = chance("left_bias", 0, self.bias_sd) if graph.pairs.sided else 0.5
        tie = chance("tie_bias", self.expected_tie_bias(graph.pairs), self.bias_sd) if has_ties else 0
        by_habit = [(1 - tie) * left, (1 - tie) * (1 - left), tie][: 2 + has_ties]
        outcomes = [reads * of_readers[:, n] + (1 - reads) * habit for n, habit in enumerate(by_habit)]
        graph.observe(log_outcomes=pm.math.log(pm.math.stack(outcomes, axis=-1)), drop_ties=self.ties == "drop")

    def expected_reliability(self, pairs: Comparisons) -> Floats:
        """Return the prior mean of each worker's log odds of reading."""
        if not pairs.n_workers:
            raise DataError(
                "NoisyBradleyTerry needs to know who voted; name the column with worker= (--worker on the command "
                "line), or use BradleyTerry (bt)."
            )
        mean = settings.for_workers("prior_reliability", self.prior_reliability, pairs.workers, _DEFAULT_RELIABILITY)
        return np.log(mean / (1 - mean))

    def expected_tie_bias(self, pairs: Comparisons) -> Floats:
        """Return the prior mean of each worker's log odds of a tie by habit. By group, it needs one with ties."""
        means = np.full(pairs.n_workers, _TIE_BIAS_LOGIT)
        if self.ties_by_group:
            may_tie = self.expected_ties(pairs)[self.links(pairs).groups[pairs.left_codes]] > NEVER
            means[np.bincount(pairs.worker_codes, may_tie, pairs.n_workers) == 0] = NEVER
        return means
