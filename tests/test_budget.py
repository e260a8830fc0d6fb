import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

import bayescrowd as bc
from bayescrowd.analysis.budget import _Labeller

ALIKE = bc.OneCoin(prior_accuracy=0.75, prior_strength=1e6)


@pytest.fixture(scope="module")
def plan():
    return bc.plan_budget(ALIKE.fit(ALIKE.simulate(n_classes=2).data), 0.1, n_tasks=3, max_votes=9)


def test_equal_workers_follow_the_binomial(plan):
    n = plan.table.index.to_numpy()
    assert_allclose(plan.table["accuracy"], binom.sf(n // 2, n, 0.75) + binom.pmf(n / 2, n, 0.75) / 2, atol=0.006)
    assert_allclose(plan.table["cost"], 0.3 * n)
    assert plan.table["accuracy_low"].isna().all()


def test_the_best_for_a_budget_and_the_least_for_an_accuracy(plan):
    assert plan.for_budget(0.9).votes_per_task == 3
    assert plan.for_budget(1e9).votes_per_task == 9
    assert plan.for_accuracy(0.88)[:2] == pytest.approx((5, 1.5))  # Three or four votes give 84.4%, and five 89.6%.
    with pytest.raises(bc.DataError, match="does not pay for one vote"):
        plan.for_budget(0.2)
    with pytest.raises(bc.DataError, match=r"not expected to reach 99.0%, but only 95"):
        plan.for_accuracy(0.99)


@pytest.mark.parametrize(
    ("story", "model"),
    [
        (bc.DawidSkene(prior_strength=8, prevalence_strength=5), bc.DawidSkene()),
        (bc.DawidSkene(prior_strength=8, prevalence_strength=5), bc.MajorityVote()),
        (bc.Hierarchical(prior_accuracy=0.65, skill_sd=0.5), bc.Hierarchical(ordinal=False)),
    ],
    ids=["ds", "mv", "hierarchical"],
)
def test_a_forecast_from_five_votes_holds_for_nine(story, model):
    crowd = story.simulate(n_tasks=3000, n_workers=40, votes_per_task=9)
    early = model.fit(crowd.data.to_frame().sample(frac=1, random_state=0).groupby("task").head(5))
    real = bc.score(model.fit(crowd.data), crowd.truth)["accuracy"]
    assert real > bc.score(early, crowd.truth)["accuracy"] + 0.04
    assert bc.plan_budget(early, max_votes=9).table["accuracy"][9] == pytest.approx(real, abs=0.025)


def test_intervals_hold_the_true_curve_and_narrow_with_more_votes():
    widths = []
    for n_tasks in (60, 1500):
        votes = ALIKE.simulate(n_tasks=n_tasks, n_workers=6, n_classes=2).data
        row = bc.plan_budget(bc.OneCoin().sample(votes, draws=300, tune=50), max_votes=1, ci_prob=0.99).table.loc[1]
        assert row["accuracy_low"] < 0.75 < row["accuracy_high"]
        widths.append(row["accuracy_high"] - row["accuracy_low"])
    assert widths[0] > 2 * widths[1]


@pytest.mark.parametrize("model", bc.catalog.MODELS)
def test_every_model_forecasts_about_what_it_achieves(model, large_crowd):
    fit = bc.aggregate(large_crowd.data, model)
    accuracy = bc.plan_budget(fit, max_votes=5).table["accuracy"]
    # The ordinal models cannot describe these errors, and auto expects shared ones.
    assert accuracy[5] == pytest.approx(bc.score(fit, large_crowd.truth)["accuracy"], abs=0.1)
    assert accuracy[5] > accuracy[1] + 0.05


def test_errors_that_workers_share_cap_the_forecast_of_auto(public_data):
    dog = bc.datasets.load("dog")
    fit = bc.aggregate(dog.data)
    plan, plain = bc.plan_budget(fit, max_votes=10), bc.plan_budget(bc.Hierarchical().fit(dog.data), max_votes=10)
    real = bc.score(fit, dog.truth)["accuracy"]
    assert np.abs(plan.table["accuracy"][10] - real) < 0.03 < 0.06 < plain.table["accuracy"][10] - real
    assert "too high" in repr(plain)
    assert "too high" not in repr(plan)


def test_a_ranking_has_no_budget_curve():
    with pytest.raises(bc.DataError, match="for a fit of labels, but this one is of a ranking"):
        bc.plan_budget(bc.rank(bc.BradleyTerry().simulate().data))


@pytest.mark.parametrize("model", [bc.MajorityVote(), bc.MACE(shared_errors=True), bc.DawidSkene(shared_errors=True)])
def test_skipping_the_clear_tasks_changes_no_simulated_label(model):
    fit, rng = model.fit(bc.OneCoin().simulate(n_classes=6, n_workers=8).data), np.random.default_rng(0)
    truth, workers, labels = (
        rng.integers(6, size=2000),
        rng.integers(8, size=(2000, 5)),
        rng.integers(6, size=(2000, 5)),
    )
    start, table = fit.model.scoring_rule(fit)
    scores = start + table[workers, :, labels].cumsum(axis=1)
    chances = np.exp(scores - scores.max(axis=2, keepdims=True)) @ fit.error_draws().mean(axis=0)
    winners = chances >= chances.max(axis=2, keepdims=True) - 1e-12
    right = winners[np.arange(2000), :, truth] / winners.sum(axis=2)
    assert_allclose(_Labeller(fit).accuracies(truth, workers, labels), right.mean(axis=0))
