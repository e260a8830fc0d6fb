"""Tasks in groups, and the Bayesian bootstrap that shows how far their means depend on which prompts were asked."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy  # Its submodules load on first use.

from bayescrowd.support.arrays import Codes, Floats

DRAWS = 2000
_MOST_UNITS = 3000  # Further prompts are dealt out among these, which leaves the spread as it is.
_LEVEL = 0.95


class Grouping(NamedTuple):
    """Each task's group, or -1 if it does not count, and its prompt, if tasks share prompts."""

    groups: Codes
    prompts: Codes | None = None

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def units(self) -> Codes:
        """Each task's prompt, or else the task itself."""
        return np.arange(len(self.groups)) if self.prompts is None else self.prompts


class Bootstrap:
    """A random weight for each prompt in each draw, which all the tasks on that prompt share."""

    def __init__(self, grouping: Grouping, rng: np.random.Generator) -> None:
        self._grouping, prompts = grouping, grouping.units
        self._units = rng.permutation(prompts.max() + 1)[prompts] % _MOST_UNITS
        self._weights = rng.standard_exponential((self._units.max() + 1, DRAWS))

    def totals(self, values: Floats, tasks: Codes, groups: Codes | None = None) -> Floats:
        """Return by draw and group the weighted sum of values that belong to some tasks."""
        groups = self._grouping.groups[tasks] if groups is None else groups
        shape = self._grouping.n_groups, len(self._weights)
        return (scipy.sparse.csr_array((values, (groups, self._units[tasks])), shape) @ self._weights).T

    def widened(self, draws: Floats, tasks: Codes) -> Floats:
        """Return draws by group with Student's spread, since a few prompts say little of how much prompts differ."""
        if self._grouping.prompts is None:
            return draws
        groups, size = self._grouping.groups[tasks], self._grouping.n_groups
        n_tasks, cells = np.bincount(groups, minlength=size), np.unique([groups, self._units[tasks]], axis=1)
        factors = _student(np.bincount(cells[0], minlength=size)) / _student(n_tasks)
        return draws.mean(axis=0) + factors * (draws - draws.mean(axis=0))


def _student(n_units: Codes) -> Floats:
    n_free = (n_units - 1).clip(1)
    return np.sqrt(1 + 2 / n_free) * scipy.special.stdtrit(n_free, _LEVEL) / NormalDist().inv_cdf(_LEVEL)
