"""Models as a user writes them: a graph, and no private name."""

from dataclasses import dataclass

import numpy as np

import bayescrowd as bc
from bayescrowd.support.compat import import_pymc

pm = import_pymc()


def one_coin(right, n_classes):
    right, same = right[:, None, None], np.eye(n_classes)
    return right * same + (1 - right) * (1 - same) / (n_classes - 1)


@dataclass(frozen=True, kw_only=True)
class OneSkill(bc.LabelModel):
    skill_sd: float = 1.0

    def define(self, graph):
        right = pm.math.sigmoid(pm.Normal("skill", 1, self.skill_sd, dims="worker"))
        prevalence = pm.Dirichlet("prevalence", np.full(graph.n_classes, 2.0), dims="label")
        graph.observe(prevalence, confusion=one_coin(right, graph.n_classes))


@dataclass(frozen=True, kw_only=True)
class Thurstone(bc.RankModel):
    def define(self, graph):
        score = pm.Normal("score", 0, 1, dims="item")
        graph.observe(left_wins=pm.math.invprobit(score[graph.left_index] - score[graph.right_index]))


def model_of(define, base=bc.LabelModel):
    """A model whose define is this function of the graph."""
    return type("Mine", (base,), {"define": lambda self, graph: define(graph)})()
