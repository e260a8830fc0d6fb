"""A model that is only a graph gets everything, and a changed model is never taken for the standard one."""

import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from scipy.special import expit, softmax

import bayescrowd as bc
from bayescrowd.support.compat import import_arviz
from tests.helpers import assert_fits_equal, estimate, mean_and_error, table, unanimous
from tests.own_models import OneSkill, Thurstone, model_of, one_coin, pm
from tests.pair_cases import games

short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
EVEN = np.full(3, 1 / 3)


@pytest.fixture(scope="module")
def labelled():
    return OneSkill().simulate(n_tasks=150, n_workers=8, votes_per_task=5, seed=1)


@pytest.fixture(scope="module")
def compared():
    return Thurstone().simulate(n_items=6, n_workers=5, n_comparisons=400, seed=1)


def plain_em(votes):
    """OneSkill's class probabilities at its mode, with one root to find for each worker."""
    task, worker, label, n_classes = votes.task_codes, votes.worker_codes, votes.label_codes, votes.n_classes
    beliefs = votes.tally() / votes.tally().sum(axis=1, keepdims=True)
    for _ in range(100):
        records = zip(np.bincount(worker, beliefs[task, label]), np.bincount(worker), strict=True)
        skill = [optimize.brentq(lambda s, r=right, n=n: r - n * expit(s) - (s - 1), -20, 20) for right, n in records]
        logs = np.tile(np.log(beliefs.sum(axis=0) + 1), (votes.n_tasks, 1))
        np.add.at(logs, task, np.log(one_coin(expit(skill), n_classes))[worker, :, label])
        beliefs = softmax(logs, axis=1)
    return beliefs


@pytest.mark.both_stacks
def test_the_mode_of_a_graph_is_that_of_a_plain_em(public_data):
    votes = bc.datasets.load("rte").data
    fit = OneSkill().fit(votes)
    assert (fit.method, fit.converged) == ("map", True)
    assert_allclose(fit.probabilities, plain_em(votes), atol=1e-5)


def test_the_mode_of_a_ranking_is_that_of_scipy(compared):
    rows = compared.data.to_frame()
    rows.loc[:39, "winner"] = "tie"
    points = rows["winner"].map({"left": 1, "tie": 0.5, "right": 0})

    def loss(score):
        lead = score[rows["left"]] - score[rows["right"]]
        return score @ score / 2 - points @ stats.norm.logcdf(lead) - (1 - points) @ stats.norm.logcdf(-lead)

    fit, best = bc.rank(rows, Thurstone()), optimize.minimize(loss, np.zeros(6)).x
    assert_allclose(fit.scores, best, atol=1e-4)
    assert_allclose(fit.win_probability(), stats.norm.cdf(best[:, None] - best), atol=1e-4)
    predicted = fit.predict(pd.DataFrame({"left": [0, 3], "right": [1, 2]}))
    assert_allclose(predicted["p_left"], stats.norm.cdf(best[[0, 3]] - best[[1, 2]]), atol=1e-4)


@pytest.mark.slow
def test_the_posterior_of_a_graph_matches_quadrature():
    fit = Thurstone().sample(games("a", "b", ["left", "right"], count=[7, 2]), draws=2000, chains=2)
    lead = np.linspace(-8, 8, 2001)
    weights = stats.norm.pdf(lead, 0, 2**0.5) * stats.norm.cdf(lead) ** 7 * stats.norm.sf(lead) ** 2
    for power in (1, 2):
        mean, error = mean_and_error((-np.diff(fit.tree["posterior"]["score"].values)) ** power)
        assert abs(mean - np.average(lead**power, weights=weights)) < 4 * error


