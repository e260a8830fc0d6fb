"""Saved fits: netCDF with a JSON header and no pickle. docs/files/saved-fits.md describes the format."""

import io
import json
import mmap
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.catalog import KINDS
from bayescrowd.core import ids, settings
from bayescrowd.core.fit import Fit
from bayescrowd.core.model import Model
from bayescrowd.core.tree import coordinate, for_arviz
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.io.formats.damage import explaining
from bayescrowd.io.saved import codec, stored_data, stored_model
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.models.dawid_skene import DawidSkene
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError
from bayescrowd.support.files import PathLike, as_path, check_writable, write_whole
from bayescrowd.support.version import __version__
from bayescrowd.tags.fit import TagFit

FORMAT_VERSION = 4

_HEADER = "bayescrowd"
_VOTES, _GOLD, _FIT = "bayescrowd_votes", "bayescrowd_gold", "bayescrowd_fit"
_PLAIN = ("method", "log_density", "predicted")  # The fields that JSON holds as they are.
_BASES: dict[str, Any] = {base.KIND.name: base for base in KINDS}
_MARK = b"\nbayescrowd crc32 "
_LENGTH = len(_MARK) + 8
_LIBRARIES = ("xarray", "h5netcdf", "h5py", "pandas", "numpy")
_DAMAGED = "is damaged or is not a saved bayescrowd fit; restore it from a copy, or fit again with save (--save)."
_UNEXPECTED = "is intact, but this installation cannot open it; upgrade bayescrowd, xarray and h5netcdf."


def check_fit_path(path: PathLike) -> None:
    """Refuse to replace anything but a fit, as when a pattern such as ``*.csv`` takes the place of a forgotten name."""
    target = check_writable(path)
    if target.exists() and target.stat().st_size and not _versions_in(target):
        raise DataError(
            f"cannot save the fit as {path}: that file exists and is not a saved fit. Give the fit a name of its own, "
            "such as fit.nc, or delete the file first."
        )


def save(fit: Fit, path: PathLike, columns: Sequence[str] = ()) -> None:
    """Write a fit whole, or leave what was at ``path`` untouched."""
    check_fit_path(path)
    groups = {name: group.to_dataset() for name, group in fit.tree.children.items()}
    of_fit = stored_model.write(fit.model) | {"requested": fit.requested and stored_model.write(fit.requested)}
    of_fit |= {name: getattr(fit, name) for name in (*_PLAIN, "notices")} | {"diagnostics": asdict(fit.diagnostics)}
    if isinstance(fit, LabelFit | TagFit):
        groups[_FIT] = fit.probabilities.to_dataset(name="probabilities")
    groups = {name: _spelled(group) for name, group in groups.items()}
    groups[_VOTES], of_data = stored_data.write(data := fit.data_to_save(columns))
    if isinstance(data, Comparisons) and data.gold is not None:
        groups[_GOLD], of_data["gold"] = stored_data.write(data.gold)
    header: dict[str, Any] = {"format_version": FORMAT_VERSION, "package_version": __version__}
    header |= {"kind": fit.model.KIND.name, "votes": of_data, "fit": of_fit}
    groups["/"] = xr.Dataset(attrs={_HEADER: json.dumps(header)})
    file: Any = io.BytesIO()  # HDF5 crashes the process if a disk fills up under it.
    xr.DataTree.from_dict(groups).to_netcdf(file, engine="h5netcdf")
    write_whole(path, content := file.getbuffer(), _seal(content))


def load(path: PathLike, *, model: Model[Any, Any] | None = None) -> Any:
    """Return the fit that ``fit.save`` wrote, with its data and its model. No code is run from the file.

    Parameters
    ----------
    path
        The file to open.
    model
        The model that was fitted, if it is your own or has a replaced prior. Without it, the fit has its tables and
        draws, but cannot predict or update. It is refused unless it gives the stored log density.

    Returns
    -------
    Fit
        A fit of the same class as the one that was saved.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import bayescrowd as bc
    >>> fit = bc.OneCoin().fit(bc.OneCoin(prior_accuracy=0.8).simulate(n_tasks=50, n_workers=8).data)
    >>> with TemporaryDirectory() as folder:
    ...     fit.save(Path(folder, "fit.nc"))
    ...     again = bc.load(Path(folder, "fit.nc"))
    >>> again.labels.equals(fit.labels)
    True
    """
    file = as_path(path)
    with explaining(str(path), _DAMAGED):
        if not file.is_file():
            raise DataError(f"cannot read {path}: there is no such file. Check the path.")
        is_whole = _is_sealed(file)
    with explaining(str(path), _UNEXPECTED if is_whole else _DAMAGED, _LIBRARIES):
        header = _read_header(file)
        tree = xr.load_datatree(file, engine="h5netcdf", phony_dims="access")
        _upgrade(header)
        fit = _read_fit(tree, header)
        if header["format_version"] < 4 and isinstance(fit.model, DawidSkene):
            fit = _with_stated_strength(fit)
    return fit if model is None else stored_model.with_model(fit, model)


