"""Bytes as text, in the encoding that charset_normalizer finds."""

import codecs
import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.io.formats.sources import Text
from bayescrowd.support.errors import DataError, show
from bayescrowd.support.files import as_path

# The candidates and their names. Of two that are equally likely, the earlier is taken.
_NARROW = {"utf_8": "UTF-8", "cp1252": "Windows-1252", "cp1251": "Windows-1251"}
_WIDE = {f"utf_{bits}{order}": f"UTF-{bits}" for order in ("", "_le", "_be") for bits in (32, 16)}
_WIDE_START = re.compile(rb"\xff\xfe|\xfe\xff|.?\0", re.DOTALL)
_GIBBERISH = 0.15  # The library's measure of mess, beyond which more of it says nothing.
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
# UTF-8 that no code page spells by chance: its mark, an accent in a Latin word, or several letters in a row.
_SURELY_UTF8 = (
    r"^\xef\xbb\xbf|[a-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]|([\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){3}"
)
_REMEDY = "Save it as UTF-8, or name its encoding with encoding= (--encoding)."


def as_utf8(content: bytes, source: str, encoding: str | None) -> Text:
    """Return a file's text. ``encoding`` is only for text that is not Unicode, since it is given for all files."""
    if encoding is not None:
        _check_name(encoding)
    codec, notices = _likeliest(content), []
    name = (_NARROW | _WIDE).get(codec, "")
    if not codec.startswith("utf"):
        if encoding:
            codec = name = encoding
        elif not codec or pc.match_substring_regex(pa.scalar(content, pa.large_binary()), _SURELY_UTF8).as_py():
            raise DataError(f"{source} mixes encodings, has an unknown one, or is not text. {_REMEDY}")
        else:
            notices.append(
                f"Read {as_path(source).name} as {name}. If its letters look wrong, set encoding (--encoding)."
            )
    if not (codec == "utf_8" and content.isascii()):
        try:
            # Files that were joined end to end have a byte-order mark at each joint.
            content = content.decode(codec).encode().replace(codecs.BOM_UTF8, b"")
        except UnicodeError as error:
            line = _line_at(content, getattr(error, "start", 0))
            raise DataError(f"line {line} of {source} is not {name} text. {_REMEDY}") from None
    if (position := content.find(b"\0")) >= 0:
        raise DataError(
            f"{source} has a NUL character in line {_line_at(content, position)}, so it is damaged or is not text. "
            "Export it again as CSV, xlsx, Parquet or JSON."
        )
    return Text(content, source, name, tuple(notices))


def _likeliest(content: bytes) -> str:
    """Return the candidate that makes the least mess, or "" if none fits. Bytes are seldom valid UTF-8 by chance."""
    from charset_normalizer import from_bytes

    candidates, sample = (_WIDE, content) if _WIDE_START.match(content) else (_NARROW, _telling_words(content))
    # Ids and labels are no prose, so no candidate is dropped for being messy.
    matches = from_bytes(sample, cp_isolation=list(candidates), threshold=np.inf, preemptive_behaviour=False)
    most = _GIBBERISH if candidates is _NARROW else np.inf
    mess = {codec: min(match.chaos, most) for match in matches for codec in match.could_be_from_charset}
    return min((c for c in candidates if c in mess), key=lambda c: (c != "utf_8", mess[c]), default="")


def _telling_words(content: bytes) -> bytes:
    """Return the first words that are not ASCII, as prose. Among many plain ids the library would overlook them."""
    if content.isascii():
        return b""
    start = max(0, int(np.argmax(np.frombuffer(content, np.int8) < 0)) - 20)
    words = dict.fromkeys(word[0] for word in islice(_WORD.finditer(content, start), 50_000))
    # Plain letters between them keep accents, and signs such as €, as rare as they are in prose.
    prose = b"".join(word + b" xx " * (1 if max(word) >= 0xC0 else 4) for word in words if not word.isascii())
    return prose * (1 + 100 // len(prose))  # A few characters are too few to be judged.


def _check_name(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise DataError(f"there is no encoding {show(encoding)}; give a name such as cp1250 or shift_jis.") from None


def _line_at(content: bytes, position: int) -> int:
    return 1 + max(content.count(b"\n", 0, position), content.count(b"\r", 0, position))
