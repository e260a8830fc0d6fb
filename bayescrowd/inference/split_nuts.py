"""NUTS for densities that are nearly Normal, as those of the compiled routes are once whitened.

The leapfrog's error grows with the number of variables, even if all are exactly Normal. Here the motion under a Normal
is a rotation, and is exact, so that only the rest of the density limits the step (Shahbaba et al., 2014). Warm-up fits
that Normal to the draws and their gradients. The trajectories are Betancourt's (2017), and the draws are exact.
"""

import math
from typing import NamedTuple

import numpy as np

from bayescrowd.inference.chains import Run, Statistics
from bayescrowd.inference.ridges import Aligned
from bayescrowd.support.arrays import Floats, dot
from bayescrowd.support.kernel import kernel

_MAX_DEPTH, _DIVERGENCE = 10, 1000.0
_FIRST_STEP, _LONGEST_STEP = 0.25, 1.1  # In radians. Three of the longest make a U-turn.
_ACCEPTANCE = 0.8
_WINDOWS = (
    0.05,
    0.12,
    0.25,
    0.45,
    0.8,
)  # Shares of the warm-up. The Normal is fitted anew to each stretch between two.
_LEAST_WINDOW = 10


class _State(NamedTuple):
    """A point in the whitened coordinates, with the log density and its gradient, and a standard Normal momentum."""

    position: Floats
    momentum: Floats
    value: float
    gradient: Floats
    energy: float


class _Tree(NamedTuple):
    """A stretch of trajectory, with its ends in the order of time, and a draw from it."""

    first: _State
    last: _State
    drawn: _State
    log_weight: float
    has_turned: bool = False


def run_chain(density: Aligned, tune: int, run: Run) -> Statistics:
    """Send each draw straight to the record."""
    chain, pace, window, rows = _Chain(density, run.rng), _Pace(_FIRST_STEP), _Window(density.size), []
    ends = [round(share * tune) for share in _WINDOWS]
    for iteration in range(tune + run.record.n_draws):
        if run.stop.is_set():
            return {}
        statistics = chain.advance(pace.trial if iteration < tune else pace.settled)
        if iteration >= tune:
            rows.append(statistics)
            run.add(iteration - tune, density.constrain(chain.state.position))
        else:
            pace.learn(statistics["acceptance_rate"])
            if iteration >= ends[0]:
                window.add(chain.state.position, chain.state.gradient)
            if iteration in ends and window.size >= _LEAST_WINDOW:
                chain.mean, chain.sd = window.normal(chain.mean, chain.sd)
                pace, window = _Pace(pace.settled), _Window(density.size)
        run.counter.advance()
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


class _Chain:
    def __init__(self, density: Aligned, rng: np.random.Generator) -> None:
        self._density, self._rng = density, rng
        self.mean, self.sd = np.zeros(density.size), np.ones(density.size)
        value, gradient = density(position := density.nearby(rng))
        self.state = _State(position, self.mean, value, gradient, 0.0)

    def advance(self, step: float) -> dict[str, float]:
        """Take the next draw from a trajectory that doubles until it turns, and return its statistics."""
        momentum, rng = self._rng.standard_normal(len(self.mean)), self._rng
        start = self.state._replace(momentum=momentum, energy=dot(momentum, momentum) / 2 - self.state.value)
        self._errors: list[float] = []
        tree = _Tree(start, start, start, -start.energy)
        for depth in range(_MAX_DEPTH):
            signed = step if rng.random() < 0.5 else -step
            if not (added := self._grown(tree.last if signed > 0 else tree.first, signed, depth, start.energy)):
                break
            if (tree := self._joined(tree, added, signed, against=tree.log_weight)).has_turned:
                break
        self.state, errors = tree.drawn, np.nan_to_num(self._errors, nan=np.inf)
        return {
            "diverging": bool(np.abs(errors).max() > _DIVERGENCE),
            "energy": self.state.energy,
            "n_steps": len(errors),
            "step_size": step,
            "acceptance_rate": np.exp(-errors.clip(0)).mean(),
        }

    def _grown(self, state: _State, step: float, depth: int, energy: float) -> _Tree | None:
        """Return the next ``2**depth`` states, unless they diverge or turn."""
        if not depth:
            state = self._stepped(state, step)
            self._errors.append(state.energy - energy)
            return _Tree(state, state, state, -state.energy) if abs(state.energy - energy) <= _DIVERGENCE else None
        if not (near := self._grown(state, step, depth - 1, energy)):
            return None
        if not (far := self._grown(near.last if step > 0 else near.first, step, depth - 1, energy)):
            return None
        tree = self._joined(near, far, step, against=np.logaddexp(near.log_weight, far.log_weight))
        return None if tree.has_turned else tree

    def _joined(self, near: _Tree, far: _Tree, step: float, against: float) -> _Tree:
        """Return both as one. The far one's draw is taken with the odds of its weight ``against`` another."""
        drawn = far.drawn if self._rng.exponential() > against - far.log_weight else near.drawn
        early, late = (near, far) if step > 0 else (far, near)
        # The ends alone would miss a whole revolution.
        spans = [(early.first, late.last), (early.first, late.first), (early.last, late.last)]
        has_turned = any(_has_turned(*a[:2], *b[:2], self.sd) for a, b in spans[: 1 if far.first is far.last else 3])
        return _Tree(early.first, late.last, drawn, np.logaddexp(near.log_weight, far.log_weight), has_turned)

    def _stepped(self, state: _State, step: float) -> _State:
        momentum = state.momentum.copy()
        _kick(momentum, state.position, state.gradient, self.mean, self.sd, step / 2)
        position = _rotated(momentum, state.position, self.mean, self.sd, step)
        value, gradient = self._density(position)
        _kick(momentum, position, gradient, self.mean, self.sd, step / 2)
        return _State(position, momentum, value, gradient, dot(momentum, momentum) / 2 - value)


