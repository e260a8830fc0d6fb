"""Whether a model's reading of the votes is safe to prefer to the majority's.

A model of independent workers takes whatever some of them have in common for the truth, be it a shared blind spot. Its
reading then predicts those workers well, and a worker picked at random badly. So readings are compared by how well
they predict each voice from the others, with all voices counting alike.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from bayescrowd.core.options import Options
from bayescrowd.labels.data import Votes
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.support.arrays import Floats

# Ever closer to the majority. The last can follow it even where a source gives only one label.
_ANCHORED: tuple[dict[str, Any], ...] = ({"anchor": 0.3}, {"anchor": 1.0}, {"anchor": 1.0, "class_mix_sd": 3.0})
_MARGIN, _ERRORS = 0.01, 2.0  # An anchored fit must lead by this much, and this many standard errors more.
_FAINT = 0.05  # Predictions that vary by less than this share of the votes' variance count as none.
_TRIAL = Options(max_iter=30, tol=0.01)


class Reading(NamedTuple):
    """A model with a rough fit of it."""

    model: Hierarchical
    probabilities: Floats
    confusion: Floats
    foresight: float  # The correlation of each vote with what the other voices predict.
    influences: Floats  # Of each task on that.
    is_right: np.ndarray  # On each gold task, by its votes.

    @classmethod
    def of(cls, model: Hierarchical, votes: Votes) -> Self:
        route, blind = model.route(votes), model.route(votes.without_gold())
        params = route.climb(route.rough_start(), _TRIAL).params
        weights = route.voices.shares * route.voices.majority().any(axis=1)[votes.task_codes]
        foresight = _correlation(votes, route.second_opinions(params), weights / max(weights.sum(), 1))
        is_right = (blind.e_step(params).probabilities.argmax(axis=1) == votes.gold_codes)[votes.is_gold]
        return cls(model, route.e_step(params).probabilities, route.confusion(params), *foresight, is_right)


def safest(model: Hierarchical, votes: Votes) -> tuple[Reading, Reading]:
    """Return the reading to go by, and the model's own. That one stands unless an anchored one is clearly better."""
    free = Reading.of(model, votes)
    if not model.voices(votes).majority().any():
        return free, free
    readings = [free, *(Reading.of(replace(model, **settings), votes) for settings in _ANCHORED)]
    best = max(readings, key=lambda reading: round(reading.foresight, 6))
    if free.foresight < _ERRORS * np.linalg.norm(free.influences):
        best = readings[-1]
    elif best.foresight - free.foresight < _MARGIN + _ERRORS * np.linalg.norm(best.influences - free.influences):
        best = free
    on_gold = max(readings, key=lambda reading: reading.is_right.sum())
    lead, n_differing = on_gold.is_right.sum() - best.is_right.sum(), (on_gold.is_right != best.is_right).sum()
    return on_gold if lead > _ERRORS * np.sqrt(n_differing) else best, free


def _correlation(votes: Votes, opinions: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return the weighted correlation of the votes with predictions of them, and each task's influence on it."""
    answers, opinions = (x - weights @ x for x in (np.eye(votes.n_classes)[votes.label_codes], opinions))
    of_answers = weights @ (answers**2).sum(axis=1) + 1e-12
    of_opinions = weights @ (opinions**2).sum(axis=1) + _FAINT * of_answers
    products = (answers * opinions).sum(axis=1) / np.sqrt(of_answers * of_opinions)
    correlation = float(weights @ products)
    squares = (answers**2).sum(axis=1) / of_answers + (opinions**2).sum(axis=1) / of_opinions
    return correlation, np.bincount(votes.task_codes, weights * (products - correlation * squares / 2))
