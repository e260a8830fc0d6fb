"""What the votes show of each worker, for labels and for comparisons."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.analysis.overlap import CHANCE_NOTICE, beats_chance, is_checked
from bayescrowd.analysis.track_record import Rate, TrackRecord, with_imagined
from bayescrowd.analysis.worker_kinds import Kinds, worker_kinds
from bayescrowd.core import tree as trees
from bayescrowd.labels.crowd import FittedCrowd, sums
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.starts import rough_climb
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats, normalise
from bayescrowd.support.errors import DataError, DataWarning, warn

LEAST_VOTES = 10
SURE = 0.9

_LARGE_LEAN, _SURE_LEAN = 0.4, 0.2  # With two classes, the gap between the accuracies on them.
_MOST_PAIR_LEAN = 0.15  # The share of votes that an outcome gets beyond a reader's.


class Findings(NamedTuple):
    """What the votes show of each worker."""

    name: str  # The fit's variable for a worker's quality.
    n_votes: np.ndarray
    n_checked: np.ndarray
    draws: Floats  # Of that variable; one for a point estimate.
    quality: Rate  # Around the fit's own estimate.
    record: Rate  # Without the model's prior, which can drag a good worker down.
    kinds: Kinds
    biased: np.ndarray
    habits: dict[str, Any]


def of_labels(fit: LabelFit) -> Findings:
    crowd, votes = FittedCrowd.of(fit), fit.data
    if votes.n_classes == 1:
        raise DataError(
            "every vote has the same label, so nothing tells the workers apart; add tasks of other classes."
        )
    checked, on_gold = is_checked(votes), votes.is_gold[votes.task_codes]
    if (checked & ~on_gold).sum() >= 2 * LEAST_VOTES and not beats_chance(votes):
        warn(f"{CHANCE_NOTICE} The flags rest on the gold alone.", DataWarning)
        checked = on_gold
    workers, labels, opinions = (a[checked] for a in (votes.worker_codes, votes.label_codes, crowd.second_opinions()))
    record = TrackRecord.of(workers, votes.n_workers, labels, opinions)
    # A count flatters its workers, and a prediction describes their earlier votes.
    draws = record.accuracy.value[None] if fit.method == "count" or fit._predicted else fit._draws("accuracy")
    accuracy = draws[0] if len(draws) == 1 else trees.posterior_mean(fit.tree, "accuracy").to_numpy()

    mistakes = (record.counts * (1 - np.eye(votes.n_classes))).reshape(votes.n_workers, -1)
    true, given = np.divmod(mistakes.argmax(axis=1), votes.n_classes)
    erred = mistakes.max(axis=1) >= 0.5
    habits = {
        "true_label": _named(votes.classes, true, erred),
        "given_label": _named(votes.classes, given, erred),
        "confusion": np.where(erred, normalise(record.counts)[np.arange(votes.n_workers), true, given], np.nan),
    }
    return Findings(
        "accuracy",
        n_votes=np.bincount(votes.worker_codes, minlength=votes.n_workers),
        n_checked=np.bincount(workers, minlength=votes.n_workers),
        draws=draws,
        quality=record.accuracy._replace(value=accuracy),
        record=record.accuracy,
        kinds=_unless_above_chance(worker_kinds(workers, votes.n_workers, labels, opinions), record.counts),
        biased=_favours_a_label(record.counts),
        habits=habits,
    )


def _unless_above_chance(kinds: Kinds, counts: Floats) -> Kinds:
    """Count as honest those whose odd matrix only a contrary hypothesis could fit, but who beat chance all the same."""
    n_right, n_votes = np.trace(counts, axis1=1, axis2=2), counts.sum(axis=(1, 2))
    by_chance = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1) / n_votes.clip(1)
    cleared = kinds.contrary * (n_right > by_chance)
    return Kinds(kinds.guessing, kinds.honest + cleared, kinds.contrary - cleared)


def _favours_a_label(counts: Floats) -> np.ndarray:
    """Return who surely gives some label too often, both for a fair worker and for this crowd.

    A label's lean is its column's sum in the confusion matrix, less 1.
    """
    smoothed = with_imagined(counts)
    confusion = normalise(smoothed)
    error = np.sqrt((confusion * (1 - confusion) / (smoothed.sum(axis=2, keepdims=True) + 1)).sum(axis=1))
    lean = confusion.sum(axis=1) - 1
    usual = np.median(lean[counts.sum(axis=(1, 2)) >= min(LEAST_VOTES, counts.sum(axis=(1, 2)).max())], axis=0)
    excess = lean - usual.clip(0)
    z = NormalDist().inv_cdf(1 - (1 - SURE) / counts.shape[-1])  # Of many labels, one stands out by luck.
    return ((excess > _LARGE_LEAN) & (excess - z * error > _SURE_LEAN)).any(axis=1)


def of_comparisons(fit: RankFit) -> Findings:
    """Judge votes by a reader's probabilities, as if each comparison were a task and its outcomes the classes."""
    if "reliability" not in trees.kept_draws(fit.tree):
        raise DataError(
            f"{type(fit.model).__name__} treats all workers alike; for verdicts, fit NoisyBradleyTerry (noisy-bt)."
        )
    pairs, steps = fit.data, fit._steps()
    params = {name: trees.posterior_mean(fit.tree, name).to_numpy() for name in steps.priors}
    rows = np.repeat(np.arange(len(pairs.counts)), pairs.counts)
    rows = rows[(pairs.outcome_codes[rows] != TIE) | steps.design.has_ties]
    matches, workers, outcomes = steps.design.matches.of_row[rows], pairs.worker_codes[rows], pairs.outcome_codes[rows]
    read = steps.e_step(params).probabilities[matches, outcomes]
    reliability = trees.posterior_mean(fit.tree, "reliability").to_numpy()
    quality = Rate.of(reliability, read, workers, np.ones(len(rows)))

    # A task's own effects were fitted to these very votes, so the second opinion comes from a fit without them.
    plain = fit.model._steps(pairs, posterior=False)
    opinions = plain.of_readers(rough_climb(plain, plain.start).params)[plain.design.matches.of_row[rows]]
    opinions = opinions[:, : 2 + plain.design.has_ties]
    if not pairs.sided:  # The winner is always written first.
        swapped = (np.random.default_rng(0).random(len(rows)) < 0.5) & (outcomes != TIE)
        outcomes = np.where(swapped, RIGHT - outcomes, outcomes)
        opinions[swapped, LEFT], opinions[swapped, RIGHT] = opinions[swapped, RIGHT], opinions[swapped, LEFT]

    n_checked = np.bincount(workers, minlength=pairs.n_workers)
    excess = sums(np.eye(opinions.shape[1])[outcomes] - opinions, workers, pairs.n_workers)
    error = np.sqrt(sums(opinions * (1 - opinions), workers, pairs.n_workers))
    surely = excess - NormalDist().inv_cdf(SURE) * error
    if not pairs.sided:
        surely[:, :TIE] = 0
    leans = surely.max(axis=1) > _MOST_PAIR_LEAN * n_checked
    return Findings(
        "reliability",
        n_votes=pairs.votes_by_worker(),
        n_checked=n_checked,
        draws=fit._draws("reliability"),
        quality=quality,
        record=quality,
        kinds=worker_kinds(workers, pairs.n_workers, outcomes, opinions),
        biased=leans,
        habits={"favours": _named(OUTCOMES, surely.argmax(axis=1), leans)},
    )


def _named(names: Iterable[object], codes: Codes, known: np.ndarray) -> np.ndarray:
    """Return the name for each code, or None where it is not known."""
    return pd.Series([*names, None], dtype=object).to_numpy()[np.where(known, codes, -1)]
