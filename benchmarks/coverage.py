"""Print the default's accuracy on each public set, and how often its 90% intervals hold the truth.

Name groups (twelve, seen, unseen) or sets to run only those. POSTERIOR=1 samples, in place of fitting by EM.
"""

import os
import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.public import all_sets, print_table

LEAST_VOTES = 30


def measured(votes: bc.Votes, truth: pd.Series, method: Any) -> dict[str, float]:
    truth = truth[truth.index.isin(votes.tasks)]
    fit = bc.aggregate(votes, method=method, draws=300, progress=False)
    scores, shares = bc.score(fit, truth), bc.prevalence(fit, progress=False)
    true_shares = truth.value_counts(normalize=True).reindex(shares.index, fill_value=0)
    record = bc.MajorityVote().fit(votes.with_gold(truth)).workers()
    right = record["gold_accuracy"][record["n_gold"] >= LEAST_VOTES]
    workers = fit.workers().loc[right.index]
    return {
        "right, %": 100 * scores["accuracy"],
        "over the vote": 100 * (scores["accuracy"] - bc.score(bc.aggregate(votes, "mv"), truth)["accuracy"]),
        "log loss": scores["log_loss"],
        "classes": len(shares),
        "shares held, %": 100 * true_shares.between(shares["prevalence_low"], shares["prevalence_high"]).mean(),
        "their width": (shares["prevalence_high"] - shares["prevalence_low"]).mean(),
        "workers": len(right),
        "workers held, %": 100 * right.between(workers["accuracy_low"], workers["accuracy_high"]).mean(),
        "workers' width": (workers["accuracy_high"] - workers["accuracy_low"]).mean(),
    }


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows = {}
    for group, (name, votes, truth) in all_sets():
        rows[group, name] = measured(votes, truth, "posterior" if os.environ.get("POSTERIOR") else "em")
        print(name, np.round(list(rows[group, name].values()), 3).tolist(), file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T
    print_table(table.droplevel(0).round(3), "data")
    means = table.groupby(level=0, sort=False).mean()
    means.loc["all"] = table.mean()
    print_table(means.drop(columns=["classes", "workers"]).round(3), "mean over sets")
    for what, unit in (("shares", "classes"), ("workers", "workers")):
        print(f"Of all {unit}, {np.average(table[f'{what} held, %'].fillna(0), weights=table[unit]):.0f}% are held.")


if __name__ == "__main__":
    main()
