"""Compiled loops of the latent trait model.

``below[w, k]`` and ``above[w, k]`` are the chances that worker w labels a task in the middle of the scale under k,
and k or more. A task elsewhere multiplies the odds of every "or more" by ``lift``. So label k has the chance::

    share[k] * lift / ((below[k] + above[k] * lift) * (below[k + 1] + above[k + 1] * lift))

which is the difference of two ogives without the loss of precision. The kernels leave out ``share``.
"""

import numpy as np

from bayescrowd.labels.fast.tables import VotesByTask
from bayescrowd.support.arrays import Floats
from bayescrowd.support.kernel import kernel

_SMALL, _LARGE = 1e-100, 1e100  # Products are cheaper than logs, so one is taken only outside this range.


@kernel
def likelihood(votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats) -> Floats:
    """Return each task's log-likelihood under each class."""
    offsets, worker, label, gold, _n_workers, n_classes = votes
    by_class = np.zeros((len(gold), n_classes))
    for task in range(len(gold)):
        for c in range(n_classes):
            product = 1.0
            for vote in range(offsets[task], offsets[task + 1]):
                w, k = worker[vote], label[vote]
                lift = class_lift[w, c] * vote_lift[vote]
                product *= lift / ((below[w, k] + above[w, k] * lift) * (below[w, k + 1] + above[w, k + 1] * lift))
                if not _SMALL < product < _LARGE:
                    by_class[task, c] += np.log(product)
                    product = 1.0
            by_class[task, c] += np.log(product)
    return by_class


@kernel
def gradient(
    votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the weighted log-likelihood's gradient in ``below``, in ``above`` and in the logs of the two lifts."""
    offsets, worker, label, gold, _n_workers, n_classes = votes
    by_below, by_above = np.zeros(below.shape), np.zeros(above.shape)
    by_class_lift, by_vote_lift = np.zeros(class_lift.shape), np.zeros(len(worker))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            w, k = worker[vote], label[vote]
            for c in range(n_classes):
                lift, slope = class_lift[w, c] * vote_lift[vote], weights[task, c]
                for edge in range(k, k + 2):
                    pull = weights[task, c] / (below[w, edge] + above[w, edge] * lift)
                    by_below[w, edge] -= pull
                    by_above[w, edge] -= pull * lift
                    slope -= pull * lift * above[w, edge]
                by_class_lift[w, c] += slope
                by_vote_lift[vote] += slope
    return by_below, by_above, by_class_lift, by_vote_lift


@kernel
def summed_responses(votes: VotesByTask, below: Floats, above: Floats, class_lift: Floats, vote_lift: Floats) -> Floats:
    """Return for each worker the sum of the response matrices of that worker's votes."""
    _offsets, worker, _label, _gold, n_workers, n_classes = votes
    sums = np.zeros((n_workers, n_classes, n_classes))
    for vote in range(len(worker)):
        w = worker[vote]
        for c in range(n_classes):
            lift = class_lift[w, c] * vote_lift[vote]
            for k in range(n_classes):
                sums[w, c, k] += lift / (
                    (below[w, k] + above[w, k] * lift) * (below[w, k + 1] + above[w, k + 1] * lift)
                )
    return sums
