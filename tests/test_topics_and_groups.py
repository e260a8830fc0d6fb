"""Skill by topic, and skill and leaning by group."""

import io
import itertools
import pathlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.labels.fast.effects import KernelDensity
from bayescrowd.support.arrays import flatten
from benchmarks.informed_crowds import with_groups, with_topics
from tests.cases import CASES, hierarchical_answer
from tests.helpers import assert_fits_equal, density_of, estimate, graph_only

TEAMS = with_groups(0, n_tasks=600, n_workers=30, per_task=5, skill=0.0, leaning=1.2)


@pytest.fixture(scope="module")
def small():
    """Three classes, a task without a topic, and a worker whose age is not known."""
    votes = with_topics(0, n_tasks=40, spread=1.0, n_topics=2, n_workers=5).votes
    workers = pd.DataFrame({"team": list("aabbc"), "age": [20, 30, None, 40, 55]})
    table = votes.task_table.copy()
    table.iloc[0] = None
    return bc.Votes.from_frame(votes.to_frame()).with_tasks(table).with_workers(workers).with_gold({1: 0, 2: 1})


@pytest.fixture(scope="module")
def teams():
    return bc.Auto(groups="all").fit(TEAMS.votes)


def test_the_likelihood_follows_the_equations(small):
    model = bc.Hierarchical(topic="subject", groups=["team"], ordinal=False)
    route = model.route(small)
    params, topics = route.draw_prior(np.random.default_rng(0)), small.task_table["subject"]
    z = pd.get_dummies(small.worker_table["team"]).pipe(lambda x: x - x.mean()).to_numpy(float)
    likelihood = np.ones((small.n_tasks, 3, 3))
    for task, worker, given in small.to_frame().to_numpy():
        skill = params["skill"] + z @ params["group_skill"]
        if not pd.isna(topics[task]):
            skill += (params["topic_ease"] + params["topic_skill"])[:, int(topics[task][-1])]
        own = params | {"skill": skill, "bias": params["bias"] + z @ params["group_leaning"]}
        for true, (n, (kind, _)) in itertools.product(range(3), enumerate(kinds := CASES["hierarchical"].kinds)):
            likelihood[task, true, n] *= hierarchical_answer(own, worker, task, true, given, **kind)
    joint = likelihood @ [chance for _, chance in kinds] * params["prevalence"] * np.exp(small.gold_mask())
    assert_allclose(route.e_step(params).log_likelihood, np.log(joint.sum(axis=1)))


both_forms = pytest.mark.parametrize(
    "settings",
    [
        {"ordinal": False},
        {"ordinal": True, "shared_errors": True, "anchor": 0.5, "copies": [[0, 1]], "class_mix_sd": 1},
    ],
)


@both_forms
def test_the_kernel_and_the_graph_have_one_gradient(settings, small):
    fit = bc.Hierarchical(topic="subject", groups="all", **settings).fit(small)
    params, results = fit.route.draw_prior(np.random.default_rng(0)), []
    for density in (KernelDensity(fit.route, params, jacobian=True), density_of(fit.model, small, params, True)):
        value, gradient = density(flatten(free := density.unconstrain(params)))
        by_name = dict(zip(free, np.split(gradient, np.cumsum([x.size for x in free.values()])), strict=False))
        results.append(np.concatenate([[value], *(by_name[name] for name in sorted(free))]))
    assert_allclose(*results, atol=1e-8)


@pytest.mark.slow
@both_forms
def test_the_graph_alone_gives_the_same_fit_and_effects(settings, small):
    fit = bc.Hierarchical(topic="subject", groups="all", **settings).fit(small)
    by_graph = graph_only(fit.model).fit(small)
    assert_allclose(by_graph.probabilities, fit.probabilities, atol=1e-4)
    assert_allclose(estimate(by_graph)["confusion"], estimate(fit)["confusion"], atol=1e-4)
    assert_allclose(by_graph.effects(), fit.effects(), atol=1e-2)


