"""Holding a file of known answers to the aspect that the votes are about."""

from collections.abc import Collection, Sequence

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import CRITERIA, folded
from bayescrowd.io.aspects import NAMES, is_given, key, refuse_blanks, spellings
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Layout
from bayescrowd.support.errors import DataError, listing, show

# A category may be anything, even the answer. It counts only if the votes' questions are in such a column too.
TELLING_NAMES = tuple(name for name in NAMES if name != "category")


def narrowed(
    table: Table, tasks: pd.DataFrame, answers: pd.Series, layouts: Sequence[Layout], unmixed: Collection[str] = ()
) -> Table:
    """Return a table of known answers without those to questions that were not read. See `Choices.unmixed`."""
    beside = table.rows.drop(columns=[*tasks.columns, answers.name], errors="ignore")[is_given(answers)]
    columns = [column for name, column in beside.items() if folded(name) in NAMES and column.notna().any()]
    kept = beside.index
    if picked := _picked(table, columns, layouts, unmixed):
        aspects, is_chosen = picked
        columns, kept = [column for column in columns if column is not aspects], kept[is_chosen]
        if not is_chosen.all():
            notice = f"Used only the rows on {listing(aspects[is_chosen].unique())} in {table.name}."
            table = table.without_rows(aspects.index[~is_chosen]).noting(notice)
    for column in (column[kept] for column in columns if folded(column.name) in TELLING_NAMES):
        rows = pd.DataFrame({"aspect": _keys(column), "answer": answers[kept]})
        is_at_odds = (rows.groupby(ids.join_filled(tasks)[kept]).nunique() > 1).all(axis=1).any()
        if is_at_odds or (folded(column.name) in unmixed and rows["aspect"].nunique(dropna=False) > 1):
            raise DataError(
                f"{table.source} has answers on {listing(column.fillna('(empty)').unique())}; keep only the rows on "
                f"the aspect that the votes are about, or remove the column {show(column.name)} if it names none."
            )
    return table


def _picked(
    table: Table, columns: list[pd.Series], layouts: Sequence[Layout], unmixed: Collection[str]
) -> tuple[pd.Series, pd.Series] | None:
    """Return the column that names the votes' questions, if there is one, and which of its rows are on the chosen."""
    asked = [layout.asked for layout in layouts if layout.asked is not None]
    # A file with a column for each aspect is read by naming that column as the label.
    chosen = list(dict.fromkeys(n or str(answers.name) for x in layouts for n, answers in x.questions.items()))
    wanted = {key(spelling) for name in chosen for spelling in spellings(name)}
    known = wanted.union(*(map(key, column.dropna().unique()) for column in asked))
    own_names = {folded(column.name) for column in asked}
    if not own_names.isdisjoint((*CRITERIA, *unmixed)):
        own_names |= {*CRITERIA, *unmixed} - {"criteria"}  # That one often holds remarks on each task.
    found = [column for column in columns if folded(column.name) in own_names] or [
        column for column in columns if folded(column.name) in TELLING_NAMES and _keys(column).isin(known).any()
    ]
    if not found:
        return None
    aspects = max(found, key=lambda column: bool(_keys(column).isin(wanted).any()))
    refuse_blanks(table, aspects)
    if not (is_chosen := _keys(aspects).isin(wanted)).any():
        raise DataError(
            f"the column {show(aspects.name)} of {table.source} never has {listing(chosen)}; give the known answers "
            "to that question, or remove the column if it means something else."
        )
    return aspects, is_chosen


def _keys(column: pd.Series) -> pd.Series:
    return column.map(key, na_action="ignore")
