"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayescrowd.support.errors import DataError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """Return a path with a leading ``~`` expanded, unless that names no user and so is part of a file name."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"expected the path of a file, not a {type(path).__name__}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's version raises instead)


def check_writable(path: PathLike) -> Path:
    """Return the file that a path leads to, refusing one that cannot be written."""
    target = as_path(path).resolve()
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not an ordinary file"
        raise DataError(f"cannot write {path}: it is {kind}. Give a file name.")
    if not target.parent.is_dir():
        raise DataError(f"cannot write {path}: its folder does not exist. Create it, or choose another path.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise DataError(f"cannot write {path}: permission denied. Choose another path.")
    return target


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` only if the block finishes."""
    target = check_writable(path)
    scratch = target.with_name(f".bayescrowd-{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror or error}. Choose another path.") from error
    finally:
        scratch.unlink(missing_ok=True)
