"""Posterior predictive checks: whether votes drawn from a fit agree with each other as the real ones do."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import pandas as pd

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.overlap import as_questions, as_voices, task_agreement
from bayescrowd.analysis.rank_checks import STATISTICS, RankCheck
from bayescrowd.core.data import Viewable
from bayescrowd.core.fit import Fit, interval
from bayescrowd.core.options import Options
from bayescrowd.core.row_fit import RowFit
from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import worth
from bayescrowd.labels.fit import FittedCrowd, LabelFit
from bayescrowd.labels.pairs import WorkerPairs
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Codes, Floats, generator
from bayescrowd.support.errors import DataError, check_count, show
from bayescrowd.support.progress import Progress, showing

_LEAST_DRAWS = 50
_TUNE = 150
_MOST_Z = 3.0
_ORDINARY_Z = 2.0
_LEEWAY = 0.15  # Of the expected disagreement.
_ONE_SIDED = ("pair_misfit", "closest_pair", *STATISTICS)  # A fit is rightly closer to its own votes than to others.
_LEAST_VARIANCE = 0.01
_SPECK = 1e-6
_BINS = 10  # And one more for full agreement.
_CI_PROB = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck(Viewable):
    """The result that `check` returns.

    Attributes
    ----------
    summary : pandas.DataFrame
        Each statistic has its ``observed`` value, its ``expected`` value over the replicates, and their 90% range from
        ``low`` to ``high``. ``z`` is the distance in their standard deviations, ``p_value`` is two-sided, and
        ``passed`` is the outcome.
    agreement : pandas.DataFrame
        The share of tasks by how much their votes agree, rounded down to a tenth, with the first four of those columns.
    pairs : pandas.DataFrame
        Each pair of workers has its number of shared tasks ``n_shared``, its ``observed`` and ``expected`` agreement,
        and ``z``. The most surprising pairs come first.
    problems : tuple of str
        What failed, and what that suggests.
    matchups, tastes : pandas.DataFrame or None
        For comparisons, these have ``n_votes``, an item's ``observed`` and ``expected`` share of the points, and ``z``.
        The first is by item and opponent, and the second by worker and item. The most surprising rows come first.
    """

    summary: pd.DataFrame
    agreement: pd.DataFrame
    pairs: pd.DataFrame
    problems: tuple[str, ...]
    matchups: pd.DataFrame | None = None
    tastes: pd.DataFrame | None = None

    @property
    def passed(self) -> bool:
        """Whether every statistic is close enough to its replicates."""
        return not self.problems

    @property
    def effective_workers(self) -> float:
        """How many independent workers a task's votes are worth, on average; NaN if workers seldom meet."""
        return float(self.summary["observed"].get("effective_workers", np.nan))

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format="{:.3g}".format)
        return "\n".join([f"<Predictive check: {'passed' if self.passed else 'FAILED'}>", table, *self.problems])


def check(fit: Any, *, draws: int = 200, seed: int | None = 0, progress: bool = True) -> PredictiveCheck:
    """Return whether the real votes agree with each other as votes replicated from the fit do.

    This is a posterior predictive check. For a point estimate, the replicates come from a short posterior of its model,
    which is sampled first. Of votes that the model counts as one, such as copies, only one is checked.

    For labels, it checks the mean and the standard deviation of ``task_agreement``, the share of a task's pairs of
    votes that agree. ``pair_misfit`` and ``closest_pair`` are the root mean square and the largest of the z-scores of
    the agreement between two workers. ``effective_workers`` is a task's number of votes, discounted for how much more
    the workers agree than independent ones would. The last three need workers who share three tasks.

    For comparisons, each pair of items on a task stands for a task, and there is no ``effective_workers``.
    ``circular_triads`` is the share of triples of items that beat each other in a circle. ``matchup_misfit`` and
    ``worker_disagreement`` are the root mean square of the z-scores of the items' points, by opponent and by worker.

    Numbers are checked by the ``disagreement`` of a task's answers, their ``skew``, and the ``growth_of_noise`` with
    their size. Tags are checked by ``tags_in_an_answer``, ``spread_of_tags``, ``empty_answers`` and ``tick_agreement``.
    Whole rankings are checked by their ``consensus``, its spread over rankings and over workers
    (``spread_of_consensus``, ``spread_of_workers``), and ``consensus_at_the_top``.

    Parameters
    ----------
    fit
        A fit to any kind of answer.
    draws
        The number of replicated data sets.
    seed
        The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    PredictiveCheck
        Each statistic beside its replicates, whether all of them ``passed``, and what any failure suggests.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> votes = bc.DawidSkene(prior_strength=2).simulate(n_tasks=1000, n_workers=10).data
    >>> bc.check(bc.DawidSkene().fit(votes)).passed, bc.check(bc.OneCoin().fit(votes)).passed
    (True, False)
    """
    check_fit("check", fit, Fit)
    fit = fit.written_out()
    check_count("draws", draws, least=_LEAST_DRAWS)
    if isinstance(fit, RowFit):
        with showing(progress):
            return _of_rows(_sampled(fit, draws, seed), draws, generator(seed))
    votes, as_labels = as_voices(fit) if isinstance(fit, LabelFit) else as_questions(fit)
    if not (have_met := len(task_agreement(votes, votes.label_codes))) and isinstance(fit, LabelFit):
        raise DataError("no task has two votes, so there is no agreement to check; give some tasks to several workers.")

    with showing(progress):
        fit = _sampled(fit, draws, seed)
        found = _of_agreement(fit, votes, as_labels, draws, generator(seed)) if have_met else None
        return _of_ranking(fit, found, draws, generator(seed)) if isinstance(fit, RankFit) else cast(Any, found)


