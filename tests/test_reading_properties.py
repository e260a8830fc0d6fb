"""Any table reads back from any layout, and no damage raises anything but DataError. The examples are seeded."""

import gzip
import io
import os
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bayescrowd as bc
from tests.exports import EXPORTS
from tests.helpers import table

EXAMPLES = int(os.environ.get("BAYESCROWD_EXAMPLES", "12"))
seeded = settings(
    max_examples=EXAMPLES, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

# Files have no types, so a column of plain numbers comes back as numbers, and any other as trimmed text.
words = st.text("abcxyzé李ß ,;|\t\n\"'=-.0", min_size=1, max_size=6).map(str.strip).filter(lambda x: x.strip("0.-'"))
# An apostrophe may guard a formula, and a cell with both a tab and a line end may be rows of TSV.
words = words.filter(lambda word: not word.startswith("'") and not {"\t", "\n"} <= set(word))
texts = words | st.sampled_from(["007", "NA", "None", "null", "1e5", "9223372036854775807", "=1+1", "true"])


def pool(values, key=lambda value: value):
    return st.lists(values, min_size=1, max_size=4, unique_by=key)


ids = pool(texts) | pool(st.integers(-(10**14), 10**14))
classes = pool(texts, lambda x: "".join(x.split()).lower()) | pool(st.integers(-9, 9).map(lambda n: n / 2))


@st.composite
def tables(draw):
    tasks, workers, labels = draw(ids), draw(ids), draw(classes)
    cells = st.tuples(*map(st.sampled_from, (tasks, workers, labels)))
    return table(*zip(*draw(st.lists(cells, min_size=1, max_size=10, unique_by=lambda row: row[:2])), strict=True))


def workbook(rows):
    rows.to_excel(file := io.BytesIO(), index=False, engine="xlsxwriter", engine_kwargs=AS_TEXT)
    return file.getvalue()


def wide(rows):
    return rows.pivot(index="task", columns="worker", values="label").rename(columns=str).reset_index()


AS_TEXT = {"options": {"strings_to_formulas": False}}
FORMATS = {
    "csv": lambda rows: rows.to_csv(index=False),
    "tsv": lambda rows: rows.to_csv(index=False, sep="\t"),
    "windows": lambda rows: rows.to_csv(index=False, sep=";", lineterminator="\r\n").encode("utf-16"),
    "titled": lambda rows: "Results\n\n" + rows.to_csv(index=False, quoting=1),
    "gzip": lambda rows: gzip.compress(rows.to_csv(index=False).encode(), mtime=0),
    "xlsx": workbook,
    "parquet": lambda rows: rows.to_parquet(index=False),
    "json": lambda rows: rows.to_json(orient="records"),
    "jsonl": lambda rows: rows.to_json(orient="records", lines=True),
}
LAYOUTS = {
    **{f"long {name}": (save, {}) for name, save in FORMATS.items()},
    **{
        f"wide {name}": (lambda rows, save=save: save(wide(rows)), {"layout": "wide"}) for name, save in FORMATS.items()
    },
    **{name: (save, {}) for name, save in EXPORTS.items()},
    "triples": (lambda rows: rows.to_csv(index=False, header=False, sep="\t"), {"layout": "triples"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@seeded
@given(rows=tables())
def test_any_table_reads_back(write, layout, rows):
    save, options = LAYOUTS[layout]
    assert bc.read_votes(write(save(rows), "votes"), missing=[], **options) == bc.Votes.from_frame(rows)


@pytest.mark.parametrize("name", FORMATS)
@seeded
@given(rows=tables())
def test_any_gold_and_any_comparisons_read_back(write, name, rows):
    save, known = FORMATS[name], rows.drop_duplicates("task")[["task", "label"]]
    votes = bc.read_votes(write(rows.to_csv(index=False)), gold=write(save(known), "gold"))
    assert votes == bc.Votes.from_frame(rows, gold=known.set_index("task")["label"])
    pairs = pd.DataFrame({"left": rows["task"].astype(str), "right": "rival", "worker": rows["worker"]})
    pairs["winner"] = np.resize(["left", "tie", "right"], len(pairs))
    assert bc.read_comparisons(write(save(pairs), "pairs"), missing=[]) == bc.Comparisons.from_frame(pairs, missing=[])


def damaged(content, rng):
    """Return content that is cut short, or has a stretch that is removed, repeated or replaced."""
    start = rng.integers(len(content))
    end = start + rng.geometric(0.2)
    marks = rng.choice(list(b'",;\t\n\r{}[]:0 \0\xff'), rng.integers(1, 3)).astype(np.uint8).tobytes()
    middles = [b"", content[start:end] * 2, rng.bytes(end - start), marks]
    kind = rng.integers(len(middles) + 1)
    return content[:start] if kind == len(middles) else content[:start] + middles[kind] + content[end:]


SAMPLE = table([1, 1, 2, 2], ["ann", "bo"] * 2, ["cat", "dog", "cat", "cat"])
PAIRS = pd.DataFrame({"left": ["x", "y"], "right": ["y", "z"], "winner": ["x", "tie"], "count": [2, 1], "worker": 7})


def read_damaged(read, content, write, n_tries):
    """Return how many damaged copies were refused."""
    content, rng, n_read = content.encode() if isinstance(content, str) else content, np.random.default_rng(0), 0
    for _ in range(n_tries):
        with suppress(bc.DataError), warnings.catch_warnings(action="ignore", category=bc.DataWarning):
            read(write(damaged(content, rng), "damaged"))
            n_read += 1
    return n_tries - n_read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_votes_raise_only_data_error(write, layout):
    assert read_damaged(bc.read_votes, LAYOUTS[layout][0](SAMPLE), write, 2 * EXAMPLES)


@pytest.mark.parametrize("name", FORMATS)
def test_damaged_gold_and_comparisons_raise_only_data_error(write, name):
    votes, gold = write(SAMPLE.to_csv(index=False)), FORMATS[name](SAMPLE[["task", "label"]][::2])
    assert read_damaged(lambda path: bc.read_votes(votes, gold=path), gold, write, EXAMPLES)
    assert read_damaged(bc.read_comparisons, FORMATS[name](PAIRS), write, EXAMPLES)


@pytest.mark.parametrize("name", ["format-2.nc", "format-1-ranking.nc"])
def test_a_damaged_fit_is_refused_or_unharmed(write, name):
    path = Path(__file__).parent / "saved" / name
    whole = bc.load(path)

    def load(damaged):
        fit = bc.load(damaged)
        assert (fit.data, fit.model, fit.notices) == (whole.data, whole.model, whole.notices)
        assert fit.tree.identical(whole.tree)

    assert read_damaged(load, path.read_bytes(), write, EXAMPLES)
