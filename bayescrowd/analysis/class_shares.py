"""How common each class is and how high the ratings are: among all tasks, in groups of them, and against one group."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import Groups, check_fit, group_tasks
from bayescrowd.core import ids
from bayescrowd.core.fit import interval, ranged
from bayescrowd.core.known import Known, match_known
from bayescrowd.inference.assisted import assisted_interval
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.harshness import by_ratings
from bayescrowd.labels.opinions import scale_values
from bayescrowd.labels.rectified import by_random_gold
from bayescrowd.labels.resampling import DRAWS, Grouping
from bayescrowd.labels.sample import Sample, of_gold, of_people
from bayescrowd.support.arrays import Floats, generator, most_probable, normalise, sums
from bayescrowd.support.errors import DataError, DataWarning, check_share, listing, warn
from bayescrowd.support.progress import showing


class _Means(NamedTuple):
    draws: Floats  # By draw, group and quantity.
    has_interval: np.ndarray  # By group: whether its draws show all of the doubt.
    guides: Floats  # By group and quantity: what the votes predict, where random gold speaks for all tasks; else NaN.


def prevalence(
    fit: LabelFit,
    *,
    by: Groups | None = None,
    versus: Hashable = None,
    paired: Groups | None = None,
    gold: Known | None = None,
    ci_prob: float = 0.9,
    seed: int | None = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Return the share of each class among the tasks, with its interval.

    The prevalence is the share of a class among tasks like these. Counting labels would favour the common classes,
    and averaging probabilities would pull every group toward the whole. So each group's shares are estimated
    from its votes, given what the fit knows of the workers, even if the model held its own shares fixed.

    Intervals need a posterior, shared errors (as the default model has) or random gold. In a group that has gold which
    was marked as random, they rest on that gold, and hold however wrong the crowd is.

    Parameters
    ----------
    fit
        A fit to labels.
    by
        A Series or dict from task to group, such as the system that wrote each answer, or a column of the task table.
        The table is then by ``group`` and label. The crowd's errors may differ from group to group.
    versus
        A group. The table then has each other group's ``difference`` from it, with its interval.
    paired
        A mapping like ``by``, from task to prompt. Tasks on one prompt are not counted as independent, which narrows
        the interval of a difference.
    gold
        People's labels on random tasks, in place of the fit's random gold. A task may have several, and counts once.
    ci_prob
        The probability inside each equal-tailed interval.
    seed
        The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    pandas.DataFrame
        Each label has its ``prevalence``, the interval from ``prevalence_low`` to ``prevalence_high``, and ``n_tasks``,
        the number of tasks with that label.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> votes = bc.OneCoin(prior_accuracy=0.8, prevalence=(0.2, 0.8)).simulate(n_tasks=2000, n_classes=2).data
    >>> bc.prevalence(bc.OneCoin().fit(votes))["prevalence"].round(1).tolist()
    [0.2, 0.8]
    """
    check_fit("prevalence", fit)
    fit, grouping, names, base = _grouped(fit, by, versus, paired, ci_prob)
    votes, groups = fit.data, grouping.groups
    values = np.eye(votes.n_classes)
    sample = of_gold(votes, values) if gold is None else of_people(votes, gold, values)
    with showing(progress):
        means = _of_truth(fit, grouping, values, sample, names, generator(seed))
    labels = values[most_probable(fit.probabilities.to_numpy()).argmax(axis=1)]
    n_tasks = sums(votes.over_tasks(labels)[groups >= 0], groups[groups >= 0]).astype(np.int64)
    index = votes.classes if by is None else pd.MultiIndex.from_product([names, votes.classes])
    return _table("prevalence", normalise(means.draws.mean(axis=0)), means, n_tasks, index, base, ci_prob)


