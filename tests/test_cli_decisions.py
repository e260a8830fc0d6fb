import io
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc


def read(out):
    return pd.read_csv(io.StringIO(out))


@pytest.fixture
def halves(run, named_votes):
    rows = named_votes.to_frame()
    rows[:240].to_csv("old.csv", index=False)
    rows[240:].to_csv("new.csv", index=False)
    run("aggregate", "old.csv", "--model", "ds", "--save", "fit.nc")
    return bc.load("fit.nc"), bc.read_votes("new.csv")


def test_each_command_writes_the_table_of_its_function(run, posterior):
    posterior.save("fit.nc")
    groups = pd.Series(["a", "b"] * 60, posterior.data.tasks, name="source")
    groups.reset_index()[["source", "task"]].to_csv("groups.csv", index=False)
    for arguments, expected in {
        "review -n 7 --min-gain 0.2": bc.review_queue(posterior, 7, min_gain=0.2),
        "workers --min-accuracy 0.8 --versus 李": bc.verdicts(posterior, 0.8, versus="李"),
        "drift --by groups.csv": bc.drift(posterior, by=groups),
        "prevalence --by groups.csv": bc.prevalence(posterior, by=groups),
        "plan --cost-per-vote 0.05 --max-votes 2": bc.plan_budget(posterior, 0.05, max_votes=2).table,
    }.items():
        code, out, _ = run(*arguments.split(), "fit.nc")
        assert code == 0
        pd.testing.assert_frame_equal(read(out), read(expected.to_csv()))


def test_a_terminal_gets_answers_in_words(run, halves, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, _ = run("plan", "fit.nc", "--cost-per-vote", 0.1, "--budget", 20, "--accuracy", 0.99999, "--max-votes", 4)
    assert "The best plan for the budget is 3 votes per task" in out
    assert "Out of reach" in out
    assert "Stop collecting votes: there is no task" in run("review", "fit.nc", "--min-gain", 0.9)[1]
    assert f"alpha: {bc.agreement(halves[0].data)['alpha_nominal']:.2f} nominal" in run("workers", "fit.nc")[1]


def test_update_may_replace_its_fit_and_takes_gold_on_old_tasks(run, halves):
    fit, new = halves
    Path("gold.csv").write_text("task,label\nimg-0,mid\n")
    code, out, _ = run("aggregate", "new.csv", "--update", "fit.nc", "--save", "fit.nc", "--gold", "gold.csv")
    expected = bc.DawidSkene().fit(bc.Votes.concat([fit.data, new]).with_gold({"img-0": "mid"}))
    assert code == 0
    assert_allclose(read(out)["probability"], expected.tasks()["probability"], atol=1e-5)
    assert sorted(set(read(run("drift", "fit.nc")[1])["batch"])) == [1, 2]


def test_predict_labels_only_the_new_file(run, halves):
    fit, new = halves
    written = read(run("aggregate", "new.csv", "--predict", "fit.nc")[1])
    assert_allclose(written["probability"], fit.predict(new).tasks()["probability"])


def test_a_ranking_is_updated_reviewed_and_reported(run):
    rows = bc.NoisyBradleyTerry().simulate(n_items=6, n_workers=5, n_comparisons=400).data.to_frame()
    rows[:200].to_csv("old.csv", index=False)
    rows[200:].to_csv("new.csv", index=False)
    run("rank", "old.csv", "--model", "noisy-bt", "--save", "fit.nc")
    _, out, _ = run("rank", "new.csv", "--update", "fit.nc", "--save", "fit.nc", "--report", "page.html")
    assert_allclose(read(out)["score"], bc.NoisyBradleyTerry().fit(rows).ranking()["score"], atol=1e-6)
    assert list(read(run("review", "fit.nc")[1]))[:3] == ["left", "right", "p_swapped"]
    assert run("report", "fit.nc")[0] == 0
    assert Path("fit.html").read_bytes() == Path("page.html").read_bytes()
    assert "holds a ranking" in run("plan", "fit.nc")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("aggregate new.csv --update fit.nc --model glad", "leave out --model"),
        ("aggregate new.csv --predict fit.nc --method posterior", "leave out --method"),
        ("aggregate new.csv --predict fit.nc --save fit.nc", "also an input"),
        ("aggregate new.csv --report page.csv", "end the name in .html"),
        ("report fit.nc -o nowhere/page.html", "folder does not exist"),
        ("review old.csv", "--save"),
        ("drift fit.nc", "one batch"),
        ("prevalence fit.nc --by old.csv", "two columns"),
        ("plan fit.nc --accuracy 95", "--accuracy must be"),
    ],
)
def test_bad_requests_exit_with_one_message_and_change_nothing(run, halves, arguments, message):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    code, out, err = run(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
