"""Print how far the estimated class shares lie from the true ones, and how often their intervals hold them."""

import pandas as pd

import bayescrowd as bc
from benchmarks.public import print_table


def main() -> None:
    rows = {}
    for name in ("rte", "sp", "dog", "product", "face"):
        dataset = bc.datasets.load(name)
        assert dataset.truth is not None
        table = bc.prevalence(bc.aggregate(dataset.data, method="posterior", draws=400))
        true = dataset.truth.value_counts(normalize=True).reindex(table.index)
        n_covered = true.between(table["prevalence_low"], table["prevalence_high"]).sum()
        rows[name] = {
            "largest error, points": f"{100 * (table['prevalence'] - true).abs().max():.1f}",
            "classes covered": f"{n_covered} of {len(table)}",
        }
    print_table(pd.DataFrame(rows), "data")


if __name__ == "__main__":
    main()
