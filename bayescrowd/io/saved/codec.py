"""Ids and settings as JSON that reads back to equal values."""

import datetime
import decimal
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.support.errors import DataWarning, warn

# Types that JSON lacks and that their own text restores. A subclass comes before its base.
_TEXT_TYPES: dict[str, tuple[type, Callable[[str], Any]]] = {
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "uuid": (uuid.UUID, uuid.UUID),
}


def encode(value: Any) -> Any:
    """Return a value in JSON's types. Lists stand for tuples, and every object is a tagged value."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {"mapping": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, datetime.datetime) and any(getattr(value.tzinfo, x, None) for x in ("key", "zone")):
        return {"zoned": [str(value), str(value.tzinfo)]}
    for tag, (kind, _) in _TEXT_TYPES.items():
        if isinstance(value, kind):
            return {tag: str(value)}
    warn(f"Ids of type {type(value).__name__} are saved as text, and will load as text.", DataWarning)
    return str(value)


def decode(value: Any) -> Any:
    """Return the value that `encode` was given."""
    if isinstance(value, list):
        return tuple(decode(item) for item in value)
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "zoned":
        return pd.Timestamp(content[0]).tz_convert(content[1])
    return dict(decode(content)) if tag == "mapping" else _TEXT_TYPES[tag][1](content)
