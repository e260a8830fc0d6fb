"""Bytes as text, by charset_normalizer."""

import codecs

from bayescrowd.io.formats.sources import Text
from bayescrowd.support.errors import DataError, show
from bayescrowd.support.files import as_path

_UNICODE = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_CODE_PAGES = ["cp1252", "cp1251"]


def as_utf8(content: bytes, source: str, encoding: str | None) -> Text:
    """Return a file's text. ``encoding`` is only for text that is not Unicode, since it is given for all files."""
    candidates = _UNICODE + (_CODE_PAGES if encoding is None else [_checked(encoding)])
    if content.isascii() and b"\0" not in content:  # There is nothing to decode, and a large file is spared two copies.
        return Text(content, source, "UTF-8")
    from charset_normalizer import from_bytes

    # Ids and labels are no prose, so the library may not reject them as a mess, and ties go to the commoner encoding.
    matches = from_bytes(content, cp_isolation=candidates, threshold=2, preemptive_behaviour=False)
    match = min(matches, key=lambda m: (m.encoding != "utf_8", m.chaos, m.encoding == "cp1251"), default=None)
    if match is None or "\0" in (text := str(match)):
        raise DataError(
            f"{source} is damaged, has an unknown encoding, or is not text. Export it again as CSV in UTF-8, xlsx, "
            "Parquet or JSON, or name its encoding with encoding= (--encoding)."
        )
    name = match.encoding.replace("cp", "Windows-").replace("utf_", "UTF-").partition("_")[0]
    notice = f"Read {as_path(source).name} as {name}. If its letters look wrong, set encoding (--encoding)."
    is_guess = encoding is None and match.encoding in _CODE_PAGES
    # Files that were joined end to end have a byte-order mark at each joint.
    return Text(text.replace("\ufeff", "").encode(), source, name, (notice,) * is_guess)


def _checked(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except (LookupError, TypeError, ValueError):
        raise DataError(f"there is no encoding {show(encoding)}; give a name such as cp1250 or shift_jis.") from None
