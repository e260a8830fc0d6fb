"""Whom to keep hiring: probabilities about each worker, and a plain flag."""

from collections.abc import Hashable, Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.overlap import CHANCE_NOTICE, beats_chance
from bayescrowd.analysis.track_record import Rate, kind_probabilities, track_record, with_pseudo_counts
from bayescrowd.core import ids
from bayescrowd.core.fit import interval
from bayescrowd.core.route import ROUGH
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.readers import WithReaders
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, normalise, sums
from bayescrowd.support.errors import DataError, DataWarning, check_share, warn

FLAGS = ("adversarial", "spammer", "biased", "inaccurate", "too few votes", "reliable")
PROBLEMS = FLAGS[:4]

_SURE = 0.9  # The level of the package's intervals.
_MIN_VOTES = 10  # With fewer, the standard error of an accuracy can exceed 0.15.
_ACCURACY_MARGIN = 0.05  # Without a margin, no number of votes would settle a worker who is at the bar.
_ADVERSARIAL_ODDS = 3.0  # The graver charge needs clear odds, since a guesser can be unlucky.
_MAX_LABEL_BIAS = 0.4  # With two classes, accuracies of 0.9 and 0.5: one class is left to chance.
_MAX_OUTCOME_BIAS = 0.15  # A share of the votes: always answering "left" on three comparisons in ten.


class _Findings(NamedTuple):
    n_votes: np.ndarray
    n_checked: np.ndarray
    draws: Floats  # Of accuracy or reliability; one for a point estimate.
    estimate: Floats
    record: Rate  # Without the model's prior, which can drag a good worker down.
    kinds: Floats  # The probabilities of guessing, honest and adversarial, shape (3, n_workers).
    biased: np.ndarray
    habits: dict[str, Any]


def verdicts(fit: LabelFit | RankFit, min_accuracy: float = 0.7, *, versus: Hashable | None = None) -> pd.DataFrame:
    """Return a flag for each worker and the probabilities behind it, with the worst workers first.

    The columns are ``flag``, ``n_votes``, the ``accuracy`` with its 90% interval, ``p_below`` (that it is under
    ``min_accuracy``), ``p_uninformative`` (that the answers ignore the task) and ``p_adversarial`` (that they are
    wrong on purpose). The worker's commonest mistake is to answer ``given_label`` for ``true_label``, with
    probability ``confusion``. For a ranking, ``reliability`` takes the place of accuracy, and ``favours`` names an
    outcome that the worker overuses. For any other model than NoisyBT, that one is fitted to judge the workers.

    The flags are ``adversarial``, ``spammer``, ``biased``, ``inaccurate``, ``too few votes`` and ``reliable``, which
    allows for five points under the bar. docs/workers.md has their rules. A posterior's draws give ``p_below``;
    for a point estimate it is an approximation.

    Parameters
    ----------
    versus
        A worker. Adds ``p_better``, the probability of being more accurate than this one.

    Examples
    --------
    >>> from bayescrowd import DawidSkene
    >>> story = DawidSkene(prior_accuracy={0: 0.02, 1: 1 / 3} | dict.fromkeys(range(2, 9), 0.9), prior_strength=500)
    >>> verdicts(DawidSkene().fit(story.simulate(n_workers=9).data))["flag"].head(3).tolist()
    ['adversarial', 'spammer', 'reliable']
    """
    check_fit("verdicts", fit, rankings=True)
    check_share("min_accuracy", min_accuracy)
    name, found = ("accuracy", _of_labels(fit)) if isinstance(fit, LabelFit) else ("reliability", _of_comparisons(fit))
    draws, (low, high), rate = found.draws, interval(found.draws, 0.9), found.record._replace(value=found.estimate)
    p_below = (draws < min_accuracy).mean(axis=0) if len(draws) > 1 else rate.below(min_accuracy)
    columns = {"flag": _flags(found, p_below, min_accuracy), "n_votes": found.n_votes}
    columns |= {name: found.estimate, f"{name}_low": low, f"{name}_high": high, "p_below": p_below}
    columns |= {"p_uninformative": found.kinds[0], "p_adversarial": found.kinds[2], **found.habits}
    if versus is not None:
        other = ids.position("versus=", versus, fit.data.workers, "a worker")
        p_better = (draws > draws[:, [other]]).mean(axis=0) if len(draws) > 1 else rate.above(other)
        columns["p_better"] = np.where(np.arange(len(p_better)) == other, np.nan, p_better)
    table = pd.DataFrame(columns, fit.data.workers)
    return table.iloc[np.lexsort((table[name], pd.Index(FLAGS).get_indexer(pd.Index(table["flag"]))))]


def _flags(found: _Findings, p_below: Floats, min_accuracy: float) -> np.ndarray:
    (guessing, honest, adversarial), by_record = found.kinds, found.record.below(min_accuracy)
    # A worker who is probably under the bar anyway needs less evidence. One label can be accurate by its prevalence.
    useless = 1 - honest >= np.where(by_record >= 0.5, 0.5, _SURE)
    near = min_accuracy - _ACCURACY_MARGIN
    good_enough = ((found.estimate >= near) & (by_record < _SURE)) | (found.record.below(near) <= 1 - _SURE)
    rules = [
        (found.n_checked < _MIN_VOTES, "too few votes"),
        (useless & (adversarial > _ADVERSARIAL_ODDS * guessing), "adversarial"),
        (useless, "spammer"),
        (found.biased, "biased"),
        ((by_record >= _SURE) & (p_below >= 0.5), "inaccurate"),
        (good_enough & (honest >= _SURE), "reliable"),
    ]
    return np.select([holds for holds, _ in rules], [flag for _, flag in rules], "too few votes").astype(object)


