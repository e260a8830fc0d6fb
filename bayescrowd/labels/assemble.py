"""Turning a driver's output into a checked fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.inference.diagnostics import check_estimate, check_posterior
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate, Steps
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import ConvergenceWarning, warn
from bayescrowd.support.progress import Progress

if TYPE_CHECKING:
    from bayescrowd.labels.model import LabelModel


def point_fit(
    model: LabelModel,
    votes: Votes,
    steps: Steps,
    estimate: Estimate,
    method: str,
    max_iter: int,
    notices: tuple[str, ...],
) -> LabelFit:
    """Return an optimiser's result as a fit, with its checks."""
    probabilities = steps.e_step(estimate.params).probabilities
    return LabelFit(
        model=model,
        data=votes,
        method=method,
        probabilities=class_probabilities(probabilities, votes),
        tree=trees.point_tree(steps.reported(estimate.params, probabilities), model._dims, votes),
        log_density=estimate.objective[-1],
        diagnostics=check_estimate(estimate, method, max_iter, steps.runaway(estimate.params)),
        notices=notices,
    )


def posterior_fit(
    model: LabelModel,
    votes: Votes,
    record: Record,
    method: str,
    notices: tuple[str, ...] = (),
    *,
    progress: bool,
    extra: xr.Dataset | None = None,
    expected: Floats | None = None,
) -> LabelFit:
    """Return a sampler's record as a fit, with its checks.

    For draws that did not start from the votes, ``expected`` holds the class probabilities of a fit that did.
    """
    tree = trees.posterior_tree(record, model._dims, votes, extra)
    by_chain = record.chain_probabilities
    with Progress("Checking convergence", shown=progress):
        diagnostics = check_posterior(
            whole_draws(record, tree), by_chain, record.sampler_stats.get("diverging"), expected
        )
    return LabelFit(
        model=model,
        data=votes,
        method=method,
        probabilities=class_probabilities(by_chain.mean(axis=0), votes),
        tree=tree,
        log_density=float(record.log_density.mean()),
        diagnostics=diagnostics,
        notices=(*notices, *thinning_notices(record)),
    )


def whole_draws(record: Record, tree: xr.DataTree) -> dict[str, Floats]:
    """Return the draws to judge the chains by. Thinned ones are too few; the log density speaks for them."""
    whole = {str(name): array.to_numpy() for name, array in tree["posterior"].to_dataset().items()}
    return {"the log density": record.log_density, **whole}


def thinning_notices(record: Record) -> list[str]:
    return [
        f"To stay within memory_budget_mb, {name} keeps one draw in {trace.stride}, in the tree's group "
        f"'{trees.THINNED}{name}'. Its mean and sd over all draws are in '{trees.SUMMARY}'."
        for name, trace in record.traces.items()
        if trace.stride > 1
    ]


def class_probabilities(values: Floats, votes: Votes) -> xr.DataArray:
    """Return an array of shape (n_tasks, n_classes) as a fit holds it."""
    return trees.labelled(values, ("task", "label"), votes).rename("probabilities")


def reviewed(fit: LabelFit, requested: LabelModel) -> LabelFit:
    """Warn of a fit's problems, add the model's caveats to its notices, and record the model that was asked for."""
    if fit.diagnostics.problems:
        warn(" ".join(fit.diagnostics.problems), ConvergenceWarning)
    return replace(fit, notices=(*fit.notices, *fit.model._caveats(fit)), _requested=requested)
