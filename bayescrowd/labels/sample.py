"""People's labels on a random sample of tasks, which may be several a task, or averages."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.known import Known, match_known
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Floats, sums
from bayescrowd.support.errors import DataError, listing


class Sample(NamedTuple):
    """Tasks by position, and for each the mean over its people of every quantity that is wanted."""

    tasks: Codes
    values: Floats


def of_gold(votes: Votes, values: Floats) -> Sample:
    """Return the random gold. ``values`` has a row for each class."""
    tasks = np.flatnonzero(votes.is_random_gold)
    return Sample(tasks, values[votes.gold_codes[tasks]])


def of_people(votes: Votes, known: Known, values: Floats, is_score: bool = False) -> Sample:
    """Return some labels by task. A number that is no class counts as it is if ``is_score``, and else rounds down."""
    labels = _labels(votes, known)
    by_label = labels.to_numpy(float)[:, None] if is_score and _is_scale(votes) else values[_classes(votes, labels)]
    tasks, codes, sizes = np.unique(labels.index, return_inverse=True, return_counts=True)
    return Sample(tasks, sums(by_label, codes) / sizes[:, None])


def one_a_task(votes: Votes, known: Known) -> pd.Series:
    """Return each task's middle label on a scale, and else its commonest. Tasks that are not in the votes stay."""
    labels = _labels(votes, known)
    by_task = pd.Series(_classes(votes, labels), labels.index).groupby(level=0)
    codes = by_task.quantile(0.5, "lower") if _is_scale(votes) else by_task.agg(lambda x: x.value_counts().index[0])
    _, strangers = match_known(known, votes.tasks, "gold", several=True)
    tasks = ids.as_index([*votes.tasks[codes.index], *strangers])
    return pd.Series(votes.classes[np.append(codes.to_numpy(int), np.zeros(len(strangers), int))], tasks)


def _labels(votes: Votes, known: Known) -> pd.Series:
    labels, _ = match_known(known, votes.tasks, "gold", several=True)
    if _is_scale(votes) and ids.is_numeric(pd.Index(labels)):
        low, high = votes.classes.min(), votes.classes.max()
        fits = labels.between(low - (high - low), high + (high - low)).to_numpy()
    else:
        fits = ids.locate(pd.Index(labels), votes.classes) >= 0
    if not fits.all():
        raise DataError(
            f"the gold uses {listing(list(labels[~fits].unique()))}, but the votes' labels are "
            f"{listing(votes.classes)}; correct the gold, or list every class with order= (--order)."
        )
    return labels


def _classes(votes: Votes, labels: pd.Series) -> Codes:
    if not _is_scale(votes):
        return ids.locate(pd.Index(labels), votes.classes)
    return (np.searchsorted(votes.classes.to_numpy(float), labels.to_numpy(float), "right") - 1).clip(0)


def _is_scale(votes: Votes) -> bool:
    return ids.is_numeric(votes.classes) and votes.classes.is_monotonic_increasing and votes.n_classes > 2
