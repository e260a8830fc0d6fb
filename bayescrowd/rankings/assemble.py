"""Turning a driver's output into a checked ranking."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.inference.diagnostics import check_estimate, check_ranking
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Estimate
from bayescrowd.labels.assemble import thinning_notices, whole_draws
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import ConvergenceWarning, DataWarning, listing, warn
from bayescrowd.support.progress import Progress

if TYPE_CHECKING:
    from bayescrowd.rankings.design import Design
    from bayescrowd.rankings.fast.steps import PairSteps
    from bayescrowd.rankings.model import RankModel

_MOST_GROUPS = 8


def point_fit(model: RankModel, steps: PairSteps, estimate: Estimate, method: str, max_iter: int) -> RankFit:
    """Return an optimiser's result as a fit, with a warning if it did not converge."""
    fit = RankFit(
        model=model,
        data=steps.design.pairs,
        method=method,
        tree=trees.point_tree(estimate.params | steps.derived(estimate.params), model._dims, steps.design),
        log_density=estimate.objective[-1],
        diagnostics=check_estimate(estimate, method, max_iter, steps.runaway(estimate.params)),
    )
    return _reviewed(fit, steps.design)


def posterior_fit(
    model: RankModel, steps: PairSteps, record: Record, method: str, *, progress: bool, extra: xr.Dataset | None = None
) -> RankFit:
    """Return a sampler's record as a fit, with a warning if it fails a check."""
    tree = trees.posterior_tree(record, model._dims, steps.design, extra)
    with Progress("Checking convergence", shown=progress):
        scores, diverging = record.traces["score"].values, record.sampler_stats.get("diverging")
        diagnostics = check_ranking(whole_draws(record, tree), scores, diverging)
    scalars = [name for name in record.traces if not model._dims[name]]
    means = {name: trees.posterior_mean(tree, name).to_numpy() for name in scalars}
    fit = RankFit(
        model=model,
        data=steps.design.pairs,
        method=method,
        tree=tree,
        log_density=float(record.log_density.mean()),
        diagnostics=diagnostics,
        notices=(*thinning_notices(record), *steps.at_the_ceiling(means)),
    )
    return _reviewed(fit, steps.design)


def _reviewed(fit: RankFit, design: Design) -> RankFit:
    """Warn of a fit's problems, and add what a reader should know of how the comparisons were used."""
    notices = [*fit.notices, *design.tie_notices()]
    if fit.model.position_effect and not fit.data.sided:
        notices.append("The sides are unknown, so no position effect was fitted.")
    if confounded := design.confounded():
        notices.append(
            f"The votes cannot tell {' or '.join(confounded)} from the items' scores, so how the two share the "
            "credit is arbitrary or up to the prior. Leave it out, or let it vary between meetings of the same items."
        )
        warn(notices[-1], DataWarning)
    if (n_groups := int(design.groups.max()) + 1) > 1:
        shown = range(min(n_groups, _MOST_GROUPS))
        members = "; ".join(f"group {n + 1}: {listing(fit.data.items[design.groups == n])}" for n in shown)
        notices.append(
            f"The items fall into {n_groups:,} groups that were never compared with each other ({members}"
            f"{'; and more' if n_groups > len(shown) else ''}). The ranking's column 'group' marks them. The order "
            "within a group rests on the votes, but ranks across groups only on the prior; compare items across them."
        )
        warn(notices[-1], DataWarning)
    if fit.diagnostics.problems:
        warn(" ".join(fit.diagnostics.problems), ConvergenceWarning)
    return replace(fit, notices=tuple(notices))
