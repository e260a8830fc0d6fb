import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.labels.calibration import Calibration
from bayescrowd.labels.dependence import error_correlation, weighty_votes
from bayescrowd.support.arrays import symmetric_confusion
from tests.helpers import assert_fits_equal, table

STEADY = bc.OneCoin(prior_accuracy=0.75, prior_strength=50)


def misled(share, seed=0, **sizes):
    """A crowd that, on a share of the tasks, sees a random class in place of the true one. No vote shows which."""
    crowd, rng = STEADY.simulate(**sizes, seed=seed), np.random.default_rng(seed)
    other = rng.integers(crowd.data.n_classes, size=len(crowd.truth))
    return crowd.data, crowd.truth.where(rng.random(len(other)) > share, other)


@pytest.fixture(scope="module")
def together():
    """A crowd in which many tasks are half way between two classes."""
    story, rng = bc.OneCoin(prior_accuracy=0.95, prior_strength=100), np.random.default_rng(0)
    crowd = story.simulate(n_tasks=800, n_workers=20, n_classes=2, votes_per_task=9)
    murky = (rng.random(800) < 0.4)[crowd.data.task_codes]
    labels = np.where(murky, rng.integers(2, size=len(murky)), crowd.data.label_codes).astype(np.int32)
    return replace(crowd.data, label_codes=labels), crowd.truth


def test_probabilities_are_softened_where_workers_err_together(together):
    votes, truth = together
    fit = bc.aggregate(votes)
    assert fit.calibration["correlation"] > 0.1
    assert bc.score(fit, truth)["log_loss"] < bc.score(bc.DawidSkene().fit(votes), truth)["log_loss"] - 0.02
    assert [notice.split()[0] for notice in fit.notices] == ["Chose", "Softened"]


def test_independent_workers_keep_their_certainty():
    crowd = STEADY.simulate(n_tasks=2000, n_workers=20, votes_per_task=8)
    fit = bc.aggregate(crowd.data)
    assert fit.calibration["correlation"] < 0.1
    assert bc.score(fit, crowd.truth)["ece"] < 0.03


def test_gold_reveals_errors_that_the_votes_cannot_show():
    votes, truth = misled(0.3, n_tasks=1000, n_workers=20, n_classes=2, votes_per_task=8)
    blind, told = bc.aggregate(votes), bc.aggregate(votes.with_gold(truth[:150]))
    uncalibrated = told.model.fit(told.data)
    assert told.calibration["correlation"] > blind.calibration["correlation"] + 0.15
    assert bc.score(told, truth)["log_loss"] < bc.score(uncalibrated, truth)["log_loss"] - 0.1
    assert (told.tasks()["probability"][:150] == 1).all()
    assert "150 gold tasks" in told.notices[1]


def test_gold_overcomes_a_majority_of_adversaries():
    story = bc.OneCoin(prior_accuracy=pd.Series([0.1] * 12 + [0.85] * 8), prior_strength=100)
    crowd = story.simulate(n_tasks=500, n_workers=20, n_classes=2)
    assert bc.score(bc.aggregate(crowd.data.with_gold(crowd.truth[:30])), crowd.truth)["accuracy"] > 0.95


def test_the_majoritys_class_shares_serve_only_unbiased_workers_who_err_together(together):
    votes, _ = together
    lazy = np.where(votes.worker_codes < 5, 1, votes.label_codes).astype(np.int32)
    independent = STEADY.simulate(n_tasks=800, n_workers=20, n_classes=2).data
    chosen = [bc.aggregate(some).model.prevalence for some in (votes, replace(votes, label_codes=lazy), independent)]
    assert chosen == ["majority", None, None]


@pytest.mark.parametrize(
    ("prevalence", "n_lazy", "votes_per_task"), [("uniform", 6, 9), ("uniform", 3, 5), ((0.95, 0.05), 0, 3)]
)
def test_a_misleading_majority_costs_little_against_dawid_skene(prevalence, n_lazy, votes_per_task):
    """Some workers always give one answer, or noise inflates a rare class."""
    story = replace(STEADY, prior_accuracy=0.8, prevalence=prevalence)
    crowd = story.simulate(n_tasks=1500, n_workers=12, n_classes=2, votes_per_task=votes_per_task)
    labels = np.where(crowd.data.worker_codes < n_lazy, 1, crowd.data.label_codes).astype(np.int32)
    votes = replace(crowd.data, label_codes=labels)
    auto, ds, mv = (bc.score(bc.aggregate(votes, model), crowd.truth)["accuracy"] for model in ("auto", "ds", "mv"))
    assert auto > ds - 0.01
    assert auto > mv + 0.03


