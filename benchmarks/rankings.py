"""Print how well the pairwise models rank: on the readability data, and on simulated crowds of several shapes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import bayescrowd as bc

N_ITEMS, N_VOTES, N_TRIALS = 30, 3000, 20
MODELS = {"BT": bc.BradleyTerry(), "NoisyBT": bc.NoisyBradleyTerry()}


class Shape(NamedTuple):
    n_workers: int
    careless: float  # The share of workers who never read. Half of them always click left, and half toss a coin.
    lean: float = 0.0  # The readers' preference for the left, in logits. The lower id then goes left 9 times in 10.


SHAPES = {
    "1 judge, leaning left": Shape(1, 0, 1),
    "3 judges": Shape(3, 0),
    "3 judges, leaning left": Shape(3, 0, 1),
    "3 judges, one careless": Shape(3, 1 / 3),
    "60 workers": Shape(60, 0),
    "60 workers, a third careless": Shape(60, 1 / 3),
    "600 five-vote users, a third careless": Shape(600, 1 / 3),
    "3,000 one-vote users": Shape(3000, 0),
    "3,000 one-vote users, a third careless": Shape(3000, 1 / 3),
    "3,000 one-vote users, leaning left": Shape(3000, 0, 1),
}


def simulate(shape: Shape, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    truth, worker = rng.normal(size=N_ITEMS), np.arange(N_VOTES) % shape.n_workers
    left = rng.integers(N_ITEMS, size=N_VOTES)
    right = (left + rng.integers(1, N_ITEMS, N_VOTES)) % N_ITEMS
    if shape.lean:
        swap = (left > right) == (rng.random(N_VOTES) < 0.9)
        left, right = np.where(swap, right, left), np.where(swap, left, right)
    of_readers = expit(truth[left] - truth[right] + shape.lean)
    chance = np.where(worker < shape.careless * shape.n_workers, np.where(worker % 2, 0.5, 1), of_readers)
    winner = np.where(rng.random(N_VOTES) < chance, "left", "right")
    return pd.DataFrame({"left": left, "right": right, "winner": winner, "worker": worker}), pd.Series(truth)


def main() -> None:
    readability = bc.datasets.load("readability")
    assert readability.truth is not None
    narrow = bc.NoisyBradleyTerry(score_sd=bc.BradleyTerry().score_sd)
    for name, model in (MODELS | {"NoisyBT with BT's score_sd": narrow}).items():
        spearman = model.fit(readability.data).scores.corr(readability.truth, method="spearman")
        print(f"readability, {name}: Spearman {spearman:.3f}")

    print(f"\n| crowd | {' | '.join(MODELS)} | auto |\n|{' --- |' * (len(MODELS) + 2)}")
    for title, shape in SHAPES.items():
        rng, swapped = np.random.default_rng(0), []
        for rows, truth in (simulate(shape, rng) for _ in range(N_TRIALS)):
            fits = [*(model.fit(rows, progress=False) for model in MODELS.values()), bc.rank(rows, progress=False)]
            swapped.append([(1 - fit.scores.corr(truth, method="kendall")) / 2 for fit in fits])
        print(f"| {title} | {' | '.join(f'{share:.1%}' for share in np.mean(swapped, axis=0))} |", flush=True)


if __name__ == "__main__":
    main()
