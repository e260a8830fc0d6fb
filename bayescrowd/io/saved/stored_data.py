"""Data of any kind as a group of a saved fit, and the header entries that go with it."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescrowd.core import ids
from bayescrowd.io.saved import codec
from bayescrowd.labels.data import Votes
from bayescrowd.numbers.data import Numbers
from bayescrowd.orders.data import Rankings
from bayescrowd.rankings.data import Comparisons
from bayescrowd.tags.data import Tags

_IDS, _WHO = {"tasks": "task", "workers": "worker"}, {"task_codes": "vote", "worker_codes": "vote"}
# For each kind of data: its ids with their names, its arrays with their dimensions, and its flags.
_LAYOUTS: dict[type, tuple[dict[str, str], dict[str, Any], tuple[str, ...]]] = {
    Votes: (
        _IDS | {"classes": "label"},
        _WHO | {"label_codes": "vote", "gold_codes": "task"},
        ("ordered",),
    ),
    Comparisons: (
        {"items": "item", "workers": "worker", "tasks": "task", "covariates": "covariate"},
        dict.fromkeys(("left_codes", "right_codes", "outcome_codes", "worker_codes", "task_codes", "counts"), "vote")
        | {"covariate_values": ("vote", "covariate")},
        ("sided",),
    ),
    Numbers: (_IDS, _WHO | {"values": "vote", "gold_values": "task"}, ("unit",)),
    Tags: (_IDS | {"tags": "tag"}, _WHO | {"ticks": ("vote", "tag"), "gold_codes": ("task", "tag")}, ()),
    Rankings: (
        _IDS | {"items": "item"},
        _WHO | dict.fromkeys(("vote_codes", "item_codes", "level_codes"), "entry"),
        ("top",),
    ),
}
_COUNTS = {"counts": "vote", "task_counts": "task"}  # Of votes, unless all are 1.
_TABLES = {"task_table": "task", "worker_table": "worker"}
_OF_VOTES = ("batch_sizes", "random_gold")


def write(data: Any) -> tuple[xr.Dataset, dict[str, Any]]:
    id_fields, arrays, flags = _LAYOUTS[type(data)]
    group = xr.Dataset({name: (dims, getattr(data, name)) for name, dims in arrays.items()})
    for name in id_fields:
        _write_ids(group, name, getattr(data, name))
    for name in _TABLES if isinstance(data, Votes) else ():
        if (table := getattr(data, name)) is not None:
            _write_table(group, name, table)
    if isinstance(data, Votes) and data.carried is not None:
        _write_json(group, "carried", _cells(data.carried))
    if isinstance(data, Votes):
        group.update({name: (d, x) for name, d in _COUNTS.items() if (x := getattr(data, name)) is not None})
    if isinstance(data, Comparisons):
        group.update({} if data.p_left is None else {"p_left": ("vote", data.p_left)})
        if data.gold_workers:
            _write_json(group, "gold_workers", codec.encode(list(data.gold_workers)))
        if data.text_columns:
            _write_json(group, "text_columns", _cells(pd.DataFrame(data.text_columns)))
    lists = {name: getattr(data, name) for name in _OF_VOTES} if isinstance(data, Votes) else {}
    return group, {flag: getattr(data, flag) for flag in flags} | {"notices": data.reading_notices, **lists}


def read(kind: type, group: xr.Dataset, header: dict[str, Any]) -> Any:
    id_fields, arrays, flags = _LAYOUTS[kind]
    fields: dict[str, Any] = {name: _read_ids(group, name, dim) for name, dim in id_fields.items()}
    fields |= {name: _read_table(group, name) for name in _TABLES if f"{name}_numbers" in group}
    if "carried_json" in group:
        fields["carried"] = pd.DataFrame(_read_json(group, "carried"), fields["tasks"], dtype=ids.TEXT)
    for name in arrays:
        fields[name] = group[name].to_numpy().astype(np.int32 if name.endswith("_codes") else group[name].dtype)
    if kind is Votes:
        fields |= {name: tuple(header[name]) for name in _OF_VOTES}
        fields |= {name: group[name].to_numpy() for name in _COUNTS if name in group}
    if "gold_workers_json" in group:
        fields["gold_workers"] = tuple(codec.decode(_read_json(group, "gold_workers")))
    if "p_left" in group:
        fields["p_left"] = group["p_left"].to_numpy()
    for name, cells in _read_json(group, "text_columns").items() if "text_columns_json" in group else ():
        fields.setdefault("text_columns", {})[name] = ids.as_categorical(pd.Series(cells, dtype=ids.TEXT))
    return kind(**fields, **{flag: header[flag] for flag in flags}, reading_notices=tuple(header["notices"]))


def _write_table(group: xr.Dataset, name: str, table: pd.DataFrame) -> None:
    numbers = table.select_dtypes(float)
    _write_ids(group, f"{name}_ids", table.index)
    _write_json(group, name, {"columns": list(table.columns), "text": _cells(table.drop(columns=numbers.columns))})
    group[f"{name}_numbers"] = (f"{name}_row", f"{name}_column"), numbers.to_numpy(float)


def _read_table(group: xr.Dataset, name: str) -> pd.DataFrame:
    index, stored = _read_ids(group, f"{name}_ids", _TABLES[name]), _read_json(group, name)
    numeric = [column for column in stored["columns"] if column not in stored["text"]]
    parts = (
        pd.DataFrame(group[f"{name}_numbers"].to_numpy(), index, numeric),
        pd.DataFrame(stored["text"], index, dtype=ids.TEXT),
    )
    return pd.concat(parts, axis=1).loc[:, stored["columns"]].set_axis(pd.Index(stored["columns"]), axis=1)


def _cells(text: pd.DataFrame) -> Any:
    return text.astype(object).where(text.notna(), None).to_dict("list")


def _write_ids(group: xr.Dataset, name: str, index: pd.Index) -> None:
    if index.dtype.kind in "iufb":
        group[name] = (f"{name}_position", index.to_numpy())
    else:
        _write_json(group, name, codec.encode(list(index)))


def _read_ids(group: xr.Dataset, name: str, dim: str) -> pd.Index:
    if name in group:
        return pd.Index(group[name].to_numpy(), name=dim)
    return ids.as_index(codec.decode(_read_json(group, name))).rename(dim)


def _write_json(group: xr.Dataset, name: str, value: Any) -> None:
    group[f"{name}_json"] = (f"{name}_byte", np.frombuffer(json.dumps(value).encode(), np.uint8))


def _read_json(group: xr.Dataset, name: str) -> Any:
    return json.loads(group[f"{name}_json"].to_numpy().tobytes())
