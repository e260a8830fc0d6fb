"""What the votes of each group say of settings that have no joint mode with the scores."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.links import laplacian
from bayescrowd.rankings.models.bradley_terry import BradleyTerry
from bayescrowd.rankings.stretch import stretched
from bayescrowd.support.arrays import Floats, Params
from bayescrowd.support.progress import Progress

LINK_SDS = np.array([0, 0.125, 0.25, 0.5, 1, 2, 4])  # In logits.
_NONE = 1 / 3  # The prior probability of 0. The other values are log-Normal around one logit.
_HOPELESS = 10.0  # In log evidence, below the best so far.
_MOST_STEPS, _LEAST_RISE = 50, 1e-3


def link_sds(model: BradleyTerry, pairs: Comparisons) -> dict[int, float]:
    """Return the posterior mean of ``link_sd`` for each thinly linked group, unless it is more likely 0 than not.

    The mean of 0 and a few unlikely values would be enough to tilt a long ladder.
    """
    if not (drifts := model.links(pairs).drifts):
        return {}
    evidence, of_others = log_evidence(model, pairs), np.exp(-(np.log(LINK_SDS[1:]) ** 2) / 2)
    prior = np.append(_NONE, (1 - _NONE) * of_others / of_others.sum())
    weights = prior[:, None] * np.exp(evidence - evidence.max(axis=0))
    weights /= weights.sum(axis=0)
    means = dict(zip(drifts, LINK_SDS @ weights * (weights[0] < 0.5), strict=True))
    return {group: float(f"{mean:.2g}") for group, mean in means.items() if mean}


def log_evidence(model: BradleyTerry, pairs: Comparisons) -> Floats:
    """Return by `LINK_SDS` and thinly linked group the log probability of its votes, less a constant for the group.

    The scores are integrated out by Laplace's method. Its determinant is taken in full along the drift's directions,
    and from the diagonal in the others.
    """
    drifts, variance, params = model.links(pairs).drifts, (model.score_sd or np.inf) ** 2, None
    evidence = np.full((len(LINK_SDS), len(drifts)), -np.inf)
    basis = replace(model, link_sd=1).score_stretch(pairs)
    with Progress("Weighing the thin links", len(LINK_SDS)) as counter:
        for row, link_sd in zip(evidence, LINK_SDS, strict=True):
            route = replace(model, link_sd=link_sd).route(pairs)
            params = _mode(route, params)
            heights, information = _heights(route, params), _information(route, params)
            of_items = np.log1p(variance * information.diagonal()[basis.items])
            for n, ((group, drift), (rows, _, along)) in enumerate(
                zip(drifts.items(), basis.parts(information), strict=True)
            ):
                wide, narrow = (np.eye(len(along)) + along * (variance + (sd * drift.sds) ** 2) for sd in (link_sd, 0))
                volume = np.linalg.slogdet(wide)[1] - np.linalg.slogdet(narrow)[1] + of_items[rows].sum()
                row[n] = heights[group] - volume / 2
            counter.advance()
            if (row < evidence.max(axis=0) - _HOPELESS).all():
                break
    return evidence


def of_scores(model: BradleyTerry, pairs: Comparisons) -> float:
    """Return the log probability of all the votes under a prior of one part, as `log_evidence` does."""
    route, stretch, variance = model.route(pairs), model.score_stretch(pairs), (model.score_sd or np.inf) ** 2
    information = _information(route, params := _mode(route, None))
    own = stretched(params["score"] - model.expected_scores(pairs), stretch.inverse)
    [(_, _, along)] = stretch.parts(information)
    wide, narrow = (np.eye(len(along)) + along * variance * factors**2 for factors in (stretch.factors[0], 1))
    volume = (
        np.linalg.slogdet(wide)[1] - np.linalg.slogdet(narrow)[1] + np.log1p(variance * information.diagonal()).sum()
    )
    return float(route.e_step(params).log_likelihood.sum() - (own @ own / variance + volume) / 2)


def heights(model: BradleyTerry, pairs: Comparisons) -> Floats:
    """Return by group the log density of its votes and scores at the mode, less the prior's constant."""
    return _heights(route := model.route(pairs), _mode(route, None))


def _mode(route: Any, params: Params | None) -> Params:
    """Return parameters whose density is as good as the highest, searching from ``params`` if given."""
    found, height = params or route.m_step(route.start()), -np.inf
    for _ in range(_MOST_STEPS):
        found = route.m_step(route.start(), found)
        last, height = height, route.log_density(found, route.e_step(found))
        if height < last + _LEAST_RISE:
            break
    return found


def _heights(route: Any, params: Params) -> Floats:
    model, links = route.model, route.model.links(route.data)
    own = stretched(params["score"], model.score_stretch(route.data).inverse) / model.score_sd
    of_votes = np.bincount(links.groups[route.matches.left], route.e_step(params).log_likelihood, links.n_groups)
    return of_votes - np.bincount(links.groups, own**2) / 2


def _information(route: Any, params: Params) -> Any:
    """Return minus the Hessian of the log-likelihood in the scores."""
    left, right, _ = route.outcomes(params).T
    weights = route.counts.sum(axis=1) * (left + right - (left - right) ** 2) / 4
    return laplacian(route.matches.left, route.matches.right, weights, route.data.n_items)
