"""predict and update."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.cases import CASES, cases, task_likelihoods
from tests.helpers import assert_fits_equal, estimate, table


@pytest.fixture(scope="module")
def batches():
    story = bc.DawidSkene(prior_accuracy=0.75, prior_strength=6, prevalence_strength=10)
    rows = story.simulate(n_tasks=400, n_workers=10, votes_per_task=4).data.to_frame()
    return rows[rows["task"] < 300], rows[rows["task"] >= 300]


@cases("ds-uniform", "one-coin", "mace", "hierarchical")
def test_predict_is_bayes_rule_under_the_old_parameters(case, batches):
    old, new = batches
    fit, new = case.model.fit(old), new[new["worker"] > 2]
    params, votes = estimate(fit), bc.Votes.from_frame(new)
    as_before = replace(votes, worker_codes=votes.workers.to_numpy()[votes.worker_codes])
    joint = params["prevalence"] * task_likelihoods(case, params, as_before)
    predicted = fit.predict(new)
    assert_allclose(predicted.probabilities, joint / joint.sum(axis=1, keepdims=True), atol=1e-9)
    assert_allclose(predicted.workers()["accuracy"], fit.workers()["accuracy"][3:])


def test_predict_averages_over_a_new_tasks_difficulty(batches):
    old, new = batches
    fit, votes = bc.GLAD().fit(old), bc.Votes.from_frame(new)
    nodes, weights = np.polynomial.hermite_e.hermegauss(11)
    params = [estimate(fit) | {"difficulty": np.full(votes.n_tasks, node)} for node in nodes]
    joint = weights[:, None, None] * [task_likelihoods(CASES["glad"], each, votes) for each in params]
    joint /= joint.sum(axis=(0, 2), keepdims=True)
    predicted = fit.predict(new)
    assert_allclose(predicted.probabilities, joint.sum(axis=0), atol=0.01)
    assert_allclose(predicted.tasks()["difficulty"], nodes @ joint.sum(axis=2), atol=0.05)


def test_an_unseen_worker_is_the_average_one(batches):
    fit = bc.DawidSkene().fit(batches[0])
    predicted, params = fit.predict(table(["t"], "new", [2])), estimate(fit)
    joint = params["prevalence"] * params["confusion"].mean(axis=0)[:, 2]
    assert_allclose(predicted.probabilities[0], joint / joint.sum())
    assert "Took 1 unseen worker for average ones: 'new'" in repr(predicted)


def test_a_posterior_predicts_its_own_votes_as_it_fitted_them(named_votes, tmp_path):
    with warnings.catch_warnings(action="ignore", category=bc.ConvergenceWarning):
        posterior = bc.DawidSkene().sample(named_votes, draws=100, tune=50)  # Few enough for predict to use them all.
    assert_allclose(posterior.predict(named_votes).probabilities, posterior.probabilities, atol=1e-9)
    predicted = posterior.predict(table("new", ["ann", "zed"], "mid"))
    width = predicted.workers().eval("accuracy_high - accuracy_low")
    assert width["zed"] > width["ann"]
    assert list(predicted.probabilities["label"]) == ["low", "mid", "high"]
    predicted.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), predicted)


def test_predict_calibrates_as_auto_did(batches):
    fit = bc.aggregate(batches[0].groupby("task").head(3))
    assert fit.model.discount > 0.1
    assert_allclose(fit.predict(fit.data).probabilities, fit.probabilities, atol=1e-9)


@pytest.mark.parametrize("model", ["auto", "mv", "ds", "glad", "mmce-ordinal", "latent-trait"])
def test_models_predict_and_update_a_saved_fit(model, batches, tmp_path):
    old, new = batches
    new = bc.Votes.from_frame(new.assign(worker=new["worker"].replace(9, 10)), gold={300: 0})
    bc.aggregate(old, model).save(tmp_path / "fit.nc")
    fit, whole = bc.load(tmp_path / "fit.nc"), bc.aggregate(bc.Votes.concat([old, new]), model)
    predicted, updated = fit.predict(new), fit.update(new)
    assert predicted.probabilities[0, 0] == 1
    assert (predicted.labels == whole.labels[300:]).mean() >= 0.85
    assert len(bc.review_queue(predicted)) == 99
    assert (updated.model, updated.data) == (whole.model, whole.data)
    assert_allclose(updated.probabilities, whole.probabilities, atol=1e-4)
    assert updated.data.batch_sizes == (1200, 400)


def test_update_starts_warm_and_stays_in_the_fits_mode(batches):
    old, new = batches
    fit = bc.DawidSkene().fit(old)
    updated, cold = fit.update(new[:4]), bc.DawidSkene().fit(pd.concat([old, new[:4]]))
    assert updated.diagnostics.n_iterations < cold.diagnostics.n_iterations
    assert updated.diagnostics.objective[0] == pytest.approx(cold.log_density, abs=0.1)
    assert cold.diagnostics.objective[0] < cold.log_density - 10


def test_a_posterior_updates_to_a_posterior(posterior):
    new = table("new", ["ann", "bo", "zed"], "mid")
    updated = posterior.update(new)
    assert (updated.method, updated.tree["posterior"].sizes["draw"]) == ("gibbs", 400)
    assert updated.labels["new"] == "mid"
    assert list(updated.data.classes) == ["low", "mid", "high"]
    assert updated.data.gold.equals(posterior.data.gold)
    assert posterior.update(new, method="em").method == "em"


def test_a_new_class_is_refused_by_predict_and_learned_by_update(batches):
    fit, new = bc.Hierarchical().fit(batches[0]), table(np.repeat(range(500, 530), 4), [0, 1, 2, 3] * 30, 3)
    with pytest.raises(bc.DataError, match="the new votes use 3, but the fit knows only 0, 1, 2"):
        fit.predict(new)
    assert fit.update(new).labels[500] == 3


def test_a_download_that_includes_the_old_votes_is_noticed(batches):
    fit, everything = bc.MajorityVote().fit(batches[0]), pd.concat(batches)
    with pytest.warns(bc.DataWarning, match="1,200 votes that the fit already holds"):
        once = fit.update(everything).data
    assert (once, once.batch_sizes) == (bc.Votes.from_frame(everything), (1200, 400))
    assert fit.update(everything, repeats="all").data.n_votes == 2800
    with pytest.warns(bc.DataWarning, match="has 1 further vote by a worker on the same task"):
        assert fit.update(everything[:1].assign(label=lambda rows: (rows["label"] + 1) % 3)).data.n_votes == 1201
    first = fit.update(everything.assign(label=0), repeats="first").data
    assert first == bc.Votes.concat([batches[0], batches[1].assign(label=0)])
    assert first.batch_sizes == (1200, 400)
    backwards = everything[::-1].assign(label=lambda rows: 2 - rows["label"])
    last = fit.update(backwards, repeats="last").data
    assert last == bc.Votes.from_frame(backwards)
    assert (last.batch_codes == (last.to_frame()["task"] >= 300)).all()


def test_a_stated_order_must_agree_with_the_fits(posterior):
    with pytest.raises(bc.DataError, match="disagree on the labels"):
        posterior.update(bc.Votes.from_frame(table(["t"], "ann", "low"), order=["high", "mid", "low"]))


def test_a_prediction_is_planned_for_but_not_built_on(batches):
    old, new = batches
    predicted = bc.MajorityVote(weights="gold").fit(bc.Votes.from_frame(old, gold={0: 1})).predict(new)
    assert bc.plan_budget(predicted, max_votes=3).table["accuracy"][3] > 0.6
    for method in (predicted.update, predicted.predict):
        with pytest.raises(bc.DataError, match="came from predict"):
            method(old)


def test_ids_typed_differently_are_the_same_workers(batches):
    old, new = batches
    fit, as_text = bc.DawidSkene().fit(old), new.astype(str)
    assert_allclose(fit.predict(as_text).probabilities, fit.predict(new).probabilities)
    assert fit.update(as_text).data.n_workers == 10


def test_a_ranking_updates_to_the_fit_of_all_comparisons():
    model = bc.NoisyBradleyTerry(covariates=["length"])
    rows = model.simulate(n_items=8, n_workers=6, n_comparisons=600, ties=True).data.to_frame()
    late = (rows["left"] == 0) | (rows["right"] == 0) | (rows["worker"] == 2)
    updated = model.fit(rows[~late]).update(rows[late])
    assert updated.data == bc.Comparisons.from_frame(rows)
    assert_allclose(updated.scores, model.fit(rows).scores, atol=1e-6)
    with pytest.raises(bc.DataError, match="give both the same columns"):
        updated.update(rows.drop(columns="worker"))


def test_a_rankings_update_lets_auto_choose_again():
    rows = bc.NoisyBradleyTerry().simulate(n_items=4, n_workers=20, n_comparisons=400).data.to_frame()
    first = bc.rank(rows.drop_duplicates("worker"))
    assert (type(first.model), type(first.update(rows).model)) == (bc.BradleyTerry, bc.NoisyBradleyTerry)


@pytest.mark.parametrize(("repeats", "winners"), [("first", ["left", "tie"]), ("last", ["right", "tie"])])
def test_repeated_comparisons_count_as_asked(repeats, winners):
    rows = pd.DataFrame({"left": list("xxy"), "right": list("yyx"), "winner": ["left", "right", "tie"]})
    rows = rows.assign(worker="ann", task=1)
    fit = bc.rank(rows[:1])
    for pairs in (bc.Comparisons.from_frame(rows, repeats=repeats), fit.update(rows[1:], repeats=repeats).data):
        assert pairs.to_frame()["winner"].tolist() == winners
        assert "Set aside 1 repeated vote" in pairs.notices[-1]
    with pytest.warns(bc.DataWarning, match="Added 1 vote by a worker on the same task"):
        assert fit.update(rows[1:]).data.n_votes == 3


@pytest.mark.parametrize("unknown", [[], ["task"], ["task", "worker"]])
def test_comparisons_that_are_sent_again_count_once(unknown):
    rows = bc.BradleyTerry().simulate(n_items=4, n_workers=50, n_comparisons=90).data.to_frame()
    rows = rows.assign(task=range(90)).drop(columns=unknown)
    fit = bc.BradleyTerry().fit(rows[:30]).update(rows[30:60])
    assert fit.data.n_votes == 60
    for again, n_held, n_votes in ((rows[:30], 30, 60), (rows[30:60], 30, 60), (rows, 60, 90)):
        with pytest.warns(bc.DataWarning, match=f"Set aside {n_held} votes that the fit already holds"):
            assert fit.update(again).data == bc.Comparisons.from_frame(rows[:n_votes])
    assert fit.update(rows[:30], repeats="all").data.n_votes == 90


def test_a_few_comparisons_that_may_be_new_are_kept():
    rows = pd.DataFrame({"winner": ["x"] * 20 + ["y"] * 9, "loser": ["y"] * 20 + ["x"] * 9})
    fit = bc.BradleyTerry().fit(rows)
    assert fit.update(rows[:1]).data.n_votes == 30
    with pytest.warns(bc.DataWarning, match="Added 15 votes identical to a run of the earlier ones"):
        assert fit.update(rows[:15]).data.n_votes == 44
