"""Checking settings, some of which are one number for everyone, or one for each worker or class."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.support.arrays import Floats, normalise
from bayescrowd.support.errors import DataError, check_amount, listing, show

ByWorker = float | pd.Series | Mapping[Any, float]
Prevalence = Any  # None, "uniform", "majority", a vector in the order of the classes, or a Series or dict by label.


def checked_by_worker(name: str, setting: ByWorker, check: Callable[[str, object], None]) -> float | dict[Any, float]:
    """Return a number, or a plain copy of the numbers by worker, once each has passed ``check``."""
    if isinstance(setting, numbers.Real):
        check(name, setting)
        return float(setting)
    if not isinstance(setting, pd.Series | Mapping):
        raise DataError(f"{name} must be a number, or a Series or dict by worker, not {show(setting)}.")
    return _checked_mapping(name, setting, check)


def for_workers(name: str, setting: ByWorker | None, workers: pd.Index, default: float) -> Floats:
    """Return a setting's value for each worker. Workers whom it does not mention get the default."""
    if not isinstance(setting, Mapping):
        return np.full(len(workers), default if setting is None else setting)
    positions = ids.locate(ids.as_index(setting), workers)
    if setting and (positions < 0).all():
        raise DataError(
            f"{name} is given for {listing(setting, 3)}, but the workers are {listing(workers, 3)}; "
            "index it by the votes' worker ids."
        )
    values = np.full(len(workers), default)
    values[positions[positions >= 0]] = np.array(list(setting.values()))[positions >= 0]
    return values


def checked_prevalence(prevalence: Prevalence) -> Prevalence:
    """Return a class prior in plain types, refusing one that is not a set of positive shares."""
    if prevalence is None or (isinstance(prevalence, str) and prevalence in ("uniform", "majority")):
        return prevalence
    plain: Any
    if isinstance(prevalence, pd.Series | Mapping):
        plain = _checked_mapping("prevalence", prevalence, check_amount)
        shares = list(plain.values())
    elif np.ndim(prevalence) == 1:
        by_position = _checked_mapping("prevalence", dict(enumerate(np.asarray(prevalence))), check_amount)
        shares = list(by_position.values())
        plain = tuple(shares)
    else:
        raise DataError(
            f"prevalence must be None, 'uniform', 'majority' or a share for each class, not {show(prevalence)}."
        )
    if abs(sum(shares) - 1) > 0.02 or min(shares) <= 0:
        raise DataError(f"prevalence must be positive shares that sum to 1, not {listing(shares)}.")
    return plain


def for_classes(prevalence: Prevalence, classes: pd.Index) -> Floats | None:
    """Return a fixed class prior in the order of the classes, or None if it is to be learned."""
    if prevalence is None:
        return None
    if prevalence == "uniform":
        return np.full(len(classes), 1 / len(classes))
    by_label = isinstance(prevalence, Mapping)
    shares = np.array(list(prevalence.values() if by_label else prevalence))
    positions = ids.locate(classes, ids.as_index(prevalence)) if by_label else np.arange(len(classes))
    if len(shares) != len(classes) or (positions < 0).any():
        raise DataError(
            f"prevalence has shares for {listing(prevalence) if by_label else f'{len(shares)} classes'}, but the "
            f"classes are {listing(classes)}; give one share for each."
        )
    return normalise(shares[positions])


def _checked_mapping(
    name: str, setting: pd.Series | Mapping[Any, Any], check: Callable[[str, object], None]
) -> dict[Any, float]:
    values: dict[Any, float] = {}
    for key, value in setting.items():
        check(f"{name} for {show(key)}", value)
        if values.setdefault(key, float(value)) != value:
            raise DataError(f"{name} has two values for {show(key)}; keep one.")
    return values
