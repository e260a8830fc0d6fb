"""Scoring a fit against true labels."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.fit import Fit
from bayescrowd.core.item_fit import ItemFit
from bayescrowd.core.known import Known, match_known
from bayescrowd.labels.counts import require_single
from bayescrowd.labels.fit import LabelFit
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.support.arrays import Floats, most_probable
from bayescrowd.support.errors import DataError, DataWarning, listing, warn
from bayescrowd.tags.fit import TagFit

_LEAST_PROBABILITY = 1e-6
_CALIBRATION_BINS = 10
_MOST_ITEMS = 1000  # Whose shares of rightly ordered pairs give a standard error.


def score(fit: Fit, truth: Known) -> dict[str, float]:
    """Return how well a fit's labels and probabilities match the truth.

    Only tasks with both votes and truth count, and gold tasks are left out since the fit was told their
    labels. Where labels tie, they share the error equally.

    Parameters
    ----------
    fit
        A fit to any kind of answer.
    truth
        A Series or dict from task to its true label, number or set of tags. For a ranking it gives a number for each
        item, with the highest for the best.

    Returns
    -------
    dict
        For labels it has the ``accuracy``, the error rate ``l0``, and ``n_tasks``, the number of tasks scored.
        ``log_loss`` is in nats, with probabilities clipped at 1e-6. ``brier`` is summed over the classes. ``ece`` is
        the calibration error of the top probability over ten equal bins. Ordered labels add ``l1`` and ``l2``, the mean
        absolute and the root mean squared error, in the labels' own units if they are numbers and otherwise in levels.

        For a ranking, ``accuracy`` is the share of item pairs in the right order, ``spearman`` is the rank correlation,
        and ``n_items`` is the number of items scored.

        For numbers it has ``rmse``, ``mae`` and the ``coverage`` of the 90% intervals. For tags it has ``micro_f1``,
        ``macro_f1``, the ``log_loss`` of a tag, and ``accuracy``, the share of tasks whose whole set is right.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": [1, 2, 3, 4], "worker": "ann", "label": ["cat", "dog", "cat", "dog"]})
    >>> truth = {1: "cat", 2: "dog", 3: "cat", 4: "cat"}
    >>> bc.score(bc.MajorityVote().fit(table), truth)["accuracy"]
    0.75
    """
    if isinstance(fit, ItemFit):
        return _of_ranking(*_scored_items(fit, truth))
    if isinstance(fit, NumberFit | TagFit):
        return fit.scored(truth)
    if not isinstance(fit, LabelFit):
        raise DataError(f"score takes the fit itself, not a {type(fit).__name__}.")
    votes = fit.data
    labels, true_class = _scored(fit, truth)

    probabilities = fit.probabilities.to_numpy()[labels.index]
    is_true = true_class[:, None] == np.arange(votes.n_classes)
    winners = most_probable(probabilities)
    guesses = winners / winners.sum(axis=1, keepdims=True)
    right = (guesses * is_true).sum(axis=1)

    scores = {"accuracy": right.mean(), "l0": 1 - right.mean()}
    if votes.ordered:
        error = _distances(labels, true_class, votes.classes)
        scores["l1"] = (guesses * error).sum(axis=1).mean()
        scores["l2"] = np.sqrt((guesses * error**2).sum(axis=1).mean())
    scores["log_loss"] = np.abs(np.log((probabilities * is_true).sum(axis=1).clip(_LEAST_PROBABILITY, 1))).mean()
    scores["brier"] = (((probabilities - is_true) ** 2).sum(axis=1) + (true_class < 0)).mean()
    scores["ece"] = _calibration_error(probabilities.max(axis=1), right)
    return {**{name: float(value) for name, value in scores.items()}, "n_tasks": len(labels)}


def calibration_table(fit: LabelFit, truth: Known) -> pd.DataFrame:
    """Return the mean ``probability``, the ``accuracy`` and ``n_tasks`` in each bin behind the calibration error."""
    labels, true_class = _scored(fit, truth)
    probabilities = fit.probabilities.to_numpy()[labels.index]
    winners = most_probable(probabilities)
    right = (winners & (true_class[:, None] == np.arange(fit.data.n_classes))).sum(axis=1) / winners.sum(axis=1)
    confidence = probabilities.max(axis=1)
    bins = pd.DataFrame({"probability": confidence, "accuracy": right}).groupby(_bins(confidence))
    return bins.mean().assign(n_tasks=bins.size())


def headline(fit: Any, truth: Known) -> dict[str, float]:
    """Return the accuracy and its standard error over tasks or over items, or a kind's own first two measures."""
    scores = score(fit, truth)
    if isinstance(fit, NumberFit | TagFit):
        return dict(list(scores.items())[:2])
    accuracy = scores["accuracy"]
    if isinstance(fit, LabelFit):
        return {"accuracy": accuracy, "accuracy_se": float(np.sqrt(accuracy * (1 - accuracy) / scores["n_tasks"]))}
    found, true = _scored_items(fit, truth)
    some = np.lexsort((found, true))[:: -(-len(true) // _MOST_ITEMS)]
    leads = [np.mean((np.sign(found - found[n]) * np.sign(true - true[n]))[true != true[n]]) for n in some]
    error = np.std(leads, ddof=1) / np.sqrt(len(true))  # Hoeffding's, for a mean over pairs.
    return {"accuracy": accuracy, "accuracy_se": float(error)}


def _of_ranking(found: Floats, true: Floats) -> dict[str, float]:
    """Pairs that the truth ties do not count, and those that only the ranking ties count a half."""
    from scipy.stats import kendalltau, spearmanr

    n_told, n_ranked = (len(values) ** 2 - (np.unique_counts(values).counts ** 2).sum() for values in (true, found))
    lead = kendalltau(true, found).statistic * np.sqrt(n_ranked / n_told) if n_ranked else 0.0
    spearman = spearmanr(true, found).statistic if n_ranked else 0.0
    return {"accuracy": float(1 + lead) / 2, "spearman": float(spearman), "n_items": len(true)}


def _scored_items(fit: ItemFit, truth: Known) -> tuple[Floats, Floats]:
    known, _ = match_known(truth, fit.data.items, "truth")
    true = pd.to_numeric(known, errors="coerce").to_numpy(float)
    if np.isnan(true).any() or len(set(true)) < 2:
        raise DataError(
            "the truth of a ranking must give numbers that differ to some of its items, highest for the best."
        )
    return fit.scores.to_numpy()[known.index], true


def _scored(fit: LabelFit, truth: Known) -> tuple[pd.Series, np.ndarray]:
    """Return the true labels that count, by task position, and their positions among the classes."""
    labels, _ = match_known(truth, fit.data.tasks, "truth")
    labels = labels[~fit.data.is_gold[labels.index]]
    if labels.empty:
        raise DataError("there is nothing to score: give the truth of some tasks that are not gold.")
    require_single(fit.data, labels.index, "the truth")
    return labels, _classes_of(labels, fit.data.classes)


def _classes_of(labels: pd.Series, classes: pd.Index) -> np.ndarray:
    """Return each true label's position among the classes, or -1 for a label that no vote used."""
    positions = ids.locate(pd.Index(labels), classes)
    if (positions < 0).any():
        strangers = list(labels[positions < 0].unique())
        message = f"the truth uses {listing(strangers)}, but the classes are {listing(classes)}"
        if (positions < 0).all():
            raise DataError(f"{message}; spell the labels alike in both.")
        warn(f"Some tasks count as wrong because {message}.", DataWarning)
    return positions


def _distances(labels: pd.Series, true_class: np.ndarray, classes: pd.Index) -> Floats:
    """Return how far each class lies from each task's true label; NaN for a label that is not on the scale."""
    numeric = ids.is_numeric(classes) and (classes.is_monotonic_increasing or classes.is_monotonic_decreasing)
    if numeric:
        scale, true_value = classes.to_numpy(float), pd.to_numeric(labels, errors="coerce").to_numpy(float)
    else:
        scale, true_value = np.arange(len(classes), dtype=float), np.where(true_class < 0, np.nan, true_class)
    return np.abs(scale - true_value[:, None])


def _bins(confidence: Floats) -> np.ndarray:
    return np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)


def _calibration_error(confidence: Floats, right: Floats) -> float:
    return float(np.abs(np.bincount(_bins(confidence), confidence - right)).sum() / len(right))
