"""A count is a weight: counted votes give what the same votes give with a row for each, at no cost."""

import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import assert_same_posterior

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.DataWarning")

NAMES = list("abcde")


def by_pattern(wide):
    """Return votes as counted patterns, the same with a row for each task, and each task's pattern."""
    groups = wide.groupby(list(wide), dropna=False)
    patterns = groups.size().rename("n").reset_index()
    return bc.Votes.from_wide(patterns), bc.Votes.from_wide(wide), groups.ngroup().to_numpy()


def wide_of(model, n_classes=3, votes_per_task=4):
    votes = model.simulate(n_tasks=1500, n_workers=5, n_classes=n_classes, votes_per_task=votes_per_task).data
    return votes.to_frame().pivot(index="task", columns="worker", values="label").set_axis(NAMES, axis=1)


def ordinary():
    return by_pattern(wide_of(bc.Hierarchical(prior_accuracy=0.75, expected_prevalence=(0.6, 0.3, 0.1))))


def with_copies():
    wide = wide_of(bc.OneCoin(prior_accuracy=0.85, prior_strength=200), 2, 5)
    wide["a"] = np.where(np.random.default_rng(0).random(len(wide)) < 0.3, 1 - wide["a"], wide["a"])
    return by_pattern(wide.assign(f=wide["a"], g=wide["a"]))


def of_rules():
    rng = np.random.default_rng(0)
    truth, gives = rng.random(1500) < 0.3, np.array([0, 0, 0, 1, 1])
    answers = rng.random((1500, 5)) < np.where(truth[:, None] == gives, 0.5, 0.08)
    wide = pd.DataFrame(np.where(answers, gives, np.nan), columns=NAMES).dropna(how="all")
    return by_pattern(wide.reset_index(drop=True))


def of_camps():
    wide = wide_of(bc.OneCoin(prior_accuracy=0.9, prior_strength=200), 2, 5).drop(columns="e")
    return by_pattern(wide.assign(c=1 - wide["c"], d=1 - wide["d"]))


def counted(rows, **options):
    table = rows.value_counts().rename("count").reset_index()
    votes = bc.Votes.from_frame(rows, **options)
    return bc.Votes.from_frame(table, **options), votes, np.arange(votes.n_tasks)


def by_class():
    model = bc.Hierarchical(prior_accuracy=0.7)
    rows = model.simulate(n_tasks=150, n_workers=12, votes_per_task=9).data.to_frame()
    return counted(rows[["task", "label"]], worker=False, gold={0: 1, 1: 2})


