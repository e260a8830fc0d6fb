"""From a file's text to ids and labels: which spellings are numbers, and which are one label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.core import ids
from bayescrowd.core.ids import TEXT
from bayescrowd.io.formats.table import SPACES
from bayescrowd.support.errors import DataError, listing, note, show

# Only spellings that an int64 gives back unchanged: 007 and +7 are not among them.
_INTEGER = r"(?:0|-?[1-9][0-9]{0,17})"
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]0?[0-9])?")
_EXPONENT = r"[0-9](?:\.[0-9]+)?[eE]\+0[0-9]"
_ROUNDED = r"[1-9](?:[.,][0-9]+)?[eE]\+[1-9][0-9]"
_REGION = r'^\[?\{.*"(?:start|startOffset|x|points|rle|ranges)": ?[-"\[0-9]'
_STRUCTURED = r'^(?:\[(?:["{]|[0-9]+, ).*\]|\{".*\})$'
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TRUTH_VALUES = {"true": 1, "1": 1, "false": 0, "0": 0}
_MOST_MERGED = 100_000  # More spellings than this are free text, which is refused later.


def parse_ids(text: pd.Series, notices: list[str] | None = None) -> pd.Series:
    """Return a column of text as integers if every cell is a plain one, and as typed otherwise."""
    text = text.astype(TEXT)
    if (numbers := _integers(text)) is not None:
        return numbers
    # pandas writes 7 as 7.0 in a column that once had a gap, and R writes 100000 as 1e+05.
    if _NUMBER.fullmatch(text.iloc[text.notna().argmax()]):
        plain = text.str.replace(r"^(-?[0-9]{1,15})\.0+$", r"\1", regex=True)
        if (marked := text.str.fullmatch(_EXPONENT, na=False).to_numpy()).any():
            plain[marked] = np.array([f"{float(cell):.17g}" for cell in text[marked]], object)
        if (numbers := _integers(plain)) is not None and not _spelled_twice(text, numbers):
            if notices is not None:
                example = text[text.notna() & (plain != text)].iloc[0]
                notices.append(f"Read {text.name} ids such as {show(example)} as whole numbers.")
            return numbers
    return text if pc.all(pc.string_is_ascii(pa.array(text))).as_py() else _in_one_form(text)


def refuse_rounded(distinct: pd.Index) -> None:
    """Refuse ids such as 1.23457E+18, under which different ones may have become the same."""
    if distinct.dtype == TEXT:
        suspects = distinct[distinct.str.contains("+", regex=False)]
        if len(rounded := suspects[suspects.str.fullmatch(_ROUNDED)]):
            raise DataError(
                f"the {distinct.name} id {show(rounded[0])} is a long number that a spreadsheet or a float has "
                "rounded, so different ids may look the same. Use the original export, or save the ids as text."
            )


def _integers(text: pd.Series) -> pd.Series | None:
    cells = pa.array(text)
    if not pc.all(pc.match_substring_regex(cells[:100], f"^{_INTEGER}$"), min_count=0).as_py():
        return None
    try:
        numbers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    # The cast is much faster than a pattern, but also takes 007, -0 and 0x1F, which all sort before 1.
    doubtful = cells.filter(pc.less(cells, "1")).unique()
    least, most = (bound.as_py() or 0 for bound in pc.min_max(numbers).values())
    plain = pc.all(pc.match_substring_regex(doubtful, f"^{_INTEGER}$"), min_count=0).as_py()
    if not plain or max(-least, most) >= 10**18:
        return None
    column = numbers.to_pandas(types_mapper=(lambda _: pd.Int64Dtype()) if numbers.null_count else None)
    return column.set_axis(text.index).rename(text.name)


def _spelled_twice(text: pd.Series, numbers: pd.Series) -> bool:
    """Return whether one file has both 7 and 7.0, which it may then mean as different ids."""
    files = text.index.codes[text.index.names.index("file")] if "file" in text.index.names else 0  # type: ignore
    pairs = pd.DataFrame({"file": files, "text": text.array, "number": numbers.array}).drop_duplicates()
    return bool(pairs.duplicated(["file", "number"]).any())


def _in_one_form(text: pd.Series) -> pd.Series:
    """Return text in which an id that is written with both composed and separate accents has them composed."""
    distinct = pd.Series(text.dropna().unique())
    composed = distinct.map(lambda cell: unicodedata.normalize("NFC", cell))
    twins = composed.duplicated(keep=False)
    return text.map(dict(zip(distinct, composed.where(twins, distinct), strict=True))) if twins.any() else text


def as_number(cell: str) -> float | None:
    """Return the number that a cell spells, with a decimal point or comma, or else None."""
    text = cell.strip(SPACES).replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def as_classes(
    text: pd.Series, classes: pd.Index, notices: list[str], *, merge: bool, decimal_comma: bool
) -> pd.Series:
    """Return known labels spelled as the votes' classes are. Any that is no class stays as it is."""
    text = _as_truth_values(text, classes)
    if ids.is_numeric(classes):
        return parse_labels(text, [], merge=False, decimal_comma=decimal_comma)
    spellings = {cell: cell if cell in classes else cell.strip(SPACES) for cell in text.unique()}
    strangers = {cell: 1 for cell in spellings.values() if cell not in classes}
    merged = _merged(strangers, _loose if merge else _strict, list(classes), notices)
    return text.map({cell: merged.get(spelling, spelling) for cell, spelling in spellings.items()})


def _as_truth_values(text: pd.Series, classes: pd.Index) -> pd.Series:
    """Return 1 and 0 for true and false or the reverse, if that is how the classes are written."""
    own = {_TRUTH_VALUES.get(name.lower()): name for name in map(ids.as_text, classes)}
    values = text.str.strip().str.lower().map(_TRUTH_VALUES)
    is_all_known = None not in own and len(own) == len(classes) and values.isin(own).all()
    return values.map(own).astype(TEXT) if is_all_known else text


