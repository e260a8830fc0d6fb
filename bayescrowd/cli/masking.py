"""``--mask-workers``, whose key is a file."""

from pathlib import Path
from typing import TypeVar

import pandas as pd

from bayescrowd.cli.output import tell, write_table
from bayescrowd.core.fit import Fit
from bayescrowd.core.rows import Rows
from bayescrowd.io.formats import formulas, open_file
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.support.errors import DataError

Data = TypeVar("Data", Votes, Comparisons, Rows)


def masked(data: Data, path: Path | None, earlier: Fit | None) -> Data:
    """Return the data with the masks in a file, if one is named. It is made or extended as needed."""
    if path is None:
        return data
    key = _read_key(path) if path.exists() else None
    if earlier is not None and (key is None or not earlier.data.workers.isin(key).all()):
        raise DataError(f"{path} is not a key by which the fit's workers were masked; name that file, if there is one.")
    result, whole = data.mask_workers(key)
    for notice in data.notices:
        if notice not in result.notices:
            tell(notice)
    if key is None or len(whole) > len(key):
        write_table(whole.rename(index=str).to_frame(), path)
        tell(f"Wrote {path}, which says who is behind each mask. Keep it private, and use it for later batches.")
    return result


def _read_key(path: Path) -> pd.Series:
    table = open_file(path).tables[0]
    if table.header != ["worker", "mask"]:
        raise DataError(f"{path} exists and is not a key of masks; give --mask-workers a file name of its own.")
    return table.rows["mask"].set_axis(formulas.unguarded(table.rows["worker"]))
