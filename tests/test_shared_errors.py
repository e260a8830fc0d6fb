from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import bayescrowd as bc
from tests.helpers import assert_fits_equal, table
from tests.own_models import OneSkill

STEADY = bc.OneCoin(prior_accuracy=0.8, prior_strength=50)
EXPECTED = ((0.95, 0.05), (0.1, 0.9))


def misled(overlooked, seed=0, **sizes):
    """A crowd that takes a share of class 1 for class 0, all together. No vote shows on which tasks."""
    crowd, rng = STEADY.simulate(n_classes=2, **sizes, seed=seed), np.random.default_rng(seed)
    return crowd.data, crowd.truth.where(rng.random(len(crowd.truth)) > overlooked, 1)


@pytest.fixture(scope="module")
def blind_spot():
    return misled(0.5, n_tasks=1200, n_workers=15, votes_per_task=7)


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("method", ["em", "posterior"])
def test_the_layers_posterior_is_that_of_importance_sampling(method):
    """So many workers agree that what they perceive is certain, and the gold bears on the layer alone."""
    perceived, gold = np.repeat([0, 1], [12, 6]), np.repeat([0, 1, 0, 1], [7, 5, 1, 5])
    votes = bc.Votes.from_frame(table(np.arange(18).repeat(15), np.tile(range(15), 18), perceived.repeat(15)))
    model = bc.OneCoin(shared_errors=True, expected_errors=EXPECTED)
    draws = bc.aggregate(votes.with_gold(pd.Series(gold)), model, method, draws=500).error_draws()[:, [0, 1], [1, 0]]

    noise = np.random.default_rng(0).normal(size=(7, 200_000)).T
    logits = np.log(EXPECTED) + 1.3 * noise[:, :1, None] * (1 - np.eye(2)) + 1.8 * 0.5**0.5 * noise[:, None, 1:3]
    prior = softmax(logits + 0.8 * noise[:, 3:].reshape(-1, 2, 2), axis=-1)
    weights, errors = prior[:, perceived, gold].prod(axis=1), prior[:, [0, 1], [1, 0]]
    mean = np.average(errors, axis=0, weights=weights)
    sd = np.sqrt(np.average((errors - mean) ** 2, axis=0, weights=weights))
    assert (np.abs(draws.mean(axis=0) - mean) < 4 * sd / np.sqrt(len(draws) / 3)).all()
    assert_allclose(draws.std(axis=0), sd, rtol=0.15)


def test_without_gold_the_workers_are_fitted_as_before_and_the_truth_is_less_sure(crowd):
    errors = 0.1 / 3 + 0.9 * np.eye(3)
    plain, shared = (
        bc.DawidSkene(shared_errors=flag, expected_errors=errors).fit(crowd.data) for flag in (False, True)
    )
    assert_allclose(shared.mean("confusion"), plain.mean("confusion"), atol=1e-5)
    assert shared.tasks()["probability"].max() < 0.9 < plain.tasks()["probability"].max()
    assert (shared.workers()["accuracy"] < plain.workers()["accuracy"]).all()
    assert bc.prevalence(plain)["prevalence_low"].isna().all()
    assert bc.prevalence(shared).eval("prevalence_low < prevalence < prevalence_high").all()


@pytest.mark.parametrize("model", [bc.Auto(), bc.DawidSkene(shared_errors=True)], ids=["auto", "ds"])
def test_a_little_gold_is_not_drowned_by_many_votes(blind_spot, model):
    votes, truth = blind_spot
    fit, without = model.fit(votes.with_gold(truth[:100])), bc.DawidSkene().fit(votes.with_gold(truth[:100]))
    assert bc.prevalence(without).loc[1, "prevalence"] < truth.mean() - 0.15
    assert bc.prevalence(fit).loc[1, "prevalence"] == pytest.approx(truth.mean(), abs=0.07)
    assert bc.score(fit, truth[100:])["log_loss"] < bc.score(without, truth[100:])["log_loss"] / 2
    measured = bc.MajorityVote().fit(votes.with_gold(truth)).workers()["gold_accuracy"]
    assert measured.between(*fit.workers()[["accuracy_low", "accuracy_high"]].T.values).mean() >= 0.8
    assert (fit.tasks()["probability"][:100] == 1).all()
    assert any(notice.startswith("The crowd and the gold disagree on ") for notice in fit.notices)
    plan = bc.plan_budget(fit, max_votes=7).table.loc[7]
    assert plan["accuracy_low"] < bc.score(fit, truth[100:])["accuracy"] < plan["accuracy_high"]


