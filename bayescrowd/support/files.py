"""Writing a file whole or not at all."""

import errno
import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayescrowd.support import interrupts
from bayescrowd.support.errors import DataError

PathLike = str | os.PathLike[str]

_MACHINE, _DAY = f"{zlib.crc32(platform.node().encode()):08x}", 24 * 3600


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


def write_whole(path: PathLike, *pieces: bytes | memoryview) -> None:
    """Replace a file with these bytes, or leave it as it was."""
    target = check_writable(path)
    scratch = target.with_name(f".bayescrowd-{_MACHINE}-{os.getpid()}-{uuid.uuid4().hex}.tmp")
    _remove_leftovers(target.parent)
    try:
        with interrupts.removing(scratch), scratch.open("xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        scratch.unlink(missing_ok=True)


def cannot_write(path: PathLike, error: OSError) -> DataError:
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return DataError(f"cannot write {path}: {error.strerror or error}. Choose another path.")
    disk = next(folder for folder in as_path(path).resolve().parents if os.path.ismount(folder))
    return DataError(f"cannot write {path}: the disk at {disk} is full. Free some space, or write to another disk.")


@contextmanager
def taking_turns(path: PathLike, on_wait: Callable[[], None]) -> Iterator[None]:
    """Keep other processes that change this file waiting. A killed one's turn passes on."""
    from filelock import SoftFileLock, Timeout

    target = check_writable(path)
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        on_wait()
        lock.acquire()
    except OSError as error:
        raise cannot_write(path, error) from error
    try:
        with interrupts.removing(Path(lock.lock_file)):
            yield
    finally:
        lock.release()


def _remove_leftovers(folder: Path) -> None:
    """Remove the scratch files of killed runs. Another machine's runs cannot be seen, so only age tells of those."""
    for scratch in folder.glob(".bayescrowd-*.tmp"):
        import psutil

        own = re.match(rf"\.bayescrowd-{_MACHINE}-([0-9]+)-", scratch.name)
        with suppress(OSError):
            if (own and not psutil.pid_exists(int(own[1]))) or time.time() - scratch.stat().st_mtime > _DAY:
                scratch.unlink()
