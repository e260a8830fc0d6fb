"""Time and peak memory as the data grow. Each figure comes from a process of its own.

``python -m benchmarks.scale growth`` runs only that table; the others are ``large`` and ``first-run``.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import bayescrowd as bc
from bayescrowd.models import MODELS
from benchmarks.memory import peak_gigabytes

USUAL = 100_000  # Votes. The largest public set has about as many.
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


def measure(table: pd.DataFrame, model: str, method: str = "em", draws: int = 1000) -> tuple[float, float, float]:
    """Return the seconds that a fit takes, the gigabytes that it adds, and those of the whole process."""
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        table.to_pickle(path := Path(folder) / "table.pickle")
        return pool.submit(_measure, path, model, method, draws).result()


def _measure(path: Path, model: str, method: str, draws: int) -> tuple[float, float, float]:
    warnings.simplefilter("ignore")
    fit: Any = partial(bc.rank if model in PAIRWISE else bc.aggregate, model=model, method=method, progress=False)
    fit((comparisons if model in PAIRWISE else votes)(2500), draws=10)  # Load the libraries and the kernels.
    table = pd.read_pickle(path)
    before, started = psutil.Process().memory_info().rss / 1e9, time.perf_counter()
    peak = peak_gigabytes(partial(fit, table, draws=draws))
    return time.perf_counter() - started, peak - before, peak


def growth() -> None:
    print("| model | 100,000 votes | 1,000,000 votes | time grows | memory grows |\n|---|---|---|---|---|")
    tables = {make: [make(USUAL), make(10 * USUAL)] for make in (votes, comparisons)}
    for model in (*MODELS, *PAIRWISE):
        usual, large = (measure(table, model) for table in tables[comparisons if model in PAIRWISE else votes])
        sizes = " | ".join(f"{seconds:.2g} s, {added * 1000:.0f} MB" for seconds, added, _ in (usual, large))
        print(f"| `{model}` | {sizes} | {large[0] / usual[0]:.1f} | {large[1] / usual[1]:.1f} |", flush=True)


def large() -> None:
    print("| data | fit | seconds | peak of the process |\n|---|---|---|---|")
    for name, make, fits in (
        ("10M votes, 2M tasks, 20,000 workers", partial(votes, 10**7), [("ds", "em"), ("ds", "posterior", 200)]),
        ("1M votes, 1,000 workers, 100 classes", partial(votes, 10**6, 1000, 100), [("ds", "em"), ("auto", "em")]),
        ("2M comparisons of 100,000 items", partial(comparisons, 2 * 10**6, 10**5), [("bt", "em"), ("noisy-bt", "em")]),
    ):  # fmt: skip
        table = make()
        for fit in fits:
            seconds, _, peak = measure(table, *fit)  # type: ignore[arg-type]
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
