"""Mean ratings by group as an average judge would give them, where there is no gold.

rating = level[group] + offset[task] + harshness[worker] + noise

The offsets and the harshness are Normal. Their variances only weight the votes: the intervals come from the residuals.
"""

import numpy as np
import scipy  # Its submodules load on first use.

from bayescrowd.labels.data import Votes
from bayescrowd.labels.resampling import DRAWS, Bootstrap, Grouping
from bayescrowd.support.arrays import Floats

_OF_TASKS, _OF_WORKERS = 2.0, 1.0  # Variances, against that of the noise.


def by_ratings(votes: Votes, grouping: Grouping, values: Floats, rng: np.random.Generator) -> Floats:
    """Return means by draw and group. ``values`` has a number for each class."""
    from scipy.sparse.linalg import LinearOperator, cg

    votes, n_groups = votes.subset(grouping.groups[votes.task_codes] >= 0), grouping.n_groups
    task, ratings, rows = votes.task_codes, values[votes.label_codes], np.arange(votes.n_rows)
    columns, size = np.append(grouping.groups[task], n_groups + votes.worker_codes), n_groups + votes.n_workers
    design = scipy.sparse.csr_array((np.ones(len(columns)), (np.tile(rows, 2), columns)), (len(rows), size))
    pulls = _OF_TASKS / (1 + _OF_TASKS * np.bincount(task))
    penalty = np.repeat([0, 1 / _OF_WORKERS], [n_groups, votes.n_workers])

    def weighted(by_vote: Floats) -> Floats:
        """Multiply by the inverse covariance of the votes, in which the offsets are integrated out."""
        return by_vote - (pulls * np.bincount(task, by_vote))[task]

    def solved(force: Floats) -> Floats:
        normal = LinearOperator((size, size), lambda x: design.T @ weighted(design @ x) + penalty * x, dtype=float)
        return cg(normal, force, rtol=1e-9, M=scipy.sparse.diags_array(1 / (design.sum(axis=0) + penalty)))[0]

    fitted, bootstrap = solved(design.T @ weighted(ratings)), Bootstrap(grouping, rng)
    residuals, average_judge = ratings - design @ fitted, votes.votes_by_worker() / votes.n_rows
    draws, of_judges = np.zeros((DRAWS, n_groups)), []
    for group, unit in enumerate(np.eye(n_groups)):
        influence = weighted(design @ solved(wanted := np.append(unit, average_judge)))
        errors = np.bincount(task, influence * residuals)
        used = np.flatnonzero(errors)
        draws[:, group] = wanted @ fitted - errors.sum()
        draws += bootstrap.totals(errors[used], used, np.full(len(used), group))
        of_judges.append((design.T @ influence - wanted)[n_groups:])
    # Where judges and groups go together, some harshness stays in the estimate, and only its prior says how much.
    _, scales, directions = np.linalg.svd(np.transpose(of_judges), full_matrices=False)
    left_over = rng.normal(0, ratings.std() / 2, (DRAWS, len(scales))) * scales @ directions
    return (bootstrap.widened(draws, np.unique(task)) + left_over).clip(values.min(), values.max())
