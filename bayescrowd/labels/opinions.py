"""How a new worker would vote on each task, which is not our belief about its truth.

A fit says how workers answer on a task of each class. One task can still divide them in its own way, as a picture that
is either a cat or a dog does. So its shares of opinion are drawn around those of its class::

    opinion[j] ~ Dirichlet(concentration * the crowd's answers on class[j])

and each worker departs from them as that worker departs from the crowd. A group of workers either sees a task as the
others do, or has a class and shares of its own on it. The votes decide the concentration, and how often that is.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.
import xarray as xr
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from bayescrowd.core import facts, ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.graph import SMALLEST
from bayescrowd.core.terms import check_column
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Floats, draw_categorical, normalise, sums
from bayescrowd.support.errors import DataError, check_share, listing, show

_CONCENTRATIONS = 2.0 ** np.arange(0, 10.5, 0.5)
_APART = np.append(1e-9, np.linspace(0.01, 0.99, 50))  # The share of tasks that a group may see in its own way.
_NO_VOTE = 1e-9
_DRAWS = 400
_MOST_NUMBERS = 2_000_000  # Tasks times classes squared, beyond which a part of the tasks decides it.


def opinions(fit: Any, by: str | None) -> xr.DataArray:
    """Return the array of `LabelFit.opinions`."""
    check_column("by", by)
    votes, shares = fit.data, Opinions(fit)
    if by is None:
        values = shares.of(shares.answers(np.ones(votes.n_workers)))
        return trees.labelled("opinions", values, ("task", "label"), votes.coords)
    [column] = facts.chosen(votes.worker_table, [by], "by", "worker")
    codes, groups = pd.factorize(facts.rows_for(votes.worker_table, votes.workers)[column], sort=True)
    if not len(groups):
        raise DataError(f"no worker who voted has a value in {show(column)}; name another column with by=.")
    by_group = np.stack([shares.of_group(codes == code) for code in range(len(groups))], axis=-1)
    coords = votes.coords | {"group": ids.as_index(groups)}
    return trees.labelled("opinions", by_group, ("task", "label", "group"), coords)


def expected_scores(fit: Any, ci_prob: float) -> pd.DataFrame:
    """Return the table of `LabelFit.expected_scores`."""
    check_share("ci_prob", ci_prob)
    votes, values, rng = fit.data, scale_values(fit.data), np.random.default_rng(0)
    shares = Opinions(fit)
    score = shares.of(shares.answers(np.ones(votes.n_workers))) @ values
    low, high = interval(np.array([shares.draw(rng) @ values for _ in range(_DRAWS)]), ci_prob)
    return pd.DataFrame(ranged("score", score, np.minimum(low, score), np.maximum(high, score)), votes.tasks)


def scale_values(votes: Votes) -> Floats:
    """Return the number that each label of a scale stands for."""
    if not votes.ordered:
        raise DataError(
            f"the labels {listing(votes.classes)} form no scale; list them from low to high with order= (--order)."
        )
    return (
        votes.classes.to_numpy(float)
        if ids.is_numeric(votes.classes)
        else np.arange(1, votes.n_classes + 1, dtype=float)
    )


class Opinions:
    """The shares of opinion on a fit's tasks. Arrays have the axes task, class and given label."""

    def __init__(self, fit: Any, members: np.ndarray | None = None) -> None:
        """With ``members``, only those workers' votes count, and the classes go by their confusion matrices."""
        self._fit, (votes, prevalence, self._confusion) = fit, fit.crowd
        weights = fit.model.voices(votes).weights * (1 if members is None else members[votes.worker_codes])
        if members is None:  # The Dirichlet does here what a discount on the votes does for the truth.
            self._log_classes = np.log(fit.perceived(discounted=False) + SMALLEST)
        else:
            evidence = fit.crowd.evidence(votes.worker_codes, votes.label_codes) * votes.counted(weights)[:, None]
            self._log_classes = np.log(prevalence) + sums(evidence, votes.task_codes, len(votes.tasks))
        self._votes, self._seen = votes, votes.tally(weights)[:, None]
        self._usual = self.answers(np.ones(votes.n_workers))
        cells, shape = (votes.task_codes, votes.worker_codes), (len(votes.tasks), votes.n_workers)
        staff = scipy.sparse.csr_array((votes.counted(weights), cells), shape)
        # What each task's own workers are expected to answer, in units of an average worker.
        expected = staff @ self._confusion.reshape(votes.n_workers, -1)
        self._exposure = expected.reshape(-1, *self._usual.shape) / self._usual

    def answers(self, members: np.ndarray) -> Floats:
        """Return the mean confusion matrix of some workers, who count by their votes."""
        return np.average(self._confusion, axis=0, weights=members * (self._votes.votes_by_worker() + _NO_VOTE))

    def of(self, answers: Floats) -> Floats:
        """Return by task how workers with this mean confusion matrix would vote."""
        kappa = self.concentration
        factors = (kappa + self._seen / self._usual) / (kappa + self._exposure)
        return np.einsum("tc,tck->tk", self._classes, normalise(answers * factors))

    def of_group(self, members: np.ndarray) -> Floats:
        """Return by task how new workers of a group would vote."""
        own, rest, whole = (Opinions(self._fit, some) for some in (members, ~members, members | True))
        own.concentration = rest.concentration = whole.concentration = self.concentration
        gains = own.log_likelihood() + rest.log_likelihood() - whole.log_likelihood() + logit(_APART)[:, None]
        evidence = self._votes.over_tasks((np.logaddexp(0, gains) + np.log1p(-_APART)[:, None]).T).sum(axis=0)
        apart, answers = expit(gains[evidence.argmax()])[:, None], self.answers(members)
        return apart * own.of(answers) + (1 - apart) * self.of(answers)

    def log_likelihood(self) -> Floats:
        return logsumexp(self._log_joint(self.concentration, slice(None)), axis=1)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Draw each task's shares of opinion in the whole crowd."""
        kappa, classes = self.concentration, draw_categorical(self._classes, rng)
        weights = rng.standard_gamma(kappa * self._usual[classes] + self._seen[:, 0])
        return normalise(weights / (kappa + self._exposure[np.arange(len(classes)), classes]))

    @cached_property
    def concentration(self) -> float:
        some = slice(None, None, 1 + self._exposure.size // _MOST_NUMBERS)
        counts = self._votes.over_tasks(np.ones(len(self._seen)))[some]
        return max(_CONCENTRATIONS, key=lambda kappa: counts @ logsumexp(self._log_joint(kappa, some), axis=1))

    @cached_property
    def _classes(self) -> Floats:
        return softmax(self._log_joint(self.concentration, slice(None)), axis=1)

    def _log_joint(self, kappa: float, tasks: slice) -> Floats:
        """Return the fit's log class probabilities, plus what the Dirichlet does to the probability of the votes."""
        shape, seen = kappa * self._usual, self._seen[tasks]
        n_votes = seen.sum(axis=2)
        of_labels = (gammaln(shape + seen) - gammaln(shape) - seen * np.log(shape)).sum(axis=2)
        return (
            self._log_classes[tasks] + of_labels - (gammaln(kappa + n_votes) - gammaln(kappa) - n_votes * np.log(kappa))
        )
