"""The arithmetic of workers who do not always read."""

import numpy as np
from scipy.special import expit

from bayescrowd.core.priors import Normal, Prior
from bayescrowd.rankings.fast import kernels
from bayescrowd.rankings.fast.bradley_terry import WORKER_LOGITS, BradleyTerryRoute
from bayescrowd.rankings.fast.limits import FAR, NEXT_TO_NOTHING
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.errors import listing, plural

_OF_THE_BOUND = 0.25  # A reader's usual curvature, as a share of the most that it can be.
_CLIMB_REDUCTION = 1e-3  # The factor by which the climb after an M step shrinks the gradient.


class NoisyRoute(BradleyTerryRoute):
    """Given which votes were read, each of a worker's logits is that of a coin with known tosses."""

    _REDUCTION = 0.3  # The next E step soon overtakes an M step.

    def answers(self, params: Params, of_readers: Floats) -> tuple[Floats, Floats]:
        reads, left = params["reliability_logit"], params.get("left_bias_logit", np.zeros(1))
        tie = params.get("tie_bias_logit", np.full(1, -np.inf))
        skips = expit(-reads)
        picks = skips * expit(-tie)
        unread = np.stack([picks * expit(left), picks * expit(-left), skips * expit(tie)], axis=1)
        return kernels.mixture(of_readers, self.matches.worker, expit(reads), unread)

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
        for name, prior in self.read_priors.items():
            curvatures[name] = _OF_THE_BOUND * (curvatures[name] - prior.precision) + prior.precision
        return self.climbed(stepped, self.counts, self.layout(self.priors), curvatures, _CLIMB_REDUCTION)

    def information(self, probabilities: Floats) -> Params:
        n_votes = np.bincount(self.matches.worker, self.counts.sum(axis=1), self.data.n_workers)
        logits = self.priors.keys() & WORKER_LOGITS.values()
        of_workers = {name: n_votes / 16 + (self.priors[name].precision or 1.0) for name in logits}
        return super().information(probabilities) | of_workers

    def _worker_priors(self) -> dict[str, Prior]:
        model, pairs, bias_sd = self.model, self.data, self.model.bias_sd or np.inf
        priors: dict[str, Prior] = {}
        priors["reliability_logit"] = Normal(model.expected_reliability(pairs), model.reliability_sd or np.inf)
        if pairs.sided:
            priors["left_bias_logit"] = Normal(np.zeros(pairs.n_workers), bias_sd)
        if self.ties == "model":
            priors["tie_bias_logit"] = Normal(model.expected_tie_bias(pairs), bias_sd)
        return priors

    def _tosses(self, read: Floats) -> dict[str, tuple[Floats, Floats]]:
        n_read, n_unread = kernels.tally(self.counts, read, self.matches.worker, self.data.n_workers)
        left, right, tie = n_unread.T
        coins = [(n_read, left + right + tie), (left, right), (tie, left + right)]
        tosses = zip(WORKER_LOGITS.values(), coins, strict=True)
        return {name: counts for name, counts in tosses if name in self.priors}

    def infinities(self, params: Params) -> list[str]:
        pairs, worker = self.data, self.matches.worker
        here, beyond = self.e_step(params).log_likelihood, np.zeros(pairs.n_workers, bool)
        for name in self.priors.keys() & WORKER_LOGITS.values():
            for far in () if self.priors[name].precision else (-FAR, FAR):
                there = self.e_step(params | {name: np.full(pairs.n_workers, far)}).log_likelihood
                beyond |= np.bincount(worker, there - here, pairs.n_workers) > -NEXT_TO_NOTHING
        workers = f"{plural(int(beyond.sum()), 'worker')} ({listing(pairs.workers[beyond])})"
        causes = [f"{workers}, whose reliability or bias is best put at exactly 0 or 1"] if beyond.any() else []
        return super().infinities(params) + causes
