import numpy as np
import pytest
import xarray as xr

import bayescrowd as bc
from bayescrowd.inference.diagnostics import check_posterior
from bayescrowd.support.compat import import_arviz

AGREEING = np.full((4, 10, 2), 0.5)


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(size=(4, 500, 1000))


@pytest.mark.both_stacks
def test_a_good_posterior_reports_arvizs_figures(posterior):
    draws = posterior.tree["posterior"].to_dataset().assign(lp=posterior.tree["sample_stats"]["lp"])
    az = import_arviz()
    assert posterior.converged
    assert posterior.diagnostics.r_hat == pytest.approx(max(value.max() for value in az.rhat(draws).values()))
    assert posterior.diagnostics.ess_bulk == pytest.approx(min(value.min() for value in az.ess(draws).values()))


def test_one_stuck_entry_among_many_is_found(noise):
    assert check_posterior({"x": noise}, AGREEING, None).problems == ()
    noise[0, :, 777] += 1.5
    [problem] = check_posterior({"x": noise}, AGREEING, None).problems
    assert "R-hat is 1." in problem
    assert "draws=2000" in problem


def test_one_slow_entry_among_many_is_found(noise):
    noise[:, :, 333] = np.repeat(noise[:, :100, 333], 5, axis=1)
    least = float(import_arviz().ess(xr.Dataset({"x": (("chain", "draw"), noise[:, :, 333])}))["x"])
    assert check_posterior({"x": noise}, AGREEING, None).ess_bulk == pytest.approx(least)


def test_a_single_drifting_chain_is_found(noise):
    chain = noise[:1, :, :2].cumsum(axis=1)
    [problem] = check_posterior({"x": chain}, AGREEING[:1], None).problems
    assert "R-hat" in problem
    assert "effective sample size" in problem


def test_divergences_are_reported(noise):
    checks = check_posterior({"x": noise[..., :2]}, AGREEING, noise[..., 0] > 2.5)
    assert checks.divergences == (noise[..., 0] > 2.5).sum() > 0
    assert "target_accept" in checks.problems[0]


def test_chains_in_different_modes_are_reported(posterior, named_votes):
    draws = posterior.tree["posterior"].to_dataset().copy(deep=True)
    draws["confusion"][0] = draws["confusion"].values[0][:, :, [1, 2, 0]]
    draws["prevalence"][0] = draws["prevalence"].values[0][:, [1, 2, 0]]
    with pytest.warns(bc.ConvergenceWarning, match="different modes.*Add gold"):
        fit = bc.DawidSkene().from_trace(xr.DataTree.from_dict({"posterior": draws}), named_votes)
    assert not fit.converged
    assert fit.diagnostics.disputed_tasks > 100


@pytest.mark.parametrize(("draws", "message"), [(1, "cannot be checked"), (10, "effective sample size.*draws=1000")])
def test_short_chains_warn_and_are_still_returned(crowd, draws, message):
    with pytest.warns(bc.ConvergenceWarning, match=message):
        fit = bc.DawidSkene().sample(crowd.data, draws=draws)
    assert not fit.converged
    assert (fit.labels == crowd.truth).mean() > 0.7


@pytest.mark.parametrize("method", ["em", "map"])
def test_an_unfinished_optimiser_warns(crowd, method):
    with pytest.warns(bc.ConvergenceWarning, match="after 3 iterations.*raise max_iter"):
        fit = bc.DawidSkene().fit(crowd.data, method=method, max_iter=3)
    assert not fit.converged
    assert "NOT converged" in repr(fit)