def mean_scores(
    fit: LabelFit,
    *,
    by: Groups | None = None,
    versus: Hashable = None,
    paired: Groups | None = None,
    gold: Known | None = None,
    at_least: Hashable = None,
    ci_prob: float = 0.9,
    seed: int | None = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Return each group's mean score on a rating scale, with its interval.

    With gold, it is the mean that the gold's raters would give, as `prevalence` finds it. Without any, it is the mean
    that an average judge would give, with each judge's harshness taken out, and nothing then shows whether the judges
    are right. Labels that are ordered but are not numbers count as 1, 2, 3 and so on.

    Parameters
    ----------
    fit
        A fit to ordered labels.
    by, versus, paired, gold
        These are the same as for `prevalence`. Here the gold may also hold averages, such as 3.33.
    at_least
        A label. If it is given, the score is a pass rate: the share of tasks that reach that label.
    ci_prob
        The probability inside each equal-tailed interval.
    seed
        The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    pandas.DataFrame
        Each group has its ``score``, the interval from ``score_low`` to ``score_high``, and ``n_tasks``. With
        ``versus``, the table has the ``difference`` in place of the score.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"task": [1, 1, 2, 2], "worker": ["harsh", "mild"] * 2, "label": [2, 4, 3, 5]})
    >>> bc.mean_scores(bc.MajorityVote().fit(table), by={1: "a", 2: "b"})["score"].round(1).tolist()
    [3.0, 4.0]
    """
    check_fit("mean_scores", fit)
    fit, grouping, names, base = _grouped(fit.written_out(), by, versus, paired, ci_prob)
    votes, values, rng = fit.data, scale_values(fit.data), generator(seed)
    if at_least is not None:
        values = (np.arange(len(values)) >= ids.position("at_least=", at_least, votes.classes, "a label")).astype(float)
    column = values[:, None]
    sample = of_gold(votes, column) if gold is None else of_people(votes, gold, column, is_score=at_least is None)
    with showing(progress):
        if votes.is_gold.any() or len(sample.tasks):
            means = _of_truth(fit, grouping, column, sample, names, rng)
        else:
            draws = by_ratings(votes, grouping, values, rng)[..., None]
            means = _Means(draws, np.ones(len(names), bool), np.full((len(names), 1), np.nan))
    n_tasks = np.bincount(grouping.groups[grouping.groups >= 0])[:, None]
    means = means._replace(has_interval=means.has_interval & (n_tasks[:, 0] > 1))
    return _table("score", means.draws.mean(axis=0), means, n_tasks, names, base, ci_prob)


def _grouped(
    fit: LabelFit, by: Groups | None, versus: Hashable, paired: Groups | None, ci_prob: float
) -> tuple[LabelFit, Grouping, pd.Index, int | None]:
    """Return the fit, its tasks' groups and prompts, the groups' names, and the position of ``versus``."""
    check_share("ci_prob", ci_prob)
    if by is None and versus is not None:
        raise DataError("versus names a group; say which tasks are in each with by= (--by).")
    fit = fit if paired is None else fit.written_out()
    votes, prompts = fit.data, None
    groups, names = (np.zeros(len(votes.tasks), int), pd.Index(["all"])) if by is None else group_tasks(by, votes)
    if paired is not None:
        known, _ = match_known(votes.column(paired, "paired"), votes.tasks, "pairing")
        prompts = -1 - np.arange(len(groups))  # A task without a prompt shares none.
        prompts[known.index] = ids.encode(known)[0]
        prompts = np.unique(prompts, return_inverse=True)[1]
    base = None if versus is None else ids.position("versus=", versus, names, "a group")
    return fit, Grouping(groups, prompts), names.rename("group"), base


def _of_truth(
    fit: LabelFit, grouping: Grouping, values: Floats, sample: Sample, names: pd.Index, rng: np.random.Generator
) -> _Means:
    """Return the means of some values of the true class. Random gold speaks only for its own group and batch."""
    groups, shape = grouping.groups, (grouping.n_groups, values.shape[1])
    sampled, guides, has_interval = _sampled(fit.data, groups, sample), np.full(shape, np.nan), np.ones(shape[0], bool)
    if not sampled.any():
        return _Means(fit.model.class_shares(fit, grouping, rng) @ values, has_interval, guides)
    if len(bare := names.delete(np.unique(groups[sampled]))):
        warn(
            f"There is no random gold for {listing(bare)}. Such an estimate assumes that the judges err there much as "
            "they do elsewhere, and may be far off if they favour it. Add some gold for each.",
            DataWarning,
        )
    totals = np.zeros((DRAWS, *shape))
    for by_gold in (True, False):
        if (used := (sampled == by_gold) & (groups >= 0)).any():
            present, codes, sizes = np.unique(groups[used], return_inverse=True, return_counts=True)
            own = grouping._replace(groups=np.full(len(groups), -1))
            own.groups[used] = codes
            if by_gold:
                draws, guides[present] = by_random_gold(fit, own, values, sample, rng)
            else:
                draws, guides[present] = fit.model.class_shares(fit, own, rng) @ values, np.nan
            totals[:, present] += sizes[:, None] * np.resize(draws, (DRAWS, *draws.shape[1:]))
            has_interval[present] &= len(draws) > 1
    return _Means(totals / np.bincount(groups[groups >= 0])[:, None], has_interval, guides)


def _sampled(votes: Votes, groups: np.ndarray, sample: Sample) -> np.ndarray:
    """Return which tasks have random gold in their own group and batch of votes."""
    if not len(sample.tasks):
        return np.zeros(len(groups), bool)
    first_batch = np.full(votes.n_tasks, len(votes.batch_sizes))
    np.minimum.at(first_batch, votes.task_codes, votes.batch_codes)
    cells, _ = ids.number_rows(groups + 1, first_batch)
    return np.isin(cells, cells[sample.tasks]) & (groups >= 0)


def _table(
    name: str, estimates: Floats, means: _Means, n_tasks: np.ndarray, index: pd.Index, base: int | None, ci_prob: float
) -> pd.DataFrame:
    """Return a row for each group and quantity. With a ``base`` group, the others' rows have their lead over it."""
    draws, has_interval, contrasts = means.draws, means.has_interval, np.eye(len(estimates))
    if base is not None:
        name, estimates, draws = "difference", estimates - estimates[base], draws - draws[:, [base]]
        has_interval, contrasts = has_interval & has_interval[base], contrasts - contrasts[base]
    ends, guided = interval(draws, ci_prob), np.isfinite(means.guides[:, 0])
    for column, guides in enumerate(means.guides[guided].T):
        of_guided = means.draws[:, guided, column]
        for group in np.flatnonzero(guided & (base is None or guided[base])):
            ends[:, group, column] = assisted_interval(of_guided, guides, contrasts[group, guided], ci_prob)
    columns = {"n_tasks": n_tasks} | ranged(name, estimates, *np.where(has_interval[:, None], ends, np.nan))
    table = pd.DataFrame({key: values.ravel() for key, values in columns.items()}, index)
    return table[contrasts.any(axis=1).repeat(estimates.shape[1])]
