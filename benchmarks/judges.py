"""Print how well systems are evaluated with LLM judges. Name some of the tables to get only those.

The sets are folders under the one that BAYESCROWD_SETS names.
"""

import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

import bayescrowd as bc
from benchmarks.informed import read
from benchmarks.public import print_table

TRIALS, PASS_MARK, BASE = 100, 4, "M22"
Z = norm.ppf(0.95)


def _trial(model: str, judges: list[str] | None, n_gold: int, seed: int) -> list[dict[str, Any]]:
    """Return the intervals for one draw of gold. Odd seeds put it on the same prompts for all systems."""
    warnings.simplefilter("ignore")
    rows, tasks = read("summeval", "label"), read("summeval", "tasks").set_index("task")
    tasks = tasks.assign(prompt=tasks["document"] + tasks["aspect"], truth=read("summeval", "truth").set_index("task"))
    rows, rng = rows if judges is None else rows[rows["worker"].isin(judges)], np.random.default_rng(seed)
    if seed % 2:
        tasks["is_gold"] = tasks["prompt"].isin(rng.choice(tasks["prompt"].unique(), n_gold, replace=False))
    else:
        tasks["is_gold"] = tasks.index.isin(tasks.groupby("system").sample(n_gold, random_state=rng).index)
    found = []
    for name, score in {"pass rate": lambda x: (x >= PASS_MARK).astype(int), "mean score": lambda x: x}.items():
        votes, truth = rows.assign(label=score(rows["label"])), score(tasks["truth"])
        fit = bc.aggregate(bc.Votes.from_frame(votes).with_gold(truth[tasks["is_gold"]], random=True), model)
        table = tasks.assign(truth=truth, judged=votes.groupby("task")["label"].mean())
        by_system = {system: own.set_index("prompt").sort_index() for system, own in table.groupby("system")}
        for versus in (None, BASE):
            ours = bc.mean_scores(fit, by=tasks["system"], paired=tasks["prompt"], versus=versus, progress=False)
            for system, ends in ours.iloc[:, 2:].iterrows():
                parts = [by_system[x] for x in (system, versus) if x]
                target = parts[0]["truth"].mean() - sum(part["truth"].mean() for part in parts[1:])
                for method, (low, high) in {"ours": tuple(ends), **dict(_peers(parts))}.items():
                    quantity = f"{name}, difference" if versus else name
                    found.append({"quantity": quantity, "system": system, "method": method})
                    found[-1] |= {"held": 100.0 * (low <= target <= high), "width": high - low}
    return found


def _peers(parts: list[pd.DataFrame]) -> Iterator[tuple[str, tuple[float, float]]]:
    """Yield the intervals for a system's mean, or for two systems' difference: by prompt if they share their gold."""
    from ppi_py import ppi_mean_ci

    if len(parts) == 2 and parts[0]["is_gold"].equals(parts[1]["is_gold"]):
        parts = [parts[0].assign(**{name: parts[0][name] - parts[1][name] for name in ("truth", "judged")})]

    def by_ppi(part: pd.DataFrame) -> tuple[float, float]:
        gold, rest = part[part["is_gold"]], part[~part["is_gold"]]
        arrays = (x.to_numpy(float) for x in (gold["truth"], gold["judged"], rest["judged"]))
        low, high = np.ravel(ppi_mean_ci(*arrays, alpha=0.1))
        return (low + high) / 2, (high - low) / 2

    def by_gold(part: pd.DataFrame) -> tuple[float, float]:
        return (gold := part["truth"][part["is_gold"]]).mean(), Z * np.std(gold, ddof=1) / np.sqrt(len(gold))

    for name, method in {"PPI++": by_ppi, "gold alone": by_gold}.items():
        centres, margins = np.transpose([method(part) for part in parts])
        centre, margin = centres[0] - centres[1:].sum(), np.linalg.norm(margins)
        yield name, (centre - margin, centre + margin)


def rates(model: str = "ds", n_trials: int = TRIALS) -> None:
    """The default takes too long for so many draws of gold, and the intervals owe little to the model."""
    rows = {}
    for judges, n_gold in product((["gpt-4o"], None), (50, 100)):
        with ProcessPoolExecutor() as pool:
            found = pd.DataFrame(
                [x for each in pool.map(partial(_trial, model, judges, n_gold), range(n_trials)) for x in each]
            )
        for quantity, own in found.groupby("quantity"):
            held, width = (own.groupby("method")[name].mean() for name in ("held", "width"))
            worst = own[own["method"] == "ours"].groupby("system")["held"].mean().min()
            rows[f"{1 if judges else 6}, {n_gold}, {quantity}"] = {
                "held": held["ours"], "worst system": worst, "PPI++ held": held["PPI++"],
                "gold held": held["gold alone"], "width over PPI++": width["ours"] / width["PPI++"],
                "over the gold's": width["ours"] / width["gold alone"],
            }  # fmt: skip
    print_table(pd.DataFrame(rows).T.round(2), "judges, gold, quantity")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (rates,):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
