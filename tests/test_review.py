import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau

import bayescrowd as bc
from benchmarks import review
from benchmarks.replay import Replay
from tests.helpers import estimate


def test_the_gain_is_that_of_enumerating_the_next_votes():
    votes = bc.DawidSkene(prior_accuracy=0.8, prior_strength=30).simulate(n_tasks=300, n_workers=6, n_classes=2).data
    fit = bc.DawidSkene().fit(votes)
    queue, shares = bc.review_queue(fit, None), fit.workers()["n_votes"].to_numpy() / votes.n_votes
    # The chance, under each class, that the next vote is each worker's and has each label.
    one_vote = (shares[:, None, None] * estimate(fit)["confusion"]).transpose(0, 2, 1).reshape(-1, 2)
    by_horizon = []
    for n in (1, 2, 3, 5):
        futures = one_vote[np.array(list(itertools.product(range(12), repeat=n)))].prod(axis=1)
        beliefs = fit.probabilities.sel(task=queue.index[:80]).values
        by_horizon.append([(np.maximum(*(futures * p).T).sum() - p.max()) / n for p in beliefs])
    assert_allclose(queue["gain"][:80], np.max(by_horizon, axis=0), rtol=0.08, atol=5e-4)
    # One vote alone would show no gain on many of them.
    assert ((np.array(by_horizon[0]) < 1e-12) & (queue["gain"][:80] > 1e-3)).sum() >= 10
    assert queue["gain"].is_monotonic_decreasing


def test_the_gain_allows_for_the_discount_on_further_votes(monkeypatch):
    """Runs of further votes are added to a task, and the fit says what it would then believe.

    The discount is lent to a model without effects of tasks, since the queue does not simulate those.
    """
    votes = bc.OneCoin(prior_accuracy=0.8, prior_strength=1e6).simulate(n_tasks=3000, n_workers=20, n_classes=2).data
    rows, rng, runs = votes.to_frame(), np.random.default_rng(0), pd.Series(range(20_000), name="task")
    seen = bc.OneCoin().fit(votes).probabilities.values
    monkeypatch.setattr(bc.OneCoin, "sharpness", lambda _, data, n_more=0: (data.votes_by_task + n_more) ** -0.8)
    fit = bc.OneCoin(shared_errors=True).fit(votes)
    queue = bc.review_queue(fit, None).query("gain > 0.005").iloc[[0, -1]]
    for task, row in queue.iterrows():
        own, more = rows[rows["task"] == task].drop(columns="task"), runs.repeat(row["more_votes"]).to_frame()
        more["worker"] = rng.choice(np.setdiff1d(votes.workers, own["worker"]), len(more))
        more["label"] = rng.choice(2, len(runs), p=seen[task])[more["task"]] ^ (rng.random(len(more)) > 0.8)
        batch = bc.Votes.from_frame(pd.concat([more, own.merge(runs, "cross")]), repeats="all")
        after = fit.predict(batch).probabilities.values
        fall = (after.max(axis=1) - after[:, row["label"]]).mean()
        assert row["gain"] == pytest.approx(fall / row["more_votes"], rel=0.15)


@pytest.mark.parametrize("model", bc.catalog.MODELS)
def test_every_model_puts_doubtful_tasks_first_and_leaves_out_gold(model, named_votes, crowd):
    fit = bc.aggregate(named_votes, model)
    queue = bc.review_queue(fit, None, min_gain=0.02)
    assert sorted(queue.index) == sorted(set(named_votes.tasks) - {"img-0"})
    n_agreeing = pd.Series(named_votes.tally().max(axis=1), named_votes.tasks)
    assert n_agreeing[queue.index[:10]].mean() < 2.5 < 3.5 < n_agreeing[queue.index[-30:]].mean()
    assert queue["worth_it"].tolist() == (queue["gain"] >= 0.02).tolist()
    assert bc.review_queue(fit, n=7).index.equals(queue.index[:7])


def test_the_queue_says_stop_once_votes_are_plenty():
    story = bc.OneCoin(prior_accuracy=0.85, prior_strength=200)
    few, many = (bc.OneCoin().fit(story.simulate(votes_per_task=n, n_tasks=200).data) for n in (3, 25))
    one_each = bc.MajorityVote().fit(story.simulate(votes_per_task=1, n_tasks=200).data)
    assert bc.review_queue(one_each)["worth_it"].all()
    assert bc.review_queue(few)["worth_it"].sum() > 20
    assert not bc.review_queue(many)["worth_it"].any()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rte", "dog"])
