"""NUTS: our own on a compiled gradient, and nutpie's on a graph, whose geometry may be anything."""

import itertools
from contextlib import suppress
from functools import partial

import numpy as np

from bayescrowd.inference import split_nuts
from bayescrowd.inference.chains import Run, Statistics, run_chains
from bayescrowd.inference.coordinates import Whitened
from bayescrowd.inference.jobs import POLL_SECONDS
from bayescrowd.inference.record import Record
from bayescrowd.inference.ridges import Aligned
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.compat import import_nutpie
from bayescrowd.support.progress import Progress

_LEAST_TUNE = 10  # nutpie needs some draws to find a step size.
_STATISTICS = ("diverging", "energy", "n_steps", "step_size")


def run_nuts(density: Whitened, record: Record, tune: int, rng: np.random.Generator, on_graph: bool) -> None:
    """Fill a record by NUTS. Every chain starts near the density's origin."""
    tune = max(tune, _LEAST_TUNE)
    if not density.size:  # With one class, a model may have nothing to learn.
        record.fill(itertools.repeat(density.constrain(np.empty(0)), record.n_chains * record.n_draws))
        return
    with Progress("Sampling by NUTS", record.n_chains * (tune + record.n_draws)) as counter:
        # Kernels compile on their first call. Only in this thread can Ctrl-C interrupt that.
        density(np.zeros(density.size))
        if on_graph:
            import_nutpie()
            chain = partial(_run_by_nutpie, density, tune)
        else:
            chain = partial(split_nuts.run_chain, Aligned(density), tune)
        run_chains(chain, record, rng.spawn(record.n_chains), counter)


def _run_by_nutpie(density: Whitened, tune: int, run: Run) -> Statistics:
    """Send each draw straight to the record. nutpie keeps none, so the memory budget holds.

    It does not tell a callback which chain is calling, so each chain is a run of its own.
    """
    nutpie, record, draws = import_nutpie(), run.record, itertools.count(-tune)

    def keep(vector: Floats) -> Params:
        if (draw := next(draws)) >= 0:
            run.add(draw, density.constrain(vector))
        run.counter.advance()
        return {"nothing": np.zeros(1)}

    model = nutpie.compiled_pyfunc.from_pyfunc(
        density.size, lambda: density, lambda *_: keep, [np.dtype("float64")], [(1,)], ["nothing"],
        make_initial_point_fn=lambda seed: density.nearby(np.random.default_rng(seed)),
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
