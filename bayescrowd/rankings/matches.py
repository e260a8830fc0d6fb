"""Comparisons collapsed to counts, and the graph of who met whom."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Codes, Floats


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
    unused = np.broadcast_to(np.int32(0), len(pairs.counts))
    keys = [pairs.worker_codes if by_worker else unused, pairs.task_codes if by_task else unused]
    keys += [pairs.left_codes, pairs.right_codes]
    of_row, example = number_rows(*keys, *(pd.factorize(column, sort=True)[0] for column in covariates.T))
    cells = of_row * np.int64(len(OUTCOMES))
    cells += pairs.outcome_codes
    counts = np.zeros(len(example) * len(OUTCOMES), np.int64)
    np.add.at(counts, cells, pairs.counts)
    worker, task, left, right = (key[example].astype(np.int32) for key in keys)
    by_outcome = counts.reshape(-1, len(OUTCOMES)).astype(float)
    return Matches(left, right, worker, task, covariates[example], by_outcome, of_row)


def number_rows(*columns: Codes) -> tuple[Codes, Codes]:
    """Return each row's position among the sorted distinct rows of some codes, and one example of each."""
    key, n_keys = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if (size := int(column.max()) + 1) == 1:
            continue
        if n_keys * size >= 2**63:
            key, n_keys = pd.factorize(key, sort=True)[0], len(key)
        key *= size
        key += column
        n_keys *= size
    positions, distinct = ids.encode_integers(key)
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
