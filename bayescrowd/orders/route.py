"""What every route of a model of whole rankings shares.

Each item has a utility, to which a careful worker adds Gumbel noise before sorting. A level of one item then comes
before all lower ones with the chance ``weight / (weight + rest)``, where a weight is the exponential of a utility.
For a level of several, that chance is an integral, which `NODES` and `LOG_WEIGHTS` take::

    the integral over t > 0 of exp(-t) * the product over its items of (1 - exp(-t * weight / rest))
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import gammaln, logsumexp

from bayescrowd.core import tree as trees
from bayescrowd.core.row_route import RowRoute
from bayescrowd.orders.data import Rankings
from bayescrowd.support.arrays import Codes, Floats, Params

_STEPS = np.arange(-3, 5.6, 0.2)  # The double exponential rule (Takahasi and Mori, 1974).
NODES = np.exp(_STEPS - np.exp(-_STEPS))
LOG_WEIGHTS = np.log(NODES * (1 + np.exp(-_STEPS))) - NODES
LOG_WEIGHTS -= logsumexp(LOG_WEIGHTS)


def log_at_random(rankings: Rankings) -> Floats:
    """Return the log probability of each ranking from a worker who shuffles the items."""
    starts = rankings.level_starts
    within = np.bincount(rankings.vote_codes[starts[:-1]], gammaln(np.diff(starts) + 1), rankings.n_votes)
    return within - gammaln(rankings.sizes + 1)


class OrderRoute(RowRoute):
    """Its probabilities have a row for each vote, and two columns: careful and careless."""

    data: Rankings

    @abstractmethod
    def story(self, params: Params) -> tuple[Floats, Floats]:
        """Return each entry's utility, and each vote's chance of being careful."""

    def start(self) -> Floats:
        return np.tile([1.0, 0.0], (self.data.n_votes, 1))

    def log_likelihood(self, params: Params) -> Floats:
        return np.bincount(self.data.task_codes, self.e_step(params).log_likelihood, self.data.n_tasks)

    def simulate(self, params: Params, rng: np.random.Generator) -> tuple[Params, Codes]:
        """The same items are ranked again, into levels of the same sizes."""
        (utility, careful), votes = self.story(params), self.data.vote_codes
        keys = utility * (rng.random(len(careful)) < careful)[votes] + rng.gumbel(size=len(votes))
        return self.reported(params, self.start()), self.data.item_codes[np.lexsort((-keys, votes))]

    def replicas(self, codes: Codes) -> xr.DataArray:
        return trees.labelled("item", trees.coordinate(self.data.items)[codes], ("draw", "vote"), {})

    def statistics(self, answers: np.ndarray) -> dict[str, float]:
        data, places = self.data, self.places
        usual = (np.bincount(answers, places) / np.bincount(answers).clip(1))[answers]
        by_vote = np.bincount(data.vote_codes, usual * places) / np.bincount(data.vote_codes, places**2).clip(1e-9)
        top, bottom = (np.sum((usual * places)[side * places > 0]) for side in (1, -1))
        found = {"consensus": by_vote.mean(), "spread_of_consensus": by_vote.std()}
        by_worker = np.bincount(
            data.worker_codes, by_vote - by_vote.mean(), data.n_workers
        ) ** 2 / data.votes_by_worker().clip(1)
        found |= {"spread_of_workers": np.sqrt(by_worker.mean())} if 1 < data.n_workers < data.n_votes else {}
        return found | {"consensus_at_the_top": top / (top + bottom + 1e-12)}

    @cached_property
    def places(self) -> Any:
        """Each entry's place, from nearly 1 for the best of its vote to nearly -1 for the worst."""
        data, starts = self.data, self.data.level_starts
        middles = ((starts[:-1] + starts[1:]) / 2).repeat(np.diff(starts)) - data.starts[data.vote_codes]
        return 1 - 2 * middles / data.sizes[data.vote_codes]
