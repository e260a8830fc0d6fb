"""The pairwise model that ``auto`` stands for."""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.core.route import Notices
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.readers import WithReaders

_ENOUGH_VOTES = 5  # With fewer, NoisyBT fits noise in each worker, and ranks worse than Bradley-Terry.
_ENOUGH_SHARE = 0.25
_CLEAR_GAIN = 4.0  # In log density: a position effect about three standard errors from zero.


@dataclass(frozen=True, kw_only=True)
class AutoRanking(WithReaders):
    """NoisyBT if workers can be judged and else Bradley-Terry, with a position effect if it is clear or asked for."""

    def settle(self, data: Comparisons) -> tuple[WithReaders, Notices]:
        n_votes = data.votes_by_worker()
        can_judge = data.n_workers > 1 and np.average(n_votes >= _ENOUGH_VOTES, weights=n_votes) >= _ENOUGH_SHARE
        leans = self.position_effect or (data.sided and _height(data, True) > _height(data, False) + _CLEAR_GAIN)
        model = (NoisyBradleyTerry if can_judge else BradleyTerry)(position_effect=bool(leans))
        return replace(model, ties=self.ties, covariates=self.covariates, task_effects=self.task_effects), ()

    def review(self, fit: RankFit) -> RankFit:
        return fit.model.review(fit)


def _height(pairs: Comparisons, position_effect: bool) -> float:
    route = BradleyTerry(position_effect=position_effect).route(pairs)
    return route.climb(route.start()).objective[-1]