def test_gold_that_bears_the_crowd_out_brings_no_notice():
    votes, truth = misled(0.0, n_tasks=400)
    assert not any("disagree" in notice for notice in bc.aggregate(votes.with_gold(truth[:100])).notices)


@pytest.mark.parametrize("model", [bc.Auto(), bc.DawidSkene(shared_errors=True)], ids=["auto", "ds"])
@pytest.mark.parametrize("picked", ["of one class", "corrections", "by the crowd's label"])
def test_gold_that_is_no_fair_sample_does_not_mislead_the_fit(model, picked):
    votes, truth = misled(0.0, n_tasks=600, votes_per_task=3)
    labels = model.fit(votes).labels
    is_picked = {"of one class": truth == 1, "corrections": labels != truth, "by the crowd's label": labels == 1}
    fit = model.fit(votes.with_gold(truth[is_picked[picked]][:25]))
    assert (fit.labels == truth).mean() > (labels == truth).mean() - 0.01
    assert bc.prevalence(fit).loc[1, "prevalence"] == pytest.approx(truth.mean(), abs=0.06)


@pytest.mark.filterwarnings("ignore:The fit follows the majority")
def test_corrections_do_not_turn_a_named_models_classes_round():
    votes, truth = misled(0.0, n_tasks=600)
    corrections = truth[bc.DawidSkene().fit(votes).labels != truth][:20]
    assert bc.score(bc.DawidSkene().fit(votes.with_gold(corrections)), truth)["accuracy"] > 0.9


def test_gold_shows_a_blind_spot_of_workers_who_seem_independent():
    story, rng = bc.OneCoin(prior_accuracy=0.92, prior_strength=5000, prevalence=(0.75, 0.25)), np.random.default_rng(0)
    crowd = story.simulate(n_tasks=600, n_workers=5, n_classes=2)
    truth = crowd.truth.where(rng.random(600) > 1 / 3, 1)
    shares = bc.prevalence(bc.aggregate(crowd.data.with_gold(truth[:150]))).loc[1]
    assert 0.35 < shares["prevalence_low"] < truth.mean() < shares["prevalence_high"]


def test_random_gold_is_not_outweighed_by_the_prior_of_many_strata():
    story = bc.OneCoin(prior_accuracy=0.3, prior_strength=500, prevalence=(0.525, *[0.025] * 19))
    crowd = story.simulate(n_tasks=1000, n_classes=20, votes_per_task=3)
    golds = (crowd.truth.sample(100, random_state=seed) for seed in range(10))
    shares = [bc.prevalence(bc.aggregate(crowd.data.with_gold(g, random=True), "mv")).iloc[0, 1] for g in golds]
    assert np.mean(shares) == pytest.approx((crowd.truth == 0).mean(), abs=0.04)


def test_a_prediction_has_the_fits_shared_errors(blind_spot):
    votes, truth = blind_spot
    fit = bc.aggregate(votes.with_gold(truth[:100]))
    rows = votes.to_frame()
    predicted = fit.predict(rows[rows["task"] >= 100])
    assert_allclose(predicted.probabilities, fit.probabilities[100:], atol=1e-9)
    assert_allclose(predicted.workers()["accuracy"], fit.workers()["accuracy"], atol=1e-9)


