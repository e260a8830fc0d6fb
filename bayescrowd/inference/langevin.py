"""An approximate posterior at one gradient a draw: Langevin dynamics, whose errors are not corrected.

In the order of steps called BAOAB (Leimkuhler and Matthews, 2013), a Normal density is sampled exactly at any stable
step, however its variables are correlated. So it errs only where Laplace's approximation would, and follows a skewed
density further.
"""

import math
from functools import partial

import numpy as np

from bayescrowd.inference.chains import Run, Statistics, run_chains
from bayescrowd.inference.coordinates import Whitened
from bayescrowd.inference.record import Record
from bayescrowd.support.arrays import Floats, dot
from bayescrowd.support.progress import Progress

_LONGEST_STEP, _STABLE = 1.0, 1.3  # The second is in sds of the narrowest direction, in which 2 would explode.
_FRICTION = 0.5
_STRONGEST = 6.0  # A whitened gradient is cut off here, so that a steep wall cannot throw a chain far off.
_POWER_STEPS, _DIFFERENCE_STEP = 12, 1e-4


def run_langevin(density: Whitened, record: Record, tune: int, rng: np.random.Generator) -> None:
    """Fill a record from chains that start near the density's origin."""
    with Progress("Approximating the posterior", record.n_chains * (tune + record.n_draws)) as counter:
        step = min(_LONGEST_STEP, _STABLE / math.sqrt(_sharpest(density, rng)))
        run_chains(partial(_run_chain, density, step, tune), record, rng.spawn(record.n_chains), counter)


def _sharpest(density: Whitened, rng: np.random.Generator) -> float:
    """Return the largest curvature in any direction at the origin, by power iteration, or 1 if that is more."""
    slope, direction = density(np.zeros(density.size))[1], rng.standard_normal(density.size)
    for _ in range(_POWER_STEPS):
        direction = (slope - density(_DIFFERENCE_STEP * direction / (_norm(direction) or 1))[1]) / _DIFFERENCE_STEP
    return max(_norm(direction), 1.0)


def _run_chain(density: Whitened, step: float, tune: int, run: Run) -> Statistics:
    position, momentum, kept = (
        density.nearby(run.rng),
        run.rng.standard_normal(density.size),
        math.exp(-_FRICTION * step),
    )
    for draw in range(-tune, run.record.n_draws):
        if run.stop.is_set():
            break
        momentum = momentum + step * density(position)[1].clip(-_STRONGEST, _STRONGEST)
        refreshed = kept * momentum + math.sqrt(1 - kept**2) * run.rng.standard_normal(density.size)
        position, momentum = position + step / 2 * (momentum + refreshed), refreshed
        if draw >= 0:
            run.add(draw, density.constrain(position))
        run.counter.advance()
    return {}


def _norm(vector: Floats) -> float:
    return math.sqrt(dot(vector, vector))
