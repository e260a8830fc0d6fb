import io
import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from tests.helpers import unanimous


@pytest.mark.both_stacks
@pytest.mark.parametrize(
    ("model", "method"),
    [
        ("auto", "em"),
        ("ds", "posterior"),
        *(pytest.param("auto", how, marks=pytest.mark.slow) for how in ("map", "posterior")),
    ],
)
def test_rte_is_labelled_92_percent_right(run, public_data, model, method):
    code, out, _ = run("aggregate", public_data / "rte/rte_crowd.txt", "--model", model, "--method", method)
    labels = pd.read_csv(io.StringIO(out), index_col="task")["label"]
    assert code == 0
    assert (labels == bc.datasets.load("rte").truth).mean() >= 0.92


def test_a_pipe_gets_only_csv(run):
    _, out, err = run("aggregate", "votes.csv", "--order", "low, mid, high")
    written, fit = pd.read_csv(io.StringIO(out)), bc.aggregate(bc.read_votes("votes.csv", order=["low", "mid", "high"]))
    assert list(written) == ["task", "label", "probability", "p_low", "p_mid", "p_high"]
    assert written.set_index("task")["label"].to_dict() == fit.labels.to_dict()
    assert_allclose(written.iloc[:, 3:], fit.probabilities)
    assert "--method posterior" not in err
    assert "--method posterior" in run("aggregate", "votes.csv", "--model", "ds")[2]


def test_a_terminal_gets_a_summary_with_text_as_typed(run, monkeypatch):
    unanimous(["[bold]x", "\x1b[2Jy"] * 3).to_csv("odd.csv", index=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, _ = run("aggregate", "odd.csv")
    assert "18 votes on 6 tasks by 3 workers" in out
    assert "[bold]x" in out
    assert "\x1b[2J" not in out
    assert "accuracy (90% interval)" in out


def test_random_gold_puts_the_class_shares_in_the_summary(run, named_votes):
    pd.Series("low", named_votes.tasks[::2], name="label").to_csv("gold.csv")
    _, out, _ = run(
        "aggregate", "votes.csv", *["--model", "mv", "--gold", "gold.csv", "--random-gold", "-o", "labels.csv"]
    )
    low, high = map(float, re.search(r"^ low .*\((\S+)% to (\S+)%\)", out, re.MULTILINE).groups())
    assert 80 < low < high <= 100  # The sample says that all are low, whatever the crowd says.


def test_all_outputs_describe_one_fit(run, tmp_path):
    (tmp_path / "gold.csv").write_text("task,label\nimg-3,high\nimg-999,low\n")
    outputs = "-o labels.tsv --workers-out workers.csv --save fit.nc"
    code, out, err = run("aggregate", "votes.csv", *f"--method posterior --draws 300 --gold gold.csv {outputs}".split())
    fit = bc.load("fit.nc")
    assert code == 0
    assert fit.data.gold.to_dict() == {"img-3": "high"}
    assert pd.read_csv("labels.tsv", sep="\t", index_col="task")["label"].to_dict() == fit.labels.to_dict()
    pd.testing.assert_frame_equal(pd.read_csv("workers.csv", index_col="worker"), fit.workers())
    assert err.count("Set aside the gold of 1 task") == 1
    assert "90% interval" in out


@pytest.mark.filterwarnings("default::bayescrowd.ConvergenceWarning")
def test_the_seed_is_fixed_and_a_doubtful_fit_warns(run):
    first, again, other = (
        run("aggregate", "votes.csv", "--method", "posterior", "--draws", 10, *seed) for seed in ([], [], ["--seed", 1])
    )
    assert first[1] == again[1] != other[1]
    assert first[0] == 0
    assert "Warning: The chains" in first[2]


def test_a_device_is_written_to_and_not_replaced(run):
    assert run("aggregate", "votes.csv", "-o", os.devnull)[0] == 0
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "cannot read absent.csv"),
        ("~$votes.csv", "cannot read ~$votes.csv"),
        (f"votes.csv -o {'x' * 300}.csv", "too long"),
        ("votes.csv --worker who", "no column 'who'"),
        ("votes.csv --model glad2", "choose one of 'auto'"),
        ("votes.csv --method mcmc", "choose one of 'em'"),
        ("votes.csv --model mv --method posterior", "no posterior"),
        ("votes.csv --method posterior --seed -1", "seed must be"),
        ("votes.csv --order low,mid", "leaves out 'high'"),
        ("votes.csv --gold votes.csv", "contradicts itself"),
        ("votes.csv -o ./votes.csv", "also an input"),
        ("votes.csv -o a.csv --save a.csv", "another output"),
        ("votes.csv -o a.csv --save nowhere/fit.nc", "folder does not exist"),
        ("votes.csv -o labels.xls", "end the name in .csv, .tsv, .xlsx"),
        ("- --gold -", "only one input can come from standard input"),
        ("votes.csv --layout tall", "choose one of 'long'"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(run, tmp_path, arguments, message):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    code, out, err = run("aggregate", *arguments.split())
    assert (code, out) == (2, "")
    assert len(err.splitlines()) == 1
    assert message in err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_demo_beats_majority_vote(run):
    code, out, _ = run("demo")
    baseline, ours = (float(re.search(rf"{name} +([\d.]+)%", out)[1]) for name in ("majority vote", "posterior"))
    assert code == 0
    assert ours > baseline + 5


def test_compare_writes_the_apis_table(run, named_votes, tmp_path):
    (tmp_path / "truth.csv").write_text("task,label\nimg-3,high\nimg-4,low\n")
    code, out, err = run("compare", "votes.csv", "--models", "mv, ds", "--truth", "truth.csv", "--folds", 3)
    expected = bc.compare(["mv", "ds"], bc.read_votes("votes.csv"), truth={"img-3": "high", "img-4": "low"}, folds=3)
    written = pd.read_csv(io.StringIO(out), index_col="model")
    assert code == 0
    pd.testing.assert_frame_equal(written.drop(columns="seconds"), expected.drop(columns="seconds"), check_dtype=False)
    assert f"{expected.index[0]} predicts the votes best" in err


def test_compare_knows_comparisons_by_their_header(run, monkeypatch):
    crowd = bc.NoisyBradleyTerry().simulate(n_items=5, n_comparisons=300)
    crowd.data.to_frame().to_csv("pairs.csv", index=False)
    crowd.truth.to_csv("scores.csv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    code, out, _ = run("compare", "pairs.csv", "--truth", "scores.csv")
    accuracy = bc.compare(["noisy-bt"], crowd.data, truth=crowd.truth)["accuracy"].iloc[0]
    assert code == 0
    assert re.search(rf"noisy-bt .* {accuracy:.1%}", out)
    assert run("compare", "pairs.csv", "--models", "bt,ds")[0] == 2
