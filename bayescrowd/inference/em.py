"""Expectation-maximisation."""

import numpy as np

from bayescrowd.inference.steps import PATIENCE, Estimate, Steps
from bayescrowd.support.arrays import Floats, Params, flatten, split
from bayescrowd.support.progress import Progress

_EXTRAPOLATE_BELOW = 2e-3  # Once no parameter moves further than this, EM has picked its mode.
_MAX_BACKTRACKS = 4


def run_em(steps: Steps, start: Floats, max_iter: int, tol: float) -> Estimate:
    """Alternate M and E steps from class probabilities until no parameter moves by more than ``tol``."""
    params: Params | None = None
    probabilities, objective = start, []
    recent: list[Floats] = []
    with Progress("Fitting by EM") as counter:
        while True:
            previous, params = params, steps.m_step(probabilities, params)
            expectation = steps.e_step(params)
            probabilities = expectation.probabilities
            objective.append(steps.log_density(params, expectation))
            counter.advance()
            moved = np.inf if previous is None else distance(params, previous)
            converged = moved <= tol
            if converged or len(objective) == max_iter or (len(objective) % PATIENCE == 0 and steps.runaway(params)):
                return Estimate(params, objective, converged)
            if steps.may_extrapolate and (recent or moved < _EXTRAPOLATE_BELOW):
                recent.append(flatten(params))
            if len(recent) == 3:
                params, probabilities = _extrapolate(steps, recent, params, objective[-1]) or (params, probabilities)
                recent = []


def distance(one: Params, other: Params) -> float:
    """Return the most by which any entry differs."""
    return float(np.max([np.abs(value - other[name]).max(initial=0) for name, value in one.items()]))


def _extrapolate(steps: Steps, recent: list[Floats], last: Params, log_density: float) -> tuple[Params, Floats] | None:
    """Return where three iterations are heading, and the E step there, if that is higher than the last.

    This is SQUAREM (Varadhan and Roland, 2008).
    """
    first, second, third = recent
    velocity, turn = second - first, third - 2 * second + first
    if not turn.any():
        return None
    length = np.sqrt((velocity**2).sum() / (turn**2).sum())
    for _ in range(_MAX_BACKTRACKS):
        params = split(first + 2 * length * velocity + length**2 * turn, {name: x.shape for name, x in last.items()})
        if length > 1 and steps.allows(params):
            expectation = steps.e_step(params)
            if steps.log_density(params, expectation) >= log_density:
                return params, expectation.probabilities
        length = (length + 1) / 2  # A length of 1 lands on the third.
    return None
