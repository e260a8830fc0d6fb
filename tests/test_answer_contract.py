"""What every model of numbers, tags and whole rankings must do."""

import pickle
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import N_KEPT, THIN, uneven_ranks

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

FIXED = {"log": False, "bounds": None, "nu": 8.0, "centre": 10.0, "spread": 2.0, "noise": 0.5, "bias_sd": 0.3}
TASKS = {"n_tasks": 40, "n_workers": 5, "votes_per_task": 3}
ORDERS = {"n_items": 6, "n_workers": 4, "n_rankings": 40}


class Case(NamedTuple):
    model: object  # No setting is left to the data, so that it is also the generator.
    sizes: dict
    n_gold: int = 0

    def crowd(self, seed=0):
        crowd = self.model.simulate(seed=seed, **self.sizes)
        return replace(crowd, data=crowd.data.with_gold(crowd.truth[: self.n_gold])) if self.n_gold else crowd


CASES = {
    "numbers": Case(bc.NoisyNumbers(**FIXED), TASKS, 2),
    "logs-without-shared-errors": Case(
        bc.NoisyNumbers(**FIXED | {"log": True, "spread": 0.5}, shared_errors=False), TASKS, 3
    ),
    "tags": Case(bc.PooledTags(prior_recall=0.75, prior_false_rate=0.05), TASKS | {"n_tags": 3}, 4),
    "pl": Case(bc.PlackettLuce(score_sd=1.0), ORDERS | {"levels": (1, 1, 1, 1)}),
    "noisy-pl-with-ties": Case(bc.NoisyPlackettLuce(score_sd=1.5), ORDERS | {"levels": (1, 2, 1, 2)}),
}
KINDS = ["numbers", "tags", "noisy-pl-with-ties"]
OTHERS = {"mean": ("numbers", bc.Mean()), "ds-per-tag": ("tags", bc.PerTag(bc.DawidSkene()))}


def cases(*names):
    return pytest.mark.parametrize("case", [pytest.param(CASES[name], id=name) for name in names or CASES])


def variables(fit):
    return {name: fit.mean(name) for name in fit.tree["posterior"].data_vars}


