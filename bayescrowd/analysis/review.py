"""Where the next votes will do most good."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayescrowd.analysis import pair_review
from bayescrowd.analysis.arguments import check_fit
from bayescrowd.labels.fit import FittedCrowd, LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Floats, draw_categorical
from bayescrowd.support.errors import check_amount, check_count
from bayescrowd.support.kernel import kernel

MIN_GAIN = 0.01

# One more vote seldom overturns a label, so its gain alone is mostly zero.
_HORIZONS = np.array([1, 2, 3, 5, 8])
_FUTURES = 2000
_POWER_DIGITS = 2  # Tasks whose votes are discounted alike share the work.
_SETTLED = 1e-6  # A probability of error too small to be worth looking ahead for.


def review_queue(fit: LabelFit | RankFit, n: int | None = 100, *, min_gain: float | None = None) -> pd.DataFrame:
    """Return the tasks on which further votes should prevent the most errors, best first.

    Gold tasks are left out. A model with ``features`` also considers the tasks of its table that have no votes yet.
    Stop buying votes when no row is worth it.

    Parameters
    ----------
    fit
        A fit to labels or to comparisons.
    n
        The number of rows to return, or None for all.
    min_gain
        The cost of a vote divided by the cost of an error. The default pays up to 100 votes to prevent one wrong
        label. An order rests on many votes, so for a pair the default asks only that as many again lower its
        ``p_swapped`` at a rate of 0.01.

    Returns
    -------
    pandas.DataFrame
        Each task has its ``label``, ``probability`` and ``n_votes``. ``gain`` is the fall in its probability of error
        for each vote bought, if ``more_votes`` are bought from this crowd. ``worth_it`` says whether that reaches
        ``min_gain``.

        For comparisons the rows are pairs, by ``left`` and ``right`` item. ``p_swapped`` is the probability that the
        ranking has them in the wrong order, which is the error that ``gain`` refers to.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> fit = bc.DawidSkene().fit(bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate().data)
    >>> list(bc.review_queue(fit, n=10))
    ['label', 'probability', 'n_votes', 'more_votes', 'gain', 'worth_it']
    """
    check_fit("review_queue", fit, LabelFit, RankFit)
    fit = fit.written_out()
    if min_gain is not None:
        check_amount("min_gain", min_gain)
    if n is not None:
        check_count("n", n, least=0)
    table = _of_tasks(fit) if isinstance(fit, LabelFit) else pair_review.of_pairs(fit)
    usual = MIN_GAIN / (table.pop("worth") if isinstance(fit, RankFit) else 1)
    return table.assign(
        worth_it=(table["gain"] >= (usual if min_gain is None else min_gain)) & (table["gain"] > 0)
    ).iloc[:n]


def _of_tasks(fit: LabelFit) -> pd.DataFrame:
    # More votes sharpen what the crowd perceives, which is worth only as much as it tells of the truth.
    parts = (
        [fit, fit.predict()] if fit.model.features and not fit.predicted and len(fit.data.unvoted_tasks()) else [fit]
    )
    seen, n_classes = np.vstack([part.perceived(discounted=False) for part in parts]), fit.data.n_classes
    kept = (fit.crowd.prevalence @ fit.error_draws().mean(axis=0).max(axis=1) * n_classes - 1) / max(n_classes - 1, 1)
    doubt = 1 - seen.max(axis=1)
    gains = np.zeros((len(doubt), len(_HORIZONS)))
    for column, (n_more, futures) in enumerate(zip(_HORIZONS, _futures(fit.crowd), strict=True)):
        powers = np.concatenate([part.model.sharpness(part.data, n_more) for part in parts]).round(_POWER_DIGITS)
        for power in np.unique(powers[doubt > _SETTLED]):
            tasks = (powers == power) & (doubt > _SETTLED)
            gains[tasks, column] = _gains(seen[tasks], futures, seen[tasks] ** power, futures**power)
    by_vote = (kept * gains / _HORIZONS).round(12).clip(0)
    table = pd.concat([part.tasks()[["label", "probability", "n_votes"]] for part in parts])
    table = table.assign(more_votes=_HORIZONS[by_vote.argmax(axis=1)], gain=by_vote.max(axis=1))
    order = np.lexsort((-doubt, -table["gain"]))
    return table.iloc[order[~np.concatenate([part.data.is_gold for part in parts])[order]]]


def _futures(crowd: FittedCrowd) -> Floats:
    """Return the probability of each of some runs of further votes, by horizon, true class and run.

    The runs are drawn from all classes alike, and weighted to stand for the distribution under each one.
    """
    rng, n_classes = np.random.default_rng(0), crowd.votes.n_classes
    truth = np.repeat(np.arange(n_classes), -(-_FUTURES // n_classes))
    workers = crowd.hire((len(truth), _HORIZONS[-1]), rng)
    labels = draw_categorical(crowd.confusion[workers, truth[:, None]].reshape(-1, n_classes), rng)
    weights = softmax(crowd.evidence(workers, labels.reshape(workers.shape)).cumsum(axis=1)[:, _HORIZONS - 1], axis=-1)
    return np.ascontiguousarray((weights / weights.sum(axis=0)).transpose(1, 2, 0))


@kernel
def _gains(seen: Floats, futures: Floats, weights: Floats, future_weights: Floats) -> Floats:
    """Return by task how much likelier the best label will be than today's, on average over the runs.

    ``seen`` and ``futures`` say how probable each run is. The weights are the same numbers as the fit will discount
    them once it has the run.
    """
    (n_classes, n_runs), gains = futures.shape, np.zeros(len(seen))
    chance, best, total = np.empty(n_runs), np.empty(n_runs), np.empty(n_runs)
    for task in range(len(seen)):
        chance[:], best[:], total[:] = 0, 0, 1e-300  # A run that no class could give has no weight to divide by.
        for c in range(n_classes):
            for run in range(n_runs):
                weight = weights[task, c] * future_weights[c, run]
                chance[run] += seen[task, c] * futures[c, run]
                best[run] = max(best[run], weight)
                total[run] += weight
        label = seen[task].argmax()
        for run in range(n_runs):
            gains[task] += chance[run] * (best[run] - weights[task, label] * future_weights[label, run]) / total[run]
    return gains
