"""Comparing models without truth."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.analysis.held_out import LabelFolds, PairFolds
from bayescrowd.analysis.scoring import order_accuracy, score
from bayescrowd.catalog import MODELS, RANK_MODELS, label_model, rank_model
from bayescrowd.core import ids
from bayescrowd.core.known import Known, match_known
from bayescrowd.inference import jobs as parallel
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.rankings.data import Comparisons, as_comparisons
from bayescrowd.rankings.model import RankModel
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.errors import DataError, check_count, listing, plural, show
from bayescrowd.support.progress import Progress

Choice = str | LabelModel | RankModel


def compare(
    models: Mapping[str, Choice] | Sequence[Choice],
    data: Votes | Comparisons | pd.DataFrame,
    *,
    truth: Known | None = None,
    folds: int = 5,
    executor: Executor | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Return how well each model predicts held-out votes, best first.

    The votes are dealt into folds, and each fold is predicted by a point estimate from the others, with any
    setting that the model learns learned anew. A model that predicts votes better need not label better.

    Parameters
    ----------
    models
        Label models or pairwise models, or their command-line names: a dict by name, or a list.
    truth
        True labels by task or, for comparisons, true scores by item. It only adds the column ``accuracy``.
    executor
        Where each model's folds run, if not on this machine's cores. The fits that are timed stay here.

    Returns
    -------
    pandas.DataFrame
        By model: ``elpd``, the log predictive density of all the votes in nats, and its standard error ``se``;
        ``elpd_diff``, the same less the best model's, and its standard error ``dse``; ``weight``, the model's
        share in the mixture that predicts best; and ``seconds`` for one fit to all the votes. ``accuracy`` is that
        fit's share of labels right, or of item pairs in the right order.

    Examples
    --------
    >>> from bayescrowd import DawidSkene
    >>> votes = DawidSkene().simulate(n_tasks=400, n_workers=10).data
    >>> compare(["mv", "one-coin", "ds"], votes).index.tolist()
    ['ds', 'one-coin', 'mv']
    """
    check_count("folds", folds, least=2)
    named, data = _resolved(_named(models), data)
    if data.n_votes < folds:
        raise DataError(f"{plural(data.n_votes, 'vote')} cannot fill {folds} folds; use more votes, or fewer folds.")
    if truth is not None:  # Before the work, not after it.
        match_known(truth, data.tasks if isinstance(data, Votes) else data.items, "truth")
    if isinstance(data, Votes):
        for model in named.values():
            model._require_memory(data)
    dealt = LabelFolds(data, folds) if isinstance(data, Votes) else PairFolds(data, folds)

    jobs = [partial(dealt.log_densities, model, fold) for model in named.values() for fold in range(folds)]
    with parallel.using(executor):
        by_fold = parallel.counted(jobs, "Comparing models", progress)
    densities = dict(zip(named, np.reshape(by_fold, (len(named), folds, -1)), strict=True))
    with Progress("Timing each model", shown=progress):
        # A first fit loads libraries, which no model should be charged for.
        _timed_fit(MajorityVote() if isinstance(data, Votes) else BradleyTerry(), data, None)
        of_fits = [_timed_fit(model, data, truth) for model in named.values()]

    totals = {name: float((values * dealt.counts).sum()) for name, values in densities.items()}
    best = max(totals, key=lambda name: totals[name])
    with np.errstate(invalid="ignore"):  # A model without priors can rule out a vote, and score minus infinity.
        table = {
            "elpd": list(totals.values()),
            "se": [dealt.standard_error(values) for values in densities.values()],
            "elpd_diff": [total - totals[best] for total in totals.values()],
            "dse": [dealt.standard_error(values - densities[best]) for values in densities.values()],
            "weight": stacking_weights(np.stack(list(densities.values()), axis=-1), dealt.counts),
        }
    result = pd.DataFrame(table).join(pd.DataFrame(of_fits)).set_axis(ids.as_index(named).rename("model"))
    return result.sort_values("elpd", ascending=False, kind="stable")


def stacking_weights(log_densities: Floats, counts: np.ndarray) -> Floats:
    """Return the mixture with the highest total log density. The models lie along the last axis."""
    from scipy.optimize import LinearConstraint, minimize

    peaks = log_densities.max(axis=-1)
    usable = np.isfinite(peaks) & (counts > 0)
    densities, shares = np.exp(log_densities[usable] - peaks[usable, None]), counts[usable] / counts[usable].sum()

    def loss(weights: Floats) -> tuple[float, Floats]:
        mixed = densities @ weights + 1e-12
        return -float(shares @ np.log(mixed)), -(shares / mixed) @ densities

    even = np.full(densities.shape[1], 1 / densities.shape[1])
    result = minimize(
        loss, even, jac=True, method="SLSQP", bounds=[(0, 1)] * len(even), tol=1e-12,
        constraints=LinearConstraint(np.ones((1, len(even))), 1, 1),
    )  # fmt: skip
    return normalise(result.x.clip(0).round(6))


def _timed_fit(model: Any, data: Votes | Comparisons, truth: Known | None) -> dict[str, float]:
    started = time.perf_counter()
    fit = model.fit(data, progress=False)
    columns = {"seconds": time.perf_counter() - started}
    if truth is not None:
        columns["accuracy"] = score(fit, truth)["accuracy"] if isinstance(data, Votes) else order_accuracy(fit, truth)
    return columns


def _named(models: Mapping[str, Choice] | Sequence[Choice]) -> dict[str, Choice]:
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise DataError(
            f"compare takes the models first, as in compare({{'ds': DawidSkene(), 'glad': GLAD()}}, votes), "
            f"not {show(models) if isinstance(models, str | Mapping | list | tuple) else f'a {type(models).__name__}'}."
        )
    if isinstance(models, Mapping):
        return dict(models)
    names = [model if isinstance(model, str) else type(model).__name__ for model in models]
    if repeated := {name for name in names if names.count(name) > 1 and name != "type"}:
        raise DataError(f"{listing(repeated)} is listed twice; list each once, or pass a dict that names each model.")
    return dict(zip(names, models, strict=True))


def _resolved(named: dict[str, Any], data: Any) -> tuple[dict[str, Any], Votes | Comparisons]:
    """Return models in place of their names, and the data as those models take it."""
    for_pairs = [name for name, model in named.items() if _is_only(model, RankModel, RANK_MODELS, MODELS)]
    for_labels = [name for name, model in named.items() if _is_only(model, LabelModel, MODELS, RANK_MODELS)]
    if for_pairs and (for_labels or isinstance(data, Votes)):
        raise DataError(f"{listing(for_pairs)} ranks items, so it needs comparisons and only other pairwise models.")
    if for_labels and isinstance(data, Comparisons):
        raise DataError(f"{listing(for_labels)} labels tasks; for comparisons, choose among {listing(RANK_MODELS)}.")
    if not for_pairs and not isinstance(data, Comparisons):
        return {name: label_model(model) for name, model in named.items()}, as_votes(data)
    pairs = as_comparisons(data)
    models = {name: rank_model(model, pairs) for name, model in named.items()}
    if pairs.n_ties and len({model.ties for model in models.values()}) > 1:
        raise DataError("models with different ties= predict different outcomes; give them all the same setting.")
    return models, pairs


def _is_only(model: object, kind: type, names: Mapping[str, Any], other_names: Mapping[str, Any]) -> bool:
    return isinstance(model, kind) or (isinstance(model, str) and model in names and model not in other_names)