@short_chains
@pytest.mark.parametrize("method", [None, pytest.param("posterior", marks=pytest.mark.slow)])
def test_a_label_model_goes_through_everything(labelled, method, tmp_path):
    votes, rows = labelled.data, labelled.data.to_frame()
    fit = bc.aggregate(votes, OneSkill(), method, draws=100)
    assert bc.score(fit, labelled.truth)["accuracy"] > 0.85
    assert fit.workers()["accuracy"].corr(labelled.parameters["accuracy"].to_series()) > 0.9
    assert bc.check(fit).passed
    assert bc.verdicts(fit)["accuracy"].sort_index().equals(fit.workers()["accuracy"])
    assert bc.review_queue(fit, 1)["probability"].iloc[0] < 0.8
    assert_allclose(bc.prevalence(fit)["prevalence"], fit.mean("prevalence"), atol=0.02)
    assert_allclose(fit.predict(rows[:50]).probabilities, fit.probabilities[:10], atol=1e-9)
    assert OneSkill().prior_predictive(votes, draws=3).shape == fit.posterior_predictive(draws=3).shape == (3, 750)
    assert "OneSkill" in bc.report(fit, tmp_path / "report.html").read_text()
    updated = fit.update(rows[:50].assign(task=rows["task"] + 1000))
    assert (updated.model, updated.method, updated.data.n_tasks) == (OneSkill(), fit.method, 160)


@short_chains
@pytest.mark.both_stacks
@pytest.mark.parametrize("method", [None, "posterior"])
def test_a_ranking_model_goes_through_everything(compared, method, tmp_path):
    fit = bc.rank(compared.data, Thurstone(), method, draws=100)
    assert bc.score(fit, compared.truth)["spearman"] > 0.9
    assert bc.check(fit).passed
    assert fit.workers()["n_votes"].tolist() == [80] * 5
    assert not {"spammer", "adversarial"} & set(bc.verdicts(fit)["flag"])
    closest = fit.scores.sort_values().diff().idxmin()
    assert closest in bc.review_queue(fit, None)["p_swapped"].idxmax()
    assert fit.posterior_predictive(draws=3).shape == (3, 400)
    assert "Thurstone" in bc.report(fit, tmp_path / "report.html").read_text()
    updated = fit.update(compared.data, repeats="all")
    assert (updated.model, updated.method, updated.data.n_votes) == (Thurstone(), fit.method, 800)


@pytest.mark.slow
def test_a_graph_compares_with_the_built_in_models(labelled, compared):
    table = bc.compare([OneSkill(), "mv", "ds"], labelled.data, folds=3)
    assert table.index[0] == "OneSkill"
    table = bc.compare([Thurstone(), bc.BradleyTerry(score_sd=1.7)], compared.data, folds=3)
    assert -2 < table["elpd_diff"].iloc[1] < 0


@pytest.mark.slow
@short_chains
def test_a_graph_goes_to_other_processes(labelled):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        fits = [OneSkill().sample(labelled.data, draws=20, tune=20, executor=where) for where in (pool, None)]
    assert_fits_equal(*fits)


@short_chains
@pytest.mark.parametrize("method", [None, "posterior"])
def test_a_saved_fit_opens_without_its_model_and_takes_no_other(labelled, method, tmp_path):
    fit, path = bc.aggregate(labelled.data, OneSkill(skill_sd=2), method, draws=20), tmp_path / "fit.nc"
    fit.save(path)
    bc.load(path).save(path)
    bare = bc.load(path)
    assert repr(bare) == repr(fit)
    xr.testing.assert_identical(bare.tree, fit.tree)
    pd.testing.assert_frame_equal(bc.verdicts(bare), bc.verdicts(fit))
    assert "needs the code of the model" in bc.report(bare, tmp_path / "report.html").read_text()
    for work in (bare.predict, bare.update):
        with pytest.raises(bc.DataError, match=r"load\(path, model="):
            work(table(1000, [0, 1], 0))
    assert_fits_equal(bc.load(path, model=OneSkill(skill_sd=2)), fit)
    for other in (OneSkill(), bc.OneCoin(), Thurstone(), bc.MajorityVote()):
        with pytest.raises(bc.DataError):
            bc.load(path, model=other)


