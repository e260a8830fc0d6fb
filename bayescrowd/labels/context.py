"""What moves a worker's skill and leaning in the hierarchical model: the task's topic, and the worker's groups.

With z[w] for the centred terms of worker w, and t for the topic of the task::

    topic_ease[t]        ~ Normal(0, topic_ease_sd)
    topic_skill[w, t]    ~ Normal(0, topic_skill_sd)
    group_skill[g]       ~ Normal(0, 0.7)
    group_leaning[g, l]  ~ Normal(0, 0.7)
    skill[w] gains z[w] @ group_skill + topic_ease[t] + topic_skill[w, t]
    bias[w]  gains z[w] @ group_leaning @ leanings
"""

from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.

from bayescrowd.core import facts, ids, terms
from bayescrowd.core.graph import normal
from bayescrowd.labels.data import Votes
from bayescrowd.labels.logits import leanings
from bayescrowd.support.arrays import Codes, Floats, Params, Tensor, sums
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import DataError, listing, plural, show

USUAL_SDS = {"topic_ease": 0.3, "topic_skill": 0.5}
_GROUP_SD = 0.7  # Two groups then differ by about one logit.
_MANY_TOPICS = 30
_LEVEL = 0.95  # The upper end of a 90% interval.


def with_random_levels(model: Any, votes: Votes, rng: np.random.Generator) -> Votes:
    """Return simulated votes with three topics and two levels of each group, where the model names such columns."""

    def column(name: str, levels: str, size: int) -> pd.DataFrame:
        return pd.DataFrame({name: rng.permutation(np.resize(list(levels), size))})

    if model.topic:
        votes = votes.with_tasks(column(model.topic, "abc", votes.n_tasks))
    for name in ["group"] if model.groups == "all" else model.groups or ():
        votes = votes.with_workers(column(name, "ab", votes.n_workers))
    return votes


