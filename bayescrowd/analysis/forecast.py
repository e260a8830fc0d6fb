"""The accuracy that more or fewer votes a task would bring, by simulating the fitted crowd on new tasks."""

from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd

from bayescrowd.analysis.uncalibrated import Uncalibrated
from bayescrowd.labels.crowd import FittedCrowd
from bayescrowd.labels.data import NO_GOLD
from bayescrowd.labels.fit import LabelFit, most_probable
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.majority_vote import MajorityVote
from bayescrowd.support.arrays import Codes, Floats, Params, normalise
from bayescrowd.support.progress import Progress

_TASKS = 5000
_DRAWS, _REPEATS = 100, 20  # Simulations for a posterior, and for a point estimate.
_SHARED_ERRORS_SHAPE = 4.0  # Of the Gamma with mean 1 that scales them in each draw: they are known within about half.


def forecast(fit: LabelFit, max_votes: int, rng: np.random.Generator, progress: bool) -> Floats:
    """Return the accuracy by draw and number of votes. A point estimate has one draw."""
    crowd, n_runs = FittedCrowd.of(fit), _DRAWS if fit._is_posterior else _REPEATS
    draws, runs = fit._some_draws(n_runs, rng), []
    if isinstance(fit.model, MajorityVote):
        draws = repeat({"prevalence": crowd.prevalence, "confusion": crowd.confusion}, n_runs)
    with Progress("Simulating the crowd", n_runs, shown=progress) as counter:
        for params in draws:
            runs.append(_accuracies(fit, crowd, params, max_votes, rng))
            counter.advance()
    accuracy = np.array(runs) if fit._is_posterior else np.mean(runs, axis=0, keepdims=True)

    # However many votes are bought, the errors that all workers share remain.
    lost = np.array(1 - Uncalibrated.of(fit).kept)
    if fit._is_posterior:
        lost = (lost * rng.gamma(_SHARED_ERRORS_SHAPE, 1 / _SHARED_ERRORS_SHAPE, (n_runs, 1))).clip(0, 1)
    return accuracy - lost * (accuracy - 1 / fit.data.n_classes)


def _accuracies(fit: LabelFit, crowd: FittedCrowd, params: Params, max_votes: int, rng: np.random.Generator) -> Floats:
    """Return the share of new tasks labelled right after each vote, if the crowd is as one draw has it."""
    workers = crowd.hire((_TASKS, max_votes), rng)
    truth, labels = _simulated(fit, params, workers, rng)
    by_counting = isinstance(fit.model, MajorityVote)
    weights = fit.model._weights(fit.data) if isinstance(fit.model, MajorityVote) and not fit._predicted else None
    scores = np.zeros((_TASKS, fit.data.n_classes)) + (0 if by_counting else np.log(crowd.prevalence))
    tasks, accuracies = np.arange(_TASKS), []
    for worker, label in zip(workers.T, labels.T, strict=True):
        if by_counting:
            scores[tasks, label] += 1 if weights is None else weights[worker]
        else:
            scores += crowd.evidence(worker, label)
        accuracies.append(normalise(most_probable(scores).astype(float))[tasks, truth].mean())
    return np.array(accuracies)


def _simulated(fit: LabelFit, params: Params, workers: Codes, rng: np.random.Generator) -> tuple[Codes, Codes]:
    """Return true classes and these workers' labels. Each new task is as hard as an old one, picked at random."""
    model = DawidSkene() if isinstance(fit.model, MajorityVote) else fit.model
    votes = replace(
        fit.data,
        tasks=pd.RangeIndex(len(workers)),
        task_codes=np.repeat(np.arange(len(workers), dtype=np.int32), workers.shape[1]),
        worker_codes=workers.ravel(),
        label_codes=np.zeros(workers.size, np.int32),
        gold_codes=np.full(len(workers), NO_GOLD, np.int32),
    )
    like = rng.integers(fit.data.n_tasks, size=len(workers))
    dims = model._dims
    params = {name: value[like] if dims[name][0] == "task" else value for name, value in params.items() if name in dims}
    truth, labels = model._steps(votes).draw_votes(params, votes.gold_codes, rng)
    return truth, labels.reshape(workers.shape)
