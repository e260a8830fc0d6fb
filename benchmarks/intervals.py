"""Print how often Dawid-Skene's 90% intervals hold a worker's accuracy as measured against the truth."""

import bayescrowd as bc

LEAST_VOTES = 30


def main() -> None:
    print("| data | workers | covered | measured accuracy | by EM | by the posterior |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in ("rte", "sp", "dog", "web", "ms"):
        dataset = bc.datasets.load(name)
        assert dataset.truth is not None
        votes = dataset.data
        record = bc.MajorityVote().fit(votes.with_gold(dataset.truth)).workers()
        measured = record["gold_accuracy"][record["n_gold"] >= LEAST_VOTES]
        by_em, posterior = (bc.aggregate(votes, "ds", m).workers().loc[measured.index] for m in ("em", "posterior"))
        covered = measured.between(posterior["accuracy_low"], posterior["accuracy_high"]).mean()
        means = " | ".join(f"{values.mean():.0%}" for values in (measured, by_em["accuracy"], posterior["accuracy"]))
        print(f"| {name} | {len(measured)} | {covered:.0%} | {means} |", flush=True)


if __name__ == "__main__":
    main()
