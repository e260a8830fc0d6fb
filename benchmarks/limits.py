"""Time the refusal of files beyond the limits under a 2 GB cap, and the growth of reading below them (Linux only)."""

import gzip
import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from bayescrowd.io.formats.writing import to_bytes
from tests.workbooks import archive, ods, xlsx

CAP = 2 * 10**9
USUAL_ROWS = {"csv": 500_000, "parquet": 500_000, "json": 50_000, "xlsx": 50_000}
HEADER = ["task", "worker", "label", "text"]

# Each file is read in a process of its own, after a small one has loaded the libraries.
READ = """
import json, re, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
import bayescrowd as bc
def peak():
    return int(re.search(r"VmHWM:\\s*([0-9]+)", open("/proc/self/status").read())[1]) / 1000
for path in sys.argv[2:]:
    start, before = time.process_time(), peak()
    try:
        result = f"{bc.read_votes(path).n_votes:,} votes"
    except bc.DataError as error:
        result = str(error).replace(path, "FILE").partition(". ")[0]
print(json.dumps({"result": result, "all": time.process_time(), "own": time.process_time() - start,
                  "peak": peak(), "added": peak() - before}))
"""


def read(*paths: Path, cap: int = 0) -> dict[str, Any]:
    command = [sys.executable, "-W", "ignore", "-c", READ, str(cap), *map(str, paths)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def long_cell() -> pd.DataFrame:
    return pd.DataFrame({"task": [1, 2], "worker": "ann", "label": ["cat", "long text " * 5_000_000]})


def repeated_text() -> bytes:
    column = pa.DictionaryArray.from_arrays(np.zeros(5000, np.int32), ["x" * 1_000_000])
    parquet.write_table(pa.table(dict.fromkeys(HEADER, column)), file := io.BytesIO(), store_schema=False)
    return file.getvalue()


TOP = {1: HEADER, 2: ["1", "ann", "cat"]}
BEYOND: dict[str, Callable[[], bytes]] = {
    "50 MB cell.csv": lambda: long_cell().to_csv(index=False).encode(),
    "50 MB cell.json": lambda: long_cell().to_json(orient="records").encode(),
    "50 MB cell.parquet": lambda: long_cell().to_parquet(),
    "50 MB cell.xlsx": lambda: xlsx(TOP | {3: ["2", "ann", "long text " * 5_000_000]}),
    "32 kB text in 170,000 cells.xlsx": lambda: xlsx({n: ["x" * 32_000] for n in range(1, 170_001)}),
    "10 million cells.xlsx": lambda: xlsx(dict.fromkeys(range(1, 500_001), ("x",) * 20)),
    "5 million cells of long text.xlsx": lambda: xlsx(dict.fromkeys(range(1, 250_001), ("x" * 100,) * 20)),
    "1 MB text in 20,000 cells.parquet": repeated_text,
    "far cell.xlsx": lambda: xlsx(TOP | {1_048_576: [""] * 25 + ["x"]}),
    "far cell.ods": lambda: ods([(1, HEADER), (1_048_574, [""]), (1, [""] * 25 + ["x"])]),
    "row repeated a billion times.ods": lambda: ods([(1, HEADER), (10**9, ["1", "ann", "cat"])]),
    "6 GB of rows.csv.gz": lambda: gzip.compress(b"1,1,1\n" * 10**7) * 100,
    "600 MB of rows.zip": lambda: archive({"votes.csv": b"1,1,1\n" * 10**8}),
    "a million columns.csv": lambda: (",".join(map(str, range(10**6))) + "\n").encode() * 3,
    "a million columns.json": lambda: json.dumps([dict.fromkeys(range(10**6), 1)]).encode(),
    "a key for each of 40,000 records.json": lambda: json.dumps([{n: 1} for n in range(40_000)]).encode(),
}


def votes(n_rows: int, path: Path) -> Path:
    rng = np.random.default_rng(0)
    columns = {"task": np.arange(n_rows) // 5, "worker": rng.integers(500, size=n_rows)}
    table = pd.DataFrame(columns | {"label": rng.integers(5, size=n_rows)}).astype(str).radd(["img-", "W", "class-"])
    path.write_bytes(to_bytes(table.set_index("task"), path))
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| file | size | CPU, with start-up | peak | result |\n|---|---|---|---|---|")
        for name, make in BEYOND.items():
            size = (path := folder / name).write_bytes(make())
            run = read(path, cap=CAP)
            print(f"| {name} | {size / 1e3:,.0f} kB | {run['all']:.1f} s | {run['peak']:.0f} MB | {run['result']} |")
        print("\n| format | rows | CPU | memory | CPU at ten times | memory at ten times |\n|---|---|---|---|---|---|")
        for suffix, n_rows in USUAL_ROWS.items():
            small = votes(100, folder / f"small.{suffix}")
            usual, large = (read(small, votes(n, folder / f"votes.{suffix}")) for n in (n_rows, 10 * n_rows))
            ratios = " | ".join(f"{large[key] / usual[key]:.1f} times" for key in ("own", "added"))
            print(f"| {suffix} | {n_rows:,} | {usual['own']:.2f} s | {usual['added']:.0f} MB | {ratios} |")


if __name__ == "__main__":
    main()
