"""Where votes share the effect of a task on an item, or on a pair of items."""

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.matches import Matches
from bayescrowd.rankings.terms import Term
from bayescrowd.support.arrays import Codes, Floats

# Each effect of a task is a standard Normal offset times a learned scale.
SCALES = {"task_offset": "task_sd", "pair_offset": "pair_sd"}
DIMS = {"task_offset": "task_item", "pair_offset": "task_pair"}
# The scales need a ceiling. NoisyBT can otherwise make its readers certain on every task and blame all dissent on
# not reading, which gives each effect several modes.
MOST_SCALE = 3.0
# If a vote shares its cell with fewer other votes on average, correlation adds under 5% to any interval.
_FEW_COMPANIONS = 0.1


def task_terms(pairs: Comparisons, matches: Matches) -> dict[str, Term]:
    """Return an effect for each item on each task, and one for each pair on each task, where votes share them."""

    def names(task: Codes, *items: Codes) -> pd.Index:
        parts = [pairs.tasks[task], *(pairs.items[codes] for codes in items)]
        return ids.as_index(ids.join_columns(pd.DataFrame(dict(enumerate(parts)))))

    terms: dict[str, Term] = {}
    if pairs.n_tasks < 2:
        return terms
    task, left, right, n_votes = matches.task, matches.left, matches.right, matches.counts.sum(axis=1)
    tasks, items = np.repeat(task, 2), np.stack([left, right], axis=1).ravel()
    cell, row = ids.number_rows(tasks, items)
    if _are_shared(cell, np.repeat(n_votes, 2)):
        signs = np.tile([1.0, -1.0], (len(task), 1))
        terms["task_offset"] = Term(cell.reshape(-1, 2), signs, len(row), names(tasks[row], items[row]))

    first, second = np.minimum(left, right), np.maximum(left, right)
    pair, match = ids.number_rows(task, first, second)
    # Where an item meets only one other on a task, the pair's effect is already that of its items.
    if _are_shared(pair, n_votes) and len(row) < 2 * len(match):
        signs = np.where(left == first, 1.0, -1.0)[:, None]
        terms["pair_offset"] = Term(pair[:, None], signs, len(match), names(task[match], first[match], second[match]))
    return terms


def _are_shared(cell: Codes, n_votes: Floats) -> bool:
    sizes = np.bincount(cell, n_votes)
    return bool(np.average(sizes - 1, weights=sizes) >= _FEW_COMPANIONS)
