"""Whether workers get better or worse as a project goes on."""

from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import Groups, check_fit, group_tasks
from bayescrowd.analysis.track_record import second_opinions, track_record
from bayescrowd.core.ids import number_rows
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.errors import DataError, check_share

_CLEAR = 0.99  # Among many workers, some 90% intervals part by luck.


def drift(fit: LabelFit, *, by: Groups | None = None, ci_prob: float = 0.9) -> pd.DataFrame:
    """Return each worker's accuracy in each batch of votes, to show who has changed.

    A batch's votes are judged by the gold and the other workers' votes alone, so that a worker's past does not
    hide a change. Accuracy is NaN where there are neither. The intervals come from the number of votes, so every
    method has them.

    Parameters
    ----------
    fit
        A fit to labels.
    by
        A Series or dict from task to batch, such as a week. By default the batches are those that ``fit.update``
        or `Votes.concat` joined, numbered from 1.
    ci_prob
        The probability inside each equal-tailed interval.

    Returns
    -------
    pandas.DataFrame
        Each worker and batch has ``n_votes``, and the ``accuracy`` of those votes with its interval.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> votes = bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=200, n_workers=8).data
    >>> week = {task: 1 + task // 100 for task in votes.tasks}
    >>> table = bc.drift(bc.OneCoin().fit(votes), by=week)
    >>> len(table), list(table)
    (16, ['n_votes', 'accuracy', 'accuracy_low', 'accuracy_high'])
    """
    check_fit("drift", fit)
    fit = fit.written_out()
    check_share("ci_prob", ci_prob)
    votes = fit.data
    if by is not None:
        of_task, names = group_tasks(by, votes)
        batches = of_task[votes.task_codes]
    elif len(votes.batch_sizes) > 1:
        batches, names = votes.batch_codes, pd.Index(np.arange(1, len(votes.batch_sizes) + 1))
    else:
        raise DataError(
            "the votes came in one batch; add more with update (--update), or group the tasks with by= (--by)."
        )
    used = np.flatnonzero(batches >= 0)
    cells, example = number_rows(votes.worker_codes[used], batches[used])
    checked = votes.is_checked()[used]
    judged = used[checked]
    opinions = second_opinions(fit)[judged]
    _, accuracy = track_record(cells[checked], len(example), votes.label_codes[judged], opinions)
    low, high = accuracy.interval(ci_prob)
    codes: Any = [votes.worker_codes[used[example]], batches[used[example]]]
    levels: Any = [votes.workers, names]
    index = pd.MultiIndex(levels, codes, names=["worker", "batch"])
    table = pd.DataFrame({"accuracy": accuracy.value, "accuracy_low": low, "accuracy_high": high}, index)
    table[np.bincount(cells, checked) == 0] = np.nan
    table.insert(0, "n_votes", np.bincount(cells))
    return table


def clear_changes(fit: LabelFit, by: Groups | None = None) -> pd.DataFrame:
    """Return the `largest_changes` that luck can hardly explain."""
    return largest_changes(drift(fit, by=by, ci_prob=_CLEAR)).query("gap > 0")


def largest_changes(table: pd.DataFrame) -> pd.DataFrame:
    """Return by worker the batches of highest and lowest accuracy, in their order, with the clearest change first.

    ``gap`` is the distance between the two intervals, and is negative where they overlap.
    """
    judged = table.dropna().reset_index()
    by_worker = judged.groupby("worker", sort=False)
    best, worst = by_worker["accuracy_low"].idxmax(), by_worker["accuracy_high"].idxmin()
    earlier, later = (judged.iloc[pick(best, worst)] for pick in (np.minimum, np.maximum))
    columns = {
        "before": earlier["batch"].array,
        "accuracy_before": earlier["accuracy"].array,
        "after": later["batch"].array,
        "accuracy_after": later["accuracy"].array,
        "gap": np.where(best == worst, -1, by_worker["accuracy_low"].max() - by_worker["accuracy_high"].min()),
    }
    return pd.DataFrame(columns, best.index).sort_values("gap", ascending=False, kind="stable")
