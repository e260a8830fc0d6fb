"""Exports whose worker ids do not name people, so that their files do."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from bayescrowd.core import ids
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports import downloads
from bayescrowd.io.exports.cells import has
from bayescrowd.io.exports.export import FILES, Export, stem
from bayescrowd.io.layout import Choices, Layout, short_name
from bayescrowd.support.errors import DataError, listing, note, show

_MOST_COMPARED = 1000


def identified(layouts: Sequence[Layout], choices: Choices, notices: list[str]) -> list[Layout]:
    """Return the layouts with workers and tasks that mean the same in every file."""
    found = list(layouts)
    exports = {n: x for n, x in enumerate(layouts) if isinstance(x, Export) and x.questions and len(x.rows)}
    for kind in dict.fromkeys(export.worker_ids for export in exports.values()):
        alike = {n: export for n, export in exports.items() if export.worker_ids == kind}
        given = list(alike.values())
        named = _with_people(given, choices, notices)
        if not choices.task and (kind == "members" or (kind == "accounts" and named is not given)):
            named = _with_common_tasks(named, notices)
        for n, export in zip(alike, named, strict=True):
            found[n] = export
    return found


def _with_people(exports: list[Export], choices: Choices, notices: list[str]) -> list[Export]:
    first = exports[0]
    if choices.worker == (FILES,) and not has(first.rows, FILES):
        return [_worked_by(export, name, FILES) for export, name in zip(exports, _file_names(exports), strict=True)]
    if first.worker_ids == "people":
        return exports
    origins, have_rival_ids = _origins(exports)
    if have_rival_ids:
        exports = [_apart(export, origin) for export, origin in zip(exports, origins, strict=True)]
    if choices.worker or choices.unknown_workers:
        return exports
    files = pd.Series(_file_names(exports)).groupby(origins).transform("min").tolist()
    accounts = pd.concat(
        [pd.DataFrame({"origin": n, "id": _accounts(export)}) for n, export in zip(origins, exports, strict=True)]
    ).drop_duplicates()
    keep = f"To use the ids instead, set worker (--worker) to {show(first.worker)}."
    if first.worker_ids == "sessions":
        notices.append(f"No annotator is named, so each file was read as one worker's: {listing(sorted(set(files)))}.")
    elif have_rival_ids and accounts["id"][accounts["id"].duplicated()].str.isdigit().any():
        notices.append(f"The files come from several servers, so their workers were named after the files. {keep}")
    elif _share_an_account(exports, origins.tolist(), accounts):
        note(
            notices, f"One account did the same tasks in several files; read each file as a different person's. {keep}"
        )
    else:
        _check_lone(first, accounts["id"], notices)
        return exports
    n_accounts = accounts["origin"].value_counts()
    named = []
    for export, origin, file in zip(exports, origins, files, strict=True):
        own = export.worker_column(Choices())
        is_team = first.worker_ids == "accounts" and n_accounts.get(origin, 0) > 1
        named.append(_worked_by(export, own.mask(own.str.isdigit(), f"{file}/" + own) if is_team else file))
    return named


def _accounts(export: Export) -> pd.Series:
    return export.worker_column(Choices()).dropna().drop_duplicates()


def _worked_by(export: Export, who: str | pd.Series, column: str = "(table)") -> Export:
    workers = pd.Series(who, export.rows.index, TEXT) if isinstance(who, str) else who
    return replace(export, rows=export.rows.assign(**{column: workers.array}), worker=column)


def _apart(export: Export, origin: int) -> Export:
    """Return an export whose assignments cannot be taken for those of another origin."""
    return replace(export, assignment=None if export.assignment is None else export.assignment + f"@{origin}")


def _file_names(exports: Sequence[Export]) -> list[str]:
    """Return each file's name, with as much of its folder as tells it from the others."""
    paths = [Path(export.table.path).resolve() for export in exports]
    if len(set(paths)) < len(paths):
        return [export.table.sheet or stem(export.table) for export in exports]
    stems, names = [stem(export.table) for export in exports], []
    for path, name in zip(paths, stems, strict=True):
        folders = [other.parent.parts for other, its in zip(paths, stems, strict=True) if its == name]
        n_shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*folders, strict=False))))
        own = [part.removesuffix(".zip") for part in path.parent.parts[n_shared:]]
        names.append("/".join(own if own and len(set(stems)) == 1 else [*own, name]))
    return names


