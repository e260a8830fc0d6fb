"""The way out to PyMC and back."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import dirichlet, norm

import bayescrowd as bc
from bayescrowd.inference.graph import using_pytensor
from bayescrowd.support.compat import import_pymc
from tests.helpers import assert_fits_equal

pm = import_pymc()
pytestmark = pytest.mark.both_stacks

ROWS = 1 + 5 * np.eye(3)


def one_coin(name, dims):
    right = pm.math.sigmoid(pm.Normal("skill", 1, 1, dims="worker"))[:, None, None]
    return right * np.eye(3) + (1 - right) / 2 * (1 - np.eye(3))


def pointwise(fit):
    return fit.to_arviz(log_likelihood=True).log_likelihood["votes"].values


@pytest.fixture
def draws(posterior):
    return posterior.tree["posterior"].to_dataset()


def test_a_fits_own_draws_come_back_in_any_order(posterior, named_votes, draws):
    jumbled = draws.isel(worker=slice(None, None, -1), true_label=[2, 0, 1]).transpose("given_label", ...)
    fit = bc.DawidSkene().from_trace(jumbled, named_votes)
    xr.testing.assert_allclose(fit.probabilities, posterior.probabilities)
    assert_allclose(fit.workers(), posterior.workers())
    assert fit.log_density == pytest.approx(posterior.log_density)


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
@pytest.mark.parametrize(
    "prior", [pm.Dirichlet.dist(np.array([4.0, 2, 3])), partial(pm.Dirichlet, a=np.tile([4.0, 2, 3], (8, 3, 1)))]
)
@pytest.mark.slow
def test_a_replaced_prior_gives_the_log_density(named_votes, draws, prior):
    model, few = bc.DawidSkene(prevalence_strength=0), draws.isel(chain=[0], draw=[5])
    fit = model.from_trace(few, named_votes, graph=model.to_pymc(named_votes, priors={"confusion": prior}))
    log_prior = np.log(2) + dirichlet([4, 2, 3]).logpdf(few["confusion"].values.reshape(-1, 3).T).sum()
    assert fit.log_density == pytest.approx(log_prior + pointwise(fit).sum())


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_an_extended_graph_keeps_its_own_variables(named_votes, tmp_path):
    model = bc.DawidSkene(prevalence="uniform")
    graph = model.to_pymc(named_votes, priors={"confusion": one_coin})
    skill = np.random.default_rng(0).normal(1, 0.3, size=(2, 10, 8))
    trace = xr.Dataset({"skill": (("chain", "draw", "worker"), skill)}, {"worker": list(graph.coords["worker"])})
    with pytest.raises(bc.DataError, match="pass graph="):
        model.from_trace(trace, named_votes)

    fit = model.from_trace(trace, named_votes, graph=graph)
    assert_allclose(fit.tree["posterior"]["skill"], skill)
    assert_allclose(fit.tree["posterior"]["accuracy"], 1 / (1 + np.exp(-skill)))
    assert_allclose(fit.tree["sample_stats"]["lp"], norm(1, 1).logpdf(skill).sum(-1) + pointwise(fit).sum(-1))
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc", model=model.with_priors(confusion=one_coin)), fit)


def test_the_graph_draws_one_true_label_a_task(named_votes):
    graph = bc.DawidSkene(prior_accuracy=0.9, prior_strength=1e6).to_pymc(named_votes)
    with using_pytensor():
        labels = pm.draw(graph["votes"], 500, random_seed=0, mode="FAST_COMPILE").reshape(500, -1, 4)
    assert (labels[..., 0] == labels[..., 1]).mean() == pytest.approx(0.9**2 + 2 * 0.05**2, abs=0.01)
    assert (labels[:, 0] == named_votes.gold_codes[0]).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"ability": one_coin}, "no prior 'ability'; it has 'prevalence', 'confusion'"),
        ({"confusion": pm.Dirichlet.dist(np.ones((4, 3, 3)))}, r"but gave \(4, 3, 3\)"),
        ({"confusion": ROWS}, "must be a distribution"),
        ({"confusion": lambda name, dims: pm.Dirichlet(name, ROWS)}, r"shape \(8, 3, 3\), but gave \(3, 3\)"),
        ({"confusion": lambda name, dims: None}, "must return a variable"),
    ],
)
def test_bad_priors_are_explained(named_votes, priors, message):
    with pytest.raises(bc.DataError, match=message):
        bc.DawidSkene().to_pymc(named_votes, priors=priors)


def test_a_trace_of_other_votes_is_refused(crowd, draws):
    with pytest.raises(bc.DataError, match="worker ids"):
        bc.DawidSkene().from_trace(draws, crowd.data)
    with pytest.raises(bc.DataError, match="no posterior"):
        bc.DawidSkene().from_trace(xr.DataTree(), crowd.data)


def test_a_graph_of_other_gold_and_draws_that_are_not_finite_are_refused(named_votes, draws):
    model = bc.DawidSkene()
    with pytest.raises(bc.DataError, match="other votes or other gold"):
        model.from_trace(draws, named_votes.with_gold({"img-1": "low"}), graph=model.to_pymc(named_votes))
    with pytest.raises(bc.DataError, match="not finite"):
        model.from_trace(draws.assign(confusion=draws["confusion"] * np.nan), named_votes)


def test_chains_that_agree_on_swapped_classes_are_doubted(named_votes, draws):
    swapped = draws.assign_coords(true_label=["high", "low", "mid"], label=["high", "low", "mid"])
    with pytest.warns(bc.ConvergenceWarning, match="classes swapped"):
        assert not bc.DawidSkene().from_trace(swapped, named_votes).converged


@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_draws_in_single_precision_give_the_same_labels(posterior):
    draws = posterior.tree["posterior"].to_dataset().isel(draw=slice(10))
    single, double = (posterior.model.from_trace(each, posterior.data) for each in (draws.astype("f4"), draws))
    np.testing.assert_allclose(single.probabilities, double.probabilities, atol=1e-5)
