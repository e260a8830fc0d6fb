"""Comparisons collapsed to counts, and the graph of who met whom."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Codes, Floats
from bayescrowd.data.comparisons import Comparisons
from bayescrowd.data.winners import OUTCOMES


class Matches(NamedTuple):
    """The distinct ways in which two items met, in an order that does not depend on that of the rows."""

    left: Codes
    right: Codes
    worker: Codes
    task: Codes
    covariates: Floats  # (n_matches, n_covariates)
    counts: Floats  # (n_matches, 3): left wins, right wins and ties.
    of_row: Codes  # The match of each row of the comparisons.


def collapse(pairs: Comparisons, covariates: Floats, *, by_worker: bool, by_task: bool) -> Matches:
    """Return the rows that a model cannot tell apart as one match each."""
    keys = [pairs.worker_codes * by_worker, pairs.task_codes * by_task, pairs.left_codes, pairs.right_codes]
    of_row, example = number_rows(*keys, *(pd.factorize(column, sort=True)[0] for column in covariates.T))
    counts = np.bincount(of_row * len(OUTCOMES) + pairs.outcome_codes, pairs.counts, len(example) * len(OUTCOMES))
    worker, task, left, right = (key[example].astype(np.int32) for key in keys)
    return Matches(left, right, worker, task, covariates[example], counts.reshape(-1, len(OUTCOMES)), of_row)


def number_rows(*columns: Codes) -> tuple[Codes, Codes]:
    """Return each row's position among the sorted distinct rows of some codes, and one example of each."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        size = int(column.max()) + 1
        if (int(key.max()) + 1) * size >= 2**63:
            key = pd.factorize(key, sort=True)[0]
        key = key * size + column
    positions, distinct = pd.factorize(key, sort=True)
    example = np.empty(len(distinct), np.int64)
    example[positions] = np.arange(len(key))
    return positions, example


def components(sources: Codes, targets: Codes, n_items: int, connection: Literal["weak", "strong"]) -> Codes:
    """Return a number for each item's connected part of a graph: 0 for the largest, and so on."""
    from scipy.sparse import csgraph, csr_array

    edges = csr_array((np.ones(len(sources), bool), (sources, targets)), shape=(n_items, n_items))
    parts = csgraph.connected_components(edges, connection=connection)[1]
    _, first, sizes = np.unique(parts, return_index=True, return_counts=True)
    return np.lexsort((first, -sizes)).argsort()[parts]
