"""Which columns of a table hold votes, and which only look as if they did."""

import re
from collections.abc import Collection
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from bayescrowd.core.columns import CONTENTS, REMARKS, USUAL_NAMES, folded, names_a_task, names_a_worker, role_of
from bayescrowd.io import aspects
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices
from bayescrowd.io.layouts.agreement import n_matches
from bayescrowd.io.spelling import as_number
from bayescrowd.support.arrays import Codes
from bayescrowd.support.errors import DataError, listing, show

SUMMARIES = ("total", "sum", "mean", "avg", "average", "median", "std", "stdev", "majority", "consensus", "agreement")
_NOT_WORKERS = {
    *(folded(name) for role in ("task", "label", "gold") for name in USUAL_NAMES[role]),
    *(*SUMMARIES, *CONTENTS, *REMARKS),
    *("majorityvote", "final", "finallabel", "adjudicated", "expected", "correct", "count", "variance"),
    *("prediction", "predicted", "pred", "difficulty", "confidence", "batch", "split", "date", "timestamp"),
    *("turn", "seed", "temperature", "length", "tokens", "latency", "cost", "actual", "truevalue", "year", "sd"),
}
_YES_AND_NO = {"yes", "no", "y", "n", "true", "false", "t", "f", "1", "0"}
_ENOUGH_CELLS, _MOST_ODD_LABELS, _MOST_LONG_COLUMNS = 5, 3, 8
_ROWS_SAMPLED = 1000
_HOW = "If some columns are workers, name each with worker= (--worker)."


def is_no_worker(name: str, header: list[str]) -> bool:
    """Return whether a column's name shows that it describes the task, or sums up its votes."""
    if folded(name) in _NOT_WORKERS:
        return True
    # A word that several columns have, as in ann_agreement and bo_agreement, is the question.
    words = set(re.split(r"[\W_]+", name.lower())).intersection(SUMMARIES)
    return any(sum(word in other.lower() for other in header) == 1 for word in words) and not names_a_task(name)


