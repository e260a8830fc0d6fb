"""Arrays with the user's ids attached again, in ArviZ's schema."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.inference.record import Record
from bayescrowd.labels.data import Votes
from bayescrowd.support.arrays import Codes, Params

Dims = Mapping[str, tuple[str, ...]]

SAMPLE_DIMS = ("chain", "draw")
SIDES = ["below", "at_or_above"]
THINNED = "thinned_"
SUMMARY = "running_summary"


class Named(Protocol):
    """Data, or a model's view of data, with ids along named dimensions."""

    @property
    def coords(self) -> dict[str, pd.Index]: ...

    @property
    def codes(self) -> dict[str, Codes]:
        """What was observed in each row, and then the positions of the ids that the row names."""


def dimensions(data: Named) -> dict[str, pd.Index]:
    """Return the ids along every dimension that a model may use. A threshold is named by the level above it."""
    if "label" not in (coords := data.coords):
        return coords
    sides = dict.fromkeys(("true_side", "given_side"), pd.Index(SIDES))
    return {**coords, "threshold": coords["label"][1:].rename("threshold"), **sides}


def coordinate(index: pd.Index) -> np.ndarray:
    """Return ids as xarray takes them: a NumPy array, not one of pandas' own kinds."""
    return index.to_numpy(dtype=None if isinstance(index.dtype, np.dtype) else object)


def labelled(
    values: np.ndarray, dims: Sequence[str], data: Named, **coords: Sequence[Hashable] | np.ndarray
) -> xr.DataArray:
    """Return an array whose dimensions carry the data's ids, the given coordinates, or else 0, 1, 2..."""
    return xr.DataArray(values, dims=dims, coords=_ticks(dict(zip(dims, values.shape, strict=True)), data) | coords)


def _ticks(sizes: Mapping[str, int], data: Named) -> dict[str, Any]:
    known = dimensions(data)
    return {dim: coordinate(known[dim]) if dim in known else np.arange(size) for dim, size in sizes.items()}


def replicated_votes(codes: Codes, votes: Votes) -> xr.DataArray:
    """Return class codes of shape (draw, vote) as the user's labels, with each vote's task and worker."""
    labels = labelled(coordinate(votes.classes)[codes], ("draw", "vote"), votes).rename("label")
    return labels.assign_coords(
        task=("vote", coordinate(votes.tasks)[votes.task_codes]),
        worker=("vote", coordinate(votes.workers)[votes.worker_codes]),
    )


def point_tree(variables: Params, dims: Dims, data: Named) -> xr.DataTree:
    """Return a point estimate as one chain of one draw."""
    return draws_tree({name: value[None, None] for name, value in variables.items()}, dims, data)


def draws_tree(draws: Params, dims: Dims, data: Named, stats: xr.Dataset | None = None) -> xr.DataTree:
    """Return arrays by chain and draw as a tree, with the sampler's statistics at those draws if there are any."""
    arrays = xr.Dataset({name: ((*SAMPLE_DIMS, *dims[name]), value) for name, value in draws.items()})
    groups = {"posterior": arrays.assign_coords(_ticks({str(dim): n for dim, n in arrays.sizes.items()}, data))}
    if stats is not None:
        groups["sample_stats"] = stats.assign_coords(draw=np.arange(stats.sizes["draw"]))
    return _tree(groups, data)


def posterior_tree(record: Record, dims: Dims, data: Named, extra: xr.Dataset | None = None) -> xr.DataTree:
    """Return a record's draws. A thinned variable has a group of its own, and an entry in the summary."""
    posterior = xr.Dataset(coords={"chain": np.arange(record.n_chains), "draw": np.arange(record.n_draws)})
    groups, summary = {"posterior": posterior}, xr.Dataset()
    for name, trace in record.traces.items():
        draws = labelled(trace.values, (*SAMPLE_DIMS, *dims[name]), data, draw=trace.draws)
        if trace.stride == 1:
            posterior[name] = draws
        else:
            groups[THINNED + name] = draws.to_dataset(name=name)
            moments = np.stack(trace.moments())
            summary[name] = labelled(moments, ("statistic", *dims[name]), data, statistic=["mean", "sd"])
    if extra is not None:
        posterior.update(extra)
    if summary:
        groups[SUMMARY] = summary
    stats = {"lp": record.log_density, **record.sampler_stats}
    groups["sample_stats"] = xr.Dataset({name: labelled(value, SAMPLE_DIMS, data) for name, value in stats.items()})
    return _tree(groups, data)


def _tree(groups: dict[str, xr.Dataset], data: Named) -> xr.DataTree:
    # Copies, so that editing the tree cannot change the data.
    observed, *design = ((name, ("vote", codes.copy())) for name, codes in data.codes.items())
    of_data = {"observed_data": xr.Dataset(dict([observed])), "constant_data": xr.Dataset(dict(design))}
    # from_dict would copy every array.
    return xr.DataTree(children={name: xr.DataTree(group) for name, group in (groups | of_data).items()})


def kept_draws(tree: xr.DataTree) -> dict[str, xr.DataArray]:
    """Return every variable with all the draws that were kept of it."""
    groups = [group for name, group in tree.children.items() if name == "posterior" or name.startswith(THINNED)]
    return {str(name): array for group in groups for name, array in group.to_dataset().items()}


def complete_draws(tree: xr.DataTree) -> xr.Dataset:
    """Return the draws at which every variable was kept."""
    arrays = kept_draws(tree)
    shared = min((array["draw"].to_numpy() for array in arrays.values()), key=len)
    return xr.Dataset({name: a if a.sizes["draw"] == len(shared) else a.sel(draw=shared) for name, a in arrays.items()})


def posterior_mean(tree: xr.DataTree, name: str) -> xr.DataArray:
    """Return a variable's mean over all draws, including those that thinning dropped."""
    if THINNED + name in tree.children:
        return tree[SUMMARY].to_dataset()[name].sel(statistic="mean", drop=True)
    return tree["posterior"].to_dataset()[name].mean(SAMPLE_DIMS)


def each_draw(draws: xr.Dataset, positions: Codes | None = None) -> Iterator[Params]:
    """Yield draws as plain arrays: all of them, chain after chain, or those at the given positions."""
    arrays = {str(name): array.to_numpy() for name, array in draws.items()}
    n_draws = draws.sizes["draw"]
    for position in range(draws.sizes["chain"] * n_draws) if positions is None else positions:
        index = divmod(int(position), n_draws)
        yield {name: np.array(array[index], order="C") for name, array in arrays.items()}