class Context:
    """The topics and groups of one set of votes. A cell is a worker on one topic."""

    def __init__(self, model: Any, votes: Votes) -> None:
        self._model, self._votes = model, votes
        self.topics, self.terms = model.topics, model.group_terms
        if model.topic and self.topics is None:
            self.topics = tuple(sorted(self._topic_of_task.dropna().unique()))
            if not self.topics or len(self.topics) > max(_MANY_TOPICS, len(votes.tasks) / 2):
                raise DataError(
                    f"the topic {show(model.topic)} has {plural(len(self.topics), 'value')} on "
                    f"{plural(len(votes.tasks), 'task')}; name a column whose values many tasks share."
                )
        if model.groups and self.terms is None:
            rows = facts.rows_for(votes.worker_table, votes.workers)[self._columns]
            names = facts.identifying(rows.select_dtypes(exclude=float)) if model.groups == "all" else []
            self.terms = terms.terms_of(rows.drop(columns=names))
        self.leanings = leanings(votes.classes, model.ordinal is True)

    def unused(self) -> tuple[str, ...]:
        """Return a notice of the columns of groups that give no term."""
        used = {term.column for term in self.terms or ()}
        if not self._model.groups or not (idle := [name for name in self._columns if name not in used]):
            return ()
        return (
            f"Left {listing(idle)} out of the groups, because a column cannot form groups if it is constant, or "
            "is text that differs for most workers.",
        )

    @cached_property
    def design(self) -> Floats:
        return terms.design(self.terms, self._votes.worker_table, self._votes.workers)

    @cached_property
    def coords(self) -> dict[str, pd.Index]:
        coords = {"topic": pd.Index(self.topics, name="topic", dtype=object)} if self.topics else {}
        if self.terms:
            coords |= {"group_term": terms.names(self.terms, "group_term"), "leaning": self.leanings.index}
        return coords

    def effects(self) -> dict[str, tuple[Any, ...]]:
        """Return the prior mean, the prior sd and the dims of each variable."""
        effects: dict[str, tuple[Any, ...]] = {}
        if self.topics:
            effects["topic_ease"] = 0, self._model.sds()["topic_ease"], "topic"
            effects["topic_skill"] = 0, self._model.sds()["topic_skill"], "worker", "topic"
        if self.terms:
            effects |= {
                "group_skill": (0, _GROUP_SD, "group_term"),
                "group_leaning": (0, _GROUP_SD, "group_term", "leaning"),
            }
        return effects

    def define(self, graph: Any, skill: Tensor, bias: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Add the variables. Return the workers' skill and bias with their groups', and any gain in skill by vote."""
        pm, by_vote = import_pymc(), None
        for dim, index in self.coords.items():
            graph.add_dim(dim, index)
        effects = {name: normal(name, mean, sd, dims=tuple(dims)) for name, (mean, sd, *dims) in self.effects().items()}
        if self.terms:
            design = pm.Data("groups", self.design, dims=("worker", "group_term"))
            skill = skill + design @ effects["group_skill"]
            bias = bias + design @ effects["group_leaning"] @ self.leanings.to_numpy()
        if self.topics:
            topic = pm.Data("topic_index", self.topic_codes, dims="task")[graph.task_index]
            by_vote = (topic >= 0) * (effects["topic_ease"] + effects["topic_skill"])[graph.worker_index, topic]
        return skill, bias, by_vote

    @cached_property
    def topic_codes(self) -> Codes:
        """Each task's position among the topics, or -1 if it has none, or a new one."""
        if self._votes.task_table is None:
            return np.full(len(self._votes.tasks), -1)
        return pd.Index(self.topics).str.lower().get_indexer(pd.Index(self._topic_of_task.str.lower()))

    @cached_property
    def cells(self) -> tuple[Codes, Codes, Codes]:
        """Each row's cell, and each cell's worker and topic."""
        votes = self._votes
        if not self.topics or not votes.n_rows:
            return votes.worker_codes, np.arange(votes.n_workers), np.full(votes.n_workers, -1)
        topic = self.topic_codes[votes.task_codes]
        of_row, example = ids.number_rows(votes.worker_codes, topic + 1)
        return of_row, votes.worker_codes[example], topic[example]

    def with_groups(self, params: Params) -> tuple[Floats, Floats]:
        """Return the workers' skill and bias with those of their groups."""
        if not self.terms:
            return params["skill"], params["bias"]
        leaning = self.design @ params["group_leaning"] @ self.leanings.to_numpy()
        return params["skill"] + self.design @ params["group_skill"], params["bias"] + leaning

    def gains(self, params: Params) -> Floats:
        """Return what its topic adds to the skill in each cell."""
        _, worker, topic = self.cells
        return (topic >= 0) * (params["topic_ease"] + params["topic_skill"])[worker, topic]

    def by_worker(self, by_cell: Floats) -> Floats:
        if not self.topics:
            return by_cell
        totals = sums(by_cell.reshape(len(by_cell), -1), self.cells[1], self._votes.n_workers)
        return totals.reshape(-1, *by_cell.shape[1:])

    def pulled_back(self, by_gain: Floats, by_skill: Floats, by_bias: Floats, power: int) -> Params:
        """Return gradients in the variables, from those by cell and by worker. The ``power`` 2 gives curvatures."""
        found: Params = {}
        if self.topics:
            _, worker, topic = self.cells
            table = np.zeros((self._votes.n_workers, len(self.topics) + 1))
            table[worker, topic] = by_gain
            found |= {"topic_ease": table[:, :-1].sum(axis=0), "topic_skill": table[:, :-1]}
        if self.terms:
            design, basis = self.design.T**power, self.leanings.to_numpy().T ** power
            found |= {"group_skill": design @ by_skill, "group_leaning": design @ by_bias @ basis}
        return found

    def widening(self) -> float:
        """Return the factor on the learned spread of workers at which the groups' intervals allow for its own error.

        However many votes they give, a few workers say little of how much workers differ. So the spread is raised by
        Student's quantile over the Normal one.
        """
        if not self.terms:
            return 1.0
        n_workers = self._votes.n_workers
        n_free = max(n_workers - 1 - int(np.linalg.matrix_rank(self.design)), 1)
        return float(scipy.special.stdtrit(n_free, _LEVEL) / NormalDist().inv_cdf(_LEVEL))

    @property
    def _columns(self) -> list[str]:
        return facts.chosen(self._votes.worker_table, self._model.groups, "groups", "worker")

    @cached_property
    def _topic_of_task(self) -> pd.Series:
        [column] = facts.chosen(self._votes.task_table, [self._model.topic], "topic", "task")
        return facts.as_levels(facts.rows_for(self._votes.task_table, self._votes.tasks)[column])
