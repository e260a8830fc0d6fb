"""Comparisons from files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import pandas as pd

from bayescrowd.core.columns import CRITERIA, Names, as_names, folded
from bayescrowd.core.encoding import Repeats, first_row
from bayescrowd.core.ids import TEXT
from bayescrowd.io import questions, spelling
from bayescrowd.io.exports import as_export
from bayescrowd.io.formats import File, open_files
from bayescrowd.io.formats.table import Table
from bayescrowd.io.gathering import CARRIED, gather, stacked
from bayescrowd.io.layout import INPUTS, Choices, Layout, short_name
from bayescrowd.rankings import columns
from bayescrowd.rankings.choices import PairChoices, WinnerIs
from bayescrowd.rankings.columns import Picked, pick_comparisons
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.encoding import encode
from bayescrowd.rankings.matrix import Matrix
from bayescrowd.rankings.number_columns import NUMBERS
from bayescrowd.rankings.winners import is_outcome
from bayescrowd.support.errors import DataError, listing, plural, show
from bayescrowd.support.files import PathLike

_GROUPED = r"-?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?"
_OPTIONAL = {"count", "tie", "ties", "criterion", "p_left"}  # Roles that only some of the files may have.


def read_comparisons(
    path: PathLike | Sequence[PathLike],
    *,
    left: str | None = None,
    right: str | None = None,
    winner: str | None = None,
    loser: str | None = None,
    worker: str | Literal[False] | None = None,
    task: str | Sequence[str] | Literal[False] | None = None,
    count: str | Literal[False] | None = None,
    wins: Sequence[str] | None = None,
    scores: Sequence[str] | None = None,
    left_won: object = None,
    right_won: object = None,
    tie: object = None,
    missing: object = None,
    question: Names = None,
    winner_is: WinnerIs = None,
    repeats: Repeats = "all",
    keep_rejected: bool = False,
    sheet: Names = None,
    encoding: str | None = None,
) -> Comparisons:
    """Return the comparisons in a file, or in several files that are read as one.

    In a labelling tool's export, the items are input columns, and ``question`` or ``winner`` names the question.

    Parameters
    ----------
    path
        A file or a list of files, in any format that `read_votes` takes.
    left, right, winner, loser, worker, task, count, wins, scores
        These name the columns, as for `Comparisons.from_frame`.
    left_won, right_won, tie, missing, question, winner_is, repeats
        These say how to read the outcomes and which of them count, as for `Comparisons.from_frame`.
    keep_rejected, sheet, encoding
        These are the same as for `read_votes`.

    Returns
    -------
    Comparisons
        The checked comparisons. Their ``notices`` say what was assumed or set aside.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pandas as pd
    >>> import bayescrowd as bc
    >>> table = pd.DataFrame({"left": ["tea", "milk"], "right": ["milk", "water"], "winner": ["tea", "tie"]})
    >>> with TemporaryDirectory() as folder:
    ...     table.to_csv(Path(folder, "pairs.csv"), index=False)
    ...     pairs = bc.read_comparisons(Path(folder, "pairs.csv"))
    >>> pairs.n_ties, pairs.items.tolist()
    (1, ['milk', 'tea', 'water'])
    """
    choices = PairChoices.checked(
        left=left, right=right, winner=winner, loser=loser, worker=worker, task=task, count=count, wins=wins,
        scores=scores, left_won=left_won, right_won=right_won, tie=tie, missing=missing, question=question,
        winner_is=winner_is,
    )  # fmt: skip
    files = open_files(path, "Comparisons", named=as_names(choices.named), sheet=sheet, encoding=encoding)
    return read(files, choices, keep_rejected).pairs.keeping(repeats)


class Part(NamedTuple):
    """One table of comparisons, and how it was read."""

    table: Table
    layout: str
    picked: Picked


class Reading(NamedTuple):
    pairs: Comparisons
    parts: list[Part]

    @property
    def tables(self) -> list[Table]:
        return [part.table for part in self.parts]


def has_comparisons(file: File) -> bool:
    """Return whether a file is plainly one of comparisons."""
    return any(columns.has_comparisons(table.rows) for table in file.tables)


def read(files: Sequence[File], named: PairChoices, keep_rejected: bool) -> Reading:
    """Return the comparisons in open files."""
    label = None if named.winner is None else str(named.winner)
    choices = Choices.checked(worker=as_names(named.worker or None), label=label, keep_rejected=keep_rejected)
    found = [x for file in files for x in file.read(lambda t: as_export(t, choices) or _plain(t, named))]
    notices: list[str] = []
    parts = [part for part in found if isinstance(part, Part)]
    for part in parts:
        part.table.report(notices)
        notices += part.picked.notices
    if exports := [layout for layout in found if isinstance(layout, Layout)]:
        # A question is one of the form's, unless an input names it as a criterion.
        inputs = [x.rows[name] for x in exports for name in x.inputs if folded(short_name(name)) in CRITERIA]
        criteria = {folded(cell) for column in inputs for cell in column.unique()}
        of_form = tuple(str(name) for name in named.question if folded(name) not in criteria)
        if not parts:
            named = replace(named, question=tuple(name for name in named.question if str(name) not in of_form))
        parts += _from_exports(exports, named, replace(choices, question=of_form), notices)
    for part in parts:
        first, other = parts[0].picked.roles, part.picked.roles
        if set(other) - _OPTIONAL != set(first) - _OPTIONAL:
            raise DataError(
                f"{parts[0].table.source} has {listing(first.columns)}, but {part.table.source} has "
                f"{listing(other.columns)}; give every file the same columns."
            )

    # Types are settled over all the files at once, so that an id means the same in each.
    tables = {part.table.source: part.picked.roles for part in parts}
    if any("count" in table for table in tables.values()):
        tables = {source: table.assign(count=table.get("count", "1")) for source, table in tables.items()}
    rows = stacked(tables)
    for name, roles in (("item", ["left", "right"] if "left" in rows else ["winner", "loser"]), *_ALONE):
        if roles[0] in rows and len(rows):
            parsed = spelling.parse_ids(pd.concat([rows[role] for role in roles]).rename(name), notices).array
            rows = rows.assign(**{role: parsed[n * len(rows) : (n + 1) * len(rows)] for n, role in enumerate(roles)})
    if len(tables) > 1:
        _note_overlap(rows, notices)
    whole = parts[0].picked._replace(
        roles=rows,
        others=pd.concat([part.picked.others for part in parts]),
        words={word: outcome for part in parts for word, outcome in part.picked.words.items()},
        notices=notices,
    )
    pairs = Comparisons(**encode(whole, named))
    for distinct in (pairs.items, pairs.workers, pairs.tasks):
        spelling.refuse_rounded(distinct)
    return Reading(pairs, parts)


_ALONE = (("worker", ["worker"]), ("task", ["task"]))


def _note_overlap(rows: pd.DataFrame, notices: list[str]) -> None:
    """Say so if files share rows. Without workers, different votes may look the same, so all of a file's rows must."""
    files = pd.Series(pd.factorize(rows.index.get_level_values("file"))[0])
    groups = rows.groupby(list(rows.columns), dropna=False, sort=False).ngroup().to_numpy()
    first, last = (files.groupby(groups).transform(end) for end in ("min", "max"))
    again = (files != first).to_numpy()
    if again.any() and ("worker" in rows or (first != last).groupby(files).all().any()):
        notices.append(
            f"Found {plural(again.sum(), 'row')} that an earlier file has too ({first_row(rows, again)}). Every one "
            "counts; if the files overlap, remove the copies."
        )


