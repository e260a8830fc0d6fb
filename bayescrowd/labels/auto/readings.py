"""Whether a model's reading of the votes is safe to prefer to the majority's.

A model of independent workers takes whatever some of them have in common for the truth, be it a shared blind spot. Its
reading then predicts those workers well, and a worker picked at random badly. So readings are compared by how well
they predict each voice from the others, with all voices counting alike.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from bayescrowd.core.options import ROUGH, Options
from bayescrowd.labels.auto.thinning import one_in
from bayescrowd.labels.camps import Camps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.labels.starts import off_balance, sign_test
from bayescrowd.support.arrays import Floats, Params, row_sums

_MARGIN, _ERRORS = 0.01, 2.0  # An anchored model must lead by this much, and this many standard errors more.
_PROMISING = 0.002  # If the lightest anchor leads by less, the heavier ones are not tried.
_FAINT = 0.005  # Predictions that vary by less than this share of the votes' variance count as none.
_MOST_NUMBERS = 1_000_000  # Votes times classes, beyond which a part of the tasks is enough.
# A rare class must keep this much of the majority's tasks, and one that rests on lone votes this much of those.
_RARE, _KEPT, _KEPT_ALONE, _FEW = 0.01, 0.9, 0.5, 2
_LADDER = (0.03, 0.1, 0.3, 1.0, 2.0)
_TRIAL = Options(max_iter=200, tol=1e-3)


class Reading(NamedTuple):
    """A model with a rough fit of it."""

    model: Any
    params: Params
    probabilities: Floats
    confusion: Floats
    foresight: float  # The correlation of each vote with what the other voices predict.
    influences: Floats  # Of each task on that; their norm is its standard error.
    is_right: np.ndarray  # On each gold task, by its votes.

    @classmethod
    def of(cls, model: LabelModel, votes: Votes) -> Self:
        route = model.route(votes)
        options = _TRIAL if isinstance(model, Hierarchical) else ROUGH
        params = route.climb(off_balance(votes, route.rough_start()), options).params
        scored = one_in(votes, votes.n_rows * votes.n_classes / _MOST_NUMBERS)
        some = route if scored is votes else route.for_votes(scored)
        weights = some.voices.shares() * some.data.over_tasks(some.voices.majority().any(axis=1))[some.data.task_codes]
        foresight = _correlation(some.data, some.second_opinions(params), weights / max(weights.sum(), 1))
        probabilities = blind = route.e_step(params).probabilities
        if votes.is_gold.any():
            blind = model.route(votes.without_gold()).e_step(params).probabilities
        is_right = blind[votes.is_gold].argmax(axis=1) == votes.gold_codes[votes.is_gold]
        return cls(model, params, probabilities, route.confusion(params), *foresight, is_right)

    def on(self, votes: Votes) -> Floats:
        """Return the class probabilities of the tasks that it was fitted to, or of more tasks by the same workers."""
        if len(votes.tasks) == len(self.probabilities):
            return self.probabilities
        return self.model.route(votes).e_step(self.params).probabilities

    @property
    def predicts(self) -> bool:
        """Whether the foresight is clearly above nothing."""
        return bool(self.foresight > _ERRORS * np.linalg.norm(self.influences))


def safest(free: Reading, cautious: Sequence[LabelModel], votes: Votes) -> Reading:
    """Return the free reading, unless a more cautious model's is clearly better, or the gold favours another.

    A free reading that predicts nothing gives way to the last and most cautious, except between opposed camps, where
    no reading can predict both. So does a reading of sources that each give one label, whose answers say nothing,
    and one of unknown workers, none of whom can prove better than the majority.
    """
    if not free.model.voices(votes).majority().any():
        return free
    fitted = cache(lambda rung: Reading.of(cautious[rung], votes))
    is_faceless = 2 * votes.total_by_worker(votes.is_anonymous).sum() > votes.n_votes
    if is_faceless or find_rules(votes).any() or not (free.predicts or Camps.of(votes, free.probabilities).are_close):
        best = fitted(len(cautious) - 1)
    elif fitted(0).foresight - free.foresight < _PROMISING * (is_anchored := isinstance(free.model, Hierarchical)):
        best = free
    else:
        best = max(free, *map(fitted, range(len(cautious))), key=lambda reading: round(reading.foresight, 6))
        # An anchor brings a fit a little closer to the votes, whether or not it brings it closer to the truth.
        needed = is_anchored * (_MARGIN + _ERRORS * np.linalg.norm(best.influences - free.influences))
        best = best if best.predicts and best.foresight - free.foresight >= needed else free
    if not votes.is_gold.any():
        return best
    on_gold = max(free, *map(fitted, range(len(cautious))), key=lambda reading: reading.is_right.sum())
    return on_gold if sign_test(on_gold.is_right, best.is_right) > _ERRORS else best


def keeping_every_class(reading: Reading, votes: Votes) -> Reading:
    """Return the reading, with the least anchor that it takes on any class that it all but erases.

    Where a class is rare, or its tasks have one voice each, it is mostly the prior that overrules the votes for it.
    """
    anchors = np.full(votes.n_classes, reading.model.anchor, float)
    for anchor in _LADDER:
        if not (is_erased := _erased(reading, votes)).any():
            break
        if (anchors[is_erased] < anchor).any():
            anchors[is_erased] = anchors[is_erased].clip(anchor)
            reading = Reading.of(replace(reading.model, anchor=tuple(anchors.tolist())), votes)
    return reading


def _erased(reading: Reading, votes: Votes) -> np.ndarray:
    voices, labels = reading.model.voices(votes), np.eye(votes.n_classes, dtype=bool)[reading.probabilities.argmax(1)]
    backed, voted = ((voices.majority(least) == 1) & ~votes.is_gold[:, None] for least in (2, 1))
    alone = voted & ~backed
    n_alone, n_backed = votes.total(alone), votes.total(backed)
    least_alone = (n_alone > n_backed) * (_KEPT_ALONE * n_alone - _FEW if votes.checked_tasks().any() else n_alone)
    least_backed = (votes.mean(labels) < _RARE) * _KEPT * n_backed
    return (votes.total(labels & backed) < least_backed) | (votes.total(labels & alone) < least_alone)


def _correlation(votes: Votes, opinions: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return the weighted correlation of the votes with predictions of them, and each task's influence on it."""
    answers, opinions = (x - weights @ x for x in (np.eye(votes.n_classes).take(votes.label_codes, axis=0), opinions))
    answer_squares, opinion_squares = row_sums(answers**2), row_sums(opinions**2)
    of_answers = weights @ answer_squares + 1e-12
    of_opinions = weights @ opinion_squares + _FAINT * of_answers
    products = row_sums(answers * opinions) / np.sqrt(of_answers * of_opinions)
    correlation = float(weights @ products)
    squares = answer_squares / of_answers + opinion_squares / of_opinions
    influences = np.bincount(votes.task_codes, weights * (products - correlation * squares / 2), len(votes.tasks))
    return correlation, influences / np.sqrt(votes.over_tasks(np.ones(len(influences))))
