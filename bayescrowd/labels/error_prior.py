"""The shared errors to expect of a crowd before any gold is seen, going by how its workers differ."""

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.labels.shared_errors import Matrix
from bayescrowd.labels.tables import expected_counts
from bayescrowd.support.arrays import Floats, normalise

# The median of the shared errors over a single worker's, for each unit of correlation. The mean is several times that.
_SHARED = 0.2
_UNSEEN = 0.1  # The rate of errors that fall on a class by its share alone, whatever workers confuse.
_RARE = 0.25  # Of an equal share. A rarer class is no likelier to be overlooked for being often named in error.
_LEAST = 1e-5


def expected_errors(votes: Votes, probabilities: Floats, correlation: float, swaps: Floats) -> Matrix:
    """Return the median of the matrix of shared errors, given the class probabilities of a fit without them.

    A crowd errs together where its single workers err most, and the more often, the more their errors are correlated.
    ``swaps`` are the chances that opposed camps leave.
    """
    shares, same = probabilities.mean(axis=0), np.eye(votes.n_classes)
    of_one = normalise(expected_counts(votes.by_task, probabilities).sum(axis=0) + 0.1)
    errors = of_one * np.minimum(shares * votes.n_classes / _RARE, 1) + _UNSEEN * shares
    errors = (_SHARED * correlation * errors + _LEAST / votes.n_classes) * (1 - same) + swaps
    expected = normalise(errors + same * (1 - errors.sum(axis=1)).clip(0.5))
    return tuple(tuple(float(f"{x:.2g}") for x in row) for row in expected.tolist())
