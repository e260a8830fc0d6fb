"""Print how often a posterior's 90% intervals hold a worker's accuracy as measured against the truth."""

from itertools import product

import bayescrowd as bc

LEAST_VOTES = 30


def main() -> None:
    print("| data | model | workers | covered | measured accuracy | by the posterior |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, model in product(("rte", "sp", "dog", "web", "ms"), ("auto", "ds")):
        dataset = bc.datasets.load(name)
        assert dataset.truth is not None
        record = bc.MajorityVote().fit(dataset.data.with_gold(dataset.truth)).workers()
        measured = record["gold_accuracy"][record["n_gold"] >= LEAST_VOTES]
        posterior = bc.aggregate(dataset.data, model, "posterior", draws=400).workers().loc[measured.index]
        covered = measured.between(posterior["accuracy_low"], posterior["accuracy_high"]).mean()
        means = f"{measured.mean():.0%} | {posterior['accuracy'].mean():.0%}"
        print(f"| {name} | {model} | {len(measured)} | {covered:.0%} | {means} |", flush=True)


if __name__ == "__main__":
    main()
