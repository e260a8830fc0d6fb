"""Promises that only a fresh process can show."""

import os
import re
import signal
import subprocess
import sys
import venv
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from tests.test_docs import BLOCK

ROOT = Path(__file__).parents[1]
# A process that was started in the background inherits an ignored SIGINT.
WITH_CTRL_C = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}


def test_em_imports_neither_pymc_nor_matplotlib():
    script = """
import sys, bayescrowd as bc, bayescrowd.cli
crowd = bc.DawidSkene().simulate(n_tasks=100)
for model in bayescrowd.catalog.MODELS:
    bc.score(bc.aggregate(crowd.data.with_gold(crowd.truth[:5]), model), crowd.truth)
for model in bayescrowd.catalog.RANK_MODELS:
    bc.rank(bc.BradleyTerry().simulate().data, model).ranking()
print(*{"pymc", "pytensor", "arviz", "nutpie", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


NUTS = """
import sys, bayescrowd as bc
try:
    bc.DawidSkene().sample(bc.read_votes("votes.csv"), sampler="nuts", tune=10**6)
except KeyboardInterrupt:
    sys.exit(130)
"""
COMMAND = "-m bayescrowd aggregate votes.csv --method posterior --draws 2000000 -o labels.csv"


@pytest.mark.parametrize(
    "arguments",
    [f"{COMMAND} --model ds".split(), COMMAND.split(), pytest.param(["-c", NUTS], marks=pytest.mark.slow)],
    ids=["gibbs", "nuts on a kernel", "nuts on the graph"],
)
def test_long_sampling_shows_progress_and_stops_at_ctrl_c(crowd, tmp_path, arguments):
    crowd.data.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True, **WITH_CTRL_C
    ) as process:
        try:
            assert any(line.startswith("Sampling") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130  # Left alone, it would run for an hour.
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert [file.name for file in tmp_path.iterdir()] == ["votes.csv"]


@pytest.mark.parametrize(
    "command", [[sys.executable, "-m", "bayescrowd"], [Path(sys.executable).with_name("bayescrowd")]]
)
def test_ctrl_c_among_the_imports_ends_quietly(command):
    options = {"env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "demo"], **options, **WITH_CTRL_C) as process:
        assert any("numpy" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130


def test_ctrl_c_while_compiling_ends_quietly(crowd, tmp_path):
    crowd.data.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "bayescrowd", "aggregate", "votes.csv", "-o", "labels.csv"]
    with subprocess.Popen(command, cwd=tmp_path, **options, **WITH_CTRL_C) as process:
        assert any(line.startswith("Compiling") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not (tmp_path / "labels.csv").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on addresses")
def test_the_vote_takes_a_thousand_classes_within_two_gigabytes(tmp_path):
    rows = "".join(f"{n // 3},{n % 300},c{n // 3 % 1000}\n" for n in range(9000))
    (tmp_path / "votes.csv").write_text("task,worker,label\n" + rows)
    command = 'ulimit -v 1950000; "$0" -m bayescrowd aggregate votes.csv --model mv -o labels.parquet'
    subprocess.run(["sh", "-c", command, sys.executable], cwd=tmp_path, check=True, capture_output=True)
    assert pd.read_parquet(tmp_path / "labels.parquet").shape[0] == 3000


def test_a_code_page_that_lacks_a_script_is_no_error(tmp_path):
    (tmp_path / "votes.csv").write_text("task,worker,label\n1,李,кот\n2,bo,пёс\n", encoding="utf-8")
    command = [sys.executable, *["-m", "bayescrowd", "aggregate", "votes.csv", "--model", "mv", "-o", "labels.csv"]]
    out = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u043a" in out
    assert "кот" in (tmp_path / "labels.csv").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, public_data, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    pip, command = tmp_path / "env/bin/pip", tmp_path / "env/bin/bayescrowd"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("bayescrowd-*.whl")
    subprocess.run([pip, "install", "--quiet", "--no-compile", requirement], check=True)
    assert list(tmp_path.glob("env/lib/*/site-packages/bayescrowd/py.typed"))

    start = "import subprocess\n"
    for block in BLOCK.finditer((ROOT / "docs/start.md").read_text(encoding="utf-8")):
        if block["language"] == "python":
            start += block["text"]
        for line in re.findall(r"^bayescrowd (.*)", block["text"], re.M):
            start += f"subprocess.run({[str(command), *line.split()]}, check=True)\n"
    subprocess.run([tmp_path / "env/bin/python", "-c", start], cwd=tmp_path, check=True)
    assert len(pd.read_csv(tmp_path / "workers.csv")) == bc.datasets.load("rte").data.n_workers

    for method in ("em", "map", "posterior"):
        arguments = ["aggregate", public_data / "rte/rte_crowd.txt", "--method", method, "-o", "labels.csv"]
        subprocess.run([command, *arguments], cwd=tmp_path, check=True)
        accuracy = (
            pd.read_csv(tmp_path / "labels.csv", index_col="task")["label"] == bc.datasets.load("rte").truth
        ).mean()
        print(source, method, accuracy)
        assert accuracy >= 0.92
