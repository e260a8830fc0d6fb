"""Effects with fixed Normal priors that add to a reader's advantage: by judge, and by category."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import facts
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, listing, plural, show

POSITION, CATEGORY, CATEGORY_TIE = "worker_position", "category_effect", "category_tie"
TERM_DIMS = {POSITION: ("worker",), CATEGORY: ("category", "item"), CATEGORY_TIE: ("category",)}
_MOST_CATEGORIES = 200


class Term(NamedTuple):
    """A parameter's part in each match's advantage: the sum over a row of ``weights * parameter[positions]``."""

    positions: Codes
    weights: Floats
    size: int
    names: Any = None  # The ids of a task effect's entries.


def of_workers(worker: Codes, n_workers: int) -> Term:
    """Return what being on the left adds for each worker."""
    return Term(worker[:, None], np.ones((len(worker), 1)), n_workers)


def of_categories(category: Codes, left: Codes, right: Codes, n_categories: int, n_items: int) -> Term:
    """Return an effect for each item in each category."""
    cells = category[:, None] * n_items + np.stack([left, right], axis=1)
    return Term(cells, np.tile([1.0, -1.0], (len(cells), 1)), n_categories * n_items)


def categories_of(pairs: Comparisons, by: str) -> tuple[str, ...]:
    """Return the values of a column, each in one letter case."""
    levels = facts.as_levels(pairs.column(by).dropna().drop_duplicates().astype(object)).sort_values()
    if len(levels := levels[~levels.str.lower().duplicated()]) > _MOST_CATEGORIES:
        raise DataError(f"{show(by)} has {plural(len(levels), 'value')}; name a column of {_MOST_CATEGORIES} at most.")
    return tuple(levels)


def locate_categories(column: pd.Series, categories: tuple[str, ...]) -> Codes:
    """Return each cell's position among the categories, or -1."""
    codes, distinct = pd.factorize(column)
    levels = facts.as_levels(pd.Series(distinct, dtype=object)).str.strip().str.lower()
    return np.append(pd.Index(categories, dtype=object).str.lower().get_indexer(pd.Index(levels)), -1)[codes]


def category_codes(pairs: Comparisons, by: str, categories: tuple[str, ...]) -> Codes:
    """Return each row's category, refusing rows that have none."""
    codes = locate_categories(column := pairs.column(by), categories)
    if len(strangers := column[codes < 0].dropna().unique()):
        raise DataError(
            f"{show(by)} has {listing(list(strangers))} in the gold or the new rows, but the judges' categories are "
            f"{listing(categories)}; spell them alike."
        )
    if n_gaps := int((codes < 0).sum()):
        raise DataError(f"{show(by)} is empty in {plural(n_gaps, 'row')}; give each a category, such as 'other'.")
    return codes
