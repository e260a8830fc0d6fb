"""Comparisons drawn from a model's prior."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core.tree import Dims, labelled
from bayescrowd.labels.simulation import Crowd
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fast.steps import PairSteps
from bayescrowd.rankings.winners import LEFT, TIE
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, check_count


def random_matches(
    n_items: int, n_workers: int, n_comparisons: int, n_tasks: int, covariates: Sequence[str], rng: np.random.Generator
) -> Comparisons:
    """Return who compares what, with placeholders for outcomes. Every item, worker and task gets its turn."""
    check_count("n_items", n_items, least=2)
    check_count("n_workers", n_workers, least=0)
    check_count("n_tasks", n_tasks, least=0)
    check_count("n_comparisons", n_comparisons)
    if n_comparisons < (most := max(n_items, n_workers, n_tasks)):
        raise DataError(f"n_comparisons must be at least {most}, so that every item, worker and task has one.")

    def in_turn(size: int) -> Codes:
        return rng.permutation(n_comparisons).astype(np.int32) % max(size, 1)

    def numbered(size: int, name: str) -> pd.Index:
        return ids.as_index(range(size)).rename(name)

    left = in_turn(n_items)
    return Comparisons(
        items=numbered(n_items, "item"),
        workers=numbered(n_workers, "worker"),
        tasks=numbered(n_tasks, "task"),
        covariates=ids.as_index(covariates).rename("covariate"),
        sided=True,
        left_codes=left,
        right_codes=(left + rng.integers(1, n_items, n_comparisons, np.int32)) % n_items,
        outcome_codes=np.full(n_comparisons, LEFT, np.int32),
        worker_codes=in_turn(n_workers),
        task_codes=in_turn(n_tasks),
        counts=np.ones(n_comparisons, np.int64),
        covariate_values=rng.normal(size=(n_comparisons, len(covariates))),
    )


def simulate(
    steps_for: Callable[[Comparisons], PairSteps], dims: Dims, pairs: Comparisons, ties: bool, rng: np.random.Generator
) -> Crowd[Comparisons]:
    """Return these matches with parameters and outcomes that all come from one model."""
    steps = steps_for(replace(pairs, outcome_codes=np.full_like(pairs.outcome_codes, TIE)) if ties else pairs)
    params = steps.draw_prior(rng)
    variables = params | steps.derived(params)
    return Crowd(
        data=replace(pairs, outcome_codes=steps.draw_votes(params, rng)),
        truth=pd.Series(params["score"], pairs.items, name="score"),
        parameters=xr.Dataset({name: labelled(value, dims[name], steps.design) for name, value in variables.items()}),
    )
