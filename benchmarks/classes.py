"""The time of the verdicts and of the report, as the classes, the tasks or the workers grow.

``python -m benchmarks.classes mace`` runs only that model.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayescrowd as bc

MODELS = ("auto", "mace", "ds")
SIZES = [(20, 5000, 20), (200, 5000, 20), (1000, 5000, 20), (20, 50_000, 20), (20, 5000, 200)]  # As `votes` takes them.
_VOTES_A_TASK = 5


def votes(n_classes: int, n_tasks: int, n_workers: int) -> pd.DataFrame:
    """Return the votes of workers who know three answers in four, on average, and guess the rest."""
    rng = np.random.default_rng(0)
    task = np.arange(n_tasks).repeat(_VOTES_A_TASK)
    worker = rng.random((n_tasks, n_workers)).argsort()[:, :_VOTES_A_TASK].ravel()
    knows = rng.random(len(task)) < rng.beta(6, 2, n_workers)[worker]
    label = np.where(knows, rng.integers(n_classes, size=n_tasks)[task], rng.integers(n_classes, size=len(task)))
    return pd.DataFrame({"task": task, "worker": worker, "label": label})


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def seconds(model: str, table: pd.DataFrame) -> tuple[float, float, float]:
    """Return the processor's seconds for the fit, its verdicts and its report."""
    fit, of_fit = _timed(partial(bc.aggregate, table, model, progress=False))
    with tempfile.TemporaryDirectory() as folder:
        report = partial(bc.report, fit, Path(folder) / "report.html", progress=False)
        return of_fit, _timed(partial(bc.verdicts, fit))[1], _timed(report)[1]


def main() -> None:
    warnings.simplefilter("ignore")
    print("| model | classes | tasks | workers | fit | verdicts | report |\n" + "|---" * 7 + "|")
    for model in sys.argv[1:] or MODELS:
        seconds(model, votes(3, 100, 10))  # Loads the libraries and kernels.
        for size in SIZES:
            cells = [*(f"{n:,}" for n in size), *(f"{each:.2f} s" for each in seconds(model, votes(*size)))]
            print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
