"""Refusing work that cannot fit in memory, before any of it is allocated."""

import os
from contextlib import suppress
from pathlib import Path

from bayescrowd.support.errors import DataError

_OVERRIDE = "BAYESCROWD_MEMORY_GB"
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 1e8


def limit() -> float:
    """Return the bytes that this process may use: the machine's, or a container's or user's limit if less."""
    if stated := os.environ.get(_OVERRIDE):
        try:
            return float(stated) * 1e9
        except ValueError:
            raise DataError(f"{_OVERRIDE} must be a number of gigabytes, not {stated!r}.") from None
    import psutil

    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(size for size in limits if size > 0)


def require(n_bytes: float, work: str, remedy: str) -> None:
    """Refuse ``work`` that is estimated to need more memory than there is."""
    if (n_bytes > _ALWAYS_FITS or _OVERRIDE in os.environ) and n_bytes > (most := limit()):
        raise DataError(
            f"{work} needs about {_spelled(n_bytes)} of memory, and there are {_spelled(most)}. {remedy} "
            f"To try anyway, set {_OVERRIDE} to more."
        )


def _spelled(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"
