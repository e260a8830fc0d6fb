"""The pairwise model that ``auto`` stands for."""

import numpy as np

from bayescrowd.data.comparisons import Comparisons
from bayescrowd.models.pairwise.base import RankModel
from bayescrowd.models.pairwise.bradley_terry import BradleyTerry
from bayescrowd.models.pairwise.noisy_bradley_terry import NoisyBradleyTerry

_ENOUGH_VOTES = 5


def choose(pairs: Comparisons) -> RankModel:
    """Return NoisyBT where workers can be told apart by their votes, and Bradley-Terry otherwise."""
    if pairs.n_workers > 1:
        n_votes = pairs.votes_by_worker()
        if np.average(n_votes >= _ENOUGH_VOTES, weights=n_votes) >= 0.1:
            return NoisyBradleyTerry()
    return BradleyTerry()
