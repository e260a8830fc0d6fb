"""A pairwise model's kernels as a function of one flat, unconstrained vector."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescrowd.core.priors import Prior
from bayescrowd.rankings.fast import kernels
from bayescrowd.rankings.pace import OF_A_VOTE
from bayescrowd.rankings.stretch import Stretch, stretched
from bayescrowd.rankings.task_effects import MOST_SCALE, SCALES
from bayescrowd.rankings.terms import Term
from bayescrowd.support.arrays import Floats, Params, flatten, split


class PairDensity:
    """The log density with its Jacobian, and the gradient, in coordinates that NUTS crosses quickly.

    - The scores are held plus a constant, on which nothing depends. Were their plain mean fixed at zero, the doubt
      about a rarely compared item would move all the others together. So their mean weighted by information gets
      an independent Normal density instead, which leaves the centred scores exact.
    - Where the prior lets thinly linked parts lie apart, the scores are held before the stretch ``pace``. The offsets
      below then follow the narrowed scores, since a whole part can move without changing the leads within it.
    - An offset z with information I and scale sd is held as ``(z * (1 + I sd^2) + score * I sd) / sqrt(1 + I sd^2)``.
      With few votes that is z itself, and with many it is the item's whole score on that task, which they pin down.
    - A scale is held as the artanh of its share of the ceiling. It may pass through zero, which only flips the
      signs of its offsets, and so it does not linger near zero as a logit would.
    """

    def __init__(
        self,
        priors: dict[str, Prior],
        terms: dict[str, Term],
        counts: Floats,
        layout: kernels.Layout,
        narrowing: Stretch,
        pace: Stretch,
    ) -> None:
        self._narrowing, self._pace = narrowing, pace
        self.shapes = {name: prior.mean.shape for name, prior in priors.items()}
        self._scales = {offsets: scale for offsets, scale in SCALES.items() if offsets in priors}
        self._items, of_match = {}, OF_A_VOTE * counts.sum(axis=1, keepdims=True)
        # Roughly what the votes say of each score and offset.
        self._information: Params = {
            name: np.bincount(term.positions.ravel(), (of_match * term.weights**2).ravel(), term.size).astype(float)
            for name, term in terms.items()
            if name == "score" or name in SCALES
        }
        if cells := terms.get("task_offset"):  # One task can say only so much of a score.
            item = self._items["task_offset"] = np.empty(cells.size, np.int64)
            item[cells.positions], of_cells = terms["score"].positions, self._information["task_offset"]
            self._information["score"] = np.bincount(item, of_cells / (1 + of_cells), terms["score"].size).astype(float)
        self._information["score"] += priors["score"].precision

        def by_entry(values: Mapping[str, Any], default: float) -> Floats:
            return flatten({name: np.full(shape, values.get(name, default)) for name, shape in self.shapes.items()})

        means = flatten({name: prior.mean for name, prior in priors.items()})
        places = split(np.arange(len(means), dtype=float), self.shapes)
        scaled = [(places[name][0], places[name][-1] + 1, places[scale]) for name, scale in self._scales.items()]
        coordinates = kernels.Coordinates(
            means=means,
            precisions=by_entry({name: prior.precision for name, prior in priors.items()}, 0),
            information=by_entry(self._information, 0.0),
            item=by_entry(self._items, kernels.ABSENT).astype(np.int64),
            scaled=np.array(scaled, np.int64).reshape(-1, 3),
            n_items=terms["score"].size,
            most_scale=MOST_SCALE,
            narrowing=narrowing,
            pace=pace,
            pace_transposed=pace.transpose,
        )
        self._arguments = counts.T.copy(), layout, coordinates

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        return kernels.target(vector, *self._arguments)

    def of_task_effects(self) -> Params:
        """Return the rough curvature in the entries that effects of tasks add or change, as the vector holds them."""
        curvature = {"score": self._information["score"]} if self._items else {}
        for name, scale in self._scales.items():
            curvature |= {name: np.ones(self.shapes[name]), scale: np.array(1.0 + self._information[name].size)}
        return curvature

    def unconstrain(self, params: Params) -> Params:
        """Return the free variables as the vector holds them."""
        free = {name: params[name] for name in self.shapes}
        for name, scale in self._scales.items():
            stretch, shift = self._affine(name, params)
            free[name] = (params[name] + shift) * stretch
            free[scale] = np.arctanh(params[scale] / MOST_SCALE)
        score = stretched(free["score"], self._pace.inverse)
        return free | {"score": score - np.average(score, weights=self._information["score"])}

    def constrain(self, vector: Floats) -> Params:
        """Return the parameters on their natural scale."""
        params = split(stretched(vector, self._pace), self.shapes)
        params["score"] = params["score"] - params["score"].mean()
        for name, scale in self._scales.items():
            params[scale] = MOST_SCALE * np.tanh(params[scale])
            stretch, shift = self._affine(name, params)
            params[name] = np.sign(params[scale]) * (params[name] / stretch - shift)
            params[scale] = np.abs(params[scale])
        return params

    def _affine(self, offsets: str, params: Params) -> tuple[Floats, Floats]:
        information, sd = self._information[offsets], params[self._scales[offsets]]
        score = stretched(params["score"], self._narrowing)[self._items[offsets]] if offsets in self._items else 0
        return np.sqrt(1 + information * sd**2), score * information * sd / (1 + information * sd**2)
