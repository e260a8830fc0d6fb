"""What every model with a graph promises."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.catalog import CLASSES
from bayescrowd.core.tree import each_draw
from bayescrowd.labels.fast.effects import KernelDensity
from bayescrowd.support.arrays import flatten
from bayescrowd.support.compat import import_pymc, quiet_old_stack
from tests.cases import CASES, cases, cases_in_time, enumerate_labels, every_case, every_case_in_time, mean_answer
from tests.helpers import (
    assert_fits_equal,
    assert_same_posterior,
    density_of,
    estimate,
    graph_density,
    graph_only,
    run_pymc,
    table,
)

short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
one_case_a_model = cases("ds", "glad", "mmce-ordinal", "latent-trait", "mace", "hierarchical")
with_gradients = cases_in_time(
    "glad", "mmce-ordinal", "latent-trait", "auto",
    among=[name for name in CASES if not name.startswith(("ds", "one-coin", "mace"))],
)  # fmt: skip


@pytest.fixture
def votes(case):
    story = bc.DawidSkene(prior_accuracy=0.8, prior_strength=30) if case.symmetric else case.generator
    crowd = story.simulate(n_tasks=80, n_workers=7, n_classes=3, votes_per_task=4, seed=0)
    return crowd.data.with_gold(crowd.truth[:5])


def test_every_model_with_a_graph_is_under_contract():
    registered = {model for model in CLASSES.values() if issubclass(model, bc.LabelModel) and "define" in vars(model)}
    assert registered == {type(case.model) for case in CASES.values()}


@every_case_in_time
def test_em_objective_never_falls(case, votes):
    objective = case.model.fit(votes).diagnostics.objective
    assert objective[-1] > objective[0] + 0.1
    assert np.diff(objective).min() > -1e-9


@every_case_in_time
@short_chains
@pytest.mark.parametrize("max_iter", [2, 10_000])
def test_em_objective_is_the_graphs_log_density(case, votes, max_iter):
    fit = case.model.fit(votes, max_iter=max_iter)
    assert fit.log_density == fit.diagnostics.objective[-1]
    assert fit.log_density == pytest.approx(graph_density(case.model.to_pymc(votes), estimate(fit)), abs=1e-8)


@every_case_in_time
@short_chains
def test_graph_gradient_vanishes_at_the_em_solution(case, votes):
    solution, early = (estimate(case.model.fit(votes, max_iter=n)) for n in (10_000, 1))
    density = density_of(case.model, votes, solution)

    def steepest(params):
        return np.abs(density(flatten(density.unconstrain(params)))[1]).max()

    assert steepest(solution) < 1e-5
    assert steepest(early) > 0.1


@with_gradients
@pytest.mark.parametrize("prevalence", [None, (0.5, 0.3, 0.2)], ids=["learned", "fixed"])
def test_kernel_gradient_is_the_graphs(case, votes, prevalence):
    model, _ = replace(case.model, prevalence=prevalence).settled(votes)
    steps = model.route(votes)
    params = steps.draw_prior(np.random.default_rng(0))
    results = []
    for density in (
        KernelDensity(steps, params, jacobian=True),
        density_of(model, votes, params, jacobian=True),
    ):
        value, gradient = density(flatten(density.unconstrain(params)))
        results.append(np.append(gradient, value))
    assert_allclose(*results, rtol=1e-9, atol=1e-9)


@cases("mmce", "mmce-ordinal", "latent-trait", "hierarchical")
def test_the_samplers_coordinates_are_a_linear_map_of_the_graphs(case, votes):
    model, rng = replace(case.model, prevalence=None).settled(votes)[0], np.random.default_rng(0)
    steps, mode = model.route(votes), estimate(model.fit(votes))
    mode = {name: mode[name] for name in steps.free}
    plain, sampled = KernelDensity(steps, mode, jacobian=True), steps.posterior_density(mode)
    moves = rng.normal(0, 0.3, (3, sampled.size))
    start, *others = (flatten(plain.unconstrain(sampled.constrain(x))) for x in (0 * moves[0], *moves, sum(moves)))
    assert_allclose(start, flatten(plain.unconstrain(mode)), atol=1e-10)
    assert_allclose(others[3] - start, sum(other - start for other in others[:3]), atol=1e-10)
    (value, gradient), (expected, of_plain) = sampled(moves[0]), plain(others[0])
    assert value == pytest.approx(expected, abs=1e-9)
    assert_allclose(moves @ gradient, (np.array(others[:3]) - start) @ of_plain, rtol=1e-8)


@every_case
def test_responses_and_confusion_follow_the_models_equation(case, votes):
    steps, rng = case.model.route(votes), np.random.default_rng(0)
    params = steps.draw_prior(rng)
    params = steps.reported(params, steps.start())
    matrices = np.array(
        [
            [[mean_answer(case, params, worker, task, true, given) for given in range(3)] for true in range(3)]
            for task, worker in zip(votes.task_codes, votes.worker_codes, strict=True)
        ]
    )
    truth = rng.integers(3, size=votes.n_tasks)
    if len(case.kinds) == 1:
        expected = matrices[range(votes.n_votes), truth[votes.task_codes]]
        assert_allclose(steps.response(params, truth, rng), expected, atol=1e-12)
    for worker in range(votes.n_workers):
        assert_allclose(params["confusion"][worker], matrices[votes.worker_codes == worker].mean(axis=0), atol=1e-12)


@every_case_in_time
def test_a_fit_holds_what_the_graph_reports(case, votes):
    fit = case.model.fit(votes)
    values, route = estimate(fit), fit.model.graph_route(votes)
    by_graph = route.reported(values, route.e_step(values).probabilities)
    assert route.dims == fit.route.dims
    for name, value in values.items():
        assert_allclose(by_graph[name], value, atol=1e-10, err_msg=name)


@cases_in_time("ds", "glad")
def test_the_graph_alone_gives_what_the_fast_route_does(case, votes):
    fast, plain = case.model.fit(votes), graph_only(case.model).fit(votes)
    assert (fast.method, plain.method) == ("em", "map")
    batch = votes.to_frame()[:60].replace({"worker": {0: 99}})
    for one, other in ((fast, plain), (fast.predict(batch), plain.predict(batch))):
        xr.testing.assert_allclose(one.tree["posterior"].dataset, other.tree["posterior"].dataset, atol=1e-4)
        assert_allclose(one.probabilities, other.probabilities, atol=1e-4)
    assert_allclose(*(fit.to_arviz(log_likelihood=True).log_likelihood["votes"] for fit in (fast, plain)), atol=1e-4)
    replicas = [fit.posterior_predictive(draws=100, seed=n).values for n, fit in enumerate((fast, plain))]
    gaps = np.subtract(*((each[:, 1:] == each[:, :-1]).mean(axis=1) for each in replicas))
    assert abs(gaps.mean()) < 4 * gaps.std() / np.sqrt(100)


def assert_map_meets_em(model, votes, monkeypatch):
    by_em = model.fit(votes)
    model = by_em.model  # With what the votes decide, which takes EM.
    monkeypatch.delattr("bayescrowd.inference.em.run_em")  # MAP must find its own way.
    by_map = model.fit(votes, method="map")
    assert by_map.converged
    assert by_map.diagnostics.objective[0] < by_em.log_density - 0.01
    assert by_map.log_density == pytest.approx(by_em.log_density, abs=1e-5)
    assert_allclose(by_map.probabilities, by_em.probabilities, rtol=0, atol=1e-3)


@cases_in_time("one-coin", among=("one-coin", "ds", "latent-trait"))  # The test above has the others.
@pytest.mark.both_stacks
def test_map_meets_em(case, votes, monkeypatch):
    assert_map_meets_em(case.model, votes, monkeypatch)


@pytest.mark.slow
@cases("ds", "one-coin", "mace", "glad", "mmce", "mmce-ordinal", "hierarchical")
@pytest.mark.parametrize("name", bc.datasets.names())
def test_map_meets_em_on_public_data(case, name, public_data, monkeypatch):
    assert_map_meets_em(case.model, replace(bc.datasets.load(name).data, ordered=True), monkeypatch)


@pytest.mark.slow
@cases(*(name for name, case in CASES.items() if name != "hierarchical-ordinal" and not case.model.shared_errors))
def test_the_graph_alone_meets_the_fast_route_on_public_data(case, public_data):
    """Only web is a scale. Given an order that the labels lack, the latent trait has many neighbouring modes.

    The cases that are left out expect three classes.
    """
    votes = replace(bc.datasets.load("web" if case is CASES["latent-trait"] else "rte").data, ordered=True)
    assert_allclose(graph_only(case.model).fit(votes).probabilities, case.model.fit(votes).probabilities, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("model", [bc.DawidSkene, bc.MACE, bc.GLAD, bc.LatentTrait, bc.Hierarchical, bc.Auto])
def test_the_graph_alone_meets_the_fast_route_on_public_data_with_shared_errors(model, public_data):
    """The cases' own settings are for three classes, so here the votes decide them."""
    dataset = bc.datasets.load("web" if model is bc.LatentTrait else "rte")
    fast = model(shared_errors=True).fit(votes := dataset.data.with_gold(dataset.truth[:30]))
    assert_allclose(graph_only(fast.model).fit(votes).probabilities, fast.probabilities, atol=1e-4)


