"""Comparisons collapsed to counts."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.sides import pairs_among, plain
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.arrays import Codes, Floats, sums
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
    of_row, row = pairs.pairings
    before = [pairs.worker_codes] * by_worker + [pairs.task_codes] * by_task
    after = [pd.factorize(column, sort=True)[0] + 1 for column in covariates.T]
    if before or after:
        of_row, row = ids.number_rows(*before, of_row, *after)
    if pairs.p_left is None:
        cells = of_row * np.int64(len(OUTCOMES))
        cells += pairs.outcome_codes
        counts: Any = np.zeros(len(row) * len(OUTCOMES), np.int64)
        np.add.at(counts, cells, pairs.counts)
    else:
        counts = sums(pairs.shares() * pairs.counts[:, None], of_row)
    columns = pairs.left_codes, pairs.right_codes, pairs.worker_codes, pairs.task_codes
    left, right, worker, task = (column[row].astype(np.int32) for column in columns)
    by_outcome = counts.reshape(-1, len(OUTCOMES)).astype(float)
    return Matches(left, right, worker * by_worker, task * by_task, by_outcome, row, of_row)


def has_covariate(pairs: Comparisons, name: str) -> bool:
    return _covariate(pairs, name) is not None


def covariate_values(pairs: Comparisons, covariates: Sequence[str]) -> Floats:
    """Return the named covariates by row, refusing any that is not a number in every row."""
    columns = [np.empty((len(pairs.counts), 0))]
    for name in covariates:
        if (values := _covariate(pairs, name)) is None:
            raise DataError(
                f"the comparisons have no numeric column {show(name)} (found {listing(pairs.covariates) or 'none'}); "
                "a covariate has a plain number in every cell, such as the left answer's length minus the right one's. "
                "A saved fit keeps only those that it was ranked with (--covariate)."
            )
        if n_gaps := int((~np.isfinite(values)).sum()):
            raise DataError(f"the covariate {show(name)} is empty or infinite in {plural(n_gaps, 'row')}; fill it in.")
        columns.append(values)
    return np.column_stack(columns)


def columns_behind(pairs: Comparisons, name: str) -> list[str]:
    """Return the column of this name, or else two such as ``left_length`` and ``right_length`` for ``length``."""
    if name in pairs.covariates:
        return [name]
    return next(([str(x.left), str(x.right)] for x in pairs_among(pairs.covariates) if x.stem == plain(name)), [])


def _covariate(pairs: Comparisons, name: str) -> Floats | None:
    columns = [pairs.covariate_values[:, pairs.covariates.get_loc(column)] for column in columns_behind(pairs, name)]
    return np.subtract.reduce(columns) if columns else None