@pytest.mark.slow
def test_a_model_of_ones_own_takes_shared_errors(blind_spot, tmp_path):
    votes, truth = blind_spot
    fit = OneSkill(shared_errors=True).fit(votes.with_gold(truth[:100]))
    assert bc.prevalence(fit).loc[1, "prevalence"] == pytest.approx(truth.mean(), abs=0.07)
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").workers().equals(fit.workers())
    assert_fits_equal(bc.load(tmp_path / "fit.nc", model=OneSkill(shared_errors=True)), fit)


@pytest.mark.parametrize("model", ["ds", "mv"])
def test_random_gold_gives_valid_class_shares_however_wrong_the_crowd_is(blind_spot, model):
    votes, truth = blind_spot
    golds = (truth.sample(100, random_state=seed) for seed in range(30))
    shares = pd.DataFrame([bc.prevalence(bc.aggregate(votes.with_gold(g, random=True), model)).loc[1] for g in golds])
    assert ((shares["prevalence_low"] < truth.mean()) & (truth.mean() < shares["prevalence_high"])).sum() >= 23
    of_gold_alone = 3.29 * np.sqrt(truth.var() / 100)
    assert (shares["prevalence_high"] - shares["prevalence_low"]).mean() < 0.95 * of_gold_alone


def test_random_gold_speaks_only_for_its_own_batch_and_group(blind_spot, tmp_path):
    votes, truth = blind_spot
    rows = votes.to_frame()
    first = bc.Votes.from_frame(rows[rows["task"] < 600]).with_gold(truth[:300], random=True).with_gold(truth[300:310])
    fit = bc.DawidSkene().fit(first).update(rows[rows["task"] >= 600])
    assert fit.data.tasks[fit.data.is_random_gold].tolist() == list(range(300))
    with pytest.warns(bc.DataWarning, match="no random gold for 1"):
        halves = bc.prevalence(fit, by=pd.Series(truth.index // 600)).xs(1, level="label")["prevalence"]
    assert halves.tolist() == pytest.approx([truth[:600].mean(), fit.labels[600:].mean()], abs=0.04)
    assert bc.prevalence(fit).loc[1, "prevalence"] == pytest.approx(halves.mean(), abs=0.01)
    assert bc.prevalence(fit)["prevalence_low"].isna().all()  # This model has none for the second batch.
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").data == fit.data != replace(fit.data, random_gold=())


def test_effective_votes_follow_the_plain_correlation_of_errors_on_gold(blind_spot):
    votes, truth = blind_spot
    right = (votes.label_codes == truth.to_numpy()[votes.task_codes]).reshape(votes.n_tasks, -1).astype(float)
    surprises = right - pd.DataFrame(right).groupby(truth).transform("mean").to_numpy()
    correlation = np.corrcoef(surprises.T)[np.triu_indices(7, 1)].mean()
    told, blind = (bc.DawidSkene().fit(some) for some in (votes.with_gold(truth[:800]), votes))
    assert bc.effective_votes(told) == pytest.approx(7 / (1 + 6 * correlation), rel=0.1)
    assert bc.effective_votes(told) < 3.5 < 6.5 < bc.effective_votes(blind)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda votes: bc.GLAD(shared_errors="yes"), "shared_errors must be True or False"),
        (lambda votes: bc.MajorityVote(shared_errors=True), "use Auto or DawidSkene"),
        (lambda votes: bc.MACE(expected_errors=[0.9, 0.1]), "square matrix of positive shares"),
        (lambda votes: bc.MACE(shared_errors=True, expected_errors=EXPECTED).fit(votes), "is for 2 classes, but .* 3"),
        (lambda votes: bc.Hierarchical(discount=0.5), "set shared_errors=True too"),
        (lambda votes: bc.Hierarchical(anchor=(1, 1)).fit(votes), "one for each of the 3 classes"),
        (lambda votes: bc.Hierarchical(copies=["ann", "bob"]), "a list of lists of workers"),
        (lambda votes: votes.with_gold({0: 0}, random=1), "random must be True or False"),
    ],
)
def test_bad_settings_are_refused(crowd, make, message):
    with pytest.raises(bc.DataError, match=message):
        make(crowd.data)
