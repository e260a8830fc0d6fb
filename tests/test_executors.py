"""Folds, grids, comparisons and chains give the same results wherever they run."""

import os
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from multiprocessing import get_context

import pandas as pd
import pytest

import bayescrowd as bc
from tests.helpers import assert_fits_equal, table

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")

SHORT = {"draws": 20, "tune": 20, "chains": 2}
CROWD = bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=60, n_workers=6, votes_per_task=4)
VOTES = CROWD.data.with_gold(CROWD.truth[:15])
LATER = table([60, 60], [0, 1], [2, 2])
PAIRS = bc.NoisyBradleyTerry().simulate(n_items=5, n_workers=4, n_comparisons=200, n_tasks=3).data
# Each kind of work, and how many jobs it makes.
WORK = {
    "gibbs, thinned": (lambda **on: bc.DawidSkene().sample(VOTES, **SHORT, memory_budget_mb=0.005, **on), 2),
    "nuts": (lambda **on: bc.aggregate(VOTES, "auto", "posterior", draws=20, **on), 4),
    "ranking": (lambda **on: bc.rank(PAIRS, "noisy-bt", "posterior", draws=20, **on), 4),
    "update": (lambda **on: bc.OneCoin().fit(VOTES).update(LATER, method="posterior", draws=20, **on), 4),
    "gamma by folds": (lambda **on: bc.MMCE(gamma="cv", folds=2).fit(VOTES, **on), 10),
    "gamma by gold": (lambda **on: bc.aggregate(VOTES, bc.MMCE(gamma="gold"), **on), 5),
    "comparison": (lambda **on: bc.compare(["mv", "ds", bc.MMCE(gamma="cv", folds=2)], VOTES, folds=2, **on), 6),
    "comparison of rankings": (lambda **on: bc.compare(["bt", "noisy-bt"], PAIRS, folds=2, **on), 4),
}


class Serial(Executor):
    """Runs each job at once, or counts the jobs that it hands on."""

    def __init__(self, other=None):
        self.other, self.n_jobs = other, 0

    def submit(self, function, *arguments):
        self.n_jobs += 1
        if self.other is not None:
            return self.other.submit(function, *arguments)
        future = Future()
        future.set_result(function(*arguments))
        return future


def assert_same_on(executor, work, n_jobs):
    counted = Serial(executor)
    results = work(executor=counted), work(executor=Serial()), work()
    assert counted.n_jobs == n_jobs
    for result in results[1:]:
        if isinstance(result, pd.DataFrame):
            pd.testing.assert_frame_equal(
                *(each.drop(columns="seconds") for each in (result, results[0])), check_exact=True
            )
        else:
            assert_fits_equal(result, results[0])


@pytest.fixture(scope="module")
def client():
    distributed = __import__("distributed") if os.environ.get("CI") else pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "processes": True, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.slow
def test_a_dask_cluster_gives_the_serial_results(client):
    for work, n_jobs in WORK.values():
        assert_same_on(client.get_executor(), work, n_jobs)
    with pytest.raises(bc.DataError, match=r"pass client.get_executor\(\)"):
        bc.compare(["ds"], VOTES, executor=client)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("kind", ["threads", "spawn", "fork"])
def test_the_standard_pools_give_the_serial_results_even_on_the_graph(kind):
    on_the_graph = (lambda **on: bc.DawidSkene().sample(VOTES, **SHORT, sampler="nuts", **on), 2)
    with ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(2, get_context(kind)) as executor:
        for work, n_jobs in (*WORK.values(), on_the_graph):
            assert_same_on(executor, work, n_jobs)


def test_a_failed_job_raises_its_error_and_drops_those_that_wait():
    class Broken(Executor):
        def submit(self, *_):
            futures.append(Future())
            if len(futures) == 2:
                futures[-1].set_exception(ConnectionError("lost a machine"))
            return futures[-1]

    futures = []
    with pytest.raises(ConnectionError, match="lost a machine"):
        bc.DawidSkene().sample(VOTES, executor=Broken())
    assert [future.cancelled() for future in futures] == [True, False, True, True]


def test_a_failure_stops_the_chains_that_run_in_the_executors_threads():
    class Unlucky(ThreadPoolExecutor):
        def submit(self, *job):
            if started:
                raise ConnectionError("lost a machine")
            started.append(super().submit(*job))
            while not started[0].running():
                time.sleep(0.01)
            return started[0]

    started = []
    with pytest.raises(ConnectionError):
        bc.DawidSkene().sample(VOTES, draws=1, tune=10**6, executor=Unlucky(1))
    assert not wait(started, timeout=30).not_done  # Left alone, it would run for many minutes.
