"""Print the planner's forecast for seven votes a task, made from three, beside what seven real votes give."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.public import print_table
from benchmarks.replay import Replay

ORDERS = 20
FEW, MORE = 3, 7


def main() -> None:
    warnings.simplefilter("ignore", bc.DataWarning)
    rows = {}
    for name, model in product(("rte", "dog", "bluebird", "face"), ("auto", "ds")):
        results = []
        for replay in (Replay(name, order) for order in range(ORDERS)):
            early, late = (bc.aggregate(replay.first(n), model, progress=False) for n in (FEW, MORE))
            forecast = bc.plan_budget(early, max_votes=MORE, progress=False).table["accuracy"][MORE]
            results.append((replay.accuracy(early), forecast, replay.accuracy(late)))
        before, forecast, after = np.mean(results, axis=0)
        rows[f"{name}, {model}"] = {
            f"real, {FEW} votes": f"{before:.1%}",
            f"forecast, {MORE}": f"{forecast:.1%}",
            f"real, {MORE}": f"{after:.1%}",
            "error, points": f"{100 * (forecast - after):+.1f}",
        }
    print_table(pd.DataFrame(rows).T, "data, model")


if __name__ == "__main__":
    main()
