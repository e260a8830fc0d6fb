"""The bytes of a file or of standard input, and the text that they stand for."""

import codecs
import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bayescrowd.support import memory
from bayescrowd.support.errors import DataError, show
from bayescrowd.support.files import PathLike, as_path

STDIN = "-"
_BYTES_A_BYTE = 6  # Reading a table takes about this much memory for each byte of its text.
_PIECE = 2**26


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
            require_room(file.stat().st_size * _BYTES_A_BYTE, source)
            content = file.read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror}. Check the path.") from error
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, source)
    return content, source, as_path(file.name.lower().removesuffix(".gz")).suffix


def require_room(n_bytes: float, source: str) -> None:
    memory.require(n_bytes, f"reading {source}", "Keep only the columns in use, or split the tasks over several runs.")


def as_utf8(content: bytes, source: str, encoding: str | None) -> Text:
    """Return text that is in any form of Unicode, or else in ``encoding``, which is Windows-1252 by default."""
    if encoding is not None:
        _check_encoding(encoding)
    found = json.detect_encoding(content)
    if found == "utf-8" and content.isascii():
        text = Text(content, source, "UTF-8")
    else:
        try:
            text = Text(content.decode(found).encode(), source, found.upper().removesuffix("-SIG"))
        except UnicodeDecodeError as error:
            text = _from_code_page(content, source, encoding, error)
        # Files that were joined end to end have a byte-order mark at each joint.
        text = text._replace(utf8=text.utf8.replace(codecs.BOM_UTF8, b""))
    if (position := text.utf8.find(b"\0")) >= 0:
        raise DataError(
            f"{source} has a NUL character in line {_line_at(text.utf8, position)}, so it is damaged or is not text. "
            "Export it again as CSV, xlsx, Parquet or JSON."
        )
    return text


def _from_code_page(content: bytes, source: str, encoding: str | None, error: UnicodeDecodeError) -> Text:
    line, name = _line_at(content, error.start), encoding or "Windows-1252"
    remedy = "Save it as UTF-8, or name its encoding with encoding= (--encoding)."
    if encoding is None and (error.encoding != "utf-8" or not content.decode(errors="ignore").isascii()):
        raise DataError(f"{source} is damaged, mixes encodings or is not text: line {line} is not Unicode. {remedy}")
    try:
        utf8 = content.decode(name).encode()
    except UnicodeError:
        raise DataError(f"{source} is neither Unicode (see line {line}) nor {name} text. {remedy}") from None
    guess = f"Read {as_path(source).name} as {name}. If its accents look wrong, set encoding (--encoding)."
    return Text(utf8, source, name, () if encoding else (guess,))


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise DataError(f"there is no encoding {show(encoding)}; give a name such as cp1251 or shift_jis.") from None


def _line_at(content: bytes, position: int) -> int:
    return 1 + max(content.count(b"\n", 0, position), content.count(b"\r", 0, position))


def _unpacked(content: bytes, source: str) -> bytes:
    pieces = []
    try:
        with gzip.open(io.BytesIO(content)) as packed:
            while piece := packed.read(_PIECE):
                pieces.append(piece)
                require_room(sum(map(len, pieces)) * _BYTES_A_BYTE, f"the first part of {source}")
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{source} is a damaged or incomplete gzip file ({error}); download it again.") from error
    return b"".join(pieces)


@contextmanager
def reporting_damage(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (DataError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # These readers report damage through many types, a Rust panic among them.
        cause = " ".join(str(error).split())[:200]
        raise DataError(
            f"{source} is a damaged, incomplete or locked {kind} ({cause}); save it again, without a password."
        ) from error
