"""How common each class is in groups of tasks, by the model."""

import numpy as np
from scipy.special import softmax

from bayescrowd.core.priors import log_polya
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.resampling import Grouping
from bayescrowd.labels.shared_errors import NAME
from bayescrowd.support.arrays import Codes, Floats, normalise, sums
from bayescrowd.support.progress import Progress

DRAWS = 400
_EM_ROUNDS, _GIBBS_ROUNDS = 200, 10
_IMAGINED = 1.0  # Tasks in each group, shared out evenly among the classes.
_LIKENESS = 2.0 ** np.arange(7)  # How many gold tasks the overall errors may be worth in one group.
_EPSILON = 1e-12


def by_model(fit: LabelFit, grouping: Grouping, rng: np.random.Generator) -> Floats:
    """Return shares by draw, group of tasks and class.

    The shares that the crowd perceives are found by EM, and for intervals then by a few Gibbs steps at each draw.
    """
    # The tasks without a group form one more, which is dropped at the end.
    votes, n_groups = fit.data, grouping.n_groups
    groups, prompts = grouping.groups % (n_groups + 1), grouping.units
    shares = np.full((groups.max() + 1, votes.n_classes), 1 / votes.n_classes)
    imagined, n_draws = _IMAGINED * shares, DRAWS if fit.has_intervals else 1
    n_steps = _GIBBS_ROUNDS if fit.is_posterior else min(n_draws - 1, 1)  # A point estimate's draws form one chain.
    errors, draws = _GroupErrors(fit, groups) if fit.model.shared_errors and groups.any() else None, list[Floats]()
    route = fit.route.for_votes(votes.without_gold()) if errors and votes.is_gold.any() else fit.route
    # Without gold, the shared errors owe nothing to the rest. They have a long tail, and so all their draws are used.
    are_apart = not errors and not votes.is_gold.any() and len(fit.error_draws()) > n_draws > 1
    with Progress("Estimating the class shares", n_draws) as counter:
        for params in fit.plausible(n_draws, rng):
            if fit.is_posterior or not draws:
                likelihoods = route.e_step(params).probabilities / route.overall_shares(params).clip(1e-300)
            for _ in range(0 if draws else _EM_ROUNDS):
                shares = normalise(sums(votes.over_tasks(normalise(likelihoods * shares[groups])), groups) + imagined)
            for _ in range(n_steps):
                classes = votes.draw_classes(normalise(likelihoods * shares[groups]), rng)
                # A sum of such weights is a Gamma draw, so the shares are Dirichlet, and go together by their prompts.
                weights = rng.standard_exponential(prompts.max() + 1)[prompts]
                counted = votes.task_counts is not None
                drawn = rng.standard_gamma(votes.over_tasks(classes)) if counted else classes * weights[:, None]
                shares = normalise(sums(drawn, groups) + rng.standard_gamma(imagined))
                if errors:
                    errors.redraw(classes, weights, params[NAME], rng)
            to_truth = errors.matrices if errors else params.get(NAME, np.eye(votes.n_classes))
            draws.append(shares if are_apart else (shares[:, None] @ to_truth)[:, 0])
            counter.advance()
    if are_apart:
        matrices = fit.error_draws()
        return np.resize(draws, (len(matrices), *shares.shape))[:, :n_groups] @ matrices
    return np.array(draws)[:, :n_groups]


class _GroupErrors:
    """Each group's own shared errors: a Dirichlet around the overall ones, updated by the group's own gold.

    The gold tasks' perceived classes are drawn by their votes alone, as the others' are. So the matrices also make up
    for workers who answer differently in a group than the model thinks.
    """

    def __init__(self, fit: LabelFit, groups: Codes) -> None:
        self._gold, usual = fit.route.layer.gold, fit.mean(NAME)
        self._groups, self._known = groups[self._gold], fit.data.gold_codes[self._gold]
        self.matrices = np.tile(usual, (int(groups.max()) + 1, 1, 1))
        # Gold of a class that was picked more often than others counts for less.
        odds = np.array(fit.model.gold_odds or np.ones(len(usual)))[self._known]
        odds[fit.data.is_random_gold[self._gold]] = 1
        self._weights = len(odds) * normalise(1 / odds) if len(odds) else odds

    def redraw(self, classes: Floats, weights: Floats, overall: Floats, rng: np.random.Generator) -> None:
        counts, drawn = np.zeros((2, *self.matrices.shape))
        cells = self._groups, classes[self._gold].argmax(axis=1), self._known
        np.add.at(counts, cells, self._weights)
        np.add.at(drawn, cells, self._weights * weights[self._gold])
        rows, centres = counts.reshape(-1, len(overall)), np.tile(overall + _EPSILON, (len(counts), 1))
        # The overall errors were fitted to this gold. That uses up one group's evidence of how alike the groups are,
        # and puts those errors that much farther from a group without gold.
        has_gold = counts.any(axis=(1, 2), keepdims=True)
        used = 1 / has_gold.sum() if has_gold.any() else 0
        evidence = np.array([log_polya(rows, size * centres).sum() for size in _LIKENESS])
        likeness = rng.choice(_LIKENESS, p=softmax((1 - used) * evidence)) / np.where(has_gold, 1, 1 + used)
        self.matrices = normalise(rng.standard_gamma(likeness * overall, drawn.shape) + drawn)