class Doubters(bc.DawidSkene):
    def define(self, graph):
        rows = pm.Dirichlet("confusion", np.full(3, 500.0), dims=("worker", "true_label", "given_label"))
        graph.observe(pm.Dirichlet("prevalence", np.full(3, 2.0), dims="label"), confusion=rows)


@short_chains
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(Doubters(), marks=pytest.mark.slow),
        bc.DawidSkene().with_priors(confusion=pm.Dirichlet.dist(np.full(3, 500.0))),
    ],
    ids=["subclass", "replaced prior"],
)
@pytest.mark.slow
def test_a_changed_model_changes_the_draws_the_comparison_and_the_file(labelled, model, tmp_path):
    fit = model.sample(labelled.data, draws=100, tune=100, chains=2)
    assert fit.method == "nuts"
    assert_allclose(fit.mean("confusion"), 1 / 3, atol=0.03)
    table = bc.compare({"standard": "ds", "changed": model}, labelled.data, folds=2)
    assert table.loc["changed", "elpd"] == pytest.approx(-750 * np.log(3), rel=0.02)
    assert table.loc["changed", "elpd_diff"] < -50
    fit.save(tmp_path / "fit.nc")
    assert not isinstance(bc.load(tmp_path / "fit.nc").model, bc.DawidSkene)
    with pytest.raises(bc.DataError, match="not the model that was fitted"):
        bc.load(tmp_path / "fit.nc", model=bc.DawidSkene())
    with pytest.raises(bc.DataError, match="no EM"):
        model.fit(labelled.data, method="em")


def centred(name, dims):
    return pm.Normal(name, 1, pm.HalfNormal("spread"), dims=dims)


def scaled(name, dims):
    return 1 + pm.HalfNormal("spread") * pm.Normal("offset", dims=dims)


@pytest.mark.parametrize("prior", [centred, scaled])
def test_a_learned_scale_has_no_point_estimate(labelled, prior):
    with pytest.raises(bc.DataError, match=r"learns the scale 'spread'.*sample\(\)"):
        OneSkill().with_priors(skill=prior).fit(labelled.data)


def test_a_prior_without_a_mode_has_no_point_estimate(labelled):
    with pytest.raises(bc.DataError, match=r"'prevalence' has a concentration under 1.*sample\(\)"):
        OneSkill().with_priors(prevalence=pm.Dirichlet.dist(np.full(3, 0.5))).fit(labelled.data)


@pytest.mark.slow
@short_chains
def test_a_learned_scale_is_sampled_and_compared():
    crowd = OneSkill(skill_sd=0.5).simulate(n_tasks=600, n_workers=40, seed=1)
    model = OneSkill().with_priors(skill=scaled)
    spread = model.sample(crowd.data).draws("spread")
    assert abs(spread.mean() - crowd.parameters["skill"].std()) < 3 * spread.std() < 0.4
    assert bc.compare({"learned": model, "loose": OneSkill(skill_sd=5)}, crowd.data).index[0] == "learned"


@pytest.mark.parametrize("prior", [pm.Normal.dist(0, 1), pm.Laplace.dist(0, 0.7)], ids=["normal", "laplace"])
def test_the_log_likelihood_has_each_tasks_effects_integrated_out(prior):
    rows = table([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2, [0, 0, 0, 0, 1, 2])
    is_normal = prior.owner.op.name == "normal"
    model = bc.GLAD() if is_normal else bc.GLAD().with_priors(difficulty=prior)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bayescrowd.core.model.warn", lambda *_: None)  # A Laplace prior has a kink at its mode.
        fit = model.fit(rows)
    ability, density = estimate(fit)["ability"], (stats.norm() if is_normal else stats.laplace(0, 0.7)).pdf

    def likelihood(difficulty, labels):
        return one_coin(expit(ability * np.exp(-difficulty)), 3)[range(3), :, labels].prod(axis=0).mean()

    exact = [integrate.quad(lambda d, x=x: density(d) * likelihood(d, x), -9, 9)[0] for x in ([0, 0, 0], [0, 1, 2])]
    found = fit.to_arviz(log_likelihood=True).log_likelihood["votes"][0, 0]
    assert_allclose(found, np.log(exact), atol=0.01)


def test_a_prevalence_by_task_is_each_tasks_prior():
    by_task = np.array([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]])
    model = model_of(lambda graph: graph.observe(by_task, confusion=one_coin(pm.Beta("right", 9, 3, dims="worker"), 3)))
    fit = model.fit(bc.Votes.from_frame(table([0, 0, 1, 1], [0, 1] * 2, [0, 0, 2, 2]), order=range(3)))
    joint = by_task * one_coin(fit.mean("right"), 3).prod(axis=0)[:, [0, 2]].T
    assert_allclose(fit.probabilities, joint / joint.sum(axis=1, keepdims=True))


