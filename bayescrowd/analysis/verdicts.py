"""Whom to keep hiring: probabilities about each worker, and a plain flag."""

from collections.abc import Hashable, Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.overlap import CHANCE_NOTICE, can_vouch
from bayescrowd.analysis.track_record import (
    Confusions,
    Rate,
    kind_probabilities,
    kinds_by_correlation,
    second_opinions,
    track_record,
)
from bayescrowd.core import ids
from bayescrowd.core.fit import Fit, interval, p_better, ranged
from bayescrowd.core.options import ROUGH
from bayescrowd.core.row_fit import RowFit
from bayescrowd.labels.camps import Camps
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.models.auto import AutoRanking
from bayescrowd.rankings.models.noisy_bradley_terry import NoisyBradleyTerry
from bayescrowd.rankings.models.readers import WithReaders
from bayescrowd.rankings.terms import POSITION
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, normalise, sums
from bayescrowd.support.errors import DataError, DataWarning, check_share, warn

FLAGS = ("adversarial", "spammer", "biased", "inaccurate", "undecided", "too few votes", "reliable")
PROBLEMS = FLAGS[:4]

_SURE = 0.9  # The level of the package's intervals.
_MIN_VOTES = 10  # With fewer, the standard error of an accuracy can exceed 0.15.
# Enough for a worker who is probably under the bar anyway. The graver charge needs more, as guessers can be unlucky.
_PROBABLY_GUESSING, _PROBABLY_ADVERSARIAL = 0.5, 0.75
_MAX_LABEL_BIAS = 0.4  # With two classes, accuracies of 0.9 and 0.5: one class is left to chance.
_MAX_OUTCOME_BIAS = 0.15  # A share of the votes: always answering "left" on three comparisons in ten.


class _Draws(NamedTuple):
    """The workers' accuracies as means and draws. It answers the same questions as a `Rate`."""

    value: Floats
    draws: Floats

    def below(self, threshold: float | Floats) -> Floats:
        return (self.draws < threshold).mean(axis=0)

    def interval(self, ci_prob: float) -> Floats:
        return interval(self.draws, ci_prob)

    def above(self, other: int) -> Floats:
        return p_better(self.draws, other)


class _Findings(NamedTuple):
    n_votes: np.ndarray
    n_checked: np.ndarray
    accuracy: _Draws | Rate  # Or reliability.
    kinds: Floats  # The probabilities of guessing, honest and adversarial, shape (3, n_workers).
    habits: dict[str, Any]


def verdicts(fit: Any, min_accuracy: float = 0.7, *, versus: Hashable | None = None) -> pd.DataFrame:
    """Return a flag for each worker and the probabilities behind it, with the worst workers first.

    Each flag follows from its own row. The first that applies is given: ``too few votes`` (under 10), ``adversarial``,
    ``spammer``, ``biased``, ``inaccurate`` (``p_below`` is at least 0.9) or ``reliable`` (it is at most 0.1). If none
    does, or under 10 votes were checked, the flag is ``undecided``. A posterior's draws give the interval and
    ``p_below``, and for a point estimate they are an approximation. See docs/models/verdicts.md for the rules.

    For comparisons, ``reliability`` takes the place of accuracy. If the model is not `NoisyBradleyTerry`, that one is
    fitted to judge the workers. Numbers, tags and whole rankings have the ``reliability`` of ``fit.workers()``.

    Parameters
    ----------
    fit
        A fit to any kind of answer.
    min_accuracy
        The lowest accuracy, or reliability, that you accept of a worker.
    versus
        A worker to compare the others with. It adds ``p_better``, the probability of being more accurate than this one.

    Returns
    -------
    pandas.DataFrame
        Each worker has a ``flag``, ``n_votes``, and the ``accuracy`` with its 90% interval. ``n_checked`` counts the
        votes that could be checked against gold or another worker. ``p_below`` is the probability that the accuracy is
        under ``min_accuracy``, ``p_uninformative`` that the answers ignore the task, and ``p_adversarial`` that they
        are wrong on purpose. ``favours`` is any answer that the worker overuses. The worker's commonest mistake is to
        answer ``given_label`` for ``true_label``, with probability ``confusion``.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> story = bc.DawidSkene(prior_accuracy={0: 0.02, 1: 1 / 3} | dict.fromkeys(range(2, 9), 0.9), prior_strength=500)
    >>> bc.verdicts(bc.DawidSkene().fit(story.simulate(n_workers=9).data))["flag"].head(3).tolist()
    ['adversarial', 'spammer', 'reliable']
    """
    check_fit("verdicts", fit, Fit)
    fit = fit.written_out()
    check_share("min_accuracy", min_accuracy)
    judge: Any = _of_labels if isinstance(fit, LabelFit) else _of_rows if isinstance(fit, RowFit) else _of_comparisons
    name, found = "accuracy" if isinstance(fit, LabelFit) else "reliability", judge(fit)
    accuracy, (guessing, _, adversarial) = found.accuracy, found.kinds
    columns = {"n_votes": found.n_votes, "n_checked": found.n_checked}
    columns |= ranged(name, accuracy.value, *accuracy.interval(_SURE)) | {"p_below": accuracy.below(min_accuracy)}
    columns |= {"p_uninformative": guessing, "p_adversarial": adversarial, **found.habits}
    if versus is not None:
        columns["p_better"] = accuracy.above(ids.position("versus=", versus, fit.data.workers, "a worker"))
    table = pd.DataFrame(columns, fit.data.workers)
    table.insert(0, "flag", _flags(table))
    return table.iloc[np.lexsort((table[name], pd.Index(FLAGS).get_indexer(pd.Index(table["flag"]))))]