def _plain(table: Table, named: PairChoices) -> Part:
    if not named.named and _is_bare_matrix(table):
        notice = f"{table.name} has no header; numbered its items from 0."
        table = table.without_header([str(n) for n in range(len(table.header))]).noting(notice)
    elif not named.named and _lacks_header(table):
        notice = f"{table.name} has no header; read its columns as left, right, winner."
        table = table.without_header(["left", "right", "winner"]).noting(notice)
    return _part(table, pick_comparisons(table.rows, named, table.name))


def _part(table: Table, picked: Picked, layout: str | None = None) -> Part:
    """Return a table's part, with points for any decimal commas in the columns that may be numbers."""
    if table.decimal_comma:
        numbers = picked.roles.filter(NUMBERS).astype(TEXT)
        filled = pd.Series(numbers.to_numpy().ravel(), dtype=TEXT).dropna()
        pointed = filled[filled.str.contains(".", regex=False)]
        if 0 < len(pointed) < len(filled) and pointed.str.fullmatch(_GROUPED).all():
            table = table.doubting(
                f"Read the point in {show(pointed.iloc[0])} of {table.name} as a thousands separator."
            )
            numbers = numbers.replace(r"\.", "", regex=True)
        roles = picked.roles.assign(**_with_points(numbers))
        picked = picked._replace(roles=roles, others=picked.others.assign(**_with_points(picked.others)))
    return Part(table, layout or picked.layout, picked)


