"""Print how well numbers, tags and whole rankings are inferred, and how fast. Name some tables to get only those.

The sets are folders under the one that BAYESCROWD_SETS names.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.answer_crowds import careless, spoiled, ticking
from benchmarks.informed import read
from benchmarks.public import print_table

TRIALS = 10
CROWDS: dict[str, tuple[Any, ...]] = {
    "miss half": (0.5, 0.02),
    "even": (0.8, 0.1),
    "over-tick": (0.95, 0.35),
    "over-tick, 60 tasks": (0.85, 0.2, 60),
}
LEVELS = {"orders of five": (1,) * 5, "top two of eight": (1, 1, 6), "best-worst of four": (1, 2, 1)}


def numbers() -> None:
    rows, ratios = {}, {}
    for name in ("emotion", "moviereviews", "price_vul"):
        votes, truth = read(name, "label"), read(name, "truth").set_index("task")["truth"]
        scores = {model: bc.score(bc.estimate(votes, model), truth) for model in ("mean", "median", "auto")}
        rows[name] = {model: each["rmse"] for model, each in scores.items()} | {
            "held, %": 100 * scores["auto"]["coverage"]
        }
        found: dict[str, list[float]] = {}
        for seed in range(TRIALS):
            tables = {how: spoiled(votes, how, seed)[0] for how in ("guessers", "another unit", "slips")}
            for how, table in (tables | {"left out": votes[~spoiled(votes, "slips", seed)[1]]}).items():
                fit = bc.NoisyNumbers().fit(table, tol=1e-4)
                found.setdefault(how, []).append(bc.score(fit, truth)["rmse"] / scores["auto"]["rmse"])
        ratios[name] = {how: f"{np.mean(each):.2f} ({max(each):.2f})" for how, each in found.items()}
    print_table(pd.DataFrame(rows).T.round(3), "RMSE")
    print_table(pd.DataFrame(ratios).T, "RMSE over the clean one, mean (worst)")


def tags() -> None:
    sets: dict[str, list[tuple[bc.Tags, pd.Series]]] = {
        f"sonyc{x}": [
            (bc.Tags.from_frame(read("sonyc", f"label{x}")), read("sonyc", f"truth{x}").set_index("task")["truth"])
        ]
        for x in ("", "_fine")
    }
    for name, design in CROWDS.items():
        sets[name] = [(crowd.data, crowd.truth) for crowd in (ticking(100 + seed, *design) for seed in range(TRIALS))]
    rows = {name: pd.DataFrame([_f1_by_method(*each) for each in crowds]).mean() for name, crowds in sets.items()}
    print_table(pd.DataFrame(rows).T.round(3), "micro F1")


def _f1_by_method(answers: bc.Tags, truth: pd.Series) -> dict[str, float]:
    from crowdkit.aggregation import BinaryRelevance, DawidSkene

    scores = {model: bc.score(bc.tag(answers, model), truth)["micro_f1"] for model in ("mv", "ds", "auto")}
    table = answers.to_frame().assign(label=pd.Series([list(answers.tags[row]) for row in answers.ticks]))
    for name, peer in {"BinaryRelevance": BinaryRelevance(), "with its DS": BinaryRelevance(DawidSkene(100))}.items():
        found = peer.fit_predict(table).rename("label").rename_axis("task").reset_index().assign(worker="peer")
        scores[name] = bc.score(bc.tag(found, "mv"), truth)["micro_f1"]
    return scores


def nascar() -> None:
    import choix

    rankings, sd = bc.Rankings.from_frame(read("nascar", "rankings")), 1.0
    orders = [part.tolist() for part in np.split(rankings.item_codes, rankings.starts[1:-1])]
    pairs = {
        "Normal prior": (sd, lambda: choix.opt_rankings(rankings.n_items, orders, 1 / (2 * sd**2), tol=1e-10)),
        "no prior": (None, lambda: choix.ilsr_rankings(rankings.n_items, orders)),
    }
    rows = {}
    for name, (prior, peer) in pairs.items():
        model = bc.PlackettLuce(score_sd=prior)
        (ours, own_time), (theirs, peer_time) = _timed(lambda: model.fit(rankings).scores, 5), _timed(peer, 1)  # noqa: B023
        gap = np.abs(ours - theirs + theirs.mean()).max()
        rows[name] = {"largest difference": f"{gap:.0e}", "times as fast": f"{peer_time / own_time:.0f}"}
    print_table(pd.DataFrame(rows).T, "against choix")


def _timed(work: Callable[[], Any], n_runs: int) -> tuple[Any, float]:
    seconds = []
    for _ in range(n_runs):
        started, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - started)
    return result, min(seconds)


def rankings() -> None:
    rows = {}
    for name, levels in LEVELS.items():
        for share in (0, 1 / 3):
            found = []
            for seed in range(TRIALS):
                crowd = careless(100 + seed, share, levels=levels)
                errors = {x: (bc.rank(crowd.data, x).scores - crowd.truth).std() for x in ("pl", "noisy-pl", "auto")}
                table = (
                    bc.rank(crowd.data).model.sample(crowd.data, draws=200, tune=150, chains=1).ranking().sort_index()
                )
                ranks = crowd.truth.rank(ascending=False).between(table["rank_low"], table["rank_high"])
                scores = crowd.truth.between(table["score_low"], table["score_high"])
                found.append(errors | {"ranks held, %": 100 * ranks.mean(), "scores held, %": 100 * scores.mean()})
            rows[f"{name}, {share:.0%} careless"] = pd.DataFrame(found).mean()
    print_table(pd.DataFrame(rows).T.round(2), "RMSE of the scores")


def _simulated(kind: str, n_votes: int) -> Any:
    n_tasks, n_workers = n_votes // 5, n_votes // 200
    if kind == "rankings":
        return careless(0, 0.2, n_items=1000, n_workers=n_workers, n_rankings=n_votes).data
    if kind == "tags":
        return bc.PooledTags().simulate(n_tasks=n_tasks, n_workers=n_workers, n_tags=8).data
    return bc.NoisyNumbers().simulate(n_tasks=n_tasks, n_workers=n_workers).data


def _large(kind: str, size: int) -> tuple[float, float]:
    """Return the seconds of the default fit, and the process's peak memory in GB, with that of the simulation."""
    warnings.simplefilter("ignore")
    fit: Any = {"numbers": bc.estimate, "tags": bc.tag, "rankings": bc.rank}[kind]
    fit(_simulated(kind, 1000), progress=False)  # This loads the kernels.
    data = _simulated(kind, size)
    seconds = _timed(lambda: fit(data, progress=False), 1)[1]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def large() -> None:
    rows = {}
    for kind in ("numbers", "tags", "rankings"):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            (small, _), (seconds, memory) = pool.map(_large, [kind] * 2, [10**5, 10**6])
        rows[kind] = {"seconds": seconds, "GB": memory, "time over a tenth's": seconds / small}
    print_table(pd.DataFrame(rows).T.round(1), "a million answers")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (numbers, tags, nascar, rankings, large):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
