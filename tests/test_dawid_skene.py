import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import estimate, graph_density, table, unanimous


@pytest.mark.parametrize("method", ["em", "map"])
def test_maximum_likelihood_gives_the_1979_estimates(reference, method):
    published = json.loads((reference / "anesthesia.json").read_text())
    fit = bc.DawidSkene.maximum_likelihood().fit(bc.read_votes(reference / "anesthesia.csv"), method=method)
    assert_allclose(estimate(fit)["prevalence"].round(2), published["marginals"])
    assert_allclose(estimate(fit)["confusion"].round(2), published["error_rates[rater][true][given]"])
    assert fit.labels.tolist() == published["most_likely_class"]
    for patient, probabilities in published["uncertain_patients"].items():
        assert_allclose(fit.probabilities.sel(task=int(patient)), probabilities, atol=0.01)


def test_priors_are_pseudo_votes_by_worker():
    """With all tasks gold, the estimate is pseudo-votes plus counted votes."""
    rows = table([0, 1, 2, 0], ["ann", "ann", "ann", "bo"], ["x", "x", "y", "y"])
    votes = bc.Votes.from_frame(rows, gold={0: "x", 1: "x", 2: "x"})
    model = bc.DawidSkene(prior_accuracy=pd.Series({"ann": 0.9, "absent": 0.2}), prior_strength={"ann": 10, "bo": 5})
    params = estimate(model.fit(votes))
    assert_allclose(params["confusion"][0], [[11 / 13, 2 / 13], [0.1, 0.9]])
    assert_allclose(params["confusion"][1], [[3.5 / 6, 2.5 / 6], [0.3, 0.7]])
    assert_allclose(params["prevalence"], [4 / 5, 1 / 5])


@pytest.mark.parametrize("prevalence", [[0.2, 0.3, 0.5], pd.Series({"high": 0.5, "low": 0.2, "mid": 0.3})])
def test_prevalence_can_be_fixed(named_votes, prevalence):
    assert_allclose(estimate(bc.DawidSkene(prevalence=prevalence).fit(named_votes))["prevalence"], [0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior_accuracy": 70}, "prior_accuracy must be one number above 0 and below 1"),
        ({"prior_accuracy": {"ann": np.nan}}, "prior_accuracy for 'ann'"),
        ({"prior_accuracy": [0.7, 0.8]}, "Series or dict by worker"),
        ({"prior_accuracy": {"nobody": 0.8}}, "index it by the votes' worker ids"),
        ({"prior_strength": -1}, "prior_strength must be a finite number"),
        ({"prevalence": "flat"}, "'uniform'"),
        ({"prevalence": [0.5, 0.9]}, "sum to 1"),
        ({"prevalence": [0.5, 0.5]}, "one share for each"),
        ({"prevalence": {"low": 0.2, "mid": 0.3, "top": 0.5}}, "one share for each"),
    ],
)
def test_bad_settings_are_refused(named_votes, settings, message):
    with pytest.raises(bc.DataError, match=message):
        bc.DawidSkene(**settings).fit(named_votes)


def test_simulated_votes_follow_their_parameters():
    crowd = bc.DawidSkene().simulate(n_tasks=20_000, n_workers=4, n_classes=3, votes_per_task=3)
    rows = crowd.data.to_frame().assign(truth=lambda rows: rows["task"].map(crowd.truth))
    assert not rows.duplicated(["task", "worker"]).any()
    assert_allclose(rows["worker"].value_counts(), 15_000, atol=4 * np.sqrt(20_000 * 0.75 * 0.25))
    counts = pd.crosstab([rows["worker"], rows["truth"]], rows["label"]).to_numpy().reshape(4, 3, 3)
    expected = crowd.parameters["confusion"].values * counts.sum(axis=-1, keepdims=True)
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected)).all()
    assert_allclose(np.bincount(crowd.truth) / 20_000, crowd.parameters["prevalence"], atol=4 * 0.5 / np.sqrt(20_000))


def one_coin_crowd(n_classes, n_tasks, n_workers):
    """Workers who are right from 35% to 95% of the time, with four votes a task."""
    accuracy = pd.Series(np.linspace(0.35, 0.95, n_workers))
    story = bc.OneCoin(prior_accuracy=accuracy, prior_strength=1e9)
    return story.simulate(n_tasks=n_tasks, n_workers=n_workers, n_classes=n_classes, votes_per_task=4), accuracy


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [10, pytest.param(50, marks=pytest.mark.slow)])
def test_with_many_classes_the_posterior_holds_the_workers_accuracies(n_classes):
    crowd, accuracy = one_coin_crowd(n_classes, 800, 40)
    point, posterior = (
        bc.DawidSkene().fit(crowd.data),
        bc.DawidSkene().sample(crowd.data, draws=200, tune=100, chains=2),
    )
    workers = posterior.workers()
    assert accuracy.between(workers["accuracy_low"], workers["accuracy_high"]).mean() >= 0.75  # 0.9 less 3 errors.
    for fit in (point, posterior):
        assert abs((fit.workers()["accuracy"] - accuracy).mean()) < 0.04
    assert bc.score(posterior, crowd.truth)["accuracy"] > bc.score(point, crowd.truth)["accuracy"] - 0.01


