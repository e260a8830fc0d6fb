"""MMCE against the 2014 paper's equations and figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import norm

import bayescrowd as bc
from bayescrowd.support.compat import import_arviz, import_pymc
from tests.cases import mmce_entry
from tests.helpers import assert_fits_equal, estimate, table, unanimous

short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

# Table 1, with a letter a region: A is (<, <), B (<, >=), C (>=, <) and D (>=, >=).
TABLE_1 = {
    1: ["ABBB", "CDDD", "CDDD", "CDDD"],
    2: ["AABB", "AABB", "CCDD", "CCDD"],
    3: ["AAAB", "AAAB", "AAAB", "CCCD"],
}


def test_the_ordinal_basis_is_table_1():
    basis = bc.MMCE.ordinal_basis([0, 1, 2, 3])
    for threshold, rows in TABLE_1.items():
        letters = np.array([list(row) for row in rows])
        for region, letter in zip(basis.sel(threshold=threshold).values.reshape(4, 4, 4), "ABCD", strict=True):
            np.testing.assert_array_equal(region, letters == letter)


def test_ordinal_effects_give_the_matrices_of_equation_11():
    model = bc.MMCE.paper(gamma=0.25, ordinal=True)
    crowd = model.simulate(n_tasks=3, n_workers=2, n_classes=4, votes_per_task=2)
    params = {name: array.values for name, array in crowd.parameters.items()}
    forms = zip(("worker_effect", "task_effect"), model.forms(crowd.data.n_classes), strict=True)
    by_model = {name: form.matrices(params[name]) for name, form in forms}
    for name, matrices in by_model.items():
        by_loops = [[[mmce_entry(effect, c, k) for k in range(4)] for c in range(4)] for effect in params[name]]
        by_basis = crowd.parameters[name].dot(bc.MMCE.ordinal_basis(range(4)), ["threshold", "true_side", "given_side"])
        assert_allclose(matrices, by_loops)
        assert_allclose(by_basis, by_loops)


@pytest.mark.parametrize("make", [bc.MMCE.paper, bc.MMCE])
def test_the_two_forms_coincide_for_two_classes(make):
    votes = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20).simulate(n_tasks=100, n_workers=8, n_classes=2).data
    multiclass, ordinal = (make(gamma=0.5, ordinal=ordinal).fit(votes) for ordinal in (False, True))
    assert_allclose(ordinal.probabilities, multiclass.probabilities, atol=1e-7)
    assert_allclose(estimate(ordinal)["worker_effect"][:, 0], estimate(multiclass)["worker_effect"], atol=1e-7)
    assert ordinal.log_density == pytest.approx(multiclass.log_density)


@pytest.mark.parametrize(
    ("settings", "alpha", "beta"),
    [
        ({"gamma": 0.5}, 4.5, 67.5),
        ({"alpha": 2}, 2, 30),
        ({"gamma": 0.25, "beta": 7}, 2.25, 7),
        ({"alpha": 2, "beta": 3}, 2, 3),
    ],
)
def test_the_priors_follow_equation_17(crowd, settings, alpha, beta):
    """Three classes, and 15 times as many tasks as workers."""
    fit = bc.MMCE.paper(**settings).fit(crowd.data)
    effects, likelihood = estimate(fit), fit.route.e_step(estimate(fit)).log_likelihood.sum()
    prior = norm.logpdf(effects["worker_effect"], 0, alpha**-0.5).sum()
    prior += norm.logpdf(effects["task_effect"], 0, beta**-0.5).sum()
    assert fit.log_density == pytest.approx(float(likelihood) + prior)


def algorithm_1(votes, alpha, beta, n_rounds):
    """The paper's algorithm, with the halved penalty that its tables need, by numerical gradients."""
    task, worker, label = votes.task_codes, votes.worker_codes, votes.label_codes
    beliefs = pd.crosstab(task, label, normalize="index").to_numpy()

    def log_likelihoods(vector):
        sigma, tau = np.split(vector.reshape(-1, 2, 2), [votes.n_workers])
        by_vote = log_softmax(sigma[worker] + tau[task], axis=-1)[range(len(task)), :, label]
        penalty = alpha / 2 * (sigma**2).sum() + beta / 2 * (tau**2).sum()
        return pd.DataFrame(by_vote).groupby(task).sum().to_numpy(), penalty

    def loss(vector, beliefs):
        by_class, penalty = log_likelihoods(vector)
        return penalty - (beliefs * by_class).sum()

    for _ in range(n_rounds):
        vector = minimize(loss, np.zeros(4 * (votes.n_workers + votes.n_tasks)), (beliefs,)).x
        beliefs = np.exp(log_softmax(log_likelihoods(vector)[0], axis=-1))
    return beliefs


@short_chains
@pytest.mark.parametrize(("n_rounds", "max_iter"), [(1, 1), (25, 10_000)])
def test_em_is_algorithm_1(n_rounds, max_iter):
    votes = bc.Votes.from_frame(table(np.repeat(range(4), 3), [0, 1, 2] * 4, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0]))
    fit = bc.MMCE.paper(alpha=0.3, beta=2).fit(votes, max_iter=max_iter)
    assert_allclose(fit.probabilities, algorithm_1(votes, 0.3, 2, n_rounds), atol=1e-4)


