"""Measuring a workbook before it is opened.

calamine makes every cell up to a sheet's farthest one, with its own copy of any shared text, and it ends the process if
memory runs out. So a few kilobytes of XML can stand for more than a machine holds.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from bayescrowd.io.formats import limits
from bayescrowd.io.formats.typed import BYTES_AN_OBJECT
from bayescrowd.support.errors import DataError

_SMALL_SHEET, _MOST_EMPTY_A_FILLED = 5_000_000, 1000
_FILLED = re.compile(rb' r="([A-Z]+)([0-9]+)"[^>]*(?<!/)>(?!</)')
_SHARED = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>([0-9]+)')
_END_OF_STRING = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class _Extent(NamedTuple):
    n_rows: int = 0
    n_columns: int = 0
    n_filled: int = 0
    n_bytes: int = 0


def check(content: bytes, source: str) -> None:
    """Refuse an xlsx or ods file whose cells would not fit in memory, or would nearly all be empty."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.require_room(limits.BYTES_A_BYTE * sum(part.file_size for part in archive.infolist()), source)
    if part := archive.testzip():
        raise zipfile.BadZipFile(f"{part} has the wrong checksum")
    needed = 0
    for sheet in _of_ods(archive) if "content.xml" in archive.namelist() else _of_xlsx(archive, source):
        n_cells = sheet.n_rows * sheet.n_columns
        if n_cells > max(_SMALL_SHEET, _MOST_EMPTY_A_FILLED * sheet.n_filled):
            raise DataError(
                f"a sheet of {source} reaches to row {sheet.n_rows:,} and column {sheet.n_columns:,}, but fills only "
                f"{sheet.n_filled:,} cells. Delete the stray cells far from its table, or save the table as CSV."
            )
        needed += BYTES_AN_OBJECT * n_cells + 4 * sheet.n_bytes
        limits.require_room(needed, f"the cells of {source}")
    bytes(needed // 2)  # Under `ulimit -v` there may be less room than stated. This raises, where calamine would abort.


def _of_xlsx(archive: zipfile.ZipFile, source: str) -> Iterator[_Extent]:
    names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    strings = (archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
    lengths = dict(enumerate(map(len, _END_OF_STRING.split(b"".join(strings)))))
    limits.check_length(max(lengths.values()), f"a cell of {source}")
    for xml in map(archive.read, names):
        if b"sheetData" in xml:
            n_rows, n_filled, columns = 0, 0, set()
            for cell in _FILLED.finditer(xml):
                n_rows, n_filled = max(n_rows, int(cell[2])), n_filled + 1
                columns.add(cell[1])
            n_bytes = sum(lengths.get(int(cell[1]), 0) for cell in _SHARED.finditer(xml))
            yield _Extent(n_rows, max(map(_column_number, columns), default=0), n_filled, n_bytes)


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(reversed(letters)))


def _of_ods(archive: zipfile.ZipFile) -> Iterator[_Extent]:
    n_rows = n_columns = n_filled = n_bytes = row = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table-row":
            height, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            row += height
            for cell in element:
                column += (width := int(cell.get(f"{_TABLE}number-columns-repeated", 1)))
                if any(key.endswith("value-type") for key in cell.attrib):
                    n_rows, n_columns, n_filled = row, max(n_columns, column), n_filled + height * width
                    n_bytes += height * width * sum(map(len, cell.itertext()))
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield _Extent(n_rows, n_columns, n_filled, n_bytes)
            n_rows = n_columns = n_filled = n_bytes = row = 0
