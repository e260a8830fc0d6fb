"""Simulated and spoiled crowds that answer with numbers, tags and whole rankings."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import bayescrowd as bc
from bayescrowd.core.model import Crowd


def spoiled(rows: pd.DataFrame, how: str, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Return numbers in which a fifth of the workers guess or say a thousand times too much, and their rows.

    With ``"slips"``, they do so in one answer of five.
    """
    rng, workers, labels = np.random.default_rng(seed), rows["worker"].unique(), rows["label"]
    is_bad = rows["worker"].isin(rng.choice(workers, len(workers) // 5, replace=False))
    wrong = rng.uniform(labels.min(), labels.max(), len(rows)) if how == "guessers" else 1000 * labels
    is_wrong = is_bad & (rng.random(len(rows)) < (0.2 if how == "slips" else 1))
    return rows.assign(label=np.where(is_wrong, wrong, labels)), is_bad


def ticking(seed: int, recall: float, false_rate: float, n_tasks: int = 400, n_tags: int = 6) -> Crowd[bc.Tags]:
    """Return three answers a task by 20 workers, whose two rates are Beta around these. A tag applies to 10% to 40%."""
    rng, design = (
        np.random.default_rng(seed),
        bc.PooledTags().simulate(n_tasks=n_tasks, n_workers=20, n_tags=n_tags, votes_per_task=3, seed=seed),
    )
    data, present = design.data, rng.random((n_tasks, n_tags)) < np.linspace(0.1, 0.4, n_tags)
    hit, false = (rng.beta(15 * x, 15 * (1 - x), data.n_workers)[data.worker_codes, None] for x in (recall, false_rate))
    ticks = rng.random(data.ticks.shape) < np.where(present[data.task_codes], hit, false)
    truth = pd.Series(["|".join(data.tags[row]) for row in present], data.tasks, name="label")
    return replace(design, data=replace(data, ticks=ticks), truth=truth)


def careless(seed: int, share: float, **sizes: Any) -> Crowd[bc.Rankings]:
    """Return rankings of which the first workers, who are this share of all, have shuffled theirs."""
    crowd, rng = bc.PlackettLuce(score_sd=1.5).simulate(seed=seed, **sizes), np.random.default_rng(seed)
    data = crowd.data
    is_careless = (data.worker_codes < round(share * data.n_workers))[data.vote_codes]
    order = np.lexsort((is_careless * rng.random(len(is_careless)), data.vote_codes))
    return replace(crowd, data=replace(data, item_codes=data.item_codes[order]))