def test_topics_gain_most_of_what_the_true_skills_would():
    crowd = with_topics(0, n_tasks=1200, spread=1.2)
    fit = bc.Auto(topic="subject").fit(crowd.votes)
    plain, ours = (bc.score(each, crowd.truth)["accuracy"] for each in (bc.aggregate(crowd.votes), fit))
    assert ours - plain > ((crowd.best.argmax(axis=1) == crowd.truth).mean() - plain) / 2
    rows = crowd.votes.to_frame().join(crowd.votes.task_table, on="task")
    measured = (rows["label"] == rows["task"].map(crowd.truth)).groupby([rows["worker"], rows["subject"]]).mean()
    table = fit.workers(by_topic=True)
    assert np.corrcoef(table["accuracy"], measured)[0, 1] > 0.9
    assert measured.between(*table[["accuracy_low", "accuracy_high"]].to_numpy().T).mean() > 0.8


def test_a_planted_leaning_is_found(teams):
    effects = teams.effects()
    estimate, low, high, _ = effects.loc["leaning to 1: team=b vs a"]
    assert low > 0
    assert abs(estimate - 1.2) < 4 * (high - low) / 3.29
    assert list(effects) == ["estimate", "low", "high", "p_positive"]


def test_three_workers_with_many_votes_are_still_three():
    few, many = (
        bc.Auto(groups="team").fit(with_groups(0, n_tasks, n_workers, 6, 0, 0).votes).effects().eval("high - low")
        for n_tasks, n_workers in ((2000, 6), (2000, 120))
    )
    assert (few > 3 * many).all()


@pytest.mark.slow
def test_the_intervals_of_a_point_estimate_are_the_posteriors(teams):
    sampled, at_mode = teams.model.sample(TEAMS.votes).effects(), teams.effects()
    assert_allclose(sampled.eval("high - low"), at_mode.eval("high - low"), rtol=0.15)
    assert_allclose(sampled["estimate"], at_mode["estimate"], atol=0.1)


def test_a_newcomer_leans_as_their_group_does(teams):
    batch = bc.Votes.from_frame(pd.DataFrame({"task": ["s", "t"], "worker": [100, 101], "label": 1}))
    probabilities = teams.predict(batch.with_workers(pd.DataFrame({"team": ["a", "b"]}, [100, 101]))).probabilities
    assert probabilities.sel(task="s", label=1) > probabilities.sel(task="t", label=1) + 0.05


def test_a_saved_fit_has_its_effects_plot_and_report(teams, run):
    teams.save("fit.nc")
    assert_fits_equal(bc.load("fit.nc"), teams)
    code, out, told = run("effects", "fit.nc")
    assert_allclose(pd.read_csv(io.StringIO(out), index_col="term"), teams.effects(), atol=1e-5)
    assert (code, "of 4 intervals leave out zero" in told) == (0, True)
    assert run("report", "fit.nc")[0] == 0
    with pathlib.Path("fit.html").open() as page:
        assert "leaning to 1: team=b vs a" in page.read()


def test_the_commands_refuse_what_cannot_work(run):
    assert "the model ds cannot take --topic" in run("aggregate", "votes.csv", "--model", "ds", "--topic", "x")[2]
    assert "with_workers (--worker-table)" in run("aggregate", "votes.csv", "--groups", "x")[2]
    run("aggregate", "votes.csv", "--model", "ds", "--save", "fit.nc")
    assert "this fit has no effects" in run("effects", "fit.nc")[2]


def test_columns_that_cannot_be_topics_or_groups_are_named():
    workers = pd.DataFrame({"name": [f"person {n}" for n in range(30)], "country": "x"})
    votes = TEAMS.votes.with_workers(workers).with_tasks(pd.DataFrame({"length": np.arange(600) / 7}))
    model, notices = bc.Hierarchical(groups="all").settle(votes)
    assert {term.column for term in model.group_terms} == {"team", "shoe"}
    assert "Left 'name', 'country' out of the groups" in notices[0]
    with pytest.raises(bc.DataError, match="'length' has 600 values on 600 tasks"):
        bc.Auto(topic="length").fit(votes)
