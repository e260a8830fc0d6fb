"""Simulated LLM judges who are also among the systems that they compare."""

from itertools import permutations

import numpy as np
import pandas as pd

SYSTEMS = ["a", "b", "c", "d", "e", "f"]


def biased_judges(
    seed: int, n_tasks: int = 40, task_sd: float = 0.0, share: float = 0.5
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return four judges' votes on a ``share`` of the ordered pairs of each task, and their planted biases.

    The judges differ in how sharply they tell systems apart. ``task_sd`` is how far a system's quality varies by task.
    """
    rng = np.random.default_rng(seed)
    planted = pd.DataFrame(
        rng.normal([0.3, 0.4, 0.002], [0.8, 0.5, 0.001], (4, 3)), SYSTEMS[:4], ["position", "self_preference", "length"]
    )
    quality = rng.normal(0, 0.8, len(SYSTEMS)) + rng.normal(0, task_sd, (n_tasks, len(SYSTEMS)))
    lengths, sharpness = rng.normal(1000, 200, quality.shape).round(), rng.uniform(0.5, 1.5, 4)
    rows = np.array([(t, w, *two) for t in range(n_tasks) for w in range(4) for two in permutations(range(6), 2)])
    task, judge, left, right = rows[rng.random(len(rows)) < share].T
    predictors = [
        np.ones(len(task)),
        1.0 * (left == judge) - (right == judge),
        lengths[task, left] - lengths[task, right],
    ]
    logits = sharpness[judge] * (quality[task, left] - quality[task, right])
    logits += (planted.to_numpy()[judge].T * predictors).sum(axis=0)
    names = {"worker": judge, "left": left, "right": right}
    table = pd.DataFrame({"task": task} | {role: np.array(SYSTEMS)[codes] for role, codes in names.items()})
    table["winner"] = np.where(rng.logistic(size=len(task)) < logits, "left", "right")
    return table.assign(left_length=lengths[task, left], right_length=lengths[task, right]), planted
