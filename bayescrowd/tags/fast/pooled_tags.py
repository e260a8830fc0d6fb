"""The density of PooledTags and its gradient, from the ticks alone and not from every box."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from bayescrowd.core.priors import Normal
from bayescrowd.core.row_route import NormalRoute
from bayescrowd.support.arrays import Dims, Floats, Params
from bayescrowd.tags.models.pooled_tags import DIMS
from bayescrowd.tags.route import REPORTED, Logits, TagRoute, summed_out


class PooledTagsRoute(TagRoute, NormalRoute):
    @property
    def dims(self) -> Dims:
        return DIMS | REPORTED

    @cached_property
    def priors(self) -> dict[str, Normal]:
        shapes = {name: [len(self.coords[dim]) for dim in dims] for name, dims in DIMS.items()}
        normals = self.model.normals(self.posterior)
        return {name: Normal(np.full(shapes[name], mean), sd) for name, (mean, sd) in normals.items()}

    def logits(self, params: Params) -> Logits:
        return self.model.logits(params)

    def reported(self, params: Params, probabilities: Floats, rng: np.random.Generator | None = None) -> Params:
        return {name: params[name] for name in DIMS} | self.rates(params)

    def likelihood(self, params: Params, weights: Floats | None = None) -> tuple[float, Params]:
        terms = self.log_terms(logits := self.logits(params))
        weights, values = summed_out(terms) if weights is None else (weights, weights * terms)
        n_present, (n_hits, n_false), (of_hits, of_false) = self._counts(weights)
        hit, false = n_hits - of_hits * expit(logits.hit), n_false - of_false * expit(logits.false)
        return float(values.sum()), _by_term(n_present - self.data.n_tasks * expit(logits.present), hit, false, -1)

    def information(self) -> Params:
        n_present, ticks, chances = self._counts(self.start())
        hit, false = ((x + 0.05) * (n - x + 0.05) / (n + 0.1) for x, n in zip(ticks, chances, strict=True))
        return _by_term(n_present * (1 - n_present / self.data.n_tasks), hit, false, 1)

    def _counts(self, weights: Floats) -> tuple[Floats, tuple[Floats, Floats], tuple[Floats, Floats]]:
        """Return the expected tasks by tag, and by worker and tag the ticks and the boxes where it is and is not."""
        (tasks, workers), present = self.ticked, weights[:, 1].reshape(self.data.n_tasks, -1)
        of_hits = self.asked.T @ present
        n_hits = np.bincount(workers, present.ravel()[tasks], of_hits.size).reshape(of_hits.shape)
        n_ticks, n_votes = self._totals
        return present.sum(axis=0), (n_hits, n_ticks - n_hits), (of_hits, n_votes - of_hits)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        shape = self.data.n_workers, len(self.data.tags)
        return np.bincount(self.ticked[1], minlength=np.prod(shape)).reshape(shape), self.data.votes_by_worker()[
            :, None
        ]


def _by_term(present: Floats, hit: Floats, false: Floats, sign_of_skill: int) -> Params:
    """Return sums over the entries of the three logits to which each term adds."""
    by_tag, hits, falses = (present, hit.sum(axis=0), false.sum(axis=0)), hit.sum(axis=1), false.sum(axis=1)
    totals = np.asarray(hits.sum()), np.asarray(falses.sum()), *by_tag, hits + sign_of_skill * falses, hits + falses
    return dict(zip(DIMS, totals, strict=True))
