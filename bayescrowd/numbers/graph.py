"""The graph of a model of numbers: what ``define`` is handed, and the route that needs nothing else."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph, normal
from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function
from bayescrowd.inference.map import learned_scales
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.route import EXACT, OF_TRUTH, REPORTED, WEIGHT, Habits, NumberRoute, integrated
from bayescrowd.support.arrays import Dims, Floats, Params, Tensor
from bayescrowd.support.compat import import_pymc


class NumberGraph(Graph):
    """What the ``define`` of a model of numbers is handed. Its dims are ``task``, ``worker`` and ``vote``.

    Attributes
    ----------
    numbers : Numbers
        The answers that are being modelled.
    task_index, worker_index
        For each vote, the position of its task and of its worker.
    """

    def __init__(self, story: Any, numbers: Numbers, posterior: bool) -> None:
        self.numbers = numbers
        super().__init__(story, numbers, posterior, numbers.coords | {"vote": pd.RangeIndex(numbers.n_votes)})

    def observe(self, *, bias: Tensor = 0.0, scale: Tensor = 1.0, noise: Tensor) -> None:
        """Add the answers, each of which is ``bias + scale * perceived`` plus Student's t times ``noise``.

        What the crowd perceives is standard Normal, and is integrated out. This also adds the weights that make the
        tails heavy, and any shared errors.

        Parameters
        ----------
        bias, scale, noise
            Each is one number, or one for each vote, on the standard scale.
        """
        import pytensor.tensor as pt

        pm, model, numbers = import_pymc(), self._owner, self.numbers
        self._one_of(noise=noise)
        self.habits = Habits(*(x + pt.zeros(self.task_index.shape) for x in (bias, scale, noise)))
        shape, size = model.weight_prior()
        weights = pm.Gamma(WEIGHT, shape, 1 / size, dims="vote")
        of_truth: Any = EXACT.values()
        if model.shared_errors:
            means, sds, (shape, size) = model.truth_priors(numbers)
            of_truth = *map(normal, OF_TRUTH, means, sds), pm.Gamma(OF_TRUTH[2], shape, 1 / size)
        gold = pm.Data("gold_index", np.flatnonzero(numbers.is_gold))
        rows = self.habits.bias, self.habits.scale, weights / self.habits.noise**2
        story = [pt.concatenate([x, pt.zeros(gold.shape) + own]) for x, own in zip(rows, of_truth, strict=True)]
        story += [pt.concatenate([self.task_index, gold]), pt.zeros([self.model.dim_lengths["task"]])]
        tasks = np.append(numbers.task_codes, np.flatnonzero(numbers.is_gold))
        given = np.append(numbers.values, numbers.gold_values[numbers.is_gold])
        values = pm.Data("standard_values", model.scale_by_task(numbers).at(tasks).forth(given))
        self.log_terms = _log_likelihood(values, *story)[:, None]
        signature = "(n),(n),(n),(n),(t)->(n)"
        pm.CustomDist("votes", *story, logp=_log_likelihood, random=_draw, signature=signature, observed=values)

    def expectation(self, log_terms: Tensor) -> tuple[Tensor, Tensor]:
        """There is one term for each task."""
        return log_terms.ones_like(), log_terms[:, 0]

    def _add_data(self) -> None:
        pm, numbers = import_pymc(), self.numbers
        self.task_index = pm.Data("task_index", numbers.task_codes, dims="vote")
        self.worker_index = pm.Data("worker_index", numbers.worker_codes, dims="vote")


class NumberGraphRoute(GraphRoute, NumberRoute):
    @cached_property
    def graph(self) -> NumberGraph:
        return NumberGraph(self.model, self.data, self.posterior)

    @cached_property
    def dims(self) -> Dims:
        return super().dims | REPORTED

    def start(self) -> Floats:
        return np.ones((self.data.n_tasks, 1))

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        """Heavy tails give several modes, so a search starts where any compiled route would end."""
        fast = None if params else self.model.fast_route(self.data)
        return super().m_step(probabilities, fast.rough_fit() if fast else params)

    def habits(self, params: Params) -> Habits:
        return Habits(**self._habits(params))

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        return super().reported(params, probabilities) | self.of_truth(params, rng)

    @cached_property
    def _scales(self) -> list[str]:
        """Only the habits can hold a learned scale. That a noise multiplies the answers' weights is no such thing."""
        habits: Any = SimpleNamespace(model=self.graph.model, log_terms=sum(self.graph.habits))
        return learned_scales(habits, self._initial, self.dims)

    @cached_property
    def _habits(self) -> Function:
        return self.function(self.graph.habits._asdict())


def _log_likelihood(
    values: Tensor, bias: Tensor, scale: Tensor, precision: Tensor, task: Tensor, zeros: Tensor
) -> Tensor:
    import pytensor.tensor as pt

    return integrated(values, bias, scale, precision, zeros[task].inc, pt.log)[2]


def _draw(bias: Any, scale: Any, precision: Any, task: Any, zeros: Any, rng: Any = None, size: Any = None) -> Floats:
    return rng.normal(bias + scale * rng.standard_normal(np.shape(zeros))[task], precision**-0.5)