def test_on_real_votes_the_queue_needs_a_fifth_fewer(public_data, name):
    dataset = bc.datasets.load(name)
    replays = [partial(Replay, dataset.data, dataset.truth, order) for order in range(20)]
    even, queue = (
        review.needed(np.mean([review.curve(replay(), "ds", review.PRIORITIES[way]) for replay in replays], axis=0))
        for way in ("even spread", "review queue")
    )
    assert queue <= 0.8 * even


@pytest.mark.slow
def test_on_real_votes_the_gains_come_true(public_data):
    trials = [
        review.forecast_and_real(Replay(dataset.data, dataset.truth, order), "auto", n_votes)
        for dataset in map(bc.datasets.load, ("rte", "dog", "face"))
        for order, n_votes in itertools.product(range(4), (3, 6))
    ]
    forecast, real = np.mean(trials, axis=0)
    assert 2 / 3 < forecast / real < 3 / 2


def play(scores, left, right, rng):
    left_wins = rng.random(len(left)) < 1 / (1 + np.exp(scores[right] - scores[left]))
    return pd.DataFrame({"left": left, "right": right, "winner": np.where(left_wins, "left", "right")})


def at_random(n_items, n, rng):
    left = rng.integers(n_items, size=n)
    return left, (left + rng.integers(1, n_items, n)) % n_items


def test_the_gain_of_a_pair_is_that_of_simulating_its_votes():
    rng = np.random.default_rng(0)
    fit = bc.BradleyTerry().sample(pd.DataFrame({"left": "x", "right": "y", "winner": ["x", "y"], "count": [23, 20]}))
    [row] = bc.review_queue(fit).itertuples()
    lead = fit.tree["posterior"]["score"].diff("item").values.ravel() * -1
    assert row.Index == ("x", "y")
    assert row.n_votes == 43
    assert row.p_swapped == pytest.approx((lead < 0).mean(), abs=0.02)
    lead = np.tile(lead, 20)
    n_wins = rng.binomial(row.more_votes, 1 / (1 + np.exp(-lead)))
    n_wrong = np.minimum(np.bincount(n_wins, lead < 0), np.bincount(n_wins, lead > 0)).sum()
    assert row.gain == pytest.approx(((lead < 0).mean() - n_wrong / len(lead)) / row.more_votes, rel=0.2)


def test_a_point_estimate_is_about_as_unsure_of_pairs_as_the_posterior():
    pairs = bc.BradleyTerry().simulate(n_items=8, n_comparisons=400, ties=True).data
    exact, rough = (bc.review_queue(bc.rank(pairs, "bt", method), None) for method in ("posterior", "em"))
    shared = exact.index.intersection(rough.index)
    assert len(shared) >= 26
    assert_allclose(rough["p_swapped"][shared], exact["p_swapped"][shared], atol=0.04)


def test_groups_that_never_met_are_to_be_compared_first():
    rows = pd.DataFrame(
        {"left": list("aacc"), "right": list("bbdd"), "winner": list("abcd"), "count": [60, 40, 55, 45]}
    )
    with pytest.warns(bc.DataWarning, match="never compared"):
        queue = bc.review_queue(bc.BradleyTerry().fit(rows))
    assert queue["n_votes"].tolist() == [0, 0, 0, 0, 100, 100]


@pytest.mark.slow
def test_pairs_from_the_queue_sort_items_faster_than_random_ones():
    agreement = {"queue": [], "random": []}
    for seed, way in itertools.product(range(40), agreement):
        rng = np.random.default_rng(seed)
        scores, ring = rng.normal(size=20), np.tile(np.arange(20), 4)
        fit = bc.BradleyTerry().fit(play(scores, ring, (ring + np.repeat([1, 3, 6, 9], 20)) % 20, rng))
        for _ in range(30):
            chosen = (
                bc.review_queue(fit, 20).index.to_frame().to_numpy().T if way == "queue" else at_random(20, 20, rng)
            )
            fit = fit.update(play(scores, *chosen, rng))
        agreement[way].append(kendalltau(scores, fit.scores).statistic)
    lead = np.subtract(agreement["queue"], agreement["random"])
    assert lead.mean() > 2 * lead.std() / np.sqrt(len(lead))