@pytest.mark.slow
@one_case_a_model
def test_map_meets_em_on_the_compiled_graph(case, votes, monkeypatch):
    monkeypatch.setattr("bayescrowd.core.graph_route._WORTH_COMPILING", 0)
    assert_map_meets_em(case.model, votes, monkeypatch)


@cases_in_time("ds", "mace", "glad")
@short_chains
def test_row_order_changes_nothing(case, votes):
    shuffled = bc.Votes.from_frame(votes.to_frame().sample(frac=1, random_state=0), gold=votes.gold)
    for fit in (case.model.fit, lambda data: case.model.sample(data, draws=20, tune=20, chains=2)):
        xr.testing.assert_allclose(fit(shuffled).probabilities, fit(votes).probabilities, atol=1e-9)


@cases(*(name for name in CASES if name not in ("ds-uniform", "auto")))  # Their settings name workers.
def test_renamed_ids_change_nothing(case, votes):
    rng = np.random.default_rng(0)
    tasks = pd.Series([f"t{n}" for n in rng.permutation(votes.n_tasks)], votes.tasks)
    workers = pd.Series([f"w{n}" for n in rng.permutation(votes.n_workers)], votes.workers)
    classes = pd.Series(["z", "a", "m"], votes.classes)
    rows = votes.to_frame()
    renamed = bc.Votes.from_frame(
        table(rows["task"].map(tasks), rows["worker"].map(workers), rows["label"].map(classes)),
        order=list(classes),
        gold=votes.gold.map(classes).rename(tasks),
    )
    before, after = case.model.fit(votes), case.model.fit(renamed)
    assert_allclose(after.probabilities.sel(task=tasks.tolist()), before.probabilities, atol=1e-6)
    assert_allclose(after.workers().loc[workers], before.workers(), atol=1e-6)
    assert after.labels[tasks].tolist() == before.labels.map(classes).tolist()


