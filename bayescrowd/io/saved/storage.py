"""Saved fits: netCDF with a JSON header and no pickle. docs/saved-fits.md describes the format."""

import json
import mmap
import re
from collections.abc import Hashable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayescrowd.catalog import model_classes
from bayescrowd.core import ids
from bayescrowd.core.fit import Fit
from bayescrowd.core.tree import coordinate, dimensions
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.io.saved import codec, seal, stored_data
from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import Component, LabelFit
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError
from bayescrowd.support.files import PathLike, as_path, atomic_write
from bayescrowd.support.version import __version__

FORMAT_VERSION = 2

_HEADER = "bayescrowd"
_VOTES, _FIT, _COMPONENT = "bayescrowd_votes", "bayescrowd_fit", "bayescrowd_component_"
_KINDS = {"labels": Votes, "ranking": Comparisons}


def save(fit: Fit, path: PathLike) -> None:
    """Write a fit whole, or leave what was at ``path`` untouched."""
    group, of_data = stored_data.write(fit.data)
    groups = {_VOTES: group}
    header = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "kind": next(name for name, kind in _KINDS.items() if isinstance(fit.data, kind)),
        "votes": of_data,
        "fit": _add_fit(fit, "", groups),
    }
    groups["/"] = xr.Dataset(attrs={_HEADER: json.dumps(header)})
    checksums = {f"/{name}": _checksums(group) for name, group in groups.items() if group}
    with atomic_write(path) as scratch:
        xr.DataTree.from_dict(groups).to_netcdf(scratch, engine="h5netcdf", encoding=checksums)
        seal.add(scratch)


def load(path: PathLike) -> LabelFit | RankFit:
    """Return the fit that ``fit.save`` wrote, with its data and its model. No code is run from the file."""
    file = as_path(path)
    if not file.is_file():
        raise DataError(f"cannot read {path}: there is no such file. Check the path.")
    try:
        header = _read_header(file)
        tree = xr.load_datatree(file, engine="h5netcdf", phony_dims="access")
        if header["format_version"] == 1:
            _upgrade_format_1(header)
        data = stored_data.read(_KINDS[header["kind"]], tree[_VOTES].to_dataset(), header["votes"])
        return _read_fit(tree, header["fit"], data)
    except (DataError, MemoryError):
        raise
    except Exception as error:  # HDF5 reports damage through half a dozen unrelated types.
        raise DataError(
            f"{path} is damaged or is not a saved bayescrowd fit ({type(error).__name__}: {error}); "
            "restore it from a copy, or fit again and keep the fit with save (--save)."
        ) from error


def _read_header(file: Path) -> dict[str, Any]:
    import h5py

    if seal.is_broken(file):
        # A later format may be sealed in another way.
        with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
            versions = re.findall(rb'\{"format_version": ([0-9]{1,4})[,}]', content)
        _refuse_newer(file, max(map(int, versions), default=0))
        raise OSError("it has changed since it was saved")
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


def _upgrade_format_1(header: dict[str, Any]) -> None:
    """Add what format 2 added. Of the model that was asked for, format 1 shows only whether it was `Auto`."""
    if header["kind"] == "labels":
        header["votes"]["batch_sizes"] = []
        if "correlation" in codec.decode(header["fit"]["calibration"]):
            header["fit"]["requested"] = {"model": "Auto", "settings": {}}


def _checksums(group: xr.Dataset) -> dict[Hashable, dict[str, bool]]:
    """Return the encoding under which HDF5 notices damage to a group's numbers."""
    return {
        name: {"fletcher32": True}
        for name, variable in group.variables.items()
        if variable.dtype.kind in "iufb" and variable.ndim and variable.size
    }


def _add_fit(fit: Fit, prefix: str, groups: dict[str, xr.Dataset]) -> dict[str, Any]:
    """Add a fit's groups under a prefix, and return its part of the header."""
    own = {name: group.to_dataset() for name, group in fit.tree.children.items()}
    header: dict[str, Any] = {
        **_model_header(fit.model),
        "method": fit.method,
        "log_density": fit.log_density,
        "diagnostics": asdict(fit.diagnostics),
        "notices": fit.notices,
    }
    if isinstance(fit, LabelFit):
        own[_FIT] = fit.probabilities.to_dataset(name="probabilities")
        header["calibration"] = codec.encode(fit.calibration)
        header["predicted"] = fit._predicted
        if fit._requested is not None:
            header["requested"] = _model_header(fit._requested)
        header["components"] = [
            {"name": name, "weight": part.weight, **_add_fit(part.fit, f"{prefix}{_COMPONENT}{n}/", groups)}
            for n, (name, part) in enumerate(fit.components.items())
        ]
    spelled = {dim: ids.as_coordinate(index) for dim, index in dimensions(fit.data).items()}
    groups |= {prefix + name: _with_ids(group, spelled) for name, group in own.items()}
    return header


def _model_header(model: object) -> dict[str, Any]:
    model_class = next(base for base in type(model).__mro__ if base in model_classes().values())
    settings = {field.name: codec.encode(getattr(model, field.name)) for field in fields(model_class)}
    return {"model": model_class.__name__, "settings": settings}


def _read_model(header: dict[str, Any]) -> Any:
    if header["model"] not in model_classes():
        raise DataError(f"the fit is of the model {header['model']}, which this version lacks; upgrade bayescrowd.")
    return model_classes()[header["model"]](**{name: codec.decode(value) for name, value in header["settings"].items()})


def _read_fit(node: xr.DataTree, header: dict[str, Any], data: stored_data.Data) -> Any:
    exact = {dim: coordinate(index) for dim, index in dimensions(data).items()}
    groups = {
        name: _with_ids(group.to_dataset(), exact).drop_encoding()
        for name, group in node.children.items()
        if name != _VOTES and not name.startswith(_COMPONENT)
    }
    shared: dict[str, Any] = {
        "model": _read_model(header),
        "data": data,
        "method": header["method"],
        "tree": xr.DataTree.from_dict({name: group for name, group in groups.items() if name != _FIT}),
        "log_density": header["log_density"],
        "diagnostics": Diagnostics(**{name: codec.decode(value) for name, value in header["diagnostics"].items()}),
        "notices": tuple(header["notices"]),
    }
    if isinstance(data, Comparisons):
        return RankFit(**shared)
    return LabelFit(
        **shared,
        probabilities=groups[_FIT]["probabilities"],
        calibration=codec.decode(header["calibration"]),
        _requested=_read_model(header["requested"]) if "requested" in header else None,
        _predicted=header.get("predicted", False),
        components={
            part["name"]: Component(part["weight"], _read_fit(node.children[f"{_COMPONENT}{n}"], part, data))
            for n, part in enumerate(header["components"])
        },
    )


def _with_ids(group: xr.Dataset, coords: dict[str, np.ndarray]) -> xr.Dataset:
    return group.assign_coords({dim: values for dim, values in coords.items() if dim in group.dims})