def with_repeats():
    rows = bc.OneCoin(prior_accuracy=0.75).simulate(n_tasks=150, n_workers=9, votes_per_task=7).data.to_frame()
    return counted(rows.assign(worker=rows["worker"].map(lambda w: "(unknown)" if w > 5 else NAMES[w // 2])))


DESIGNS = {make.__name__: make() for make in (ordinary, with_copies, of_rules, of_camps, by_class, with_repeats)}
MODELS = {
    "mv": bc.MajorityVote(),
    "ds": bc.DawidSkene(),
    "ds with shared errors": bc.DawidSkene(shared_errors=True, prevalence="majority"),
    "one-coin": bc.OneCoin(),
    "mace": bc.MACE(copies=[["a", "b"]]),
    "hierarchical": bc.Hierarchical(class_mix_sd=1.0, anchor=0.2),
}


def assert_same_fit(fit, plain, origins, atol):
    assert fit.data.n_rows < plain.data.n_rows
    assert_allclose(fit.probabilities[origins], plain.probabilities, atol=atol)
    pd.testing.assert_frame_equal(fit.workers(), plain.workers(), atol=atol, rtol=0)
    assert fit.log_density == pytest.approx(plain.log_density, abs=atol)
    assert fit.summary_lines() == plain.summary_lines()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("design", ["ordinary", "by_class", "with_repeats"])
def test_a_model_weighs_counts_as_it_counts_rows(design, model):
    *both, origins = DESIGNS[design]
    assert_same_fit(*(MODELS[model].fit(votes, tol=1e-8) for votes in both), origins, 1e-5)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_default_decides_the_same_from_counts(design):
    *both, origins = DESIGNS[design]
    fit, plain = (bc.Auto().fit(votes, tol=1e-8) for votes in both)
    assert fit.model == plain.model
    assert_same_fit(fit, plain, origins, 1e-4)
    assert bc.agreement(fit.data) == pytest.approx(bc.agreement(plain.data))
    assert bc.effective_votes(fit) == pytest.approx(bc.effective_votes(plain), abs=1e-4)
    # The draws differ, and 400 of them leave this much in the ends of an interval.
    pd.testing.assert_frame_equal(bc.prevalence(fit), bc.prevalence(plain), atol=0.03, rtol=0)


@pytest.mark.parametrize("model", [bc.DawidSkene(), bc.OneCoin(), bc.MACE()])
@pytest.mark.parametrize("design", ["ordinary", "with_repeats"])
def test_gibbs_on_counts_has_the_posterior_of_the_rows(design, model):
    fits = [model.sample(votes, draws=1500, tune=200, chains=2, seed=n) for n, votes in enumerate(DESIGNS[design][:2])]
    assert fits[0].method == "gibbs"
    assert_same_posterior(*fits)


@pytest.mark.slow
@pytest.mark.parametrize("model", [bc.Auto(), bc.MACE(copies=[["a", "b"]])])
def test_nuts_on_counts_has_the_posterior_of_the_rows(model):
    fits = [model.sample(votes, seed=n) for n, votes in enumerate(DESIGNS["ordinary"][:2])]
    assert (fits[0].method, fits[0].data.has_counts) == ("nuts", True)
    assert_same_posterior(*fits)


@pytest.mark.parametrize("design", ["ordinary", "by_class"])
def test_a_model_with_effects_of_tasks_writes_the_counts_out(design):
    fit, plain = (bc.GLAD().fit(votes) for votes in DESIGNS[design][:2])
    assert "written out" in fit.notices[-1]
    assert len(fit.labels) == plain.data.n_tasks
    assert_allclose(fit.mean("ability"), plain.mean("ability"), atol=1e-4)


def test_work_on_single_votes_sees_each_of_them(tmp_path):
    fit, plain = (bc.DawidSkene().fit(votes, tol=1e-9) for votes in DESIGNS["ordinary"][:2])
    pd.testing.assert_frame_equal(bc.verdicts(fit), bc.verdicts(plain), atol=1e-5)
    assert_allclose(bc.review_queue(fit, None)["gain"].sum(), bc.review_queue(plain, None)["gain"].sum(), rtol=0.05)
    assert fit.posterior_predictive(draws=1).sizes["vote"] == len(fit.data.to_frame()) == 6000
    by_task = fit.to_arviz(log_likelihood=True).log_likelihood["votes"]
    assert_allclose(np.sort(by_task), np.sort(plain.to_arviz(log_likelihood=True).log_likelihood["votes"]), atol=1e-5)
    assert bc.DawidSkene().predict(fit, fit.data).label_counts().equals(plain.label_counts())
    assert "1,500" in fit._repr_html_()


def test_written_out_tasks_keep_their_votes_gold_and_batches():
    first = bc.Votes.from_wide(pd.DataFrame({"a": ["x", "y", "y"], "b": ["x", "x", "y"], "n": [11, 1, 2]}))
    later = bc.Votes.from_frame(pd.DataFrame({"task": [9], "worker": "a", "label": "y", "count": 3}), count="count")
    votes = bc.Votes.concat([first.with_gold({1: "y"}), later]).written_out()
    said = votes.to_frame().sort_values("worker").groupby("task")["label"].sum().to_dict()
    assert said == {**{f"0#{n}": "xx" for n in range(1, 12)}, "1#1": "yx", "2#1": "yy", "2#2": "yy", "9#1": "yyy"}
    assert (votes.gold.to_dict(), votes.batch_sizes) == ({"1#1": "y"}, (28, 3))


PATTERNS = pd.DataFrame(product("ny", repeat=3), columns=NAMES[:3]).assign(n=[70, 5, 6, 3, 8, 2, 4, 22])
CLASSES = pd.DataFrame({"task": np.repeat(range(6), 2), "label": ["n", "y"] * 6, "count": [7, 2, 8, 1, 3, 6] * 2})


@pytest.mark.parametrize("model", ["auto", "mv", "ds"])
@pytest.mark.parametrize("votes", [bc.Votes.from_wide(PATTERNS), bc.Votes.from_frame(CLASSES, worker=False)])
def test_a_billion_takes_no_more_room_than_one(votes, model, tmp_path):
    field = "counts" if votes.task_counts is None else "task_counts"
    many = replace(votes, **{field: getattr(votes, field) * 10**9})
    small = bc.aggregate(votes, model)
    tracemalloc.start()
    fit = bc.aggregate(many, model)
    shares = bc.prevalence(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert fit.converged
    assert fit.data.n_votes == votes.n_votes * 10**9
    assert shares["n_tasks"].sum() == many.n_tasks
    assert fit.labels.equals(small.labels)
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").data == many
    with pytest.raises(bc.DataError, match=r"a row for each of [\d,]+ counted votes needs about"):
        bc.aggregate(many, "glad")


def test_each_vote_of_unknown_workers_is_a_voice():
    rows = pd.DataFrame({"task": np.repeat(range(40), 2), "label": ["x", "y"] * 40, "count": [9, 1, 1, 9] * 20})
    crowd = bc.Votes.from_frame(rows, worker=False, repeats="last")
    assert crowd.describe() == "400 votes on 40 tasks by unknown workers; 2 classes: 'x', 'y'"
    assert not any("repeated" in notice for notice in crowd.notices)
    assert crowd.mask_workers()[0] == crowd
    one = bc.Votes.from_frame(rows.assign(worker="ann"))
    assert "360 repeated votes" in one.notices[-1]
    assert bc.aggregate(one).tasks()["probability"].max() < 0.9 < bc.aggregate(crowd).tasks()["probability"].min()
    assert bc.Votes.from_frame(rows.assign(worker="ann"), repeats="first").n_votes == 40


def test_a_table_of_counts_that_is_sent_again_counts_once_and_another_is_added():
    votes = DESIGNS["by_class"][0]
    fit = bc.aggregate(votes, "mv")
    assert fit.update(votes).data == votes
    more = bc.Votes.from_frame(votes.to_frame().drop_duplicates().iloc[:1])
    assert fit.update(more).data.n_votes == votes.n_votes + 1


def test_what_counts_cannot_mean_is_refused():
    votes = DESIGNS["ordinary"][0]
    common = votes.tasks[votes.task_counts.argmax()]
    with pytest.raises(bc.DataError, match=r"stands for \d+ tasks with the same votes, but gold is about single"):
        votes.with_gold({common: 0})
    with pytest.raises(bc.DataError, match="the truth is about single tasks"):
        bc.score(bc.aggregate(votes, "mv"), {common: 0})
    with pytest.raises(bc.DataError, match="add up the counts in one table"):
        bc.Votes.concat([votes, votes])
    for count, cause in ((1.5, "whole number, not 1.5"), (-1, "not -1"), (None, "whole number"), (1e16, "the limit")):
        with pytest.raises(bc.DataError, match=cause):
            bc.Votes.from_frame(pd.DataFrame({"task": [1], "worker": "a", "label": "x", "n": count}), count="n")


def test_the_vote_needs_no_matrices():
    rng = np.random.default_rng(0)
    truth, worker = np.arange(3000) % 1000, rng.integers(300, size=(3000, 3))
    labels = np.where((worker == 0) & (np.arange(3) == 0), 0, truth[:, None])
    rows = pd.DataFrame({"task": np.arange(3000).repeat(3), "worker": worker.ravel(), "label": labels.ravel()})
    fit = bc.aggregate(rows, "mv")
    assert fit.labels.tolist() == truth.tolist()
    assert fit.workers()["accuracy"].lt(0.99).tolist() == [True] + [False] * 299
    assert "no confusion matrices" in fit.notices[0]


def test_verdicts_weigh_counted_comparisons_and_a_check_of_too_many_is_refused():
    rows = bc.NoisyBradleyTerry().simulate(n_items=4, n_workers=5, n_comparisons=600).data.to_frame()
    table = rows.value_counts().rename("count").reset_index()
    pd.testing.assert_frame_equal(*(bc.verdicts(bc.rank(x, "noisy-bt")) for x in (table, rows)), atol=1e-6)
    many = bc.rank(table.assign(count=table["count"] * 10**9), "bt")
    assert bc.verdicts(many)["n_checked"].sum() == 600 * 10**9
    with pytest.raises(bc.DataError, match="a row for each of 600,000,000,000 counted votes"):
        bc.check(many)


def test_a_report_passes_no_verdict_on_unknown_workers(tmp_path):
    page = bc.report(bc.aggregate(DESIGNS["by_class"][0], "ds"), tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("not known" in page, "Workers to look at" in page, "be guessing" in page) == (True, False, False)