def test_one_class_needs_no_care():
    assert OneSkill().fit(unanimous(["x"] * 4)).tasks()["probability"].tolist() == [1] * 4


def test_the_data_can_decide_a_setting(labelled):
    class Decides(OneSkill):
        def settle(self, data):
            return replace(self, skill_sd=1 / data.n_workers), ["Chose a narrow prior."]

    fit = Decides().fit(labelled.data)
    assert (fit.model.skill_sd, fit.notices) == (1 / 8, ("Chose a narrow prior.",))
    assert_allclose(fit.probabilities, OneSkill(skill_sd=1 / 8).fit(labelled.data).probabilities)


@pytest.mark.slow
def test_the_guide_runs(tmp_path, monkeypatch):
    guide, names = (Path(__file__).parents[1] / "docs/guides/own-model.md").read_text(), {"__name__": __name__}
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", guide, re.S)), names)
    assert names["fit"].model == names["OneSkill"]()


def matrices():
    return one_coin(pm.Beta("right", 5, 2, dims="worker"), 3)


def lead(graph):
    score = pm.Normal("score", dims="item")
    return score[graph.left_index] - score[graph.right_index]


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda graph: matrices(), "never calls graph.observe"),
        (lambda graph: graph.observe(EVEN), "exactly one of confusion="),
        (lambda graph: graph.observe(EVEN, confusion=matrices()[0]), r"shape \(3, 3\).*\(worker, true, given\)"),
        (lambda graph: graph.observe(EVEN, response=matrices()), r"shape \(8, 3, 3\).*\(vote, true, given\)"),
        (lambda graph: graph.observe(EVEN, confusion=matrices() * 0.9), "confusion a row whose.* sum to 0.9"),
        (lambda graph: graph.observe(EVEN, log_confusion=matrices()), "between 0 and 1"),
        (lambda graph: graph.observe(EVEN[:2], confusion=matrices()), r"prevalence the shape \(2,\)"),
        (lambda graph: graph.observe(2 * EVEN, confusion=matrices()), "prevalence a row whose.* sum to 2"),
        (lambda graph: graph.observe(EVEN, response=matrices()[graph.task_index]), "cannot be computed"),
        (lambda graph: [graph.observe(EVEN, confusion=c) for c in [matrices()] * 2], "observe twice"),
        (
            lambda graph: (pm.Categorical("truth", EVEN), graph.observe(EVEN, confusion=matrices())),
            "discrete variable 'truth'",
        ),
        (lambda graph: pm.Normal("ease", shape=150), "dims='task'"),
        (lambda graph: (pm.Normal("accuracy"), graph.observe(EVEN, confusion=matrices())), "that name is kept"),
    ],
)
def test_a_mistake_in_a_label_model_is_named(labelled, define, message):
    with pytest.raises(bc.DataError, match=f"Mine.define .*{message}"):
        model_of(define).fit(labelled.data)


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lead, "never calls graph.observe"),
        (lambda graph: graph.observe(left_wins=lead(graph)), "between 0 and 1"),
        (lambda graph: graph.observe(left_wins=pm.math.sigmoid(lead(graph))[:4]), r"shape \(4,\)"),
        (lambda graph: graph.observe(half := pm.math.sigmoid(lead(graph)), tie=1.5 * half), "a right win"),
        (lambda graph: graph.observe(pm.Beta("p", 2, 2, dims="item")[graph.left_index]), "no variable 'score'"),
    ],
)
def test_a_mistake_in_a_ranking_model_is_named(compared, define, message):
    with pytest.raises(bc.DataError, match=f"Mine.define .*{message}"):
        model_of(define, bc.RankModel).fit(compared.data)


