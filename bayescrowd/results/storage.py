"""Saved fits: netCDF with a JSON header and no pickle. docs/saved-fits.md describes the format."""

import json
from collections.abc import Hashable
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.data import ids
from bayescrowd.data.votes import Votes
from bayescrowd.errors import DataError
from bayescrowd.files import PathLike, as_path, atomic_write
from bayescrowd.inference.diagnostics import Diagnostics
from bayescrowd.models import model_classes
from bayescrowd.results import codec
from bayescrowd.results.label_fit import Component, LabelFit
from bayescrowd.results.tree import coordinate, dimensions
from bayescrowd.version import __version__

FORMAT_VERSION = 1

_HEADER = "bayescrowd"
_VOTES, _FIT, _COMPONENT = "bayescrowd_votes", "bayescrowd_fit", "bayescrowd_component_"
_ID_FIELDS = ("tasks", "workers", "classes")
_CODE_DIMS = {"task_codes": "vote", "worker_codes": "vote", "label_codes": "vote", "gold_codes": "task"}


def save(fit: LabelFit, path: PathLike) -> None:
    """Write a fit whole, or leave what was at ``path`` untouched."""
    groups: dict[str, xr.Dataset] = {_VOTES: _votes_group(fit.data)}
    header = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "kind": "labels",
        "votes": {"ordered": fit.data.ordered, "notices": fit.data.reading_notices},
        "fit": _add_fit(fit, "", groups),
    }
    groups["/"] = xr.Dataset(attrs={_HEADER: json.dumps(header)})
    checksums = {f"/{name}": _checksums(group) for name, group in groups.items() if group}
    with atomic_write(path) as scratch:
        xr.DataTree.from_dict(groups).to_netcdf(scratch, engine="h5netcdf", encoding=checksums)


def load(path: PathLike) -> LabelFit:
    """Return the fit that `LabelFit.save` wrote, with its votes, gold and model. No code is run from the file."""
    file = as_path(path)
    if not file.is_file():
        raise DataError(f"cannot read {path}: there is no such file. Check the path.")
    try:
        tree = xr.load_datatree(file, engine="h5netcdf", phony_dims="access")
        if _HEADER not in tree.attrs:
            raise DataError(f"{path} is not a saved bayescrowd fit; load opens only what fit.save wrote.")
        header = json.loads(tree.attrs[_HEADER])
        if header["format_version"] > FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {header['format_version']}, and this bayescrowd reads up to "
                f"version {FORMAT_VERSION}; upgrade bayescrowd."
            )
        return _read_fit(tree, header["fit"], _read_votes(tree[_VOTES].to_dataset(), header["votes"]))
    except (DataError, MemoryError):
        raise
    except Exception as error:  # HDF5 reports damage through half a dozen unrelated types.
        raise DataError(
            f"{path} is damaged or is not a saved bayescrowd fit ({type(error).__name__}: {error}); "
            "restore it from a copy, or fit again."
        ) from error


def _checksums(group: xr.Dataset) -> dict[Hashable, dict[str, bool]]:
    """Return the encoding under which HDF5 notices damage to a group's numbers."""
    return {
        name: {"fletcher32": True}
        for name, variable in group.variables.items()
        if variable.dtype.kind in "iufb" and variable.ndim and variable.size
    }


def _votes_group(votes: Votes) -> xr.Dataset:
    group = xr.Dataset({name: (dim, getattr(votes, name)) for name, dim in _CODE_DIMS.items()})
    for name in _ID_FIELDS:
        index = getattr(votes, name)
        if index.dtype.kind in "iufb":
            group[name] = (f"{name}_position", index.to_numpy())
        else:
            text = json.dumps(codec.encode(list(index)))
            group[f"{name}_json"] = (f"{name}_byte", np.frombuffer(text.encode(), np.uint8))
    return group


def _read_votes(group: xr.Dataset, header: dict[str, Any]) -> Votes:
    def read_ids(name: str, dim: str) -> pd.Index:
        if name in group:
            return pd.Index(group[name].to_numpy(), name=dim)
        return ids.as_index(codec.decode(json.loads(group[f"{name}_json"].to_numpy().tobytes()))).rename(dim)

    return Votes(
        tasks=read_ids("tasks", "task"),
        workers=read_ids("workers", "worker"),
        classes=read_ids("classes", "label"),
        ordered=header["ordered"],
        reading_notices=tuple(header["notices"]),
        **{name: group[name].to_numpy().astype(np.int32) for name in _CODE_DIMS},
    )


def _add_fit(fit: LabelFit, prefix: str, groups: dict[str, xr.Dataset]) -> dict[str, Any]:
    """Add a fit's groups under a prefix, and return its part of the header."""
    model_class = next(base for base in type(fit.model).__mro__ if base in model_classes().values())
    spelled = {dim: ids.as_coordinate(index) for dim, index in dimensions(fit.data).items()}
    own = {name: group.to_dataset() for name, group in fit.tree.children.items()}
    own[_FIT] = fit.probabilities.to_dataset(name="probabilities")
    groups |= {prefix + name: _with_ids(group, spelled) for name, group in own.items()}
    return {
        "model": model_class.__name__,
        "settings": {field.name: codec.encode(getattr(fit.model, field.name)) for field in fields(model_class)},
        "method": fit.method,
        "log_density": fit.log_density,
        "diagnostics": asdict(fit.diagnostics),
        "notices": fit.notices,
        "calibration": codec.encode(fit.calibration),
        "components": [
            {"name": name, "weight": part.weight, **_add_fit(part.fit, f"{prefix}{_COMPONENT}{n}/", groups)}
            for n, (name, part) in enumerate(fit.components.items())
        ],
    }


def _read_fit(node: xr.DataTree, header: dict[str, Any], votes: Votes) -> LabelFit:
    if header["model"] not in model_classes():
        raise DataError(f"the fit is of the model {header['model']}, which this version lacks; upgrade bayescrowd.")
    exact = {dim: coordinate(index) for dim, index in dimensions(votes).items()}
    groups = {
        name: _with_ids(group.to_dataset(), exact).drop_encoding()
        for name, group in node.children.items()
        if name != _VOTES and not name.startswith(_COMPONENT)
    }
    settings = {name: codec.decode(value) for name, value in header["settings"].items()}
    return LabelFit(
        model=model_classes()[header["model"]](**settings),
        data=votes,
        method=header["method"],
        probabilities=groups.pop(_FIT)["probabilities"],
        tree=xr.DataTree.from_dict(groups),
        log_density=header["log_density"],
        diagnostics=Diagnostics(**{name: codec.decode(value) for name, value in header["diagnostics"].items()}),
        notices=tuple(header["notices"]),
        calibration=codec.decode(header["calibration"]),
        components={
            part["name"]: Component(part["weight"], _read_fit(node.children[f"{_COMPONENT}{n}"], part, votes))
            for n, part in enumerate(header["components"])
        },
    )


def _with_ids(group: xr.Dataset, coords: dict[str, np.ndarray]) -> xr.Dataset:
    return group.assign_coords({dim: values for dim, values in coords.items() if dim in group.dims})
