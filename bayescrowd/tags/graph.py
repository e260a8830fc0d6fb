"""The graph of a model of tags: what ``define`` is handed, and the route that needs nothing else."""

from functools import cached_property
from typing import Any

import numpy as np

from bayescrowd.core.graph import Graph
from bayescrowd.core.graph_route import GraphRoute
from bayescrowd.inference.graph import Function
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import Dims, Floats, Params, Tensor
from bayescrowd.support.compat import import_pymc
from bayescrowd.tags.data import Tags
from bayescrowd.tags.route import REPORTED, RULED_OUT, Logits, TagRoute


class TagGraph(Graph):
    """What the ``define`` of a model of tags is handed. Its dims are ``task``, ``worker`` and ``tag``."""

    def __init__(self, story: Any, tags: Tags, posterior: bool) -> None:
        self.tags = tags
        super().__init__(story, tags, posterior, tags.coords)

    def observe(self, *, present: Tensor, hit: Tensor, false: Tensor) -> None:
        """Add the ticks, with each task's tags summed out.

        Each argument is repeated along any dimension that it lacks.

        Parameters
        ----------
        present
            The log odds that a tag applies, by tag.
        hit, false
            The log odds of a tick where the tag applies, and where it does not, by worker and tag.
        """
        import pytensor.tensor as pt

        self._one_of(hit=hit)
        lengths = self.model.dim_lengths
        zeros = pt.zeros([lengths["worker"], lengths["tag"]])
        self.logits = Logits(present + zeros[0], hit + zeros, false + zeros)
        story = *self.logits, self.task_index, self.worker_index, self._gold
        self.log_terms = _log_terms(self._ticks, *story).reshape((-1, 2))
        signature = "(k),(w,k),(w,k),(n),(n),(t,k)->(n,k)"
        import_pymc().CustomDist("votes", *story, logp=_logp, random=_draw, signature=signature, observed=self._ticks)

    def _add_data(self) -> None:
        pm, tags = import_pymc(), self.tags
        self.task_index = pm.Data("task_index", tags.task_codes)
        self.worker_index = pm.Data("worker_index", tags.worker_codes)
        self._ticks = pm.Data("ticks", tags.ticks.astype(float))
        self._gold = pm.Data("gold", tags.gold_codes.astype(float), dims=("task", "tag"))


class TagGraphRoute(GraphRoute, TagRoute):
    @cached_property
    def graph(self) -> TagGraph:
        return TagGraph(self.model, self.data, self.posterior)

    @cached_property
    def dims(self) -> Dims:
        return super().dims | REPORTED

    def logits(self, params: Params) -> Logits:
        return Logits(**self._logits(params))

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        return super().reported(params, probabilities) | self.rates(params)

    @cached_property
    def _logits(self) -> Function:
        return self.function(self.graph.logits._asdict())


def _log_terms(ticks: Tensor, present: Tensor, hit: Tensor, false: Tensor, task: Any, worker: Any, gold: Any) -> Tensor:
    import pytensor.tensor as pt

    terms = []
    for has_it, prior, tick in ((0, -present, false), (1, present, hit)):
        before = RULED_OUT * pt.eq(gold, 1 - has_it).astype("float64") - pt.softplus(-prior)
        terms.append(before[task].inc(ticks * tick[worker] - pt.softplus(tick)[worker]))
    return pt.stack(terms, axis=-1)


def _logp(*arguments: Tensor) -> Tensor:
    import pytensor.tensor as pt

    return pt.logsumexp(_log_terms(*arguments), axis=-1).sum(axis=-1)


def _draw(
    present: Any, hit: Any, false: Any, task: Any, worker: Any, gold: Any, rng: Any = None, size: Any = None
) -> Any:
    has_it = np.where(gold == NO_GOLD, rng.logistic(size=gold.shape) < present, gold)
    logits = np.where(has_it[task], hit[worker], false[worker])
    return 1.0 * (rng.logistic(size=logits.shape) < logits)
