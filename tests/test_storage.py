import datetime
import json
import uuid
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayescrowd as bc
from bayescrowd.core.tree import each_draw
from tests.helpers import assert_fits_equal, table
from tests.own_models import OneSkill

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "李/é"],
        [2**62 + 1, 2**62, -1],
        [2**70, 1, 2],
        [7, "a", 2.5],
        [0.5, 1.5, 2.0],
        [True, False, True],
        [("a", 1), ("a", 2), ("b", 1)],
        [uuid.UUID(int=n) for n in range(3)],
        [datetime.date(2020, 1, n) for n in (1, 2, 3)],
        list(pd.date_range("2020-01-01", periods=3)),
        list(pd.date_range("2020-03-28", periods=3, tz="Europe/Paris")),
    ],
    ids=lambda ids: repr(ids[0]),
)
def test_ids_and_labels_of_any_usual_type_survive(ids, path):
    rows = table(ids * 2, ids + ids[::-1], ids * 2)
    votes = bc.Votes.from_frame(rows, gold={ids[0]: ids[0]})
    fit = bc.DawidSkene(prior_accuracy={ids[1]: 0.9}).fit(votes)
    fit.save(path)
    loaded = bc.load(path)
    assert_fits_equal(loaded, fit)
    assert loaded.data.to_frame().to_numpy().tolist() == rows.to_numpy().tolist()


def test_xarray_alone_can_read_the_file(posterior, path):
    posterior.save(path)
    tree = xr.load_datatree(path, engine="h5netcdf")
    assert json.loads(tree.attrs["bayescrowd"])["format_version"] == 4
    assert tree["posterior"]["accuracy"].sel(worker="李").mean() == pytest.approx(
        posterior.workers().loc["李", "accuracy"]
    )


def test_a_fit_saved_in_format_1_still_opens():
    """The file was written once, by version 0.1.0, and must never be written again."""
    fit = bc.load(SAVED / "format-1.nc")
    assert fit.model == bc.DawidSkene(prior_accuracy={"ann": 0.9}, prior_strength=5)
    assert fit.data.classes.tolist() == ["low", "mid", "high"]
    assert fit.data.gold.to_dict() == {"007": "high"}
    assert fit.labels.to_dict() == {"007": "high", "a": "low", "b": "low"}
    assert fit.workers().loc["ann", ["n_votes", "gold_accuracy"]].tolist() == [3, 1]
    assert fit.to_arviz(log_likelihood=True).log_likelihood["votes"].shape == (2, 10, 3)


def test_a_ranking_saved_in_format_1_still_opens():
    """This file too must never be written again."""
    fit = bc.load(SAVED / "format-1-ranking.nc")
    assert fit.model == bc.NoisyBradleyTerry(covariates=["length"], prior_reliability={"ann": 0.9})
    assert fit.data.describe() == "7 comparisons (1 tie) of 3 items by 2 workers on 2 tasks"
    assert fit.data.to_frame()["length"].tolist() == [0.5, 0, -1, 2]
    assert fit.ranking().index.tolist() == ["x", "y", "007"]
    assert fit.to_arviz(log_likelihood=True).log_likelihood["votes"].shape == (2, 10, 4)


def test_a_fit_of_auto_saved_in_format_1_is_updated_by_auto():
    """This file too must never be written again."""
    fit = bc.load(SAVED / "format-1-auto.nc")
    assert (type(fit.model), fit.data.batch_sizes) == (bc.Hierarchical, ())
    updated = fit.update(fit.data.to_frame().assign(task=lambda rows: rows["task"] + 100))
    assert updated.model == bc.aggregate(updated.data).model
    with xr.open_datatree(SAVED / "format-1-auto.nc", engine="h5netcdf") as tree:
        assert (fit.probabilities.values == tree["bayescrowd_fit"]["probabilities"].values).all()
    assert "overconfident; use update" in " ".join(fit.predict(fit.data).notices)
    assert updated.data.batch_sizes == (60, 60)


def test_a_fit_saved_in_format_2_still_opens():
    """This file too must never be written again."""
    fit = bc.load(SAVED / "format-2.nc")
    assert fit.data.batch_sizes == (45, 15)
    assert fit.data.carried["text"].iloc[:2].fillna("").tolist() == ["", "é 1"]
    assert (fit.requested, fit.model.gamma) == (bc.MMCE(gamma="cv"), 0.25)
    assert bc.drift(fit)["n_votes"].groupby("batch").sum().to_dict() == {1: 45, 2: 15}


@pytest.mark.parametrize("name", ["format-1", "format-2-ds", "format-2-ds-by-worker"])
def test_an_old_fit_of_dawid_skene_has_the_prior_that_gave_its_log_density(name):
    """These files too must never be written again."""
    fit = bc.load(SAVED / f"{name}.nc")
    found = [
        fit.route.log_density(params, fit.route.e_step(params)) for params in each_draw(fit.tree["posterior"].dataset)
    ]
    assert np.mean(found) == pytest.approx(fit.log_density, abs=1e-9)


@pytest.mark.both_stacks
def test_a_fit_saved_in_format_3_still_opens():
    """Nor this one."""
    bare, whole = (bc.load(SAVED / "format-3.nc", model=model) for model in (None, OneSkill(skill_sd=2)))
    assert bare.describe().startswith("OneSkill by MAP")
    assert bare.model.settings() == {"skill_sd": 2}
    assert bare.tree["posterior"]["prevalence"].sel(label="cat").item() == bare.mean("prevalence")[0]
    xr.testing.assert_allclose(whole.predict(whole.data).probabilities, bare.probabilities)


def test_a_fit_saved_in_format_4_still_opens():
    """Nor this one."""
    fit = bc.load(SAVED / "format-4.nc")
    assert (fit.data.random_gold, fit.model.shared_errors) == (tuple(range(10)), True)
    assert fit.probabilities[12, 0] == pytest.approx(0.82953201)
    assert fit.workers()["accuracy_low"][0] == pytest.approx(0.6127063)
    xr.testing.assert_allclose(fit.predict(fit.data).probabilities, fit.probabilities)


def test_an_interrupted_save_leaves_the_old_file(posterior, path, monkeypatch):
    path.write_bytes(old := (SAVED / "format-1.nc").read_bytes())

    def interrupted(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        posterior.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [old]


def test_a_newer_format_says_to_upgrade(posterior, path):
    posterior.save(path)
    with h5py.File(path, "r+") as file:
        file.attrs["bayescrowd"] = json.dumps({"format_version": 5})
    with pytest.raises(bc.DataError, match="upgrade bayescrowd"):
        bc.load(path)
    posterior.save(path)
    path.write_bytes(path.read_bytes().replace(b'"format_version": 4', b'"format_version": 5'))
    with pytest.raises(bc.DataError, match="upgrade bayescrowd"):
        bc.load(path)


def test_damage_to_text_is_noticed_too(posterior, path):
    posterior.save(path)
    path.write_bytes(path.read_bytes().replace(b'"ordered": true', b'"ordered": null'))
    with pytest.raises(bc.DataError, match="has changed since it was saved"):
        bc.load(path)


def test_other_files_are_refused(posterior, path):
    with pytest.raises(bc.DataError, match="no such file"):
        bc.load(path)
    xr.Dataset({"x": ("n", np.ones(3))}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(bc.DataError, match="not a saved bayescrowd fit"):
        bc.load(path)
    path.unlink()
    posterior.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(64) + whole[middle + 64 :], b"task,worker,label"):
        path.write_bytes(damaged)
        with pytest.raises(bc.DataError, match="damaged"):
            bc.load(path)
