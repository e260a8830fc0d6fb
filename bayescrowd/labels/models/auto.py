"""The label model for those who choose none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescrowd.core.route import Notices
from bayescrowd.labels.calibration import VOTE_SHARE, Calibration, correlation_by_gold, correlation_by_votes
from bayescrowd.labels.data import Votes
from bayescrowd.labels.dependence import error_correlation
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.model import LabelModel
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.labels.models.hierarchical import Hierarchical
from bayescrowd.labels.models.mace import MACE
from bayescrowd.support.arrays import Params
from bayescrowd.support.errors import plural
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

    def settle(self, data: Votes) -> tuple[LabelModel, Notices]:
        if data.n_classes > _MOST_CLASSES:
            return MACE(), (f"Chose MACE, since {data.n_classes} classes are too many for a matrix per worker.",)
        with Progress("Choosing the model"):
            independent = DawidSkene().route(data).rough_fit()
            model, evidence = Hierarchical().expecting(independent["prevalence"]).learned(data)
            if _majority_is_credible(model, data, independent):
                held, of_held = Hierarchical(prevalence="majority", ordinal=model.ordinal).learned(data)
                if evidence - of_held <= _COST_A_CLASS * (data.n_classes - 1) + _COST_A_TASK * data.n_tasks:
                    model = held
        shares = "learned class shares" if model.prevalence is None else "the majority's class shares"
        scale = " and the labels as a scale" if model.ordinal else ""
        return model, (f"Chose the hierarchical model, with {shares}{scale}.", *model.settle(data)[1])

    def review(self, fit: LabelFit) -> LabelFit:
        return fit.model.review(_calibrated(fit))

    def fast_route(self, data: Votes, posterior: bool = False) -> Any:
        """Before anything is learned, as in a simulation, the model is the one that the number of classes decides."""
        model = MACE() if data.n_classes > _MOST_CLASSES else Hierarchical()
        return model.with_priors(**dict(self.replaced_priors)).route(data, posterior)


def _majority_is_credible(model: Hierarchical, votes: Votes, independent: Params) -> bool:
    """Return whether the majority's class shares may be better than learned ones.

    Workers who err together can pass for a commoner class, and so mislead a model. Workers who favour one answer
    mislead the majority.
    """
    if float(model.bias_sd) > _MOST_BIAS_SD:
        return False
    correlation = error_correlation(votes, independent["prevalence"], independent["confusion"])
    return correlation.value > _CLEAR * correlation.error


def _calibrated(fit: LabelFit) -> LabelFit:
    """Return the chosen model's fit with softened probabilities, and an account of that."""
    votes, prevalence, confusion = fit.data, fit.mean("prevalence"), fit.mean("confusion")
    calibration = Calibration(votes, prevalence, confusion)
    correlation, source = correlation_by_votes(votes, prevalence, confusion), "the votes"
    if n_gold := int(votes.is_gold.sum()):
        # Starting from the fit keeps any mode that only the gold revealed.
        route = fit.model.route(votes.without_gold())
        blind = route.e_step(route.climb(fit.probabilities.to_numpy()).params).probabilities
        correlation = correlation_by_gold(votes, calibration, blind, correlation)
        source += f" and {plural(n_gold, 'gold task')}"
    raw, correlation = fit.probabilities.to_numpy(), round(correlation, 2)
    values = np.where(votes.is_gold[:, None], raw, calibration(raw, correlation))
    if not np.allclose(values, raw):
        how = f"with a correlation of {correlation:g} by {source}"
        fit = fit.noting(f"Softened the probabilities for shared errors, {how}.")
    settings = {"correlation": correlation, "vote_share": VOTE_SHARE}
    return replace(fit, probabilities=fit.probabilities.copy(data=values), calibration=settings)
