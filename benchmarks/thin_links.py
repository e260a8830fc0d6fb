"""Print how well the default ranks tournaments whose parts are thinly linked, and how often its intervals hold."""

import argparse
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import bayescrowd as bc
from benchmarks.schedules import SCHEDULES, Tournament

INDEPENDENT, NO_PRIOR = bc.BradleyTerry(), bc.BradleyTerry.maximum_likelihood()
N_DRAWS = 300


def tournaments(name: str, n_seeds: int, n_workers: int) -> Iterator[Tournament]:
    for seed in range(n_seeds):
        rows, truth = SCHEDULES[name](rng := np.random.default_rng(seed))
        yield rows.assign(worker=rng.integers(n_workers, size=len(rows))) if n_workers else rows, truth


def spearman(fit: bc.RankFit, truth: pd.Series) -> float:
    return fit.scores.corr(truth, method="spearman")


def held(fit: bc.RankFit, truth: pd.Series) -> float:
    ranking = fit.ranking().loc[truth.index]
    return truth.between(ranking["score_low"], ranking["score_high"]).mean()


def of_estimates(rows: pd.DataFrame, truth: pd.Series) -> list[float]:
    fits = [bc.rank(rows, progress=False), INDEPENDENT.fit(rows, progress=False)]
    return [spearman(fit, truth) for fit in (*fits, NO_PRIOR.fit(rows, max_iter=20, progress=False))]


def of_posteriors(rows: pd.DataFrame, truth: pd.Series) -> list[float]:
    auto, plain = (bc.rank(rows, model, "posterior", draws=N_DRAWS, progress=False) for model in ("auto", "bt"))
    return [spearman(auto, truth), held(auto, truth), held(plain, truth)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50, help="for the point estimates")
    parser.add_argument("--posteriors", type=int, default=8, help="seeds for the posteriors")
    parser.add_argument("--workers", type=int, default=0, help="who share the votes, so that auto takes NoisyBT")
    options = parser.parse_args()
    # Maximum likelihood often has no finite estimate, and random pairs may leave some items unlinked.
    warnings.simplefilter("ignore", bc.ConvergenceWarning)
    warnings.simplefilter("ignore", bc.DataWarning)
    tables = {
        "Spearman: auto | BT | maximum likelihood": (of_estimates, options.seeds),
        "Spearman: auto's posterior | 90% intervals hold: auto | BT": (of_posteriors, options.posteriors),
    }
    for heading, (measure, n_seeds) in tables.items():
        print(f"\n| design | {heading} |\n|{' --- |' * 4}")
        for name in SCHEDULES if n_seeds else ():
            means = np.mean([measure(*each) for each in tournaments(name, n_seeds, options.workers)], axis=0)
            print(f"| {name} | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


if __name__ == "__main__":
    main()
