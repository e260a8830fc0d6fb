"""What agreement among votes says of a table's shape: votes agree on a task, and not within a worker."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.io.gaps import is_gap
from bayescrowd.io.layout import Layout
from bayescrowd.support.arrays import Codes

_VOTES_SAMPLED, _FEW_VOTES, _SHUFFLES = 50_000, 2000, 500


def n_matches(codes: Codes) -> float:
    """Return how many pairs of rows have the same code."""
    counts = np.unique(codes, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / 2)


def kappa(groups: Codes, labels: Codes) -> float:
    """Return how far two labels of one group agree beyond chance, from 0 to 1, or NaN if there is no telling."""
    n_pairs, n_alike, n_all = n_matches(groups), n_matches(labels), len(labels) * (len(labels) - 1) / 2
    if not n_pairs or n_alike == n_all:
        return np.nan
    seen, chance = n_matches(groups * (labels.max() + 1) + labels) / n_pairs, n_alike / n_all
    return (seen - chance) / (1 - chance)


def oriented(usual: Layout, transposed: Callable[[], Layout], how_usual: str) -> Layout:
    """Return the reading in which votes agree by task, of a table that does not say which its tasks are."""
    size, name = len(usual.rows), usual.table.name
    sample = np.sort(np.random.default_rng(0).choice(size, min(size, _VOTES_SAMPLED), replace=False))
    cells = usual.questions[""].take(sample).str.strip().fillna("")
    # Workers differ in how much they leave out, which is no agreement.
    blanks = [cell for cell in cells.unique() if is_gap(cell) or not cell or cell.startswith("-")]
    voted = ~cells.isin(blanks).to_numpy()
    labels = pd.factorize(cells[voted])[0]
    tasks, workers = (pd.factorize(usual.rows[c].take(sample[voted]))[0] for c in (usual.task[0], usual.worker))
    by_task, by_worker = kappa(tasks, labels), kappa(workers, labels)
    # Most tables have more tasks than workers. To doubt such a reading, the table must be as full as a survey.
    n_tasks, n_workers = tasks.max(initial=0) + 1, workers.max(initial=0) + 1
    is_suspect = n_workers > n_tasks or (by_worker > 0.4 and size * voted.mean() > n_tasks * n_workers / 2)
    if not (is_suspect and by_worker > 0.25 and by_task < min(0.1, by_worker / 4) and _is_no_accident(workers, labels)):
        return usual
    if n_workers > n_tasks:
        layout = transposed()
        doubt = (
            f"Took the workers of {name} to come first and its tasks second, since only then do votes on a task "
            f"agree. To confirm it, set layout (--layout) to 'transposed'; if the tasks come first, {how_usual}."
        )
    else:
        layout = usual
        doubt = (
            f"Votes in {name} agree within a worker and hardly on a task, so the two may be swapped. If the workers "
            f"come first, set layout (--layout) to 'transposed'; if the tasks do, {how_usual}."
        )
    return replace(layout, table=layout.table.doubting(doubt))


def _is_no_accident(groups: Codes, labels: Codes) -> bool:
    if len(labels) > _FEW_VOTES:
        return n_matches(groups) > _FEW_VOTES / 4
    rng, seen, pool = np.random.default_rng(0), kappa(groups, labels), np.sort(labels)
    return sum(kappa(np.sort(groups), rng.permutation(pool)) >= seen for _ in range(_SHUFFLES)) <= 1
