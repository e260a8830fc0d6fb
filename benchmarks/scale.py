"""Time and peak memory as the data grow.

``python -m benchmarks.scale growth`` runs only that table; the others are ``large`` and ``first-run``.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd

import bayescrowd as bc
from bayescrowd.catalog import MODELS
from benchmarks.memory import peak_gigabytes
from benchmarks.speed import timed

USUAL = 25_000  # Votes: about the mean of the public sets.
_LONG = 30.0  # Seconds. Tracing memory adds next to nothing to such a run.
PAIRWISE = ("bt", "noisy-bt")


def votes(n_votes: int, n_workers: int | None = None, n_classes: int = 5) -> pd.DataFrame:
    """Return five votes per task, and 500 a worker unless told otherwise, in no order."""
    crowd = bc.DawidSkene(prior_strength=5 * n_classes).simulate(
        n_tasks=n_votes // 5, n_workers=n_workers or n_votes // 500, n_classes=n_classes
    )
    return crowd.data.to_frame().sample(frac=1, random_state=0, ignore_index=True)


def comparisons(n_votes: int, n_items: int | None = None) -> pd.DataFrame:
    """Return 500 comparisons a worker, and 100 an item unless told otherwise."""
    sizes = {"n_items": n_items or n_votes // 100, "n_workers": n_votes // 500, "n_comparisons": n_votes}
    return bc.NoisyBradleyTerry().simulate(**sizes, ties=False).data.to_frame()


LARGE: list[tuple[str, Callable[[], pd.DataFrame], list[tuple[Any, ...]]]] = [
    ("2M comparisons of 100,000 items", partial(comparisons, 2 * 10**6, 10**5), [("bt",), ("noisy-bt",)]),
    ("250,000 votes, 1,000 workers, 100 classes", partial(votes, 250_000, 1000, 100), [("ds",), ("auto",)]),
    ("10M votes, 2M tasks, 20,000 workers", partial(votes, 10**7), [("ds",), ("auto",), ("auto", "approximate", 100)]),
]


def fitter(model: str, method: str = "em", draws: int = 1000) -> Callable[[pd.DataFrame], object]:
    """Return a fit of one kind, with its libraries and kernels loaded."""
    warnings.simplefilter("ignore")
    command: Any = bc.rank if model in PAIRWISE else bc.aggregate
    fit = partial(command, model=model, method=method, progress=False)
    fit((comparisons if model in PAIRWISE else votes)(2500), draws=10)
    return partial(fit, draws=draws)


def growth() -> None:
    print(f"| model | {USUAL:,} votes | {10 * USUAL:,} votes | time grows | memory grows |\n|---|---|---|---|---|")
    tables = {make: [make(USUAL), make(10 * USUAL)] for make in (votes, comparisons)}
    for model in (*MODELS, *PAIRWISE):
        fit = fitter(model)
        usual, large = (_cost(partial(fit, table)) for table in tables[comparisons if model in PAIRWISE else votes])
        sizes = " | ".join(f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (usual, large))
        print(f"| `{model}` | {sizes} | {large[0] / usual[0]:.1f} | {large[1] / usual[1]:.1f} |", flush=True)


def _cost(run: Callable[[], object]) -> tuple[float, float]:
    """Return a run's seconds, and the most megabytes that it allocates at once. The process's peak would hide them."""
    tracemalloc.start()
    seconds = timed(run)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds if seconds > _LONG else timed(run)[1], peak / 1e6


def large() -> None:
    print("| data | fit | seconds | peak of the process |\n|---|---|---|---|")
    for name, make, fits in LARGE:
        with tempfile.TemporaryDirectory() as folder:
            make().to_pickle(path := Path(folder) / "table.pickle")
            for fit in fits:
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    peak, seconds = pool.submit(_peak_and_seconds, path, *fit).result()
                print(f"| {name} | {', '.join(map(str, fit))} | {seconds:.0f} | {peak:.2f} GB |", flush=True)


def _peak_and_seconds(path: Path, *kind: Any) -> tuple[float, float]:
    return timed(partial(peak_gigabytes, partial(fitter(*kind), pd.read_pickle(path))))


def first_run() -> None:
    print("| `aggregate` on rte | with an empty cache | again |\n|---|---|---|")
    for options in ("--model ds", "--model ds --method posterior", "--model auto"):
        with tempfile.TemporaryDirectory() as folder:
            bc.datasets.load("rte").data.to_frame().to_csv(path := Path(folder) / "rte.csv", index=False)
            command, seconds = [sys.executable, "-m", "bayescrowd", "aggregate", str(path), *options.split()], []
            for _ in range(2):
                started = time.perf_counter()
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": folder}, check=True, capture_output=True)
                seconds.append(f"{time.perf_counter() - started:.1f} s")
        print(f"| `{options}` | {' | '.join(seconds)} |", flush=True)


TABLES: dict[str, Callable[[], None]] = {"growth": growth, "large": large, "first-run": first_run}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
