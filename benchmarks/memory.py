"""Print the peak memory of ordinal MMCE's posterior on the web data, beside that of PyMC on the same graph."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import bayescrowd as bc

MODEL = bc.MMCE.paper(gamma=0.25, ordinal=True)


def ours() -> None:
    MODEL.sample(bc.datasets.load("web").data)


def peer() -> None:
    """Keep as many draws, but of one leapfrog step each: their size is the same, and they take far less time."""
    import nutpie

    compiled = nutpie.compile_pymc_model(MODEL.to_pymc(bc.datasets.load("web").data))
    nutpie.sample(compiled, draws=1000, tune=500, chains=4, maxdepth=1, save_warmup=False, progress_bar=False)


def peak_gigabytes(run: Callable[[], object]) -> float:
    """Return the most memory that this process has held by the end of a run."""
    run()
    if (status := Path("/proc/self/status")).exists():  # On Linux, ru_maxrss would count the parent's peak too.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        own, other = pool.map(peak_gigabytes, (ours, peer))
    print(f"bayescrowd {own:.2f} GB; nutpie on the PyMC graph {other:.2f} GB; ratio {own / other:.2f}")


if __name__ == "__main__":
    main()
