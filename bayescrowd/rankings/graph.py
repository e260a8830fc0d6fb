"""The comparisons as a pairwise model's PyMC graph observes them."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core.graph import Graph, Priors, Tensor
from bayescrowd.core.tree import Dims
from bayescrowd.rankings.design import SCALES, Design
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.compat import import_pymc, quiet_old_stack


class PairGraph(Graph):
    """A pairwise model under construction."""

    def __init__(self, design: Design, dims: Dims, priors: Priors) -> None:
        coords = {dim: index for dim, index in design.coords.items() if len(index) and dim != "opponent"}
        outcomes = pd.Index(OUTCOMES[: 2 + design.has_ties])
        super().__init__({**coords, "match": pd.RangeIndex(len(design.counts)), "outcome": outcomes}, dims, priors)
        self.design = design
        with self.model:
            self.data = {name: self.pm.Data(name, values, dims=axes) for name, (values, axes) in _data(design).items()}

    def of_readers(self, variables: dict[str, Tensor]) -> Tensor:
        """Return the log probability of each match's outcomes for a worker who reads."""
        data, math, score = self.data, self.pm.math, variables["score"]
        advantage = score[data["left_index"]] - score[data["right_index"]] + variables.get("position_effect", 0)
        if "covariate_effect" in variables:
            coefficient = self.report("coefficient", variables["covariate_effect"] / data["covariate_scale"])
            advantage += (data["covariates"] * coefficient).sum(axis=-1)
        if "task_offset" in variables:
            effect = variables["task_offset"] * variables[SCALES["task_offset"]]
            advantage += effect[data["left_cell"]] - effect[data["right_cell"]]
        if "pair_offset" in variables:
            effect = variables["pair_offset"] * variables[SCALES["pair_offset"]]
            advantage += data["pair_sign"] * effect[data["pair_cell"]]
        logits = [advantage / 2, -advantage / 2]
        if self.design.has_ties:
            logits.append(variables["tie_effect"] * math.ones_like(advantage))
        return math.log_softmax(math.stack(logits, axis=-1), axis=-1)

    def observe(self, log_probabilities: Tensor) -> None:
        """Add the counts of each match's outcomes as one observed variable, whose log density has an entry a match."""
        with quiet_old_stack():
            self.pm.CustomDist(
                "votes",
                log_probabilities,
                self.data["counts"].sum(axis=-1).round().astype("int64"),
                dist=_draw_counts,
                logp=_log_likelihood,
                signature="(k),()->(k)",
                observed=self.data["counts"],
                dims=("match", "outcome"),
            )


def holds(model: Any, design: Design) -> bool:
    """Return whether a PyMC model was built from these comparisons, in any row order."""
    shared = {name: values for name, (values, _) in _data(design).items() if name in model.named_vars}
    return all(np.array_equal(model[name].get_value(), values) for name, values in shared.items())


def _data(design: Design) -> dict[str, tuple[np.ndarray, tuple[str, ...]]]:
    matches, terms = design.matches, design.terms
    by_match: dict[str, np.ndarray] = {"left_index": matches.left, "right_index": matches.right}
    by_match["worker_index"] = matches.worker
    if "task_offset" in terms:
        by_match["left_cell"], by_match["right_cell"] = terms["task_offset"].positions.T
    if "pair_offset" in terms:
        by_match |= {"pair_cell": terms["pair_offset"].positions[:, 0], "pair_sign": terms["pair_offset"].weights[:, 0]}
    data: dict[str, tuple[np.ndarray, tuple[str, ...]]] = {name: (by_match[name], ("match",)) for name in by_match}
    data["counts"] = design.counts[:, : 2 + design.has_ties], ("match", "outcome")
    if "covariate_effect" in terms:
        data["covariates"] = matches.covariates, ("match", "covariate")
        data["covariate_scale"] = design.covariate_scale, ("covariate",)
    return data


def _log_likelihood(counts: Tensor, log_probabilities: Tensor, n_votes: Tensor) -> Tensor:
    return (counts * log_probabilities).sum(axis=-1)


def _draw_counts(log_probabilities: Tensor, n_votes: Tensor, size: Tensor) -> Tensor:
    pm = import_pymc()
    return pm.Multinomial.dist(n_votes, pm.math.softmax(log_probabilities, axis=-1)).astype("float64")
