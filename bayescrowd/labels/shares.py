"""How common each class is in groups of tasks: by the model, or by a random sample of gold where there is one."""

from dataclasses import replace

import numpy as np

from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import Codes, Floats, draw_dirichlet, normalise, sums
from bayescrowd.support.progress import Progress

DRAWS = 400
_EM_ROUNDS, _GIBBS_ROUNDS = 200, 10
_IMAGINED = 1.0  # Tasks in each group, shared out evenly among the classes.
_LEAST_GOLD, _GOLD_BY_STRATUM, _MOST_LEVELS = 3, 15, 4
_IMAGINED_GOLD, _UNFORESEEN = 3.0, 0.3  # Tasks in all strata together, and the share that owes nothing to the fit.


def by_model(fit: LabelFit, groups: Codes, rng: np.random.Generator) -> Floats:
    """Return shares by draw, group of tasks and class. A task in the group -1 does not count.

    The shares that the crowd perceives are found by EM, and for intervals then by a few Gibbs steps at each draw.
    """
    # The tasks without a group form one more, which is dropped at the end.
    votes, n_classes, n_groups, groups = fit.data, fit.data.n_classes, groups.max() + 1, groups % (groups.max() + 2)
    shares = np.full((groups.max() + 1, n_classes), 1 / n_classes)
    imagined, n_draws = np.full(shares.shape, _IMAGINED / n_classes), DRAWS if fit.has_intervals else 1
    n_steps = _GIBBS_ROUNDS if fit.is_posterior else min(n_draws - 1, 1)  # A point estimate's draws form one chain.
    draws: list[Floats] = []
    with Progress("Estimating the class shares", n_draws) as counter:
        for params in fit.plausible(n_draws, rng):
            if fit.is_posterior or not draws:
                overall = fit.route.overall_shares(params)
                likelihoods = fit.route.e_step(params).probabilities / overall.clip(1e-300)
            for _ in range(0 if draws else _EM_ROUNDS):
                shares = normalise(sums(votes.over_tasks(normalise(likelihoods * shares[groups])), groups) + imagined)
            for _ in range(n_steps):
                classes = votes.draw_classes(normalise(likelihoods * shares[groups]), rng)
                shares = draw_dirichlet(sums(votes.over_tasks(classes), groups) + imagined, rng)
            draws.append(shares @ params["shared_errors"] if fit.model.shared_errors else shares)
            counter.advance()
    return np.array(draws)[:, :n_groups]


def by_random_gold(fit: LabelFit, groups: Codes, rng: np.random.Generator) -> Floats:
    """Return shares by draw, group and class, for groups that each have some random gold.

    Tasks fall into strata by their label and its probability, and the random gold shows what each stratum holds. A
    poor crowd makes the strata mixed and the intervals wide, but cannot bias them.
    """
    votes, blind, draws = fit.data, _blind(fit), []
    random_gold = np.where(votes.is_random_gold, votes.gold_codes, NO_GOLD)
    for group in range(groups.max() + 1):
        probabilities, gold = blind[groups == group], random_gold[groups == group]
        strata = _strata(probabilities, int((gold >= 0).sum()))
        sizes, known = np.bincount(strata), np.eye(votes.n_classes)[gold[gold >= 0]]
        foreseen = (1 - _UNFORESEEN) * normalise(sums(probabilities, strata)) + _UNFORESEEN * _blurred(probabilities)
        counts = sums(known, strata[gold >= 0], len(sizes)) + _IMAGINED_GOLD / len(sizes) * foreseen
        draws.append([draw_dirichlet(sizes.astype(float), rng) @ draw_dirichlet(counts, rng) for _ in range(DRAWS)])
    return np.swapaxes(draws, 0, 1)


def _blind(fit: LabelFit) -> Floats:
    """Return class probabilities that owe nothing to the random gold, or gold tasks would seem easier than the rest.

    Only the start does, so that the classes keep any names that the gold gave them.
    """
    votes, fitted = fit.data, fit.explained
    others = np.where(votes.is_random_gold, NO_GOLD, votes.gold_codes).astype(np.int32)
    route = fitted.route.for_votes(replace(votes, gold_codes=others, random_gold=()))
    return route.layer.perceived(route.e_step(route.climb(fitted.perceived()).params).probabilities)


def _blurred(probabilities: Floats) -> Floats:
    """Return shares halfway between the fit's and equal ones."""
    return (probabilities.mean(axis=0) + 1 / probabilities.shape[1]) / 2


def _strata(probabilities: Floats, n_gold: int) -> Codes:
    """Return a stratum for each task. A label has as many levels of probability as its share of the gold can fill.

    Labels that can expect hardly any gold share their strata.
    """
    labels, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1).round(9)
    labels = np.where(np.bincount(labels)[labels] * n_gold < _LEAST_GOLD * len(labels), -1, labels)
    levels = np.zeros(len(labels), np.int64)
    for label in np.unique(labels):
        own = labels == label
        n_levels = int(np.clip(n_gold * own.mean() // _GOLD_BY_STRATUM, 1, _MOST_LEVELS))
        levels[own] = np.searchsorted(np.quantile(confidence[own], np.arange(1, n_levels) / n_levels), confidence[own])
    return np.unique(labels * _MOST_LEVELS + levels, return_inverse=True)[1]
