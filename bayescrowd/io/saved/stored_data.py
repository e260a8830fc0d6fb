"""Votes and comparisons as a group of a saved fit, and the header entries that go with it."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.io.saved import codec
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons

Data = Votes | Comparisons

# For each kind of data: its ids with their names, its arrays with their dimensions, and its flag.
_LAYOUTS: dict[type, tuple[dict[str, str], dict[str, Any], str]] = {
    Votes: (
        {"tasks": "task", "workers": "worker", "classes": "label"},
        {"task_codes": "vote", "worker_codes": "vote", "label_codes": "vote", "gold_codes": "task"},
        "ordered",
    ),
    Comparisons: (
        {"items": "item", "workers": "worker", "tasks": "task", "covariates": "covariate"},
        dict.fromkeys(("left_codes", "right_codes", "outcome_codes", "worker_codes", "task_codes", "counts"), "vote")
        | {"covariate_values": ("vote", "covariate")},
        "sided",
    ),
}
_COUNTS = {"counts": "vote", "task_counts": "task"}  # Of votes, unless all are 1.
_OF_VOTES = ("batch_sizes", "random_gold")


def write(data: Data) -> tuple[xr.Dataset, dict[str, Any]]:
    id_fields, arrays, flag = _LAYOUTS[type(data)]
    group = xr.Dataset({name: (dims, getattr(data, name)) for name, dims in arrays.items()})
    for name in id_fields:
        index = getattr(data, name)
        if index.dtype.kind in "iufb":
            group[name] = (f"{name}_position", index.to_numpy())
        else:
            text = json.dumps(codec.encode(list(index)))
            group[f"{name}_json"] = (f"{name}_byte", np.frombuffer(text.encode(), np.uint8))
    if isinstance(data, Votes) and data.carried is not None:
        cells = data.carried.astype(object).where(data.carried.notna(), None).to_dict("list")
        group["carried_json"] = ("carried_byte", np.frombuffer(json.dumps(cells).encode(), np.uint8))
    if isinstance(data, Votes):
        group.update({name: (d, x) for name, d in _COUNTS.items() if (x := getattr(data, name)) is not None})
    lists = {name: getattr(data, name) for name in _OF_VOTES} if isinstance(data, Votes) else {}
    return group, {flag: getattr(data, flag), "notices": data.reading_notices, **lists}


def read(kind: type, group: xr.Dataset, header: dict[str, Any]) -> Any:
    def read_ids(name: str, dim: str) -> pd.Index:
        if name in group:
            return pd.Index(group[name].to_numpy(), name=dim)
        return ids.as_index(codec.decode(json.loads(group[f"{name}_json"].to_numpy().tobytes()))).rename(dim)

    id_fields, arrays, flag = _LAYOUTS[kind]
    fields: dict[str, Any] = {name: read_ids(name, dim) for name, dim in id_fields.items()}
    if "carried_json" in group:
        cells = json.loads(group["carried_json"].to_numpy().tobytes())
        fields["carried"] = pd.DataFrame(cells, fields["tasks"], dtype=ids.TEXT)
    for name in arrays:
        fields[name] = group[name].to_numpy().astype(np.int32 if name.endswith("_codes") else group[name].dtype)
    if kind is Votes:
        fields |= {name: tuple(header[name]) for name in _OF_VOTES}
        fields |= {name: group[name].to_numpy() for name in _COUNTS if name in group}
    return kind(**fields, **{flag: header[flag]}, reading_notices=tuple(header["notices"]))
