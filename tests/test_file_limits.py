"""Files that are refused for their size or shape."""

import gzip
import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import bayescrowd as bc
from bayescrowd.io.formats import delimited
from tests.helpers import table
from tests.workbooks import archive, ods, xlsx

HEADER = ["task", "worker", "label", "text"]
SAVERS = {
    "csv": lambda rows: rows.to_csv(index=False),
    "json": lambda rows: rows.to_json(orient="records"),
    "parquet": lambda rows: rows.to_parquet(),
    "xlsx": lambda rows: xlsx(dict(enumerate([HEADER, *rows.to_numpy().tolist()], 1))),
    "ods": lambda rows: ods((1, row) for row in [HEADER, *rows.to_numpy().tolist()]),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_a_cell_may_hold_megabytes_but_not_over_ten(write, suffix):
    def saved(length):
        rows = table(["1", "2"], "ann", "cat").assign(text=["short", "x" * length])
        return write(SAVERS[suffix](rows), f"votes.{suffix}")

    assert bc.read_votes(saved(9_000_000)).n_votes == 2
    with pytest.raises(bc.DataError, match=r"holds 10.1 MB, and the limit for a cell is 10 MB"):
        bc.read_votes(saved(10_100_000))


NAMES = [f"w{n}" for n in range(50_001)]


@pytest.mark.parametrize("content", [",".join(NAMES) + "\n1,2\n", json.dumps([NAMES, [1, 2]])], ids=["csv", "json"])
def test_too_many_columns_are_refused(write, content):
    with pytest.raises(bc.DataError, match="over 50,000 columns"):
        bc.read_votes(write(content, "votes"))


FAR = [""] * 25 + ["x"]


@pytest.mark.parametrize(
    "content",
    [xlsx({1: HEADER, 1_048_576: FAR}), ods([(1, HEADER), (1_048_574, [""]), (1, FAR)])],
    ids=["xlsx", "ods"],
)
def test_a_far_cell_is_refused_before_the_sheet_is_opened(write, monkeypatch, content):
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(bc.DataError, match="reaches to row 1,048,576 and column 26, but fills only 5 cells"):
        bc.read_votes(write(content, "votes"))


def repeated_in_parquet():
    column = pa.DictionaryArray.from_arrays(np.zeros(500, np.int32), ["x" * 10_000])
    parquet.write_table(pa.table({"label": column}), file := io.BytesIO(), store_schema=False)
    return file.getvalue()


UNFOLDING = {
    "gzip": lambda: gzip.compress(b"1,1,1\n" * 400_000),
    "zip": lambda: archive({"votes.csv": b"1,1,1\n" * 400_000}),
    "shared text in xlsx": lambda: xlsx({number: ["x" * 10_000] for number in range(1, 500)}),
    "repeated text in ods": lambda: ods([(500, ["x" * 10_000])]),
    "repeated rows in ods": lambda: ods([(100_000, ["1", "ann", "cat"])]),
    "repeated text in Parquet": repeated_in_parquet,
    "short rows under a long header": lambda: ",".join(NAMES[:100]) + "\n" + "1,2,3\n" * 10_000,
}


@pytest.mark.parametrize("how", UNFOLDING)
def test_a_small_file_does_not_unfold_beyond_the_memory(write, monkeypatch, how):
    monkeypatch.setenv("BAYESCROWD_MEMORY_GB", "0.01")
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    path = write(UNFOLDING[how](), "votes")
    assert path.stat().st_size < 100_000
    with pytest.raises(bc.DataError, match=r"reading .* needs about [\d.]+ MB of memory, and there are 10 MB"):
        bc.read_votes(path)


def test_a_full_workbook_is_refused_for_its_size_before_its_cells_are_counted(write, monkeypatch):
    content = xlsx(dict.fromkeys(range(1, 2501), ("x",) * 20))
    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    monkeypatch.setenv("BAYESCROWD_MEMORY_GB", str(5.9 * unpacked / 1e9))
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(bc.DataError, match=rf"needs about {6 * unpacked / 1e6:.3g} MB"):
        bc.read_votes(write(content, "votes.xlsx"))


def test_running_out_of_memory_names_the_file(write, monkeypatch):
    monkeypatch.setattr(delimited, "read", lambda *_: bytes(2**60))
    with pytest.raises(bc.DataError, match=r"not enough memory to read .*votes\.csv"):
        bc.read_votes(write("task,worker,label\n"))
