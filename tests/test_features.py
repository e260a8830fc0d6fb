"""The class regressed on tasks' features."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import bayescrowd as bc
from benchmarks.informed_crowds import with_features
from tests.helpers import assert_fits_equal, estimate, graph_density, graph_only

CROWD = with_features(0, n_tasks=300, n_features=6)
SMALL = with_features(1, n_tasks=60, n_features=3, per_task=3)
slow = pytest.mark.slow
MODELS = [
    bc.OneCoin(),
    bc.GLAD(),
    pytest.param(bc.DawidSkene(shared_errors=True), marks=slow),
    pytest.param(bc.Hierarchical(class_mix_sd=1.0, anchor=0.3, ordinal=False), marks=slow),
    *(pytest.param(model, marks=slow) for model in (bc.MACE(), bc.MMCE(), bc.LatentTrait(), bc.Auto())),
]


@pytest.fixture(scope="module")
def fit():
    return bc.Auto(features="all").fit(CROWD.votes)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.describe())
def test_em_climbs_the_graphs_density_to_where_map_ends(model):
    votes = SMALL.votes.with_gold(SMALL.truth[:5])
    by_em = replace(model, features="all", feature_sd=0.5).fit(votes)
    assert np.diff(by_em.diagnostics.objective).min() > -1e-9
    assert by_em.log_density == pytest.approx(graph_density(by_em.model.to_pymc(votes), estimate(by_em)), abs=1e-8)
    by_graph = graph_only(by_em.model).fit(votes)
    assert_allclose(by_graph.probabilities, by_em.probabilities, atol=1e-4)
    assert_allclose(by_graph.predict().probabilities, by_em.predict().probabilities, atol=1e-4)


def test_with_every_label_known_it_is_ridge_logistic_regression():
    rows, labels = SMALL.votes.task_table, SMALL.truth[:60]
    x = ((rows - rows[:60].mean()) / rows[:60].std()).to_numpy()

    def loss(flat):
        return flat @ flat / 2 / 0.7**2 - log_softmax(x[:60] @ flat.reshape(3, 3), axis=1)[range(60), labels].sum()

    expected = softmax(x[60:] @ minimize(loss, np.zeros(9), tol=1e-8).x.reshape(3, 3), axis=1)
    fit = bc.DawidSkene(prevalence="uniform", features="all", feature_sd=0.7).fit(SMALL.votes.with_gold(labels))
    assert_allclose(fit.predict().probabilities, expected, atol=1e-4)


def test_features_mend_labels_and_label_tasks_without_votes(fit):
    right = [bc.score(each, CROWD.truth)["accuracy"] for each in (bc.aggregate(CROWD.votes), fit, fit.predict())]
    assert right[1] > right[0] + 0.03
    assert right[2] > 0.6
    assert fit.predict().labels.index.tolist() == list(range(300, 600))


def test_a_thousand_columns_of_noise_change_next_to_nothing():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 1000))).add_prefix("noise")
    noisy = bc.DawidSkene(features=list(noise)).fit(CROWD.votes.with_tasks(noise))
    assert_allclose(noisy.probabilities, bc.DawidSkene().fit(CROWD.votes).probabilities, atol=0.01)
    assert "count for next to nothing" in noisy.notices[0]


def test_gaps_constants_and_text_just_work():
    truth, rng = CROWD.truth, np.random.default_rng(0)
    hint = pd.Series(np.array(["cat", "dog", "eel"])[truth]).mask(rng.random(600) < 0.2)
    known = pd.DataFrame({"hint": hint, "same": 1, "text": [f"task {n}" for n in truth.index], "none": np.nan})
    fit = bc.DawidSkene(features=list(known)).fit(CROWD.votes.with_tasks(known))
    assert "Left 'same', 'text', 'none' out of the features" in fit.notices[0]
    new = pd.DataFrame({"task": ["a", "b", "c", "d"], "hint": ["EEL", "dog", "yak", None]})
    labelled = fit.predict(tasks=new).tasks()
    assert labelled["label"][:2].tolist() == [2, 1]
    assert labelled["probability"][2:].max() < 0.6


def test_a_prediction_joins_new_votes_and_features(fit):
    votes = pd.DataFrame({"task": [300, 300], "worker": [0, 1], "label": [2, 2]})
    alone, both = fit.predict(), fit.predict(votes, tasks=CROWD.votes.task_table.loc[[300, 301]])
    assert both.tasks()["n_votes"].to_dict() == {300: 2, 301: 0}
    assert both.probabilities.sel(task=300, label=2) > alone.probabilities.sel(task=300, label=2)
    assert_allclose(both.probabilities.sel(task=301), alone.probabilities.sel(task=301))
    assert_allclose(fit.predict(votes).probabilities, both.probabilities[:1])


def test_the_queue_may_pick_tasks_without_votes(fit):
    queue = bc.review_queue(fit, None)
    assert sorted(queue.index) == list(range(600))
    assert (queue["n_votes"][:100] == 0).mean() > 0.5


def test_a_saved_fit_predicts_and_updates_alike(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert_fits_equal(loaded := bc.load(tmp_path / "fit.nc"), fit)
    assert_allclose(loaded.predict().probabilities, fit.predict().probabilities)
    updated = loaded.update(pd.DataFrame({"task": [300], "worker": [0], "label": [2]}))
    assert updated.predict().labels.index.tolist() == list(range(301, 600))


def test_compare_sees_the_gain():
    table = bc.compare({"plain": "ds", "features": bc.DawidSkene(features="all")}, CROWD.votes)
    assert table.loc["plain", "elpd_diff"] < -2 * table.loc["plain", "dse"]


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        (lambda: bc.Auto(features="all").fit(CROWD.votes.to_frame()), "add it with with_tasks"),
        (lambda: bc.Auto(features=["f0", "g"]).fit(CROWD.votes), "no column 'g' for features; it has 'f0'"),
        (lambda: bc.Auto(features=3), "list of column names or 'all'"),
        (lambda: bc.MajorityVote(features="all"), "only counts"),
        (lambda: bc.DawidSkene().fit(SMALL.votes).predict(), "only a model with features"),
        (lambda: bc.GLAD(features="all").fit(SMALL.votes).predict(tasks=pd.DataFrame({"f0": [1]})), "lacks 'f1', 'f2'"),
    ],
)
def test_mistakes_are_named(work, cause):
    with pytest.raises(bc.DataError, match=cause):
        work()


def test_the_commands_fit_predict_and_compare(run):
    CROWD.votes.to_frame().to_csv("votes.csv", index=False)
    CROWD.votes.task_table[:300].to_csv("tasks.csv")
    CROWD.votes.task_table[300:].to_csv("new.csv")
    given = "votes.csv", "--task-table", "tasks.csv", "--features", "f0,f1,f2", "--features", "f3"
    assert run("aggregate", *given, "--model", "ds", "--save", "fit.nc")[0] == 0
    code, out, _ = run("aggregate", "--predict", "fit.nc", "--task-table", "new.csv")
    expected = bc.DawidSkene(features=["f0", "f1", "f2", "f3"]).fit(CROWD.votes).predict().labels
    assert (code, pd.read_csv(io.StringIO(out), index_col="task")["label"].to_dict()) == (0, expected.to_dict())
    assert run("compare", *given, "--models", "ds")[1].splitlines()[1].startswith("ds+features,")
    assert "makes no use of the task table" in run("aggregate", *given[:3], "--model", "mv")[2]
    assert "no file of votes was given; name at least one" in run("aggregate")[2]


def test_tasks_without_votes_can_be_queued_but_not_reported(fit, tmp_path):
    assert len(bc.review_queue(fit.predict(), None)) == 300
    with pytest.raises(bc.DataError, match="these tasks have none"):
        bc.report(fit.predict(), tmp_path / "page.html")
