"""Print what a few gold labels, not marked as random, add to the default's labels for the other tasks."""

import warnings

import pandas as pd

import bayescrowd as bc
from benchmarks.public import FORMATS, all_sets, print_table

N_GOLD = 50


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows: dict[tuple[str, str], dict[str, float]] = {}
    for _, (name, votes, truth) in all_sets():
        gold = truth[truth.index.isin(votes.tasks)].sample(N_GOLD, random_state=0)
        for use, some in (("no gold", votes), (f"{N_GOLD} gold tasks", votes.with_gold(gold))):
            rows[use, name] = bc.score(bc.aggregate(some, progress=False), truth.drop(gold.index))
    table = pd.DataFrame(rows).T
    print_table(table.groupby(level=0, sort=False).mean()[list(FORMATS)], "mean over sets")
    accuracy = table["accuracy"].unstack(0)
    change = 100 * (accuracy[f"{N_GOLD} gold tasks"] - accuracy["no gold"])
    print(f"The gold does worst on {change.idxmin()}, where the accuracy changes by {change.min():+.1f} points.")


if __name__ == "__main__":
    main()