def _accuracy(fit: Fit, name: str, record: Rate) -> _Draws | Rate:
    """Return the one distribution per worker that gives the estimate, the interval, ``p_below`` and ``p_better``.

    A point estimate without shared errors takes its width from the worker's ``record``.
    """
    means, draws = fit.of_workers(name)
    return _Draws(means, draws) if len(draws) > 1 else record._replace(value=means)


def _flags(table: pd.DataFrame) -> np.ndarray:
    """Return each worker's flag, from nothing but the columns beside it."""
    p_below, guessing, adversarial = table["p_below"], table["p_uninformative"], table["p_adversarial"]
    probably_under = p_below >= 0.5  # Not needed of a sure spammer, since one label can be accurate by its prevalence.
    rules = {
        "too few votes": table["n_votes"] < _MIN_VOTES,
        "undecided": table["n_checked"] < _MIN_VOTES,
        "adversarial": adversarial >= np.where(probably_under, _PROBABLY_ADVERSARIAL, _SURE),
        "spammer": guessing >= np.where(probably_under, _PROBABLY_GUESSING, _SURE),
        "biased": table["favours"].notna(),
        "inaccurate": p_below >= _SURE,
        "reliable": (1 - p_below >= _SURE) & (1 - guessing - adversarial >= _SURE),
    }
    return np.select(list(rules.values()), list(rules), "undecided").astype(object)


def _of_labels(fit: LabelFit) -> _Findings:
    votes, opinions = fit.data, second_opinions(fit)
    if votes.n_classes == 1:
        raise DataError(
            "every vote has the same label, so nothing tells the workers apart; add tasks of other classes."
        )
    checked, on_gold = votes.is_checked(), votes.is_gold[votes.task_codes]
    if (checked & ~on_gold).sum() >= 2 * _MIN_VOTES and not can_vouch(fit):
        warn(CHANCE_NOTICE + " The flags rest on the gold alone." * bool(on_gold.any()), DataWarning)
        checked = on_gold
    judged = votes.worker_codes[checked], votes.n_workers, votes.label_codes[checked], opinions[checked]
    (confusions, record), kinds = track_record(*judged), _kinds(fit, *judged)
    # A count flatters its workers, and a prediction describes their earlier votes. Neither has a density.
    accuracy = record if fit.log_density is None else _accuracy(fit, "accuracy", record)
    n_votes, n_checked = (np.bincount(codes, minlength=votes.n_workers) for codes in (votes.worker_codes, judged[0]))

    favoured, has_favourite = _favoured_label(confusions, n_checked)
    if (is_rule := find_rules(votes)).any():  # One label is no fault in a rule. It guesses if it is right by chance.
        guessing = accuracy.below(normalise(votes.answers_by_worker()) @ fit.crowd.prevalence)
        kinds = np.where(is_rule, [guessing, 1 - guessing, 0 * guessing], kinds)

    true, given, n_mistakes = confusions.commonest_mistakes()
    erred, n_true = (n_mistakes >= 0.5) & ~is_rule, confusions.totals[np.arange(votes.n_workers), true]
    habits = {"favours": _named(votes.classes, favoured, has_favourite & ~is_rule)}
    habits |= {"true_label": _named(votes.classes, true, erred), "given_label": _named(votes.classes, given, erred)}
    habits["confusion"] = n_mistakes / np.where(erred, n_true, np.nan)
    return _Findings(n_votes, n_checked, accuracy, kinds, habits)


def _kinds(fit: LabelFit, workers: Codes, n_workers: int, labels: Codes, opinions: Floats) -> Floats:
    """Return the `kind_probabilities`, averaged over which camp is right where shared errors leave that open."""
    kinds = kind_probabilities(workers, n_workers, labels, opinions)
    if not fit.model.shared_errors or not (swaps := Camps.of(fit.data, fit.perceived()).swaps).any():
        return kinds
    swapped, (one, other) = np.arange(len(swaps)), np.unravel_index(swaps.argmax(), swaps.shape)
    swapped[[one, other]] = other, one
    return kinds + swaps.max() * (kind_probabilities(workers, n_workers, labels, opinions[:, swapped]) - kinds)


