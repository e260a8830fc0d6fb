"""From votes or comparisons to a fit in one call."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.catalog import label_model, rank_model
from bayescrowd.core.options import DRAWS, Method, Options
from bayescrowd.inference import jobs
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.model import RankModel
from bayescrowd.support.errors import DataError, listing


def aggregate(
    votes: Votes | pd.DataFrame,
    model: str | LabelModel = "auto",
    method: Method | None = None,
    *,
    draws: int = DRAWS,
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
        ``"em"`` or ``"map"`` for a point estimate, ``"posterior"`` for draws and intervals. The default is EM, or
        MAP for a model that has only its graph.
    draws, seed
        For a posterior: the draws kept by each chain, after half as many to warm up, and their seed.
    executor
        Where chains and folds run, if not on this machine's cores: any `concurrent.futures.Executor`.
    progress
        Whether long work reports on standard error.
    """
    with jobs.running(executor, progress):
        return label_model(model).infer(votes, Options(method=method, draws=draws, seed=seed))


def rank(
    pairs: Comparisons | pd.DataFrame,
    model: str | RankModel = "auto",
    method: Method | None = None,
    *,
    covariates: Sequence[str] | None = None,
    by: str | None = None,
    draws: int = DRAWS,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> RankFit:
    """Return the ranking that a model infers from comparisons. The other arguments are those of `aggregate`.

    ``"auto"`` may improve from one release to the next. At present it is NoisyBT where several workers gave enough
    votes to be judged, and Bradley-Terry otherwise, with a position effect if the votes clearly show one. Parts that
    few comparisons link may lie as far apart as the votes suggest. ``fit.model`` is the choice.

    Parameters
    ----------
    covariates
        Numeric columns to control for, such as ``length`` for ``left_length`` less ``right_length``. See ``effects``.
    by
        A column of categories, each of which gets its own ranking. See ``fit.ranking(category=...)``.
    """
    chosen = rank_model(model)
    given: dict[str, Any] = {name: x for name, x in {"covariates": covariates, "by": by}.items() if x is not None}
    if lacking := [name for name in given if name not in chosen.settings()]:
        raise DataError(
            f"{chosen.describe()} has no setting {listing(lacking)}; leave it out, or use a built-in model."
        )
    with jobs.running(executor, progress):
        return (replace(chosen, **given) if given else chosen).infer(
            pairs, Options(method=method, draws=draws, seed=seed)
        )
