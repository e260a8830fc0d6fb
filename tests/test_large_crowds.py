"""What changes on large data: passes in parts, choices on a part of the tasks, and eliminated effects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayescrowd as bc
from bayescrowd.inference import jobs
from bayescrowd.labels import tables
from bayescrowd.labels.auto import thinning
from bayescrowd.labels.fast.mmce import MmceRoute
from tests.helpers import table


@pytest.fixture(scope="module")
def large():
    return bc.Hierarchical(prevalence=(0.6, 0.3, 0.1)).simulate(n_tasks=30_000, n_workers=60, seed=0)


@pytest.mark.parametrize("model", [bc.DawidSkene(), bc.Hierarchical(anchor=0.3), bc.Hierarchical()], ids=repr)
def test_neither_cores_nor_parts_change_a_fit(model, large_crowd, monkeypatch):
    votes, fits = large_crowd.data.with_gold(large_crowd.truth[::50]), []
    whole = model.fit(votes)
    monkeypatch.setattr(tables, "_LEAST_PART", 1000)
    for n_cores in (1, 3):
        monkeypatch.setattr(jobs, "_n_cores", lambda n=n_cores: n)
        fits.append(model.fit(votes))
    assert len(votes.cells.in_parts(lambda *_: None, 3)) == 8
    assert_array_equal(*(fit.probabilities for fit in fits))
    assert_allclose(fits[0].probabilities, whole.probabilities, atol=1e-5)


def test_products_that_underflow_give_way_to_logs():
    votes = bc.Votes.from_frame(table([0] * 40, range(40), [0] * 21 + [1] * 19))
    chances = np.tile([[1, 1e-20], [1e-20, 1]], (40, 1, 1))
    probabilities, log_likelihood = votes.cells.posterior(chances, np.array([0.5, 0.5]), votes.gold_codes)
    assert votes.cells.takes_products
    assert_allclose([probabilities[0, 1], log_likelihood[0]], [1e-40, np.log(0.5) + 19 * np.log(1e-20)])


def test_the_defaults_choices_on_a_part_give_the_fit_of_the_whole(large, monkeypatch):
    assert thinning.thinned(large.data).n_tasks == 10_000
    quick = bc.aggregate(large.data)
    monkeypatch.setattr(thinning, "_VOTES", 10**9)
    thorough = bc.aggregate(large.data)
    assert quick.model.prevalence_pull == thorough.model.prevalence_pull
    assert (quick.labels == thorough.labels).mean() > 0.99
    assert np.abs(quick.probabilities - thorough.probabilities).mean() < 0.01


def test_referees_with_few_votes_each_are_found_in_a_large_crowd():
    rows = bc.OneCoin(prior_accuracy=0.8, prior_strength=50).simulate(n_tasks=60_000, n_classes=2, votes_per_task=3)
    rows = rows.data.to_frame()
    labels, is_third = rows["label"].to_numpy().reshape(-1, 3), np.arange(len(rows)) % 3 == 2
    rows.loc[is_third, "worker"] = 100 + np.arange(60_000) % 300
    votes = bc.Votes.from_frame(rows[~is_third | (labels[:, 0] != labels[:, 1]).repeat(3)])
    assert thinning.thinned(votes) is not votes
    assert set(bc.aggregate(votes).model.referees) == set(range(100, 400))


def test_a_part_has_all_the_gold_and_does_not_depend_on_ids(large):
    rows = large.data.to_frame()
    names = pd.Series(np.random.default_rng(0).permutation(30_000))
    renamed = bc.Votes.from_frame(rows.assign(task=rows["task"].map(names), worker=-rows["worker"]))
    tallies = [thinning.thinned(votes).tally().sum(axis=0) for votes in (large.data, renamed)]
    assert_allclose(*tallies, rtol=0.002)
    part = thinning.thinned(large.data.with_gold(large.truth[:40], random=True))
    assert part.gold[part.is_random_gold[part.is_gold]].to_dict() == large.truth[:40].to_dict()


def test_a_rare_class_or_rare_workers_keep_a_crowd_whole(large):
    votes = large.data
    rare = replace(votes, label_codes=np.where(votes.task_codes < 300, 2, votes.label_codes % 2).astype(np.int32))
    passing = bc.Votes.from_frame(votes.to_frame().assign(worker=np.arange(votes.n_votes) % 1000))
    assert all(thinning.thinned(each) is each for each in (rare, passing))


@pytest.mark.parametrize(
    "settings", [{}, {"ordinal": True}, {"task_effect": "vector", "prevalence": "uniform"}], ids=str
)
def test_eliminating_the_tasks_effects_finds_the_same_mode(settings, large_crowd, monkeypatch):
    model, votes = bc.MMCE(**settings), large_crowd.data.with_gold(large_crowd.truth[:10])
    quick = model.fit(votes)
    assert quick.route.eliminated
    assert np.diff(quick.diagnostics.objective).min() > -1e-9
    monkeypatch.setattr(MmceRoute, "eliminated", ())
    searched = model.fit(votes)
    assert quick.log_density == pytest.approx(searched.log_density, abs=1e-7)
    assert_allclose(quick.mean("task_effect"), searched.mean("task_effect"), atol=1e-7)
