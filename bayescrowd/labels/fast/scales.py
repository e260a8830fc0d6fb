"""Learning how much workers differ: the sds of the priors that best explain the votes.

The joint mode of effects and their scale is useless, since it sends the scale to 0. So each effect's posterior is taken
as Normal, with the curvature in that entry, and the scales climb the evidence by MacKay's rule. That overrates what is
known of effects that the classes or other effects can mimic, so their scales come out low.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from bayescrowd.inference.laplace import Hessian
from bayescrowd.labels.fast.effects import EffectRoute
from bayescrowd.labels.logits import MATRIX
from bayescrowd.labels.starts import off_balance
from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as, split
from bayescrowd.support.kernel import kernel

_MOST_ROUNDS, _SETTLED, _DECIMALS = 60, 0.01, 2
# Of the gradient, at the start and in a round. A full first step would let the starting sds pick the mode.
_FIRST_REDUCTION, _REDUCTION = 0.2, 0.05
_MOST_REPEATS = 16
_HOPELESS = 3.0  # A search that trails by this many times its last gain will not catch up.
_EXACT_ROUNDS, _PROBES, _PROBE_TOL, _PROBE_STEPS = 3, 12, 0.01, 100


class Scales:
    """A search for the sds of the named priors, which can be compared with another before it ends.

    Some ``imagined`` effects of the starting size hold a scale that the votes say little about. The ``exact`` ones
    end with some rounds that allow for all the other effects.
    """

    def __init__(self, route: EffectRoute, names: Collection[str], imagined: float, exact: Collection[str]) -> None:
        self._route, self._imagined, self._exact = route, imagined, exact
        self._first = self._sds = {name: route.priors[name].sd for name in names}
        self._params = route.raised(off_balance(route.data, route.rough_start()), None, _FIRST_REDUCTION)
        self._curvature = route.survey(self._params)[1]
        self.evidence: list[float] = []  # Its approximate log, after each round.
        self.is_settled = False

    @property
    def reach(self) -> float:
        """The most evidence that it might end with."""
        gain = abs(self.evidence[-1] - self.evidence[-2]) if len(self.evidence) > 1 else math.inf
        return self.evidence[-1] + _HOPELESS * gain

    def advance(self) -> None:
        """Fit the effects under the present sds, and update those."""
        route, self._params = self._climbed()
        log_likelihood, self._curvature = route.survey(self._params)
        self.evidence.append(log_likelihood - sum(map(self._cost, route.priors)))
        # The first rounds pick the mode, and so their steps are short.
        repeats = min(2 ** (len(self.evidence) - 1), _MOST_REPEATS)
        self._sds = {
            name: _repeated(*self._entries(name), route.priors[name].sd, self._imagined, first, repeats)
            for name, first in self._first.items()
        }
        moves = [abs(math.log(sd / route.priors[name].sd)) for name, sd in self._sds.items()]
        self.is_settled = max(moves, default=0) < _SETTLED or len(self.evidence) == _MOST_ROUNDS

    def finish(self) -> dict[str, float]:
        """Return the sds."""
        while not self.is_settled:
            self.advance()
        for _ in range(_EXACT_ROUNDS if self._exact else 0):
            route, self._params = self._climbed()
            n_determined = _n_determined(route, self._params, self._exact)
            for name in n_determined.keys() & self._first.keys():
                squares = (self._entries(name)[0] ** 2).sum() + self._imagined * self._first[name] ** 2
                self._sds = self._sds | {name: math.sqrt(squares / (n_determined[name] + self._imagined))}
        return {name: max(round(sd, _DECIMALS), 10**-_DECIMALS) for name, sd in self._sds.items()}

    def _climbed(self) -> tuple[EffectRoute, Params]:
        route = self._route = self._route.with_sds(self._sds)
        return route, route.climbed(self._params, self._curvature, _REDUCTION)

    def _entries(self, name: str) -> tuple[Floats, Floats, float]:
        """Return an effect's deviations from the prior, the votes' precision on them, and the share that is free."""
        route, n_classes = self._route, self._route.data.n_classes
        # A row of logits has one entry too many, since a constant added to it changes nothing.
        free = max(n_classes - 1, 1) / n_classes if route.dims[name][-1] in MATRIX else 1.0
        return (self._params[name] - route.priors[name].mean).ravel(), self._curvature[name].ravel() / free, free

    def _cost(self, name: str) -> float:
        """Return what an effect takes from the log evidence."""
        (deviations, precisions, free), prior = self._entries(name), self._route.priors[name].precision
        return float(prior * (deviations**2).sum() + free * np.log1p(precisions / prior).sum()) / 2


def best_search(searches: Sequence[Scales]) -> int:
    """Return the position of the search that would end with the most evidence."""
    left = list(searches)
    while len(left) > 1:
        for search in (going := [each for each in left if not each.is_settled]):
            search.advance()
        best = max(left, key=lambda search: search.evidence[-1])
        left = [each for each in left if each is best or (going and each.reach > best.evidence[-1])]
    return searches.index(left[0])


@kernel
def _repeated(
    deviations: Floats, precisions: Floats, free: float, sd: float, imagined: float, first: float, repeats: int
) -> float:
    """Return an sd after some uses of MacKay's rule, between which the entries move as their own curvature suggests."""
    pulls = deviations * (precisions + sd**-2)
    for _ in range(repeats):
        squares, n_determined, prior = imagined * first**2, imagined, sd**-2
        for n in range(len(pulls)):
            variance = 1 / (precisions[n] + prior)
            squares += (pulls[n] * variance) ** 2
            n_determined += free * precisions[n] * variance
        sd = math.sqrt(squares / n_determined)
    return sd


def _n_determined(route: EffectRoute, params: Params, names: Collection[str]) -> dict[str, float]:
    """Return how many entries of each effect the votes determine, with the classes and all other effects unknown.

    It takes the trace of the inverse Hessian, which each probe gives for a share of the entries.
    """
    density, information = route.local_density(params)
    hessian = Hessian(density, point := flatten(density.unconstrain(params)), flatten_as(information, density.shapes))
    entries, signs = np.arange(len(point)), np.random.default_rng(0).choice([-1.0, 1.0], len(point))
    probes = (signs * (entries % _PROBES == n) for n in range(_PROBES))
    diagonal = np.sum([x * hessian.solve(x, entries, _PROBE_TOL, _PROBE_STEPS) for x in probes], axis=0)
    variances = split(diagonal, density.shapes)
    return {name: max(float((1 - route.priors[name].precision * variances[name]).sum()), 0.0) for name in names}
