"""Priors on probability vectors."""

import math

import numpy as np

from bayescrowd.arrays import Floats


class Dirichlet:
    """Pseudo-counts on a flat prior, along the last axis. No concentration is under 1, so a mode exists."""

    def __init__(self, pseudo_counts: Floats) -> None:
        self.pseudo_counts = pseudo_counts
        self.concentration = 1 + pseudo_counts
        self._log_constant = _sum_log_gamma(self.concentration.sum(axis=-1)) - _sum_log_gamma(self.concentration)

    def log_density(self, value: Floats) -> float:
        """Return the log density, summed over all the vectors."""
        logs = np.log(value, out=np.zeros(value.shape), where=self.pseudo_counts > 0)
        return self._log_constant + float((self.pseudo_counts * logs).sum())


def _sum_log_gamma(values: Floats) -> float:
    # Priors hold few distinct values, and importing SciPy would take longer than most fits.
    distinct, counts = np.unique(values, return_counts=True)
    return float(sum(count * math.lgamma(value) for value, count in zip(distinct, counts, strict=True)))
