"""Lines of a text file that are no rows, and rows that hide inside a cell."""

import re

import pandas as pd

from bayescrowd.core.ids import may_have_spaces
from bayescrowd.io.formats.table import Table
from bayescrowd.support.errors import plural, show

_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")
_CELLS_SEARCHED = 200


def without_rule(table: Table) -> Table:
    """Return a table without the dashes that Markdown puts under its header, or the fence after its last row."""
    if len(table.body) and table.body.iloc[-1].dropna().tolist() == ["```"]:
        table = table.without_rows(table.body.index[-1:])
    if table.body.empty or not all(_RULE.fullmatch(cell) for cell in table.body.iloc[0].fillna("")):
        return table
    return table.without_rows(table.body.index[:1]).noting(f"Skipped the rule under the header of {table.name}.")


def without_comments(table: Table) -> Table:
    """Return a table without the lines that start with ``# `` and share no value with the other rows."""
    if table.body.empty:
        return table
    marked = table.body.iloc[:, 0].str.startswith("# ", na=False).to_numpy(bool)
    if not 0 < marked.sum() <= len(marked) / 2:
        return table
    comments, rest = table.body[marked], table.body[~marked]
    if any(rest[number].isin(column.dropna().unique()).any() for number, column in comments.items()):
        return table
    return table.without_rows(comments.index).doubting(
        f"Set aside {plural(len(comments), 'comment line')} of {table.name} (first at row {comments.index[0]}: "
        f"{show(comments.iloc[0, 0])})."
    )


def swallowing_row(cells: pd.DataFrame, separator: str) -> int | None:
    """Return the number of a row in which two stray quotes have made later rows part of one cell.

    Real text has line ends and separators too. But it seldom lines up with the columns and repeats their values,
    and it often recurs, for another worker, or stands among other texts of several lines.
    """
    for position, (_, column) in enumerate(cells.items()):
        if not may_have_spaces(column):
            continue
        spanning = column[column.str.contains("[\r\n]", na=False)]
        sample = spanning.head(_CELLS_SEARCHED)
        aligned = {row: found for row in sample.index if (found := _aligned(sample[row], position, separator, cells))}
        if 2 * len(aligned) < len(sample):
            continue
        for row, values in list(aligned.items())[:5]:
            n_known = sum(bool((cells.iloc[:, n] == value).any()) for n, value in values)
            if n_known >= min(2, len(values) / 2) and (spanning == sample.loc[row]).sum() == 1:
                return int(row)
    return None


def _aligned(cell: str, position: int, separator: str, cells: pd.DataFrame) -> list[tuple[int, str]]:
    """Return the other columns' values in a cell, if its first line would end a row and its last would start one."""
    first, *_, last = (line.split(separator) for line in re.split(r"[\r\n]+", cell))
    n_after = len(first) - 1
    # The parser may have added one empty column.
    if len(last) != position + 1 or cells.shape[1] - position - 1 - n_after not in (0, 1):
        return []
    return [(n, value) for n, value in [*enumerate(first[1:], position + 1), *enumerate(last[:-1])] if value]
