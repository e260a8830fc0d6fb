"""Prevalence and drift: figures by groups of tasks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

import bayescrowd as bc
from bayescrowd.analysis.drift import clear_changes
from tests.helpers import table, unanimous


def noisy(truth, accuracy, rng, first_task=0):
    """Two classes, with every worker on every task."""
    right = rng.random((len(truth), len(accuracy))) < accuracy
    answers = np.where(right, truth[:, None], 1 - truth[:, None])
    return bc.Votes.from_wide(pd.DataFrame(answers, index=first_task + np.arange(len(truth))))


def test_where_labels_are_certain_the_interval_is_the_binomial_one():
    labels = ["a"] * 12 + ["b"] * 28
    votes = bc.Votes.from_frame(unanimous(labels), gold=dict(enumerate(labels)))
    row = bc.prevalence(bc.OneCoin().sample(votes, draws=200, tune=10)).loc["a"]
    assert row["n_tasks"] == 12
    assert_allclose(row[["prevalence_low", "prevalence_high"]], beta.ppf([0.05, 0.95], 12.5, 28.5), atol=0.02)


def test_overall_prevalence_is_the_models_own_posterior(posterior):
    found, draws = bc.prevalence(posterior), posterior.tree["posterior"]["prevalence"]
    ends = draws.quantile([0.05, 0.95], ["chain", "draw"]).T
    assert_allclose(found["prevalence"], draws.mean(["chain", "draw"]), atol=0.015)
    assert_allclose(found[["prevalence_low", "prevalence_high"]], ends, atol=0.025)


@pytest.mark.parametrize("method", ["em", "posterior"])
def test_groups_are_not_pulled_toward_the_whole(method):
    rng, group = np.random.default_rng(0), pd.Series(np.repeat(["rare", "common"], 2000))
    truth = (rng.random(4000) < group.map({"rare": 0.05, "common": 0.95}).to_numpy()).astype(int)
    fit = bc.aggregate(noisy(truth, [0.75] * 4, rng), "one-coin", method, draws=400)
    found = bc.prevalence(fit, by=group).xs(1, level="label")
    assert_allclose(found["prevalence"][["rare", "common"]], [0.05, 0.95], atol=0.035)
    assert fit.labels[:2000].mean() > 0.15  # Counting labels, or averaging probabilities, is far off.
    assert fit.probabilities[:2000, 1].mean() > 0.15
    assert found["prevalence_low"].isna().all() == (method == "em")


@pytest.mark.parametrize("model", bc.catalog.MODELS)
def test_every_model_gives_prevalence(model, large_crowd):
    crowd = large_crowd
    if model == "latent-trait":  # It can only describe errors that are near misses.
        crowd = bc.LatentTrait(prior_accuracy=0.8, leaning_sd=0.3, prevalence=(0.55, 0.3, 0.15)).simulate(n_tasks=600)
    found = bc.prevalence(bc.aggregate(crowd.data, model))
    assert_allclose(found["prevalence"], crowd.truth.value_counts(normalize=True).sort_index(), atol=0.08)


def test_tasks_without_a_group_are_counted_and_groups_keep_their_order(posterior):
    by = pd.Series(pd.Categorical(["May", "April", "May"], ["May", "June", "April"]), ["img-1", "img-2", "img-3"])
    with pytest.warns(bc.DataWarning, match="Left out 117 tasks without a group"):
        found = bc.prevalence(posterior, by=by)
    assert found["n_tasks"].groupby("group", sort=False).sum().to_dict() == {"May": 2, "April": 1}
    assert list(found.index.unique("group")) == ["May", "April"]
    with pytest.raises(bc.DataError, match="no task of the grouping"):
        bc.prevalence(posterior, by={"other": 1})


@pytest.mark.parametrize("model", ["auto", "mv", "ds", "glad"])
def test_a_worker_who_stops_caring_is_seen(model):
    rng, accuracies = np.random.default_rng(0), [[0.9, *[0.85] * 5]] * 2 + [[0.5, *[0.85] * 5]]
    first, *later = (noisy(rng.integers(2, size=300), row, rng, 300 * n) for n, row in enumerate(accuracies))
    fit = bc.aggregate(first, model).update(later[0]).update(later[1])
    found = bc.drift(fit, ci_prob=0.999)
    true = np.transpose(accuracies).ravel()
    assert ((found["accuracy_low"] < true) & (true < found["accuracy_high"])).all()
    assert found["n_votes"].eq(300).all()
    assert clear_changes(fit)["after"].to_dict() == {0: 3}
    pd.testing.assert_frame_equal(
        bc.drift(fit, by={task: 1 + task // 300 for task in range(900)}, ci_prob=0.999), found
    )


def test_drift_on_gold_is_the_plain_count_and_unknown_without_any_check():
    rows = table(range(30), "ann", [1] * 8 + [0] * 2 + [1] * 5 + [0] * 15)
    fit = bc.MajorityVote().fit(bc.Votes.from_frame(rows, gold=dict.fromkeys(range(20), 1)))
    found = bc.drift(fit, by={task: task // 10 for task in range(30)}).loc["ann"]
    assert_allclose(found["accuracy"], [0.8, 0.5, np.nan])
    assert_allclose(found.loc[0, ["accuracy_low", "accuracy_high"]], beta.ppf([0.05, 0.95], 9, 3))
    with pytest.raises(bc.DataError, match="one batch"):
        bc.drift(fit)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(["week 10", "week 9", "week 11"], ["week 9", "week 10", "week 11"]), (["May", "June", "July"],) * 2],
)
def test_batches_named_in_text_come_in_their_order(posterior, given, expected):
    by = pd.Series(np.repeat(given, 40), posterior.data.tasks)
    assert list(bc.drift(posterior, by=by).loc["ann"].index) == expected
