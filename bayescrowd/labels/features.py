"""Features: task columns on which the class is regressed, jointly with the workers (Raykar et al., 2010).

With x[j] for the terms of task j, which are centred, and standardised if they are numbers::

    feature_effect[f, k] ~ Normal(0, feature_sd)
    class[j]             ~ Categorical(softmax(log prevalence + x[j] @ feature_effect))
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayescrowd.core import facts, terms
from bayescrowd.core.graph import SMALLEST, normal
from bayescrowd.inference.lbfgs import ascend
from bayescrowd.labels.data import Votes
from bayescrowd.labels.tables import posterior
from bayescrowd.labels.tallies import NO_GOLD
from bayescrowd.support.arrays import Floats, Tensor, normalise
from bayescrowd.support.compat import import_pymc
from bayescrowd.support.errors import listing, plural
from bayescrowd.support.progress import Progress

NAME, DIMS = "feature_effect", ("feature", "true_label")
_LEAST_TASKS = 2  # For a level. One that a single task has, such as its text, predicts no other.
# The sd of a logit under the prior, were the terms unrelated: what a simulation uses, and what is tried.
_USUAL_SPREAD, _NO_SPREAD, _SPREADS = 1.0, 0.01, 2.0 ** np.arange(-3, 5, 0.5)
_FOLDS, _MOST_TASKS, _REDUCTION = 5, 5000, 0.03
_CHANCE_GAIN = 2.0  # In nats.


class Regression(NamedTuple):
    """Terms by task, dense or sparse, whose coefficients by class add to the logits of the class prior."""

    design: Any
    sd: float
    ids: pd.Index  # Of the terms, and named for their dimension.

    @classmethod
    def on_features(cls, model: Any, votes: Votes) -> Self:
        chosen = terms_for(model, votes)
        sd = _USUAL_SPREAD / np.sqrt(max(len(chosen), 1)) if model.feature_sd == "auto" else model.feature_sd
        return cls(terms.design(chosen, votes.task_table, votes.tasks), sd, terms.names(chosen, DIMS[0]))

    def define(self, graph: Any, prevalence: Tensor) -> Tensor:
        """Add the coefficients to the PyMC model, and return each task's class prior."""
        pm = import_pymc()
        graph.add_dim(DIMS[0], self.ids)
        logits = pm.Data("features", self.design, dims=("task", DIMS[0])) @ normal(NAME, 0, self.sd, dims=DIMS)
        return pm.math.softmax(pm.math.log(pm.math.maximum(prevalence, SMALLEST)) + logits, axis=-1)


def terms_for(model: Any, votes: Votes) -> terms.Terms:
    """Return the terms that a model has settled on, or else those of its columns on the tasks with votes."""
    if model.feature_terms is not None:
        return model.feature_terms
    columns = facts.chosen(votes.task_table, model.features, "features", "task")
    return terms.terms_of(facts.rows_for(votes.task_table, votes.tasks)[columns], _LEAST_TASKS)


def unused(model: Any, votes: Votes) -> tuple[str, ...]:
    """Return a notice of the columns that give no term."""
    used = {term.column for term in model.feature_terms}
    named = facts.chosen(votes.task_table, model.features, "features", "task")
    if not (idle := [name for name in named if name not in used]):
        return ()
    return (
        f"Left {listing(idle)} out of the features, because a column is of no use if it is constant, or is text that "
        "differs on every task.",
    )


def learned_sd(model: Any, plain: Any) -> tuple[float, str]:
    """Return the prior sd under which the features best predict the votes of unseen tasks, and a notice.

    A joint mode would send the sd to 0, and many terms can fit any labels, so only unseen tasks can judge it. The
    workers are held where ``plain``, the route without features, puts them.
    """
    votes, params = plain.data, plain.rough_fit()
    kept, shares = slice(None, None, -(-len(votes.tasks) // _MOST_TASKS)), plain.overall_shares(params)
    evidence = normalise(plain.e_step(params).probabilities / shares.clip(SMALLEST))[kept]
    design = Regression.on_features(model, votes).design[kept]
    counts = votes.over_tasks(np.ones(len(votes.tasks)))[kept]
    (n_tasks, n_terms), n_classes = design.shape, len(shares)
    is_held_out = np.arange(n_tasks)[:, None] % _FOLDS == np.arange(_FOLDS)
    # All folds are one problem, with a column for each fold and class. The first term is the intercept.
    design, log_shares = np.column_stack([np.ones(n_tasks), design]), np.log(shares + SMALLEST)
    weights, log_evidence = counts[:, None] * ~is_held_out, np.log(evidence + SMALLEST)[:, None]
    information = np.outer(counts @ design**2, np.tile(shares * (1 - shares), _FOLDS)) / 2
    no_gold = np.full(n_tasks * _FOLDS, NO_GOLD, np.int32)

    def logits(vector: Floats) -> Floats:
        return (design @ vector.reshape(len(information), -1)).reshape(n_tasks, _FOLDS, n_classes) + log_shares

    def refitted(vector: Floats, sd: float) -> Floats:
        precision = np.append(1.0, np.full(n_terms, sd**-2)).repeat(_FOLDS * n_classes)

        def log_density(point: Floats) -> tuple[float, Floats]:
            prior = posterior(logits(point).reshape(-1, n_classes), np.zeros(n_classes), no_gold)[0]
            prior = prior.reshape(n_tasks, _FOLDS, n_classes)
            likelihood = np.einsum("tfk,tk->tf", prior, evidence) + SMALLEST
            surplus = weights[..., None] * prior * (evidence[:, None] / likelihood[..., None] - 1)
            gradient = (design.T @ surplus.reshape(n_tasks, -1)).ravel() - precision * point
            return float(np.vdot(weights, np.log(likelihood)) - precision @ point**2 / 2), gradient

        return ascend(log_density, vector, information.ravel() + precision, _REDUCTION)

    vector, scores = np.zeros(information.size), list[float]()
    sds = np.append(_NO_SPREAD, _SPREADS) / np.sqrt(max(n_terms, 1))
    with Progress("Learning how far to trust the features"):
        for sd in sds:
            unseen = logits(vector := refitted(vector, sd))[is_held_out]
            scores.append(counts @ (logsumexp(unseen + log_evidence[:, 0], axis=1) - logsumexp(unseen, axis=1)))
            if scores[-1] < max(scores) - 0.5:
                break
    best, size = int(np.argmax(scores)), plural(n_terms, "term")
    if scores[best] - scores[0] < _CHANCE_GAIN:
        best, verdict = 0, "do not predict the votes of unseen tasks, so they count for next to nothing"
    else:
        verdict = "help to predict the votes of unseen tasks, and so inform each label"
    return float(f"{sds[best]:.2g}"), f"The features ({size}) {verdict}."
