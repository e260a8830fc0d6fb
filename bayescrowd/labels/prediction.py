"""Labelling new tasks with what a fit has learned of the workers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.labels.batches import in_classes_of
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import ERROR_DRAWS, LabelFit
from bayescrowd.labels.route import UNITS
from bayescrowd.labels.shared_errors import NAME
from bayescrowd.support.arrays import Codes, Floats, Params, normalise
from bayescrowd.support.errors import listing, plural

# Takes a fit, a batch, and the position of each of its workers among the fit's, or -1. Returns the batch's class
# probabilities and the means of its tasks' own variables.
Labeller = Callable[[LabelFit, Votes, Codes], tuple[Floats, Params]]

_MOST_DRAWS = 400
_MOST_INTEGRALS = 32  # Draws at which the tasks' own effects are averaged out, each by many E steps.


def predict(fit: LabelFit, batch: Votes, label: Labeller) -> LabelFit:
    """Return a fit to a new batch in which nothing was learned but its tasks."""
    batch = in_classes_of(fit.data, batch)
    known, draws = ids.locate(batch.workers, fit.data.workers), trees.complete_draws(fit.tree, _MOST_DRAWS)
    probabilities, of_tasks = label(fit, batch, known)
    shape = draws.sizes["chain"], draws.sizes["draw"]
    dims = {str(name): tuple(map(str, array.dims[2:])) for name, array in draws.items()}
    variables = {str(name): _for_workers(a, known) for name, a in draws.items() if not UNITS & {*a.dims}}
    variables |= {name: np.broadcast_to(value, (*shape, *value.shape)) for name, value in of_tasks.items()}
    coords = {**draws.drop_dims("vote", errors="ignore").indexes, **batch.coords}
    groups = {"posterior": trees.dataset(variables, dims, coords, trees.SAMPLE_DIMS)}
    if fit.is_posterior:
        groups["sample_stats"] = fit.tree["sample_stats"].to_dataset().sel(draw=draws["draw"])
    if ERROR_DRAWS in fit.tree.children:
        groups[ERROR_DRAWS] = fit.tree[ERROR_DRAWS].to_dataset()
    return replace(
        fit,
        data=batch,
        probabilities=trees.labelled("probabilities", probabilities, ("task", "label"), batch.coords),
        tree=trees.tree_of(groups, batch),
        log_density=None,
        predicted=True,
        notices=_notices(fit, batch, known),
    )


def by_likelihood(fit: LabelFit, batch: Votes, known: Codes) -> tuple[Floats, Params]:
    """Return the class probabilities and the tasks' own variables, averaged over the draws."""
    # The old workers too, so that settings given by worker still find theirs.
    old, is_new = fit.data.workers, known < 0
    workers = ids.as_index([*old, *batch.workers[is_new]]).rename("worker")
    codes = np.where(is_new, len(old) + is_new.cumsum() - 1, known).astype(np.int32)[batch.worker_codes]
    route = fit.route.for_votes(replace(batch, workers=workers, worker_codes=codes))
    dims, draws = fit.route.dims, trees.complete_draws(fit.tree, _MOST_DRAWS)
    of_tasks = [name for name in dims if UNITS & set(dims[name])]
    sizes = {dim: len(index) for dim, index in fit.route.coords.items()} | {"task": batch.n_tasks, "vote": len(batch)}
    n_draws = draws.sizes["chain"] * draws.sizes["draw"]
    chosen = np.linspace(0, n_draws - 1, min(n_draws, _MOST_INTEGRALS) if of_tasks else n_draws).astype(int)
    means: Params = {}
    for params in trees.each_draw(draws[list(dims)], chosen):
        for name in [name for name in dims if "worker" in dims[name]]:
            axis = dims[name].index("worker")
            average = params[name].mean(axis=axis, keepdims=True).repeat(is_new.sum(), axis=axis)
            params[name] = np.concatenate([params[name], average], axis=axis)
        params |= {name: np.zeros([sizes[dim] for dim in dims[name]]) for name in of_tasks}
        (probabilities, _), effects = route.integrated(params)
        variables = route.reported(params | effects, probabilities) if of_tasks else {}
        truth = route.conclusion(params if fit.is_posterior else {NAME: fit.error_draws().mean(axis=0)}, probabilities)
        for name, value in ({name: variables[name] for name in of_tasks} | {"": truth}).items():
            means[name] = means.get(name, 0) + value / len(chosen)
    return normalise(means.pop("")), {name: mean for name, mean in means.items() if "worker" not in dims[name]}


def _for_workers(draws: xr.DataArray, known: Codes) -> Floats:
    """Return draws for a batch's workers. A newcomer is the average worker, or in a posterior any one of them."""
    if "worker" not in draws.dims:
        return draws.to_numpy()
    values = np.moveaxis(draws.to_numpy(), axis := draws.dims.index("worker"), 2)
    n_chains, n_draws, n_workers = values.shape[:3]
    donors = np.random.default_rng(0).integers(n_workers, size=(n_chains, n_draws, len(known)))
    if n_chains * n_draws == 1:
        values, donors[:] = np.concatenate([values, values.mean(axis=2, keepdims=True)], axis=2), n_workers
    chosen = values[np.arange(n_chains)[:, None, None], np.arange(n_draws)[:, None], np.where(known < 0, donors, known)]
    return np.moveaxis(chosen, 2, axis)


def _notices(fit: LabelFit, batch: Votes, known: Codes) -> tuple[str, ...]:
    old = fit.data
    notices = [f"Labelled with what was learned from {plural(old.n_votes, 'earlier vote')}; nothing was refitted."]
    if fit.requested and fit.requested.shared_errors and not fit.model.shared_errors:
        notices.append(
            "The saved fit has no shared errors, so these probabilities are overconfident; use update instead."
        )
    if len(newcomers := batch.workers[known < 0]):
        notices.append(f"Took {plural(len(newcomers), 'unseen worker')} for average ones: {listing(newcomers, 3)}.")
    if n_met := int((ids.locate(batch.tasks, old.tasks) >= 0).sum()):
        tasks = plural(n_met, "task")
        notices.append(f"The earlier votes on {tasks} of this batch do not count; to add to them, use update.")
    return tuple(notices)
