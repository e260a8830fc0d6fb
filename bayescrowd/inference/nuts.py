"""NUTS through nutpie."""

from typing import Any

import numpy as np

from bayescrowd.arrays import Floats, Params
from bayescrowd.compat import quiet_old_stack
from bayescrowd.inference.density import Density, flatten
from bayescrowd.inference.record import Record
from bayescrowd.progress import Progress

_JITTER = 0.3
_LEAST_TUNE = 10  # nutpie needs some draws to find a step size.


def run_nuts(graph: Any, start: Params, record: Record, *, tune: int, rng: np.random.Generator, progress: bool) -> None:
    """Fill a record by NUTS on a graph, with every chain starting near ``start``.

    nutpie calls PyTensor's compiled function rather than compiling the graph itself, which it would do anew
    for every fit. That function holds the GIL and is not thread-safe, so the chains run one after another.
    """
    density = Density(graph, start, jacobian=True, compiled=True, progress=progress)
    origin = flatten(density.unconstrain(start))
    with quiet_old_stack():
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    tune = max(tune, _LEAST_TUNE)
    counter = Progress("Sampling by NUTS", record.n_chains * (tune + record.n_draws), shown=progress)

    def keep(vector: Floats) -> Params:
        counter.advance()
        return {"vector": vector.copy()}

    def jittered(seed: int) -> Floats:
        return origin + np.random.default_rng(seed).uniform(-_JITTER, _JITTER, len(origin))

    model = from_pyfunc(
        len(origin),
        lambda: density,
        lambda *_: keep,
        [np.dtype("float64")],
        [origin.shape],
        ["vector"],
        make_initial_point_fn=jittered,
    )
    with counter:
        sampler = nutpie.sample(
            model,
            draws=record.n_draws,
            tune=tune,
            chains=record.n_chains,
            cores=1,
            seed=int(rng.integers(2**63)),
            save_warmup=False,
            progress_bar=False,
            blocking=False,  # A blocking call would swallow Ctrl-C and return part of a trace.
        )
        try:
            trace = sampler.wait()
        except KeyboardInterrupt:
            sampler.cancel()
            raise

    vectors = trace.posterior["vector"].to_numpy().reshape(-1, len(origin))
    record.fill((density.constrain(vector) for vector in vectors), progress=progress)
    for name in ("diverging", "energy", "n_steps", "step_size"):
        record.sampler_stats[name] = trace.sample_stats[name].to_numpy()
