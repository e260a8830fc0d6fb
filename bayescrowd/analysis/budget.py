"""How many votes per task to buy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from bayescrowd.analysis.arguments import check_fit
from bayescrowd.analysis.overlap import CHANCE_NOTICE, beats_chance
from bayescrowd.core import facts
from bayescrowd.core.data import Viewable
from bayescrowd.core.fit import interval, ranged
from bayescrowd.labels.camps import Camps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.support.arrays import Codes, Floats, generator, logs, most_probable
from bayescrowd.support.errors import DataError, check_count, check_positive, check_share, plural
from bayescrowd.support.progress import Progress, showing

_ROUNDING = 1 + 1e-9  # 3 votes at 0.1 must fit a budget of 0.3.
_TIED = 1e-9  # Probabilities this close may count as equal.
_TASKS = 5000
_DRAWS, _REPEATS = 100, 20  # Simulations for a posterior, and for a point estimate.
# Of the Gamma with mean 1 that scales any discount in each run, since the votes say little of it.
_MOST_NUMBERS, _LEAST_DRAWS = 200_000_000, 20  # Each run builds every worker's confusion matrix.
_DISCOUNT_SHAPE = 2.0
_ALL_VOTES = 15  # Simulated on each task, whatever the plan, since shared errors depend on how the votes split.


class Choice(NamedTuple):
    """One row of a `BudgetPlan`: the votes per task, their total cost, and the expected accuracy with its interval."""

    votes_per_task: int
    cost: float
    accuracy: float
    accuracy_low: float
    accuracy_high: float

    def describe(self) -> str:
        """Return the choice in words."""
        ends = "" if np.isnan(self.accuracy_low) else f" ({self.accuracy_low:.1%} to {self.accuracy_high:.1%})"
        return (
            f"{plural(self.votes_per_task, 'vote')} per task: {self.accuracy:.1%} accuracy{ends}, at a cost of "
            f"{self.cost:,.2f}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class BudgetPlan(Viewable):
    """The forecast that `plan_budget` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        For each number of ``votes_per_task``, it has the ``cost`` of all the tasks and the ``accuracy`` with its
        interval.
    n_tasks : int
        The number of tasks that the costs are for.
    notices : tuple of str
        The reasons why the forecast may be off.
    """

    table: pd.DataFrame
    n_tasks: int
    notices: tuple[str, ...]

    def for_budget(self, budget: float) -> Choice:
        """Return the most accurate choice that costs at most ``budget``.

        Parameters
        ----------
        budget
            The most that you will pay for all the tasks.

        Returns
        -------
        Choice
            A named tuple of ``votes_per_task``, ``cost``, ``accuracy``, ``accuracy_low`` and ``accuracy_high``.
        """
        check_positive("budget", budget)
        affordable = self.table[self.table["cost"] <= budget * _ROUNDING]
        if affordable.empty:
            raise DataError(
                f"a budget of {budget:,g} does not pay for one vote on each of {plural(self.n_tasks, 'task')}, which "
                f"costs {self.table['cost'].iloc[0]:,g}; raise it, or plan for fewer tasks."
            )
        return self._choice(affordable["accuracy"].idxmax())

    def for_accuracy(self, accuracy: float) -> Choice:
        """Return the cheapest choice whose expected accuracy is at least ``accuracy``.

        Parameters
        ----------
        accuracy
            The share of labels that should be right, between 0 and 1.

        Returns
        -------
        Choice
            A named tuple of ``votes_per_task``, ``cost``, ``accuracy``, ``accuracy_low`` and ``accuracy_high``.
        """
        check_share("accuracy", accuracy)
        enough = self.table[self.table["accuracy"] >= accuracy]
        if enough.empty:
            raise DataError(
                f"with up to {plural(len(self.table), 'vote')} per task, this crowd is not expected to reach "
                f"{accuracy:.1%}, but only {self.table['accuracy'].max():.1%}; raise max_votes (--max-votes), aim "
                "lower, or find better workers or clearer instructions."
                + "".join(f" {notice}" for notice in self.notices)
            )
        return self._choice(enough.index[0])

    def _choice(self, votes_per_task: object) -> Choice:
        row = self.table.reset_index()[self.table.index == votes_per_task].iloc[0]
        return Choice(int(row.iloc[0]), *map(float, row.iloc[1:]))

    def __repr__(self) -> str:
        table = self.table.dropna(axis=1).to_string(float_format="{:.3f}".format, formatters={"cost": "{:,.2f}".format})
        return "\n".join([f"<Budget plan for {plural(self.n_tasks, 'task')}>", table, *self.notices])


def plan_budget(
    fit: LabelFit,
    cost_per_vote: float = 1.0,
    *,
    n_tasks: int | None = None,
    max_votes: int = 15,
    ci_prob: float = 0.9,
    seed: int | None = 0,
    progress: bool = True,
) -> BudgetPlan:
    """Return the accuracy to expect, and the cost, if new tasks like these get 1, 2, 3... votes from this crowd.

    The forecast is as sure of itself as the fit is. Intervals need a posterior or shared errors, as the default has.

    Parameters
    ----------
    fit
        A fit to labels, such as those of a pilot study.
    cost_per_vote
        The price of one vote, in any currency.
    n_tasks
        The number of tasks to pay for. By default it is as many as the fit has.
    max_votes
        The largest number of votes per task to consider.
    ci_prob
        The probability inside each equal-tailed interval.
    seed
        The seed of the random draws. The same seed gives the same result, and ``None`` gives a new one each time.
    progress
        Whether long work reports its progress on standard error.

    Returns
    -------
    BudgetPlan
        The forecast as a table, with methods that choose a row for a budget or for a target accuracy.

    Examples
    --------
    >>> import bayescrowd as bc
    >>> votes = bc.OneCoin(prior_accuracy=0.8, prior_strength=1000).simulate(n_classes=2).data
    >>> bc.plan_budget(bc.OneCoin().fit(votes), cost_per_vote=0.05).for_accuracy(0.93)[:2]
    (5, 125.0)
    """
    check_fit("plan_budget", fit)
    fit = fit.written_out()
    check_positive("cost_per_vote", cost_per_vote)
    n_tasks = fit.data.n_tasks if n_tasks is None else n_tasks
    check_count("n_tasks", n_tasks)
    check_count("max_votes", max_votes)
    check_share("ci_prob", ci_prob)
    if find_rules(fit.data).any():
        raise DataError(
            "many votes come from sources that each give one label or abstain, and those cannot show what hired "
            "workers would add; to plan a budget, fit the votes of workers who answer every task that they are given."
        )
    with showing(progress):
        draws = _forecast(fit, max_votes, generator(seed))
    # Another vote cannot hurt, so any dip is the simulation's noise.
    accuracy, low, high = np.maximum.accumulate([draws.mean(axis=0), *interval(draws, ci_prob)], axis=1)
    votes_per_task = pd.RangeIndex(1, max_votes + 1, name="votes_per_task")
    columns = {"cost": votes_per_task * n_tasks * float(cost_per_vote), **ranged("accuracy", accuracy, low, high)}
    return BudgetPlan(pd.DataFrame(columns, votes_per_task), n_tasks, _notices(fit, max_votes))


def _notices(fit: LabelFit, max_votes: int) -> tuple[str, ...]:
    notices = []
    if fit.data.n_classes > 1 and not beats_chance(fit.data):
        notices.append(CHANCE_NOTICE)
    if fit.model.shared_errors:
        notices += Camps.of(fit.data, fit.perceived()).notices
    else:
        notices.append(
            "This model leaves out the errors that all workers share, so on real crowds its forecast is too high. "
            "Use the default model (auto), or shared_errors=True."
        )
    if max_votes > fit.data.n_workers and not fit.data.is_anonymous.any():
        notices.append(f"Going past {plural(fit.data.n_workers, 'vote')} per task requires more workers like these.")
    if fit.model.features:
        notices.append("The forecast is for labels from the votes alone, which the features may improve.")
    if not fit.converged:
        notices.append("The fit did not converge.")
    return tuple(notices)


def _forecast(fit: LabelFit, max_votes: int, rng: np.random.Generator) -> Floats:
    """Return the accuracy on simulated new tasks, by draw and number of votes. Without intervals there is one draw."""
    affordable = max(_MOST_NUMBERS // (fit.data.n_workers * fit.data.n_classes**2), _LEAST_DRAWS)
    explained, n_runs, runs = fit.explained, min(_DRAWS if fit.has_intervals else _REPEATS, affordable), []
    workers = fit.crowd.hire((_TASKS, max(max_votes, _ALL_VOTES * fit.model.shared_errors)), rng)
    dims, labeller = explained.route.dims, _Labeller(fit)
    design = _like(fit.data, workers)
    route = explained.route.with_whole_votes().for_votes(design)  # A worker drawn twice stands for two like them.
    scales = iter(gammaincinv(_DISCOUNT_SHAPE, (rng.permutation(n_runs) + 0.5) / n_runs) / _DISCOUNT_SHAPE)
    with Progress("Simulating the crowd", n_runs) as counter:
        for params in explained.plausible(n_runs, rng):
            # Each new task is as hard as an old one, picked at random.
            like = {"task": rng.integers(fit.data.n_tasks, size=_TASKS)}
            like["vote"] = rng.integers(fit.data.n_votes, size=workers.size)
            for name, axes in dims.items():
                for dim in like.keys() & axes:
                    params[name] = params[name].take(like[dim], axis=axes.index(dim))
            classes, labels = route.draw_votes(params, rng)
            truth = route.draw_truth(params, classes, labels, rng, next(scales))
            runs.append(labeller.accuracies(truth, workers[:, :max_votes], labels.reshape(workers.shape)))
            counter.advance()
    return np.array(runs) if fit.has_intervals else np.mean(runs, axis=0, keepdims=True)


def _like(votes: Votes, workers: Codes) -> Votes:
    """Return new tasks for these workers, of which as much is known as of the old ones."""
    design = Votes.unlabelled(workers, votes.workers, votes.classes, votes.ordered)
    if votes.task_table is not None:
        rows = facts.rows_for(votes.task_table, votes.tasks).sample(len(workers), replace=True, random_state=0)
        design = replace(design, task_table=rows.set_axis(design.tasks))
    return replace(design, worker_table=votes.worker_table)


class _Labeller:
    """Labels tasks by a fit's scoring rule and its mean shared errors."""

    def __init__(self, fit: LabelFit) -> None:
        self._start, by_class = fit.model.scoring_rule(fit)
        self._by_label, self._errors = by_class.swapaxes(1, 2).copy(), fit.error_draws().mean(axis=0)
        # The perceived class that leads decides the label alone, unless a rival comes within its margin.
        ranked, self._label = np.sort(self._errors), self._errors.argmax(axis=1)
        lead = ranked[:, -1] - ranked[:, :-1].max(axis=1, initial=0)
        self._margin = -logs((lead - _TIED).clip(0) / self._errors.sum(axis=0).max())

    def accuracies(self, truth: Codes, workers: Codes, labels: Codes) -> Floats:
        """Return the share of tasks labelled right after each vote."""
        scores, tasks, accuracies = np.tile(self._start, (len(truth), 1)), np.arange(len(truth)), []
        for worker, label in zip(workers.T, labels.T, strict=False):
            scores += self._by_label[worker, label]
            top = scores[tasks, leader := scores.argmax(axis=1)]
            is_close = np.count_nonzero(scores >= (top - self._margin[leader])[:, None], axis=1) > 1
            winners = most_probable(np.exp(scores[is_close] - top[is_close, None]) @ self._errors)
            right = (self._label[leader] == truth).astype(float)
            right[is_close] = winners[np.arange(len(winners)), truth[is_close]] / winners.sum(axis=1)
            accuracies.append(right.mean())
        return np.array(accuracies)
