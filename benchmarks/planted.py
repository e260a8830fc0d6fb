"""Crowds in which it is known who is honest."""

import numpy as np
import pandas as pd

from bayescrowd.support.arrays import draw_categorical, normalise, symmetric_confusion

KINDS = {"honest": 28, "guesses evenly": 4, "has a favourite": 4, "always wrong": 2, "shifts the labels": 2}


def planted_crowd(n_classes: int, votes_per_task: int, n_votes: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return ``n_votes`` votes by each worker, and each worker's kind.

    The commonest class is twice as common as the rarest. Honest workers are right 70% to 95% of the time, and
    adversaries as often wrong. A favourite gets nine answers in ten, whatever the task.
    """
    rng, kinds = np.random.default_rng(seed), pd.Series(np.repeat(list(KINDS), list(KINDS.values())))
    accuracy = rng.uniform(0.7, 0.95, len(kinds))
    confusion = symmetric_confusion(
        np.where(kinds == "always wrong", (1 - accuracy) / (n_classes - 1), accuracy), n_classes
    )
    for worker, kind in enumerate(kinds):
        if kind == "guesses evenly":
            confusion[worker] = 1 / n_classes
        elif kind == "has a favourite":
            confusion[worker] = np.where(np.arange(n_classes) == rng.integers(n_classes), 0.9, 0.1 / (n_classes - 1))
        elif kind == "shifts the labels":
            confusion[worker] = np.roll(confusion[worker], 1, axis=1)
    # Each round deals every worker to one task.
    workers = np.concatenate([rng.permutation(len(kinds)) for _ in range(n_votes)])
    tasks = np.arange(len(workers)) // votes_per_task
    truth = rng.choice(n_classes, tasks[-1] + 1, p=normalise(np.linspace(2, 1, n_classes)))
    labels = draw_categorical(confusion[workers, truth[tasks]], rng)
    return pd.DataFrame({"task": tasks, "worker": workers, "label": labels}), kinds
