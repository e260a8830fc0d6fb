"""NoisyBT: Bradley-Terry among workers who do not always read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescrowd.core import settings
from bayescrowd.core.graph import Tensor
from bayescrowd.core.priors import Normal
from bayescrowd.core.tree import Dims
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.design import Ties
from bayescrowd.rankings.fast import kernels
from bayescrowd.rankings.fast.limits import FAR, NEXT_TO_NOTHING
from bayescrowd.rankings.fast.steps import WORKER_LOGITS, PairSteps
from bayescrowd.rankings.graph import PairGraph
from bayescrowd.rankings.model import RankModel
from bayescrowd.support.arrays import Floats, Params, logistic
from bayescrowd.support.errors import DataError, check_positive, check_share, listing, plural

_DEFAULT_RELIABILITY = 0.8
_OF_THE_BOUND = 0.25  # A reader's usual curvature, as a share of the most that it can be.
_ON_THE_RIDGE = 1e-3  # How far the climb after an M step flattens the gradient.


@dataclass(frozen=True, kw_only=True)
class NoisyBradleyTerry(RankModel):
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
    score_sd, ties, position_effect, covariates, task_effects
        As for `BradleyTerry`. They describe the readers, who tell items apart more sharply than a crowd does as a
        whole; so ``score_sd`` is 2.

    References
    ----------
    Fedorova. Theory on aggregation: part VI of a tutorial by Toloka.

    Examples
    --------
    >>> crowd = NoisyBradleyTerry().simulate(n_comparisons=6000, seed=1)
    >>> workers = NoisyBradleyTerry().fit(crowd.data).workers()
    >>> bool(np.corrcoef(workers["reliability"], crowd.parameters["reliability"])[0, 1] > 0.8)
    True
    """

    score_sd: float | None = 2.0
    prior_reliability: settings.ByWorker = _DEFAULT_RELIABILITY
    reliability_sd: float | None = 1.5
    bias_sd: float | None = 1.5

    _has_workers = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checked = settings.checked_by_worker("prior_reliability", self.prior_reliability, check_share)
        object.__setattr__(self, "prior_reliability", checked)
        for name in ("reliability_sd", "bias_sd"):
            if (sd := getattr(self, name)) is not None:
                check_positive(name, sd)

    @classmethod
    def maximum_likelihood(
        cls, *, ties: Ties = "model", position_effect: bool = False, covariates: Sequence[str] = ()
    ) -> Self:
        """Return the tutorial's estimator. On most data it warns, since some worker seems always or never to read."""
        return cls(
            score_sd=None, reliability_sd=None, bias_sd=None, task_effects=False,
            ties=ties, position_effect=position_effect, covariates=covariates,
        )  # fmt: skip

    @property
    def _dims(self) -> Dims:
        return {**super()._dims, **dict.fromkeys((*WORKER_LOGITS, *WORKER_LOGITS.values()), ("worker",))}

    def _log_outcomes(self, graph: PairGraph, variables: dict[str, Tensor]) -> Tensor:
        math, worker = graph.pm.math, graph.data["worker_index"]
        logits = {name: variables[logit] for name, logit in WORKER_LOGITS.items() if logit in variables}
        yes = {name: -math.log1pexp(-logit) for name, logit in logits.items()}
        no = {name: -math.log1pexp(logit) for name, logit in logits.items()}
        for name, logit in logits.items():
            graph.report(name, math.sigmoid(logit))

        picks = no["reliability"] + no.get("tie_bias", 0)
        unread = [picks + yes.get("left_bias", np.log(0.5)), picks + no.get("left_bias", np.log(0.5))]
        if "tie_bias" in logits:
            unread.append(no["reliability"] + yes["tie_bias"])
        read = yes["reliability"][worker, None] + graph.of_readers(variables)
        return math.logaddexp(read, math.stack(unread, axis=-1)[worker])

    def _steps(self, pairs: Comparisons, *, posterior: bool) -> NoisySteps:
        if not pairs.n_workers:
            raise DataError(
                "NoisyBradleyTerry needs to know who voted; name the column with worker= (--worker on the command "
                "line), or use BradleyTerry (bt)."
            )
        design, bias_sd = self._design(pairs, posterior), self.bias_sd or np.inf
        mean = settings.for_workers("prior_reliability", self.prior_reliability, pairs.workers, _DEFAULT_RELIABILITY)
        priors = self._reader_priors(design)
        priors["reliability_logit"] = Normal(np.log(mean / (1 - mean)), self.reliability_sd or np.inf)
        if pairs.sided:
            priors["left_bias_logit"] = Normal(np.zeros(pairs.n_workers), bias_sd)
        if design.has_ties:
            priors["tie_bias_logit"] = Normal(np.full(pairs.n_workers, np.log(1 / 2)), bias_sd)
        return NoisySteps(design, priors)


