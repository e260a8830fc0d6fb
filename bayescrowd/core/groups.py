"""The groups of ArviZ's schema that a fit computes only on request."""

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np
import xarray as xr

from bayescrowd.core import tree as trees
from bayescrowd.core.route import Route
from bayescrowd.support import memory
from bayescrowd.support.arrays import Dims
from bayescrowd.support.errors import plural
from bayescrowd.support.progress import Progress

_PRIOR_DRAWS = 500


def extended(tree: xr.DataTree, route: Route, wanted: list[str], rng: np.random.Generator) -> dict[str, xr.Dataset]:
    """Return a tree's groups and the wanted ones, all at the draws that have every variable."""
    draws, by_vote = trees.complete_draws(tree), Dims(votes=trees.ANSWER_DIMS[: tree["observed_data"]["votes"].ndim])
    groups = {name: group.to_dataset() for name, group in tree.children.items() if not name.startswith(trees.THINNED)}
    groups["posterior"] = draws
    if "sample_stats" in groups:
        groups["sample_stats"] = groups["sample_stats"].sel(draw=draws["draw"])

    def stacked(name: str, rows: Iterable[dict[str, np.ndarray]], dims: Dims, like: xr.Dataset = draws) -> xr.Dataset:
        rows, shape = iter(rows), (like.sizes["chain"], like.sizes["draw"])
        first, n_draws = next(rows), math.prod(shape)
        work = f"the group {name} of {plural(n_draws, 'draw')}"
        memory.require(n_draws * sum(x.nbytes for x in first.values()), work, "Use fewer draws, or leave it out.")
        arrays = {key: np.empty((*shape, *value.shape), value.dtype) for key, value in first.items()}
        with Progress(f"Computing {name}", n_draws) as counter:
            for index, row in zip(np.ndindex(shape), chain([first], rows), strict=True):
                for key, value in row.items():
                    arrays[key][index] = value
                counter.advance()
        coords = {dim: ids for dim, ids in route.coords.items() if dim != "vote"} | {"draw": like["draw"].to_numpy()}
        return trees.for_arviz(trees.dataset(arrays, dims, coords, trees.SAMPLE_DIMS))

    if "log_likelihood" in wanted:
        rows = ({"votes": route.log_likelihood(params)} for params in trees.each_draw(draws))
        groups["log_likelihood"] = stacked("log_likelihood", rows, {"votes": (route.unit,)})
    if "log_prior" in wanted:
        of_graph = route.model.graph_route(route.data, posterior=route.posterior)
        groups["log_prior"] = stacked("log_prior", map(of_graph.log_priors, trees.each_draw(draws)), {})
    if "posterior_predictive" in wanted:
        replicas = ({"votes": route.simulate(params, rng)[1]} for params in trees.each_draw(draws))
        groups["posterior_predictive"] = stacked("posterior_predictive", replicas, by_vote)
    if "prior" in wanted:
        route.model.require_priors()
        simulated = (route.simulate(route.draw_prior(rng), rng) for _ in range(_PRIOR_DRAWS))
        like = xr.Dataset(coords={"chain": [0], "draw": range(_PRIOR_DRAWS)})
        both = stacked("prior", ({**each, "votes": codes} for each, codes in simulated), route.dims | by_vote, like)
        groups |= {"prior": both[list(route.dims)], "prior_predictive": both[["votes"]]}
    if {"prior", "posterior_predictive"} & set(wanted):
        # A replica has an entry for each vote, where the data may have one row with a count.
        design = groups["constant_data"]
        rows_of_votes = np.arange(design.sizes["vote"]).repeat(design.get("count", 1))
        for name, group in (("observed_data", groups["observed_data"]), ("constant_data", design)):
            by_row = group.drop_vars("count", errors="ignore").isel(vote=rows_of_votes)
            groups[name] = by_row.assign_coords(vote=np.arange(len(rows_of_votes)))
    return groups
