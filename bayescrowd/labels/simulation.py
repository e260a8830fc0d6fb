"""Crowds drawn from a model's prior."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core.tree import Dims, labelled
from bayescrowd.inference.steps import LabelSteps
from bayescrowd.labels.data import NO_GOLD, Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, check_count

Data = TypeVar("Data", Votes, Comparisons)


@dataclass(frozen=True, eq=False)
class Crowd(Generic[Data]):
    """Simulated votes, the true label of each task or score of each item, and the parameters that produced them."""

    data: Data
    truth: pd.Series
    parameters: xr.Dataset

    def __repr__(self) -> str:
        return f"<Simulated crowd: {self.data.describe()}>"


def simulate(
    steps_for: Callable[[Votes], LabelSteps],
    dims: Dims,
    n_tasks: int,
    n_workers: int,
    n_classes: int,
    votes_per_task: int,
    rng: np.random.Generator,
) -> Crowd[Votes]:
    """Return a crowd whose parameters, true labels and votes all come from one model."""
    sizes = {
        "n_tasks": n_tasks,
        "n_workers": n_workers,
        "n_classes": n_classes,
        "votes_per_task": votes_per_task,
    }
    for name, size in sizes.items():
        check_count(name, size)
    if votes_per_task > n_workers:
        raise DataError(f"votes_per_task is {votes_per_task}, but n_workers only {n_workers}; raise n_workers.")
    design = Votes(
        tasks=pd.Index(np.arange(n_tasks), name="task"),
        workers=pd.Index(np.arange(n_workers), name="worker"),
        classes=pd.Index(np.arange(n_classes), name="label"),
        ordered=True,
        task_codes=np.repeat(np.arange(n_tasks, dtype=np.int32), votes_per_task),
        worker_codes=_assign_workers(n_tasks, n_workers, votes_per_task, rng).ravel(),
        # Placeholders that favour no class, for a prior that looks at the votes.
        label_codes=np.repeat(np.arange(n_tasks, dtype=np.int32) % n_classes, votes_per_task),
        gold_codes=np.full(n_tasks, NO_GOLD, np.int32),
    )
    steps = steps_for(design)
    params = steps.draw_prior(rng)
    truth, labels = steps.draw_votes(params, design.gold_codes, rng)
    variables = steps.reported(params, np.eye(n_classes)[truth])
    return Crowd(
        data=replace(design, label_codes=labels),
        truth=pd.Series(design.classes[truth], index=design.tasks, name="label"),
        parameters=xr.Dataset({name: labelled(value, dims[name], design) for name, value in variables.items()}),
    )


def _assign_workers(n_tasks: int, n_workers: int, votes_per_task: int, rng: np.random.Generator) -> Codes:
    """Return distinct workers for each task, by Floyd's algorithm, which needs no tasks-by-workers table."""
    chosen = np.empty((n_tasks, votes_per_task), np.int32)
    for slot, last in enumerate(range(n_workers - votes_per_task, n_workers)):
        candidate = rng.integers(last + 1, size=n_tasks)
        chosen[:, slot] = np.where((chosen[:, :slot] == candidate[:, None]).any(axis=1), last, candidate)
    return chosen