def _read_header(file: Path) -> dict[str, Any]:
    import h5py

    with h5py.File(file) as root:
        if _HEADER not in root.attrs:
            raise DataError(f"{file} is not a saved bayescrowd fit; load opens only what fit.save wrote.")
        header = json.loads(root.attrs[_HEADER])
    _refuse_newer(file, header["format_version"])
    return header


def _refuse_newer(file: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise DataError(
            f"{file} has format version {version}, and this bayescrowd reads up to version {FORMAT_VERSION}; "
            "upgrade bayescrowd."
        )


def _upgrade(header: dict[str, Any]) -> None:
    """Add what later formats added."""
    fit = header["fit"]
    if header["format_version"] < 2 and header["kind"] == "labels":
        header["votes"]["batch_sizes"] = []
        if "correlation" in codec.decode(fit["calibration"]):  # All that it shows of the model that was asked for.
            fit["requested"] = {"model": "Auto", "settings": {}}
    if header["format_version"] < 3:  # The graph behind a user's own draws was not recorded.
        fit["requested"] = None if fit["method"] == "trace" else fit.get("requested", fit)
        fit.setdefault("predicted", False)
    if header["format_version"] < 4:
        header["votes"]["random_gold"] = []


def _with_stated_strength(fit: LabelFit) -> LabelFit:
    """Return a fit with the Dirichlet prior that Dawid-Skene gave, before format 4, to workers without a strength."""
    stated, workers, default = fit.model.prior_strength, fit.data.workers, max(2.0, fit.data.n_classes / 2)
    if isinstance(stated, dict):
        stated = dict(zip(workers, settings.for_workers("prior_strength", stated, workers, default), strict=True))
    return replace(fit, model=replace(fit.model, prior_strength=default if stated is None else stated))


def _read_fit(tree: xr.DataTree, header: dict[str, Any]) -> Any:
    base, of_fit = _BASES[header["kind"]], header["fit"]
    data = stored_data.read(base.KIND.data, tree[_VOTES].to_dataset(), header["votes"])
    if _GOLD in tree.children:
        data = replace(data, gold=stored_data.read(Comparisons, tree[_GOLD].to_dataset(), header["votes"]["gold"]))
    known = data.coords | {"threshold": data.coords.get("label", pd.Index([]))[1:]}
    groups = {name: _exact(x.to_dataset(), known) for name, x in tree.children.items() if name not in (_VOTES, _GOLD)}
    own = {}
    if _FIT in groups:
        own = {"probabilities": groups.pop(_FIT)["probabilities"]}
    return base.KIND.fit(
        model=stored_model.read(of_fit, base),
        requested=of_fit["requested"] and stored_model.read(of_fit["requested"], base),
        data=data,
        tree=xr.DataTree.from_dict({name: for_arviz(group) for name, group in groups.items()}),
        diagnostics=Diagnostics(**{name: codec.decode(value) for name, value in of_fit["diagnostics"].items()}),
        notices=tuple(of_fit["notices"]),
        **{name: of_fit[name] for name in _PLAIN},
        **own,
    )


def _spelled(group: xr.Dataset) -> xr.Dataset:
    """Return a group whose ids are all numbers or text."""
    return group.assign_coords({name: (c.dims, ids.as_coordinate(c.to_index())) for name, c in group.coords.items()})


def _exact(group: xr.Dataset, known: dict[str, pd.Index]) -> xr.Dataset:
    """Return a group with the data's own ids in place of their spellings."""
    present = known.keys() & group.coords.keys()
    same = [name for name in present if np.array_equal(group[name], ids.as_coordinate(known[name]))]
    return group.assign_coords({name: (group[name].dims, coordinate(known[name])) for name in same}).drop_encoding()


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def _versions_in(path: Path) -> list[int]:
    """Return the formats that the headers in a file state, whether or not it is whole."""
    with _mapped(path) as content:
        found = re.findall(rb'\{"format_version": ([0-9]{1,4})[,}]', content) if content[:4] == b"\x89HDF" else []
    return list(map(int, found))


def _seal(content: memoryview) -> bytes:
    """Return a checksum. HDF5 checks neither its strings nor all its structure, and may loop for ever on damage."""
    return _MARK + b"%08x" % zlib.crc32(content)


def _is_sealed(path: Path) -> bool:
    """Return whether a file has a seal, and refuse a broken one. Format 1 has none, and HDF5 tools remove it."""
    with _mapped(path) as content, memoryview(content) as view:
        is_sealed = content[-_LENGTH:].startswith(_MARK)
        if is_sealed and content[-_LENGTH:] != _seal(view[:-_LENGTH]):
            _refuse_newer(path, max(_versions_in(path), default=0))  # A later format may be sealed in another way.
            raise OSError("it has changed since it was saved")
    return is_sealed
