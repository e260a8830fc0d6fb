"""The approximate posterior: near the exact one, plain about what it is, and as usable."""

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.inference.diagnostics import check_approximation
from tests.helpers import graph_only

CASES = {
    "ds": (bc.DawidSkene(), bc.DawidSkene(prior_strength=10), "accuracy"),
    "auto": (bc.Auto(), bc.Hierarchical(), "accuracy"),
    "graph": (graph_only(bc.OneCoin()), bc.OneCoin(), "accuracy"),
    "noisy-bt": (bc.NoisyBradleyTerry(), bc.NoisyBradleyTerry(), "score"),
    "numbers": (bc.NoisyNumbers(), bc.NoisyNumbers(), "bias"),
    "orders": (bc.PlackettLuce(), bc.PlackettLuce(), "score"),
}


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize("name", [pytest.param(x, marks=[pytest.mark.slow] * (x == "graph")) for x in CASES])
def test_it_is_near_the_exact_posterior(name):
    model, story, variable = CASES[name]
    data = story.simulate().data
    rough = model.sample(data, method="approximate")
    found, exact = rough.draws(variable), model.sample(data, draws=300, tune=200, chains=2).draws(variable)
    assert found.std(axis=0).mean() == pytest.approx(exact.std(axis=0).mean(), rel=0.25)
    assert np.mean(np.abs(found.mean(axis=0) - exact.mean(axis=0)) / exact.std(axis=0)) < 0.4
    assert (rough.method, rough.is_posterior, rough.converged, len(found)) == ("approximate", True, True, 200)
    assert "by an approximate posterior" in repr(rough)
    assert any("is approximate" in notice for notice in rough.notices)


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_both_samplers_cope_with_the_learned_scales_of_task_effects():
    """Those scales have no mode to start from, so the curvature at the start says little about the posterior."""
    pairs = bc.BradleyTerry(task_effects=True).simulate(n_items=30, n_comparisons=6000, n_tasks=12).data
    exact = bc.BradleyTerry().sample(pairs, draws=300, tune=200, chains=2)
    assert exact.tree["sample_stats"]["n_steps"].mean() < 32
    rough = bc.BradleyTerry().sample(pairs, method="approximate")
    assert rough.mean("task_sd") == pytest.approx(exact.mean("task_sd"), rel=0.25)
    assert rough.draws("score").std(axis=0).mean() == pytest.approx(exact.draws("score").std(axis=0).mean(), rel=0.25)


def test_it_stays_approximate_when_saved_or_updated(large_crowd, tmp_path):
    rows = large_crowd.data.to_frame()
    bc.aggregate(rows[:2000], "auto", "approximate", draws=60).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path / "fit.nc")
    assert fit.workers()["accuracy_low"].notna().all()
    assert len(fit.error_draws()) == 1000
    later = fit.update(rows[2000:])
    exact = bc.aggregate(rows[:2000], "ds", "approximate").update(rows[2000:], method="posterior")
    assert (later.method, len(later.draws("accuracy"))) == ("approximate", 120)
    assert (exact.method, len(exact.draws("accuracy"))) == ("gibbs", 4000)


def test_chains_that_wander_are_reported():
    draws = np.random.default_rng(0).normal(size=(2, 100, 7))
    assert not check_approximation({"skill": draws, "fixed": 0 * draws}).problems
    [problem] = check_approximation({"skill": draws, "shares": draws.cumsum(axis=1)}).problems
    assert "too slowly in 'shares'," in problem


def test_short_chains_start_at_the_mode_of_a_long_ridge():
    """With two weak votes a task, EM creeps toward the class shares for hundreds of iterations."""
    story = bc.OneCoin(prior_accuracy=0.72, prior_strength=40, prevalence=(0.85, 0.15))
    votes = story.simulate(n_tasks=60_000, n_classes=2, votes_per_task=2).data
    with pytest.warns(bc.ConvergenceWarning, match="move too slowly in 'prevalence'"):
        rough = bc.DawidSkene().sample(votes, method="approximate")
    assert rough.mean("prevalence") == pytest.approx(bc.DawidSkene().fit(votes).mean("prevalence"), abs=0.03)


def test_a_fit_for_each_tag_says_so_once():
    fit = bc.tag(bc.PooledTags().simulate().data, "one-coin", "approximate")
    assert sum("is approximate" in notice for notice in fit.notices) == 1


def test_sample_takes_no_point_method(crowd):
    with pytest.raises(bc.DataError, match=r"'posterior'.*'approximate'"):
        bc.DawidSkene().sample(crowd.data, method="em")
