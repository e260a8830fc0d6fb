"""What is refused for its size, before anything is allocated."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.catalog import MODELS
from bayescrowd.support import memory
from tests.helpers import table


def crowd_of(n_tasks, n_workers, n_classes):
    votes = np.arange(3 * max(n_tasks, n_workers))
    labels = np.random.default_rng(0).integers(n_classes, size=len(votes))
    return bc.Votes.from_frame(table(votes // 3 % n_tasks, votes % n_workers, labels), order=range(n_classes))


@pytest.fixture
def gigabytes(monkeypatch):
    return lambda amount: monkeypatch.setenv("BAYESCROWD_MEMORY_GB", str(amount))


@pytest.mark.parametrize("labels", [[f"remark {n}" for n in range(60)], np.arange(6003) // 3], ids=["rare", "many"])
def test_free_text_is_refused_unless_declared_to_be_classes(write, labels):
    rows = table(range(len(labels)), "ann", labels)
    with pytest.raises(bc.DataError, match=r"look like free text.*--label.*--order"):
        bc.read_votes(write(rows.to_csv(index=False)))
    with pytest.raises(bc.DataError, match="look like free text"):
        bc.aggregate(rows)
    assert bc.Votes.from_frame(rows.astype({"label": "category"})).n_classes == len(set(labels))


def test_many_classes_that_workers_share_are_no_free_text():
    assert bc.Votes.from_frame(table(np.arange(3000) // 3, np.arange(3000) % 7, np.arange(3000) // 3)).n_classes == 1000


@pytest.mark.parametrize("name", [name for name in MODELS if name != "mv"])
def test_a_model_too_large_is_refused_before_allocating(gigabytes, name):
    gigabytes(16)
    votes = crowd_of(5000, 5000, 1500)
    tracemalloc.start()
    with pytest.raises(bc.DataError, match=r"5,000 workers and 1,500 classes needs about [\d,.]+ GB .* are 16.0 GB"):
        bc.aggregate(votes, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_the_way_out_suits_the_cause(gigabytes):
    gigabytes(0.3)
    votes = crowd_of(20_000, 10, 20)
    with pytest.raises(bc.DataError, match="smaller model, such as 'mace' or 'ds'"):
        bc.compare(["ds", "mmce"], votes)
    pairs = pd.DataFrame({"winner": range(5000), "loser": range(1, 5001)})
    for fit, data in ((bc.aggregate, votes), (bc.rank, pairs)):
        with pytest.raises(bc.DataError, match=r"1,000,000,000 draws .* fewer draws \(--draws\)"):
            fit(data, method="posterior", draws=10**9)


def test_tables_that_are_made_on_request_are_refused_too(gigabytes, posterior):
    ranking = bc.rank(bc.BradleyTerry().simulate(n_items=50).data, "bt")
    gigabytes(1e-4)
    with pytest.raises(bc.DataError, match="50 by 50 items"):
        ranking.win_probability()
    with pytest.raises(bc.DataError, match="log_likelihood of 1,600 draws"):
        posterior.to_arviz(log_likelihood=True)


def test_a_file_is_not_unpacked_beyond_the_memory(gigabytes, write):
    gigabytes(0.01)
    with pytest.raises(bc.DataError, match=r"reading the first part of .* needs about 14.4 MB"):
        bc.read_votes(write(gzip.compress(b"1,1,1\n" * 400_000)))


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("ds", (300, 600, 20)), ("ds", (50_000, 10, 8)), ("glad", (20_000, 10, 4)), ("mmce", (1500, 10, 6))],
)
@pytest.mark.filterwarnings("ignore::bayescrowd.ConvergenceWarning")
def test_the_estimate_is_near_the_measured_peak(monkeypatch, name, sizes):
    votes, model, estimates = crowd_of(*sizes), MODELS[name](), []
    model.fit(crowd_of(10, 3, 2), max_iter=1)  # Compiling takes memory of its own.
    monkeypatch.setattr(memory, "require", lambda n_bytes, *_: estimates.append(n_bytes))
    tracemalloc.start()
    model.fit(votes, max_iter=6, progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < max(estimates) < 4 * peak
