"""No slip, rival run or failing disk costs a file, and a shared file holds no more than it must."""

import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.cli import main
from bayescrowd.support.files import taking_turns, write_whole
from tests.helpers import table, unanimous


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("option", ["--save", "-o", "--workers-out", "--mask-workers"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_pattern_in_place_of_a_forgotten_name_costs_no_batch(run, option, suffix):
    paths = [Path(f"batch{n}{suffix}") for n in (1, 2)]
    for path in paths:
        getattr(unanimous(["x", "y"]), f"to_{suffix[1:]}")(path, index=False)
    before = paths[0].read_bytes()
    code, _, err = run("aggregate", "--model", "mv", option, *paths)
    assert (code, paths[0].read_bytes()) == (2, before)
    assert "name of its own" in err


def test_outputs_replace_their_own_kind(run):
    Path("fit.nc").touch()
    command = [
        "aggregate",
        "votes.csv",
        "--model",
        "mv",
        "-o",
        "labels.csv",
        "--workers-out",
        "workers.csv",
        "--save",
        "fit.nc",
    ]
    assert [run(*command)[0] for _ in range(2)] == [0, 0]
    with pytest.raises(bc.DataError, match="is not a saved fit"):
        bc.load("fit.nc").save("labels.csv")


def test_an_update_waits_for_another_and_includes_it(run):
    run(*["aggregate", "votes.csv", "--model", "mv", "--save", "fit.nc"])
    table(["second"], "ann", "low").to_csv("second.csv", index=False)

    def update():
        with pytest.raises(SystemExit):
            main(["aggregate", "second.csv", "--update", "fit.nc", "--save", "fit.nc"])

    with taking_turns("fit.nc", print):
        first = bc.load("fit.nc").update(table(["first"], "ann", "low"))
        (rival := threading.Thread(target=update)).start()
        rival.join(1.5)
        first.save("fit.nc")
    rival.join()
    assert {"first", "second"} <= set(bc.load("fit.nc").data.tasks)
    assert names() == ["fit.nc", "second.csv", "votes.csv"]


KILLED = """
import os
from bayescrowd.support.files import taking_turns, write_whole
os.fsync = os._exit
with taking_turns("fit.nc", print):
    write_whole("fit.nc", b"half")
"""


def test_what_a_killed_run_leaves_is_gone_after_the_next(run):
    run(*["aggregate", "votes.csv", "--model", "mv", "--save", "fit.nc"])
    subprocess.run([sys.executable, "-c", KILLED], check=False)
    assert len(names()) == 4
    for name, age in (("old", 2 * 24 * 3600), ("recent", 0)):  # Of other machines, whose runs cannot be seen.
        Path(f".bayescrowd-{name}.tmp").touch()
        os.utime(f".bayescrowd-{name}.tmp", (time.time() - age,) * 2)
    assert run(*["aggregate", "votes.csv", "--update", "fit.nc", "--save", "fit.nc"])[0] == 0
    assert names() == [".bayescrowd-recent.tmp", "fit.nc", "votes.csv"]


def test_a_full_disk_costs_only_the_outputs_on_it(run, monkeypatch):
    sync, n_files = os.fsync, iter(range(9))

    def full_at_first(descriptor):
        if not next(n_files):
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", full_at_first)
    code, _, err = run(*["aggregate", "votes.csv", "--model", "mv", "--save", "fit.nc", "-o", "labels.csv"])
    assert (code, names()) == (2, ["labels.csv", "votes.csv"])
    assert "cannot write fit.nc: the disk at /" in err
    assert "Wrote labels.csv." in err


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "labels.csv").touch(mode=0o600)
    write_whole(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.fixture(scope="module")
def with_salaries():
    rows = bc.BradleyTerry(covariates=["length"]).simulate(n_items=5, n_comparisons=80).data.to_frame()
    return rows.assign(salary=123456.789 + np.arange(80) % 3, age=40)


def test_a_saved_ranking_holds_only_the_columns_in_use(with_salaries, tmp_path):
    fit, path = bc.BradleyTerry(covariates=["length"]).fit(with_salaries[:60]), tmp_path / "fit.nc"
    fit.save(path)
    assert np.float64(123456.789).tobytes() not in path.read_bytes()
    assert list(bc.load(path).data.covariates) == ["length"]
    assert_allclose(bc.load(path).update(with_salaries[60:]).scores, fit.update(with_salaries[60:]).scores, atol=1e-6)
    fit.save(path, columns=["age"])
    assert list(bc.load(path).data.covariates) == ["length", "age"]


def test_a_saved_model_of_ones_own_keeps_its_matches_but_no_unused_column(with_salaries, tmp_path):
    class Moody(bc.RankModel):
        def define(self, graph):
            import pymc as pm

            score, mood = pm.ZeroSumNormal("score", dims="item"), pm.Normal("mood", dims="match")
            lead = score[graph.left_index] - score[graph.right_index] + mood
            graph.observe(pm.math.sigmoid(lead))

    fit = Moody().fit(with_salaries)
    fit.save(path := tmp_path / "fit.nc")
    loaded = bc.load(path, model=Moody())
    assert list(loaded.data.covariates) == ["match"]
    assert_allclose(loaded.route.e_step(loaded.means()).log_likelihood, fit.route.e_step(fit.means()).log_likelihood)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("aggregate", "task,worker,label\n1,a,x\n1,b,\n2,a,y\n2,b,y\n"),
        ("rank", "left,right,winner\nx,y,x\nx,x,x\ny,x,\ny,x,y\n"),
    ],
)
def test_no_folder_reaches_a_fit_or_a_report(run, tmp_path, command, text):
    (path := tmp_path / "secret-client" / "answers.csv").parent.mkdir()
    path.write_text(text)
    model = "mv" if command == "aggregate" else "bt"
    assert run(command, path, *f"--model {model} --save fit.nc --report page.html".split())[0] == 0
    for content in (Path("fit.nc").read_bytes(), Path("page.html").read_bytes()):
        assert b"answers.csv" in content
        assert b"secret-client" not in content


