"""The ranking of the people who gave the gold, with the judges as its prior."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from bayescrowd.core import ids
from bayescrowd.core.options import ROUGH, SHORT_POSTERIOR
from bayescrowd.core.route import Notices
from bayescrowd.rankings import spread
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.matches import has_covariate
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models import evidence
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.models.readers import WithReaders
from bayescrowd.rankings.stretch import Stretch
from bayescrowd.rankings.terms import CATEGORY, TERM_DIMS
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import NoModeError, listing, plural

_SLOPE, _SLOPE_SD = 0.5, 0.7
_MOST_JUDGES, _VOTES_AN_ITEM = 12, 5  # That get a slope of their own.
_OWN_CATEGORIES = 0.5  # How far people depart from the judges in a category, against those from their overall scores.


@dataclass(frozen=True, kw_only=True)
class WithGold(BradleyTerry):
    """Bradley-Terry on the gold comparisons alone. Any model becomes this one on comparisons that have gold.

    That model is first fitted to the judges, and gives ``judged[i]``: the score of item i, and then how far each busy
    judge departs from it. Those are held fixed, so that no number of judges' votes can drown the gold::

        slope[0]  ~ Normal(0.5, 0.7)
        slope[w]  ~ Normal(0, 0.7)
        score[i]  ~ Normal(judged[i] @ slope, score_sd), less its mean        (the slopes are integrated out)

    The gold decides ``score_sd``. If the judges predict it poorly, that is large and the slopes are near 0.
    """

    judged: Mapping[Any, tuple[float, ...]] = field(default_factory=dict, repr=False)
    judged_by_category: Mapping[Any, tuple[float, ...]] = field(default_factory=dict, repr=False)

    @classmethod
    def after(cls, judges: RankModel, pairs: Comparisons) -> tuple["WithGold", Notices]:
        """Return the model of the gold, given a model of the judges."""
        gold, others = pairs.modelled, pairs.without_gold()
        try:
            fit = judges.estimate(others, ROUGH)
        except NoModeError:
            fit = judges.estimate(others, SHORT_POSTERIOR)
        asked = judges if isinstance(judges, WithReaders) else BradleyTerry()
        covariates = [name for name in asked.covariates if has_covariate(gold, name)]
        model = cls(
            ties=asked.ties, position_effect=asked.position_effect is True, covariates=covariates,
            task_effects=asked.task_effects, judged=_by_item(pairs, _predictors(fit, asked)),
        )  # fmt: skip
        sds = spread.SDS[::2]
        chances = softmax([evidence.of_scores(replace(model, score_sd=sd), gold) for sd in sds] + spread.LOG_PRIOR[::2])
        model = replace(model, score_sd=float(f"{np.sqrt(chances @ sds**2):.2g}"))
        pooled = fit.scores.to_numpy()
        slope = float(model.route(gold).rough_fit()["score"] @ pooled / (pooled @ pooled + 1e-12))
        if asked.by and fit.has(CATEGORY, *TERM_DIMS[CATEGORY]):
            model = replace(
                model, by=asked.by, categories=fit.model.categories,
                category_sd=round(max(_OWN_CATEGORIES * fit.model.category_sd, model.score_sd or 0), 2),
                judged_by_category=_by_item(pairs, slope * fit.mean(CATEGORY).T),
            )  # fmt: skip
        notices = [
            f"The scores are those of the {plural(gold.n_votes, 'gold comparison')}. They follow the judges' with a "
            f"slope of {slope:z.2f}, and depart from what the judges predict by about {model.score_sd:g} logits."
        ]
        if lacking := [name for name in asked.covariates if name not in covariates]:
            notices.append(f"The gold lacks {listing(lacking)}, so only the judges' votes are controlled for that.")
        return model, (*fit.notices, *notices)

    def settled(self, data: Comparisons) -> tuple["WithGold", Notices]:
        return self, ()

    def describe(self) -> str:
        return "BradleyTerry on the gold"

    def expected_scores(self, pairs: Comparisons) -> Floats:
        scores = _SLOPE * _rows(self.judged, pairs)[:, 0]
        return scores - scores.mean()

    def score_stretch(self, pairs: Comparisons) -> Stretch:
        """An item that no judge saw may lie anywhere."""
        unjudged = np.flatnonzero(~(judged := _rows(self.judged, pairs)).any(axis=1))
        columns = np.hstack([_SLOPE_SD * judged, np.arange(pairs.n_items)[:, None] == unjudged])
        directions, sds, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
        directions, factors = directions[:, sds > 1e-9].copy(), np.hypot(1, sds[sds > 1e-9] / (self.score_sd or 1))
        return Stretch(np.arange(pairs.n_items), np.array([0, pairs.n_items]), directions, directions, factors[None])

    def expected_by_category(self, pairs: Comparisons) -> Floats:
        return np.ascontiguousarray(_rows(self.judged_by_category, pairs).T)


def _predictors(fit: RankFit, asked: WithReaders) -> Floats:
    """Return by item the judges' score, and each busy judge's departure from it."""
    pairs, n_votes = fit.data, fit.data.votes_by_worker()
    columns = [pooled := fit.scores.to_numpy() * _is_met(pairs)]
    for worker in np.argsort(-n_votes, kind="stable")[:_MOST_JUDGES] if pairs.n_workers > 1 else ():
        met = _is_met(own := pairs.subset(pairs.worker_codes == worker))
        if n_votes[worker] >= _VOTES_AN_ITEM * met.sum():
            leans = bool(own.links(False).sides_vary.any())
            route = BradleyTerry(ties="half", position_effect=leans, covariates=asked.covariates).route(own)
            scores, along = route.rough_fit()["score"] * met, pooled * met
            columns.append(scores - along * (scores @ along) / (along @ along + 1e-12))
    return np.column_stack(columns)


def _is_met(pairs: Comparisons) -> np.ndarray:
    return np.bincount(np.append(pairs.left_codes, pairs.right_codes), minlength=pairs.n_items) > 0


def _by_item(pairs: Comparisons, rows: Floats) -> dict[Any, tuple[float, ...]]:
    return dict(zip(pairs.items, map(tuple, rows.round(4).tolist()), strict=True))


def _rows(by_item: Mapping[Any, tuple[float, ...]], pairs: Comparisons) -> Floats:
    """Return a row for each item, which is all zeros for a new one."""
    rows = np.array(list(by_item.values()))
    return np.vstack([rows, 0 * rows[:1]])[ids.locate(pairs.items, ids.as_index(by_item))]
