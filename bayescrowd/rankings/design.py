"""Comparisons as a model sees them: counts of outcomes, and the terms that favour the left item."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import collapse, components, number_rows
from bayescrowd.rankings.winners import TIE
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, listing, plural, show

Ties = Literal["model", "half", "drop"]

# Each effect of a task is a standard Normal offset times a learned scale.
SCALES = {"task_offset": "task_sd", "pair_offset": "pair_sd"}
# The scales need a ceiling. NoisyBT can otherwise make its readers certain on every task and blame all dissent on
# not reading, which gives each effect several modes.
MOST_SCALE = 3.0
# If a vote shares its cell with fewer other votes on average, correlation adds under 5% to any interval.
_FEW_COMPANIONS = 0.1
_SHARES = {
    "model": np.eye(3),
    "half": np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]]),
    "drop": np.diag([1.0, 1.0, 0.0]),
}


class Term(NamedTuple):
    """A parameter's part in each match's advantage: the sum over a row of ``weights * parameter[positions]``."""

    positions: Codes
    weights: Floats
    size: int


class Design:
    """The matches of some comparisons under a model's settings."""

    def __init__(
        self, pairs: Comparisons, *, ties: Ties, position: bool, covariates: Sequence[str], workers: bool, tasks: bool
    ) -> None:
        if ties == "drop" and pairs.n_ties == pairs.n_votes:
            raise DataError("every comparison is a tie, so ties='drop' leaves none; use ties='model'.")
        self.pairs, self.has_ties = pairs, ties == "model" and pairs.n_ties > 0
        self.coords, self.codes = dict(pairs.coords), pairs.codes
        # How a vote for each outcome counts toward each outcome of the likelihood.
        self.shares = _SHARES[ties]
        self.matches = matches = collapse(pairs, _values(pairs, covariates), by_worker=workers, by_task=tasks)
        self.counts = matches.counts @ self.shares

        ones = np.ones((len(self.counts), 1))
        self.terms = {"score": Term(np.stack([matches.left, matches.right], axis=1), ones * [1, -1], pairs.n_items)}
        if position and pairs.sided:
            self.terms["position_effect"] = Term(np.zeros(ones.shape, np.int32), ones, 1)
        self.covariate_scale = np.sqrt(np.average(matches.covariates**2, 0, matches.counts.sum(axis=1)))
        self.covariate_scale[self.covariate_scale == 0] = 1
        if covariates:
            positions = np.tile(np.arange(len(covariates)), ones.shape)
            self.terms["covariate_effect"] = Term(positions, matches.covariates / self.covariate_scale, len(covariates))
            self.coords["covariate"] = ids.as_index(covariates)
        self.item_of_cell: Codes = np.arange(0)  # For each entry of task_offset.
        if tasks and pairs.n_tasks > 1:
            self._add_task_terms()

    @cached_property
    def groups(self) -> Codes:
        """For each item, its set of items that are linked by comparisons; 0 is the largest."""
        used = self.counts.any(axis=1)
        return components(self.matches.left[used], self.matches.right[used], self.pairs.n_items, "weak")

    def with_counts(self, counts: Codes) -> Self:
        """Return the same matches and terms, with other numbers of votes by row."""
        design = copy(self)
        design.counts = np.zeros_like(self.counts)
        np.add.at(design.counts, self.matches.of_row, counts[:, None] * self.shares[self.pairs.outcome_codes])
        return design

    def confounded(self) -> list[str]:
        """Return the effects that some difference of scores could stand in for in every match."""
        columns = {}
        if "position_effect" in self.terms:
            columns["the position effect"] = self.terms["position_effect"].weights[:, 0]
        for n, name in enumerate(self.coords.get("covariate", ())):
            columns[f"the covariate {show(name)}"] = self.terms["covariate_effect"].weights[:, n]
        if not columns:
            return []
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import lsqr

        sides, signs, n_items = self.terms["score"]
        scores: Any = csr_array((signs.ravel(), sides.ravel(), np.arange(0, sides.size + 1, 2)), (len(sides), n_items))
        residuals = {
            name: lsqr(scores, column, atol=1e-10, btol=1e-10, iter_lim=200)[3] for name, column in columns.items()
        }
        return [name for name, residual in residuals.items() if residual < 1e-6 * np.sqrt(len(sides))]

    def tie_notices(self) -> tuple[str, ...]:
        if self.pairs.n_ties and not self.shares[TIE].any():
            return (f"Left out {plural(self.pairs.n_ties, 'tie')}, as ties='drop' asks.",)
        return ()

    def _add_task_terms(self) -> None:
        """Add an effect for each item on each task, and one for each pair on each task, where votes share them."""
        task, left, right = self.matches.task, self.matches.left, self.matches.right
        n_votes, signs = self.matches.counts.sum(axis=1), self.terms["score"].weights
        tasks, items = np.repeat(task, 2), self.terms["score"].positions.ravel()
        cell, example = number_rows(tasks, items)
        if _are_shared(cell, np.repeat(n_votes, 2)):
            self.terms["task_offset"] = Term(cell.reshape(-1, 2), signs, len(example))
            self.item_of_cell = items[example]
            self.coords["task_item"] = self._cell_names(tasks[example], items[example])

        first, second = np.minimum(left, right), np.maximum(left, right)
        pair, of_pair = number_rows(task, first, second)
        # Where an item meets only one other on a task, the pair's effect is already that of its items.
        if _are_shared(pair, n_votes) and len(example) < 2 * len(of_pair):
            self.terms["pair_offset"] = Term(pair[:, None], np.where(left == first, 1.0, -1.0)[:, None], len(of_pair))
            self.coords["task_pair"] = self._cell_names(task[of_pair], first[of_pair], second[of_pair])

    def _cell_names(self, task: Codes, *items: Codes) -> pd.Index:
        parts = [self.pairs.tasks[task], *(self.pairs.items[codes] for codes in items)]
        return ids.as_index(ids.join_columns(pd.DataFrame(dict(enumerate(parts)))))


def _are_shared(cell: Codes, n_votes: Floats) -> bool:
    sizes = np.bincount(cell, n_votes)
    return bool(np.average(sizes - 1, weights=sizes) >= _FEW_COMPANIONS)


def _values(pairs: Comparisons, covariates: Sequence[str]) -> Floats:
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
