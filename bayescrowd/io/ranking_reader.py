"""Whole rankings from files."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from bayescrowd.core.columns import Names, as_names
from bayescrowd.core.encoding import Repeats
from bayescrowd.core.ids import TEXT
from bayescrowd.io.answer_rows import read_rows, with_typed_ids
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import stacked
from bayescrowd.io.layout import Choices
from bayescrowd.io.layouts import recognise
from bayescrowd.orders import forms
from bayescrowd.orders.data import Rankings
from bayescrowd.rankings.columns import has_comparisons
from bayescrowd.support.errors import DataError
from bayescrowd.support.files import PathLike


def read_rankings(
    path: PathLike | Sequence[PathLike],
    *,
    ranking: str | None = None,
    item: str | None = None,
    position: str | None = None,
    worker: str | Literal[False] | None = None,
    label: str | None = None,
    top: bool = False,
    repeats: Repeats = "all",
    question: Names = None,
    keep_rejected: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> Rankings:
    """Return the whole rankings in a file, or in several files that are read as one.

    Parameters
    ----------
    path
        A file or a list of files, in any format that `read_votes` takes.
    ranking, item, position, worker, label, top, repeats
        These are the same as for `Rankings.from_frame`.
    question, keep_rejected, sheet, encoding
        These are the same as for `read_votes`.

    Returns
    -------
    Rankings
        The checked rankings. Their ``notices`` say what was assumed or set aside.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"worker": ["ann", "bo"], "order": ["tea>milk>water", "milk>tea>water"]})
    >>> with TemporaryDirectory() as folder:
    ...     table.to_csv(Path(folder, "orders.csv"), index=False)
    ...     rankings = bc.read_rankings(Path(folder, "orders.csv"))
    >>> rankings.n_votes, rankings.items.tolist()
    (2, ['milk', 'tea', 'water'])
    """
    names = forms.Names(ranking, item, position, worker, label)
    named = [name for name in vars(names).values() if isinstance(name, str)]
    files = open_files(path, "Rankings", named=named, sheet=sheet, encoding=encoding)
    return read(files, names, top, as_names(question), keep_rejected).keeping(repeats)


def has_rankings(file: File) -> bool:
    """Return whether a file is plainly one of whole rankings."""

    def has_orders(table: Table) -> bool:
        if (export := as_export(table, Choices())) is None:
            return forms.has_rankings(table.rows, has_comparisons(table.rows))
        return any((answers.str.count(" [>=] ") > 1).any() for answers in export.questions.values())

    try:
        return any(map(has_orders, file.tables))
    except DataError:
        return False


def read(
    files: Sequence[File], names: forms.Names, top: bool, question: Sequence[str], keep_rejected: bool
) -> Rankings:
    """Return the rankings in open files."""
    choices = Choices.checked(
        task=as_names(names.ranking), worker=as_names(names.worker or None), question=question,
        label=None if names.label is None else str(names.label), keep_rejected=keep_rejected,
    )  # fmt: skip
    notices: list[str] = []
    if any(as_export(table, choices) for table in files[0].tables):
        rows, _, notices = read_rows(files, choices, lambda table: recognise(table, choices))
        of_export = forms.Names(ranking="task", worker="worker", label="label")
        rows = forms.entries(rows[["task", "worker", "label"]], of_export, files[0].source, notices)
    elif question:
        raise DataError("question picks among an export's questions; for a table, name its column with label=.")
    else:

        def of_table(table: Table) -> tuple[Table, pd.DataFrame, list[str]]:
            return table, forms.entries(table.rows, names, table.source, own := list[str]()), own

        parts = {}
        for number, (table, entries, own) in enumerate(part for file in files for part in file.read(of_table)):
            table.report(notices)
            notices += own
            text = {role: entries[role].astype(TEXT) for role in ("ranking", "worker", "item")}
            parts[table.source] = entries.assign(**text, vote=entries["vote"] + (number << 32))
        rows = stacked(parts)
    return Rankings.of_entries(with_typed_ids(rows, ("ranking", "worker", "item"), notices), notices, top)
