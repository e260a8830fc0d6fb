"""How tasks were dealt out to workers, and so whether who answered says anything of a task's class.

It does where teams label their own batches. It does not where a referee gets a task because the others split on it, or
flag it, and a model that thinks so makes "disputed" one of its classes.
"""

from dataclasses import replace

import numpy as np

from bayescrowd.core.ids import UNKNOWN
from bayescrowd.labels.auto.readings import Reading
from bayescrowd.labels.data import Votes
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.labels.voices import Voices
from bayescrowd.support.arrays import Floats, normalise, row_sums, sums

_CLASS_MIX_SD = 1.5
_UNEVEN, _SURELY_UNEVEN = 0.025, 0.06  # Where tasks are dealt out at random, `_unevenness` stays well below both.
_SELDOM, _CLEAR_Z = 0.1, 3.0
_CLEARLY_CLOSER = 0.02  # A share of the tasks.
_ROUNDING = 1e-9


def as_dealt(model: Hierarchical, votes: Votes) -> Hierarchical:
    """Return the model with its ``class_mix_sd`` and ``referees`` decided.

    The signs of either can mislead. A wrong choice shows itself by overruling the majority, so the signs are followed
    unless another choice stays clearly closer to that.
    """
    voices = model.voices(votes)
    choices = [(sd, ()) for sd in _class_mix_sds(voices)]
    if (is_referee := _referees(voices)).any() and not is_referee.all():
        first, referees = model.voices(votes.subset(~is_referee[votes.worker_codes])), votes.workers[is_referee]
        choices = [(sd, tuple(referees.tolist())) for sd in _class_mix_sds(first)] + choices[:1]
    likeliest, *others = (replace(model, class_mix_sd=sd, referees=named) for sd, named in choices)
    if not others:
        return likeliest
    majority, tasks = voices.majority(least=1), np.arange(len(votes.tasks))

    def closeness(choice: Hierarchical) -> float:
        labels = Reading.of(choice, votes).probabilities.argmax(axis=1)
        return votes.mean(majority[tasks, labels]) + _CLEARLY_CLOSER * (choice is likeliest)

    return max(likeliest, *others, key=closeness)


def _class_mix_sds(voices: Voices) -> tuple[float, ...]:
    """Return the values that the votes leave open, the likelier first."""
    votes, unevenness = voices.votes, _unevenness(voices)
    if unevenness > _SURELY_UNEVEN:
        return (_CLASS_MIX_SD,)
    # Where most tasks have one voice, nothing shows that they were dealt out evenly.
    is_thin = np.ptp(votes.worker_codes) > 0 and votes.mean(voices.majority().any(axis=1)) < 0.5
    return (_CLASS_MIX_SD, 0.0) if is_thin or unevenness > _UNEVEN else (0.0,)


def _unevenness(voices: Voices) -> float:
    """Return how much of the variance in the other voices' answers on a task is explained by who else was there."""
    votes = voices.votes
    others = voices.of_others(np.eye(votes.n_classes).take(votes.label_codes, axis=0))
    if not (met := row_sums(others) > 0.5).any():
        return 0.0
    sizes, answers = np.ones(votes.n_rows) if votes.votes_by_row is None else votes.votes_by_row, normalise(others[met])
    worker, own = votes.worker_codes[met], votes.answers_by_worker(voices.weights * met)
    is_one_person = ~votes.workers.isin([UNKNOWN])[:, None]
    surprises = answers - normalise(own.sum(axis=0) - own * is_one_person)[worker]  # One's own leaning is no surprise.
    weights = (voices.weights * sizes)[met]
    squares = np.bincount(worker, weights * row_sums(surprises**2))
    products = (sums(weights[:, None] * surprises, worker) ** 2).sum(axis=1) - squares
    return float((products / (np.bincount(worker, weights) - 1).clip(1)).sum() / (squares.sum() + 1e-9))


def _referees(voices: Voices) -> np.ndarray:
    """Return which workers seldom meet the others agreeing on some class, though those often agree on it elsewhere.

    A team that has its own batch does not count, since there is no elsewhere for its members.
    """
    votes, tally = voices.votes, voices.tally
    if find_rules(votes).any():
        return np.zeros(votes.n_workers, bool)

    def by_worker(rows: Floats) -> Floats:
        return sums(
            rows if votes.votes_by_row is None else rows * votes.votes_by_row[:, None],
            votes.worker_codes,
            votes.n_workers,
        )

    habits = by_worker(_unanimous(tally)[votes.task_codes]) / votes.votes_by_worker().clip(1)[:, None]
    others = voices.of_others(np.eye(votes.n_classes).take(votes.label_codes, axis=0))
    expected = by_worker(voices.of_others(habits[votes.worker_codes]) / row_sums(others)[:, None].clip(1))
    met = by_worker(_unanimous(others))
    return ((met < _SELDOM * expected) & (expected - met > _CLEAR_Z * np.sqrt(expected.clip(1)))).any(axis=1)


def _unanimous(tally: Floats) -> Floats:
    """Return 1 for the class that has all of a row's votes, if there are any."""
    return (tally > np.maximum(row_sums(tally)[:, None] - _ROUNDING, 0.5)).astype(float)