def _origins(exports: Sequence[Export]) -> tuple[np.ndarray, bool]:
    """Return a number that the downloads of one project share, and whether two give one id to different work."""
    if exports[0].worker_ids == "members":
        return pd.factorize(pd.Index([Path(x.table.path).resolve().parent for x in exports]))[0], False
    is_copy, have_rival_ids = np.zeros((len(exports), len(exports)), bool), False
    for (i, one), (j, other) in combinations(enumerate(export.stamps for export in exports), 2):
        shared = islice(filter(other.__contains__, one), _MOST_COMPARED)
        if same := [one[key] == other[key] or not (one[key] and other[key]) for key in shared]:
            is_copy[i, j] = np.mean(same) > 0.5
            have_rival_ids |= not is_copy[i, j]
    return connected_components(is_copy, directed=False)[1], have_rival_ids


def _share_an_account(exports: Sequence[Export], origins: list[int], accounts: pd.DataFrame) -> bool:
    """Return whether each project has one account, and one of these did mostly the same tasks in several."""
    if accounts["origin"].duplicated().any() or not accounts["id"].duplicated().any():
        return False
    work = pd.concat(
        [tasks.assign(origin=origin) for tasks, origin in zip(_tasks(exports), origins, strict=True)]
    ).drop_duplicates(["origin", "inputs"])
    work = work.merge(accounts.rename(columns={"id": "account"}), on="origin")
    return bool(work.duplicated(["account", "inputs"], keep=False).groupby(work["origin"]).mean().max() > 0.5)


def _check_lone(export: Export, accounts: pd.Series, notices: list[str]) -> None:
    if export.worker_ids == "members" and (accounts == "all").any():
        raise DataError(
            "a doccano file called 'all' holds a project's shared labels, and does not say who gave them. Export a "
            "project whose members do not share annotations or, if the file is one person's work, name it after them."
        )
    if export.worker_ids == "accounts" and set(accounts) == {"1"}:
        note(
            notices,
            "The only annotator is 1, as on every server that a person runs alone. Read such people's files together. "
            "To add them one by one, set worker to 'files' and task to 'inputs' (--worker files --task inputs) for "
            "each, starting with the first.",
        )


def _tasks(exports: Sequence[Export]) -> list[pd.DataFrame]:
    """Return each file's tasks: their ids, and the inputs that all the files have, or else the ids again."""
    inputs = [downloads.inputs_by_id(export) for export in exports]
    common = sorted(set.intersection(*(set(table.columns) for table in inputs)))
    return [
        pd.DataFrame({"id": x.index, "inputs": ids.join_filled(x[common]).array if common else x.index}) for x in inputs
    ]


def _with_common_tasks(exports: list[Export], notices: list[str]) -> list[Export]:
    """Return exports whose tasks are known by their inputs, if each project has numbered them in its own way."""
    if len(exports) < 2 or any(export.task != ["id"] for export in exports):
        return exports
    by_file = _tasks(exports)
    every = pd.concat(by_file)
    distinct = every.drop_duplicates()
    is_renumbered = distinct["inputs"].duplicated().sum() > max(x["inputs"].duplicated().sum() for x in by_file)
    is_reused = distinct["id"].duplicated().sum() > every["id"].duplicated().sum() / 2
    if not (is_renumbered or is_reused):
        return exports
    common = sorted(set.intersection(*(set(downloads.inputs_by_id(export).columns) for export in exports)))
    notice = f"The files number their tasks differently, so the tasks were identified by {listing(common)}."
    if is_renumbered:
        notices.append(notice)
    else:
        note(notices, f"{notice} They then share no task; if they should, name its column with task= (--task).")
    return [replace(x, task=[{short_name(c): c for c in x.inputs}[name] for name in common]) for x in exports]
