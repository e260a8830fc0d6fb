"""From a route to a fit with its checks, by an optimiser, by a sampler, or from a user's own draws."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.core.fit import Fit
from bayescrowd.core.options import Options
from bayescrowd.core.route import Notices, Route
from bayescrowd.inference.diagnostics import check_approximation, check_estimate
from bayescrowd.inference.graph import Function, by_name, log_densities
from bayescrowd.inference.record import Record
from bayescrowd.support.arrays import Dims, Floats
from bayescrowd.support.compat import trace_group
from bayescrowd.support.errors import DataError, listing
from bayescrowd.support.progress import Progress


def point_fit(route: Route, searcher: Route, options: Options, warm: Floats | None) -> Fit:
    """Return the mode that ``searcher`` finds, which is the route itself or the graph's."""
    _, estimate, notices = searcher.best_climb(partial(searcher.climb, options=options), warm)
    probabilities = searcher.e_step(estimate.params).probabilities
    variables = searcher.reported(estimate.params, probabilities)
    return route.model.KIND.fit.assemble(
        probabilities,
        model=route.model,
        data=route.data,
        method=searcher.method,
        tree=trees.point_tree(variables, searcher.dims, searcher.coords, route.data),
        log_density=estimate.objective[-1],
        diagnostics=check_estimate(estimate, searcher.method, options.max_iter, route.runaway(variables)),
        notices=notices,
    )


def posterior_fit(route: Route, record: Record, method: str, notices: Notices, extra: xr.Dataset | None = None) -> Fit:
    """Return a sampler's record as a fit. Thinned draws are too few to check; the log density speaks for them."""
    tree, expected = trees.posterior_tree(record, route, extra), None
    with Progress("Checking convergence"):
        if method == "trace":
            mode = route.best_climb(route.climb)[1].params
            expected = route.conclusion(route.reported(mode, expected := route.e_step(mode).probabilities), expected)
        whole = {str(name): array.to_numpy() for name, array in tree["posterior"].to_dataset().items()}
        if method == "approximate":
            diagnostics = check_approximation(whole)
        else:
            diagnostics = route.diagnose(record, {"the log density": record.log_density, **whole}, expected)
    of_thinning = [
        f"To stay within memory_budget_mb, {name} keeps one draw in {trace.stride}, in the tree's group "
        f"'{trees.THINNED}{name}'. Its mean and sd over all draws are in '{trees.SUMMARY}'."
        for name, trace in record.traces.items()
        if trace.stride > 1
    ]
    return route.model.KIND.fit.assemble(
        record.chain_probabilities.mean(axis=0),
        model=route.model,
        data=route.data,
        method=method,
        tree=tree,
        log_density=float(record.log_density.mean()),
        diagnostics=diagnostics,
        notices=(*notices, *of_thinning),
    )


def trace_fit(route: Route, trace: Any, graph: Any, requested: Any) -> Fit:
    """Return PyMC's draws as a fit. It records the ``requested`` model only if their ``graph`` proves to be its own."""
    posterior = trace if isinstance(trace, xr.Dataset) else trace_group(trace, "posterior")
    if posterior is None or not set(trees.SAMPLE_DIMS) <= set(posterior.dims):
        raise DataError("the trace has no posterior with chains and draws; pass what pm.sample returned.")
    if graph is not None and not route.holds(graph):
        data = "votes or other gold" if route.unit == "task" else "comparisons"
        raise DataError(f"the graph holds other {data}; pass the data that it was built from.")
    posterior, example, log_density = _aligned(posterior, route.coords), route.m_step(route.start()), None
    if graph is not None:
        posterior, log_density = _evaluated(graph, posterior, {name: route.dims[name] for name in example})
    for name, value in example.items():
        posterior[name] = _checked(posterior, name, route.dims[name], value.shape)

    # The draws are in memory already, so no budget applies.
    record = Record(route, example, posterior.sizes["chain"], posterior.sizes["draw"], budget_mb=1e12)
    # PyMC ends the names of unconstrained copies with two underscores.
    others = [name for name in posterior if name not in record.traces and not str(name).endswith("__")]
    first = next(trees.each_draw(posterior[list(example)]))
    is_own = log_density is not None and np.isclose(log_density[0, 0], route.log_density(first, route.e_step(first)))
    record.relabel = bool(not others and (is_own or graph is None))
    record.fill(trees.each_draw(posterior[list(example)]))
    if log_density is not None:
        record.log_density = log_density
    for statistic, array in (trace_group(trace, "sample_stats") or xr.Dataset()).items():
        if statistic != "lp" and array.shape == record.log_density.shape and array.dtype.kind in "iufb":
            record.sampler_stats[str(statistic)] = array.to_numpy()
    fit = posterior_fit(route, record, "trace", (), posterior[others].drop_attrs())
    return replace(fit, requested=requested if is_own else None)


