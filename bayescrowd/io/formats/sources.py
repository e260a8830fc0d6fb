"""The bytes of a file or of standard input."""

import gzip
import io
import os
import sys
from typing import NamedTuple

from bayescrowd.io.formats.damage import explaining
from bayescrowd.io.formats.limits import BYTES_A_BYTE, require_room
from bayescrowd.support.errors import DataError
from bayescrowd.support.files import PathLike, as_path

STDIN = "-"
_PIECE = 2**24


class Text(NamedTuple):
    """A text file's content, whatever its encoding was."""

    utf8: bytes
    source: str
    encoding: str
    notices: tuple[str, ...] = ()


def read_bytes(path: PathLike) -> tuple[bytes, str, str]:
    """Return a file's unpacked content, what messages call it, and its suffix before any ``.gz``."""
    file = as_path(path)
    source = "standard input" if os.fspath(path) == STDIN else str(path)
    try:
        if os.fspath(path) == STDIN:
            content = sys.stdin.buffer.read() if hasattr(sys.stdin, "buffer") else sys.stdin.read().encode()
        else:
            require_room(file.stat().st_size * BYTES_A_BYTE, source)
            content = file.read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror}. Check the path and its permissions.") from error
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, source)
    return content, source, as_path(file.name.lower().removesuffix(".gz")).suffix


def _unpacked(content: bytes, source: str) -> bytes:
    unpacked = io.BytesIO()
    with (
        explaining(source, "is a damaged or incomplete gzip file; download it again."),
        gzip.open(io.BytesIO(content)) as packed,
    ):
        while unpacked.write(packed.read(_PIECE)):
            require_room(unpacked.tell() * BYTES_A_BYTE, f"the first part of {source}")
    return unpacked.getvalue()
