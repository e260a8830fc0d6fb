"""Print the planner's forecast for seven votes per task, made from three, beside what seven real votes give.

Name groups (twelve, seen, unseen) or sets to run only those.
"""

import warnings

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.public import all_sets, print_table
from benchmarks.replay import Replay

ORDERS = 4
FEW, MORE = 3, 7


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows = {}
    for _, (name, votes, truth) in all_sets():
        if np.median(np.bincount(votes.task_codes)) < MORE:
            continue
        results = []
        for replay in (Replay(votes, truth, order) for order in range(ORDERS)):
            early, late = (bc.aggregate(replay.first(n), progress=False) for n in (FEW, MORE))
            _, forecast, low, high = bc.plan_budget(early, max_votes=MORE, progress=False).table.to_numpy()[-1]
            results.append((forecast, low, high, real := replay.accuracy(late), low <= real <= high))
        forecast, low, high, real, held = np.mean(results, axis=0)
        rows[name] = {"forecast": f"{forecast:.0%} ({low:.0%} to {high:.0%})", "real": f"{real:.0%}", "held": held}
    table = pd.DataFrame(rows).T
    print_table(table.assign(held=table["held"].map("{:.0%}".format)), "data")
    print(f"The range holds the real accuracy in {table['held'].mean():.0%} of all trials.")


if __name__ == "__main__":
    main()