def _aligned(posterior: xr.Dataset, coords: dict[str, pd.Index]) -> xr.Dataset:
    """Return draws with the data's exact ids in the data's order, and with chains and draws counted from 0."""
    if "label" not in posterior.dims:  # A fit's own draws.
        posterior = posterior.drop_vars("label", errors="ignore")
    for dim, index in coords.items():
        if dim not in posterior.dims:
            continue
        found = pd.Index(posterior[dim].to_numpy(), tupleize_cols=False)
        positions = ids.locate(pd.Index(ids.as_coordinate(index)), found)
        if len(found) != len(index) or (positions < 0).any():
            raise DataError(
                f"the trace's {dim} ids ({listing(found, 4)}) are not those of the votes ({listing(index, 4)}); "
                "pass the votes that the graph was built from."
            )
        posterior = posterior.isel({dim: positions}).assign_coords({dim: trees.coordinate(index)})
    counted = {dim: np.arange(posterior.sizes[dim]) for dim in trees.SAMPLE_DIMS}
    return posterior.transpose(*trees.SAMPLE_DIMS, ...).assign_coords(counted)


def _checked(posterior: xr.Dataset, name: str, dims: tuple[str, ...], shape: tuple[int, ...]) -> xr.DataArray:
    if name not in posterior:
        raise DataError(f"the trace has no variable {name!r}; keep it when sampling, or pass graph=.")
    draws = posterior[name].astype(float, copy=False)
    if set(draws.dims[2:]) == set(dims):
        draws = draws.transpose(*trees.SAMPLE_DIMS, *dims)
    if draws.shape[2:] != shape:
        raise DataError(
            f"{name!r} has shape {draws.shape[2:]} in the trace, but these votes need {shape}; "
            "pass the votes that the graph was built from."
        )
    if not np.isfinite(draws).all():
        raise DataError(f"{name!r} has values in the trace that are not finite; check its prior and sample again.")
    return draws


def _evaluated(graph: Any, posterior: xr.Dataset, needed: Dims) -> tuple[xr.Dataset, Floats]:
    """Return the draws with any needed variable that they lack, and the graph's log density at each."""
    free = by_name(graph.free_RVs)
    if absent := [name for name in free if name not in posterior]:
        raise DataError(f"the trace lacks the graph's {listing(absent)}; sample without var_names, or omit graph=.")
    missing = {name: graph[name] for name in needed if name not in posterior and name in graph.named_vars}
    shape, rows = (posterior.sizes["chain"], posterior.sizes["draw"]), []
    with Progress("Evaluating the graph", shape[0] * shape[1]) as counter:
        evaluate = Function(missing | {"": sum(log_densities(graph).values())}, free)
        for draw in trees.each_draw(posterior[list(free)]):
            rows.append(evaluate(draw))
            counter.advance()
    columns = {name: np.reshape([row[name] for row in rows], (*shape, *value.shape)) for name, value in rows[0].items()}
    added = {name: ((*trees.SAMPLE_DIMS, *needed[name]), columns[name]) for name in missing}
    return posterior.assign(added), columns[""]
