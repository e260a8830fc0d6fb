"""Turning a driver's output into a checked fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayescrowd.arrays import Floats
from bayescrowd.data.votes import Votes
from bayescrowd.errors import ConvergenceWarning, DataWarning, plural, warn
from bayescrowd.inference.diagnostics import check_estimate, check_posterior
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate, Steps
from bayescrowd.progress import Progress
from bayescrowd.results import tree as trees
from bayescrowd.results.label_fit import LabelFit

if TYPE_CHECKING:
    from bayescrowd.models.base import LabelModel


def point_fit(
    model: LabelModel,
    votes: Votes,
    steps: Steps,
    estimate: Estimate,
    method: str,
    max_iter: int,
    notices: tuple[str, ...],
) -> LabelFit:
    """Return an optimiser's result as a fit, with a warning if it did not converge."""
    params = estimate.params
    fit = LabelFit(
        model=model,
        data=votes,
        method=method,
        probabilities=class_probabilities(steps.e_step(params).probabilities, votes),
        tree=trees.point_tree(params | steps.derived(params), model._dims, votes),
        log_density=estimate.objective[-1],
        diagnostics=check_estimate(estimate, method, max_iter),
        notices=notices,
    )
    return _reviewed(fit)


def posterior_fit(
    model: LabelModel,
    votes: Votes,
    record: Record,
    method: str,
    notices: tuple[str, ...] = (),
    *,
    progress: bool,
    extra: xr.Dataset | None = None,
) -> LabelFit:
    """Return a sampler's record as a fit, with a warning if it fails a check."""
    tree = trees.posterior_tree(record, model._dims, votes, extra)
    by_chain = record.chain_probabilities
    # Thinned draws are too few to judge the chains by; the log density speaks for those variables.
    whole = {str(name): array.to_numpy() for name, array in tree["posterior"].to_dataset().items()}
    with Progress("Checking convergence", shown=progress):
        diagnostics = check_posterior(
            {"the log density": record.log_density, **whole}, by_chain, record.sampler_stats.get("diverging")
        )
    thinned = [
        f"To stay within memory_budget_mb, {name} keeps one draw in {trace.stride}, in the tree's group "
        f"'{trees.THINNED}{name}'. Its mean and sd over all draws are in '{trees.SUMMARY}'."
        for name, trace in record.traces.items()
        if trace.stride > 1
    ]
    fit = LabelFit(
        model=model,
        data=votes,
        method=method,
        probabilities=class_probabilities(by_chain.mean(axis=0), votes),
        tree=tree,
        log_density=float(record.log_density.mean()),
        diagnostics=diagnostics,
        notices=(*notices, *thinned),
    )
    return _reviewed(fit)


def class_probabilities(values: Floats, votes: Votes) -> xr.DataArray:
    """Return an array of shape (n_tasks, n_classes) as a fit holds it."""
    return trees.labelled(values, ("task", "label"), votes).rename("probabilities")


def _reviewed(fit: LabelFit) -> LabelFit:
    """Warn of a fit's problems, and add a notice if its votes can say nothing about the workers."""
    if fit.diagnostics.problems:
        warn(" ".join(fit.diagnostics.problems), ConvergenceWarning)
    votes = fit.data.by_task
    first, last = votes.offsets[:-1], votes.offsets[1:] - 1
    if fit.data.is_gold.any() or np.any(votes.worker[first] != votes.worker[last]):
        return fit
    notice = "No task has votes from two workers, so accuracies and probabilities rest on the prior."
    winners = fit.probabilities.to_numpy().argmax(axis=1)
    if n_overruled := int(((winners < votes.label[first]) | (winners > votes.label[last])).sum()):
        notice += (
            f" It overrules the only worker on {plural(n_overruled, 'task')}. Use majority vote (mv) to keep the "
            "votes as they are, or give some tasks to several workers."
        )
        warn(notice, DataWarning)
    return replace(fit, notices=(*fit.notices, notice))
