"""The base of every label model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescrowd.core import tree as trees
from bayescrowd.core.model import Crowd, Kind, Model
from bayescrowd.labels import caveats, prediction
from bayescrowd.labels.batches import add_votes
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.graph import LabelGraphRoute
from bayescrowd.support.arrays import Codes, Floats, draw_categorical, draw_dirichlet, generator, normalise, sums
from bayescrowd.support.errors import DataError, check_count
from bayescrowd.support.progress import Progress

_DRAWS, _EM_ROUNDS, _GIBBS_ROUNDS = 400, 200, 10  # For the class shares.
_IMAGINED = 1.0  # Tasks in each group, shared out evenly among the classes.


@dataclass(frozen=True, kw_only=True)
class LabelModel(Model[Votes, LabelFit]):
    """A story of how workers label tasks. A subclass needs only ``define``, and its fields are its settings.

    Examples
    --------
    >>> @dataclass(frozen=True, kw_only=True)
    ... class OneMatrix(LabelModel):
    ...     def define(self, graph):
    ...         import pymc as pm
    ...
    ...         shared = pm.Dirichlet("shared", 2 + 6 * np.eye(graph.n_classes), dims=("true_label", "given_label"))
    ...         even = np.full(graph.n_classes, 1 / graph.n_classes)
    ...         graph.observe(even, confusion=shared * np.ones((graph.votes.n_workers, 1, 1)))
    >>> crowd = OneMatrix().simulate(n_tasks=200, votes_per_task=9)
    >>> bool((OneMatrix().fit(crowd.data).labels == crowd.truth).mean() > 0.85)
    True
    """

    KIND = Kind("labels", Votes, as_votes, add_votes, LabelFit, LabelGraphRoute)

    def simulate(
        self,
        *,
        n_tasks: int = 500,
        n_workers: int = 30,
        n_classes: int = 3,
        votes_per_task: int = 5,
        seed: int | None = 0,
    ) -> Crowd[Votes]:
        """Return a crowd drawn from the prior, with its ``data``, ``truth`` and ``parameters``.

        Tasks, workers and classes are numbered from 0. Each task goes to different workers, chosen at random.
        """
        self.require_priors()
        design = _random_design(n_tasks, n_workers, n_classes, votes_per_task, rng := generator(seed))
        route = self.route(design, posterior=True)
        params = route.draw_prior(rng)
        truth, labels = route.draw_votes(params, rng)
        return Crowd(
            data=replace(design, label_codes=labels.astype(np.int32)),
            truth=pd.Series(design.classes[truth], index=design.tasks, name="label"),
            parameters=trees.dataset(route.reported(params, np.eye(n_classes)[truth]), route.dims, route.coords),
        )

    def review(self, fit: LabelFit) -> LabelFit:
        return fit.noting(*caveats.thin_overlap(fit.data, fit.probabilities.to_numpy()))

    # What a model's likelihood answers. The majority vote, which has none, answers by counting.

    def explain(self, fit: LabelFit) -> LabelFit:
        """Return a fit of the same votes that has a likelihood."""
        return fit

    def predict(self, fit: LabelFit, batch: Votes) -> LabelFit:
        """Return a fit to a new batch in which nothing was learned but its tasks."""
        return prediction.predict(fit, batch, prediction.by_likelihood)

    def scoring_rule(self, fit: LabelFit) -> tuple[Floats, Floats]:
        """Return each class's score before any vote, and what a vote adds, by worker, class and given label."""
        return np.log(fit.crowd.prevalence), np.log(fit.crowd.confusion)

    def class_shares(self, fit: LabelFit, groups: Codes, rng: np.random.Generator) -> Floats:
        """Return shares by draw, group of tasks and class. A task in the group -1 does not count.

        They are found by EM, and for a posterior then by a few Gibbs steps at each draw.
        """
        used, groups, n_classes = groups >= 0, groups[groups >= 0], fit.data.n_classes
        shares = np.full((groups.max() + 1, n_classes), 1 / n_classes)
        imagined, n_draws = np.full(shares.shape, _IMAGINED / n_classes), _DRAWS if fit.is_posterior else 1
        draws: list[Floats] = []
        with Progress("Estimating the class shares", n_draws) as counter:
            for params in fit.some_draws(n_draws, rng):
                overall = np.atleast_2d(params["prevalence"]).mean(axis=0)
                likelihoods = fit.route.e_step(params).probabilities[used] / overall.clip(1e-300)
                for _ in range(0 if draws else _EM_ROUNDS):
                    shares = normalise(sums(normalise(likelihoods * shares[groups]), groups) + imagined)
                for _ in range(_GIBBS_ROUNDS * fit.is_posterior):
                    cells = groups * n_classes + draw_categorical(normalise(likelihoods * shares[groups]), rng)
                    shares = draw_dirichlet(np.bincount(cells, None, shares.size).reshape(shares.shape) + imagined, rng)
                draws.append(shares)
                counter.advance()
        return np.array(draws)


def _random_design(n_tasks: int, n_workers: int, n_classes: int, per_task: int, rng: np.random.Generator) -> Votes:
    """Return who votes on what."""
    sizes = {"n_tasks": n_tasks, "n_workers": n_workers, "n_classes": n_classes, "votes_per_task": per_task}
    for name, size in sizes.items():
        check_count(name, size)
    if per_task > n_workers:
        raise DataError(f"votes_per_task is {per_task}, but n_workers only {n_workers}; raise n_workers.")
    # Floyd's algorithm picks distinct workers without a table of tasks by workers.
    chosen = np.empty((n_tasks, per_task), np.int32)
    for slot, last in enumerate(range(n_workers - per_task, n_workers)):
        candidate = rng.integers(last + 1, size=n_tasks)
        chosen[:, slot] = np.where((chosen[:, :slot] == candidate[:, None]).any(axis=1), last, candidate)
    workers, classes = pd.Index(np.arange(n_workers), name="worker"), pd.Index(np.arange(n_classes), name="label")
    return Votes.unlabelled(chosen, workers, classes, ordered=True)
