"""Expectation-maximisation."""

import numpy as np

from bayescrowd.arrays import Floats, Params
from bayescrowd.inference.steps import PATIENCE, Estimate, Steps
from bayescrowd.progress import Progress

MAX_ITER = 10_000
TOL = 1e-8


def run_em(steps: Steps, start: Floats, *, max_iter: int, tol: float, progress: bool) -> Estimate:
    """Alternate M and E steps from class probabilities until no parameter moves by more than ``tol``."""
    params: Params | None = None
    probabilities, objective = start, []
    with Progress("Fitting by EM", shown=progress) as counter:
        while True:
            previous, params = params, steps.m_step(probabilities, params)
            expectation = steps.e_step(params)
            probabilities = expectation.probabilities
            objective.append(steps.log_density(params, expectation))
            counter.advance()
            converged = previous is not None and all(
                np.abs(value - previous[name]).max(initial=0) <= tol for name, value in params.items()
            )
            if converged or len(objective) == max_iter or (len(objective) % PATIENCE == 0 and steps.runaway(params)):
                return Estimate(params, objective, converged)
