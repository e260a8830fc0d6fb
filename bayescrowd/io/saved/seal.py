"""A checksum of a whole saved fit, after its last byte.

HDF5 checks neither its strings nor all of its own structure, and may loop for ever on damage there.
"""

import zlib
from pathlib import Path

_MARK = b"\nbayescrowd crc32 "
_LENGTH = len(_MARK) + 8
_PIECE = 2**24


def add(path: Path) -> None:
    seal = _seal(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(seal)


def is_broken(path: Path) -> bool:
    """Return whether a file has a seal that does not match. Format 1 has none, and HDF5 tools remove it."""
    size = path.stat().st_size - _LENGTH
    with path.open("rb") as file:
        file.seek(max(size, 0))
        found = file.read()
    return found.startswith(_MARK) and found != _seal(path, size)


def _seal(path: Path, size: int) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, size, _PIECE):
            checksum = zlib.crc32(file.read(min(_PIECE, size - start)), checksum)
    return _MARK + b"%08x" % checksum
