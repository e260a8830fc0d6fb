"""``--cluster``, on clusters and sockets that the tests start on loopback."""

import io
import os
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli import cluster as connecting
from bayescrowd.inference import jobs

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

SHORT = ("--method", "posterior", "--draws", 20)
SAMPLE = ("aggregate", "votes.csv", "--model", "ds", *SHORT)


@pytest.fixture(scope="module")
def distributed():
    return __import__("distributed") if os.environ.get("CI") else pytest.importorskip("distributed")


@contextmanager
def started(distributed, n_workers):
    settings = {"n_workers": n_workers, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", processes=True, protocol="tcp", **settings) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(distributed):
    with started(distributed, 1) as cluster:
        yield cluster


def assert_refused(run, arguments, message):
    Path("out.csv").write_text("earlier")
    before = set(Path().iterdir())
    code, out, err = run(*arguments, "-o", "out.csv")
    assert (code, out, err.count("Error"), "Traceback" in err) == (2, "", err.splitlines()[-1].count("Error"), False)
    assert message in err.splitlines()[-1]
    assert set(Path().iterdir()) == before
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1", ":1", "127.0.0.1:x", "127.0.0.1:99999", "http://127.0.0.1:1/", "[::1"]
)
def test_a_malformed_address_is_refused(run, monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_refused(run, [*SAMPLE, "--cluster", address], "HOST:PORT")


def test_the_option_is_refused_without_dask_and_where_it_would_do_nothing(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run("aggregate", "votes.csv", "--model", "ds", "--save", "fit.nc")
    option = ["--cluster", "127.0.0.1:1"]
    assert_refused(run, [*SAMPLE, *option], "--cluster needs Dask")
    for others in ([], ["--method", "map"], ["--predict", "fit.nc"], ["--update", "fit.nc"]):
        assert_refused(run, ["aggregate", "votes.csv", *others, *option], "leave out --cluster")


@pytest.mark.parametrize("listens", [False, True])
def test_a_closed_or_silent_port_is_given_up(run, distributed, monkeypatch, listens):
    monkeypatch.setattr(connecting, "_TIMEOUT", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        assert_refused(run, [*SAMPLE, "--cluster", f"127.0.0.1:{own.getsockname()[1]}"], "no Dask scheduler answered")


def test_a_cluster_without_workers_is_refused(run, distributed):
    with started(distributed, 0) as empty:
        assert_refused(run, ["compare", "votes.csv", "--cluster", empty.scheduler_address], "has no workers")


@pytest.mark.slow
def test_each_command_gives_its_local_result(run, cluster):
    bc.BradleyTerry().simulate(n_items=5, n_comparisons=200).data.to_frame().to_csv("pairs.csv", index=False)
    votes = pd.read_csv("votes.csv")
    votes.assign(label=votes.index % 7 + votes.index / 100).to_csv("numbers.csv", index=False)
    votes.assign(label=votes["label"] + ";any").to_csv("tags.csv", index=False)
    votes.assign(task="new " + votes["task"].astype(str)).to_csv("later.csv", index=False)
    run(*SAMPLE, "--save", "fit.nc")
    commands = [
        SAMPLE,
        ("aggregate", "later.csv", "--update", "fit.nc"),
        ("rank", "pairs.csv", "--model", "bt", *SHORT),
        ("estimate", "numbers.csv", *SHORT),
        ("tag", "tags.csv", *SHORT),
        ("compare", "votes.csv", "--models", "mv,ds", "--folds", 2),
        ("compare", "numbers.csv", "--kind", "numbers", "--folds", 2),
    ]
    for command in commands:
        n_before = cluster.scheduler.n_tasks
        results = run(*command), run(*command, "--cluster", cluster.scheduler_address)
        assert [code for code, _, _ in results] == [0, 0]
        assert cluster.scheduler.n_tasks >= n_before + 4
        tables = (pd.read_csv(io.StringIO(out)).drop(columns="seconds", errors="ignore") for _, out, _ in results)
        pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.slow
def test_workers_need_this_version(run, distributed):
    arguments = [*SAMPLE, "--cluster"]
    with started(distributed, 1) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        client.run(lambda: setattr(__import__("bayescrowd"), "__version__", "0.0.0"))
        assert_refused(run, [*arguments, cluster.scheduler_address], "has bayescrowd 0.0.0")
        client.run(lambda: sys.modules.update(bayescrowd=None))
        assert_refused(run, [*arguments, cluster.scheduler_address], "lacks bayescrowd")


@pytest.mark.slow
def test_a_scheduler_that_is_lost_costs_no_file(run, distributed, monkeypatch):
    def wait(*arguments, usual=jobs.wait):
        cluster.close()
        return usual(*arguments)

    monkeypatch.setattr(jobs, "wait", wait)
    monkeypatch.setattr(connecting, "_TIMEOUT", 2)
    with started(distributed, 1) as cluster:
        assert_refused(run, [*SAMPLE[:-1], 10**4, "--cluster", cluster.scheduler_address], "lost its scheduler")
