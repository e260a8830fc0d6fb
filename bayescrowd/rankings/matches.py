"""Comparisons collapsed to counts."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, listing, plural, show

Ties = Literal["model", "half", "drop"]

# How a vote for each outcome counts toward each outcome of the likelihood.
SHARES = {"model": np.eye(3), "half": np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]]), "drop": np.diag([1.0, 1.0, 0.0])}


class Matches(NamedTuple):
    """The distinct ways in which two items met, in an order that does not depend on that of the rows."""

    left: Codes
    right: Codes
    worker: Codes
    task: Codes
    counts: Floats  # (n_matches, 3): left wins, right wins and ties.
    row: Codes  # One row of the comparisons for each match.
    of_row: Codes  # The match of each row.

    def root_mean_square(self, values: Floats) -> Floats:
        """Return the size of each column of values by match, over the votes; 1 for a column of zeros."""
        size = np.sqrt(np.average(values**2, 0, self.counts.sum(axis=1)))
        return np.where(size > 0, size, 1)


def collapse(pairs: Comparisons, covariates: Floats, *, by_worker: bool, by_task: bool) -> Matches:
    """Return the rows that a model cannot tell apart as one match each."""
    unused = np.broadcast_to(np.int32(0), len(pairs.counts))
    keys = [pairs.worker_codes if by_worker else unused, pairs.task_codes if by_task else unused]
    keys += [pairs.left_codes, pairs.right_codes]
    of_row, row = ids.number_rows(*keys, *(pd.factorize(column, sort=True)[0] + 1 for column in covariates.T))
    cells = of_row * np.int64(len(OUTCOMES))
    cells += pairs.outcome_codes
    counts = np.zeros(len(row) * len(OUTCOMES), np.int64)
    np.add.at(counts, cells, pairs.counts)
    worker, task, left, right = (key[row].astype(np.int32) for key in keys)
    return Matches(left, right, worker, task, counts.reshape(-1, len(OUTCOMES)).astype(float), row, of_row)


def covariate_values(pairs: Comparisons, covariates: Sequence[str]) -> Floats:
    """Return the named covariates by row, refusing any that is not a number in every row."""
    positions = pairs.covariates.get_indexer(ids.as_index(covariates))
    for name, position in zip(covariates, positions, strict=True):
        if position < 0:
            raise DataError(
                f"the comparisons have no numeric column {show(name)} (found {listing(pairs.covariates) or 'none'}); "
                "a covariate has a plain number in every cell, such as the left answer's length less the right one's."
            )
        if n_gaps := int((~np.isfinite(pairs.covariate_values[:, position])).sum()):
            raise DataError(f"the covariate {show(name)} is empty or infinite in {plural(n_gaps, 'row')}; fill it in.")
    return pairs.covariate_values[:, positions]
