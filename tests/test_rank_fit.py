"""What a ranking reports, in Python and on the command line."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

import bayescrowd as bc
from bayescrowd.cli import main
from bayescrowd.inference.diagnostics import check_ranking
from bayescrowd.support.compat import import_arviz, import_pymc
from tests.helpers import assert_fits_equal, run_pymc
from tests.pair_cases import by_name, chances, games

NAMES = dict(enumerate(["ada", "bert", "=cmd", "dolly", "李"]))
short_chains = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")


@pytest.fixture(scope="module")
def rows():
    story = bc.NoisyBradleyTerry(score_sd=1, covariates=["length"])
    rows = story.simulate(n_items=5, n_workers=4, n_comparisons=200, ties=True).data.to_frame()
    return rows.assign(left=rows["left"].map(NAMES), right=rows["right"].map(NAMES))


@pytest.fixture(scope="module")
def fit(rows):
    return bc.NoisyBradleyTerry().sample(rows)  # Two short chains can linger in the long tail of the ties.


def test_the_ranking_summarises_the_draws(fit):
    draws = fit.tree["posterior"]["score"].stack(sample=("chain", "draw")).to_pandas().T
    ranks = pd.DataFrame(rankdata(-draws, axis=1), columns=draws.columns)
    ranking = fit.ranking(ci_prob=0.8)
    assert list(ranking) == ["rank", "score", "score_low", "score_high", "rank_low", "rank_high", "p_best", "group"]
    assert ranking.index.tolist() == draws.mean().sort_values(ascending=False).index.tolist()
    assert ranking["rank"].tolist() == [1, 2, 3, 4, 5]
    for item, row in ranking.iterrows():
        assert_allclose(row[["score_low", "score_high"]], draws[item].quantile([0.1, 0.9]))
        assert row["p_best"] == (draws.idxmax(axis=1) == item).mean()
        assert (ranks[item] < row["rank_low"]).mean() <= 0.1 <= (ranks[item] <= row["rank_low"]).mean()
        assert (ranks[item] > row["rank_high"]).mean() <= 0.1 <= (ranks[item] >= row["rank_high"]).mean()


def test_an_anchor_and_the_elo_scale(fit):
    score = fit.tree["posterior"]["score"]
    gap = 400 / np.log(10) * (score.sel(item="李") - score.sel(item="ada")).values
    ranking = fit.ranking(anchor="ada", scale="elo")
    assert ranking.loc["ada", ["score", "score_low", "score_high"]].tolist() == [1000] * 3
    assert_allclose(ranking.loc["李", ["score", "score_low"]], [1000 + gap.mean(), 1000 + np.quantile(gap, 0.05)])
    with pytest.raises(bc.DataError, match="the anchor 'Ada' is not an item"):
        fit.ranking(anchor="Ada")


def test_a_point_estimate_has_no_intervals_and_equals_share_a_rank():
    ranking = bc.rank(games(["x", "x"], ["y", "z"], "x")).ranking()
    assert ranking["rank"].tolist() == [1, 2, 2]
    assert ranking[["score_low", "rank_high", "p_best"]].isna().all(axis=None)


@short_chains
def test_head_to_head_averages_over_draws_and_new_tasks(rows):
    fit = bc.BradleyTerry().sample(rows.assign(task=np.arange(200) % 5), draws=10, tune=50, chains=1)
    rng, results = np.random.default_rng(0), []
    for n in range(10):
        values = by_name(fit.tree["posterior"].to_dataset().isel(chain=0, draw=n, drop=True))
        for first, second, pair in rng.normal(size=(2000, 3)):
            values |= {"task_offset": {"t|ada": first, "t|bert": second}, "pair_offset": {"t|ada|bert": pair}}
            chance = chances(values, {"left": "ada", "right": "bert", "task": "t"})
            results.append([chance["left"] + chance["tie"] / 2, chance["tie"]])
    win, tie = fit.win_probability(), fit.tie_probability()
    ours = [float(table.sel(item="ada", opponent="bert")) for table in (win, tie)]
    assert (np.abs(ours - np.mean(results, axis=0)) < 4 * np.std(results, axis=0) / len(results) ** 0.5).all()
    assert_allclose(win.values + win.values.T, 1)
    assert_allclose(tie.values, tie.values.T)


def test_replicas_follow_the_fitted_chances(rows):
    counted = rows[:30].assign(count=2)
    fit = bc.NoisyBradleyTerry().fit(counted)
    values = by_name(fit.tree["posterior"].to_dataset().squeeze(("chain", "draw"), drop=True))
    replicas = fit.posterior_predictive(draws=2000)
    assert replicas["left"].values.tolist() == counted["left"].repeat(2).tolist()
    for outcome in ("left", "tie"):
        expected = np.repeat([chances(values, row)[outcome] for row in counted.to_dict("records")], 2)
        assert_allclose((replicas == outcome).mean("draw"), expected, atol=4.5 * 0.5 / 2000**0.5)


@pytest.mark.both_stacks
@pytest.mark.filterwarnings("ignore:Dataset.to_array is deprecated")  # ArviZ's own use of xarray.
def test_arviz_shows_the_users_ids(fit):
    az, draws = import_arviz(), fit.to_arviz(log_likelihood=True)
    assert az.summary(draws).loc["score[李]", "mean"] == pytest.approx(fit.scores["李"], abs=1e-2)
    assert az.loo(draws, pointwise=True).pareto_k.shape == (200,)


@short_chains
def test_a_replaced_prior_on_the_scores_is_centred(rows):
    model = bc.BradleyTerry()
    graph = model.to_pymc(rows, priors={"score": import_pymc().StudentT.dist(4, mu=5)})
    trace = run_pymc(graph, draws=10)[0]
    raw = trace.posterior["score"].mean(("chain", "draw"))
    assert_allclose(model.from_trace(trace, rows, graph=graph).scores, raw - raw.mean(), atol=1e-12)


def test_chains_with_different_scores_are_called_modes():
    scores = np.random.default_rng(0).normal(size=(2, 200, 3))
    assert check_ranking({"score": scores}, scores, None).problems == ()
    scores[0, :, 1] += 6
    assert "different modes" in check_ranking({"score": scores}, scores, None).problems[0]


def test_the_command_writes_the_ranking(rows, tmp_path, capsys):
    rows.to_csv(tmp_path / "pairs.csv", index=False)
    options = ["--anchor", "ada", "--elo", "--ties", "half", "--covariate", "length", "--position-effect"]
    files = ["--workers-out", str(tmp_path / "workers.csv"), "--save", str(tmp_path / "fit.nc")]
    with pytest.raises(SystemExit, match="0"):
        main(["rank", str(tmp_path / "pairs.csv"), *options, *files])
    out, err = capsys.readouterr()
    model = bc.NoisyBradleyTerry(ties="half", covariates=["length"], position_effect=True)
    expected = model.fit(bc.read_comparisons(tmp_path / "pairs.csv"))
    table = expected.ranking(anchor="ada", scale="elo").rename({"=cmd": "'=cmd"})
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out), index_col="item"), table, check_index_type=False)
    assert_allclose(pd.read_csv(tmp_path / "workers.csv", index_col="worker"), expected.workers())
    assert_fits_equal(replace(bc.load(tmp_path / "fit.nc"), requested=model), expected)
    assert "--method posterior" in err


def test_a_terminal_gets_a_summary(rows, tmp_path, capsys):
    rows.to_csv(tmp_path / "pairs.csv", index=False)
    options = ["--method", "posterior", "--draws", "100", "--covariate", "length", "-o", str(tmp_path / "out.csv")]
    with pytest.raises(SystemExit, match="0"):
        main(["rank", str(tmp_path / "pairs.csv"), *options])
    out = capsys.readouterr().out
    best = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert f"{best['score']:.2f} ({best['score_low']:.2f} to {best['score_high']:.2f})" in out
    assert " length " in out.partition("What else favours")[2]
    assert "Least reliable workers" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--anchor", "nobody"], "not an item"),
        (["--workers-out", "-"], "needs to know who voted"),
        (["--model", "noisy-bt"], "needs to know who voted"),
        (["--left", "right", "--right", "right"], "two roles"),
    ],
)
def test_bad_input_exits_2(rows, options, message, tmp_path, capsys):
    rows.drop(columns="worker").to_csv(tmp_path / "pairs.csv", index=False)
    with pytest.raises(SystemExit, match="2"):
        main(["rank", str(tmp_path / "pairs.csv"), *options])
    assert message in capsys.readouterr().err