def _of_labels(fit: LabelFit) -> _Findings:
    votes, opinions = fit.data, fit.crowd.second_opinions()
    if votes.n_classes == 1:
        raise DataError(
            "every vote has the same label, so nothing tells the workers apart; add tasks of other classes."
        )
    checked, on_gold = votes.is_checked(), votes.is_gold[votes.task_codes]
    if (checked & ~on_gold).sum() >= 2 * _MIN_VOTES and not beats_chance(votes):
        warn(f"{CHANCE_NOTICE} The flags rest on the gold alone.", DataWarning)
        checked = on_gold
    judged = votes.worker_codes[checked], votes.n_workers, votes.label_codes[checked], opinions[checked]
    (counts, record), kinds = track_record(*judged), kind_probabilities(*judged)
    # A count flatters its workers, and a prediction describes their earlier votes. Neither has a density.
    draws = record.value[None] if fit.log_density is None else fit.draws("accuracy")
    accuracy = draws[0] if len(draws) == 1 else fit.mean("accuracy")
    n_votes, n_checked = (np.bincount(codes, minlength=votes.n_workers) for codes in (votes.worker_codes, judged[0]))

    mistakes = (counts * (1 - np.eye(votes.n_classes))).reshape(votes.n_workers, -1)
    (true, given), erred = np.divmod(mistakes.argmax(axis=1), votes.n_classes), mistakes.max(axis=1) >= 0.5
    habits = {"true_label": _named(votes.classes, true, erred), "given_label": _named(votes.classes, given, erred)}
    habits["confusion"] = np.where(erred, normalise(counts)[np.arange(votes.n_workers), true, given], np.nan)
    return _Findings(n_votes, n_checked, draws, accuracy, record, kinds, _favours_a_label(counts, n_checked), habits)


def _favours_a_label(counts: Floats, n_checked: np.ndarray) -> np.ndarray:
    """Return who has a column of the confusion matrix whose sum is far above both 1 and this crowd's median."""
    smoothed = with_pseudo_counts(counts)
    confusion = normalise(smoothed)
    error = np.sqrt((confusion * (1 - confusion) / (smoothed.sum(axis=2, keepdims=True) + 1)).sum(axis=1))
    bias = confusion.sum(axis=1) - 1
    excess = bias - np.median(bias[n_checked >= min(_MIN_VOTES, n_checked.max())], axis=0).clip(0)
    z = NormalDist().inv_cdf(1 - (1 - _SURE) / counts.shape[-1])  # Of many labels, one stands out by luck.
    return ((excess > _MAX_LABEL_BIAS) & (excess - z * error > _MAX_LABEL_BIAS / 2)).any(axis=1)


def _of_comparisons(fit: RankFit) -> _Findings:
    """Judge votes by a reader's probabilities, as if each comparison were a task and its outcomes the classes."""
    if not fit.data.n_workers:
        raise DataError("verdicts needs to know who voted; name the column with worker= (--worker).")
    # A task's own effects were fitted to these very votes, so the second opinion comes from a fit without them.
    pairs, plain = fit.data, _by_noisy_bt(fit)
    fit = fit if "reliability" in fit.model.NEUTRAL and fit.has("reliability", "worker") else plain
    route, params = plain.route, plain.means()
    draws, reliability, has_ties = fit.draws("reliability"), fit.mean("reliability"), route.ties == "model"
    rows = np.repeat(np.arange(len(pairs.counts)), pairs.counts)
    rows = rows[(pairs.outcome_codes[rows] != TIE) | has_ties]
    matches, workers, outcomes = route.matches.of_row[rows], pairs.worker_codes[rows], pairs.outcome_codes[rows]
    read = route.e_step(params).probabilities[matches, outcomes]
    opinions = route.of_readers(params)[matches, : 2 + has_ties]

    if not pairs.sided:  # The winner is always written first.
        swapped = (np.random.default_rng(0).random(len(rows)) < 0.5) & (outcomes != TIE)
        outcomes = np.where(swapped, RIGHT - outcomes, outcomes)
        opinions[swapped, LEFT], opinions[swapped, RIGHT] = opinions[swapped, RIGHT], opinions[swapped, LEFT]
    n_checked = np.bincount(workers, minlength=pairs.n_workers)
    excess = sums(np.eye(opinions.shape[1])[outcomes] - opinions, workers, pairs.n_workers)
    excess -= NormalDist().inv_cdf(_SURE) * np.sqrt(sums(opinions * (1 - opinions), workers, pairs.n_workers))
    if not pairs.sided:
        excess[:, :TIE] = 0
    biased = excess.max(axis=1) > _MAX_OUTCOME_BIAS * n_checked
    record = Rate.of(reliability, read, workers)
    kinds = kind_probabilities(workers, pairs.n_workers, outcomes, opinions)
    habits = {"favours": _named(OUTCOMES, excess.argmax(axis=1), biased)}
    return _Findings(pairs.votes_by_worker(), n_checked, draws, reliability, record, kinds, biased, habits)


def _by_noisy_bt(fit: RankFit) -> RankFit:
    """Return a rough fit of NoisyBT, with any of its settings that the fit's model has too."""
    settings = fit.model.settings() if isinstance(fit.model, WithReaders) else {}
    shared = {name: settings[name] for name in settings.keys() & NoisyBradleyTerry().settings().keys()}
    return NoisyBradleyTerry(**shared).estimate(fit.data, ROUGH)


def _named(names: Iterable[object], codes: Codes, known: np.ndarray) -> np.ndarray:
    """Return the name for each code, or None where it is not known."""
    return pd.Series([*names, None], dtype=object).to_numpy()[np.where(known, codes, -1)]
