"""Users' text in a plot: never read as mathematics, and in a font that has its characters."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

_MOST_CHARACTERS = 28


def lettering(values: Iterable[object], most: int = _MOST_CHARACTERS) -> tuple[list[str], dict[str, Any]]:
    """Return ids as short strings, and the text properties to draw them with.

    A character that no installed font has is spelled as its escape, since empty boxes would all look alike. In an
    SVG that keeps its text, the viewer's fonts draw it.
    """
    import matplotlib as mpl

    families, texts = list(mpl.rcParams["font.family"]), []
    for value in values:
        spelled = []
        for character in _shortened(str(value), most):
            family = _family_with(character, families[0]) if character.isprintable() else None
            if family not in (None, *families):
                families.append(family)
            drawn = family or (character.isprintable() and mpl.rcParams["svg.fonttype"] == "none")
            spelled.append(character if drawn else ascii(character)[1:-1])
        texts.append(_shortened("".join(spelled), most))
    return texts, {"fontfamily": families, "parse_math": False, "usetex": False}


def _shortened(text: str, most: int) -> str:
    """Cut the middle out of long text. Ids often differ only at their ends."""
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"


@cache
def _family_with(character: str, usual: str) -> str | None:
    from matplotlib import font_manager

    installed = sorted(
        (font.name, font.fname)
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal") and not font.name.startswith("Last Resort")
    )
    for family, path in [(usual, font_manager.findfont(font_manager.FontProperties(family=[usual]))), *installed]:
        if ord(character) in _characters(path):
            return family
    return None


@cache
def _characters(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    with suppress(OSError, RuntimeError):  # The font has been removed, or cannot be scaled.
        return frozenset(FT2Font(path).get_charmap())
    return frozenset()
