import csv
import hashlib
import itertools
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import bayescrowd as bc
from bayescrowd.datasets import CATALOGUE

FILES = {"votes.csv": b"item,worker,label\n0,0,1\n0,1,1\n1,0,0\n", "truth.csv": b"item,truth\n0,1\n0,1\n"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server with a data set called toy, and an empty cache."""
    monkeypatch.setattr("time.sleep", lambda _: None)  # Between attempts.
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        sources = {
            name[:-4]: {
                "url": f"http://127.0.0.1:{server.server_port}/{name}",
                "sha256": hashlib.sha256(content).hexdigest(),
            }
            for name, content in FILES.items()
        }
        monkeypatch.setitem(CATALOGUE, "toy", {"kind": "labels", "credit": "Made up for this test.", **sources})
        monkeypatch.setenv("BAYESCROWD_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
        server.shutdown()


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(server, tmp_path):
    toy = bc.datasets.load("toy")
    assert (toy.data.n_votes, toy.truth.to_dict(), toy.credit) == (3, {0: 1}, "Made up for this test.")
    assert (tmp_path / "cache/toy/votes.csv").read_bytes() == FILES["votes.csv"]
    stop(server)
    assert bc.datasets.load("toy").data == toy.data


def test_a_damaged_cache_is_downloaded_again(server, tmp_path):
    bc.datasets.load("toy")
    (tmp_path / "cache/toy/votes.csv").write_bytes(FILES["votes.csv"][:-6])
    assert bc.datasets.load("toy").data.n_votes == 3


@pytest.mark.parametrize("n_failures", [2, 99])
def test_a_busy_server_is_asked_again_and_then_quoted(server, monkeypatch, n_failures):
    answer, n_requests = SimpleHTTPRequestHandler.do_GET, itertools.count()

    def busy(handler):
        return handler.send_error(503) if next(n_requests) < n_failures else answer(handler)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", busy)
    if n_failures == 2:
        assert bc.datasets.load("toy").data.n_votes == 3
    else:
        with pytest.raises(bc.DataError, match="503 Service Unavailable"):
            bc.datasets.load("toy")


def test_a_wrong_checksum_is_refused(server, tmp_path):
    (tmp_path / "votes.csv").write_bytes(FILES["votes.csv"] + b"1,1,1\n")
    with pytest.raises(bc.DataError, match="wrong checksum"):
        bc.datasets.load("toy")
    assert not (tmp_path / "cache/toy/votes.csv").exists()


def test_offline_the_error_says_which_file_to_put_where(server, tmp_path):
    stop(server)
    with pytest.raises(bc.DataError) as caught:
        bc.datasets.load("toy")
    assert CATALOGUE["toy"]["votes"]["url"] in str(caught.value)
    assert str(tmp_path / "cache/toy/votes.csv") in str(caught.value)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(bc.DataError, match=r"'web'.*'adult'"):
        bc.datasets.load("wbe")


def test_addresses_and_checksums_are_the_pinned_ones(reference):
    with (reference.parent / "data/sources.csv").open() as file:
        pinned = {(row["url"], row["sha256"]) for row in csv.DictReader(file)}
    sources = [CATALOGUE[name][role] for name in bc.datasets.names() for role in ("votes", "truth")]
    assert {(source["url"], source["sha256"]) for source in sources} <= pinned


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("web", (2665, 177, 15567, 5, 2653)),
        ("dog", (807, 109, 8070, 4, 807)),
        ("bluebird", (108, 39, 4212, 2, 108)),
        ("zencrowd_us", (2040, 74, 12190, 2, 2040)),
    ],
)
def test_public_sets_load_whole_and_without_gold(public_data, name, sizes):
    dataset = bc.datasets.load(name)
    votes = dataset.data
    assert (votes.n_tasks, votes.n_workers, votes.n_votes, votes.n_classes, len(dataset.truth)) == sizes
    assert votes.gold.empty
    assert votes.ordered == bc.Votes.concat([votes, votes]).ordered == (name == "web")
