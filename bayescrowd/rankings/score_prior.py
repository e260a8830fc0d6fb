"""The prior on scores that lets thinly linked parts lie apart: as a PyMC variable, and without PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np

from bayescrowd.core.priors import ZeroSumNormal
from bayescrowd.rankings.links import Drift, Links
from bayescrowd.rankings.pace import pace
from bayescrowd.rankings.stretch import NO_STRETCH, Stretch, stretched
from bayescrowd.support.arrays import Floats, Tensor
from bayescrowd.support.compat import import_pymc

_MEAN = 3  # Its place among the parameters that follow the drift's.


def widening(drifts: Mapping[int, Drift], ratios: Floats) -> Stretch:
    """Return the stretch that adds drift to independent scores. ``ratios`` is ``link_sd / score_sd`` by group."""
    if not (used := {group: drift for group, drift in drifts.items() if ratios[group]}):
        return NO_STRETCH
    bounds = np.cumsum([0, *(len(drift.items) for drift in used.values())])
    width = max(len(drift.sds) for drift in used.values())
    directions, factors = np.zeros((bounds[-1], width)), np.ones((len(used), width))
    for part, (group, drift) in enumerate(used.items()):
        directions[bounds[part] : bounds[part + 1], : len(drift.sds)] = drift.directions
        factors[part, : len(drift.sds)] = np.hypot(1, ratios[group] * drift.sds)
    return Stretch(np.concatenate([drift.items for drift in used.values()]), bounds, directions, directions, factors)


@dataclass(frozen=True)
class StretchedNormal(ZeroSumNormal):
    """A `ZeroSumNormal` that is stretched along orthonormal directions, each of which sums to zero.

    Its ``mean`` is that before the stretch.
    """

    stretch: Stretch

    def log_density(self, value: Floats) -> float:
        narrowed = stretched(np.array(value, float), self.stretch.inverse)
        return super().log_density(narrowed) - float(np.log(self.stretch.factors).sum())

    def draw(self, rng: np.random.Generator) -> Floats:
        return stretched(super().draw(rng), self.stretch)


def define_scores(sd: float | None, stretch: Stretch, links: Links, mean: Floats) -> Tensor:
    """Add the variable ``score`` to the PyMC model. If ``sd`` is None, it has no prior."""
    pm = import_pymc()
    if sd is None:
        return pm.Flat("score", dims="item", default_transform=pm.distributions.transforms.ZeroSumTransform([-1]))
    scale = pm.Data("prior_sd_of_score", float(sd))
    if not len(stretch.items):
        return pm.ZeroSumNormal("score", scale, dims="item")
    part = np.zeros(links.n_items, np.int64)
    part[stretch.items] = np.arange(len(stretch.factors)).repeat(np.diff(stretch.bounds))

    def by_item(rows: Floats) -> Floats:
        whole = np.zeros((links.n_items, rows.shape[1]))
        whole[stretch.items] = rows
        return whole

    paced = pace(stretch, sd**-2, links)
    arrays = {
        "drift_part": part, "drift_directions": by_item(stretch.directions), "drift_factors": stretch.factors,
        "pace_directions": by_item(paced.directions), "pace_duals": by_item(paced.duals), "pace_factors": paced.factors,
        "narrowed_mean": stretched(mean, stretch.inverse),
    }  # fmt: skip
    return pm.CustomDist(
        "score", scale, *starmap(pm.Data, arrays.items()), dist=_draw, logp=_log_density, support_point=_zeros,
        signature="(),(i),(i,d),(p,d),(i,d),(i,d),(p,d),(i)->(i)", default_transform=_transform(), dims="item",
    )  # fmt: skip


def _stretched(score: Tensor, part: Tensor, directions: Tensor, duals: Tensor, factors: Tensor) -> Tensor:
    along = factors.zeros_like()[part].inc(duals * score[:, None])
    return score + (directions * (along * (factors - 1))[part]).sum(axis=-1)


def _draw(sd: Tensor, part: Tensor, directions: Tensor, factors: Tensor, *rest: Tensor) -> Tensor:
    independent = import_pymc().Normal.dist(rest[_MEAN], sd, shape=part.shape)
    return _stretched(independent - independent.mean(), part, directions, directions, factors)


def _log_density(score: Tensor, sd: Tensor, part: Tensor, directions: Tensor, factors: Tensor, *rest: Tensor) -> Tensor:
    math, narrowed = import_pymc().math, _stretched(score - score.mean(), part, directions, directions, 1 / factors)
    volume = (score.shape[0] - 1) * math.log(sd * np.sqrt(2 * np.pi)) + math.log(factors).sum()
    return -(((narrowed - rest[_MEAN]) / sd) ** 2).sum() / 2 - volume


def _zeros(score: Tensor, *_: Tensor) -> Tensor:
    return score.zeros_like()


def _transform() -> Any:
    """Return the coordinates of `pace`, without which MAP takes thousands of steps on a long ladder.

    A transform may read only the variable's inputs, which begin with its size. So the pace is among its parameters.
    """
    zero_sum: Any = import_pymc().distributions.transforms.ZeroSumTransform

    def pace_among(inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        _size, _sd, part, _directions, _factors, directions, duals, factors, *_ = inputs
        return part, directions, duals, factors

    class Paced(zero_sum):  # type: ignore[misc]
        def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
            part, directions, duals, factors = pace_among(inputs)
            return super().forward(_stretched(value, part, directions, duals, 1 / factors), *inputs)

        def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
            return _stretched(super().backward(value, *inputs), *pace_among(inputs))

        def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
            return import_pymc().math.log(pace_among(inputs)[-1]).sum()

    return Paced([-1])
