"""From answers of any kind to a fit in one call."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.catalog import are_whole, label_model, model_for
from bayescrowd.core.model import Model
from bayescrowd.core.options import Method, Options
from bayescrowd.inference import jobs
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.other_kinds import other_kind
from bayescrowd.numbers.data import Numbers
from bayescrowd.numbers.fit import NumberFit
from bayescrowd.numbers.model import NumberModel
from bayescrowd.orders.data import Rankings
from bayescrowd.orders.model import OrderModel
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.model import RankModel
from bayescrowd.support.errors import DataError, DataWarning, listing, warn
from bayescrowd.tags.data import Tags
from bayescrowd.tags.fit import TagFit
from bayescrowd.tags.model import TagModel


def aggregate(
    votes: Votes | pd.DataFrame,
    model: str | LabelModel = "auto",
    method: Method | None = None,
    *,
    draws: int | None = None,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> LabelFit:
    """Return the labels that a model infers from votes.

    Parameters
    ----------
    model
        A model, or its command-line name. ``"auto"`` is our best choice without truth, and may improve from
        one release to the next. See `Auto`.
    method
        ``"em"`` or ``"map"`` for a point estimate, ``"posterior"`` for draws and intervals, and
        ``"approximate"`` for rougher ones on large data. The default is EM, or MAP for a model that has only its graph.
    draws, seed
        For a posterior: the draws kept by each chain, after half as many to warm up, and their seed. There are
        four chains of 1,000 by default, or two of 100 if it is approximate.
    executor
        Where chains and folds run, if not on this machine's cores: any `concurrent.futures.Executor`.
    progress
        Whether long work reports on standard error.
    """
    chosen, votes = label_model(model), as_votes(votes)
    if hint := other_kind(votes):
        warn(hint, DataWarning)
    with jobs.running(executor, progress):
        return chosen.infer(votes, Options.of(method, draws=draws, seed=seed))


def estimate(
    numbers: Numbers | pd.DataFrame,
    model: str | Model[Numbers, NumberFit] = "auto",
    method: Method | None = None,
    *,
    draws: int | None = None,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> NumberFit:
    """Return each task's value, with an interval, from numeric answers. The arguments are those of `aggregate`.

    ``"auto"`` is `NoisyNumbers`, and the baselines are ``"mean"`` and ``"median"``.
    """
    with jobs.running(executor, progress):
        return model_for(NumberModel, model).infer(numbers, Options.of(method, draws=draws, seed=seed))


def tag(
    tags: Tags | pd.DataFrame,
    model: str | TagModel | LabelModel = "auto",
    method: Method | None = None,
    *,
    draws: int | None = None,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> TagFit:
    """Return each task's tags, with their probabilities. The arguments are those of `aggregate`.

    ``"auto"`` is `PooledTags`. A label model, or its name, is fitted to each tag by itself.
    """
    with jobs.running(executor, progress):
        return model_for(TagModel, model).infer(tags, Options.of(method, draws=draws, seed=seed))


def rank(
    pairs: Comparisons | Rankings | pd.DataFrame,
    model: str | RankModel | OrderModel = "auto",
    method: Method | None = None,
    *,
    covariates: Sequence[str] | None = None,
    by: str | None = None,
    draws: int | None = None,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> Any:
    """Return a `RankFit` of comparisons, or an `OrderFit` of whole rankings. Most arguments are as for `aggregate`.

    ``"auto"`` may improve from one release to the next. At present it is NoisyBT where several workers gave enough
    votes to be judged, and Bradley-Terry otherwise, with a position effect if the votes clearly show one. Parts that
    few comparisons link may lie as far apart as the votes suggest. For whole rankings it is `PlackettLuce`, or
    `NoisyPlackettLuce` if some seem to be made at random. ``fit.model`` is the choice.

    Parameters
    ----------
    covariates
        Numeric columns to control for, such as ``length`` for ``left_length`` less ``right_length``. See ``effects``.
    by
        A column of categories, each of which gets its own ranking. See ``fit.ranking(category=...)``.
    """
    chosen = model_for(OrderModel if are_whole(pairs, model) else RankModel, model)
    given: dict[str, Any] = {name: x for name, x in {"covariates": covariates, "by": by}.items() if x is not None}
    if lacking := [name for name in given if name not in chosen.settings()]:
        raise DataError(
            f"{chosen.describe()} has no setting {listing(lacking)}; leave it out, or use a built-in model."
        )
    with jobs.running(executor, progress):
        return (replace(chosen, **given) if given else chosen).infer(pairs, Options.of(method, draws=draws, seed=seed))
