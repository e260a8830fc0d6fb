"""The default model's time beside our Dawid-Skene's and crowd-kit's, and the approximate posterior beside the exact.

``python -m benchmarks.default em`` runs only that table; the others are ``sets``, ``posterior`` and ``approximate``.
"""

import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks import samplers, scale
from benchmarks.public import label_sets, print_table
from benchmarks.speed import timed

_SEEDS = range(5)


def _seconds(table: pd.DataFrame, *fits: tuple[Any, ...], runs: int) -> list[float]:
    """Return the best time of each fit. They take turns, since a shared machine's speed drifts."""
    works = [partial(bc.aggregate, table, *fit, progress=False) for fit in fits]
    for fit in fits:
        bc.aggregate(scale.votes(2500), *fit, progress=False)
    return np.min([[timed(work)[1] for work in works] for _ in range(runs)], axis=0).tolist()


def em() -> None:
    rows = {}
    for n_workers, runs in ((500, 7), (50_000, 1)):
        ds, auto = _seconds(scale.votes(250_000, n_workers), ("ds",), ("auto",), runs=runs)
        rows[f"{n_workers:,} workers"] = {"ds": ds, "auto": auto, "ratio": auto / ds}
    print_table(pd.DataFrame(rows).T.round(2), "seconds for 250,000 votes")


def sets() -> None:
    """crowd-kit's own rule may stop it at once. To converge, it gets the iterations after which no rate moves 1e-4."""
    from crowdkit.aggregation import DawidSkene

    rows = {}
    for name, votes, _ in label_sets():
        [auto] = _seconds(table := votes.to_frame().astype({"label": object}).infer_objects(), ("auto",), runs=2)
        converged = bc.DawidSkene.maximum_likelihood().fit(table, tol=1e-4, progress=False).diagnostics
        peers = {"by its own rule": DawidSkene(n_iter=10_000)}
        peers["to convergence"] = DawidSkene(n_iter=converged.n_iterations, tol=-np.inf)
        rows[name] = {"auto": auto} | {how: timed(partial(peer.fit_predict, table))[1] for how, peer in peers.items()}
    seconds = pd.DataFrame(rows).T
    seconds.loc["all"] = seconds.sum()
    print_table(
        seconds.join(seconds.iloc[:, 1:].div(seconds["auto"], axis=0).add_suffix(": ratio")).round(2), "seconds"
    )


def posterior() -> None:
    web, rows = bc.datasets.load("web").data, {}
    for model in (bc.DawidSkene(), bc.Auto()):
        model.sample(web, draws=10, tune=10, chains=1, progress=False)
        fit, seconds = timed(partial(model.sample, web, progress=False))
        name = "true_accuracy" if fit.model.shared_errors else "accuracy"  # As the table of workers has it.
        ess = samplers.judged(fit.tree["posterior"], [name], seconds).least_ess
        rows[type(model).__name__] = {
            "seconds": seconds,
            "least ESS of accuracy": ess,
            "ms a draw": 1000 * seconds / ess,
        }
    print_table(pd.DataFrame(rows).T.round(1), "posterior on web")


def approximate() -> None:
    large, rows = scale.votes(10**6), {}
    for model in ("ds", "auto"):
        point, rough = _seconds(large, (model,), (model, "approximate"), runs=2)
        rows[model] = {"EM": point, "approximate": rough, "ratio": rough / point}
    print_table(pd.DataFrame(rows).T.round(1), "seconds for 1M votes")
    widths = {}
    for name in ("rte", "dog", "web"):
        for model in ("ds", "auto"):
            fit = partial(bc.aggregate, bc.datasets.load(name).data, model, progress=False)
            ratios = pd.DataFrame([_widths(fit("approximate", seed=seed)) for seed in _SEEDS]) / _widths(
                fit("posterior")
            )
            widths[f"{model} on {name}"] = ratios.apply(lambda x: f"{x.mean():.2f} ({x.min():.2f} to {x.max():.2f})")
    print_table(pd.DataFrame(widths).T, "mean width over the exact one's, and its range over seeds")


def _widths(fit: bc.LabelFit) -> pd.Series:
    tables = {"accuracy": fit.workers(), "prevalence": bc.prevalence(fit, progress=False)}
    return pd.Series(
        {f"of {name}": (table[f"{name}_high"] - table[f"{name}_low"]).mean() for name, table in tables.items()}
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in (em, sets, posterior, approximate):
        if each.__name__ in (sys.argv[1:] or [each.__name__]):
            each()