def test_em_copes_with_fewer_votes_a_worker_than_classes():
    crowd, _ = one_coin_crowd(40, 400, 200)
    fit = bc.DawidSkene().fit(crowd.data, max_iter=100)
    baseline = bc.score(bc.MajorityVote().fit(crowd.data), crowd.truth)["accuracy"]
    assert bc.score(fit, crowd.truth)["accuracy"] > baseline - 0.02  # Eight votes say too little of a worker to gain.
    assert (fit.workers()["accuracy"] > 0.95).mean() < 0.05


def test_the_graph_and_the_fast_route_draw_from_one_prior():
    """Rows of one worker are alike through the ability, which the product of two hit rates shows."""
    model = bc.DawidSkene(prior_accuracy=0.8, prior_strength=dict.fromkeys(range(4000), 3))
    votes, rng = bc.Votes.from_frame(table(0, range(8000), np.arange(8000) % 4)), np.random.default_rng(0)
    draws = [route(votes).draw_prior(rng)["confusion"] for route in (model.route, model.graph_route)]
    gaps = np.subtract(*(np.stack([c[:, 0, 0], c[:, 0, 0] * c[:, 1, 1], c[:, 2, 3] ** 2], axis=1) for c in draws))
    for gap in (gaps[:4000], gaps[4000:]):
        assert (np.abs(gap.mean(axis=0)) < 4 * gap.std(axis=0) / np.sqrt(4000)).all()


def test_a_stated_strength_leaves_the_other_workers_their_ability(crowd):
    """With all tasks gold, the workers are independent."""
    votes = crowd.data.with_gold(crowd.truth)
    default, stated = (estimate(bc.DawidSkene(prior_strength=s).fit(votes))["confusion"] for s in (None, 0))
    fit = bc.DawidSkene(prior_strength={0: 0}).fit(votes)
    assert_allclose(estimate(fit)["confusion"], [stated[0], *default[1:]], atol=1e-5)
    assert fit.log_density == pytest.approx(graph_density(fit.model.to_pymc(votes), estimate(fit)))


def adversarial_crowd(n_workers, n_classes, seed):
    """Three workers in five aim for the next class after the true one. Thirty tasks are gold."""
    rng = np.random.default_rng(seed)
    truth = pd.Series(rng.integers(n_classes, size=15 * n_workers))
    task = np.repeat(truth.index, 7)
    worker = np.concatenate([rng.choice(n_workers, 7, replace=False) for _ in truth])
    slip = rng.integers(1, n_classes, size=len(task)) * (rng.random(len(task)) > 0.85)
    label = (truth[task].to_numpy() + (worker < 0.6 * n_workers) + slip) % n_classes
    return bc.Votes.from_frame(table(task, worker, label), gold=truth[:30]), truth


@pytest.mark.parametrize("method", ["em", "map", "posterior"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_gold_defeats_a_majority_of_adversaries(method, n_classes):
    votes, truth = adversarial_crowd(30, n_classes, seed=0)
    assert bc.score(bc.MajorityVote().fit(votes), truth)["accuracy"] < 0.4
    assert bc.score(bc.aggregate(votes, "ds", method, draws=200), truth)["accuracy"] > 0.9


@pytest.mark.parametrize("model", ["glad", "mmce", "mmce-ordinal", "latent-trait"])
def test_gold_defeats_them_under_the_other_models_too(model):
    votes, truth = adversarial_crowd(30, 2, seed=0)
    assert bc.score(bc.aggregate(votes, model), truth)["accuracy"] > 0.9


def test_gold_wins_where_the_prior_on_many_workers_would_outweigh_it():
    votes, truth = adversarial_crowd(300, 3, seed=0)
    fit = bc.DawidSkene().fit(votes)
    assert bc.score(fit, truth)["accuracy"] > 0.9
    assert "Most votes contradict the gold" in fit.notices[0]


def test_a_fit_that_the_gold_refutes_is_announced():
    accuracy = pd.Series(np.where(np.arange(1500) < 1000, 0.1, 0.85))
    story = bc.DawidSkene(prior_accuracy=accuracy, prior_strength=100, prevalence_strength=50)
    crowd = story.simulate(n_tasks=1000, n_workers=1500, n_classes=2)
    with pytest.warns(bc.DataWarning, match="of 30 gold tasks right.* most labels may be wrong"):
        fit = bc.DawidSkene().fit(crowd.data.with_gold(crowd.truth[:30]))
    assert bc.score(fit, crowd.truth)["accuracy"] < 0.5


def test_one_wrong_gold_label_does_not_overturn_an_honest_crowd():
    truth = [0, 1] * 30
    fit = bc.DawidSkene().fit(bc.Votes.from_frame(unanimous(truth, n_workers=5), gold={0: 1}))
    assert fit.labels.tolist() == [1, *truth[1:]]


def mean_accuracy(method):
    datasets = map(bc.datasets.load, bc.datasets.names())
    return np.mean([bc.score(bc.aggregate(d.data, "ds", method), d.truth)["accuracy"] for d in datasets])


def test_mean_accuracy_of_em_on_the_public_sets(public_data):
    assert mean_accuracy("em") >= 0.823


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_mean_accuracy_of_the_posterior_on_the_public_sets(public_data):
    assert mean_accuracy("posterior") >= 0.82
