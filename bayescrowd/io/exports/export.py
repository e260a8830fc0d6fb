"""What an export says beyond a plain table's layout."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

import pandas as pd

from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import INPUTS, Choices, Layout, short_name

FILES = "files"  # As the worker's column, this stands for the name of each file.
GOLD = "gold"  # The status of an answer that is marked as the truth.

_UPLOAD = r"^(?:https?://[^/]+)?/data/upload/[0-9]+/[0-9a-f]{8}-"


@dataclass(frozen=True, kw_only=True)
class Export(Layout):
    # The workers' ids hold everywhere, or on one server, or for one run of it, or come from the files' names.
    worker_ids: Literal["people", "accounts", "sessions", "members"] = "people"
    # When each piece of work was made, by a key that another server's work may have too.
    stamps: dict[str, str] = field(default_factory=dict)
    wording: pd.Series | None = None  # Each row's question as it was put.

    def task_columns(self, choices: Choices) -> pd.DataFrame:
        columns = super().task_columns(choices)
        if choices.task == (INPUTS,):
            columns = columns[sorted(columns, key=lambda name: short_name(str(name)))]
        return without_upload_prefixes(columns) if self.worker_ids == "accounts" else columns


def without_upload_prefixes(columns: pd.DataFrame) -> pd.DataFrame:
    """Return uploads under the names that they had before Label Studio stored them, unless two had the same."""
    found = {}
    for name, paths in columns.items():
        distinct = paths.dropna().drop_duplicates()
        uploads = distinct[distinct.str.match(_UPLOAD)]
        plain = uploads.str.replace(_UPLOAD, "", regex=True).set_axis(uploads).drop_duplicates(keep=False)
        found[name] = paths.map(plain).astype(paths.dtype).where(paths.isin(plain.index), paths).array
    return pd.DataFrame(found, columns.index)


def stem(table: Table) -> str:
    """Return the name of a table's file, without its folder and suffix."""
    is_member = table.sheet and table.format != "workbook"
    return str(table.sheet) if is_member else PurePath(table.name.removesuffix(".gz")).stem
