"""How common each class is, among all tasks or in groups of them."""

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import Groups, check_fit, group_tasks
from bayescrowd.core.fit import interval, ranged
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import generator, most_probable, sums
from bayescrowd.support.errors import check_share
from bayescrowd.support.progress import showing


def prevalence(
    fit: LabelFit, *, by: Groups | None = None, ci_prob: float = 0.9, seed: int | None = 0, progress: bool = True
) -> pd.DataFrame:
    """Return by label the ``prevalence`` with its interval, and ``n_tasks``, the number of tasks with that label.

    The prevalence is the share of a class among tasks like these. Counting labels would favour the common classes,
    and averaging probabilities would pull every group toward the whole. So each group's shares are estimated
    from its votes, given what the fit knows of the workers, even if the model held its own shares fixed.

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
    groups, names = (np.zeros(votes.n_tasks, int), None) if by is None else group_tasks(by, votes.tasks)
    with showing(progress):
        draws = fit.model.class_shares(fit, groups, rng)
    winners, groups = most_probable(fit.probabilities.to_numpy()[groups >= 0]), groups[groups >= 0]
    columns = {"n_tasks": sums(np.eye(votes.n_classes)[winners.argmax(axis=1)], groups).astype(np.int64)}
    columns |= ranged("prevalence", draws.mean(axis=0), *interval(draws, ci_prob))
    index = votes.classes if names is None else pd.MultiIndex.from_product([names.rename("group"), votes.classes])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
