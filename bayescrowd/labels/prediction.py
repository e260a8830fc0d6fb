"""Labelling new tasks with what a fit has learned of the workers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.core import tree as trees
from bayescrowd.labels.assemble import class_probabilities
from bayescrowd.labels.batches import in_classes_of
from bayescrowd.labels.calibration import Calibration
from bayescrowd.labels.crowd import FittedCrowd
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.labels.starts import vote_shares
from bayescrowd.labels.task_effects import integrated, task_priors
from bayescrowd.support.arrays import Codes, Floats, Params, normalise
from bayescrowd.support.errors import listing, plural

_MOST_DRAWS = 400
_MOST_INTEGRALS = 32  # Draws at which the tasks' own effects are averaged out, each by many E steps.


def predict(fit: LabelFit, batch: Votes) -> LabelFit:
    """Return a fit to a new batch in which nothing was learned but its tasks."""
    fit._refuse_prediction("predict from")
    batch = in_classes_of(fit.data, batch)
    known = ids.locate(batch.workers, fit.data.workers)
    draws = _some_draws(fit)
    of_batch = {str(name): _for_workers(array, known) for name, array in draws.items() if "task" not in array.dims}
    if isinstance(fit.model, MajorityVote):
        weights = fit.model._weights(fit.data)
        probabilities = vote_shares(batch, None if weights is None else np.append(weights, weights.mean())[known])
        of_tasks: Params = {}
    else:
        probabilities, of_tasks = _by_model(fit, batch, known, draws)
    shape = draws.sizes["chain"], draws.sizes["draw"]
    of_batch |= {name: np.broadcast_to(value, (*shape, *value.shape)) for name, value in of_tasks.items()}
    stats = fit.tree["sample_stats"].to_dataset().sel(draw=draws["draw"]) if fit._is_posterior else None
    predicted = replace(
        fit,
        data=batch,
        probabilities=class_probabilities(probabilities, batch),
        tree=trees.draws_tree(of_batch, fit.model._dims, batch, stats),
        log_density=None,
        components={},
        _predicted=True,
        notices=_notices(fit.data, batch, known),
    )
    if not fit.calibration:
        return predicted
    calibration = Calibration(*FittedCrowd.of(predicted), fit.calibration["vote_share"])
    values = np.where(batch.is_gold[:, None], probabilities, calibration(probabilities, fit.calibration["correlation"]))
    return replace(predicted, probabilities=class_probabilities(values, batch))


def _some_draws(fit: LabelFit) -> xr.Dataset:
    """Return evenly spaced draws of the model's own variables."""
    draws = trees.complete_draws(fit.tree)
    stride = -(-draws.sizes["chain"] * draws.sizes["draw"] // _MOST_DRAWS)
    return draws[[name for name in draws if name in fit.model._dims]].isel(draw=slice(None, None, stride))


def _for_workers(draws: xr.DataArray, known: Codes) -> Floats:
    """Return draws for a batch's workers. A newcomer is the average worker, or in a posterior any one of them."""
    values = draws.to_numpy()
    if "worker" not in draws.dims:
        return values
    n_chains, n_draws, n_workers = values.shape[:3]
    if n_chains * n_draws == 1:
        return _with_average(values[0, 0], known)[None, None]
    donors = np.where(
        known < 0, np.random.default_rng(0).integers(n_workers, size=(n_chains, n_draws, len(known))), known
    )
    return values[np.arange(n_chains)[:, None, None], np.arange(n_draws)[:, None], donors]


def _with_average(by_worker: Floats, known: Codes) -> Floats:
    """Return the rows of known workers, and the mean row for -1."""
    return np.concatenate([by_worker, by_worker.mean(axis=0, keepdims=True)])[known]


def _by_model(fit: LabelFit, batch: Votes, known: Codes, draws: xr.Dataset) -> tuple[Floats, Params]:
    """Return the class probabilities and the tasks' own variables, averaged over the draws."""
    # The old workers and one newcomer, so that settings given by worker still find theirs.
    old, dims = fit.data, fit.model._dims
    everyone = np.append(np.arange(old.n_workers), -1)
    workers = old.workers.astype(object).append(pd.Index([object()]))
    steps = fit.model._steps(
        replace(batch, workers=workers, worker_codes=(known % len(workers)).astype(np.int32)[batch.worker_codes])
    )
    priors = {
        name: replace(prior, mean=np.zeros((batch.n_tasks, *prior.mean.shape[1:])))
        for name, prior in task_priors(fit.model._steps(old), dims).items()
    }
    n_draws = draws.sizes["chain"] * draws.sizes["draw"]
    chosen = np.linspace(0, n_draws - 1, min(n_draws, _MOST_INTEGRALS) if priors else n_draws).astype(int)
    means: Params = {}
    for draw in trees.each_draw(draws, chosen):
        params = {name: _with_average(v, everyone) if dims[name][0] == "worker" else v for name, v in draw.items()}
        params |= {name: prior.mean for name, prior in priors.items()}
        (probabilities, _), effects = integrated(steps, priors, params)
        of_tasks = {name: effects.get(name, params[name]) for name in priors}
        of_tasks |= steps.given_classes(params | effects, probabilities)
        for name, value in (of_tasks | {"class": probabilities}).items():
            means[name] = means.get(name, 0) + value / len(chosen)
    return normalise(means.pop("class")), means


def _notices(old: Votes, batch: Votes, known: Codes) -> tuple[str, ...]:
    notices = [f"Labelled with what was learned from {plural(old.n_votes, 'earlier vote')}; nothing was refitted."]
    if len(newcomers := batch.workers[known < 0]):
        notices.append(f"Took {plural(len(newcomers), 'unseen worker')} for average ones: {listing(newcomers, 3)}.")
    if n_met := int((ids.locate(batch.tasks, old.tasks) >= 0).sum()):
        notices.append(
            f"The earlier votes on {plural(n_met, 'task')} of this batch do not count; to add to them, use update."
        )
    return tuple(notices)