class _Pace:
    """The step size, by dual averaging (Hoffman and Gelman, 2014)."""

    def __init__(self, step: float) -> None:
        self.trial = self.settled = self._first = step
        self._count, self._shortfall = 0, 0.0

    def learn(self, acceptance: float) -> None:
        self._count += 1
        self._shortfall += (_ACCEPTANCE - acceptance - self._shortfall) / (self._count + 10)
        self.trial = min(self._first * math.exp(-10 * math.sqrt(self._count) * self._shortfall), _LONGEST_STEP)
        self.settled *= (self.trial / self.settled) ** self._count**-0.75


class _Window:
    """The moments of some draws and of their gradients."""

    def __init__(self, n_entries: int) -> None:
        self.size, self._means, self._squares = 0, np.zeros((2, n_entries)), np.zeros((2, n_entries))

    def add(self, position: Floats, gradient: Floats) -> None:
        self.size += 1
        deviations = np.stack([position, gradient]) - self._means
        self._means += deviations / self.size
        self._squares += deviations**2 * (1 - 1 / self.size)

    def normal(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Return the Normal whose gradients best match, which for a Normal density is exact after any two draws.

        An entry that has not moved keeps the given mean and sd.
        """
        has_moved = self._squares.all(axis=0)
        variance = np.sqrt(np.divide(self._squares[0], self._squares[1], out=sd**4, where=has_moved))
        return np.where(has_moved, self._means[0] + variance * self._means[1], mean), np.sqrt(variance)


@kernel
def _kick(momentum: Floats, position: Floats, gradient: Floats, mean: Floats, sd: Floats, time: float) -> None:
    """Push the momentum by what the gradient has beyond the Normal's."""
    for n in range(len(momentum)):
        momentum[n] += time * (sd[n] * gradient[n] + (position[n] - mean[n]) / sd[n])


@kernel
def _rotated(momentum: Floats, position: Floats, mean: Floats, sd: Floats, angle: float) -> Floats:
    """Return the position after some time under the Normal alone, and turn the momentum."""
    moved, cos, sin = np.empty(len(position)), math.cos(angle), math.sin(angle)
    for n in range(len(position)):
        standard = (position[n] - mean[n]) / sd[n]
        moved[n] = mean[n] + sd[n] * (cos * standard + sin * momentum[n])
        momentum[n] = cos * momentum[n] - sin * standard
    return moved


@kernel
def _has_turned(start: Floats, at_start: Floats, end: Floats, at_end: Floats, sd: Floats) -> bool:
    """Return whether the momentum at either end would bring two positions closer."""
    span = (end - start) / sd
    return dot(span, at_start) < 0 or dot(span, at_end) < 0
