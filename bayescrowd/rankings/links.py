"""Who met whom: the groups of items that comparisons link, and the ways in which each is only thinly linked."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.core.item_fit import components
from bayescrowd.rankings.spectrum import may_have_eigenvalue_under, smallest_eigenpairs
from bayescrowd.support.arrays import Codes, Floats

# Two halves of a group have this eigenvalue if a tenth of their votes are between them.
THIN = 0.2
_MOST_RATIO = 2000.0  # Of the eigenvalues in use. On a ladder, it leaves the 44 longest waves.
# The first gives parts levels of their own, as a random walk does, and the second puts them on a steady slope.
_POWERS = (1, 3)


class Drift(NamedTuple):
    """How the scores of one group may drift across its thin links, if ``link_sd`` is 1."""

    items: Codes
    directions: Floats  # Orthonormal columns, each of which sums to zero.
    sds: Floats


class Links:
    """The graph whose edges are the pairs of items that met, weighted by their votes."""

    def __init__(self, left: Codes, right: Codes, n_votes: Floats, n_items: int) -> None:
        self.left, self.right, self.n_votes, self.n_items = left, right, n_votes, n_items

    @cached_property
    def groups(self) -> Codes:
        """For each item, its set of items that are linked by comparisons; 0 is the largest."""
        return components(self.left, self.right, self.n_items, "weak")

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def sides_vary(self) -> np.ndarray:
        """For each group, whether no order of its items has the left one first in every comparison."""
        cycle = components(self.left, self.right, self.n_items, "strong")
        return np.bincount(self.groups, np.bincount(cycle)[cycle] > 1) > 0

    @cached_property
    def drifts(self) -> dict[int, Drift]:
        """By group, for those that are thinly linked."""
        from scipy.sparse import diags_array

        whole = laplacian(self.left, self.right, self.n_votes, self.n_items)
        root = np.sqrt(whole.diagonal().clip(1))
        normalised, drifts = (diags_array(1 / root) @ whole @ diags_array(1 / root)).tocsr(), {}
        for group in np.flatnonzero(may_have_eigenvalue_under(THIN, normalised, root, self.groups)):
            items = np.flatnonzero(self.groups == group)
            own = normalised[items][:, items]
            values, vectors, cutoff = smallest_eigenpairs(own, root[items], THIN, _MOST_RATIO)
            if len(values):
                waves = vectors / root[items, None]
                waves = (waves - waves.mean(axis=0)) * np.sqrt(_variances(values, waves, cutoff, own))
                drifts[int(group)] = Drift(items, *np.linalg.svd(waves, full_matrices=False)[:2])
        return drifts


def _variances(values: Floats, waves: Floats, cutoff: float, edges: Any) -> Floats:
    """Return each wave's variance, such that the lead across the thinnest link has a variance of at most 1.

    They fade to nothing at the cut-off, so that it makes no difference on which side of it an eigenvalue falls.
    """
    from scipy.sparse import triu

    spectra, met = (values[:, None] / cutoff) ** -np.array(_POWERS), triu(edges, 1)
    of_leads = np.zeros((len(_POWERS), met.nnz))
    for wave, spectrum in zip(waves.T.copy(), spectra, strict=True):
        of_leads += spectrum[:, None] * (wave[met.row] - wave[met.col]) ** 2
    return ((spectra - 1) / of_leads.max(axis=1)).mean(axis=1)


def laplacian(left: Codes, right: Codes, weights: Floats, n_items: int) -> Any:
    """Return the sparse matrix whose quadratic form is the weighted sum of squared differences across the edges."""
    from scipy.sparse import csr_array, diags_array

    one_way = csr_array((weights, (left, right)), shape=(n_items, n_items))
    both_ways = one_way + one_way.T
    return (diags_array(both_ways.sum(axis=1)) - both_ways).tocsr()
