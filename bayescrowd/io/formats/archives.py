"""Zip archives, which hold either the parts of a workbook or several files."""

import io
import zipfile
from collections import Counter
from pathlib import PurePosixPath

from bayescrowd.io.formats.damage import explaining
from bayescrowd.io.formats.limits import BYTES_A_BYTE, require_room
from bayescrowd.support.errors import DataError, show

MARK = b"PK\x03\x04"
_WORKBOOK_PARTS = ("xl/workbook.xml", "xl/workbook.bin", "content.xml")
_DAMAGED = "is a damaged or incomplete workbook or zip archive; save or download it again."


def is_workbook(content: bytes, source: str) -> bool:
    with explaining(source, _DAMAGED):
        return any(name.lower() in _WORKBOOK_PARTS for name in zipfile.ZipFile(io.BytesIO(content)).namelist())


def members(content: bytes, source: str) -> dict[str, bytes]:
    """Return an archive's files by their paths, without those that a file manager hides."""
    with explaining(source, _DAMAGED):
        archive = zipfile.ZipFile(io.BytesIO(content))
        names = [name for name in archive.namelist() if not name.endswith("/") and not _is_hidden(name)]
        if len(set(names)) < len(names):
            raise DataError(f"{source} holds {show(Counter(names).most_common(1)[0][0])} twice; keep one of them.")
        require_room(BYTES_A_BYTE * sum(archive.getinfo(name).file_size for name in names), source)
        return {name: archive.read(name) for name in sorted(names)}


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in PurePosixPath(name).parts)
