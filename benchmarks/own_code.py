"""Time whole fits with our own numerical code, and again with a library's or plain Numba's in its place.

``python -m benchmarks.own_code L-BFGS start-up`` runs only the pieces whose names start so. Times are of the CPU, in
one thread, and leave out importing and compiling. The last table gives what importing SciPy would add.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

import bayescrowd as bc
from bayescrowd.inference.coordinates import Objective, Whitening
from bayescrowd.inference.lbfgs import Curvature
from bayescrowd.support.arrays import Floats
from benchmarks.plain_kernels import TWINS, Swaps, find, swapped, with_callers

TIMED_COMMAND = """
import contextlib, runpy, time
with contextlib.suppress(SystemExit):
    runpy.run_module("bayescrowd", run_name="__main__")
for module in ("sys", "scipy.optimize"):
    __import__(module)
    print(time.process_time())
"""


class Case(NamedTuple):
    model: Any
    data: str
    draws: int = 0  # EM has none.
    chains: int = 1

    def __str__(self) -> str:
        method = f"{self.chains} x {self.draws} draws" if self.draws else "EM"
        return f"{type(self.model).__name__} on {self.data}, {method}"

    def run(self) -> Any:
        if not self.draws:
            return self.model.fit(load(self.data), progress=False)
        with ThreadPoolExecutor(1) as executor:
            sizes = {"draws": self.draws, "tune": self.draws // 2, "chains": self.chains}
            return self.model.sample(load(self.data), **sizes, executor=executor, progress=False)


@cache
def load(name: str) -> Any:
    if name == "250k votes":
        return bc.OneCoin().simulate(n_tasks=50_000, n_workers=500, n_classes=5, seed=0).data
    if name == "250k pairs":
        return bc.NoisyBradleyTerry().simulate(n_items=2000, n_workers=500, n_comparisons=250_000, seed=0).data
    return bc.datasets.load(name).data


def scipy_ascend(
    function: Objective, start: Floats, curvature: Curvature, reduction: float, noise: float = 0
) -> Floats:
    """Climb by L-BFGS-B, with the whitening and the stopping rule of `ascend`."""
    whitening, (value, gradient) = (
        curvature if isinstance(curvature, Whitening) else Whitening(curvature),
        function(start),
    )
    steepness = first = float(np.linalg.norm(whitening.backward(gradient)))
    goal, stretch = max(reduction * first, 1e-10, noise), min(first, 1.0)  # SciPy's first step has length 1.
    if first <= goal:
        return start

    def loss(move: Floats) -> tuple[float, Floats]:
        nonlocal steepness
        height, slope = function(start + stretch * whitening.forward(move)) if move.any() else (value, gradient)
        steepness = float(np.linalg.norm(slope := whitening.backward(slope)))
        return (value - height) / stretch**2, -slope / stretch

    def stop(intermediate_result: Any) -> None:
        if steepness <= goal:
            raise StopIteration

    # Rounding defeats SciPy's line search near the top, so its default of 20 trials would triple some fits' times.
    options: Any = {"maxcor": 6, "maxiter": 200, "maxls": 3, "ftol": 0, "gtol": 0}
    result = optimize.minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", callback=stop, options=options)
    return start + stretch * whitening.forward(result.x)


def every_entry(values: Floats) -> Floats:
    entries = values.reshape(*values.shape[:2], -1)
    return entries[..., np.ptp(entries, axis=(0, 1)) > 1e-12]


DS, GLAD, HIERARCHICAL, NOISY_BT = bc.DawidSkene(), bc.GLAD(), bc.Hierarchical(), bc.NoisyBradleyTerry()
MMCE = bc.MMCE(ordinal=True)
CLIMBS = [Case(GLAD, "web"), Case(GLAD, "trec"), Case(HIERARCHICAL, "web"), Case(MMCE, "web")]
CLIMBS += [Case(NOISY_BT, "readability"), Case(NOISY_BT, "250k pairs")]
CHAINS = [Case(DS, "rte", 1000, 4), Case(DS, "web", 1000, 4), Case(DS, "ms", 1000, 2), Case(GLAD, "web", 200)]
CHAINS += [Case(HIERARCHICAL, "web", 200), Case(MMCE, "web", 100), Case(NOISY_BT, "readability", 500)]
PIECES: dict[str, tuple[Swaps, list[Case]]] = {
    "L-BFGS": ({find("ascend"): scipy_ascend}, CLIMBS),
    "lanes": (with_callers(TWINS), [Case(DS, "web"), Case(DS, "250k votes"), *CLIMBS, *CHAINS]),
    "screening": ({find("_suspect_entries"): every_entry}, [Case(DS, "web", 1000, 4), Case(GLAD, "rte", 500, 2)]),
}


def race(swaps: Swaps, case: Case) -> tuple[float, float, float, bool]:
    """Return both sides' best times in interleaved runs, how far their answers are apart, and whether they agree."""
    seconds: list[float] = []
    fits: list[Any] = []
    # Ours goes first, so that Numba never caches a kernel of ours with a twin inside. The first round compiles.
    while len(seconds) < 6 or (len(seconds) < 40 and sum(seconds[2:]) < 3):
        for each in ({}, swaps):
            with swapped(each):
                started = time.process_time()
                fits = [*fits[-1:], case.run()]
                seconds.append(time.process_time() - started)
    name = "scores" if isinstance(fits[0], bc.RankFit) else "probabilities"
    gaps = np.abs(np.asarray(getattr(fits[0], name)) - np.asarray(getattr(fits[1], name)))
    # Rounding sends a sampler along another path, so posteriors agree only within Monte Carlo error.
    agree = gaps.mean() < 0.05 if case.draws else gaps.max() < 1e-3 and fits[0].converged == fits[1].converged
    return min(seconds[::2]), min(seconds[1::2]), gaps.max(), bool(agree)


def start_up() -> None:
    """Print the time of a small command in a new process, and of then importing what it did not need of SciPy."""
    print("\n| `aggregate` on rte | process | `scipy.optimize` adds |\n" + "|---" * 3 + "|")
    with tempfile.TemporaryDirectory() as folder:
        load("rte").to_frame().to_csv(path := Path(folder) / "rte.csv", index=False)
        for model in ("ds", "auto"):
            command = [sys.executable, "-c", TIMED_COMMAND, "aggregate", "--model", model, str(path)]
            runs = [subprocess.run(command, check=True, capture_output=True, text=True) for _ in range(6)]
            best = np.diff([[0, *map(float, run.stdout.split()[-2:])] for run in runs]).min(axis=0)
            print(f"| {model} |", *(f"{each:.3f} s ({each / best[0]:.0%}) |" for each in best), flush=True)


def main() -> None:
    warnings.simplefilter("ignore")  # Short chains have not mixed.
    wanted = tuple(sys.argv[1:]) or ("",)
    print("| piece | fit | ours | with the other | times as fast | largest gap |\n" + "|---" * 6 + "|")
    for name, (swaps, cases) in PIECES.items():
        for case in cases if name.startswith(wanted) else []:
            ours, theirs, gap, agree = race(swaps, case)
            times = f"{ours:.3g} s | {theirs:.3g} s | {theirs / ours:.2f}"
            print(f"| {name} | {case} | {times} | {gap:.0e}{'' if agree else ', ANSWERS DIFFER'} |", flush=True)
    if "start-up".startswith(wanted):
        start_up()


if __name__ == "__main__":
    main()