def _favoured_label(confusions: Confusions, n_checked: np.ndarray) -> tuple[Codes, np.ndarray]:
    """Return the label whose column in a worker's matrix sums to far above 1 and the crowd's median, if one does."""
    bias, smoothed = confusions.column_sums() - 1, confusions.smoothed()
    variances = smoothed * (1 - smoothed) / (confusions.sizes + 1)[confusions.groups]
    error = np.zeros(bias.shape)  # A label that was never given has no excess anyway.
    error[confusions.groups, confusions.labels] = np.sqrt(variances.sum(axis=1))
    excess = bias - np.median(bias[n_checked >= min(_MIN_VOTES, n_checked.max())], axis=0).clip(0)
    z = NormalDist().inv_cdf(1 - (1 - _SURE) / bias.shape[1])  # Of many labels, one stands out by luck.
    favoured = (excess > _MAX_LABEL_BIAS) & (excess - z * error > _MAX_LABEL_BIAS / 2)
    return (excess * favoured).argmax(axis=1), favoured.any(axis=1)


def _of_rows(fit: RowFit) -> _Findings:
    if fit.data.is_anonymous.all():
        raise DataError("verdicts needs to know who answered; name the column with worker= (--worker).")
    opinions = (fit := fit.explained).second_opinions()
    if not fit.has("reliability", "worker"):
        raise DataError(f"{fit.model.describe()} learns nothing of the workers; give it a variable 'reliability'.")
    reliability = _accuracy(fit, "reliability", Rate(fit.mean("reliability"), opinions.n_independent))
    kinds, habits = kinds_by_correlation(opinions), {"favours": opinions.favours}
    return _Findings(fit.data.votes_by_worker(), opinions.n_checked, reliability, kinds, habits)


def _of_comparisons(fit: RankFit) -> _Findings:
    """Judge votes by a reader's probabilities, as if each comparison were a task and its outcomes the classes."""
    if not fit.data.n_workers:
        raise DataError("verdicts needs to know who voted; name the column with worker= (--worker).")
    # A task's own effects were fitted to these very votes, so the second opinion comes from a fit without them.
    pairs = (plain := _by_noisy_bt(fit)).data
    fit = fit if "reliability" in fit.model.NEUTRAL and fit.has("reliability", "worker") else plain
    route, params, has_ties = plain.route, plain.means(), plain.route.ties == "model"
    counts = pairs.counts * ((pairs.outcome_codes != TIE) | has_ties)
    # Without sides the winner is always written first, so a random half of its votes are turned round.
    n_turned = np.random.default_rng(0).binomial(counts * (pairs.outcome_codes != TIE), 0 if pairs.sided else 0.5)
    turned, rows = np.nonzero(both := np.stack([counts - n_turned, n_turned]))
    counts, turned = both[turned, rows], turned == 1
    matches, workers, outcomes = route.matches.of_row[rows], pairs.worker_codes[rows], pairs.outcome_codes[rows]
    read = route.e_step(params).probabilities[matches, outcomes]
    outcomes = np.where(turned, RIGHT - outcomes, outcomes)

    def of_readers(*without: str) -> Floats:
        zeros = {name: 0 * params[name] for name in without if name in params}
        chances = route.of_readers(params | zeros)[matches, : 2 + has_ties]
        chances[turned, LEFT], chances[turned, RIGHT] = chances[turned, RIGHT], chances[turned, LEFT]
        return chances

    # A bias is held against the crowd's. Whether a worker tells the items apart has nothing to do with the sides.
    opinions, on_merit = of_readers(POSITION), of_readers(POSITION, "position_effect")

    n_checked = np.bincount(workers, counts, pairs.n_workers).astype(np.int64)
    excess, variance = (
        sums(counts[:, None] * values, workers, pairs.n_workers)
        for values in (np.eye(opinions.shape[1])[outcomes] - opinions, opinions * (1 - opinions))
    )
    excess -= NormalDist().inv_cdf(_SURE) * np.sqrt(variance)
    if not pairs.sided:
        excess[:, :TIE] = 0
    biased = excess.max(axis=1) > _MAX_OUTCOME_BIAS * n_checked
    reliability = _accuracy(fit, "reliability", Rate.of(fit.mean("reliability"), read, workers, counts))
    contrary = on_merit[np.arange(len(outcomes)), np.where(outcomes == TIE, TIE, RIGHT - outcomes)]
    kinds = kind_probabilities(workers, pairs.n_workers, outcomes, on_merit, counts, contrary)
    habits = {"favours": _named(OUTCOMES, excess.argmax(axis=1), biased)}
    return _Findings(pairs.votes_by_worker(), n_checked, reliability, kinds, habits)


def _by_noisy_bt(fit: RankFit) -> RankFit:
    """Return a rough fit of NoisyBT, with any of its settings that the fit's model has too."""
    pairs, model = fit.data.without_gold().hardened(), fit.model
    if fit.data.gold is not None:  # The fit's own model is that of the gold.
        model = AutoRanking(covariates=model.covariates).settled(pairs)[0]
    settings = model.settings() if isinstance(model, WithReaders) else {}
    shared = {name: settings[name] for name in settings.keys() & NoisyBradleyTerry().settings().keys()}
    return NoisyBradleyTerry(**shared).estimate(pairs, ROUGH)


def _named(names: Iterable[object], codes: Codes, known: np.ndarray) -> np.ndarray:
    """Return the name for each code, or None where it is not known."""
    return pd.Series([*names, None], dtype=object).to_numpy()[np.where(known, codes, -1)]
