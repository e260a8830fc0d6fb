"""Time and peak memory as the data grow. Each figure comes from a process of its own.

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
from bayescrowd.models import MODELS
from benchmarks.memory import peak_gigabytes

USUAL = 25_000  # Votes: about the mean of the public sets.
PAIRWISE = ("bt", "noisy-bt")


def votes(n_votes: int, n_workers: int | None = None, n_classes: int = 5) -> pd.DataFrame:
    """Return five votes a task, and 500 a worker unless told otherwise, in no order."""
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
    ("10M votes, 2M tasks, 20,000 workers", partial(votes, 10**7), [("ds",), ("ds", "posterior", 32)]),
]


def apart(measure: Callable[..., float], table: pd.DataFrame, model: str, *options: Any) -> tuple[float, float]:
    """Return the seconds that a fit takes in a process of its own, and the gigabytes by some measure."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        table.to_pickle(path := Path(folder) / "table.pickle")
        return pool.submit(_measured, measure, path, model, *options).result()


def _measured(measure: Callable[..., float], path: Path, model: str, method: str = "em", draws: int = 1000) -> Any:
    warnings.simplefilter("ignore")
    command: Any = bc.rank if model in PAIRWISE else bc.aggregate
    fit = partial(command, model=model, method=method, progress=False)
    fit((comparisons if model in PAIRWISE else votes)(2500), draws=10)  # Load the libraries and the kernels.
    table, started = pd.read_pickle(path), time.perf_counter()
    gigabytes = measure(partial(fit, table, draws=draws))
    return time.perf_counter() - started, gigabytes


def allocated_gigabytes(run: Callable[[], object]) -> float:
    """Return the most that a run has allocated at once. The process's own peak would hide a small fit."""
    tracemalloc.start()
    run()
    return tracemalloc.get_traced_memory()[1] / 1e9


def growth() -> None:
    print(f"| model | {USUAL:,} votes | {10 * USUAL:,} votes | time grows | memory grows |\n|---|---|---|---|---|")
    tables = {make: [make(USUAL), make(10 * USUAL)] for make in (votes, comparisons)}
    for model in (*MODELS, *PAIRWISE):
        usual, large = (
            (apart(peak_gigabytes, table, model)[0], apart(allocated_gigabytes, table, model)[1])
            for table in tables[comparisons if model in PAIRWISE else votes]
        )
        sizes = " | ".join(f"{seconds:.2f} s, {gigabytes * 1000:.0f} MB" for seconds, gigabytes in (usual, large))
        print(f"| `{model}` | {sizes} | {large[0] / usual[0]:.1f} | {large[1] / usual[1]:.1f} |", flush=True)


def large() -> None:
    """Confusion matrices reach their memory budget within 32 draws, so a short posterior shows the peak."""
    print("| data | fit | seconds | peak of the process |\n|---|---|---|---|")
    for name, make, fits in LARGE:
        table = make()
        for fit in fits:
            seconds, peak = apart(peak_gigabytes, table, *fit)
            print(f"| {name} | {', '.join(map(str, fit))} | {seconds:.0f} | {peak:.2f} GB |", flush=True)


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
