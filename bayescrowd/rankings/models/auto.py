"""The pairwise model that ``auto`` stands for."""

import numpy as np

from bayescrowd.labels import starts
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry

_ENOUGH_VOTES = 5  # With fewer, NoisyBT fits noise in each worker, and ranks worse than Bradley-Terry.
_ENOUGH_SHARE = 0.25
_CLEAR_GAIN = 4.0  # In log density: a position effect about three standard errors from zero.


def choose(pairs: Comparisons) -> RankModel:
    """Return NoisyBT if workers can be judged and else Bradley-Terry, with any position effect that is clear."""
    n_votes = pairs.votes_by_worker()
    can_judge = pairs.n_workers > 1 and np.average(n_votes >= _ENOUGH_VOTES, weights=n_votes) >= _ENOUGH_SHARE
    leans = pairs.sided and _height(pairs, position_effect=True) > _height(pairs, position_effect=False) + _CLEAR_GAIN
    return (NoisyBradleyTerry if can_judge else BradleyTerry)(position_effect=leans)


def _height(pairs: Comparisons, *, position_effect: bool) -> float:
    steps = BradleyTerry(position_effect=position_effect)._steps(pairs, posterior=False)
    return starts.rough_climb(steps, steps.start).objective[-1]
