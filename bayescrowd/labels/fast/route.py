"""What the compiled routes of all label models share."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.options import Options
from bayescrowd.core.priors import Dirichlet
from bayescrowd.core.route import Notices
from bayescrowd.inference.gibbs import GibbsSteps, run_gibbs
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Expectation
from bayescrowd.labels import features
from bayescrowd.labels.data import Votes
from bayescrowd.labels.features import Regression
from bayescrowd.labels.graph import REPORTED
from bayescrowd.labels.route import LabelRoute
from bayescrowd.labels.tables import posterior, summed_rows, transposed
from bayescrowd.support import arrays
from bayescrowd.support.arrays import (
    Codes,
    Dims,
    Floats,
    Params,
    draw_categorical,
    draw_dirichlet,
    logs,
    normalise,
    sums,
)
from bayescrowd.support.progress import Progress


class ClassPrior:
    """Class shares that are ``fixed``, or else learned with some imagined tasks of each class."""

    def __init__(self, fixed: Floats | None, pseudo_tasks: Floats, votes: Votes) -> None:
        self.fixed, self.dirichlet, self._votes = fixed, Dirichlet(pseudo_tasks), votes

    def counts(self, probabilities: Floats) -> Floats:
        """Return the imagined and the expected tasks of each class together."""
        return self.dirichlet.pseudo_counts + self._votes.total(probabilities)

    def m_step(self, probabilities: Floats) -> Floats:
        return normalise(self.counts(probabilities)) if self.fixed is None else self.fixed

    def log_density(self, prevalence: Floats) -> float:
        return self.dirichlet.log_density(prevalence) if self.fixed is None else 0.0

    def draw(self, rng: np.random.Generator, n_tasks: Floats | float = 0.0) -> Floats:
        """Draw from the prior, or from the posterior given the number of tasks in each class."""
        if self.fixed is not None:
            return self.fixed
        return draw_dirichlet(self.dirichlet.concentration + n_tasks, rng)


class Tilts:
    """Regressions that give each task its own class prior, by the names of their coefficients."""

    def __init__(self, regressions: dict[str, Regression], votes: Votes) -> None:
        self.regressions, self._votes, self._no_gold = regressions, votes, votes.without_gold().gold_codes

    def __bool__(self) -> bool:
        return bool(self.regressions)

    def log_shares(self, params: Params, log_prevalence: Floats) -> Floats:
        logits = log_prevalence + sum(each.design @ params[name] for name, each in self.regressions.items())
        return logits - posterior(logits.copy(), np.zeros(logits.shape[1]), self._no_gold)[1][:, None]

    def gradient(self, weights: Floats, log_shares: Floats) -> tuple[Floats, Params]:
        """Return the gradient of the weighted log shares, in the log prevalence and in the coefficients."""
        surplus = self._votes.over_tasks(weights - np.exp(log_shares))
        return summed_rows(surplus), {name: each.design.T @ surplus for name, each in self.regressions.items()}

    def curvature(self, log_shares: Floats) -> Params:
        variances = self._votes.over_tasks((shares := np.exp(log_shares)) * (1 - shares))
        return {name: squares.T @ variances for name, squares in self._squares.items()}

    @cached_property
    def _squares(self) -> dict[str, Any]:
        return {name: each.design * each.design for name, each in self.regressions.items()}


class FastRoute(LabelRoute):
    """A route whose parameters always include ``prevalence``, even where that is fixed."""

    @property
    def dims(self) -> Dims:
        return REPORTED | {name: (str(each.ids.name), "true_label") for name, each in self.tilts.regressions.items()}

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        return self.data.coords | {str(each.ids.name): each.ids for each in self.tilts.regressions.values()}

    def regressions(self) -> dict[str, Regression]:
        """Return what the class prior depends on, by the name of its coefficients."""
        return {features.NAME: Regression.on_features(self.model, self.data)} if self.model.features else {}

    @cached_property
    def tilts(self) -> Tilts:
        return Tilts(self.regressions(), self.data)

    def class_shares(self, params: Params) -> Floats:
        return np.exp(self.log_shares(params, logs(params["prevalence"]))) if self.tilts else params["prevalence"]

    def log_shares(self, params: Params, log_prevalence: Floats) -> Floats:
        """Return the log of the class prior: for all tasks, or by task."""
        return self.tilts.log_shares(params, log_prevalence) if self.tilts else log_prevalence

    @cached_property
    def class_prior(self) -> ClassPrior:
        return ClassPrior(self.model.fixed_shares(self.data), self.model.pseudo_tasks(self.data), self.data)

    @abstractmethod
    def confusion(self, params: Params) -> Floats:
        """Return each worker's matrix of true class by given label, averaged over that worker's own votes."""

    def shares_by_worker(self, params: Params) -> Floats:
        """Return the mean class shares on each worker's tasks, or one row if those are the same."""
        if (shares := self.class_shares(params)).ndim == 1:
            return shares
        votes = self.data
        return normalise(
            sums(votes.counted(votes.over_tasks(shares)[votes.task_codes]), votes.worker_codes, votes.n_workers)
        )

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        """Return each vote's answer probabilities, given each task's true class. Any subtype is drawn."""
        return self.confusion(params)[self.data.worker_codes, truth[self.data.task_codes]]

    def draw_votes(self, params: Params, rng: np.random.Generator) -> tuple[Codes, Codes]:
        shares, gold = self.class_shares(params), self.data.gold_codes
        drawn = rng.choice(len(shares), len(gold), p=shares) if shares.ndim == 1 else draw_categorical(shares, rng)
        truth = np.where(gold >= 0, gold, drawn)
        return truth, self.draw_answers(params, truth, rng)

    def draw_answers(self, params: Params, truth: Codes, rng: np.random.Generator) -> Codes:
        return draw_categorical(self.response(params, truth, rng), rng)

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        confusion = self.confusion(params)
        by_class = confusion.diagonal(axis1=1, axis2=2)
        accuracy = params.get("accuracy", np.einsum("...k,...k", by_class, self.shares_by_worker(params)))
        return params | {"confusion": confusion, "accuracy": accuracy}