@pytest.mark.parametrize("task_effect", ["matrix", "vector"])
@pytest.mark.slow
def test_draws_under_the_papers_prior_are_relabelled(crowd, task_effect):
    model = bc.MMCE.paper(gamma=0.25, task_effect=task_effect)
    fit = model.sample(crowd.data, draws=400, tune=200)
    draws = fit.tree["posterior"].to_dataset()
    swapped = draws.assign_coords(true_label=[1, 2, 0])
    restored = model.from_trace(swapped, crowd.data)
    assert_allclose(restored.probabilities, fit.probabilities)
    assert_allclose(restored.tree["posterior"]["task_effect"], draws["task_effect"])
    assert restored.log_density == pytest.approx(fit.log_density)
    assert (fit.labels == crowd.truth).mean() > 0.85


@short_chains
@pytest.mark.filterwarnings("ignore:The fit has collapsed")
@pytest.mark.parametrize("replaced", ["prevalence", "worker_effect"])
def test_draws_under_a_replaced_prior_keep_their_names(crowd, replaced):
    model, pm = bc.MMCE.paper(gamma=0.25), import_pymc()
    draws = model.sample(crowd.data, draws=10, tune=50).tree["posterior"].to_dataset()
    draws = draws.assign_coords(true_label=[1, 2, 0]).sortby("true_label").drop_vars("confusion")
    graph = None
    if replaced == "prevalence":
        draws["prevalence"] = draws["prevalence"] * 0 + [0.7, 0.2, 0.1]
    else:
        graph = model.to_pymc(crowd.data, priors={"worker_effect": pm.Normal.dist(np.eye(3), 1)})
    kept = model.from_trace(draws, crowd.data, graph=graph).tree["posterior"]
    assert_allclose(kept[replaced], draws[replaced])


def test_merged_classes_are_announced():
    """Errors go to neighbouring classes, which the prior then finds cheaper to merge than to tell apart."""
    story = bc.LatentTrait(prior_accuracy=0.7, discrimination_sd=0.1, leaning_sd=0.1, prevalence="uniform")
    crowd = story.simulate(n_tasks=300, n_workers=10, n_classes=5, votes_per_task=3)
    with pytest.warns(bc.DataWarning, match="few or no tasks are labelled"):
        fit = bc.MMCE.paper(gamma=0.25).fit(crowd.data)
    assert (fit.labels == 2).sum() < (crowd.truth == 2).sum() / 4


def test_the_papers_prior_collapses_aloud_and_the_plain_one_holds():
    """Ten classes, and workers of unequal ability: among equals, nothing can beat the majority."""
    crowd = bc.GLAD().simulate(n_tasks=200, n_classes=10, votes_per_task=4)
    with pytest.warns(bc.DataWarning, match="collapsed"):
        bc.MMCE.paper(gamma=0.25).fit(crowd.data)
    accuracy = [bc.score(model.fit(crowd.data), crowd.truth)["accuracy"] for model in (bc.MajorityVote(), bc.MMCE())]
    assert accuracy[1] >= accuracy[0]


@pytest.mark.parametrize("name", ["ms", "product"])
def test_the_plain_model_is_no_worse_than_the_majority(name, public_data):
    dataset = bc.datasets.load(name)
    majority, plain = (bc.score(model.fit(dataset.data), dataset.truth) for model in (bc.MajorityVote(), bc.MMCE()))
    assert plain["accuracy"] >= majority["accuracy"]


def test_the_plain_model_is_near_the_papers_on_web(public_data):
    web = bc.datasets.load("web")
    paper, plain = (bc.score(model.fit(web.data), web.truth) for model in (bc.MMCE.paper(gamma=0.25), bc.MMCE()))
    assert plain["accuracy"] >= paper["accuracy"] - 0.02


@pytest.mark.slow
def test_the_ordinal_posterior_on_web(public_data):
    web = bc.datasets.load("web")
    fit = bc.MMCE.paper(gamma=0.25, ordinal=True).sample(web.data)
    assert bc.score(fit, web.truth)["l0"] <= 0.115
    assert import_arviz().rhat(fit.tree["posterior"].to_dataset()[["accuracy"]])["accuracy"].max() < 1.05


@short_chains
@pytest.mark.both_stacks
def test_thresholds_carry_the_users_levels_through_saving_and_thinning(named_votes, tmp_path):
    fit = bc.MMCE(ordinal=True).sample(named_votes, draws=20, tune=20, memory_budget_mb=0.2)
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)
    assert fit.tree["thinned_task_effect"]["threshold"].values.tolist() == ["mid", "high"]


@short_chains
def test_one_class_leaves_the_ordinal_paper_model_nothing_to_learn(tmp_path):
    fit = bc.MMCE.paper(ordinal=True).sample(unanimous([3] * 4), draws=10)
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").labels.tolist() == [3] * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": "auto"}, "'cv' or 'gold'"),
        ({"gamma": 0}, "gamma must be a finite number above 0"),
        ({"beta": -1}, "beta must be"),
        ({"ordinal": "yes"}, "True or False"),
        ({"task_effect": "none"}, "'matrix', 'vector'"),
        ({"gamma": "gold", "alpha": 2}, "nothing to choose"),
        ({"folds": 1}, "at least 2"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(bc.DataError, match=message):
        replace(bc.MMCE(), **settings)