@every_case_in_time
@pytest.mark.filterwarnings("ignore:The fit has collapsed")
@pytest.mark.parametrize("gold", [{}, {1: 2, 3: 0}], ids=["without gold", "with gold"])
def test_likelihood_matches_enumeration(case, gold):
    rows = table(
        [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3], [0, 1, 2, 0, 1, 1, 0, 2, 0, 1, 2], [0, 0, 1, 1, 1, 2, 2, 2, 0, 1, 0]
    )
    votes = bc.Votes.from_frame(rows, gold=gold)
    fit = case.model.fit(votes)
    _, log_likelihood = enumerate_labels(case, estimate(fit), votes)
    averaged = estimate(fit) | {"shared_errors": fit.error_draws().mean(axis=0)}
    assert_allclose(fit.probabilities, enumerate_labels(case, averaged, votes)[0], atol=1e-12)
    by_graph = graph_density(case.model.to_pymc(votes), estimate(fit), terms=["votes"])
    by_kernel = fit.route.e_step(estimate(fit)).log_likelihood.sum()
    assert_allclose([by_graph, by_kernel], log_likelihood, atol=1e-10)
    assert all(fit.labels[task] == label for task, label in gold.items())


@cases("ds", "glad", "hierarchical")  # One for each way of observing.
@short_chains
@pytest.mark.both_stacks
def test_pymcs_own_functions_run_on_the_graph(case, votes):
    pm = import_pymc()
    graph = case.model.to_pymc(votes)
    assert type(graph) is pm.Model

    trace, prior, replicas = run_pymc(graph, draws=20)
    for draws in (prior.prior_predictive["votes"], replicas.posterior_predictive["votes"]):
        assert draws.sizes == {"chain": 1, "draw": 20, "vote": votes.n_votes}
        assert set(np.unique(draws)) == {0, 1, 2}
    fit = case.model.from_trace(trace, votes)
    given_effects = [fit.route.e_step(params).log_likelihood for params in each_draw(fit.tree["posterior"].dataset)]
    assert_allclose(given_effects, trace.log_likelihood["votes"][0])
    assert_allclose(fit.tree["posterior"]["accuracy"], trace.posterior["accuracy"])


