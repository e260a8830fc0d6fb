"""Tables whose rows and columns have the same names: two workers' labels against each other, or items' wins."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import folded, role_of
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.io.layouts.melting import CELLS, COLUMN, ROW, melted
from bayescrowd.io.layouts.voters import as_numbers, how_wide
from bayescrowd.io.spelling import as_number
from bayescrowd.support.errors import DataError, listing

SIDE, PAIR = "(side)", "(pair)"
_MARGINS = ("total", "totals", "sum", "grandtotal", "rowtotal", "columntotal", "rowsum", "colsum")
_ROWS_SAMPLED = 20
_PREFIX = r"^(?:X([0-9])|.+[:=]\s*)"
_TWO_NAMES = re.compile(r"\s*[/\\]\s*|\s+(?:vs\.?|x|by)\s+")


def read(table: Table, choices: Choices) -> Layout | None:
    """Return a task for each pair of labels, if the table is a cross table. Refuse a matrix of wins."""
    if choices.layout != "cross" and not 2 <= len(table.body) <= 2 * len(table.header):
        return None
    rows = table.rows.loc[:, ~table.rows.columns.duplicated()]
    head = rows.head(_ROWS_SAMPLED)
    texts = [name for name, cells in zip(head.columns, head.to_numpy().T, strict=True) if _are_words(cells)]
    corner = (texts or table.header)[0]
    across = [name for name in rows.columns if name not in (corner, "", *texts)]
    margins, across = _margins(rows[across], rows[corner])
    inner = table.without_rows(margins) if len(margins) else table
    inner, across = _without_prefixes(inner, corner, across)
    if choices.layout != "cross":
        if (doubt := _doubt(inner, corner, across)) is None:
            return None
        inner = inner.doubting(doubt)
    cells = melted(inner, [corner], across) if across else None
    if cells is None or cells.task == [ROW]:
        raise DataError(f"{table.source} does not have labels down its first column, and counts under its header.")
    workers = _TWO_NAMES.split(corner)
    workers = workers if len(set(workers) - {""}) == len(workers) == 2 else ["rows", "columns"]
    counts = cells.questions[""].str.strip()
    pairs = cells.rows.assign(**{PAIR: ids.join_columns(cells.rows[[corner, COLUMN]]).array, CELLS: counts.array})
    pairs = pairs[(as_numbers(counts) != 0).to_numpy()]
    sides = [pairs.assign(**{SIDE: who, COLUMN: pairs[by]}) for who, by in zip(workers, (corner, COLUMN), strict=True)]
    rows = pd.concat(sides)
    return Layout(
        name="cross table, one cell per pair of labels",
        table=cells.table,
        rows=rows,
        task=[PAIR],
        worker=SIDE,
        questions={"": rows[COLUMN]},
        n_tasks=rows[CELLS],
        notices=[
            f"Read {table.name} as a cross table of two workers, {listing(workers)}, whose cells count tasks"
            f"{', without its totals' * bool(len(margins))}."
        ],
        inputs=cells.inputs,
        across=across,
    )


def _margins(cells: pd.DataFrame, down: pd.Series) -> tuple[pd.Index, list[str]]:
    """Return the rows of totals, and the other columns than theirs. A total is named so, or is last and adds up."""
    numbers = np.nan_to_num(as_numbers(pd.Series(cells.to_numpy().ravel())).to_numpy()).reshape(cells.shape)
    of_rows, of_columns = (
        names.map(folded).isin(_MARGINS).to_numpy(copy=True) for names in (down, pd.Series(cells.columns))
    )
    for is_total, lines in ((of_rows, numbers), (of_columns, numbers.T)):
        if len(lines) > 2 and lines[-1].any() and (lines[-1] == lines[:-1].sum(axis=0)).all():
            is_total[-1] = True
    return cells.index[of_rows], list(cells.columns[~of_columns])


def _without_prefixes(table: Table, corner: str, across: list[str]) -> tuple[Table, list[str]]:
    """Return a table whose labels lack what marks their side, as in ``A: yes`` or R's ``X1``, if they then match."""
    position = table.body.columns[table.header.index(corner)]
    sides = table.body[position], pd.Series(across, dtype=ids.TEXT)
    down, labels = (names.str.replace(_PREFIX, r"\1", regex=True) for names in sides)
    if len(across) < 2 or sides[0].isin(across).any() or not labels.is_unique or set(down) != set(labels):
        return table, across
    header, body = pd.Series(table.header).replace(across, list(labels)).tolist(), table.body.copy()
    body[position] = down
    return replace(table, header=header, body=body), list(labels)


def _are_words(cells: np.ndarray) -> bool:
    numbers = [as_number(cell) for cell in cells if isinstance(cell, str)]
    return numbers.count(None) > 0.7 * len(numbers)


def _doubt(table: Table, corner: str, across: list[str]) -> str | None:
    """Return None for a table that is no cross table, and else a warning, or "" if it surely is one."""
    rows = table.rows.loc[:, ~table.rows.columns.duplicated()]
    down = rows[corner].map(lambda name: ids.as_text(name).lower())
    names = [ids.as_text(name).lower() for name in across]
    common = list(down[down.isin(names)])
    if len(common) < max(2, 0.5 * len({*names, *down})) or not down.is_unique or len(set(names)) < len(names):
        return None
    cells = rows[across].set_axis(names, axis=1).set_axis(pd.Index(down)).loc[common, common]
    numbers = as_numbers(pd.Series(cells.to_numpy().ravel())).to_numpy().reshape(cells.shape)
    on = np.eye(len(common), dtype=bool)
    if np.isfinite(numbers).sum() <= cells.notna().to_numpy()[~on].sum() / 2:
        return None
    same, other = np.nan_to_num(numbers[on]), np.nan_to_num(numbers[~on])
    agrees, are_named = same.mean() > 2 * other.mean(), role_of(corner) == "task"
    # Tasks and workers may both be numbered from 1, so numbers as names are little evidence.
    are_numbered, is_large = as_numbers(pd.Series(common)).notna().all(), np.nanmax(numbers) >= 10
    is_striking = (agrees and len(common) > 2) or (is_large and (agrees or same.min() > 100 or not same.any()))
    if are_numbered and (are_named or not is_striking or not (same.any() or other.all())):
        return None
    if agrees and (is_large or not are_numbered):
        return ""
    how = (
        "If it counts tasks by the labels of two workers, set layout (--layout) to 'cross'; "
        f"if it has one row per task and one column per worker, {how_wide(table, [corner], across)}."
    )
    if not same.any() or (other % 1).any():
        raise DataError(
            f"{table.source} sets the same names against each other, as a matrix of wins does; for comparisons, use "
            f"bc.rank (bayescrowd rank). {how}"
        )
    return None if are_named else f"Took {table.name} for a cross table. {how}"
