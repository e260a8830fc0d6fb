"""Print how often intervals from 100 random gold tasks hold the true class shares, and their width over the gold's own.

Name groups (twelve, seen, unseen) or sets to run only those.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.stats import beta

import bayescrowd as bc
from benchmarks.public import all_sets, print_table

N_GOLD, TRIALS = 100, 10


def main() -> None:
    warnings.simplefilter("ignore")
    rows = {}
    for group, (name, votes, known) in all_sets():
        truth = known[known.index.isin(votes.tasks)]
        # Where only some tasks have a truth, the gold is a random sample of those alone.
        frame = votes.to_frame()
        judged = bc.Votes.from_frame(frame[frame["task"].isin(truth.index)])
        true_shares = truth.value_counts(normalize=True).reindex(judged.classes, fill_value=0)
        held, widths, alone = [], [], []
        for trial in range(TRIALS):
            gold = truth.sample(N_GOLD, random_state=trial)
            table = bc.prevalence(bc.aggregate(judged.with_gold(gold, random=True), progress=False), progress=False)
            held.append(true_shares.between(table["prevalence_low"], table["prevalence_high"]).mean())
            widths.append((table["prevalence_high"] - table["prevalence_low"]).mean())
            counts = gold.value_counts().reindex(judged.classes, fill_value=0)
            low, high = beta.interval(0.9, counts + 0.5, N_GOLD - counts + 0.5)  # Jeffreys's interval.
            alone.append(np.mean(high - low))
        rows[group, name] = {"held, %": 100 * np.mean(held), "width over the gold's": np.mean(widths) / np.mean(alone)}
        print(name, rows[group, name], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T
    print_table(table.droplevel(0).round(2), "data")
    means = table.groupby(level=0, sort=False).mean()
    means.loc["all"] = table.mean()
    print_table(means.round(2), "mean over sets")


if __name__ == "__main__":
    main()