@pytest.mark.slow
@one_case_a_model
@short_chains
def test_pymc_samples_the_graph_with_nutpie(case, named_votes):
    pm = import_pymc()
    with case.model.to_pymc(named_votes) as graph, quiet_old_stack():
        trace = pm.sample(500, chains=2, nuts_sampler="nutpie", random_seed=0, progressbar=False)
    assert_same_posterior(case.model.from_trace(trace, named_votes, graph=graph), case.model.sample(named_votes))


@pytest.mark.slow
@cases("one-coin", "mace", "glad", "mmce", "mmce-paper-ordinal", "latent-trait", "hierarchical", "mace-shared", "auto")
def test_the_kernel_and_the_graph_give_one_posterior(case, votes):
    fits = [case.model.sample(votes, sampler=sampler, seed=n) for n, sampler in enumerate(("auto", "nuts"))]
    assert_same_posterior(*fits)
    assert_same_posterior(fits[0], graph_only(case.model).sample(votes, seed=2))


@cases_in_time("ds", "mace", "glad")
@short_chains
def test_a_seed_repeats(case, votes):
    first, again, other = (case.model.sample(votes, draws=20, tune=20, chains=2, seed=seed) for seed in (1, 1, 2))
    assert_fits_equal(first, again)
    assert not np.allclose(first.probabilities, other.probabilities)
    accuracy = first.tree["posterior"]["accuracy"].values
    assert not np.allclose(accuracy[0], accuracy[1])

    for draw in (first.posterior_predictive, lambda seed: case.model.prior_predictive(votes, seed=seed)):
        assert draw(seed=1).equals(draw(seed=1))
        assert not draw(seed=1).equals(draw(seed=2))
    assert case.generator.simulate(seed=1).data == case.generator.simulate(seed=1).data
    assert case.generator.simulate(seed=1).data != case.generator.simulate(seed=2).data


@every_case_in_time
@short_chains
@pytest.mark.parametrize("method", ["em", pytest.param("map", marks=pytest.mark.slow), "posterior"])
def test_a_saved_fit_loads_equal(case, votes, method, tmp_path):
    fit = bc.aggregate(votes, case.model, method, draws=20)
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), fit)


@every_case_in_time
@short_chains
def test_every_method_reports_the_same_things(case, votes):
    point, posterior = case.model.fit(votes), case.model.sample(votes, draws=20, tune=20)
    assert list(point.workers()) == list(posterior.workers())
    assert list(point.tasks()) == list(posterior.tasks())
    for fit in (point, posterior):
        draws = fit.tree["posterior"].to_dataset()
        assert draws["confusion"].dims == ("chain", "draw", "worker", "true_label", "given_label")
        assert_allclose(draws["confusion"].sum("given_label"), 1)
        if "class_mix" not in draws:  # Otherwise each worker meets the classes in other shares.
            assert_allclose(draws["accuracy"], np.einsum("cdwkk,cdk->cdw", draws["confusion"], draws["prevalence"]))
