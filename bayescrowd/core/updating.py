"""Fitting again once more votes have come in."""

import numpy as np

from bayescrowd.core import ids
from bayescrowd.core.fit import Fit, Method
from bayescrowd.inference import em
from bayescrowd.inference.record import DRAWS, MEMORY_BUDGET_MB
from bayescrowd.labels.assemble import reviewed
from bayescrowd.labels.crowd import FittedCrowd
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fast.evidence import class_posterior
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.arrays import Floats, generator, normalise
from bayescrowd.support.errors import DataError, check_choice, check_count

_CHAINS = 4


def refit_labels(
    fit: LabelFit, votes: Votes, method: Method | None, draws: int | None, seed: int | None, progress: bool
) -> LabelFit:
    """Return the fit of the model that was asked for to votes that include the fit's own."""
    fit._refuse_prediction("update")
    method, draws, chains = _like(fit, method, draws)
    model, start = fit._requested or fit.model, _warm_start(fit, votes)
    if method != "posterior":
        return reviewed(model._fit(votes, method, em.MAX_ITER, em.TOL, progress, start), model)
    rng = generator(seed)
    return reviewed(
        model._sample(votes, draws, draws // 2, chains, rng, "auto", MEMORY_BUDGET_MB, progress, start), model
    )


def refit_ranking(
    fit: RankFit, pairs: Comparisons, method: Method | None, draws: int | None, seed: int | None, progress: bool
) -> RankFit:
    """Return the fit of the same model to other comparisons. Their shares of wins are start enough."""
    method, draws, chains = _like(fit, method, draws)
    if method != "posterior":
        return fit.model.fit(pairs, method=method, progress=progress)
    return fit.model.sample(pairs, draws=draws, tune=draws // 2, chains=chains, seed=seed, progress=progress)


def _like(fit: Fit, method: Method | None, draws: int | None) -> tuple[Method, int, int]:
    """Return the method, draws and chains: those asked for, or else the fit's."""
    if method is None and fit.method == "trace":
        raise DataError(
            "this fit came from your own PyMC draws, and does not keep their graph. Sample that graph on all the "
            "votes, or name a method to refit with the model's standard priors."
        )
    if method is None:
        method = "posterior" if fit._is_posterior else "map" if fit.method == "map" else "em"
    check_choice("method", method, ("em", "map", "posterior"))
    sizes = fit.tree["posterior"].sizes if fit._is_posterior else {"draw": DRAWS, "chain": _CHAINS}
    draws = sizes["draw"] if draws is None else draws
    check_count("draws", draws)
    return method, draws, sizes["chain"]


def _warm_start(fit: LabelFit, votes: Votes) -> Floats | None:
    """Return class probabilities for all the tasks by the fit's confusion matrices, unless the classes changed."""
    if fit.method == "count" or not votes.classes.equals(fit.data.classes):
        return None
    _, prevalence, confusion = FittedCrowd.of(fit)
    confusion = np.concatenate([confusion, [confusion.mean(axis=0)]])[ids.locate(votes.workers, fit.data.workers)]
    return normalise(class_posterior(votes.by_task, np.log(prevalence), np.log(confusion))[0])
