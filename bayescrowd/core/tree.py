"""Arrays with the user's ids attached again, in ArviZ's schema."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core.route import Route
from bayescrowd.inference.record import Record
from bayescrowd.support.arrays import Codes, Dims, Params

Coords = Mapping[str, Any]

SAMPLE_DIMS, ANSWER_DIMS = ("chain", "draw"), ("vote", "tag")
THINNED = "thinned_"
SUMMARY = "running_summary"


def coordinate(index: pd.Index) -> np.ndarray:
    """Return ids as xarray takes them: a NumPy array, not one of pandas' own kinds."""
    return index.to_numpy(dtype=None if isinstance(index.dtype, np.dtype) else object)


def dataset(arrays: Mapping[str, np.ndarray], dims: Dims, coords: Coords, leading: Sequence[str] = ()) -> xr.Dataset:
    """Return arrays whose dimensions carry the given ids, or else 0, 1, 2... The ``leading`` ones precede the dims."""
    plain = xr.Dataset({name: ((*leading, *dims.get(name, ())), array) for name, array in arrays.items()})
    return plain.assign_coords({
        dim: coordinate(pd.Index(coords[str(dim)], tupleize_cols=False)) if dim in coords else np.arange(size)
        for dim, size in plain.sizes.items()
    })  # fmt: skip


def labelled(name: str, values: np.ndarray, dims: tuple[str, ...], coords: Coords) -> xr.DataArray:
    return dataset({name: values}, {name: dims}, coords)[name]


def for_arviz(group: xr.Dataset) -> xr.Dataset:
    """Return a group in which ``label`` is a coordinate of ``true_label``: az.summary fails on a dimension so named."""
    if "label" in group.dims:
        renamed = {
            name: array.rename(label="given_label" if "true_label" in array.dims else "true_label")
            for name, array in group.items()
            if "label" in array.dims
        }
        group = group.drop_dims("label").assign(renamed)[list(group)]
    if "true_label" not in group.dims:
        return group
    return group.assign_coords(label=group["true_label"].variable.to_base_variable())


def tree_of(groups: Mapping[str, xr.Dataset], data: Any) -> xr.DataTree:
    """Return groups of draws as a tree, together with the data."""
    # Copies, so that editing the tree cannot change the data.
    observed, *design = ((name, (ANSWER_DIMS[: codes.ndim], codes.copy())) for name, codes in data.codes.items())
    groups = {**groups, "observed_data": xr.Dataset(dict([observed])), "constant_data": xr.Dataset(dict(design))}
    # from_dict would copy every array.
    return xr.DataTree(children={name: xr.DataTree(for_arviz(group)) for name, group in groups.items()})


def point_tree(variables: Params, dims: Dims, coords: Coords, data: Any) -> xr.DataTree:
    """Return a point estimate as one chain of one draw."""
    draws = {name: value[None, None] for name, value in variables.items()}
    return tree_of({"posterior": dataset(draws, dims, coords, SAMPLE_DIMS)}, data)


def posterior_tree(record: Record, route: Route, extra: xr.Dataset | None) -> xr.DataTree:
    """Return a record's draws. A thinned variable has a group of its own, and an entry in the summary."""
    dims, coords = route.dims, route.coords
    whole = {name: trace.values for name, trace in record.traces.items() if trace.stride == 1}
    stats = dataset({"lp": record.log_density, **record.sampler_stats}, {}, {}, SAMPLE_DIMS)
    groups = {"posterior": dataset(whole, dims, coords, SAMPLE_DIMS).assign_coords(stats.coords).assign(extra or {})}
    if thinned := {name: trace for name, trace in record.traces.items() if name not in whole}:
        for name, trace in thinned.items():
            groups[THINNED + name] = dataset({name: trace.values}, dims, coords | {"draw": trace.draws}, SAMPLE_DIMS)
        moments = {name: np.stack(trace.moments()) for name, trace in thinned.items()}
        groups[SUMMARY] = dataset(moments, dims, {**coords, "statistic": ["mean", "sd"]}, ["statistic"])
    return tree_of(groups | {"sample_stats": stats}, route.data)


def kept_draws(tree: xr.DataTree) -> dict[str, xr.DataArray]:
    """Return every variable with all the draws that were kept of it."""
    groups = [group for name, group in tree.children.items() if name == "posterior" or name.startswith(THINNED)]
    return {str(name): array for group in groups for name, array in group.to_dataset().items()}


def complete_draws(tree: xr.DataTree, most: int | None = None) -> xr.Dataset:
    """Return the draws at which every variable was kept or, evenly spaced, about ``most`` of them."""
    arrays = kept_draws(tree)
    shared = min((array["draw"].to_numpy() for array in arrays.values()), key=len)
    if most is not None:
        shared = shared[:: -(-tree["posterior"].sizes["chain"] * len(shared) // most)]
    return xr.Dataset({name: a if a.sizes["draw"] == len(shared) else a.sel(draw=shared) for name, a in arrays.items()})


def each_draw(draws: xr.Dataset, positions: Codes | None = None) -> Iterator[Params]:
    """Yield draws as plain arrays: all of them, chain after chain, or those at the given positions."""
    arrays = {str(name): array.to_numpy() for name, array in draws.items()}
    n_draws = draws.sizes["draw"]
    for position in range(draws.sizes["chain"] * n_draws) if positions is None else positions:
        index = divmod(int(position), n_draws)
        yield {name: np.asarray(array[index], order="C") for name, array in arrays.items()}
