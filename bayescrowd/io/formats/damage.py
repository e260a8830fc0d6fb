"""Saying why a library could not read a file. Only a damaged file is called damaged."""

import errno
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata

from bayescrowd.support.errors import DataError

_BAD_OFFSETS = (errno.EINVAL, errno.EOVERFLOW)


@contextmanager
def explaining(source: str, otherwise: str, libraries: Collection[str] = ()) -> Iterator[None]:
    """Turn a reader's error into its cause. ``otherwise`` is said of the file when nothing else is to blame."""
    try:
        yield
    except (DataError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Readers report damage through many types, a Rust panic among them.
        detail = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        if unmet := _unmet(libraries):
            message = f"reading {source} needs {unmet}; upgrade it with pip or conda."
        elif isinstance(error, ImportError):
            message = f"reading {source} needs a library that cannot be imported ({detail}); install it again."
        elif isinstance(error, OSError) and error.errno and error.errno not in _BAD_OFFSETS:
            message = f"cannot read {source}: {os.strerror(error.errno)}. Remove that cause, and try again."
        elif isinstance(error, NotImplementedError):
            message = f"{source} uses a feature that cannot be read here ({detail}); save it in another way."
        elif "password" in detail.lower():
            message = f"{source} is protected by a password; save it again without one."
        else:
            message = f"{source} {otherwise} ({detail})"
        raise DataError(message) from error


def _unmet(libraries: Collection[str]) -> str:
    """Return the first of these libraries that is missing, or older than this package asks for."""
    from packaging.requirements import Requirement

    with suppress(metadata.PackageNotFoundError):  # A source tree that was never installed asks for nothing.
        for needed in map(Requirement, metadata.requires("bayescrowd") or ()):
            if needed.name in libraries:
                found = next((library.version for library in metadata.distributions(name=needed.name)), None)
                if found is None or not needed.specifier.contains(found, prereleases=True):
                    return f"{needed}, and {found or 'none'} is installed"
    return ""
