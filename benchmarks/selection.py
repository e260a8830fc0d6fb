"""Print how often the model that `compare` ranks first is also the most accurate one."""

import pandas as pd

import bayescrowd as bc
from benchmarks.public import label_sets, print_table

MODELS = ["mv", "one-coin", "mace", "ds", "glad", "mmce", "hierarchical"]


def main() -> None:
    rows = {}
    for name, votes, truth in label_sets():
        accuracy = bc.compare(MODELS, votes, truth=truth, progress=False)["accuracy"]
        first, shortfall = accuracy.index[0], accuracy.max() - accuracy.iloc[0]
        rows[name] = {"first": first, "most accurate": accuracy.idxmax(), "points lost": round(100 * shortfall, 2)}
    table = pd.DataFrame(rows).T
    print_table(table, "data")
    lost = table["points lost"]
    n_same = (lost == 0).sum()
    print(f"The first is the most accurate on {n_same} of {len(lost)}, and {lost.mean():.2f} behind on average.")


if __name__ == "__main__":
    main()