def _with_points(cells: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        str(name): column.astype(TEXT).str.replace(r"([0-9]),([0-9])", r"\1.\2", regex=True)
        for name, column in cells.items()
    }


def _is_bare_matrix(table: Table) -> bool:
    """Return whether a table is a square of numbers with zeros across it, as NumPy saves a matrix of wins."""
    if table.header_row is None or len(table.header) != len(table.rows) + 1:
        return False
    square = table.without_header(table.header).body.apply(pd.to_numeric, errors="coerce")
    return bool(square.notna().all(axis=None) and not square.to_numpy().diagonal().any())


def _lacks_header(table: Table) -> bool:
    """Return whether three columns start with two items that meet again, and a winner."""
    if table.header_row is None or len(table.header) != 3:
        return False
    left, right, winner = table.header
    return (
        Matrix.find(table.rows) is None
        and (winner in (left, right) or is_outcome(winner))
        and bool(table.body.isin([left, right]).any(axis=None))
    )


def _from_exports(exports: list[Layout], named: PairChoices, choices: Choices, notices: list[str]) -> list[Part]:
    """Return the answers in exports as winners, beside the inputs that hold the items."""
    exports, parts = questions.choose(exports, choices, notices), []
    rows = gather(exports, replace(choices, carry=(INPUTS,)), notices, of_tasks=False)
    for layout in exports:
        own = rows[rows.index.get_level_values("file") == layout.table.source].droplevel("file")
        inputs = {f"{CARRIED}{name}": short_name(name) for name in layout.inputs}
        table = own[list(inputs)].rename(columns=inputs).assign(winner=own["label"], worker=own["worker"])
        picked = pick_comparisons(table, _among_inputs(table[list(inputs.values())], named, layout), layout.table.name)
        parts.append(_part(layout.table, picked, layout.name))
        notices += picked.notices
        if named.left is None or named.right is None:
            items = listing([picked.columns[side] for side in ("left", "right")])
            notices.append(f"Read the inputs {items} as the left and right items.")
    return parts


def _among_inputs(inputs: pd.DataFrame, named: PairChoices, layout: Layout) -> PairChoices:
    """Return the choices for an export's inputs, beside its winners and workers. No input counts votes unasked."""
    if named.wins or named.scores:
        raise DataError(f"{layout.table.source} is an export, whose answers are winners; leave out wins and scores.")
    left, right, count = (name and short_name(str(name)) for name in (named.left, named.right, named.count))
    if (items := columns.find_items(inputs, PairChoices(left=left, right=right))) is None:
        raise DataError(
            f"cannot tell the two items among the inputs of {layout.table.source} ({listing(inputs.columns, 20)}); "
            "name them with left= and right= (--left and --right)."
        )
    task = named.task and tuple(map(short_name, as_names(named.task)))
    worker = named.worker is not False and "worker"
    return replace(
        named, left=items.left, right=items.right, winner="winner", worker=worker, task=task, count=count or False
    )
