"""Coordinates in which a search or a sampler moves a whole division, or a whole ladder, as easily as one item."""

import numpy as np

from bayescrowd.rankings.links import Links, laplacian
from bayescrowd.rankings.stretch import Stretch

OF_A_VOTE = 0.15  # A vote's usual information on an advantage. It only sets the pace.


def pace(prior: Stretch, precision: float, links: Links) -> Stretch:
    """Return the stretch after which the curvature's diagonal is a fair guide along the prior's directions too.

    A constant added to the scores passes through unchanged.
    """
    from scipy.linalg import eigh

    of_votes = laplacian(links.left, links.right, links.n_votes, links.n_items)
    directions, duals = np.zeros((2, *prior.directions.shape))
    factors, diagonals = np.ones_like(prior.factors), OF_A_VOTE * of_votes.diagonal()[prior.items] + precision
    for part, (rows, basis, along) in enumerate(prior.parts(of_votes)):
        size, diagonal = len(along), diagonals[rows]
        weighted = diagonal[:, None] * (basis - diagonal @ basis / diagonal.sum())
        curvature = OF_A_VOTE * along + np.diag(precision / prior.factors[part, :size] ** 2)
        shares, rotation = eigh(curvature, basis.T @ weighted)
        directions[rows, :size], duals[rows, :size] = basis @ rotation, weighted @ rotation
        factors[part, :size] = shares**-0.5
    return prior._replace(directions=directions, duals=duals, factors=factors)
