"""How common each class is, among all tasks or in groups of them."""

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import Groups, check_fit, group_tasks
from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.ids import number_rows
from bayescrowd.labels import shares
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Codes, Floats, generator, most_probable, normalise, sums
from bayescrowd.support.errors import check_share
from bayescrowd.support.progress import showing


def prevalence(
    fit: LabelFit, *, by: Groups | None = None, ci_prob: float = 0.9, seed: int | None = 0, progress: bool = True
) -> pd.DataFrame:
    """Return by label the ``prevalence`` with its interval, and ``n_tasks``, the number of tasks with that label.

    The prevalence is the share of a class among tasks like these. Counting labels would favour the common classes,
    and averaging probabilities would pull every group toward the whole. So each group's shares are estimated
    from its votes, given what the fit knows of the workers, even if the model held its own shares fixed.

    Intervals need a posterior, shared errors (as the default model has) or random gold. In a group that has gold which
    was marked as random, they rest on that gold, and hold however wrong the crowd is.

    Parameters
    ----------
    by
        A Series or dict from task to group. The table is then by ``group`` and label.

    Examples
    --------
    >>> from bayescrowd import OneCoin
    >>> votes = OneCoin(prior_accuracy=0.8, prevalence=(0.2, 0.8)).simulate(n_tasks=2000, n_classes=2).data
    >>> prevalence(OneCoin().fit(votes))["prevalence"].round(1).tolist()
    [0.2, 0.8]
    """
    check_fit("prevalence", fit)
    check_share("ci_prob", ci_prob)
    votes, rng = fit.data, generator(seed)
    groups, names = (np.zeros(len(votes.tasks), int), None) if by is None else group_tasks(by, votes.tasks)
    with showing(progress):
        draws, has_interval = _shares(fit, groups, rng)
    labels = np.eye(votes.n_classes)[most_probable(fit.probabilities.to_numpy()).argmax(axis=1)]
    columns = {"n_tasks": sums(votes.over_tasks(labels)[groups >= 0], groups[groups >= 0]).astype(np.int64)}
    columns |= ranged(
        "prevalence", draws.mean(axis=0), *np.where(has_interval[:, None], interval(draws, ci_prob), np.nan)
    )
    index = votes.classes if names is None else pd.MultiIndex.from_product([names.rename("group"), votes.classes])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _shares(fit: LabelFit, groups: Codes, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    """Return shares by draw, group and class, and for each group whether its draws show all of the doubt.

    Random gold speaks only for its own group, and its own batch of votes.
    """
    votes, has_interval = fit.data, np.ones(groups.max() + 1, bool)
    if not votes.random_gold:
        return fit.model.class_shares(fit, groups, rng), has_interval
    first_batch = np.full(votes.n_tasks, len(votes.batch_sizes))
    np.minimum.at(first_batch, votes.task_codes, votes.batch_codes)
    cells, _ = number_rows(groups + 1, first_batch)
    sampled = np.isin(cells, cells[votes.is_random_gold])
    totals = np.zeros((shares.DRAWS, groups.max() + 1, votes.n_classes))
    for tasks, estimate in ((sampled, shares.by_random_gold), (~sampled, fit.model.class_shares)):
        if (used := tasks & (groups >= 0)).any():
            present, codes, sizes = np.unique(groups[used], return_inverse=True, return_counts=True)
            own = np.full(votes.n_tasks, -1)
            own[used] = codes
            totals[:, present] += sizes[:, None] * (draws := estimate(fit, own, rng))
            has_interval[present] &= len(draws) > 1
    return normalise(totals), has_interval
