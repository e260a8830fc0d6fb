"""What the compiled routes of all label models share."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from bayescrowd.core.options import Options
from bayescrowd.core.priors import Dirichlet
from bayescrowd.core.route import Notices
from bayescrowd.inference.gibbs import GibbsSteps, run_gibbs
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Expectation
from bayescrowd.labels.graph import REPORTED
from bayescrowd.labels.route import LabelRoute
from bayescrowd.labels.tables import class_posterior, expected_counts, summed_rows
from bayescrowd.support import arrays
from bayescrowd.support.arrays import Codes, Dims, Floats, Params, draw_categorical, draw_dirichlet, logs, normalise
from bayescrowd.support.progress import Progress


class ClassPrior:
    """Class shares that are ``fixed``, or else learned with some imagined tasks of each class."""

    def __init__(self, fixed: Floats | None, pseudo_tasks: Floats) -> None:
        self.fixed, self.dirichlet = fixed, Dirichlet(pseudo_tasks)

    def counts(self, probabilities: Floats) -> Floats:
        """Return the imagined and the expected tasks of each class together."""
        return self.dirichlet.pseudo_counts + summed_rows(np.ascontiguousarray(probabilities))

    def m_step(self, probabilities: Floats) -> Floats:
        return normalise(self.counts(probabilities)) if self.fixed is None else self.fixed

    def log_density(self, prevalence: Floats) -> float:
        return self.dirichlet.log_density(prevalence) if self.fixed is None else 0.0

    def draw(self, rng: np.random.Generator, classes: Floats | None = None) -> Floats:
        """Draw from the prior, or from the posterior given a row for each task with a 1 at its class."""
        if self.fixed is not None:
            return self.fixed
        return draw_dirichlet(self.dirichlet.concentration if classes is None else 1 + self.counts(classes), rng)


class FastRoute(LabelRoute):
    """A route whose parameters always include ``prevalence``, even where that is fixed."""

    @property
    def dims(self) -> Dims:
        return dict(REPORTED)

    @cached_property
    def class_prior(self) -> ClassPrior:
        return ClassPrior(self.model.fixed_shares(self.data), self.model.pseudo_tasks(self.data))

    @abstractmethod
    def confusion(self, params: Params) -> Floats:
        """Return each worker's matrix of true class by given label, averaged over that worker's own votes."""

    def response(self, params: Params, truth: Codes, rng: np.random.Generator) -> Floats:
        """Return each vote's answer probabilities, given each task's true class. Any subtype is drawn."""
        return self.confusion(params)[self.data.worker_codes, truth[self.data.task_codes]]

    def draw_votes(self, params: Params, rng: np.random.Generator) -> tuple[Codes, Codes]:
        prevalence, gold = params["prevalence"], self.data.gold_codes
        truth = np.where(gold >= 0, gold, rng.choice(len(prevalence), len(gold), p=prevalence))
        return truth, draw_categorical(self.response(params, truth, rng), rng)

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        confusion = self.confusion(params)
        accuracy = params.get("accuracy", confusion.diagonal(axis1=1, axis2=2) @ params["prevalence"])
        return params | {"confusion": confusion, "accuracy": accuracy}


class ConfusionRoute(FastRoute, GibbsSteps):
    """The route of a model in which each worker has one confusion matrix, and all tasks are equally hard."""

    may_extrapolate = True

    def e_step(self, params: Params) -> Expectation:
        log_prevalence, log_confusion = logs(params["prevalence"]), logs(self.confusion(params))
        return Expectation(*class_posterior(self.data.by_task, log_prevalence, log_confusion))

    def counts(self, probabilities: Floats) -> Floats:
        """Return the expected number of votes by worker, true class and given label."""
        return expected_counts(self.data.by_task, probabilities)

    def sample(self, options: Options, warm: Floats | None) -> tuple[Record, str, Notices]:
        if options.sampler == "nuts":
            return super().sample(options, warm)
        rng, notices = arrays.generator(options.seed), Notices()
        with Progress("Finding a start"):
            start = self.start() if warm is None else warm
            if self.data.is_gold.any():  # Gibbs needs no mode, and without gold there is only one start.
                start, _, notices = self.best_climb(self.climb, start)
            record = Record(self, self.m_step(start), options.chains, options.draws, options.memory_budget_mb)
        run_gibbs(self, start, record, options.warm_up, rng)
        return record, "gibbs", notices