@short_chains
@pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated|Found chain dimension|.*look binary")  # ArviZ's own.
@pytest.mark.parametrize("model", [bc.GLAD(prevalence=None), OneSkill(), bc.BradleyTerry()], ids=bc.LabelModel.describe)
@pytest.mark.slow
def test_arviz_works_by_habit(model, labelled, compared):
    import matplotlib.pyplot as plt

    az, is_ranking = import_arviz(), isinstance(model, bc.RankModel)
    fit = model.sample((compared if is_ranking else labelled).data, draws=100, tune=100, chains=2)
    name = "score" if is_ranking else "accuracy"
    assert_allclose(az.summary(fit.tree, round_to=9).filter(like=f"{name}[", axis=0)["mean"], fit.mean(name), atol=1e-6)
    draws = fit.to_arviz(log_likelihood=True, log_prior=True, prior=True, posterior_predictive=True)
    for group in ("prior_predictive", "posterior_predictive"):
        assert draws[group]["votes"].shape[2:] == draws["observed_data"]["votes"].shape
        assert set(np.unique(draws[group]["votes"])) == set(np.unique(draws["observed_data"]["votes"]))
    if not isinstance(model, bc.GLAD):  # Its log density is given the tasks' effects.
        total = draws["log_prior"].dataset.to_dataarray().sum("variable") + draws["log_likelihood"]["votes"].values.sum(
            -1
        )
        assert_allclose(total, draws["sample_stats"]["lp"])
    assert len(az.psense_summary(draws, var_names=[name])) == len(fit.mean(name))
    az.plot_prior_posterior(draws, var_names=[name], backend="matplotlib")
    az.plot_ppc_rootogram(draws, backend="matplotlib")
    plt.close("all")


def with_effect(effect):
    """Two workers' votes, each right with a logit of 1 plus an effect by vote."""
    return model_of(lambda graph: graph.observe(EVEN, response=one_coin(pm.math.sigmoid(1 + effect(graph)), 3)))


def centred_by_task(graph):
    ease = pm.Normal("ease", 0, 2, dims="task")
    return (ease - ease.mean())[graph.task_index]


@pytest.mark.parametrize("by_vote", [True, False])
def test_effects_are_integrated_out_independently_of_each_other(by_vote):
    model = with_effect((lambda graph: pm.Normal("ease", 0, 2, dims="vote")) if by_vote else centred_by_task)
    fit = model.fit(bc.Votes.from_frame(unanimous([0] * 200, n_workers=2), order=range(3)))
    answers = one_coin(expit(1 + stats.norm(0, 2).ppf(np.arange(0.5, 2000) / 2000)), 3)[:, :, 0]
    exact = (answers.mean(axis=0) ** 2).mean() if by_vote else (answers**2).mean()
    found = fit.to_arviz(log_likelihood=True).log_likelihood["votes"]
    assert float(found.mean()) == pytest.approx(np.log(exact), abs=0.01)


def test_effects_that_another_term_bears_on_are_not_integrated_wrongly(labelled):
    def effect(graph):
        pm.Potential("pull", -((ease := pm.Normal("ease", dims="task")) ** 2))
        return ease[graph.task_index]

    with pytest.raises(bc.DataError, match="'pull' bears on them"):
        with_effect(effect).fit(labelled.data).predict(labelled.data)


