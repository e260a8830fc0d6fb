"""Questions that kept their name while their words were changed."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bayescrowd.core.columns import folded
from bayescrowd.io.exports.export import Export
from bayescrowd.io.layout import Layout
from bayescrowd.support.errors import listing, note, show


def parted(layouts: Sequence[Layout], wanted: list[str], notices: list[str]) -> list[Layout]:
    """Return the layouts with a question for each wording of one that was changed, unless the user named it whole."""
    put = [
        pd.DataFrame({"name": x.asked, "wording": x.wording}).dropna().drop_duplicates()
        for x in layouts
        if isinstance(x, Export) and x.wording is not None
    ]
    titles: dict[tuple[str, str], str] = {}
    for name, wordings in pd.concat(put).groupby("name")["wording"].unique().items() if put else ():
        plain = {wording: re.sub(r"\W", "", wording).casefold() for wording in wordings}
        first = {key: wording for wording, key in reversed(plain.items())}
        if len(first) > 1 and not {folded(name), folded(str(name).rpartition("/")[2])} & set(map(folded, wanted)):
            titles |= {(str(name), wording): f"{name}: {first[key]}" for wording, key in plain.items()}
        elif len(first) > 1:
            how = "To read one of them, give its words as question (--question)."
            note(notices, f"Read {listing(list(plain))} as one question, {show(name)}. {how}")
    return [_retitled(layout, titles) for layout in layouts]


def _retitled(layout: Layout, titles: dict[tuple[str, str], str]) -> Layout:
    if not (titles and isinstance(layout, Export)) or layout.asked is None or layout.wording is None:
        return layout
    names = [titles.get(pair, pair[0]) for pair in zip(layout.asked, layout.wording, strict=True)]
    asked = pd.Series(names, layout.asked.index, layout.asked.dtype)
    pairs = dict.fromkeys(zip(asked, layout.asked, strict=True))
    return replace(
        layout, asked=asked, questions={new: layout.questions[old] for new, old in pairs if old in layout.questions}
    )
