"""Bradley-Terry and NoisyBT against published values, exact posteriors and awkward data."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import bayescrowd as bc
from tests.helpers import estimate, mean_and_error
from tests.pair_cases import games

MODELS = [bc.BradleyTerry, bc.NoisyBradleyTerry]
both_models = pytest.mark.parametrize("make", MODELS)


@pytest.mark.parametrize("method", ["em", "map"])
def test_agrestis_baseball(reference, method):
    pairs = bc.read_comparisons(reference / "baseball.csv")
    scores = bc.BradleyTerry.maximum_likelihood().fit(pairs, method=method).ranking(anchor="Baltimore")["score"]
    assert scores.index.tolist() == ["Milwaukee", "Detroit", "Toronto", "New York", "Boston", "Cleveland", "Baltimore"]
    assert_allclose(scores, [1.5814, 1.4364, 1.2945, 1.2476, 1.1077, 0.6839, 0], atol=1e-3)
    at_home = bc.BradleyTerry.maximum_likelihood(position_effect=True).fit(pairs, method=method)
    assert estimate(at_home)["position_effect"] == pytest.approx(0.302, abs=1e-3)


@pytest.mark.parametrize(("make", "least"), [(bc.BradleyTerry, 0.475), (bc.NoisyBradleyTerry, 0.495)])
def test_readability(public_data, make, least):
    dataset = bc.datasets.load("readability")
    assert make().fit(dataset.data).scores.corr(dataset.truth, method="spearman") >= least


@pytest.mark.slow
@both_models
def test_llmfao_converges_from_its_file(public_data, make):
    fit = make().sample(bc.read_comparisons(public_data / "llmfao" / "crowd-comparisons.csv"))
    ranking = fit.ranking()
    assert fit.converged
    assert any("as much as the model allows" in text for text in fit.notices) == (make is bc.NoisyBradleyTerry)
    assert ranking["rank"].between(ranking["rank_low"], ranking["rank_high"]).all()


@pytest.mark.parametrize(("ties", "difference", "tie"), [("model", 3, 2 / 10), ("half", 7 / 3, 0), ("drop", 3, 0)])
def test_two_items_have_closed_forms(ties, difference, tie):
    fit = bc.BradleyTerry.maximum_likelihood(ties=ties).fit(games("x", "y", ["x", "y", "tie"], count=[6, 2, 2]))
    assert fit.scores["x"] - fit.scores["y"] == pytest.approx(np.log(difference))
    assert float(fit.tie_probability().sel(item="x", opponent="y")) == pytest.approx(tie)
    assert float(fit.win_probability().sel(item="x", opponent="y")) == pytest.approx(0.75 if ties == "drop" else 0.7)
    assert bool(fit.notices) == (ties == "drop")


def assert_matches_quadrature(draws, grid, weight):
    for name, values in grid.items():
        for power in (1, 2):
            mean, error = mean_and_error(draws[name].values ** power)
            assert abs(mean - np.average(values**power, weights=weight)) < 4 * error < 0.4


def test_the_posterior_of_three_unequally_known_items_matches_quadrature():
    rows = games(["x", "x", "y"], ["y", "y", "z"], ["x", "y", "y"], count=[30, 20, 1])
    x, y = np.meshgrid(*[np.linspace(-4, 4, 401)] * 2)
    z = -x - y
    weight = np.exp(-(x**2 + y**2 + z**2) / 2) * expit(x - y) ** 30 * expit(y - x) ** 20 * expit(y - z)
    fit = bc.BradleyTerry().sample(rows)
    draws = fit.tree["posterior"]["score"].to_dataset("item")
    assert_matches_quadrature(draws, {"x": x, "y": y, "z": z}, weight)
    best = np.average((z > x) & (z > y), weights=weight)
    assert fit.ranking().loc["z", "p_best"] == pytest.approx(best, abs=4 * np.sqrt(best * (1 - best) / 1000))


def test_the_posterior_of_one_noisy_worker_matches_quadrature():
    rows = games(["x", "x", "y", "y"], ["y", "y", "x", "x"], ["x", "y", "x", "y"], count=[9, 1, 5, 5], worker="w")
    half, gamma, q = np.meshgrid(*[np.linspace(-7, 8, 121)] * 3)
    x_left, y_left = (expit(gamma) * expit(d) + expit(-gamma) * expit(q) for d in (2 * half, -2 * half))
    weight = norm.pdf(half, 0, 0.5**0.5) * norm.pdf(gamma, np.log(4), 1.5) * norm.pdf(q, 0, 1.5)
    weight *= x_left**9 * (1 - x_left) * y_left**5 * (1 - y_left) ** 5
    draws = bc.NoisyBradleyTerry(score_sd=1).sample(rows).tree["posterior"].to_dataset().sel(item="x")
    assert_matches_quadrature(draws, {"score": half, "reliability": expit(gamma), "left_bias": expit(q)}, weight)


def test_noisy_maximum_likelihood_recovers_the_workers_where_a_maximum_exists():
    story = bc.NoisyBradleyTerry(prior_reliability=0.6, reliability_sd=0.4, bias_sd=0.5)
    crowd = story.simulate(n_items=10, n_workers=4, n_comparisons=40_000)
    fit = bc.NoisyBradleyTerry.maximum_likelihood().fit(crowd.data)
    assert fit.log_density == pytest.approx(float(fit.to_arviz(log_likelihood=True).log_likelihood["votes"].sum()))
    assert_allclose(fit.workers()["reliability"], crowd.parameters["reliability"], atol=0.05)


def test_careless_workers_are_found_and_told_apart():
    kinds = ["left", "right", "tie", "random"]
    errors = []
    for seed in range(5):
        crowd = bc.BradleyTerry().simulate(n_items=30, n_workers=20, n_comparisons=4000, seed=seed)
        rows, rng = crowd.data.to_frame(), np.random.default_rng(seed)
        rows["winner"] = rows["winner"].mask(rng.random(len(rows)) < 0.15, "tie")
        rows = pd.concat([rows, rows.assign(worker=rows["worker"].mod(4).map(dict(enumerate(kinds))))])
        habits = rows["worker"].where(rows["worker"] != "random", rng.choice(kinds[:3], len(rows)))
        rows = rows.assign(winner=habits.where(habits.isin(kinds), rows["winner"]), worker=rows["worker"].astype(str))
        plain, noisy = (make().fit(rows) for make in MODELS)
        workers = noisy.workers()
        assert set(workers["reliability"].nsmallest(4).index) == set(kinds)
        assert workers.loc["left", "left_bias"] > 0.95 > 0.05 > workers.loc["right", "left_bias"]
        assert workers.loc["tie", "tie_bias"] > 0.95 > 0.05 > workers.loc[["left", "right"], "tie_bias"].max()
        assert_allclose(workers.loc["random", ["left_bias", "tie_bias"]], [1 / 2, 1 / 3], atol=0.1)
        errors.append([1 - fit.scores.corr(crowd.truth, method="spearman") for fit in (plain, noisy)])
    by_plain, by_noisy = np.mean(errors, axis=0)
    assert by_noisy < by_plain


@both_models
@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_a_covariate_takes_away_what_long_answers_won(make, unit):
    rng = np.random.default_rng(0)
    skill, wordiness = np.array([1.0, 0, -1]), np.array([-1.0, 0, 1])
    left = rng.integers(3, size=6000)
    right = (left + rng.integers(1, 3, 6000)) % 3
    length = wordiness[left] - wordiness[right] + rng.normal(size=6000)
    left_won = rng.random(6000) < expit(skill[left] - skill[right] + 1.5 * length)
    rows = games(left, right, np.where(left_won, left, right), length=length * unit, worker=np.arange(6000) % 10)
    assert make().fit(rows).ranking().index.tolist() == [2, 1, 0]
    fit = make(covariates=["length"]).fit(rows)
    assert_allclose(fit.scores, skill, atol=0.2)
    assert estimate(fit)["coefficient"] * unit == pytest.approx(1.5, abs=0.25)


def test_without_sides_no_position_is_fitted():
    rows = pd.DataFrame({"winner": list("xxyz"), "loser": list("yzzx"), "worker": [1, 2, 1, 2]})
    fit = bc.NoisyBradleyTerry(position_effect=True).fit(rows)
    assert not {"position_effect", "left_bias"} & set(estimate(fit))
    assert fit.workers()["left_bias"].isna().all()
    assert fit.notices == ("The sides are unknown, so no position effect was fitted.",)


AWKWARD = {
    "undefeated": (games(list("wwxyz"), list("xyyzx"), list("wwxyz")), "1 item \\('w'\\)"),
    "winless": (games(list("xyxyz"), list("wwyzx"), list("xyxyz")), "1 item \\('w'\\)"),
    "a chain": (games(range(29), range(1, 30), range(29)), r"30 items \(0, 1, 2"),
    "an undefeated pair": (games(list("vwxyzv"), list("wvyzxx"), list("vwxyzv")), r"2 items \('v', 'w'\)"),
    "all ties": (games(list("xyz"), list("yzx"), "tie"), "the chance of a tie"),
    "a win and a tie": (games("x", "y", ["x", "tie"]), r"2 items \('x', 'y'\)"),
}


@both_models
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.slow
def test_awkward_data_have_finite_scores_and_no_maximum(make, name):
    rows, named = AWKWARD[name]
    rows = rows.assign(worker=np.arange(len(rows)) % 2)
    for fit in (make().fit(rows), make().fit(rows, method="map")):
        assert fit.scores.abs().max() < 3
        lead = fit.scores.iloc[0] - fit.scores.iloc[-1]  # The first item is the one that stands out.
        assert np.sign(lead.round(2)) == {"winless": -1, "all ties": 0}.get(name, 1)
    for method in ("em", "map"):
        with pytest.warns(bc.ConvergenceWarning, match=f"no estimate for {named}"):
            fit = make.maximum_likelihood().fit(rows, method=method)
        assert np.isfinite(fit.scores).all()
        assert np.isfinite(fit.win_probability()).all()


@both_models
def test_awkward_data_have_a_posterior(make):
    undefeated, tied = (
        make().sample(AWKWARD[name][0].assign(worker=1, count=3), draws=500, tune=300, chains=2)
        for name in ("undefeated", "all ties")
    )
    assert undefeated.ranking().loc["w", "p_best"] > 0.4
    assert tied.tie_probability().min() > 0.5


def test_few_judges_with_very_many_votes_converge():
    crowd = bc.BradleyTerry().simulate(n_items=10, n_workers=3, n_comparisons=100_000)
    fit = bc.NoisyBradleyTerry().fit(crowd.data, max_iter=50)
    assert_allclose(fit.scores, crowd.truth, atol=0.15)


def test_an_effect_that_scores_could_mimic_is_announced():
    rows = games(
        "base", list("xxyy"), ["left", "right"] * 2, count=[80, 20, 70, 30], size=[1, 1, 2, 2], length=[0, 1] * 2
    )
    with pytest.warns(bc.DataWarning, match="cannot tell the position effect or the covariate 'size' from"):
        bc.BradleyTerry(position_effect=True, covariates=["size", "length"]).fit(rows)


def test_groups_that_never_met_are_named_and_marked():
    with pytest.warns(bc.DataWarning, match=r"2 groups .*group 1: 'x', 'y', 'z'; group 2: 'p', 'q'"):
        fit = bc.rank(games(list("xyp"), list("yzq"), list("xyq")))
    assert fit.ranking()["group"].to_dict() == {"x": 1, "y": 1, "z": 1, "p": 2, "q": 2}
    with pytest.warns(bc.DataWarning, match="group 2: 'z'"):
        bc.BradleyTerry(ties="drop").fit(games(list("xy"), list("yz"), ["x", "tie"]))


@both_models
def test_fitting_builds_nothing_of_the_size_of_items_squared(make):
    pairs = make().simulate(n_items=20_000, n_comparisons=60_000).data
    tracemalloc.start()
    with pytest.warns(bc.ConvergenceWarning):
        make().fit(pairs, max_iter=2).ranking()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 4


@pytest.mark.parametrize(
    ("n_workers", "expected"),
    [
        (0, bc.BradleyTerry),
        (1, bc.BradleyTerry),
        (3, bc.NoisyBradleyTerry),
        (230, bc.NoisyBradleyTerry),
        (240, bc.BradleyTerry),
    ],
)
def test_auto_judges_workers_only_where_it_can(n_workers, expected):
    """Of 230 workers 80 have five votes, which is 40% of all; of 240 workers 40 have, which is 20%."""
    pairs = bc.BradleyTerry().simulate(n_workers=n_workers, n_comparisons=1000).data
    assert bc.rank(pairs).model == expected()


def test_auto_adds_a_position_effect_only_where_the_votes_show_one():
    leaning = games(["x", "x", "y", "y"], ["y", "y", "x", "x"], ["left", "right"] * 2, count=[80, 20, 60, 40])
    assert bc.rank(leaning).model == bc.BradleyTerry(position_effect=True)
    always_on_the_left = games("x", ["y", "y", "z", "z"], ["left", "right"] * 2, count=[80, 20, 60, 40])
    assert bc.rank(always_on_the_left).model == bc.BradleyTerry()


def test_tasks_get_effects_only_where_votes_share_them():
    rows = bc.BradleyTerry().simulate(n_comparisons=300).data.to_frame()
    one_a_task = rows.assign(task=range(300))

    def effects(table, **settings):
        return {rv.name for rv in bc.BradleyTerry(**settings).to_pymc(table).free_RVs} & {"task_sd", "pair_sd"}

    assert effects(one_a_task) == effects(rows.assign(task="only")) == set()
    assert effects(pd.concat([one_a_task] * 3)) == {"task_sd"}
    assert effects(pd.concat([one_a_task] * 3), task_effects=False) == set()
    assert effects(rows.assign(task=np.arange(300) % 3)) == {"task_sd", "pair_sd"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: bc.NoisyBradleyTerry().fit(rows), "needs to know who voted"),
        (lambda rows: bc.BradleyTerry(covariates=["length"]).fit(rows), "no numeric column 'length'"),
        (lambda rows: bc.BradleyTerry(covariates="n2").fit(rows.assign(n2=[1, None])), "empty or infinite in 1 row"),
        (lambda rows: bc.BradleyTerry(covariates=np.ones(2)), "list of the comparisons' column names"),
        (lambda rows: bc.BradleyTerry(ties="drop").fit(rows.assign(winner="tie")), "leaves none"),
        (lambda rows: bc.BradleyTerry(ties="keep"), "'model', 'half', 'drop'"),
        (lambda rows: bc.BradleyTerry.maximum_likelihood().sample(rows), "without priors"),
        (lambda rows: bc.NoisyBradleyTerry(bias_sd=None).simulate(), "without priors"),
        (lambda rows: bc.BradleyTerry().simulate(n_comparisons=5), "at least 30"),
        (lambda rows: bc.rank(rows, bc.BradleyTerry), r"write BradleyTerry\(\)"),
        (lambda rows: bc.aggregate(rows), "for comparisons, use bc.rank"),
        (lambda rows: bc.rank(rows, "ds"), "'auto', 'bt', 'noisy-bt'"),
    ],
)
def test_bad_settings_name_their_cause(call, message):
    with pytest.raises(bc.DataError, match=message):
        call(games("x", "y", ["x", "y"]))
