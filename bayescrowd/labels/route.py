"""What every route of a label model shares: where it starts, and how a task's own effects are integrated out."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.core.options import ROUGH, Options
from bayescrowd.core.route import Climb, Notices, Route
from bayescrowd.inference.diagnostics import Diagnostics, check_posterior
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate, Expectation
from bayescrowd.labels import starts
from bayescrowd.labels.data import Votes
from bayescrowd.labels.shared_errors import NAME, Layer
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, log_mean, normalise

# Takes standard Normal values, the other parameters and a generator, and returns the matching quantiles of a prior.
Quantile = Callable[[Floats, Params, np.random.Generator], Floats]

UNITS = {"task", "vote"}  # A variable with one of these dims belongs to the tasks.
_POINTS = 64


class LabelRoute(Route):
    """A route whose probabilities are those of each task's class."""

    data: Votes
    unit = "task"
    weighs_counts = False  # Whether its steps take votes with counts.

    @property
    def task_effects(self) -> Mapping[str, Quantile]:
        """The prior of each free variable that belongs to the tasks, parents first. One without a prior is left out."""
        return {}

    @cached_property
    def voices(self) -> Voices:
        return self.model.voices(self.data)

    @cached_property
    def layer(self) -> Layer:
        """The shared errors, for a model that has them."""
        return Layer(self.model, self.data)

    @abstractmethod
    def draw_votes(self, params: Params, rng: np.random.Generator) -> tuple[Codes, Codes]:
        """Draw the class of each task that gold does not fix, and then each vote."""

    def draw_truth(
        self, variables: Params, classes: Codes, labels: Codes, rng: np.random.Generator, scale: float = 1.0
    ) -> Codes:
        """Return the true classes that go with what `draw_votes` gave: the same, unless there are shared errors.

        ``scale`` multiplies any discount on the votes.
        """
        if not self.model.shared_errors:
            return classes
        route = self.for_votes(replace(self.data, label_codes=labels.astype(np.int32)))
        perceived = self.layer.perceived(route.e_step(variables).probabilities, scale)
        return draw_categorical(perceived @ variables[NAME], rng)

    def conclusion(self, variables: Params, probabilities: Floats) -> Floats:
        if not self.model.shared_errors:
            return probabilities
        return self.layer.truth(self.layer.perceived(probabilities), variables[NAME])

    def for_votes(self, votes: Votes) -> Self:
        """Return the route on other votes, with what these votes set in the priors kept."""
        return type(self)(self.model, votes, self.posterior)

    def with_whole_votes(self) -> Self:
        """Return the route on which every vote counts in full, even a repeat or a copy."""
        model = self.model.with_whole_votes()
        return self if model is self.model else model.route(self.data, self.posterior)

    def class_shares(self, params: Params) -> Floats:
        """Return the probability of each class before any vote: for all tasks, or by task."""
        return params["prevalence"]

    def overall_shares(self, params: Params) -> Floats:
        """Return the mean of those over the tasks."""
        return shares if (shares := self.class_shares(params)).ndim == 1 else self.data.mean(shares)

    def log_density(self, params: Params, expectation: Expectation) -> float:
        return float(self.data.total(expectation.log_likelihood)) + self.log_prior(params)

    def start(self) -> Floats:
        shares = starts.vote_shares(self.data)
        # Shared errors allow for the other camp's reading. Without them, a fit is better left undecided.
        return starts.off_balance(self.data, shares) if self.model.shared_errors else shares

    def rough_start(self) -> Floats:
        """Return the vote shares or, if a rough climb from there ends higher, the beliefs that spread from the gold."""
        if not self.data.is_gold.any():
            return self.start()
        by_votes, by_gold = self.climb(self.start()), self.climb(spread := starts.from_gold(self.data))
        is_credible = starts.is_credible(self.data, self.e_step(by_gold.params).probabilities)
        return spread if is_credible and by_gold.objective[-1] > by_votes.objective[-1] else self.start()

    def rough_fit(self) -> Params:
        return self.climb(self.rough_start()).params

    def best_climb(self, climb: Climb, warm: Floats | None = None) -> tuple[Floats, Estimate, Notices]:
        return starts.best_climb(self, climb, self.start() if warm is None else warm)

    def near_mode(self, warm: Floats | None, options: Options = ROUGH) -> tuple[Params, Notices]:
        _, estimate, notices = self.best_climb(partial(self.climb, options=options), warm)
        softened = normalise(self.e_step(estimate.params).probabilities + 1e-3)  # No probability may start at zero.
        return self.m_step(softened, estimate.params), notices

    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Codes]:
        truth, labels = self.draw_votes(params, rng)
        return self.reported(params, np.eye(self.data.n_classes)[truth]), labels

    def replicas(self, codes: Codes) -> xr.DataArray:
        votes = self.data
        labels = trees.labelled("label", trees.coordinate(votes.classes)[codes], ("draw", "vote"), {})
        tasks, workers = map(trees.coordinate, (votes.tasks[votes.task_codes], votes.workers[votes.worker_codes]))
        return labels.assign_coords(task=("vote", tasks), worker=("vote", workers))

    def integrated(self, params: Params) -> tuple[Expectation, Params]:
        """Return the E step with the tasks' effects averaged over quasi-random points, and those effects' means.

        A few votes say too little for a point estimate to stand for them.
        """
        axes = {name: next(n for n, dim in enumerate(self.dims[name]) if dim in UNITS) for name in self.task_effects}
        shapes = {name: np.moveaxis(params[name], axis, 0).shape for name, axis in axes.items()}
        if not (sizes := [math.prod(shape[1:]) for shape in shapes.values()]) or not sum(sizes):
            return self.e_step(params), {}
        points = dict(zip(axes, np.split(_normal_points(sum(sizes)), np.cumsum(sizes)[:-1], axis=1), strict=True))
        means: Params = {}
        total, rng, params = np.array(-np.inf), np.random.default_rng(0), dict(params)
        for step in range(_POINTS):
            for name, shape in shapes.items():
                z = np.moveaxis(points[name][_orders(shape[0])[step]].reshape(shape), 0, axes[name])
                params[name] = self.task_effects[name](z, params, rng)
            probabilities, log_likelihood = self.e_step(params)
            total = np.logaddexp(total, log_likelihood)
            share = np.exp(log_likelihood - total)
            means[""] = (mean := means.get("", probabilities)) + (probabilities - mean) * share[:, None]
            for name, axis in axes.items():
                shares = share[self.data.task_codes] if self.dims[name][axis] == "vote" else share
                mean = means.get(name, params[name])
                means[name] = mean + np.moveaxis(np.moveaxis(params[name] - mean, axis, -1) * shares, -1, axis)
        return Expectation(means.pop(""), total - np.log(_POINTS)), means

    def log_likelihood(self, params: Params) -> Floats:
        return self.integrated(params)[0].log_likelihood

    def predictive(self, data: Votes, draws: Sequence[Params]) -> Floats:
        """Return the log probability of each task's further votes."""
        own = self.with_whole_votes()  # A held-out repeat must be predicted in full, like any other vote.
        whole = own.for_votes(data)
        with np.errstate(invalid="ignore"):  # A model without priors can rule out a vote.
            gains = (whole.log_likelihood(params) - own.log_likelihood(params) for params in draws)
            return log_mean(np.where(np.isnan(gain), -np.inf, gain) for gain in gains)

    def diagnose(self, record: Record, draws: Mapping[str, Floats], expected: Floats | None) -> Diagnostics:
        return check_posterior(draws, record.chain_probabilities, record.sampler_stats.get("diverging"), expected)

    def holds(self, graph: Any) -> bool:
        names = ("task_index", "worker_index", "label_index", "gold_mask")
        if not all(name in graph.named_vars for name in names):
            return True  # A graph written from scratch cannot be checked.
        task, worker, label, mask = (graph[name].get_value() for name in names)
        built_from = replace(self.data, task_codes=task, worker_codes=worker, label_codes=label)
        return built_from == self.data and np.array_equal(mask, self.data.gold_mask())

    def working_size(self) -> int:
        votes = self.data  # How many arrays of each shape are alive at a fit's peak was measured.
        return 7 * votes.n_workers * votes.n_classes**2 + 6 * len(votes.tasks) * votes.n_classes + 5 * votes.n_rows


@lru_cache(2)
def _orders(n_units: int) -> Codes:
    """Return for each task or vote its own order of the points, so that at any step their effects are independent."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(_POINTS, dtype=np.int8)[:, None], n_units), axis=0)


@cache
def _normal_points(size: int) -> Floats:
    from scipy.stats.qmc import MultivariateNormalQMC

    points = MultivariateNormalQMC(np.zeros(size), rng=0).random(_POINTS // 2)
    return np.vstack([points, -points])
