"""What sways each judge beside the quality of the answers."""

from collections.abc import Hashable, Mapping, Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd
import scipy  # Its submodules load on first use.

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.biases import Decided, biases
from bayescrowd.core import ids
from bayescrowd.core.columns import as_names
from bayescrowd.core.fit import ranged
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.rankings.links import Links
from bayescrowd.rankings.matches import covariate_values, has_covariate
from bayescrowd.rankings.winners import LEFT, OUTCOMES, RIGHT, TIE
from bayescrowd.support.arrays import Codes, Floats
from bayescrowd.support.errors import DataError, DataWarning, check_share, show, warn

Own = Mapping[Hashable, Hashable | Sequence[Hashable]]

_MOST_JUDGES = 300  # The busiest. The others count as one.


def audit(
    fit: RankFit, own: Own | None = None, *, covariates: Sequence[str] | None = None, ci_prob: float = 0.9
) -> pd.DataFrame:
    """Return each judge's biases in pairwise comparisons.

    The intervals allow for the correlation between votes on one task. A bias that the votes cannot show is NaN.

    Parameters
    ----------
    fit
        A fit to comparisons, whose workers are the judges.
    own
        A dict from a judge to its own item, or to a list of them. By default that is the item with the judge's name.
    covariates
        The numeric columns whose effects to measure. By default they are those that the fit controls for.
    ci_prob
        The probability inside each equal-tailed interval.

    Returns
    -------
    pandas.DataFrame
        There is one row per judge. ``position`` is what being on the left adds to the log odds of a win, and
        ``self_preference`` is what being the judge's own output adds beyond what the other judges see in it. A
        covariate's column is what one unit of it adds. ``swap_agreement`` is how often the judge gives the same verdict
        on a task when the sides are swapped. The intervals are in columns that end in ``_low`` and ``_high``.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> crowd = bc.BradleyTerry(position_sd=1).simulate(n_items=6, n_workers=3)
    >>> table = bc.audit(bc.BradleyTerry().fit(crowd.data), own={})
    >>> bool((abs(table["position"] - crowd.parameters["worker_position"]) < 0.3).all())
    True
    """
    check_fit("audit", fit, RankFit)
    check_share("ci_prob", ci_prob)
    pairs, asked = fit.data, (fit.requested or fit.model).settings().get("covariates", ())
    names = as_names(asked if covariates is None else covariates if isinstance(covariates, str) else list(covariates))
    workers = pairs.workers if pairs.n_workers else pd.Index(["judge"], name="worker")
    busiest = np.argsort(-pairs.votes_by_worker(), kind="stable")[:_MOST_JUDGES]
    judges = np.full(len(workers), len(busiest))
    judges[busiest] = np.arange(len(busiest))
    if n_others := len(workers) - len(busiest):
        warn(f"Audited the {_MOST_JUDGES} busiest workers, and not the other {n_others:,}.", DataWarning)
    rows = _decided(pairs, judges, names, _own_items(pairs, own))
    estimates, sds = biases(rows, pairs.n_items, len(busiest) + 2)
    margins = sds * NormalDist().inv_cdf((1 + ci_prob) / 2)

    table = pd.DataFrame({"n_votes": pairs.votes_by_worker()}, workers)
    for n, name in enumerate(("position", "self_preference", *names)):
        is_known = np.isin(judges, _shown_for(rows, n, pairs.n_items)) & (judges < len(busiest))
        estimate, margin = (np.where(is_known, x[judges, n], np.nan) for x in (estimates, margins))
        table = table.assign(**ranged(name, estimate, estimate - margin, estimate + margin))
        if name == "position":
            table = table.assign(**ranged("swap_agreement", *_swap_agreement(pairs, ci_prob)))
    return table


def _own_items(pairs: Comparisons, own: Own | None) -> Codes:
    """Return each worker with each of their own items, as ``worker * n_items + item``."""
    if own is None:
        names = [pd.Index([ids.as_text(x).casefold() for x in index]) for index in (pairs.workers, pairs.items)]
        return np.flatnonzero(np.equal.outer(*names)) if names[0].isin(names[1]).any() else np.empty(0, int)
    if not isinstance(own, Mapping):
        raise DataError(f"own must be a dict from judge to item, such as {{'gpt-4': 'gpt4'}}, not {show(own)}.")
    cells = [
        ids.position("own=", judge, pairs.workers, "a worker") * pairs.n_items
        + ids.position("own=", item, pairs.items, "an item")
        for judge, items in own.items()
        for item in (items if isinstance(items, list | tuple | set) else [items])
    ]
    return np.array(cells, int)


