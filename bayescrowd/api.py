"""From votes or comparisons to a fit in one call."""

from concurrent.futures import Executor

import pandas as pd

from bayescrowd.catalog import label_model, rank_model
from bayescrowd.core.fit import Method
from bayescrowd.inference import jobs as parallel
from bayescrowd.inference.record import DRAWS
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import GraphModel, LabelModel
from bayescrowd.labels.models.auto import Auto
from bayescrowd.rankings.data import Comparisons, as_comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.model import RankModel
from bayescrowd.support.errors import check_choice


def aggregate(
    votes: Votes | pd.DataFrame,
    model: str | LabelModel = "auto",
    method: Method = "em",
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
        ``"em"`` or ``"map"`` for a point estimate, ``"posterior"`` for draws and intervals.
    draws, seed
        For a posterior: the draws kept by each chain, after half as many to warm up, and their seed.
    executor
        Where chains and folds run, if not on this machine's cores: any `concurrent.futures.Executor`.
    progress
        Whether long work reports on standard error.
    """
    check_choice("method", method, ("em", "map", "posterior"))
    model = label_model(model)
    if method != "posterior":
        return model.fit(votes, method=method, executor=executor, progress=progress)
    if not isinstance(model, GraphModel | Auto):
        raise model._no_posterior()
    return model.sample(votes, draws=draws, tune=draws // 2, seed=seed, executor=executor, progress=progress)


def rank(
    pairs: Comparisons | pd.DataFrame,
    model: str | RankModel = "auto",
    method: Method = "em",
    *,
    draws: int = DRAWS,
    seed: int | None = 0,
    executor: Executor | None = None,
    progress: bool = True,
) -> RankFit:
    """Return the ranking that a model infers from comparisons. The arguments are those of `aggregate`.

    ``"auto"`` may improve from one release to the next. At present it is NoisyBT where several workers gave enough
    votes to be judged, and Bradley-Terry otherwise, with a position effect if the votes clearly show one.
    ``fit.model`` is the choice.
    """
    check_choice("method", method, ("em", "map", "posterior"))
    pairs = as_comparisons(pairs)
    model = rank_model(model, pairs)
    if method != "posterior":
        with parallel.using(executor):
            return model.fit(pairs, method=method, progress=progress)
    return model.sample(pairs, draws=draws, tune=draws // 2, seed=seed, executor=executor, progress=progress)
