"""How common each class is, among all tasks or in groups of them."""

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import Groups, check_fit, group_tasks
from bayescrowd.core.fit import interval
from bayescrowd.labels.crowd import sums
from bayescrowd.labels.fit import LabelFit, most_probable
from bayescrowd.support.arrays import Codes, Floats, draw_categorical, draw_dirichlet, generator, normalise
from bayescrowd.support.errors import check_share
from bayescrowd.support.progress import Progress

_DRAWS = 400
_EM_ROUNDS, _GIBBS_ROUNDS = 200, 10
_IMAGINED = 1.0  # Tasks in each group, shared out evenly among the classes.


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
    used, groups = groups >= 0, groups[groups >= 0]
    winners = most_probable(fit.probabilities.to_numpy()[used])
    if fit.method == "count":
        draws = normalise(sums(normalise(winners.astype(float)), groups))[None]
    else:
        draws = _estimates(fit, used, groups, rng, progress)
    low, high = interval(draws, ci_prob)
    columns = {
        "n_tasks": sums(np.eye(votes.n_classes)[winners.argmax(axis=1)], groups).astype(np.int64),
        "prevalence": draws.mean(axis=0),
        "prevalence_low": low,
        "prevalence_high": high,
    }
    index = votes.classes if names is None else pd.MultiIndex.from_product([names.rename("group"), votes.classes])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _estimates(fit: LabelFit, used: np.ndarray, groups: Codes, rng: np.random.Generator, progress: bool) -> Floats:
    """Return shares by draw, group and class: by EM, and for a posterior then by a few Gibbs steps at each draw."""
    steps, n_classes = fit.model._steps(fit.data), fit.data.n_classes
    shares = np.full((groups.max() + 1, n_classes), 1 / n_classes)
    even, imagined = {"prevalence": shares[0]}, np.full(shares.shape, _IMAGINED / n_classes)
    draws: list[Floats] = []
    n_draws = _DRAWS if fit._is_posterior else 1
    with Progress("Estimating the class shares", n_draws, shown=progress) as counter:
        for params in fit._some_draws(n_draws, rng):
            likelihoods = steps.e_step(params | even).probabilities[used]
            for _ in range(0 if draws else _EM_ROUNDS):
                shares = normalise(sums(normalise(likelihoods * shares[groups]), groups) + imagined)
            for _ in range(_GIBBS_ROUNDS * fit._is_posterior):
                cells = groups * n_classes + draw_categorical(normalise(likelihoods * shares[groups]), rng)
                shares = draw_dirichlet(np.bincount(cells, None, shares.size).reshape(shares.shape) + imagined, rng)
            draws.append(shares)
            counter.advance()
    return np.array(draws)