def _sampled(fit: Any, draws: int, seed: int | None) -> Any:
    """A mode fits too closely and shrinks its tasks' effects, so it fails even when right."""
    options = Options(method="posterior", draws=-(-draws // 2), tune=_TUNE, chains=2, seed=seed)
    return fit if fit.is_posterior else fit.model.estimate(fit.data, options)  # Its short chains need pass no checks.


def _of_rows(fit: RowFit, draws: int, rng: np.random.Generator) -> PredictiveCheck:
    with Progress("Replicating the answers"):
        rows = [fit.route.statistics(x) for x in chain([fit.data.codes["votes"]], fit.replicates(draws, rng))]
    if not rows[0]:
        raise DataError("no task has two answers that differ, so there is nothing to check; add more answers.")
    summary = _summary(pd.DataFrame(rows).dropna())
    problems = tuple(
        f"{fit.MISFITS[str(name)]} is {row['observed']:z.2g}, but the model expects {row['expected']:z.2g}."
        for name, row in summary[~summary["passed"]].iterrows()
    )
    return PredictiveCheck(summary, summary.iloc[:0, :4], summary.iloc[:0, :0], problems)


def _of_ranking(fit: RankFit, found: PredictiveCheck | None, draws: int, rng: np.random.Generator) -> PredictiveCheck:
    """Return any check of the agreement together with that of the ranking."""
    with Progress("Replicating the comparisons"):
        own = RankCheck(fit, draws, rng)
    if (summary := _summary(own.statistics())).empty and found is None:
        raise DataError("no items meet twice or in a triple, so there is nothing to check; add more comparisons.")
    failed = summary[~summary["passed"]]
    problems = tuple(own.problem(str(name), row["observed"], row["expected"]) for name, row in failed.iterrows())
    found = found or PredictiveCheck(summary[:0], summary.iloc[:0, :4], summary.iloc[:0, :0], ())
    summary, problems = pd.concat([found.summary, summary]), (*found.problems, *problems)
    return replace(found, summary=summary, problems=problems, matchups=own.matchups(), tastes=own.tastes())


def _of_agreement(
    fit: LabelFit | RankFit, votes: Votes, as_labels: Callable[[Codes], Codes], draws: int, rng: np.random.Generator
) -> PredictiveCheck:
    worker_pairs, rows, by_pair, by_bin = WorkerPairs(votes), [], [], []
    with Progress("Replicating the votes", 1 + draws) as counter:
        for labels in chain([votes.label_codes], map(as_labels, fit.replicates(draws, rng))):
            agreement = task_agreement(votes, labels)
            rows.append((agreement.mean(), agreement.std()))
            by_bin.append(np.bincount((agreement * _BINS + 1e-9).astype(int), minlength=_BINS + 1) / len(agreement))
            by_pair.append(worker_pairs.n_agreeing(labels))
            counter.advance()

    statistics = pd.DataFrame(rows, columns=["task_agreement", "task_agreement_sd"])
    counts = np.array(by_pair)
    n_disagreeing = _levelled(worker_pairs.n_shared - counts)
    z = _excess_agreement(n_disagreeing)
    if z.size:
        statistics = statistics.assign(pair_misfit=np.sqrt((z**2).mean(axis=1)), closest_pair=z.max(axis=1))
    if z.size and isinstance(fit, LabelFit):
        statistics["effective_workers"] = _effective_workers(
            fit.crowd._replace(votes=votes), worker_pairs, n_disagreeing
        )
    summary, pairs = _summary(statistics), _pair_table(votes, worker_pairs, counts, z[0])
    bins = pd.Index(np.arange(_BINS + 1) / _BINS, name="agreement")
    return PredictiveCheck(summary, _against_replicates(np.array(by_bin), bins), pairs, _problems(summary, pairs))


def _levelled(n_disagreeing: Floats) -> Floats:
    """Rescale the first row, the real one, toward the others, as far as its ordinary pairs and the leeway allow.

    A prior that is a little off scales every pair's disagreement alike, which says nothing of their dependence.
    """
    totals = n_disagreeing[:, np.abs(_excess_agreement(n_disagreeing)[0]) < _ORDINARY_Z].sum(axis=1) + 1
    level = np.clip(totals[0] / totals[1:].mean(), 1 - _LEEWAY, 1 + _LEEWAY)
    return np.vstack([n_disagreeing[0] / level, n_disagreeing[1:]])


def _excess_agreement(n_disagreeing: Floats) -> Floats:
    """Return z-scores by row and pair. The real votes are one row among the rest, so that all are treated alike.

    A fit takes workers who copy for experts, and expects them to differ seldom. Roots tell seldom from never.
    """
    roots = np.sqrt(n_disagreeing)
    return (roots.mean(axis=0) - roots) / np.sqrt(roots.var(axis=0) + _LEAST_VARIANCE)


def _effective_workers(crowd: FittedCrowd, pairs: WorkerPairs, n_disagreeing: Floats) -> list[float]:
    """Return for each row of counts how many independent workers a task's votes are worth.

    Two workers are as correlated as the share of their disagreements that fails to happen. Unlike the correlation of
    being right, that still shows when a fit has taken some copies' answers for the truth.
    """
    agreement = np.einsum("pck,pck,c->p", crowd.confusion[pairs.first], crowd.confusion[pairs.second], crowd.prevalence)
    missing = pairs.n_shared - (n_disagreeing + _SPECK * pairs.n_shared) / (1 - agreement + _SPECK)
    return [worth(crowd.votes, correlation) for correlation in missing.sum(axis=1) / pairs.n_shared.sum()]


def _against_replicates(values: Floats, index: pd.Index) -> pd.DataFrame:
    """Return the first row of values, the real one, beside the mean and the range of the others."""
    low, high = interval(values[1:], _CI_PROB)
    return pd.DataFrame({"observed": values[0], "expected": values[1:].mean(axis=0), "low": low, "high": high}, index)


def _summary(statistics: pd.DataFrame) -> pd.DataFrame:
    values = statistics.to_numpy()
    table = _against_replicates(values, statistics.columns.rename("statistic"))
    z = (table["observed"] - table["expected"]) / (values[1:].std(axis=0) + 1e-9)
    smaller_tail = np.minimum((values <= values[0]).mean(axis=0), (values >= values[0]).mean(axis=0))
    passed = z.where(z.index.isin(_ONE_SIDED), z.abs()) <= _MOST_Z
    is_near = (table["observed"] - table["expected"]).abs() <= _LEEWAY * (1 - table["expected"])
    passed |= (z.index == "task_agreement") & is_near
    return table.assign(z=z, p_value=np.minimum(2 * smaller_tail, 1), passed=passed)


def _pair_table(votes: Votes, pairs: WorkerPairs, counts: Floats, z: Floats) -> pd.DataFrame:
    index = pd.MultiIndex.from_arrays([votes.workers[pairs.first], votes.workers[pairs.second].rename("other")])
    shares = {"observed": counts[0] / pairs.n_shared, "expected": counts[1:].mean(axis=0) / pairs.n_shared}
    table = pd.DataFrame({"n_shared": pairs.n_shared, **shares, "z": z}, index)
    return table.sort_values("z", ascending=False, kind="stable")


def _problems(summary: pd.DataFrame, pairs: pd.DataFrame) -> tuple[str, ...]:
    problems = []
    for name, row in summary[~summary["passed"]].iterrows():
        observed, expected = row["observed"], row["expected"]
        if name == "task_agreement":
            problems.append(
                f"Votes on a task agree {observed:.0%} of the time, but the model expects {expected:.0%}. "
                "Its prior may not suit this crowd; try other priors, or use compare to find a better model."
            )
        elif name == "task_agreement_sd":
            problems.append(
                f"Tasks differ {'more' if observed > expected else 'less'} in how much they divide the workers than "
                "the model expects. Use compare to find a model that suits them."
            )
        elif name == "effective_workers":
            problems.append(
                f"A task's votes are worth {observed:.1f} independent workers, but the model expects {expected:.1f}. "
                + ("Workers err together, so its probabilities are overconfident." * (observed < expected))
            )
        elif name == "pair_misfit":
            problems.append("Pairs of workers do not agree as the model expects; see the table of pairs.")
        else:
            (first, second), top = pairs.index[0], pairs.iloc[0]
            problems.append(
                f"Workers {show(first)} and {show(second)} agree {top['observed']:.0%} of the time, but the model "
                f"expects {top['expected']:.0%}. They may copy each other or read the instructions alike, "
                "or others who do may have passed for experts."
            )
    return tuple(problems)