def _decided(pairs: Comparisons, judges: Codes, names: Sequence[str], own: Codes) -> Decided:
    """Return the decided votes with their predictors. The gold is one more judge, after all the others."""
    parts = []
    for part in [pairs] if pairs.gold is None else [pairs, pairs.gold]:
        sides, wins, is_gold = (
            (part.left_codes, part.right_codes),
            part.shares() * part.counts[:, None],
            part is not pairs,
        )
        left, right = (np.isin(part.worker_codes * np.int64(part.n_items) + side, own) for side in sides)
        predictors = np.zeros((len(wins), 2 + len(names)))
        predictors[:, 0], predictors[:, 1] = part.sided, 0 if is_gold else left * 1.0 - right
        for n, name in enumerate(names, 2):
            if not is_gold or has_covariate(part, name):
                predictors[:, n] = covariate_values(part, [name])[:, 0]
        judge = np.full(len(wins), judges.max() + 1) if is_gold else judges[part.worker_codes]
        tasks = ids.locate(part.tasks, pairs.tasks) if min(pairs.n_tasks, part.n_tasks) > 1 else np.array([-1])
        columns = *sides, judge, tasks[part.task_codes], wins[:, LEFT], wins[:, RIGHT], predictors
        parts.append([column[part.outcome_codes != TIE] for column in columns])
    if not len((rows := Decided(*map(np.concatenate, zip(*parts, strict=True)))).left):
        raise DataError("every comparison is a tie, so nothing sways the judges; add some that have a winner.")
    return rows


def _shown_for(rows: Decided, predictor: int, n_items: int) -> Codes:
    """Return the judges in whose votes a predictor can be told from the items' scores."""
    values = rows.predictors[:, predictor]
    judges = np.unique(rows.judge[values != 0])
    if predictor == 0:
        return judges if Links(rows.left, rows.right, np.ones(len(rows.left)), n_items).sides_vary.any() else judges[:0]

    def is_judged_by_others(judge: int) -> bool:
        items = np.where(values > 0, rows.left, rows.right)[(rows.judge == judge) & (values != 0)]
        return bool(np.isin([rows.left, rows.right], items)[:, rows.judge != judge].any())

    return judges[list(map(is_judged_by_others, judges))] if predictor == 1 else judges


def _swap_agreement(pairs: Comparisons, ci_prob: float) -> tuple[Floats, Floats, Floats]:
    """Return by worker the share of like verdicts among the questions asked both ways round, and its interval."""
    if not (pairs.sided and pairs.n_tasks):
        nothing = np.full(max(pairs.n_workers, 1), np.nan)
        return nothing, nothing, nothing
    low, high = np.sort([pairs.left_codes, pairs.right_codes], axis=0)
    question, example = ids.number_rows(pairs.worker_codes, pairs.task_codes, low, high)
    turned, outcomes, counts = pairs.left_codes == high, pairs.outcome_codes, np.zeros((2, len(example), len(OUTCOMES)))
    verdicts = np.where(turned & (outcomes != TIE), RIGHT - outcomes, outcomes)
    np.add.at(counts, (turned.astype(int), question, verdicts), pairs.counts)
    sizes = counts.sum(axis=2).prod(axis=0)
    both_ways, alike = sizes > 0, counts.prod(axis=0).sum(axis=1) / sizes.clip(1)
    worker, n_workers = pairs.worker_codes[example], max(pairs.n_workers, 1)
    n_asked = np.bincount(worker, both_ways, n_workers)
    share = np.bincount(worker, alike, n_workers) / np.where(n_asked > 0, n_asked, np.nan)
    # Jeffreys's interval, for as many independent questions as these are worth.
    cell, first = ids.number_rows(worker, pairs.task_codes[example])
    squares = np.bincount(worker[first], np.bincount(cell, alike - both_ways * share[worker]) ** 2, n_workers)
    worth = n_asked / (squares / (n_asked * share * (1 - share) + 1e-12)).clip(1)
    tails = [[(1 - ci_prob) / 2], [(1 + ci_prob) / 2]]
    low, high = scipy.special.betaincinv(0.5 + worth * share, 0.5 + worth * (1 - share), tails)
    return share, np.minimum(low, share), np.maximum(high, share)
