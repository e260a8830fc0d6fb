"""Whom to keep hiring: probabilities about each worker, and a plain flag."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit, locate_worker
from bayescrowd.analysis.findings import LEAST_VOTES, SURE, Findings, of_comparisons, of_labels
from bayescrowd.core.fit import interval
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import check_share

FLAGS = ("adversarial", "spammer", "biased", "inaccurate", "too few votes", "reliable")
PROBLEMS = FLAGS[:4]

_LIKELY = 0.5
_CLEAR_ODDS = 3.0
_NEAR = 0.05


def verdicts(fit: LabelFit | RankFit, min_accuracy: float = 0.7, *, versus: Hashable | None = None) -> pd.DataFrame:
    """Return a flag for each worker and the probabilities behind it, with the worst workers first.

    The columns are ``flag``, ``n_votes``, the ``accuracy`` with its 90% interval, ``p_below`` (that it is under
    ``min_accuracy``), ``p_uninformative`` (that the answers ignore the task) and ``p_adversarial`` (that they are
    wrong on purpose). The worker's commonest mistake is to answer ``given_label`` for ``true_label``, with
    probability ``confusion``. For NoisyBT, ``reliability`` takes the place of accuracy, and ``favours`` names an
    outcome that the worker overuses.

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
    found = of_labels(fit) if isinstance(fit, LabelFit) else of_comparisons(fit)
    draws, (low, high) = found.draws, interval(found.draws, 0.9)
    p_below = (draws < min_accuracy).mean(axis=0) if len(draws) > 1 else found.quality.below(min_accuracy)
    columns = {
        "flag": _flags(found, p_below, min_accuracy),
        "n_votes": found.n_votes,
        found.name: found.quality.value,
        f"{found.name}_low": low,
        f"{found.name}_high": high,
        "p_below": p_below,
        "p_uninformative": found.kinds.guessing,
        "p_adversarial": found.kinds.contrary,
        **found.habits,
    }
    if versus is not None:
        other = locate_worker("versus", versus, fit.data.workers)
        p_better = (draws > draws[:, [other]]).mean(axis=0) if len(draws) > 1 else found.quality.above(other)
        columns["p_better"] = np.where(np.arange(len(p_better)) == other, np.nan, p_better)
    table = pd.DataFrame(columns, fit.data.workers)
    return table.iloc[np.lexsort((table[found.name], pd.Index(FLAGS).get_indexer(pd.Index(table["flag"]))))]


def _flags(found: Findings, p_below: Floats, min_accuracy: float) -> np.ndarray:
    kinds, by_record = found.kinds, found.record.below(min_accuracy)
    inaccurate = (by_record >= SURE) & (p_below >= _LIKELY)
    # A worker who is probably under the bar anyway needs less evidence. One label can be accurate by its prevalence.
    useless = 1 - kinds.honest >= np.where(by_record >= _LIKELY, _LIKELY, SURE)
    near = min_accuracy - _NEAR
    good_enough = ((found.quality.value >= near) & (by_record < SURE)) | (found.record.below(near) <= 1 - SURE)
    rules = [
        (found.n_checked < LEAST_VOTES, "too few votes"),
        (useless & (kinds.contrary > _CLEAR_ODDS * kinds.guessing), "adversarial"),
        (useless, "spammer"),
        (found.biased, "biased"),
        (inaccurate, "inaccurate"),
        (good_enough & (kinds.honest >= SURE), "reliable"),
    ]
    return np.select([holds for holds, _ in rules], [flag for _, flag in rules], "too few votes").astype(object)