@pytest.mark.both_stacks
@cases()
def test_em_finds_the_mode_of_the_graph(case):
    data = case.crowd().data
    by_em, by_map = (case.model.fit(data, method=method) for method in ("em", "map"))
    assert (by_em.converged, by_map.converged) == (True, True)
    assert by_em.log_density == pytest.approx(by_map.log_density, abs=1e-6)
    for name, value in variables(by_em).items():
        assert_allclose(by_map.mean(name), value, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.slow
@cases()
def test_pymc_gives_the_graph_the_same_density_and_can_draw_from_it(case):
    import pymc as pm

    fit = case.model.fit(data := case.crowd().data)
    route, params = fit.model.route(data, posterior=True), fit.means()
    graph = pm.model.transform.conditioning.remove_value_transforms(case.model.to_pymc(data))
    point = {variable.name: fit.mean(variable.name) for variable in graph.free_RVs}
    assert graph.compile_logp(mode="FAST_COMPILE")(point) == pytest.approx(
        route.log_density(params, route.e_step(params))
    )
    assert (
        pm.draw(graph["votes"], random_seed=0, mode="FAST_COMPILE").shape
        == graph.rvs_to_values[graph["votes"]].eval().shape
    )


@pytest.mark.slow
@pytest.mark.usefixtures("unchecked_chains")
@cases()
def test_the_default_sampler_agrees_with_nuts_on_the_graph(case):
    data = case.crowd().data
    ours, theirs = (case.model.sample(data, sampler=sampler, chains=2, draws=1500) for sampler in ("auto", "nuts"))
    for name in variables(ours).keys() - {"vote_weight", "unit"}:
        (low, high), other = np.quantile(ours.draws(name), [0.16, 0.84], axis=0), theirs.draws(name)
        assert (np.abs(np.quantile(other, [0.16, 0.84], axis=0) - [low, high]) <= 0.25 * (high - low)).all(), name


@pytest.mark.slow
@pytest.mark.usefixtures("unchecked_chains")
@cases()
def test_the_default_sampler_is_calibrated(case):
    def runs():
        for seed in range(200):
            crowd = case.crowd(seed)
            fit = case.model.sample(crowd.data, draws=N_KEPT * THIN, tune=200, chains=1, seed=10**6 + seed)
            truth = {name: array.values for name, array in crowd.parameters.items() if name not in ("value_sd", "unit")}
            draws = [{name: fit.draws(name)[n * THIN] for name in truth} for n in range(N_KEPT)]
            yield [
                {name: x.flat[-1] for name, x in params.items()} | {"fit": fit.route.log_likelihood(params).sum()}
                for params in (truth, *draws)
            ]

    assert uneven_ranks(runs()) == set()


@pytest.mark.parametrize("name", [*KINDS, *OTHERS])
def test_a_fit_is_saved_updated_scored_judged_and_reported(name, tmp_path):
    kind, model = OTHERS.get(name) or (name, CASES[name].model)
    crowd = CASES[kind].crowd()
    data, is_early = crowd.data, np.arange(crowd.data.n_votes) % 4 > 0
    model.fit(data.subset(is_early)).save(tmp_path / "fit.nc")
    loaded = pickle.loads(pickle.dumps(bc.load(tmp_path / "fit.nc")))
    assert loaded.data == data.subset(is_early)
    with pytest.warns(bc.DataWarning, match="already"):
        updated, whole = loaded.update(data), model.fit(data)
    assert updated.data == data
    pd.testing.assert_frame_equal(updated.workers(), whole.workers(), atol=1e-4)
    assert bc.score(updated, crowd.truth) == pytest.approx(bc.score(whole, crowd.truth), rel=1e-4, nan_ok=True)
    assert bc.verdicts(updated).index.sort_values().equals(data.workers)
    assert "Workers to look at" in bc.report(updated, tmp_path / "page.html").read_text()
    assert data.describe() in updated._repr_html_().replace("&#39;", "'")


@cases(*KINDS)
def test_row_order_and_a_table_give_the_same_fit(case):
    data = case.model.simulate(**case.sizes).data
    shuffled = data.to_frame().sample(frac=1, random_state=0)
    assert type(data).from_frame(shuffled) == data
    assert case.model.fit(shuffled).log_density == pytest.approx(case.model.fit(data).log_density)


@pytest.mark.usefixtures("unchecked_chains")
@cases(*KINDS)
def test_a_posterior_has_intervals_passes_its_check_and_goes_to_arviz(case, tmp_path):
    case.model.sample(data := case.crowd().data, draws=60, tune=100, chains=2).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path / "fit.nc")
    assert fit.workers().eval("reliability_low < reliability_high").all()
    assert (result := bc.check(fit, draws=100)).passed
    assert len(bc.plot.check(result).get_yticks()) == len(result.summary)
    groups = fit.to_arviz(log_likelihood=True, posterior_predictive=True, prior=True)
    assert groups["log_likelihood"]["votes"].shape == (2, 60, data.n_tasks)
    assert groups["posterior_predictive"]["votes"].shape[2:] == groups["observed_data"]["votes"].shape


@dataclass(frozen=True, kw_only=True)
class OneNoise(bc.NumberModel):
    def define(self, graph):
        import pymc as pm

        graph.observe(noise=pm.LogNormal("spread", -1, 1))


@dataclass(frozen=True, kw_only=True)
class SameWorkers(bc.TagModel):
    def define(self, graph):
        import pymc as pm

        logits = {name: pm.Normal(name, mean, dims="tag") for name, mean in (("base", -1), ("hit", 1), ("false", -2))}
        graph.observe(present=logits["base"], hit=logits["hit"], false=logits["false"])


@dataclass(frozen=True, kw_only=True)
class HeavyTailed(bc.OrderModel):
    def define(self, graph):
        import pymc as pm

        graph.observe(utility=pm.StudentT("score", 4, dims="item")[graph.item_index])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "model"), [*zip(KINDS, [OneNoise(), SameWorkers(), HeavyTailed()], strict=True)])
def test_a_model_of_ones_own_needs_only_its_graph(kind, model, tmp_path):
    crowd = CASES[kind].crowd()
    (fit := model.fit(crowd.data)).save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc", model=model).log_density == fit.log_density
    ours, usual = (next(iter(bc.score(x, crowd.truth).values())) for x in (fit, CASES[kind].model.fit(crowd.data)))
    assert ours == pytest.approx(usual, rel=0.3)
    assert np.isfinite(bc.compare([model, CASES[kind].model], crowd.data, folds=2)["elpd"]).all()
    assert "Can you trust it" in bc.report(bc.load(tmp_path / "fit.nc"), tmp_path / "page.html").read_text()
