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
    votes
        The votes, or a table with the columns ``task``, ``worker`` and ``label``.
    model
        A label model, or its command-line name, such as ``"ds"`` or ``"glad"``. ``"auto"`` is our best choice when the
        truth is not known, and may improve from one release to the next. See `Auto`.
    method
        Use ``"em"`` or ``"map"`` for a point estimate, ``"posterior"`` for draws and intervals, and ``"approximate"``
        for rougher ones on large data. The default is EM, or MAP for a model that has only its graph.
    draws
        The number of posterior draws that each chain keeps, after half as many to warm up. By default there are four
        chains of 1,000 draws, or two of 100 for an approximate posterior.
    seed
        The seed of those draws. ``None`` gives new ones each time.
    executor
        Where chains and folds run, if not on this machine's cores: any `concurrent.futures.Executor`.
    progress
        Whether long work reports on standard error.

    Returns
    -------
    LabelFit
        The labels, their probabilities and what was learned about the workers.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_tasks=200)
    >>> fit = bc.aggregate(crowd.data)
    >>> list(fit.tasks())
    ['label', 'probability', 'entropy', 'n_votes']
    >>> bool((fit.labels == crowd.truth).mean() > 0.8)
    True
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
    """Return each task's value, with an interval, from numeric answers.

    Parameters
    ----------
    numbers
        The answers, or a table with the columns ``task``, ``worker`` and ``label``.
    model
        A model of numbers, or its name. ``"auto"`` is `NoisyNumbers`, and the baselines are ``"mean"`` and
        ``"median"``.
    method, draws, seed, executor, progress
        These are the same as for `aggregate`.

    Returns
    -------
    NumberFit
        The tasks' values, and each worker's bias and noise.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.NoisyNumbers(shared_errors=False).simulate(n_tasks=200)
    >>> fit = bc.estimate(crowd.data)
    >>> list(fit.tasks())
    ['value', 'value_low', 'value_high', 'n_votes']
    >>> bool(fit.values.corr(crowd.truth) > 0.9)
    True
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
    """Return each task's tags, with their probabilities.

    Parameters
    ----------
    tags
        The answers, or a table that `Tags.from_frame` can read.
    model
        A model of tags, or its name. ``"auto"`` is `PooledTags`. A label model, or its name, is fitted to each tag
        separately.
    method, draws, seed, executor, progress
        These are the same as for `aggregate`.

    Returns
    -------
    TagFit
        The tasks' tags, their probabilities and what was learned about the workers.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> answers = {"photo-1": "cat|dog", "photo-2": "cat", "photo-3": "bird"}
    >>> rows = [(task, worker, label) for task, label in answers.items() for worker in "abcde"]
    >>> bc.tag(pd.DataFrame(rows, columns=["task", "worker", "label"])).labels.tolist()
    ['cat|dog', 'cat', 'bird']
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
    """Return a ranking of items from pairwise comparisons or from whole rankings.

    The default model, ``"auto"``, may improve from one release to the next. At present it is `NoisyBradleyTerry` where
    several workers gave enough votes to be judged, and `BradleyTerry` otherwise, with a position effect if the votes
    clearly show one. Sets of items that few comparisons link may lie as far apart as the votes suggest. For whole
    rankings it is `PlackettLuce`, or `NoisyPlackettLuce` if some rankings seem to be made at random. ``fit.model``
    holds the choice.

    Parameters
    ----------
    pairs
        The comparisons or the whole rankings, or a table of either.
    model
        A model of comparisons or of whole rankings, or its command-line name.
    method, draws, seed, executor, progress
        These are the same as for `aggregate`.
    covariates
        Numeric columns to control for, such as ``length`` for ``left_length`` minus ``right_length``. See
        `RankFit.effects`.
    by
        A column of categories, each of which gets its own ranking. See `RankFit.ranking`.

    Returns
    -------
    RankFit or OrderFit
        The items' scores and ranks. Comparisons give a `RankFit`, and whole rankings give an `OrderFit`.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> wins = [("tea", "milk", 8), ("milk", "tea", 2), ("milk", "water", 7), ("water", "milk", 3)]
    >>> fit = bc.rank(pd.DataFrame(wins, columns=["winner", "loser", "count"]))
    >>> fit.ranking().index.tolist()
    ['tea', 'milk', 'water']
    """
    chosen = model_for(OrderModel if are_whole(pairs, model) else RankModel, model)
    given: dict[str, Any] = {name: x for name, x in {"covariates": covariates, "by": by}.items() if x is not None}
    if lacking := [name for name in given if name not in chosen.settings()]:
        raise DataError(
            f"{chosen.describe()} has no setting {listing(lacking)}; leave it out, or use a built-in model."
        )
    with jobs.running(executor, progress):
        return (replace(chosen, **given) if given else chosen).infer(pairs, Options.of(method, draws=draws, seed=seed))