class ConfusionRoute(FastRoute, GibbsSteps):
    """The route of a model in which each worker has one confusion matrix, and all tasks are equally hard."""

    may_extrapolate = weighs_counts = True

    def e_step(self, params: Params) -> Expectation:
        chances, gold = transposed(self.confusion(params)), self.data.gold_codes
        if not self.tilts:
            return Expectation(*self.voices.cells.posterior(chances, np.array(params["prevalence"], float), gold))
        by_class = self.voices.gather(logs(chances)) + self.log_shares(params, logs(params["prevalence"]))
        return Expectation(*posterior(by_class, np.zeros(self.data.n_classes), gold))

    def draw_answers(self, params: Params, truth: Codes, rng: np.random.Generator) -> Codes:
        """With many classes, a row of probabilities for each vote would be large."""
        votes = self.data
        rows = votes.worker_codes.astype(np.int64) * votes.n_classes + truth[votes.task_codes]
        return draw_categorical(self.confusion(params).reshape(-1, votes.n_classes), rng, rows)

    def second_opinions(self, params: Params) -> Floats:
        """Return for each vote the class probabilities of its task, had its voice not been there."""
        return self.voices.second_opinions(params["prevalence"], self.confusion(params))

    def counts(self, probabilities: Floats) -> Floats:
        """Return the expected number of votes by worker, true class and given label."""
        return transposed(self.voices.scatter(probabilities.astype(float, order="C", copy=False)))

    def sample(self, options: Options, warm: Floats | None) -> tuple[Record, str, Notices]:
        if options.sampler == "nuts" or not self.voices.are_whole or self.tilts:  # Gibbs needs conjugate counts.
            return super().sample(options, warm)
        rng, notices = arrays.generator(options.seed), Notices()
        with Progress("Finding a start"):
            start = self.start() if warm is None else warm
            if options.method == "approximate":
                params, notices = self.near_mode(warm, options.to_start)
                start = self.e_step(params).probabilities
            elif self.data.is_gold.any():  # Gibbs needs no mode, and without gold there is only one start.
                start, _, notices = self.best_climb(self.climb, start)
            record = Record(self, self.m_step(start), options.chains, options.draws, options.memory_budget_mb)
        run_gibbs(self, start, record, options.warm_up, rng, hurry=options.method == "approximate")
        return record, "gibbs", notices
