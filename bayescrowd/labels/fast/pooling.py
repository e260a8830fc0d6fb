"""Learning how much workers differ, with their own effects integrated out.

The joint mode of effects and their scale is useless, since it sends the scale to 0. So each effect's posterior is
taken as Normal, with the log density's curvature in that entry, and the scales climb the resulting evidence. That
overrates what is known of effects that the classes or other effects can mimic, so their scales come out low.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from bayescrowd.labels.fast.effects import EffectRoute
from bayescrowd.support.arrays import Floats, Params

_IMAGINED = 4.0  # Effects of the starting size, which hold a scale that the votes say little about.
_MOST_ROUNDS = 60
_SETTLED = 0.005
_DECIMALS = 2


class Pooled(NamedTuple):
    """Prior standard deviations by effect, and the approximate log evidence for the model that has them."""

    sds: dict[str, float]
    evidence: float


def learn_sds(route: EffectRoute, names: Collection[str], start: Floats) -> Pooled:
    """Return the sds of the named priors that best explain the votes, by MacKay's fixed-point updates."""
    first = {name: route.priors[name].sd for name in names}
    params = route.m_step(start)
    probabilities = route.e_step(params).probabilities
    for _ in range(_MOST_ROUNDS):
        params = route.m_step(probabilities, params)
        expectation = route.e_step(params)
        probabilities = expectation.probabilities
        evidence, n_determined = _laplace(route, params, probabilities)
        evidence += float(expectation.log_likelihood.sum())
        sds = {
            name: math.sqrt((_squares(route, params, name) + _IMAGINED * sd**2) / (n_determined[name] + _IMAGINED))
            for name, sd in first.items()
        }
        if all(abs(np.log(sd / route.priors[name].sd)) < _SETTLED for name, sd in sds.items()):
            break
        route = route.for_votes(route.data, sds)
    return Pooled({name: max(round(sd, _DECIMALS), 10**-_DECIMALS) for name, sd in sds.items()}, evidence)


def _laplace(route: EffectRoute, params: Params, probabilities: Floats) -> tuple[float, dict[str, float]]:
    """Return what the effects add to the log evidence, and how many entries of each the votes determine."""
    curvature, n_classes = route.curvature(probabilities, params), route.data.n_classes
    evidence, n_determined = 0.0, {}
    for name, prior in route.priors.items():
        # A row of logits has one entry too many, since a constant added to it changes nothing.
        free = 1.0 if params[name].ndim == 1 else max(n_classes - 1, 1) / n_classes
        gain = curvature[name] / free / prior.precision
        n_determined[name] = free * float((gain / (1 + gain)).sum())
        evidence -= (prior.precision * _squares(route, params, name) + free * np.log1p(gain).sum()) / 2
    return float(evidence), n_determined


def _squares(route: EffectRoute, params: Params, name: str) -> float:
    return float(((params[name] - route.priors[name].mean) ** 2).sum())