def parse_labels(
    text: pd.Series,
    notices: list[str],
    *,
    merge: bool = True,
    known: Sequence[Any] = (),
    decimal_comma: bool = False,
) -> pd.Series:
    """Return labels as numbers if all are numbers, and else as categories with one spelling a label.

    3 and 3.0 are always one label, and with ``merge`` so are those that differ in case or spaces. A spelling among
    the ``known`` classes wins, and else the commonest.
    """
    codes, distinct = (coded := ids.as_categorical(text)).codes, coded.categories
    _check_plain(distinct[:_MOST_MERGED], notices)
    if len(distinct) > _MOST_MERGED:
        return text.astype(TEXT)
    has_rivals = len(set(map(_loose, distinct))) < len(distinct)  # Only then does it matter which is commonest.
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct)) if has_rivals else np.ones(len(distinct))
    uses = {cell: int(count) for cell, count in zip(distinct, counts, strict=True) if cell.strip(SPACES)}
    meanings: dict[str, Any] | None = _numbers(uses, decimal_comma, notices)
    if meanings is None:
        meanings = _merged(uses, _loose if merge else _strict, known, notices)
        _note_strays(meanings.values(), notices)
        recoded, classes = pd.factorize(pd.Index([*map(meanings.get, distinct), None], dtype=TEXT))
        labels = pd.Categorical.from_codes(recoded.astype(codes.dtype)[codes], classes, validate=False)
        return pd.Series(labels, text.index, name=text.name)
    numbers = np.array([*(meanings.get(cell, np.nan) for cell in distinct), np.nan])
    if codes.min(initial=0) >= 0 and (numbers[:-1] == numbers[:-1].round()).all():
        numbers = numbers[:-1].astype(np.int64)
    return pd.Series(numbers[codes], text.index, name=text.name, copy=False)


def _check_plain(labels: pd.Index, notices: list[str]) -> None:
    if len(regions := labels[labels.str.contains(_REGION)]):
        raise DataError(
            f"the answers are spans or regions ({show(regions[0])}), not one label per task; pick another question, or "
            "give each span a row of its own, with the columns task, worker and label."
        )
    if len(structured := labels[labels.str.contains(_STRUCTURED)]):
        notices.append(f"Labels such as {show(structured[0])} are lists or objects. Each different one is a class.")


def _numbers(cells: Collection[str], decimal_comma: bool, notices: list[str]) -> dict[str, float] | None:
    spelled = {cell: _narrow(cell).strip(SPACES).replace(",", "." if decimal_comma else ",") for cell in cells}
    if not all(_NUMBER.fullmatch(text) for text in spelled.values()):
        return None
    # 1.1 and 1.10 side by side are codes, such as section numbers.
    fractions = [number for number in map(float, set(spelled.values())) if not number.is_integer()]
    if len(set(fractions)) < len(fractions):
        return None
    if with_comma := [cell for cell in cells if "," in cell]:
        notices.append(f"Read labels such as {show(with_comma[0])} as numbers with a decimal comma.")
    return {cell: float(text) for cell, text in spelled.items()}


def _strict(label: object) -> str:
    return ids.as_text(label)


def _narrow(text: str) -> str:
    """Return text without the wide letters and digits that East Asian keyboards type."""
    return text.translate(_NARROW)


def _loose(label: object) -> str:
    return ids.as_text(" ".join(_narrow(str(label)).strip(SPACES).split())).lower()


def _merged(
    uses: dict[str, int], key: Callable[[object], str], known: Sequence[Any], notices: list[str]
) -> dict[str, str]:
    """Return the label that each spelling stands for."""
    groups, preferred = defaultdict(list), defaultdict(list)
    for cell in sorted(uses, key=lambda cell: (cell == _strict(cell), uses[cell], cell), reverse=True):
        groups[key(cell)].append(cell)
    for label in known:
        preferred[key(label)].append(str(label))
    meanings: dict[str, str] = {}
    merges = []
    for name, cells in groups.items():
        if len(preferred[name]) > 1:  # The user tells these apart.
            meanings |= {cell: cell if cell in preferred[name] else cell.strip(SPACES) for cell in cells}
            continue
        label = preferred[name][0] if preferred[name] else cells[0].strip(SPACES) if key is _loose else cells[0]
        meanings |= dict.fromkeys(cells, label)
        others = [cell for cell in cells if _strict(cell) != _strict(label)]
        if others and (len(cells) > 1 or _strict(cells[0].strip(SPACES)) != _strict(label)):
            merges.append(f"{listing(others, 3)} as {show(label)}")
    if merges:
        more = f"; and {len(merges) - 4:,} more" if len(merges) > 4 else ""
        note(
            notices,
            f"Merged labels that differ only in case or spaces: {'; '.join(merges[:4])}{more}. To keep them apart, "
            "set merge_labels=False (--no-merge-labels).",
        )
    return meanings


def _note_strays(labels: Iterable[str], notices: list[str]) -> None:
    """Say so if a few words keep numbers from being a scale."""
    distinct = sorted(set(labels))
    words = [label for label in distinct if not _NUMBER.fullmatch(label)]
    if words and all(_NUMBER.fullmatch(word.replace(",", ".")) for word in words):
        notices.append(f"Read labels such as {show(words[0])} as text. If they are decimals, write them with a point.")
    elif words and len(distinct) >= 2 * len(words) + 1:
        notices.append(
            f"The labels are numbers except for {listing(words, 3)}, so they are not treated as a scale. Correct "
            "those cells, or set them aside with missing (--missing)."
        )
