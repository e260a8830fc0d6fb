"""The label model for those who choose none."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayescrowd.core import settings
from bayescrowd.core.footprint import Sampling
from bayescrowd.core.tree import posterior_mean
from bayescrowd.inference import jobs as parallel
from bayescrowd.inference.record import MEMORY_BUDGET_MB
from bayescrowd.labels import starts
from bayescrowd.labels.assemble import reviewed
from bayescrowd.labels.calibration import VOTE_SHARE, Calibration, correlation_by_gold, correlation_by_votes
from bayescrowd.labels.data import Votes, as_votes
from bayescrowd.labels.dependence import error_correlation
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import GraphModel, LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.mace import MACE
from bayescrowd.support.arrays import Floats, Params, generator
from bayescrowd.support.errors import check_choice, plural
from bayescrowd.support.progress import Progress

_MOST_CLASSES = 20
_MOST_BIAS_SD = 1.0
_CLEAR = 3.0  # Standard errors.
# What the majority's class shares may cost in log evidence before they are given up.
_COST_A_CLASS, _COST_A_TASK = 2.0, 0.01


@dataclass(frozen=True, kw_only=True)
class Auto(LabelModel):
    """Our best labels and probabilities without truth. How it gets them may improve from one release to the next.

    At present it fits `Hierarchical`, with learned class shares or the majority's, or `MACE` if there are over 20
    classes. It then softens the probabilities for errors that workers share, as far as the votes and any gold
    suggest. ``fit.model`` is the model that it chose, ``fit.calibration`` holds the softening, and ``fit.notices``
    says both in words.

    Examples
    --------
    >>> crowd = Hierarchical(prior_accuracy=0.8).simulate(n_tasks=300, seed=1)
    >>> fit = Auto().fit(crowd.data)
    >>> bool((fit.labels == crowd.truth).mean() > 0.85), type(fit.model).__name__
    (True, 'Hierarchical')
    """

    def sample(
        self,
        votes: Votes | pd.DataFrame,
        *,
        draws: int = 1000,
        tune: int = 500,
        chains: int = 4,
        seed: int | None = 0,
        sampler: Literal["auto", "nuts"] = "auto",
        memory_budget_mb: float = MEMORY_BUDGET_MB,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> LabelFit:
        """Return the chosen model's posterior, with calibrated probabilities. The arguments are any model's."""
        settings.check_sampling(draws, tune, chains, memory_budget_mb)
        check_choice("sampler", sampler, ("auto", "nuts"))
        votes, rng = as_votes(votes), generator(seed)
        with parallel.using(executor):
            return reviewed(self._sample(votes, draws, tune, chains, rng, sampler, memory_budget_mb, progress), self)

    def _fit(
        self, votes: Votes, method: str, max_iter: int, tol: float, progress: bool, start: Floats | None = None
    ) -> LabelFit:
        self._require_memory(votes)
        model, notices = self._settled(votes, progress)
        return _finished(model._fit(votes, method, max_iter, tol, progress, start), notices)

    def _sample(
        self, votes: Votes, draws: int, tune: int, chains: int, rng: np.random.Generator, sampler: str,
        memory_budget_mb: float, progress: bool, start: Floats | None = None,
    ) -> LabelFit:  # fmt: skip
        self._require_memory(votes, Sampling(chains, draws, memory_budget_mb))
        model, notices = self._settled(votes, progress)
        fit = model._sample(votes, draws, tune, chains, rng, sampler, memory_budget_mb, progress, start)
        return _finished(fit, notices)

    def _require_memory(self, votes: Votes, sampling: Sampling | None = None) -> None:
        (MACE() if votes.n_classes > _MOST_CLASSES else Hierarchical())._require_memory(votes, sampling)

    def _settled(self, votes: Votes, progress: bool) -> tuple[GraphModel, tuple[str, ...]]:
        if votes.n_classes > _MOST_CLASSES:
            return MACE(), (f"Chose MACE, since {votes.n_classes} classes are too many for a matrix a worker.",)
        with Progress("Choosing the model", shown=progress):
            independent = starts.rough_fit(DawidSkene()._steps, votes)
            model, evidence = Hierarchical()._expecting(independent["prevalence"])._learned(votes)
            if _majority_is_credible(model, votes, independent):
                held, of_held = Hierarchical(prevalence="majority", ordinal=model.ordinal)._learned(votes)
                if evidence - of_held <= _COST_A_CLASS * (votes.n_classes - 1) + _COST_A_TASK * votes.n_tasks:
                    model = held
        shares = "learned class shares" if model.prevalence is None else "the majority's class shares"
        scale = " and the labels as a scale" if model.ordinal else ""
        return model, (f"Chose the hierarchical model, with {shares}{scale}.",)


def _majority_is_credible(model: Hierarchical, votes: Votes, independent: Params) -> bool:
    """Return whether the majority's class shares may be better than learned ones.

    Workers who err together can pass for a commoner class, and so mislead a model. Workers who favour one answer
    mislead the majority.
    """
    if float(model.bias_sd) > _MOST_BIAS_SD:
        return False
    correlation = error_correlation(votes, independent["prevalence"], independent["confusion"])
    return correlation.value > _CLEAR * correlation.error


def _finished(fit: LabelFit, notices: tuple[str, ...]) -> LabelFit:
    """Return the chosen model's fit, calibrated, with an account of what was done."""
    votes = fit.data
    prevalence, confusion = (posterior_mean(fit.tree, name).to_numpy() for name in ("prevalence", "confusion"))
    calibration = Calibration(votes, prevalence, confusion)
    correlation, source = correlation_by_votes(votes, prevalence, confusion), "the votes"
    if n_gold := int(votes.is_gold.sum()):
        # Starting from the fit keeps any mode that only the gold revealed.
        steps = fit.model._steps(votes.without_gold())
        blind = steps.e_step(starts.rough_climb(steps, fit.probabilities.to_numpy()).params).probabilities
        correlation = correlation_by_gold(votes, calibration, blind, correlation)
        source += f" and {plural(n_gold, 'gold task')}"
    raw, correlation = fit.probabilities.to_numpy(), round(correlation, 2)
    values = np.where(votes.is_gold[:, None], raw, calibration(raw, correlation))
    if not np.allclose(values, raw):
        notices += (
            f"Softened the probabilities for shared errors, with a correlation of {correlation:g} by {source}.",
        )
    return replace(
        fit,
        probabilities=fit.probabilities.copy(data=values),
        calibration={"correlation": correlation, "vote_share": VOTE_SHARE},
        notices=(*notices, *fit.notices),
    )