class NoisySteps(PairSteps):
    """Given which votes were read, each of a worker's logits is that of a coin with known tosses."""

    _REDUCTION = 0.3  # The next E step soon overtakes an M step.

    def answers(self, params: Params, of_readers: Floats) -> tuple[Floats, Floats]:
        reads, left = params["reliability_logit"], params.get("left_bias_logit", np.zeros(1))
        tie = params.get("tie_bias_logit", np.full(1, -np.inf))
        skips = logistic(-reads)
        picks = skips * logistic(-tie)
        unread = np.stack([picks * logistic(left), picks * logistic(-left), skips * logistic(tie)], axis=1)
        return kernels.mixture(of_readers, self.design.matches.worker, logistic(reads), unread)

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Add an MM step for each logit, under the bound of Jaakkola and Jordan (2000), and then climb on.

        Reliability trades off against the scores' spread along a ridge, where plain EM needs more steps the more
        votes there are. So where priors keep the top finite, L-BFGS goes on up the marginal density.
        """
        stepped = super().m_step(probabilities, params)
        if params is None:
            return stepped
        for name, (heads, tails) in self._tosses(probabilities).items():
            prior, size = self.priors[name], np.maximum(np.abs(stepped[name]), 1e-8)
            curvature = (heads + tails) * np.tanh(size / 2) / (2 * size) + prior.precision
            pull = (heads - tails) / 2 + prior.precision * prior.mean
            stepped[name] = np.divide(pull, curvature, out=stepped[name].copy(), where=curvature > 0)
        if not all(prior.precision for prior in self.priors.values()):
            return stepped
        information = self.information(probabilities)
        curvatures = {name: information[name] for name in self.priors}
        for name, prior in self._read.items():
            curvatures[name] = _OF_THE_BOUND * (curvatures[name] - prior.precision) + prior.precision
        return self._climbed(stepped, self.design.counts, self.layout(self.priors), curvatures, _ON_THE_RIDGE)

    def information(self, probabilities: Floats) -> Params:
        n_votes = np.bincount(self.design.matches.worker, self.design.counts.sum(axis=1), self.design.pairs.n_workers)
        logits = self.priors.keys() & WORKER_LOGITS.values()
        return super().information(probabilities) | {
            name: n_votes / 16 + (self.priors[name].precision or 1.0) for name in logits
        }

    def derived(self, params: Params) -> Params:
        shares = {name: logistic(params[logit]) for name, logit in WORKER_LOGITS.items() if logit in params}
        return super().derived(params) | shares

    def _tosses(self, read: Floats) -> dict[str, tuple[Floats, Floats]]:
        design = self.design
        n_read, n_unread = kernels.tally(design.counts, read, design.matches.worker, design.pairs.n_workers)
        left, right, tie = n_unread.T
        tosses = zip(
            WORKER_LOGITS.values(), [(n_read, left + right + tie), (left, right), (tie, left + right)], strict=True
        )
        return {name: counts for name, counts in tosses if name in self.priors}

    def _infinities(self, params: Params) -> list[str]:
        pairs, worker = self.design.pairs, self.design.matches.worker
        here, beyond = self.e_step(params).log_likelihood, np.zeros(pairs.n_workers, bool)
        for name in self.priors.keys() & WORKER_LOGITS.values():
            for far in () if self.priors[name].precision else (-FAR, FAR):
                there = self.e_step(params | {name: np.full(pairs.n_workers, far)}).log_likelihood
                beyond |= np.bincount(worker, there - here, pairs.n_workers) > -NEXT_TO_NOTHING
        workers = f"{plural(int(beyond.sum()), 'worker')} ({listing(pairs.workers[beyond])})"
        causes = [f"{workers}, whose reliability or bias is best put at exactly 0 or 1"] if beyond.any() else []
        return super()._infinities(params) + causes
