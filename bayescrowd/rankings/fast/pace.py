"""Coordinates in which a search or a sampler moves a whole division, or a whole ladder, as easily as one item."""

from typing import Any

import numpy as np

from bayescrowd.rankings.stretch import Stretch

OF_A_VOTE = 0.15  # A vote's usual information on an advantage. It only sets the pace.


def pace(prior: Stretch, precision: float, of_votes: Any) -> Stretch:
    """Return the stretch after which the curvature's diagonal is a fair guide along the prior's directions too.

    ``of_votes`` is the Laplacian of the numbers of votes. A constant added to the scores passes through unchanged.
    """
    from scipy.linalg import eigh

    directions, duals = np.zeros((2, *prior.directions.shape))
    factors = np.ones_like(prior.factors)
    for part, (rows, size) in enumerate(prior.parts()):
        basis, information = (
            prior.directions[rows, :size],
            OF_A_VOTE * of_votes[prior.items[rows]][:, prior.items[rows]],
        )
        diagonal = information.diagonal() + precision
        weighted = diagonal[:, None] * (basis - np.average(basis, 0, diagonal))
        curvature = basis.T @ (information @ basis) + np.diag(precision / prior.factors[part, :size] ** 2)
        shares, rotation = eigh(curvature, basis.T @ weighted)
        directions[rows, :size], duals[rows, :size] = basis @ rotation, weighted @ rotation
        factors[part, :size] = shares**-0.5
    return prior._replace(directions=directions, duals=duals, factors=factors)
