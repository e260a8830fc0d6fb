"""Expectation-maximisation."""

import numpy as np

from bayescrowd.inference.steps import PATIENCE, Estimate, Steps
from bayescrowd.support.arrays import Floats, Params, flatten, split
from bayescrowd.support.progress import Progress

MAX_ITER = 10_000
TOL = 1e-8

_CRAWL = 2e-3  # Once no probability moves further, EM has picked its hill.
_MOST_TRIES = 4


def run_em(steps: Steps, start: Floats, *, max_iter: int, tol: float, progress: bool) -> Estimate:
    """Alternate M and E steps from class probabilities until no parameter moves by more than ``tol``."""
    params: Params | None = None
    probabilities, objective = start, []
    crawl: list[Floats] = []
    with Progress("Fitting by EM", shown=progress) as counter:
        while True:
            previous, params = params, steps.m_step(probabilities, params)
            expectation = steps.e_step(params)
            probabilities = expectation.probabilities
            objective.append(steps.log_density(params, expectation))
            counter.advance()
            moved = np.inf if previous is None else _distance(params, previous)
            converged = moved <= tol
            if converged or len(objective) == max_iter or (len(objective) % PATIENCE == 0 and steps.runaway(params)):
                return Estimate(params, objective, converged)
            if steps.may_leap and (crawl or moved < _CRAWL):
                crawl.append(flatten(params))
            if len(crawl) == 3:
                params, probabilities = _leap(steps, crawl, params, objective[-1]) or (params, probabilities)
                crawl = []


def _distance(one: Params, other: Params) -> float:
    return float(np.max([np.abs(value - other[name]).max(initial=0) for name, value in one.items()]))


def _leap(steps: Steps, crawl: list[Floats], last: Params, height: float) -> tuple[Params, Floats] | None:
    """Return where three iterations are heading, and the E step there, if that is higher than the last.

    This is SQUAREM (Varadhan and Roland, 2008).
    """
    first, second, third = crawl
    velocity, turn = second - first, third - 2 * second + first
    if not turn.any():
        return None
    length = np.sqrt((velocity**2).sum() / (turn**2).sum())
    for _ in range(_MOST_TRIES):
        point = first + 2 * length * velocity + length**2 * turn
        if length > 1 and point.min() > 0 and point.max() < 1:
            params = split(point, {name: value.shape for name, value in last.items()})
            expectation = steps.e_step(params)
            if steps.log_density(params, expectation) >= height:
                return params, expectation.probabilities
        length = (length + 1) / 2  # A length of 1 lands on the third.
    return None
