"""Soft labels, expected scores, and sensitivity and specificity."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.support.arrays import draw_categorical, normalise
from benchmarks.informed_crowds import with_groups
from tests.helpers import table


@pytest.fixture(scope="module")
def divided():
    """Ratings from 1 to 5 of tasks that each divide like workers in their own way, and those shares of opinion."""
    rng, levels = np.random.default_rng(0), np.arange(5)
    usual = normalise(0.3 ** np.abs(levels - levels[:, None]))[rng.integers(5, size=500)]
    shares = normalise(rng.gamma(6 * usual))
    task, worker = np.divmod(np.arange(500 * 8), 8)
    return bc.aggregate(table(task, worker, 1 + draw_categorical(shares[task], rng))), shares


def test_opinions_are_nearer_the_real_shares_than_any_smoothing_or_the_truths_probabilities(divided):
    fit, shares = divided
    rivals = [fit.probabilities.values, *(normalise(fit.data.tally() + n) for n in 2.0 ** np.arange(-5, 3))]
    ours, *theirs = (-(shares * np.log(each)).sum(axis=1).mean() for each in (fit.opinions().values, *rivals))
    assert ours < min(theirs)


def test_the_scores_intervals_hold_the_real_mean_rating(divided):
    fit, shares = divided
    scores = fit.expected_scores()
    assert_allclose(scores["score"], fit.opinions().values @ np.arange(1, 6))
    assert 0.82 < pd.Series(shares @ np.arange(1, 6)).between(scores["score_low"], scores["score_high"]).mean() < 0.97


def test_opinions_by_group_have_each_groups_rate(run):
    votes = with_groups(0, n_tasks=500, n_workers=10, per_task=6, skill=0, leaning=2).votes
    fit, rows = bc.aggregate(votes), votes.to_frame()
    rates = rows["label"].groupby(rows["worker"].map(votes.worker_table["team"])).mean()
    assert_allclose(fit.opinions(by="team").sel(label=1, group=["a", "b"]).mean("task"), rates, atol=0.02)
    fit.save("fit.nc")
    written = pd.read_csv(io.StringIO(run("opinions", "fit.nc", "--by", "team")[1]), index_col=["task", "group"])
    assert_allclose(written["p_1"].unstack(), fit.opinions(by="team").sel(label=1), atol=1e-5)


def test_scores_need_a_scale():
    with pytest.raises(bc.DataError, match="form no scale"):
        bc.aggregate(table([1, 2], "ann", ["x", "y"]), "mv").expected_scores()


def test_with_every_label_known_the_rates_are_the_counted_ones():
    crowd = with_groups(0, n_tasks=300, n_workers=4, per_task=4, skill=0, leaning=2)
    rows, votes = crowd.votes.to_frame(), crowd.votes.with_gold(crowd.truth)
    truth = rows["task"].map(crowd.truth)
    counted = (rows["label"] == truth).groupby([rows["worker"], truth]).mean().unstack()
    workers = bc.DawidSkene.maximum_likelihood().fit(votes).workers
    assert_allclose(workers()[["specificity", "sensitivity"]], counted)
    assert_allclose(workers(positive=0)[["sensitivity", "specificity"]], counted)
    sampled = bc.DawidSkene(prior_strength=0).sample(votes).workers()
    error = np.sqrt(counted[1] * (1 - counted[1]) / crowd.truth.sum())
    assert_allclose(sampled.eval("sensitivity_high - sensitivity_low"), 3.29 * error, rtol=0.15)


def test_the_defaults_intervals_hold_the_rates():
    crowd = with_groups(1, n_tasks=1000, n_workers=30, per_task=5, skill=0, leaning=1)
    rows, workers = crowd.votes.to_frame(), bc.aggregate(crowd.votes).workers()
    truth = rows["task"].map(crowd.truth)
    counted = (rows["label"] == truth).groupby([rows["worker"], truth]).mean().unstack()
    for label, name in enumerate(("specificity", "sensitivity")):
        assert counted[label].between(workers[f"{name}_low"], workers[f"{name}_high"]).mean() > 0.8


def test_a_group_that_sees_some_tasks_its_own_way_has_its_own_opinions_there():
    rng, is_f = np.random.default_rng(0), np.arange(12) < 6
    seen = np.tile(rng.integers(2, size=(300, 1)), 12)
    seen[:30], seen[30:60] = is_f, ~is_f
    answers = np.where(rng.random(seen.shape) < 0.05, 1 - seen, seen)
    votes = bc.Votes.from_wide(pd.DataFrame(answers)).with_workers(pd.DataFrame({"sex": np.where(is_f, "f", "m")}))
    shares = bc.DawidSkene().fit(votes).opinions(by="sex").sel(label=1).to_numpy()
    assert_allclose([shares[:30].mean(axis=0), shares[30:60].mean(axis=0)], [[0.95, 0.05], [0.05, 0.95]], atol=0.12)