def test_predict_looks_up_new_workers_by_their_ids():
    known = pd.Series({0: 0.0, 1: 0.5, 2: 2.0})

    def effect(graph):
        return (pm.Normal("slope", 1, 0.001) * known.loc[graph.votes.workers].to_numpy())[graph.worker_index]

    fit = with_effect(effect).fit(bc.Votes.from_frame(unanimous([0, 1, 2], n_workers=2)))
    assert fit.predict(table([9], [2], [0])).probabilities[0, 0] == pytest.approx(expit(3), abs=1e-4)
    without_dims = with_effect(lambda graph: pm.Normal("skill", shape=graph.votes.n_workers)[graph.worker_index])
    with pytest.raises(bc.DataError, match="give its variable dims"):
        without_dims.fit(fit.data).predict(table([9], [2], [0]))


def correlated(name, dims):
    factor, *_ = pm.LKJCholeskyCov("spread", n=3, eta=2, sd_dist=pm.HalfNormal.dist())
    return 1 + (pm.Normal("offset", dims=("worker", "label")) @ factor.T)[:, 0]


def truncated(name, dims):
    return pm.HalfNormal("spread") * pm.TruncatedNormal("offset", 1, 1, lower=0, dims=dims)


@pytest.mark.parametrize("prior", [correlated, truncated])
def test_other_learned_scales_are_found_too(labelled, prior):
    with pytest.raises(bc.DataError, match="learns the scale 'spread'"):
        OneSkill().with_priors(skill=prior).fit(labelled.data)


@pytest.mark.slow
def test_scores_that_are_worked_out_give_the_same_answers(compared):
    def define(graph):
        score = 0.5 * pm.Normal("coefficient", 0, 2, dims="item")
        pm.Deterministic("score", score, dims="item")
        nothing = np.zeros(graph.model.dim_lengths["match"].eval())
        graph.observe(pm.math.invprobit(score[graph.left_index] - score[graph.right_index] + nothing))

    direct, derived = (model.fit(compared.data) for model in (Thurstone(), model_of(define, bc.RankModel)))
    assert_allclose(derived.win_probability(), direct.win_probability(), atol=1e-5)
    queues = [bc.review_queue(fit, None).sort_index() for fit in (direct, derived)]
    assert_allclose(*(queue["p_swapped"] for queue in queues), atol=0.03)
    assert_allclose(*(queue["gain"] for queue in queues), atol=0.001)


def test_win_probabilities_average_over_the_workers(compared):
    def define(graph):
        sharpness = pm.LogNormal("reliability", np.linspace(-1, 1, 5), 0.01, dims="worker")
        graph.observe(pm.math.sigmoid(sharpness[graph.worker_index] * lead(graph)))

    fit = model_of(define, bc.RankModel).fit(compared.data)
    leads = np.subtract.outer(fit.scores.to_numpy(), fit.scores.to_numpy())
    assert_allclose(fit.win_probability(), expit(leads[..., None] * fit.mean("reliability")).mean(axis=-1), atol=0.02)
    with pytest.raises(bc.DataError, match="a dim that these data lack"):
        fit.model.fit(compared.data.to_frame().drop(columns="worker"))


@pytest.mark.slow
def test_a_graph_that_drops_ties_compares_with_a_model_that_does():
    pairs = bc.BradleyTerry().simulate(n_items=4, n_comparisons=200, ties=True).data
    mine = model_of(lambda graph: graph.observe(pm.math.sigmoid(lead(graph)), drop_ties=True), bc.RankModel)
    assert_allclose(bc.compare([mine, bc.BradleyTerry(ties="drop")], pairs, folds=2)["elpd_diff"], 0, atol=0.01)


def test_a_define_that_would_be_ignored_is_refused(labelled):
    for base in (bc.MajorityVote, bc.Auto):
        with pytest.raises(bc.DataError, match="would ignore its define"):
            model_of(OneSkill().define, base).fit(labelled.data)
