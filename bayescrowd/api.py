"""From votes to a fit in one call."""

from typing import Literal

import pandas as pd

from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError, check_choice
from bayescrowd.models import MODELS
from bayescrowd.models.base import GraphModel, LabelModel
from bayescrowd.results.label_fit import LabelFit

Method = Literal["em", "map", "posterior"]


def aggregate(
    votes: Votes | pd.DataFrame,
    model: str | LabelModel = "auto",
    method: Method = "em",
    *,
    draws: int = 1000,
    seed: int | None = 0,
    progress: bool = True,
) -> LabelFit:
    """Return the labels that a model infers from votes.

    Parameters
    ----------
    model
        A model, or its command-line name. ``"auto"`` is our best choice without truth, and may improve from
        one release to the next. At present it is Dawid-Skene.
    method
        ``"em"`` or ``"map"`` for a point estimate, ``"posterior"`` for draws and intervals.
    draws, seed
        For a posterior: the draws kept by each chain, after half as many to warm up, and their seed.
    progress
        Whether long work reports on standard error.
    """
    check_choice("method", method, ("em", "map", "posterior"))
    if not isinstance(model, LabelModel):
        check_choice("model", model, MODELS)
        model = MODELS[model]()
    if method != "posterior":
        return model.fit(votes, method=method, progress=progress)
    if not isinstance(model, GraphModel):
        raise DataError(
            f"{type(model).__name__} has no posterior; use another model, such as 'ds', or the method 'em'."
        )
    return model.sample(votes, draws=draws, tune=draws // 2, seed=seed, progress=progress)