def test_very_many_classes_get_a_smaller_model():
    crowd = STEADY.simulate(n_tasks=600, n_workers=20, n_classes=40, votes_per_task=4)
    fit = bc.aggregate(crowd.data)
    assert fit.model == bc.MACE()
    assert bc.score(fit, crowd.truth)["accuracy"] >= bc.score(bc.aggregate(crowd.data, "mv"), crowd.truth)["accuracy"]


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("method", ["em", pytest.param("map", marks=pytest.mark.slow), "posterior"])
def test_every_method_gives_a_calibrated_fit_that_saves(named_votes, method, tmp_path):
    fit = bc.aggregate(named_votes, method=method, draws=40)
    plain = bc.aggregate(named_votes, fit.model, method, draws=40)
    assert fit.model == bc.Auto().fit(named_votes).model
    xr.testing.assert_identical(fit.tree, plain.tree)
    means = (plain.tree["posterior"][name].mean(("chain", "draw")).values for name in ("prevalence", "confusion"))
    calibrated = Calibration(named_votes, *means)(plain.probabilities.values, fit.calibration["correlation"])
    assert fit.calibration["correlation"] > 0
    assert_allclose(fit.probabilities[1:], calibrated[1:])  # The first task is gold.
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)


def test_row_order_and_ids_change_nothing(crowd):
    rows = crowd.data.to_frame()
    other = rows.assign(task=-rows["task"], worker=-rows["worker"]).sample(frac=1, random_state=0)
    assert_allclose(bc.aggregate(other).probabilities[::-1], bc.aggregate(rows).probabilities, atol=1e-6)


def test_the_calibration_follows_its_formula():
    """Two workers with an edge of 0.8 vote 0, a guesser votes 1, and one with an edge of -0.8 votes 1."""
    votes = bc.Votes.from_frame(table(0, range(4), [0, 0, 1, 1]))
    confusion = symmetric_confusion(np.array([0.9, 0.9, 0.5, 0.1]), 2)
    assert weighty_votes(votes, confusion) == pytest.approx(3)
    calibration, raw = Calibration(votes, np.full(2, 0.5), confusion, vote_share=0.6), np.array([[0.9, 0.1]])
    assert_allclose(calibration(raw, 0.0), raw)
    tempered = 3 / 4  # The square root of odds of 9, as 1 + 0.5 * (3 - 1) is 2.
    weighted = (2 * 0.64 + 0.05 * tempered) / (2 * 0.64 + 0.05)
    assert calibration(raw, 0.5)[0, 0] == pytest.approx(0.7 * tempered + 0.3 * weighted)


def test_softening_keeps_a_rare_class_rare():
    """Votes that say nothing leave a class of 5% at its rarity of 0.2 times the softened rest."""
    votes, prevalence = bc.Votes.from_frame(table(0, range(3), [0, 0, 1])), np.array([0.95, 0.05])
    calibration = Calibration(votes, prevalence, symmetric_confusion(np.full(3, 0.5), 2))
    softened = calibration(prevalence[None], 0.5)[0]
    assert softened[1] / softened[0] == pytest.approx(0.2 * (0.25 / 0.95) ** 0.5)


def test_on_gold_the_error_correlation_is_the_plain_one(together):
    votes, truth = together
    right = (votes.label_codes == truth.to_numpy()[votes.task_codes]).reshape(votes.n_tasks, -1)
    plain = np.mean([np.corrcoef(a, b)[0, 1] for a, b in itertools.combinations(right.T, 2)])
    found = error_correlation(votes.with_gold(truth), np.full(2, 0.5), symmetric_confusion(np.full(20, 0.7), 2))
    assert found.value == pytest.approx(plain, abs=0.015)
    assert found.value > 4 * found.error


def test_auto_meets_its_floors_on_the_public_sets(public_data):
    scores, leads = [], []
    for name in set(bc.datasets.names()) - {"adult", "trec"}:  # These two take the longest.
        dataset = bc.datasets.load(name)
        auto, majority = (bc.score(bc.aggregate(dataset.data, model), dataset.truth) for model in ("auto", "mv"))
        scores.append(auto)
        leads.append(auto["accuracy"] - majority["accuracy"])
    means = pd.DataFrame(scores).mean()
    assert min(leads) > -0.03
    assert np.mean(leads) > 0.045
    assert means["log_loss"] < 0.6
    assert means["ece"] < 0.1
