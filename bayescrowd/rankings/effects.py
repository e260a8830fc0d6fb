"""What favours an item beside its score: its side, and the covariates."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayescrowd.core import tree as trees
from bayescrowd.core.effects import table_of
from bayescrowd.rankings.matches import covariate_values
from bayescrowd.rankings.terms import POSITION
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.errors import DataError, check_share


def weights_of(fit: Any) -> dict[str, Params]:
    """Return each effect as weights on the fit's variables."""
    found: dict[str, Params] = {}
    if fit.has("covariate_effect", "covariate"):
        names, pairs = list(fit.tree["posterior"]["covariate"].to_numpy()), fit.data.modelled
        sizes = np.sqrt(np.average(covariate_values(pairs, names) ** 2, 0, pairs.counts))
        for name, unit, size in zip(names, np.eye(len(names)), sizes, strict=True):
            found[name] = {"covariate_effect": unit / (size or 1)}
    if fit.has("position_effect"):
        found["position"] = {"position_effect": np.ones(())}
    if fit.has("position_effect", "group"):
        leans = fit.route.model.leaning_groups(fit.data)
        found |= {f"position: group {n + 1}": {"position_effect": np.eye(len(leans))[n]} for n in leans.nonzero()[0]}
    return found


def effects(fit: Any, ci_prob: float) -> pd.DataFrame:
    """Return the table of `RankFit.effects`."""
    check_share("ci_prob", ci_prob)
    if not (weights := weights_of(fit)):
        raise DataError("this fit has no effects; fit one with covariates= (--covariate) or a position effect.")
    pairs = fit.data.modelled

    def by_task(params: Params) -> Floats:
        return np.bincount(pairs.task_codes, fit.route.log_likelihood(params))

    return table_of(fit, weights, ci_prob, len(weights), by_task if pairs.n_tasks > 1 else None)


def positions(fit: Any) -> Floats:
    """Return draws of each worker's log odds of picking the left of two equal items."""
    draws = trees.complete_draws(fit.tree)
    reads, common = draws.get("reliability", 1.0), draws["position_effect"] if fit.has("position_effect") else 0
    share: Any = reads * expit(draws[POSITION] + common) + (1 - reads) * draws.get("left_bias", 0.5)
    return logit(share.transpose(..., "worker").to_numpy().reshape(-1, fit.data.n_workers))
