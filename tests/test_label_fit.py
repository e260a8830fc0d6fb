import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import beta, entropy

import bayescrowd as bc
from bayescrowd.support.compat import import_arviz
from tests.helpers import assert_fits_equal, table


def test_the_task_table(posterior, named_votes):
    tasks = posterior.tasks()
    assert list(tasks) == ["label", "probability", "entropy", "n_votes"]
    assert tasks["label"].tolist() == posterior.probabilities.idxmax("label").values.tolist()
    assert_allclose(tasks["entropy"], entropy(posterior.probabilities, axis=1))
    assert tasks["n_votes"].to_dict() == named_votes.to_frame()["task"].value_counts().to_dict()


def test_worker_intervals_match_a_beta_posterior():
    """With all tasks gold and nearly all prevalence on one class, accuracy is one Beta variable."""
    rows = table([*range(20), 20], ["ann"] * 20 + ["bo"], ["x"] * 15 + ["y"] * 5 + ["x"])
    votes = bc.Votes.from_frame(rows, gold=dict.fromkeys(range(20), "x"))
    model = bc.DawidSkene(prior_strength=0, prevalence=[1 - 1e-9, 1e-9])
    workers = model.sample(votes, draws=2500).workers(ci_prob=0.8)
    assert list(workers)[:6] == ["n_votes", "accuracy", "accuracy_low", "accuracy_high", "n_gold", "gold_accuracy"]
    on_x = [16 / 22, *beta(16, 6).interval(0.8)]
    assert_allclose(workers.iloc[0, :6], [20, *on_x, 20, 0.75], atol=0.008)
    assert_allclose(workers.loc["ann", ["specificity", "specificity_low", "specificity_high"]], on_x, atol=0.02)
    assert np.isnan(workers.loc["bo", "gold_accuracy"])
    assert model.fit(votes).workers()[["accuracy_low", "accuracy_high"]].isna().all(axis=None)


@pytest.mark.both_stacks
@pytest.mark.filterwarnings("ignore:Dataset.to_array is deprecated")  # ArviZ's own use of xarray.
def test_arviz_works_and_shows_the_users_ids(posterior):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    az, draws = import_arviz(), posterior.to_arviz(log_likelihood=True)
    summary = az.summary(draws)
    assert {"prevalence[mid]", "accuracy[ann]", "confusion[李, low, high]"} <= set(summary.index)
    assert summary.loc["accuracy[ann]", "mean"] == pytest.approx(posterior.workers().loc["ann", "accuracy"], abs=1e-3)

    az.plot_forest(draws, var_names=["accuracy"], coords={"worker": ["ann", "gus"]}, combined=True)
    shown = " ".join(text.get_text() for text in plt.gcf().findobj(plt.Text))
    plt.close("all")
    assert "ann" in shown
    assert "gus" in shown

    loo = az.loo(draws, pointwise=True)
    assert loo.pareto_k["task"].values.tolist() == posterior.data.tasks.tolist()
    assert "log_likelihood" not in posterior.tree.children


def agreement(labels):
    """How often the first two of each task's four votes agree."""
    by_task = np.asarray(labels).reshape(*np.shape(labels)[:-1], -1, 4)
    return (by_task[..., 0] == by_task[..., 1]).mean(axis=-1)


def test_replicated_votes_share_one_true_label_a_task(posterior, named_votes):
    replicas, rows = posterior.posterior_predictive(draws=300), named_votes.to_frame()
    assert replicas.dims == ("draw", "vote")
    assert replicas["worker"].values.tolist() == rows["worker"].tolist()
    low, high = np.quantile(agreement(replicas), [0.01, 0.99])
    assert 0.36 < low < agreement(rows["label"]) < high


def test_the_prior_predictive_follows_the_prior(named_votes):
    model = bc.DawidSkene(prior_accuracy=0.9, prior_strength=1e6)
    replicas = model.prior_predictive(named_votes, draws=500)
    assert agreement(replicas).mean() == pytest.approx(0.9**2 + 2 * 0.05**2, abs=0.01)
    on_gold = replicas[:, replicas["task"] == "img-0"]
    assert (on_gold == named_votes.gold["img-0"]).mean() == pytest.approx(0.9, abs=0.03)


def test_large_variables_are_thinned_and_summarised(posterior, named_votes, tmp_path):
    thin = bc.DawidSkene().sample(named_votes, draws=400, tune=100, memory_budget_mb=0.15)
    confusion = posterior.tree["posterior"]["confusion"]
    assert set(thin.tree["posterior"].data_vars) == {"prevalence", "accuracy"}
    assert "confusion keeps one draw in 8" in repr(thin)
    xr.testing.assert_equal(thin.tree["thinned_confusion"]["confusion"], confusion[:, ::8])
    summary = thin.tree["running_summary"]["confusion"]
    assert_allclose(summary, [confusion.mean(("chain", "draw")), confusion.std(("chain", "draw"))])
    assert thin.workers().equals(posterior.workers())
    assert thin.probabilities.equals(posterior.probabilities)
    thin_draws, all_draws = (fit.to_arviz(log_likelihood=True).log_likelihood["votes"] for fit in (thin, posterior))
    xr.testing.assert_equal(thin_draws, all_draws[:, ::8])
    thin.save(tmp_path / "fit.nc")
    assert_fits_equal(bc.load(tmp_path / "fit.nc"), thin)


def test_a_fit_with_everything_thinned_still_has_its_tables(posterior, named_votes):
    thin = bc.DawidSkene().sample(named_votes, draws=400, tune=100, memory_budget_mb=0.01)
    assert_allclose(thin.workers()["accuracy"], posterior.workers()["accuracy"])
    assert thin.posterior_predictive(draws=3).shape == (3, named_votes.n_votes)


def test_workers_are_ranked_and_compared_draw_by_draw(posterior):
    draws = posterior.tree["posterior"]["accuracy"].to_series().unstack("worker")
    table, ranks = posterior.workers(ranks=True, versus="bo"), draws.rank(axis=1, ascending=False)
    assert table["rank"].tolist() == table["accuracy"].rank(ascending=False).tolist()
    for name, row in table.iterrows():
        assert ranks[name].between(row["rank_low"], row["rank_high"]).mean() >= 0.9
        assert (ranks[name] <= row["rank_low"]).mean() >= 0.05 <= (ranks[name] >= row["rank_high"]).mean()
    assert_allclose(table["p_better"].drop("bo"), draws.gt(draws["bo"], axis=0).mean()[table.index.drop("bo")])
