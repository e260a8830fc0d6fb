"""Print what a few gold labels add to ``auto``, and how much of that is its calibration on them."""

from dataclasses import replace

import pandas as pd

import bayescrowd as bc
from bayescrowd.labels.calibration import Calibration
from benchmarks.public import crowd_of, label_sets, print_table

N_GOLD = 50


def main() -> None:
    rows: dict[tuple[str, str], dict[str, float]] = {}
    for name, votes, truth in label_sets():
        gold = truth[truth.index.isin(votes.tasks) & ~truth.index.duplicated()].sample(N_GOLD, random_state=0)
        blind, told = (bc.aggregate(some, progress=False) for some in (votes, votes.with_gold(gold)))
        plain = told.model.fit(told.data, progress=False)
        calibration = Calibration(told.data, *crowd_of(plain))
        values = calibration(plain.probabilities.to_numpy(), blind.calibration["correlation"])
        fits = {
            "no gold": blind,
            "gold in the fit only": replace(plain, probabilities=plain.probabilities.copy(data=values)),
            "gold in the fit and the calibration": told,
        }
        rows |= {(use, name): bc.score(fit, truth.drop(gold.index)) for use, fit in fits.items()}
    means = pd.DataFrame(rows).T.groupby(level=0, sort=False).mean()
    print_table(means[["accuracy", "log_loss", "brier", "ece"]], f"{N_GOLD} tasks")


if __name__ == "__main__":
    main()
