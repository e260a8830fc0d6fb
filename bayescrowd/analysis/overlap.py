"""Where workers meet on a task: how often they agree, and whether they can vouch for each other at all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core.ids import number_rows
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.one_sided import find_rules, pick_their_tasks
from bayescrowd.labels.pairs import WorkerPairs
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.labels.voices import Voices
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.winners import OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, most_probable, normalise, sums
from bayescrowd.support.errors import DataError

CHANCE_NOTICE = (
    "The votes do not show that the workers agree more than guessers would, so without gold labels the fit's view of "
    "them may be wholly wrong. Add gold, or give more tasks to several workers."
)

_CLEAR_Z = 2.5
_SHUFFLES = 60
_FOLLOWED = 0.9  # The share of tasks on which a fit sides with the majority.


def task_agreement(votes: Votes, labels: Codes) -> Floats:
    """Return the share of pairs of votes that agree, for each task with two votes or more."""
    tallies = replace(votes, label_codes=labels).tally()
    n_votes = tallies.sum(axis=1)
    return (tallies * (tallies - 1)).sum(axis=1)[n_votes > 1] / (n_votes * (n_votes - 1))[n_votes > 1]


def as_voices(fit: LabelFit) -> tuple[Votes, Callable[[Codes], Codes]]:
    """Return one vote of each voice on a task, and the map from the labels of all votes to theirs."""
    if (voices := fit.model.voices(fit.data)).are_whole:
        return fit.data, np.asarray
    by_worker = np.argsort(fit.data.worker_codes, kind="stable")  # One member stands for its group throughout.
    chosen = by_worker[number_rows(voices.of_vote[by_worker])[1]]
    return fit.data.subset(chosen), lambda labels: labels[chosen]


def as_questions(fit: RankFit) -> tuple[Votes, Callable[[Codes], Codes]]:
    """Return comparisons as votes on which of two items is better, and the map from their outcomes to such labels."""
    pairs = fit.data.modelled.hardened()
    rows = pairs.row_of_vote
    used = (pairs.outcome_codes[rows] != TIE) | (fit.route.ties == "model")  # Other models never replicate a tie.
    left, right, rows = pairs.left_codes[rows[used]], pairs.right_codes[rows[used]], rows[used]
    if not len(rows):
        raise DataError("every comparison is a tie, which this model does not predict; use one with ties.")
    question, example = number_rows(pairs.task_codes[rows], np.minimum(left, right), np.maximum(left, right))

    def as_labels(outcomes: Codes) -> Codes:
        return np.where((left > right) & (outcomes[used] != TIE), RIGHT - outcomes[used], outcomes[used])

    votes = Votes(
        tasks=pd.RangeIndex(len(example)), workers=pairs.workers if pairs.n_workers else pd.RangeIndex(1),
        classes=pd.Index(OUTCOMES), ordered=False, task_codes=question, worker_codes=pairs.worker_codes[rows],
        label_codes=as_labels(pairs.outcome_codes[pairs.row_of_vote]), gold_codes=np.full(len(example), NO_GOLD),
    )  # fmt: skip
    return votes, as_labels


def can_vouch(fit: LabelFit) -> bool:
    """Return whether the votes bear out the fit's view of the workers, without any gold."""
    votes = fit.data
    if not (is_rule := find_rules(votes)).any():
        return beats_chance(votes)
    # Rules agree by answering on the same tasks, which a model of their answers alone cannot see.
    labels = fit.explained.probabilities.to_numpy().argmax(axis=1)
    is_majoritys = most_probable(votes.tally())[np.arange(votes.n_tasks), labels]
    return bool(is_majoritys.mean() > _FOLLOWED and pick_their_tasks(votes)[is_rule].any())


def beats_chance(votes: Votes) -> bool:
    """Return whether workers' answers on a task are clearly related. If not, a model takes lucky pairs for experts."""
    answers = np.eye(votes.n_classes)[votes.label_codes]
    cell, first = number_rows(Voices(votes, None).of_vote)
    surprises = sums(answers - normalise(sums(answers, votes.worker_codes))[votes.worker_codes], cell)
    task = votes.task_codes[first]
    excess = (sums(surprises, task) ** 2 - sums(surprises**2, task)).sum(axis=1)
    if excess.sum() > _CLEAR_Z * np.sqrt((excess**2).sum()) + 1e-9:
        return True

    # Honest workers and adversaries cancel out in the total, but not pair by pair.
    pairs, rng = WorkerPairs(votes), np.random.default_rng(0)
    if not len(pairs.n_shared):  # Unknown workers form no pairs, and may give few tasks very many votes.
        others = (task_agreement(votes, rng.permutation(votes.label_codes)).sum() for _ in range(_SHUFFLES))
        return bool(votes.is_anonymous.all() and task_agreement(votes, votes.label_codes).sum() > max(others))
    counts, shuffled = [pairs.n_agreeing(votes.label_codes)], votes.label_codes.copy()
    by_worker = np.argsort(votes.worker_codes, kind="stable")
    for _ in range(_SHUFFLES):
        shuffled[by_worker] = votes.label_codes[np.lexsort((rng.random(votes.n_votes), votes.worker_codes))]
        counts.append(pairs.n_agreeing(shuffled))
    misfit = ((counts - np.mean(counts, axis=0)) ** 2 / pairs.n_shared).sum(axis=1)
    return bool(misfit[0] > misfit[1:].max())
