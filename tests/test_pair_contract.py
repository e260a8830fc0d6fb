"""What both pairwise models promise: the contract of the label models, in terms of scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.catalog import CLASSES
from bayescrowd.support.arrays import flatten
from bayescrowd.support.compat import import_pymc
from tests.helpers import (
    assert_fits_equal,
    assert_same_posterior,
    density_of,
    estimate,
    graph_density,
    graph_only,
    run_pymc,
)
from tests.pair_cases import PAIR_CASES, by_name, every_pair_case, pair_cases, row_log_likelihoods, without_sides

short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
pytestmark = pytest.mark.filterwarnings("ignore:The items fall into 3 groups")  # Those of the thin schedule.
richest = pair_cases("bt-everything", "noisy-bt-everything", "bt-thin")


@pytest.fixture
def pairs(case):
    data = case.crowd().data
    return data if case.sided else without_sides(data)


def graph_of_the_mode(case, pairs):
    return replace(case.model, task_effects=False).to_pymc(pairs)


def test_every_pairwise_model_is_under_contract():
    registered = {model for model in CLASSES.values() if issubclass(model, bc.RankModel) and "define" in vars(model)}
    assert registered == {type(case.model) for case in PAIR_CASES.values()}


@every_pair_case
@short_chains
def test_em_objective_never_falls_and_is_the_graphs_log_density(case, pairs):
    early, fit = (case.model.fit(pairs, max_iter=n) for n in (2, 10_000))
    objective = fit.diagnostics.objective
    assert objective[-1] > objective[0] + 0.1
    assert np.diff(objective).min() > -1e-9
    graph = graph_of_the_mode(case, pairs)
    for each in (early, fit):
        assert each.log_density == pytest.approx(graph_density(graph, estimate(each)), abs=1e-8)


@every_pair_case
@short_chains
def test_graph_gradient_vanishes_at_the_em_solution(case, pairs):
    solution, early = (estimate(case.model.fit(pairs, max_iter=n)) for n in (10_000, 1))
    density = density_of(case.model, pairs, solution)
    at_solution, at_start = (np.abs(density(flatten(density.unconstrain(p)))[1]).max() for p in (solution, early))
    assert at_solution < 1e-5
    assert at_start > 0.1
    for name, value in density.constrain(flatten(density.unconstrain(solution))).items():
        assert_allclose(solution[name], value, atol=1e-10, err_msg=name)


@every_pair_case
def test_the_samplers_density_is_the_graphs(case, pairs):
    """The two differ by constants, and by a density on the scores' level, which is 0 in these vectors."""
    steps, rng = case.model.route(pairs, posterior=True), np.random.default_rng(0)
    draws = [steps.draw_prior(rng) for _ in range(3)]
    own = steps.local_density(draws[0])[0]
    graph = density_of(case.model, pairs, draws[0], jacobian=True, posterior=True)

    def log_jacobian(params):
        """Of the map from the sampler's offsets and scales to the graph's: affine, and artanh to logit."""
        names = [name for name in params if name.endswith("_offset")]
        here, there = own.unconstrain(params), own.unconstrain(params | {name: params[name] + 1 for name in names})
        of_scales = sum(np.log(1 + 3 / params[name]) for name in params if name.endswith("_sd"))
        return of_scales - sum(np.log(there[name] - here[name]).sum() for name in names)

    gaps = [own(flatten(own.unconstrain(p)))[0] - graph(flatten(graph.unconstrain(p)))[0] for p in draws]
    gaps = np.subtract(gaps, [log_jacobian(params) for params in draws])
    assert_allclose(flatten(own.constrain(flatten(own.unconstrain(draws[0])))), flatten(draws[0]), atol=1e-10)
    assert np.ptp(gaps) < 1e-6

    vector = flatten(own.unconstrain(draws[0]))
    vector += rng.normal(0, 0.1, len(vector))
    by_differences = [(own(vector + step)[0] - own(vector - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(vector))]
    assert_allclose(own(vector)[1], by_differences, atol=1e-6)


@every_pair_case
@short_chains
def test_the_likelihood_follows_the_models_equation(case, pairs):
    fit = case.model.sample(pairs, draws=2, tune=20, chains=1)
    draw = fit.tree["posterior"].to_dataset().isel(chain=0, draw=1, drop=True)
    by_loops = row_log_likelihoods(case.model, by_name(draw), pairs)
    assert_allclose(fit.to_arviz(log_likelihood=True).log_likelihood["votes"][0, 1], by_loops, atol=1e-10)
    params = {name: array.values for name, array in draw.items()}
    assert graph_density(case.model.to_pymc(pairs), params, terms=["votes"]) == pytest.approx(sum(by_loops))
    assert ("pair_sd" in draw) == ("task_sd" in draw) == bool(case.n_tasks)


@every_pair_case
@pytest.mark.slow
def test_the_graph_alone_gives_what_the_fast_route_does(case, pairs):
    fast, plain = case.model.fit(pairs), graph_only(case.model).fit(pairs)
    assert (fast.method, plain.method) == ("em", "map")
    xr.testing.assert_allclose(fast.tree["posterior"].dataset, plain.tree["posterior"].dataset, atol=1e-4)
    for table in (
        bc.RankFit.win_probability,
        bc.RankFit.tie_probability,
        lambda fit: bc.review_queue(fit)["gain"].sort_index(),
        lambda fit: fit.to_arviz(log_likelihood=True).log_likelihood["votes"],
    ):
        assert_allclose(table(fast), table(plain), atol=1e-4)


def assert_map_meets_em(model, pairs, monkeypatch):
    by_em = model.fit(pairs)
    monkeypatch.delattr("bayescrowd.inference.em.run_em")  # MAP must find its own way.
    monkeypatch.delattr("bayescrowd.rankings.fast.bradley_terry.ascend")
    by_map = model.fit(pairs, method="map")
    assert by_map.converged
    assert by_map.log_density == pytest.approx(by_em.log_density, abs=1e-5)
    assert_allclose(by_map.scores, by_em.scores, rtol=0, atol=1e-3)


@richest
@pytest.mark.both_stacks
def test_map_meets_em(case, pairs, monkeypatch):
    assert_map_meets_em(case.model, pairs, monkeypatch)


@pytest.mark.slow
@pair_cases("bt", "noisy-bt")
@pytest.mark.parametrize("name", ["readability", "llmfao"])
def test_map_meets_em_on_public_data(case, name, public_data, monkeypatch):
    pairs = bc.datasets.load(name).data
    assert_allclose(graph_only(case.model).fit(pairs).scores, case.model.fit(pairs).scores, atol=1e-4)
    assert_map_meets_em(case.model, pairs, monkeypatch)


@pytest.mark.slow
@richest
def test_map_meets_em_on_the_compiled_graph(case, pairs, monkeypatch):
    monkeypatch.setattr("bayescrowd.core.graph_route._WORTH_COMPILING", 0)
    assert_map_meets_em(case.model, pairs, monkeypatch)


@every_pair_case
@short_chains
def test_row_order_and_counts_change_nothing(case, pairs):
    rows = pairs.to_frame()
    doubled = pd.concat([rows, rows[:50]])
    counted = doubled.value_counts().reset_index().sample(frac=1, random_state=0)
    for fit in (case.model.fit, lambda data: case.model.sample(data, draws=10, tune=10, chains=1)):
        assert_allclose(fit(counted).scores, fit(doubled).scores, atol=1e-9)


@pair_cases("bt-everything", "noisy-bt", "noisy-bt-no-sides")
def test_renamed_ids_change_nothing(case, pairs):
    items, workers = dict(enumerate("zyqrxw")), dict(enumerate(["ed", "di", "cy", "bo", "ann"]))
    rows = pairs.to_frame()
    columns = ["left", "right"] if case.sided else ["winner", "loser"]
    renamed = rows.assign(worker=rows["worker"].map(workers), **{name: rows[name].map(items) for name in columns})
    before, after = case.model.fit(pairs), case.model.fit(renamed)
    assert_allclose(after.scores[list(items.values())], before.scores, atol=1e-6)
    assert_allclose(after.workers().loc[list(workers.values())], before.workers(), atol=1e-6)


@pair_cases("bt", "noisy-bt-everything", "bt-thin")
@short_chains
@pytest.mark.both_stacks
def test_pymcs_own_functions_run_on_the_graph(case):
    pairs = case.crowd(n_comparisons=60).data
    graph = case.model.to_pymc(pairs)
    assert type(graph) is import_pymc().Model
    trace, prior, replicas = run_pymc(graph, draws=10)
    observed = graph["counts"].get_value()
    for draws in (prior.prior_predictive["votes"], replicas.posterior_predictive["votes"]):
        assert (draws.sum("outcome") == observed.sum(axis=1)).all()
        assert (draws != observed).any()
    fit = case.model.from_trace(trace, pairs, graph=graph)
    by_row = fit.to_arviz(log_likelihood=True).log_likelihood["votes"].values
    assert_allclose(by_row.sum(axis=-1), trace.log_likelihood["votes"].values.sum(axis=-1))
    with pytest.raises(bc.DataError, match="holds other comparisons"):
        case.model.from_trace(trace, case.crowd(seed=1, n_comparisons=60).data, graph=graph)


@pytest.mark.slow
@richest
def test_the_kernel_and_the_graph_give_one_posterior(case, pairs):
    fits = [case.model.sample(pairs, sampler=sampler, seed=n) for n, sampler in enumerate(("auto", "nuts"))]
    assert_same_posterior(*fits, names=("score", "task_sd", "tie_effect"))
    assert_same_posterior(fits[0], graph_only(case.model).sample(pairs, seed=2), names=("score", "task_sd"))


@richest
@short_chains
def test_a_seed_repeats(case, pairs):
    first, again, other = (case.model.sample(pairs, draws=10, tune=20, chains=2, seed=seed) for seed in (1, 1, 2))
    assert_fits_equal(first, again)
    assert not np.allclose(first.scores, other.scores)
    for draw in (first.posterior_predictive, lambda seed: case.model.prior_predictive(pairs, seed=seed)):
        assert draw(seed=1).equals(draw(seed=1))
        assert not draw(seed=1).equals(draw(seed=2))
    assert case.crowd(seed=1).data == case.crowd(seed=1).data != case.crowd(seed=2).data


@pair_cases("bt", "noisy-bt-everything", "noisy-bt-no-sides", "bt-thin")
@short_chains
@pytest.mark.both_stacks
@pytest.mark.slow
def test_every_method_reports_the_same_things_and_loads_equal(case, pairs, tmp_path):
    fits = [bc.rank(pairs, case.model, method, draws=20) for method in ("em", "map", "posterior")]
    for fit in fits:
        assert (list(fit.ranking()), list(fit.workers())) == (list(fits[0].ranking()), list(fits[0].workers()))
        assert fit.scores.sum() == pytest.approx(0, abs=1e-9)
        fit.save(tmp_path / "fit.nc")
        assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)
