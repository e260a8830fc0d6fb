"""A model's own sampler against nutpie on the same PyMC graph, in effective draws a second."""

import time
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayescrowd.support.arrays import Floats
from bayescrowd.support.compat import import_arviz, import_nutpie


class Run(NamedTuple):
    draws: Floats  # (chain, draw, entry)
    least_ess: float
    seconds: float

    @property
    def rate(self) -> float:
        return self.least_ess / self.seconds

    def __str__(self) -> str:
        return f"{self.least_ess:,.0f} in {self.seconds:.1f} s"


def race(model: Any, data: Any, variables: tuple[str, ...], chains: int, draws: int) -> tuple[Run, Run]:
    """Return our run and nutpie's, judged by ``variables`` or else by all the graph's free ones.

    Our clock includes the search for a start, the class probabilities and the convergence checks. nutpie's includes
    only sampling, and it starts from one of our draws, since its own chains would name the classes differently.
    """
    model = model.fit(data, progress=False).model  # Both sides get any learned setting.
    graph = model.to_pymc(data)
    free = [variable.name for variable in graph.free_RVs]
    names, lengths = list(variables or free), {"draws": draws, "tune": draws // 2, "chains": chains}

    model.sample(data, draws=10, tune=10, chains=1, progress=False)
    started = time.perf_counter()
    posterior = model.sample(data, **lengths, progress=False).tree["posterior"]
    ours = judged(posterior, names, time.perf_counter() - started)

    nutpie, start = import_nutpie(), {name: posterior[name].to_numpy()[0, -1] for name in free}
    compiled = nutpie.compile_pymc_model(graph, initial_points=start, jitter_rvs=set(), var_names=names)
    started = time.perf_counter()
    trace = nutpie.sample(compiled, **lengths, seed=0, save_warmup=False, progress_bar=False)
    return ours, judged(trace.posterior, names, time.perf_counter() - started)


def distance(one: Run, other: Run) -> float:
    """Return the largest difference between two runs' means, in posterior sds."""
    gaps = np.abs(one.draws.mean(axis=(0, 1)) - other.draws.mean(axis=(0, 1)))
    return float(np.max(gaps / other.draws.std(axis=(0, 1))))


def judged(posterior: Any, names: list[str], seconds: float) -> Run:
    entries = [(values := posterior[name].to_numpy()).reshape(*values.shape[:2], -1) for name in names]
    draws = np.concatenate(entries, axis=-1)
    ess = import_arviz().ess(xr.Dataset({"all": (("chain", "draw", "entry"), draws)}), method="bulk")
    return Run(draws, float(ess["all"].min()), seconds)
