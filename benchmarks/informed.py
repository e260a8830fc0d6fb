"""Print what features, topics, groups and opinions give. Name some of those to get only their tables.

The real sets are folders under the one that BAYESCROWD_SETS names.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.support.arrays import normalise
from benchmarks.informed_crowds import with_features, with_groups, with_topics
from benchmarks.public import print_table

SEEDS, SIMULATIONS = range(100, 105), range(100, 200)
SKILL, LEANING = 0.6, 0.8
GROUPED = {
    "6 workers, 1,000 votes each": (1000, 6, 6),
    "40 workers, 75 each": (600, 40, 5),
    "100 workers, 12 each": (400, 100, 3),
}
HELD_OUT = 0.2


def read(name: str, file: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["BAYESCROWD_SETS"], name, f"{file}.csv"))


def right(labels: pd.Series, truth: pd.Series) -> float:
    return 100 * (labels == truth[labels.index]).mean()


def features() -> None:
    votes, train, test = (
        bc.Votes.from_frame(read("music", "label")),
        *(read("music", x) for x in ("features", "features_test")),
    )
    truth = pd.concat([read("music", x) for x in ("truth", "truth_test")]).set_index("task")["truth"]
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(train), train.shape[1] - 1)))
    rows = {}
    for model in (bc.Auto, bc.DawidSkene):
        fit = model(features="all").fit(votes.with_tasks(train))
        rows[model.__name__] = {
            "without features": right(model().fit(votes).labels, truth),
            "with": right(fit.labels, truth),
            "with noise": right(model(features="all").fit(votes.with_tasks(noise)).labels, truth),
            "test tasks": right(fit.predict(tasks=test).labels, truth),
        }
    for name, (fitted, predicted) in _peers(votes, train.set_index("task"), test.set_index("task")).items():
        rows[name] = {"with": right(fitted, truth), "test tasks": right(predicted, truth)}
    print_table(pd.DataFrame(rows).T.round(1).fillna(""), "right on music, %")


def _peers(votes: bc.Votes, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Return the labels of the voted and the test tasks. Each peer's penalty is chosen by cross-validation."""
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model, by_vote = make_pipeline(StandardScaler(), LogisticRegressionCV(max_iter=1000)), votes.tally().argmax(axis=1)
    wide = pd.Series(votes.label_codes, [votes.task_codes, votes.worker_codes]).groupby(level=[0, 1]).first().unstack()
    unseen = cross_val_predict(model, train, by_vote, method="predict_proba")
    by_crowdlab = get_label_quality_multiannotator(wide, unseen, verbose=False)["label_quality"]["consensus_label"]
    return {
        name: (
            pd.Series(votes.classes[codes], train.index),
            pd.Series(votes.classes[model.fit(train, codes).predict(test)], test.index),
        )
        for name, codes in {
            "the vote, then logistic regression": by_vote,
            "CROWDLAB, then the same": by_crowdlab.to_numpy(int),
        }.items()
    }


def speed() -> None:
    rows = {}
    for n_tasks, n_features in ((1000, 100), (10_000, 100), (1000, 1000)):
        (votes, truth, _), row = with_features(0, n_tasks, n_features, per_task=3, gap=3), dict[str, float]()
        for name, model in [("without", bc.Auto()), ("with", bc.Auto(features="all"))] * 2:  # The first run compiles.
            started = time.process_time()
            fit = model.fit(votes, progress=False)
            row |= {f"seconds {name}": time.process_time() - started, f"right {name}": right(fit.labels, truth)}
        rows[f"{n_tasks:,} tasks, {n_features:,} features"] = row | {
            "ratio": row["seconds with"] / row["seconds without"]
        }
    print_table(pd.DataFrame(rows).T.round(1), "the default")


def topics() -> None:
    def measured(seed: int, spread: float) -> dict[str, float]:
        votes, truth, best = with_topics(seed, 1500, spread)
        fits = {"without": bc.Auto().fit(votes), "with topic=": bc.Auto(topic="subject").fit(votes)}
        by_truth = {"true skills": right(pd.Series(np.argmax(np.asarray(best), axis=1)), truth)}
        return {name: right(fit.labels, truth) for name, fit in fits.items()} | by_truth

    rows = {spread: pd.DataFrame([measured(seed, spread) for seed in SEEDS]).mean() for spread in (1.2, 0.6, 0.0)}
    print_table(pd.DataFrame(rows).T.round(1), "sd of skill by topic")


def coverage(n_tasks: int, n_workers: int, per_task: int) -> pd.Series:
    """Return how often the planted effects are held, and how often a column that means nothing seems to have one."""
    rows = []
    for seed in SIMULATIONS:
        votes = with_groups(seed, n_tasks, n_workers, per_task, SKILL, LEANING).votes
        effects, planted = bc.Auto(groups="all").fit(votes, progress=False).effects(), np.array([SKILL, 0, LEANING, 0])
        skill, no_skill, leaning, no_leaning = (effects["low"] < planted) & (planted < effects["high"])
        rows.append((skill, leaning, 1 - (no_skill + no_leaning) / 2, not (no_skill and no_leaning)))
    return (
        100 * pd.DataFrame(rows, columns=["skill held", "leaning held", "false, by term", "false, either term"]).mean()
    )


def groups() -> None:
    print_table(pd.DataFrame({name: coverage(*sizes) for name, sizes in GROUPED.items()}).T.round(), "of 100 crowds")


def held_out_losses(votes: bc.Votes, seed: int) -> dict[str, float]:
    """Return the log loss on held-out votes. The smoothing is the best for those very votes."""
    out = np.random.default_rng(seed).random(votes.n_votes) < HELD_OUT
    kept, cells = votes.subset(~out), (votes.task_codes[out], votes.label_codes[out])
    tally, fit = kept.tally(), bc.aggregate(kept, progress=False)
    priors = [
        size * shares
        for size in 2 ** np.arange(-4, 6, 0.25)
        for shares in (normalise(tally.sum(axis=0)), 1 / votes.n_classes)
    ]
    choices = {
        "opinions": [fit.opinions().to_numpy()],
        "smoothed shares": [normalise(tally + prior) for prior in priors],
    }
    choices["probabilities"] = [fit.probabilities.to_numpy()]
    return {name: min(-np.log(shares[cells]).mean() for shares in each) for name, each in choices.items()}


def opinions() -> None:
    sets = {name: bc.Votes.from_frame(read(name, "label")) for name in ("popquorn", "hs_brexit", "cifar10s")}
    rows = {
        name: pd.DataFrame([held_out_losses(votes, seed) for seed in SEEDS[:3]]).mean() for name, votes in sets.items()
    }
    print_table(pd.DataFrame(rows).T.round(3), "log loss on held-out votes")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (features, speed, topics, groups, opinions):
        if table.__name__ in (sys.argv[1:] or [table.__name__]):
            table()
