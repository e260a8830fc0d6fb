"""NUTS through nutpie."""

import itertools
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from bayescrowd.inference.chains import Run, Statistics, run_chains
from bayescrowd.inference.jobs import POLL_SECONDS
from bayescrowd.inference.record import Record
from bayescrowd.support.arrays import Floats, Params, flatten, flatten_as
from bayescrowd.support.compat import import_nutpie
from bayescrowd.support.progress import Progress

_MOST_JITTER = 0.3
_LEAST_TUNE = 10  # nutpie needs some draws to find a step size.
_STATISTICS = ("diverging", "energy", "n_steps", "step_size")


class Target(Protocol):
    """A log density with its Jacobian and gradient, on one flat, unconstrained vector. Threads share it."""

    shapes: dict[str, tuple[int, ...]]

    def __call__(self, vector: Floats) -> tuple[float, Floats]: ...
    def unconstrain(self, params: Params) -> Params: ...
    def constrain(self, vector: Floats) -> Params: ...


def run_nuts(
    density: Target, start: Params, information: Params, record: Record, tune: int, rng: np.random.Generator
) -> None:
    """Fill a record by NUTS. Every chain starts near ``start``, where ``information`` is the rough curvature."""
    origin, tune = flatten(density.unconstrain(start)), max(tune, _LEAST_TUNE)
    if not len(origin):  # With one class, a model may have nothing to learn.
        record.fill(itertools.repeat(start, record.n_chains * record.n_draws))
        return
    # A start that strays by over two posterior sds may fly into another mode.
    jitter = np.minimum(_MOST_JITTER, 2 / np.sqrt(flatten_as(information, density.shapes)))
    with Progress("Sampling by NUTS", record.n_chains * (tune + record.n_draws)) as counter:
        import_nutpie()
        density(origin)  # Kernels compile on their first call. Only in this thread can Ctrl-C interrupt that.
        run_chains(partial(_run_chain, density, origin, jitter, tune), record, rng.spawn(record.n_chains), counter)


def _run_chain(density: Target, origin: Floats, jitter: Floats, tune: int, run: Run) -> Statistics:
    """Send each draw straight to the record. nutpie keeps none, so the memory budget holds.

    It does not tell a callback which chain is calling, so each chain is a run of its own.
    """
    nutpie, record, draws = import_nutpie(), run.record, itertools.count(-tune)

    def keep(vector: Floats) -> Params:
        if (draw := next(draws)) >= 0:
            params = density.constrain(vector)
            record.add(run.chain, draw, params, record.steps.e_step(params), run.rng)
        run.counter.advance()
        return {"nothing": np.zeros(1)}

    model = nutpie.compiled_pyfunc.from_pyfunc(
        len(origin), lambda: density, lambda *_: keep, [np.dtype("float64")], [(1,)], ["nothing"],
        make_initial_point_fn=lambda seed: origin + np.random.default_rng(seed).uniform(-jitter, jitter),
    )  # fmt: skip
    sampler = nutpie.sample(
        model, draws=record.n_draws, tune=tune, chains=1, cores=1, seed=int(run.rng.integers(2**63)),
        save_warmup=False, progress_bar=False, blocking=False,
    )  # fmt: skip
    while not run.stop.is_set():
        with suppress(TimeoutError):
            trace = sampler.wait(timeout=POLL_SECONDS)
            if next(draws) != record.n_draws:
                raise RuntimeError(f"nutpie {nutpie.__version__} did not report every draw; install another version.")
            return {name: trace.sample_stats[name].to_numpy()[0] for name in _STATISTICS}
    sampler.cancel()
    return {}
