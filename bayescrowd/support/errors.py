"""What the package raises and warns with, and the checks and wording its messages share."""

import inspect
import numbers
import warnings
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

import numpy as np

_PACKAGE = Path(__file__).parents[1]


class DataError(ValueError):
    """The input cannot be used as given. The message names the cause and the remedy."""


class NoModeError(DataError):
    """A model has a posterior, but no point estimate."""


class DataWarning(UserWarning):
    """Part of the input was set aside, or may not mean what was intended."""


class ConvergenceWarning(UserWarning):
    """A fit is doubtful. It is still returned, with ``converged`` false."""


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the first caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def note(notices: list[str], notice: str) -> None:
    """Record what was set aside or may be misread, and warn of it."""
    notices.append(notice)
    warn(notice, DataWarning)


def show(value: object) -> str:
    """Return a value as a message quotes it: without NumPy's wrapper, and cut short if long."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listing(values: Collection[object], most: int = 8) -> str:
    """Return the first few values for a message, and how many more there are."""
    shown = ", ".join(show(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def plural(n: int | np.integer, noun: str) -> str:
    """Return a count with its noun, such as ``1 vote`` or ``2,000 classes``."""
    ending = "" if n == 1 else "es" if noun.endswith("s") else "s"
    return f"{n:,} {noun}{ending}"


def check_choice(name: str, value: object, choices: Iterable[str | None]) -> None:
    """Refuse an option that is not one of its choices."""
    allowed = list(choices)
    if not isinstance(value, str | None) or value not in allowed:
        raise DataError(f"{name} cannot be {show(value)}; choose one of {listing(allowed, most=30)}.")


def check_flag(name: str, value: object) -> None:
    """Refuse an option that is neither True nor False."""
    if not isinstance(value, bool | np.bool):
        raise DataError(f"{name} must be True or False, not {show(value)}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse an option that is not a whole number of at least ``least``."""
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {show(value)}.")


def check_amount(name: str, value: object) -> None:
    """Refuse an option that is not a finite number of at least zero."""
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise DataError(f"{name} must be a finite number of at least 0, not {show(value)}.")


def check_positive(name: str, value: object) -> None:
    """Refuse an option that is not a finite number above zero."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
        raise DataError(f"{name} must be a finite number above 0, not {show(value)}.")


def check_share(name: str, value: object) -> None:
    """Refuse an option that is not strictly between zero and one."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise DataError(f"{name} must be one number above 0 and below 1, such as 0.9, not {show(value)}.")
