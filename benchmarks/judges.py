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
from benchmarks.judge_crowds import biased_judges
from benchmarks.public import print_table

TRIALS, PASS_MARK, BASE = 100, 4, "M22"
DESIGNS: dict[str, dict[str, Any]] = {
    "40 tasks, 60 votes each": {},
    "the same, quality varies by task": {"task_sd": 1.0},
    "400 tasks, 6 votes each": {"n_tasks": 400, "share": 0.05},
    "the same, quality varies": {"n_tasks": 400, "share": 0.05, "task_sd": 1.0},
}
Z = norm.ppf(0.95)


def _trial(model: str, judges: list[str] | None, n_gold: int, seed: int) -> list[dict[str, Any]]:
    """Return the intervals for one draw of gold. Odd seeds put it on the same prompts for all systems."""
    warnings.simplefilter("ignore")
    rows, tasks = read("summeval", "label"), read("summeval", "tasks").set_index("task")
    tasks = tasks.assign(
        prompt=tasks["document"] + tasks["aspect"], truth=read("summeval", "truth").set_index("task")["truth"]
    )
    rows, rng = rows if judges is None else rows[rows["worker"].isin(judges)], np.random.default_rng(seed)
    if seed % 2:
        tasks["is_gold"] = tasks["prompt"].isin(rng.choice(tasks["prompt"].unique(), n_gold, replace=False))
    else:
        tasks["is_gold"] = tasks.index.isin(tasks.groupby("system").sample(n_gold, random_state=rng).index)
    found = []
    for name in ("pass rate", "mean score"):
        labels, truth = (x if name == "mean score" else 1 * (x >= PASS_MARK) for x in (rows["label"], tasks["truth"]))
        votes = rows.assign(label=labels)
        fit = bc.aggregate(bc.Votes.from_frame(votes).with_gold(truth[tasks["is_gold"]], random=True), model)
        table = tasks.assign(truth=truth, judged=votes.groupby("task")["label"].mean())
        by_system = {str(system): own.set_index("prompt").sort_index() for system, own in table.groupby("system")}
        for versus in (None, BASE):
            ours = bc.mean_scores(fit, by=tasks["system"], paired=tasks["prompt"], versus=versus, progress=False)
            for system, ends in ours.iloc[:, 2:].iterrows():
                parts = [by_system[str(x)] for x in (system, versus) if x]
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
        with ProcessPoolExecutor(2) as pool:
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


def audits() -> None:
    rows = {}
    for name, design in DESIGNS.items():
        held = []
        for seed in range(TRIALS):
            votes, planted = biased_judges(seed, **design)
            table = bc.audit(bc.rank(votes, "bt", covariates=["length"]))
            held.append({x: planted[x].between(table[f"{x}_low"], table[f"{x}_high"]).mean() for x in planted})
        rows[name] = 100 * pd.DataFrame(held).mean()
    print_table(pd.DataFrame(rows).T.round(), "planted biases held, %")
    print_table(bc.audit(bc.rank(_vicuna()[0])).round(2), "vicuna80")


def _vicuna() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the judges' votes and the people's."""
    rows = read("vicuna80", "pairs")
    return rows[rows["worker"] != "human"], rows[rows["worker"] == "human"]


def _losses(fit: bc.RankFit, votes: pd.DataFrame) -> pd.DataFrame:
    """Return each vote's log loss: over the three outcomes, and with a tie as half a win each way."""
    chances, outcomes = (
        fit.predict(votes).iloc[:, 2:].to_numpy(),
        votes["winner"].map({"left": 0, "right": 1, "tie": 2}),
    )
    expected, points = chances[:, 0] + chances[:, 2] / 2, np.array([1, 0, 0.5])[outcomes]
    halved = -points * np.log(expected) - (1 - points) * np.log1p(-expected)
    return pd.DataFrame({"three outcomes": -np.log(chances[np.arange(len(votes)), outcomes] + 1e-3), "halves": halved})


def gold() -> None:
    judges, people = _vicuna()
    pairs, rows = bc.Comparisons.from_frame(judges), []
    of_judges = bc.rank(pairs)
    for seed in range(TRIALS):
        known = people.sample(100, random_state=seed)
        fits = {
            "both": bc.rank(pairs.with_gold(known)),
            "the gold alone": bc.rank(known),
            "the judges alone": of_judges,
        }
        rows.append(pd.concat({name: _losses(fit, people.drop(known.index)).mean() for name, fit in fits.items()}))
    table = pd.DataFrame(rows)
    is_worse = table.gt(table["both"], level=1).mean().unstack().add_prefix("worse than both, ")
    print_table(table.mean().unstack().join(is_worse).round(4), "log loss on the other human votes")


def categories() -> None:
    judges, people = _vicuna()
    sets = {"vicuna80, judges": judges, "vicuna80, people": people}
    sets["alpacaeval"], rows = read("alpacaeval", "pairs").drop(columns="p_left"), {}
    for (name, votes), unit in product(sets.items(), ("votes", "tasks")):
        keys = np.arange(len(votes)) if unit == "votes" else votes["task"].to_numpy()
        folds, parts = np.random.default_rng(0).permutation(keys.max() + 1)[keys] % 5, []
        for kept, out in ((votes[folds != fold], votes[folds == fold]) for fold in range(5)):
            own = {category: bc.rank(some) for category, some in kept.groupby("category")}
            pooled = bc.rank(kept)
            losses = {"by category": _losses(bc.rank(kept, by="category"), out), "pooled": _losses(pooled, out)}
            losses["separate"] = pd.concat([_losses(own.get(key, pooled), x) for key, x in out.groupby("category")])
            parts.append(pd.concat({method: loss.sum() for method, loss in losses.items()}))
        rows[f"{name}, {unit} held out"] = (pd.DataFrame(parts).sum() / len(votes)).swaplevel().sort_index()
    table = pd.DataFrame(rows).T
    print_table(table.set_axis([", ".join(column) for column in table.columns], axis=1).round(4), "log loss")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (rates, audits, gold, categories):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
