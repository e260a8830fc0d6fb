"""The paper's experiments. Truth scores the fits, and in the figures it also chooses among them."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

import bayescrowd as bc
from paper_repro.published import BINS, DAWID_SKENE, ERRORS, LATENT_TRAIT, MAJORITY, MULTICLASS, ORDINAL
from paper_repro.studies import Study

GAMMAS = (0.25, 0.5, 1.0, 2.0, 4.0)
CONVERGED = f"{DAWID_SKENE}, converged"
WITH_PRIOR = f"{DAWID_SKENE}, weak prior"
_AUTHORS_ITERATIONS = 100
_BIN_EDGES = [0, 0.5, 0.6, 0.7, 0.8, 0.9, np.inf]


def point_fits(votes: bc.Votes) -> dict[str, bc.LabelFit]:
    """Return the fits of Tables 2 and 4, with Dawid-Skene both stopped as the authors did and converged."""
    dawid_skene = bc.DawidSkene.maximum_likelihood(prevalence="uniform")
    with warnings.catch_warnings(action="ignore", category=bc.ConvergenceWarning):
        stopped = dawid_skene.fit(votes, max_iter=_AUTHORS_ITERATIONS)
    return {
        MAJORITY: bc.MajorityVote().fit(votes),
        DAWID_SKENE: stopped,
        CONVERGED: dawid_skene.fit(votes),
        LATENT_TRAIT: bc.LatentTrait().fit(votes),
        MULTICLASS: bc.MMCE.paper(gamma="cv").fit(votes),
        ORDINAL: bc.MMCE.paper(gamma="cv", ordinal=True).fit(votes),
    }


def posteriors(fits: Mapping[str, bc.LabelFit], draws: int) -> dict[str, bc.LabelFit]:
    """Return the posteriors of the point fits' models, and of Dawid-Skene with a weak Dirichlet prior."""
    weak = bc.DawidSkene(prevalence="uniform", prior_strength=2.5)
    models = {DAWID_SKENE: fits[DAWID_SKENE].model, WITH_PRIOR: weak}
    models |= {name: fits[name].model for name in (LATENT_TRAIT, MULTICLASS, ORDINAL)}
    return {name: bc.aggregate(fits[ORDINAL].data, model, "posterior", draws=draws) for name, model in models.items()}


def errors(fit: bc.LabelFit, truth: pd.Series) -> pd.Series:
    return pd.Series(bc.score(fit, truth))[ERRORS]


def errors_by_confidence(fit: bc.LabelFit, truth: pd.Series) -> pd.DataFrame:
    """Return Table 3, whose L2, unlike that of the other tables, is the mean squared error without its root."""
    confidence = fit.tasks().loc[truth.index, "probability"]
    bins = pd.cut(confidence, _BIN_EDGES, labels=BINS, right=False)
    scores = {name: bc.score(fit, part) for name, part in truth.groupby(bins, observed=True)}
    table = pd.DataFrame(scores).T.reindex(BINS).fillna({"n_tasks": 0})
    return table[["n_tasks", *ERRORS]].assign(l2=table["l2"] ** 2)


def validation_trials(study: Study, n_trials: int, seed: int = 0) -> pd.DataFrame:
    """Return the test errors by method, trial and validation size, with gamma chosen on the validation tasks.

    No fit sees any truth, so each gamma is fitted once and serves all trials.
    """
    with warnings.catch_warnings(action="ignore", category=bc.DataWarning):  # The largest gammas collapse the fit.
        fits = {
            name: [bc.MMCE.paper(gamma=gamma, ordinal=name == ORDINAL).fit(study.votes) for gamma in GAMMAS]
            for name in (MULTICLASS, ORDINAL)
        }
    rng, rows = np.random.default_rng(seed), {}
    for trial in range(n_trials):
        shuffled = study.truth.sample(frac=1, random_state=rng)
        test, rest = shuffled.iloc[: study.n_test], shuffled.iloc[study.n_test :]
        for name, candidates in fits.items():
            for size in study.validation_sizes:
                rows[name, trial, size] = errors(best_on(rest.iloc[:size], candidates), test)
    return pd.DataFrame(rows).T.rename_axis(["method", "trial", "size"])


def best_on(validation: pd.Series, candidates: list[bc.LabelFit]) -> bc.LabelFit:
    """Return the fit that errs least on these tasks. Log loss breaks ties, as under ``gamma="gold"``."""

    def losses(fit: bc.LabelFit) -> tuple[float, float]:
        scores = bc.score(fit, validation)
        return scores["l0"], scores["log_loss"]

    return min(candidates, key=losses)
