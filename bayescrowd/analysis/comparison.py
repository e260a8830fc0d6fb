"""Comparing models without truth."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayescrowd.analysis.held_out import PairFolds, TaskFolds
from bayescrowd.analysis.scoring import headline
from bayescrowd.catalog import KINDS, model_for
from bayescrowd.core import ids
from bayescrowd.core.fit import Fit
from bayescrowd.core.known import Known, match_known
from bayescrowd.core.model import Model
from bayescrowd.core.options import SHORT_POSTERIOR, Options
from bayescrowd.inference import jobs
from bayescrowd.labels.data import Votes
from bayescrowd.labels.model import LabelModel
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.arrays import Floats, generator, normalise
from bayescrowd.support.errors import DataError, NoModeError, check_count, check_flag, listing, plural, show
from bayescrowd.support.progress import Progress
from bayescrowd.tags.model import TagModel

Choice = str | Model[Any, Any] | Fit
Result = TypeVar("Result")

_QUICKEST = ("mv", "bt", "mean", "pl")


def compare(
    models: Mapping[str, Choice] | Sequence[Choice],
    data: Any = None,
    *,
    truth: Known | None = None,
    folds: int = 5,
    seed: int | None = 0,
    pointwise: bool = False,
    executor: Executor | None = None,
    progress: bool = True,
) -> Any:
    """Return how well each model predicts held-out votes, best first.

    The votes are dealt into folds, and each fold is predicted by a fit to the others, which learns the model's settings
    anew. A model that predicts votes better need not label better.

    Parameters
    ----------
    models
        Models for one kind of answer, their command-line names, or their fits: a dict by name, or a list. A fold
        is predicted by a point estimate or, for a posterior or a model that has no mode, by a short posterior.
    data
        Answers of that kind, or a table of them. By default they are those of the fits.
    truth
        True labels by task or, for comparisons, true scores by item. It only adds ``accuracy`` and ``accuracy_se``,
        or for numbers ``rmse`` and ``mae``, or for tags ``micro_f1`` and ``macro_f1``.
    folds
        The number of folds.
    seed
        The seed of the folds, and of any posteriors.
    pointwise
        Whether to return a second table too, with each model's ``elpd`` by task, or by row of the comparisons.
    executor
        Where each model's folds run, if not on this machine's cores. The fits that are timed stay here.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    pandas.DataFrame
        There is one row per model. ``elpd`` is the log predictive density of all the votes in nats, and ``se`` is its
        standard error. ``elpd_diff`` is the difference from the best model, and ``dse`` is its standard error.
        ``weight`` is the model's share in the mixture that predicts best. ``seconds`` is the time of one fit to all the
        votes, unless that fit was given. ``accuracy`` is that fit's share of right labels, or of item pairs in the
        right order. With ``pointwise=True``, the result is a tuple of this table and the second one.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> votes = bc.DawidSkene().simulate(n_tasks=400, n_workers=10).data
    >>> bc.compare(["mv", "one-coin", "ds"], votes).index.tolist()
    ['ds', 'one-coin', 'mv']
    """
    check_count("folds", folds, least=2)
    check_flag("pointwise", pointwise)
    drawn = int(generator(seed).integers(2**63))
    seed, choices = drawn if seed is None else seed, _named(models)
    fits = {name: choice for name, choice in choices.items() if isinstance(choice, Fit)}
    named, data = _resolved(choices | {name: _model_of(fit) for name, fit in fits.items()}, _data_of(fits, data))
    if strangers := [name for name, fit in fits.items() if fit.data != data]:
        raise DataError(f"{listing(strangers)} was fitted to other votes or gold; compare fits to the same data.")
    if isinstance(data, Votes):  # Some fits may have been made without the tables that others use.
        data = data.with_tables_of(*(fit.data for fit in fits.values()))
    if data.n_votes < folds:
        raise DataError(f"{plural(data.n_votes, 'vote')} cannot fill {folds} folds; use more votes, or fewer folds.")
    if truth is not None:  # Before the work, not after it.
        keys = truth if isinstance(data, Votes | Comparisons) else pd.Series(0, pd.Series(truth).index)
        match_known(keys, data.coords.get("item", data.tasks), "truth")
    for model in named.values():
        model.fast_route(data)  # Refuses what is too large.
    dealt: Any = (PairFolds if isinstance(data, Comparisons) else TaskFolds)(data, list(named.values()), folds, seed)

    posterior = replace(SHORT_POSTERIOR, seed=seed)
    methods = {name: posterior if name in fits and fits[name].is_posterior else Options() for name in named}
    work = [
        partial(_or_posterior, partial(model.held_out, data, dealt.kept(fold)), methods[name], posterior)
        for name, model in named.items()
        for fold in range(folds)
    ]
    with jobs.running(executor, progress):
        predictions = np.array(jobs.counted(work, "Comparing models"))
    densities = dealt.log_densities(predictions.reshape(len(named), folds, *predictions.shape[1:]))
    with jobs.running(None, progress), Progress("Timing each model"):
        # A first fit loads libraries, which no model should be charged for.
        base = next(base for base in KINDS if isinstance(data, base.KIND.data))
        model_for(base, next(name for name in _QUICKEST if name in KINDS[base])).estimate(data, Options())
        of_fits = [_timed_fit(fits.get(name), model, data, truth, seed) for name, model in named.items()]

    by_unit = (densities * dealt.counts).sum(axis=1)
    totals, names = by_unit.sum(axis=1), ids.as_index(named).rename("model")
    with np.errstate(invalid="ignore"):  # A model without priors can rule out a vote, and score minus infinity.
        columns = {
            "elpd": totals,
            "se": [dealt.standard_error(values) for values in densities],
            "elpd_diff": totals - totals.max(),
            "dse": [dealt.standard_error(values - densities[totals.argmax()]) for values in densities],
            "weight": np.zeros(len(names)),
        }
    if (finite := np.isfinite(totals)).any():
        columns["weight"][finite] = stacking_weights(np.moveaxis(densities[finite], 0, -1), dealt.counts)
    table = pd.DataFrame(columns).join(pd.DataFrame(of_fits)).set_axis(names)
    table = table.sort_values("elpd", ascending=False, kind="stable")
    return (table, pd.DataFrame(by_unit.T, dealt.index, names)[table.index]) if pointwise else table


def stacking_weights(log_densities: Floats, counts: np.ndarray) -> Floats:
    """Return the mixture with the highest total log density. The models lie along the last axis."""
    from scipy.optimize import LinearConstraint, minimize

    peaks = log_densities.max(axis=-1)
    usable = counts > 0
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


def _or_posterior(work: Callable[[Options], Result], options: Options, posterior: Options) -> Result:
    try:
        return work(options)
    except NoModeError:
        return work(posterior)


def _timed_fit(fit: Any, model: Any, data: Any, truth: Known | None, seed: int) -> dict[str, float]:
    columns, started = {"seconds": np.nan}, time.perf_counter()
    if fit is None:
        fit = _or_posterior(partial(model.infer, data), Options(), Options(method="posterior", seed=seed))
        columns["seconds"] = time.perf_counter() - started
    if truth is not None:
        columns |= headline(fit, truth)
    return columns


def _model_of(fit: Fit) -> Any:
    fit.refuse_prediction("compare")
    fit.require_graph("compare", "Pass graph= to from_trace, or write the model as a class")
    return fit.requested or fit.model


def _data_of(fits: Mapping[str, Fit], data: Any) -> Any:
    if data is None and not fits:
        raise DataError("compare needs the votes or comparisons after the models, unless it is given fits.")
    return next(iter(fits.values())).data if data is None else data


def _named(models: Mapping[str, Choice] | Sequence[Choice]) -> dict[str, Choice]:
    if not isinstance(models, Mapping | list | tuple) or not models:
        raise DataError(
            f"compare takes the models first, as in compare({{'ds': DawidSkene(), 'glad': GLAD()}}, votes), "
            f"not {show(models) if isinstance(models, str | Mapping | list | tuple) else f'a {type(models).__name__}'}."
        )
    if isinstance(models, Mapping):
        return dict(models)
    names = [_name_of(choice) for choice in models]
    if repeated := {name for name in names if names.count(name) > 1 and name != "type"}:
        raise DataError(f"{listing(repeated)} is listed twice; list each once, or pass a dict that names each model.")
    return dict(zip(names, models, strict=True))


def _resolved(named: dict[str, Any], data: Any) -> tuple[dict[str, Any], Any]:
    """Return models in place of their names, and the data as those models take it."""
    bases = [base for base in KINDS if isinstance(data, base.KIND.data)] or list(KINDS)
    for name, model in named.items():
        own = [base for base in KINDS if _suits(model, base)]
        if own and not set(own) & set(bases):
            raise DataError(
                f"{show(name)} is a model of {own[0].KIND.fit.NOUN}, but the data or the other models are for "
                f"{bases[0].KIND.fit.NOUN}; choose among {listing(KINDS[bases[0]])}."
            )
        bases = [base for base in bases if base in own] or bases
    return {name: model_for(bases[0], model) for name, model in named.items()}, bases[0].KIND.coerce(data).written_out()


def _suits(model: object, base: Any) -> bool:
    if isinstance(model, Model):
        return model.KIND is base.KIND or (base is TagModel and isinstance(model, LabelModel))
    return isinstance(model, str) and model in KINDS[base]


def _name_of(choice: Any) -> str:
    model = (choice.requested or choice.model) if isinstance(choice, Fit) else choice
    return model if isinstance(model, str) else model.describe() if isinstance(model, Model) else type(model).__name__