def test_masked_workers_stay_the_same_workers_and_are_named_only_in_the_key(run):
    workers = ["ann@example.org", "@bo", "007"]
    for n, hired in enumerate((workers, [*workers, "cy@example.org"])):
        rows = table(np.arange(4 * n, 4 * n + 4).repeat(len(hired)), hired * 4, "x")
        rows.assign(label=np.where(rows["task"] % 2, "x", "y")).to_csv(f"batch{n}.csv", index=False)
    outputs = ["--save", "fit.nc", "--workers-out", "workers.csv"]
    assert run(*["aggregate", "batch0.csv", "--model", "ds", "--mask-workers", "key.csv"], *outputs)[0] == 0
    for wrong in ("", "--mask-workers other.csv"):
        assert run(*f"aggregate batch1.csv --update fit.nc {wrong}".split(), *outputs)[0] == 2
    assert run(*["aggregate", "batch1.csv", "--update", "fit.nc", "--mask-workers", "key.csv"], *outputs)[0] == 0
    key = pd.read_csv("key.csv", dtype=str, index_col="worker")["mask"]
    n_votes = key.map(bc.load("fit.nc").workers()["n_votes"])
    assert n_votes.to_dict() == {"007": 8, "'@bo": 8, "ann@example.org": 8, "cy@example.org": 4}
    assert not [name for name in ("fit.nc", "workers.csv") if b"example.org" in Path(name).read_bytes()]


def test_masks_change_no_result(crowd):
    masked, key = crowd.data.mask_workers()
    fit, plain = bc.DawidSkene().fit(masked), bc.DawidSkene().fit(crowd.data)
    assert_allclose(fit.probabilities, plain.probabilities, atol=1e-9)
    assert_allclose(fit.workers()["accuracy"][key], plain.workers()["accuracy"], atol=1e-9)


@pytest.mark.parametrize("twice", ["--label label --label worker", "--model mv --model=ds", "-o a.csv --output b.csv"])
def test_a_second_value_for_an_option_that_takes_one_is_refused(run, twice):
    code, _, messages = run("aggregate", "votes.csv", *twice.split())
    assert (code, names()) == (2, ["votes.csv"])
    assert "is given twice" in messages


def test_a_batch_without_a_header_is_no_place_for_output_either(run):
    for name in ("a.csv", "b.csv"):
        pd.read_csv("votes.csv").to_csv(name, header=False, index=False)
    assert run("aggregate", "-o", "a.csv", "b.csv", "--model", "mv")[0] == 2
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_a_later_table_without_task_ids_is_not_merged_with_the_earlier_rows(write):
    first, other = "ann,bo\ncat,cat\ndog,dog\ncat,dog\n", "dog,dog\ndog,cat\n"
    fit = bc.aggregate(bc.read_votes(write(first)), "mv")
    with pytest.warns(bc.DataWarning, match="already holds"):
        assert fit.update(bc.read_votes(write(first + other))).data.n_votes == 10
    for batch in (bc.read_votes(path := write("ann,bo\n" + other)), bc.Votes.from_wide(pd.read_csv(path))):
        with pytest.warns(bc.DataWarning), pytest.raises(bc.DataError, match="no task column"):
            fit.update(batch)
