"""Print how closely MAP meets EM on the public label sets, with default settings. Name models to run only those."""

import sys
from itertools import product

import bayescrowd as bc

MODELS = sys.argv[1:] or ["one-coin", "mace", "ds", "glad", "mmce", "hierarchical"]


def main() -> None:
    print(
        "| model | data | largest gap in a label probability | tasks with a gap over 1e-3 | log density, MAP less EM |"
    )
    print("| --- | --- | --- | --- | --- |")
    for model, name in product(MODELS, bc.datasets.names()):
        votes = bc.datasets.load(name).data
        by_em, by_map = bc.aggregate(votes, model, "em"), bc.aggregate(votes, model, "map")
        gaps = abs(by_map.probabilities - by_em.probabilities).max("label").to_numpy()
        lead = by_map.diagnostics.objective[-1] - by_em.diagnostics.objective[-1]
        n_apart = (gaps > 1e-3).sum()
        print(f"| {model} | {name} | {gaps.max():.1e} | {n_apart} of {len(gaps)} | {lead:z.2f} |", flush=True)


if __name__ == "__main__":
    main()
