"""A user's own PyMC draws, checked and put in the order of the votes."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core.tree import SAMPLE_DIMS, Dims, Named, coordinate, dimensions, each_draw
from bayescrowd.inference.density import compile_function, without_c_compiler
from bayescrowd.inference.record import Record
from bayescrowd.inference.steps import Steps
from bayescrowd.support.arrays import Params
from bayescrowd.support.compat import import_pymc, trace_group
from bayescrowd.support.errors import DataError, listing
from bayescrowd.support.progress import Progress


def read_trace(
    trace: Any, data: Named, steps: Steps, example: Params, dims: Dims, graph: Any, *, progress: bool
) -> tuple[Record, xr.Dataset]:
    """Return a record of the model's variables in a trace, and the trace's other variables."""
    posterior = trace if isinstance(trace, xr.Dataset) else trace_group(trace, "posterior")
    if posterior is None or not set(SAMPLE_DIMS) <= set(posterior.dims):
        raise DataError("the trace has no posterior with chains and draws; pass what pm.sample returned.")
    posterior = _aligned(posterior, data)

    log_density = None
    if graph is not None:
        posterior, log_density = _evaluate(graph, posterior, {name: dims[name] for name in example}, progress)
    for name, value in example.items():
        if name not in posterior:
            raise DataError(f"the trace has no variable {name!r}; keep it when sampling, or pass graph=.")
        posterior[name] = posterior[name].astype(float, copy=False)
        if set(posterior[name].dims[2:]) == set(dims[name]):
            posterior[name] = posterior[name].transpose(*SAMPLE_DIMS, *dims[name])
        if posterior[name].shape[2:] != value.shape:
            raise DataError(
                f"{name!r} has shape {posterior[name].shape[2:]} in the trace, but these votes need {value.shape}; "
                "pass the votes that the graph was built from."
            )
        if not np.isfinite(posterior[name]).all():
            raise DataError(f"{name!r} has values in the trace that are not finite; check its prior and sample again.")

    # The draws are in memory already, so no budget applies.
    record = Record(steps, example, posterior.sizes["chain"], posterior.sizes["draw"], budget_mb=1e12)
    # PyMC ends the names of unconstrained copies with two underscores.
    others = [name for name in posterior if name not in record.traces and not str(name).endswith("__")]
    first = next(each_draw(posterior[list(example)]))
    own_priors = log_density is None or np.isclose(log_density[0, 0], steps.log_density(first, steps.e_step(first)))
    record.relabel = bool(own_priors and not others)
    record.fill(each_draw(posterior[list(example)]), progress=progress)
    if log_density is not None:
        record.log_density = log_density
    stats = trace_group(trace, "sample_stats")
    for statistic, array in ({} if stats is None else stats).items():
        if statistic != "lp" and array.shape == record.log_density.shape and array.dtype.kind in "iufb":
            record.sampler_stats[str(statistic)] = array.to_numpy()
    return record, posterior[others].drop_attrs()


def _aligned(posterior: xr.Dataset, data: Named) -> xr.Dataset:
    """Return draws with the votes' exact ids in the votes' order, and with chains and draws counted from 0."""
    for dim, index in dimensions(data).items():
        if dim not in posterior.dims:
            continue
        found = pd.Index(posterior[dim].to_numpy(), tupleize_cols=False)
        positions = ids.locate(pd.Index(ids.as_coordinate(index)), found)
        if len(found) != len(index) or (positions < 0).any():
            raise DataError(
                f"the trace's {dim} ids ({listing(found, 4)}) are not those of the votes ({listing(index, 4)}); "
                "pass the votes that the graph was built from."
            )
        posterior = posterior.isel({dim: positions}).assign_coords({dim: coordinate(index)})
    counted = {dim: np.arange(posterior.sizes[dim]) for dim in SAMPLE_DIMS}
    return posterior.transpose(*SAMPLE_DIMS, ...).assign_coords(counted)


def _evaluate(graph: Any, posterior: xr.Dataset, needed: Dims, progress: bool) -> tuple[xr.Dataset, np.ndarray]:
    """Return the draws with any needed variable that they lack, and the graph's log density at each."""
    import_pymc()
    from pymc.model.transform.conditioning import remove_value_transforms

    free = [variable.name for variable in graph.free_RVs]
    if absent := [name for name in free if name not in posterior]:
        raise DataError(f"the trace lacks the graph's {listing(absent)}; sample without var_names, or omit graph=.")
    missing = [name for name in needed if name not in posterior and name in graph.named_vars]
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    with Progress("Evaluating the graph", shape[0] * shape[1], shown=progress) as counter, without_c_compiler():
        plain = remove_value_transforms(graph)
        outputs = [plain.logp(), *plain.replace_rvs_by_values([plain[name] for name in missing])]
        evaluate = compile_function(plain.value_vars, outputs, compiled=False)
        rows = []
        for draw in each_draw(posterior[free]):
            rows.append(evaluate(*(draw[value.name].astype(value.dtype) for value in plain.value_vars)))
            counter.advance()
    log_density, *columns = (np.reshape(column, (*shape, *np.shape(column[0]))) for column in zip(*rows, strict=True))
    added = {name: ((*SAMPLE_DIMS, *needed[name]), column) for name, column in zip(missing, columns, strict=True)}
    return posterior.assign(added), log_density