def share_labels(columns: pd.DataFrame) -> pd.Series:
    """Return which columns have values that another has too in at least half of their cells."""
    position, label = _cells(columns)
    n_columns = np.bincount(np.unique(label * columns.shape[1] + position) // columns.shape[1])
    n_shared, n_cells = (np.bincount(position, w, columns.shape[1]) for w in (n_columns[label] > 1, None))
    return pd.Series(2 * n_shared >= n_cells, columns.columns)


def aspect_columns(rows: pd.DataFrame, choices: Choices) -> list[str]:
    """Return the columns that may say what a row's votes are about, and so hold neither votes nor the tasks' ids."""
    named = [column for name, column in rows.items() if folded(name) in aspects.NAMES]
    return [
        str(column.name)
        for column in named
        if column.nunique() <= max(1, len(rows) / 2)
        and (
            aspects.is_sure(column.name, choices)
            or aspects.has_wanted(column, choices)
            or not share_labels(rows.head(_ROWS_SAMPLED))[[str(column.name)]].any()
        )
    ]


def first_column(rows: pd.DataFrame, of_aspects: Collection[str]) -> str:
    """Return the column that names the tasks if no other does."""
    return next((name for name in rows.columns if name not in of_aspects), rows.columns[0])


def may_vote(column: pd.Series, labels: set[str]) -> bool:
    """Return whether a column with values of its own is a worker with odd labels, and not a text or a remark."""
    values = set(column.dropna().str.lower().unique())
    if len(strangers := values - labels) > _MOST_ODD_LABELS:
        return False
    is_short = all(len(value) <= 2 * max(map(len, labels), default=0) for value in strangers)
    return strangers != values or (is_short and column.count() < min(_ENOUGH_CELLS, len(column)))


def are_means(columns: pd.DataFrame) -> pd.Series:
    """Return which columns hold the mean of all the others, under whatever name."""
    found = pd.Series(False, columns.columns)
    numbers = columns.head(200).apply(pd.to_numeric, errors="coerce")
    has_fractions = (numbers % 1 > 0).any().to_numpy()
    if columns.shape[1] > 2 and has_fractions.sum() == 1:
        gaps = numbers.loc[:, has_fractions].iloc[:, 0] - numbers.loc[:, ~has_fractions].mean(axis=1)
        found[has_fractions] = gaps.abs().max() < 0.051
    return found


def votes_in_other_words(column: pd.Series, voters: pd.DataFrame, labels: set[str]) -> bool:
    """Return whether a column with values of its own seems to be a worker who spells the labels differently."""
    own = column.dropna().str.lower()
    values = set(own.unique())
    if not 1 < len(values) <= len(labels):
        return False
    if values | labels <= _YES_AND_NO or all(any(x.startswith(v) or v.startswith(x) for x in labels) for v in values):
        return True
    pairs = pd.DataFrame({"own": own, "usual": voters.bfill(axis=1).iloc[:, 0]}).dropna().value_counts()
    if (n_pairs := pairs.sum()) < 4 * _ENOUGH_CELLS:
        return False
    n_foreseen, n_commonest = pairs.groupby("own").max().sum(), pairs.groupby("usual").sum().max()
    return bool(n_pairs - n_foreseen < (n_pairs - n_commonest) / 2)


def without_totals(table: Table) -> Table:
    """Return a table without the last rows, if they are called ``Total`` or the like and are no tasks."""
    names, n_totals = table.body.iloc[:, 0], 0
    while n_totals < len(names) - 1 and folded(names.iloc[-1 - n_totals]).rstrip("s:") in (*SUMMARIES, "grandtotal"):
        n_totals += 1
    if not n_totals:
        return table
    rest, totals = table.body.iloc[:-n_totals], table.body.iloc[-n_totals:]
    values = totals.iloc[:, 1:].melt()["value"].dropna()
    are_labels = values.isin(rest.iloc[:, 1:].melt()["value"].unique()).all()
    if are_labels and not rest.iloc[:, 0].str.contains("[0-9]", na=True).all():  # The tasks may be words.
        return table
    return table.without_rows(totals.index).doubting(
        f"Set aside the summary {listing(list(totals.iloc[:, 0]))} at the end of {table.name}."
    )


def refuse_lookalikes(table: Table, voters: pd.DataFrame, keys: list[str], are_patterns: bool) -> None:
    """Refuse tables whose columns share values for another reason than being workers."""
    from scipy.sparse import coo_array, csgraph

    position, label = _cells(voters)
    size = voters.shape[1] + label.max(initial=0) + 1
    links = coo_array((np.ones(len(label)), (position, voters.shape[1] + label)), (size, size))
    groups = csgraph.connected_components(links, directed=False)[1][: voters.shape[1]]
    is_full, are_workers = bool(voters.notna().all(axis=None)), all(map(names_a_worker, voters.columns))
    is_named = bool(keys) and (not keys[0] or folded(keys[0]) in map(folded, USUAL_NAMES["task"]))
    how = _HOW
    if (np.bincount(groups) > 1).sum() > 1:
        other = voters.columns[groups != groups[0]]
        cause = f"the columns {listing(other, 3)} hold other values than {show(voters.columns[0])}"
    elif table.header_row and not is_named and all(voters.eq(name).any(axis=None) for name in voters.columns):
        cause = f"its first row ({listing(table.header, 4)}) holds labels, so it seems to lack a header"
        how = f"If it does, set layout (--layout) to 'matrix'; if not, {how_wide(table, keys, list(voters.columns))}."
    elif is_full and not (are_workers or are_patterns) and (pair := task_and_worker(table.rows, voters)):
        cause = (
            f"{listing(pair)} seldom repeat a pair of values, like the task and the worker in a table with one row "
            "per vote"
        )
        how = f"If they are, name the columns with task=, worker= and label= (--task, --worker, --label). {_HOW}"
    else:
        return
    raise DataError(f"cannot take the columns of {table.source} for workers: {cause}. {how}")


def refuse_opponents(table: Table, carried: Collection[str]) -> None:
    """Refuse two columns of the same names that never agree, beside an outcome: they are the sides of comparisons."""
    head = table.rows.head(_ROWS_SAMPLED)
    if len(head) < _ENOUGH_CELLS or head.shape[1] > 4 * _MOST_LONG_COLUMNS or any(map(names_a_worker, table.header)):
        return
    columns = [cells for name, cells in head.items() if not (role_of(str(name)) or name in carried)]
    for left, right in combinations([cells for cells in columns if cells.notna().all()], 2):
        if (left == right).any() or left.isin(right).mean() < 0.3 or as_numbers(left).notna().any():
            continue
        rest = [cells.dropna() for cells in columns if cells is not left and cells is not right]
        # Any other column of these names is the winner.
        are_outcomes = [not x.isin(left).any() or (x.eq(left) | x.eq(right)).sum() == x.isin({*left, *right}).sum()
                        for x in rest]  # fmt: skip
        if len({*left, *right}) > 2 and all(are_outcomes) and any(x.nunique() < len(head) for x in rest):
            raise DataError(
                f"{listing([left.name, right.name])} of {table.source} never agree, like the two sides of a "
                "comparison; for comparisons, use bc.rank (bayescrowd rank). If they are workers, name each with "
                "worker= (--worker)."
            )


def how_wide(table: Table, keys: list[str], voters: list[str]) -> str:
    """Return the options under which these columns are read as workers."""
    others = [name for name in table.header if name and name not in (*keys, *voters)]
    task = f", task (--task) to {show(keys[0])}" if keys and keys[0] and role_of(keys[0]) != "task" else ""
    return f"set layout (--layout) to 'wide'{task}" + f", and carry (--carry) {listing(others, 20)}" * bool(others)


def task_and_worker(rows: pd.DataFrame, voters: pd.DataFrame) -> list[str]:
    """Return two columns whose values recur but whose pairs of values do not, as ids in a long table behave."""
    if rows.shape[1] > _MOST_LONG_COLUMNS or len(rows) <= _ENOUGH_CELLS:
        return []
    codes = {str(name): pd.factorize(column)[0] for name, column in rows.items() if column.notna().all()}
    for task, worker in permutations(codes, 2):
        if worker not in voters or (voters.eq(voters[worker], axis=0).mean() > 0.6).sum() > 1:
            continue  # A column that agrees with another holds votes.
        tasks, workers = codes[task], codes[worker]
        n_tasks, n_workers = tasks.max() + 1, workers.max() + 1
        n_seen = n_matches(tasks * n_workers + workers)
        n_by_chance = n_matches(tasks) * n_matches(workers) / (len(rows) * (len(rows) - 1) / 2)
        is_grid = task in voters and n_tasks * n_workers == len(rows) and (np.diff(tasks) >= 0).all()
        if n_seen <= n_by_chance / 10 and n_by_chance >= (1 if is_grid else 8):
            return [task, worker]
    return []


def as_numbers(cells: pd.Series) -> pd.Series:
    """Return cells of text as numbers, with NaN for any other."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(np.array([*map(as_number, distinct), None], float)[codes], cells.index)


def spelled_alike(cells: pd.Series) -> Codes:
    """Return a code for each filled cell's value, whatever its case or its way to write a number."""
    codes, distinct = pd.factorize(cells)
    values = [cell.lower() if (number := as_number(cell)) is None else number for cell in distinct]
    return pd.factorize(np.array(values, object))[0][codes]


def _cells(columns: pd.DataFrame) -> tuple[Codes, Codes]:
    """Return the column of each filled cell, and a code for its value."""
    filled = [column.dropna() for _, column in columns.items()]
    positions = np.repeat(np.arange(len(filled)), list(map(len, filled)))
    return positions, spelled_alike(pd.concat(filled, ignore_index=True))
