"""The prior on scores that lets thinly linked parts lie apart: as a PyMC variable, and without PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayescrowd.core.priors import ZeroSumNormal
from bayescrowd.rankings.links import Drift
from bayescrowd.rankings.stretch import NO_STRETCH, Stretch, stretched
from bayescrowd.support.arrays import Floats, Tensor
from bayescrowd.support.compat import import_pymc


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
    """A `ZeroSumNormal` that is stretched along orthonormal directions, each of which sums to zero."""

    stretch: Stretch

    def log_density(self, value: Floats) -> float:
        narrowed = stretched(np.array(value, float), self.stretch.inverse)
        return super().log_density(narrowed) - float(np.log(self.stretch.factors).sum())

    def draw(self, rng: np.random.Generator) -> Floats:
        return stretched(super().draw(rng), self.stretch)


def define_scores(sd: float | None, stretch: Stretch) -> Tensor:
    """Add the variable ``score`` to the PyMC model. If ``sd`` is None, it has no prior."""
    pm = import_pymc()
    zero_sum = pm.distributions.transforms.ZeroSumTransform([-1])
    if sd is None:
        return pm.Flat("score", dims="item", default_transform=zero_sum)
    scale = pm.Data("prior_sd_of_score", float(sd))
    if not len(stretch.items):
        return pm.ZeroSumNormal("score", scale, dims="item")
    n_items = len(pm.modelcontext(None).coords["item"])
    part, directions = np.zeros(n_items, np.int64), np.zeros((n_items, stretch.directions.shape[1]))
    part[stretch.items] = np.arange(len(stretch.factors)).repeat(np.diff(stretch.bounds))
    directions[stretch.items] = stretch.directions
    arrays = {"part": part, "directions": directions, "factors": stretch.factors}
    return pm.CustomDist(
        "score", scale, *(pm.Data(f"drift_{name}", array) for name, array in arrays.items()), dist=_draw,
        logp=_log_density, support_point=_zeros, signature="(),(i),(i,d),(p,d)->(i)", default_transform=zero_sum,
        dims="item",
    )  # fmt: skip


def _stretched(score: Tensor, part: Tensor, directions: Tensor, factors: Tensor) -> Tensor:
    along = factors.zeros_like()[part].inc(directions * score[:, None])
    return score + (directions * (along * (factors - 1))[part]).sum(axis=-1)


def _draw(sd: Tensor, part: Tensor, directions: Tensor, factors: Tensor, size: Tensor) -> Tensor:
    independent = import_pymc().Normal.dist(0, sd, shape=part.shape)
    return _stretched(independent - independent.mean(), part, directions, factors)


def _log_density(score: Tensor, sd: Tensor, part: Tensor, directions: Tensor, factors: Tensor) -> Tensor:
    math, narrowed = import_pymc().math, _stretched(score - score.mean(), part, directions, 1 / factors)
    volume = (score.shape[0] - 1) * math.log(sd * np.sqrt(2 * np.pi)) + math.log(factors).sum()
    return -((narrowed / sd) ** 2).sum() / 2 - volume


def _zeros(score: Tensor, *_: Tensor) -> Tensor:
    return score.zeros_like()
