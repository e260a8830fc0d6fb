"""Print how closely MAP meets EM on the public label sets, with default settings."""

import bayescrowd as bc


def main() -> None:
    print("| data | largest gap in a label probability | tasks with a gap over 1e-3 | log density, MAP less EM |")
    print("| --- | --- | --- | --- |")
    for name in bc.datasets.names():
        votes = bc.datasets.load(name).data
        by_em, by_map = bc.DawidSkene().fit(votes), bc.DawidSkene().fit(votes, method="map")
        gaps = abs(by_map.probabilities - by_em.probabilities).max("label").to_numpy()
        lead = by_map.diagnostics.objective[-1] - by_em.diagnostics.objective[-1]
        print(f"| {name} | {gaps.max():.1e} | {(gaps > 1e-3).sum()} of {len(gaps)} | {lead:z.2f} |", flush=True)


if __name__ == "__main__":
    main()
