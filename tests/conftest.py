import os
from pathlib import Path

import pytest

import bayescrowd as bc
from bayescrowd.cli import main
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.support.kernel import CompileNotice

CompileNotice.told = True  # What a command prints must not depend on the cache.

SHARED = Path(__file__).parents[2] / "shared"


def _need(folder):
    if not folder.is_dir():
        reason = f"needs the data in ../shared/{folder.name}, which the project may not ship"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture
def public_data(monkeypatch):
    """The folder of public data sets, which `bc.datasets.load` then reads without a network."""
    folder = _need(Path(os.environ.get("BAYESCROWD_DATA") or SHARED / "data"))
    monkeypatch.setenv("BAYESCROWD_DATA", str(folder))
    return folder


@pytest.fixture
def sets(monkeypatch):
    """The folder of further public sets in tidy form."""
    folder = _need(Path(os.environ.get("BAYESCROWD_SETS") or SHARED / "sets"))
    monkeypatch.setenv("BAYESCROWD_SETS", str(folder))
    return folder


@pytest.fixture
def reference():
    """The folder of classic data with published estimates."""
    return _need(SHARED / "reference")


@pytest.fixture
def unchecked_chains(monkeypatch):
    """Leave out R-hat and ESS, which take a third of the time of a tiny fit and change none of its draws."""
    monkeypatch.setattr("bayescrowd.inference.diagnostics.check_chains", lambda *_: Diagnostics())


@pytest.fixture(scope="session")
def crowd():
    model = bc.DawidSkene(prior_accuracy=0.8, prior_strength=20, prevalence_strength=10)
    return model.simulate(n_tasks=120, n_workers=8, n_classes=3, votes_per_task=4, seed=0)


@pytest.fixture(scope="session")
def large_crowd():
    """Enough votes for any model to learn the workers and the uneven classes."""
    model = bc.OneCoin(prior_accuracy=0.78, prior_strength=30, prevalence=(0.55, 0.3, 0.15))
    return model.simulate(n_tasks=600, n_workers=12, n_classes=3, votes_per_task=5, seed=0)


@pytest.fixture(scope="session")
def named_votes(crowd):
    """The same crowd with ids and labels as users have them."""
    table = crowd.data.to_frame()
    return bc.Votes.from_frame(
        table.assign(
            task="img-" + table["task"].astype(str),
            worker=table["worker"].map(dict(enumerate(["ann", "bo", "cy", "di", "ed", "flo", "gus", "李"]))),
            label=table["label"].map({0: "low", 1: "mid", 2: "high"}),
        ),
        order=["low", "mid", "high"],
        gold={"img-0": ["low", "mid", "high"][crowd.truth[0]]},
    )


@pytest.fixture(scope="session")
def posterior(named_votes):
    return bc.DawidSkene().sample(named_votes, draws=400, tune=100)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, named_votes):
    """Run a command in a folder that holds votes.csv; return its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    named_votes.to_frame().to_csv("votes.csv", index=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="votes.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
