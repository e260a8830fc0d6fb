"""Time `read_votes` on 10 million rows of CSV, beside `pandas.read_csv` and factorising its three columns."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import bayescrowd as bc
from benchmarks.speed import timed

N_ROWS, N_RUNS = 10_000_000, 3


def peer(path: Path) -> None:
    for _, column in pd.read_csv(path).items():
        pd.factorize(column)


def main() -> None:
    rng = np.random.default_rng(0)
    columns = {"task": np.arange(N_ROWS) // 5, "worker": rng.integers(20_000, size=N_ROWS)}
    numbers = pd.DataFrame(columns | {"label": rng.integers(5, size=N_ROWS)})
    text = numbers.astype(str).radd(["img-", "W", "class-"])
    shuffled = rng.permutation(N_ROWS)
    files = {
        "integers, by task": (numbers, "none"),
        "integers, shuffled": (numbers.take(shuffled), "none"),
        "text, by task": (text, "none"),
        "text, shuffled": (text.take(shuffled), "none"),
        "text in quotes, by task": (text, "all_valid"),
    }
    print("| file | pandas | bayescrowd | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes.csv"
        for name, (table, quoting) in files.items():
            options = csv.WriteOptions(quoting_style=quoting, quoting_header=quoting)
            csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)
            reads = partial(peer, path), partial(bc.read_votes, path)
            theirs, ours = np.min([[timed(read)[1] for read in reads] for _ in range(N_RUNS)], axis=0)
            print(f"| {name} | {theirs:.1f} s | {ours:.1f} s | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
