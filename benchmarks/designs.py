"""Print the default beside the majority vote on hard designs, and beside the true model on independent workers."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.crowds import Crowd, camps, copied, independent, one_sided, overseen, referred, teams
from benchmarks.public import print_table

SEEDS = range(100, 105)
TWO, SKEWED, FOUR = (0.5, 0.5), (0.9, 0.1), (0.25,) * 4
Designs = dict[str, Callable[[int], Crowd]]

HARD: Designs = {
    "2 teams of 3, 500 tasks each": partial(teams, n_teams=2, size=3, n_tasks=500, n_classes=2),
    "4 teams of 5, 100 tasks each": partial(teams, n_teams=4, size=5, n_tasks=100, n_classes=4),
    "30 teams of 3, 15 tasks each": partial(teams, n_teams=30, size=3, n_tasks=15, n_classes=3),
    "30 teams of 3, 30 classes": partial(teams, n_teams=30, size=3, n_tasks=50, n_classes=30),
    "4 teams of 2 and a tie-breaker": lambda seed: overseen(teams(seed, 4, 2, 150, 4), seed + 1, only_ties=True),
    "4 teams of 2 and a lead on every task": lambda seed: overseen(
        teams(seed, 4, 2, 150, 4), seed + 1, only_ties=False
    ),
    "2 workers and a tie-breaker": partial(referred, n_tasks=600, shares=SKEWED, sizes=(2, 1)),
    "3 workers, and 2 more where they split": partial(referred, n_tasks=600, shares=SKEWED, sizes=(3, 2)),
    "1 worker, and 1 more on what is flagged": partial(
        referred, n_tasks=600, shares=SKEWED, sizes=(1, 1), when="flagged"
    ),
    "2 workers, and 1 more on what is flagged": partial(
        referred, n_tasks=600, shares=(0.8, 0.15, 0.05), sizes=(2, 1), when="flagged"
    ),
    "4 one-sided rules, 100 tasks": partial(one_sided, n_tasks=100, shares=(0.7, 0.3), n_rules=4),
    "6 one-sided rules, 500 tasks": partial(one_sided, n_tasks=500, shares=(0.7, 0.3), n_rules=6),
    "20 one-sided rules, 3,000 tasks": partial(one_sided, n_tasks=3000, shares=FOUR, n_rules=20, hits=0.25),
    "50 one-sided rules, 25 classes": partial(one_sided, n_tasks=1000, shares=(0.04,) * 25, n_rules=50),
    "6 one-sided rules against 1": partial(one_sided, n_tasks=600, shares=TWO, n_rules=(6, 1), hits=0.5),
    "4, 2 and 1 one-sided rules": partial(one_sided, n_tasks=900, shares=(0.3, 0.4, 0.3), n_rules=(4, 2, 1), hits=0.5),
    "3 copies, 60 tasks": partial(copied, n_tasks=60, n_classes=2, n_copies=3),
    "2 copies, 200 tasks": partial(copied, n_tasks=200, n_classes=2, n_copies=2),
    "5 copies that slip, 1,000 tasks": partial(copied, n_tasks=1000, n_classes=3, n_copies=5, slips=0.03),
    "4 copies, 30 classes": partial(copied, n_tasks=500, n_classes=30, n_copies=4),
    "camps of 4 and 2": partial(camps, n_tasks=200, sizes=(4, 2)),
    "a pilot of 12 tasks": partial(independent, n_tasks=12, shares=TWO, per_task=3, n_workers=4),
    "a pilot of 40 tasks": partial(independent, n_tasks=40, shares=FOUR, per_task=3, n_workers=10),
    "teams of one": partial(teams, n_teams=6, size=1, n_tasks=100, n_classes=3),
    "one vote per task": partial(independent, n_tasks=500, shares=(0.8, 0.15, 0.05), per_task=1, skill=(0.9, 0.98)),
}
RARE: Designs = {
    "2 classes, good workers": partial(
        independent, n_tasks=10_000, shares=(0.998, 0.002), per_task=3, skill=(0.9, 0.99)
    ),
    "2 classes, fair workers": partial(
        independent, n_tasks=10_000, shares=(0.998, 0.002), per_task=3, skill=(0.8, 0.95)
    ),
    "3 classes": partial(independent, n_tasks=10_000, shares=(0.6, 0.398, 0.002), per_task=3, skill=(0.85, 0.95)),
    "5 classes": partial(
        independent, n_tasks=5000, shares=(0.4, 0.3, 0.2, 0.098, 0.002), per_task=3, skill=(0.7, 0.95)
    ),
}
INDEPENDENT: Designs = {
    "300 tasks, 5 votes": partial(independent, n_tasks=300, shares=(0.3, 0.3, 0.4), per_task=5, n_workers=10),
    "1,000 tasks, 5 votes": partial(independent, n_tasks=1000, shares=TWO, per_task=5),
    "1,000 tasks, 7 votes": partial(independent, n_tasks=1000, shares=FOUR, per_task=7),
    "2,000 tasks, 10 votes": partial(independent, n_tasks=2000, shares=(0.8, 0.2), per_task=10),
    "3,000 tasks, 5 good votes": partial(independent, n_tasks=3000, shares=TWO, per_task=5, skill=(0.8, 0.97)),
}


def accuracies(crowd: Crowd) -> dict[str, float]:
    return {
        name: 100 * bc.score(bc.aggregate(crowd.votes, name, progress=False), crowd.truth)["accuracy"]
        for name in ("auto", "mv")
    }


def rare_found(crowd: Crowd) -> dict[str, float]:
    is_rare, row = crowd.truth == crowd.truth.max(), dict[str, float]()
    for name in ("auto", "mv"):
        labelled = bc.aggregate(crowd.votes, name, progress=False).labels == crowd.truth.max()
        row |= {f"{name}: found": (labelled & is_rare).sum(), f"{name}: false": (labelled & ~is_rare).sum()}
    return {"rare tasks": is_rare.sum()} | row


def log_losses(crowd: Crowd) -> dict[str, float]:
    assert crowd.best is not None
    ours = bc.score(bc.aggregate(crowd.votes, progress=False), crowd.truth)["log_loss"]
    return {"auto": ours, "true model": -np.log(crowd.best[crowd.truth.index, crowd.truth]).mean()}


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    tables = (
        ("right, %", HARD, accuracies, 1),
        ("a class of 0.2%", RARE, rare_found, 1),
        ("log loss", INDEPENDENT, log_losses, 3),
    )
    for title, designs, measure, decimals in tables:
        rows = {name: pd.DataFrame([measure(make(seed)) for seed in SEEDS]).mean() for name, make in designs.items()}
        print_table(pd.DataFrame(rows).T.round(decimals), title)


if __name__ == "__main__":
    main()
