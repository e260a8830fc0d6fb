"""Finding the task, worker and label columns of a table."""

import re
from collections.abc import Hashable, Sequence

import pandas as pd

from bayescrowd.core.ids import join_columns
from bayescrowd.support.errors import DataError, listing, show

Column = Hashable
TaskColumns = Hashable | Sequence[Hashable]
Names = str | Sequence[str] | None

USUAL_NAMES = {
    "task": ("task", "task_id", "item", "item_id", "question", "id"),
    "worker": ("worker", "worker_id", "annotator", "annotator_id", "rater", "coder", "judge"),
    "label": ("label", "answer", "rating", "response"),
    "gold": (
        *("gold", "truth", "true_label", "gold_label", "ground_truth", "ground_truth_label", "correct_label"),
        *("gold_answer", "true_answer", "correct_answer", "gold_standard"),
    ),
}
_FURTHER_NAMES = {
    "task": ("question_id",),
    "worker": ("rater_id", "coder_id", "judge_id", "performer", "user", "user_id"),
}
FREQUENCIES = ("count", "counts", "n", "freq", "frequency", "nvotes", "numvotes")
CRITERIA = ("criterion", "aspect", "dimension", "criteria")
# These name criteria if a worker answers once for each value.
MAY_BE_CRITERIA = ("metric", "attribute", "axis", "facet", "trait", "rubric", "category")
REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
CONTENTS = ("text", "sentence", "title", "prompt", "image", "audio", "video", "html", "url", "file", "filename")
_OTHER_KINDS = {
    ("numbers", "estimate"): ("value", "estimate", "guess", "price"),
    ("sets of tags", "tag"): ("tag", "tags", "labels"),
    ("whole rankings", "rank"): ("ranking", "position", "rank", "place", "order", "worst", "rank1"),
}

_NUMBERED_WORKER = re.compile(r"((worker|annotator|rater|coder|judge)(id)?|r)\d+")
_TASK_NAME = re.compile(
    r"(q|question|item|task|img|image|pic|picture|photo|clip|video|stimulus|document|tweet)\d+"
    r"|.*\?(\[.*\])?|.*\.(jpe?g|png|gif|wav|mp[34])"
)


def folded(name: object) -> str:
    """Return the spelling under which ``Task ID``, ``taskId`` and ``task_id`` are one name."""
    return re.sub(r"[\s_-]", "", str(name)).casefold()


_ROLES = {folded(n): role for usual in (USUAL_NAMES, _FURTHER_NAMES) for role, names in usual.items() for n in names}


def role_of(name: str) -> str | None:
    """Return the role for which a name is usual."""
    return _ROLES.get(folded(name))


def names_a_worker(name: str) -> bool:
    """Return whether a name is like ``Rater 2``."""
    return bool(_NUMBERED_WORKER.fullmatch(folded(name)))


def names_a_task(name: str) -> bool:
    """Return whether a name is like ``img2`` or ``Q2``, or is a question or a picture's file."""
    return bool(_TASK_NAME.fullmatch(folded(name)))


def columns_like(frame: pd.DataFrame, role: str) -> list[Column]:
    """Return the columns that carry the role's own name or, failing that, another usual one."""
    for names in (USUAL_NAMES[role][:1], USUAL_NAMES[role], _FURTHER_NAMES.get(role, ())):
        usual = set(map(folded, names))
        if found := [column for column in frame.columns if folded(column) in usual]:
            return list(found)
    return []


def columns_named(frame: pd.DataFrame, name: Column) -> list[Column]:
    """Return the columns with exactly this name or, failing that, with another spelling of it."""
    exact: list[Column] = [column for column in frame.columns if column == name]
    return exact or [column for column in frame.columns if isinstance(name, str) and folded(column) == folded(name)]


def pick(frame: pd.DataFrame, role: str, named: Column | None, source: str) -> pd.Series:
    """Return the column that plays a role: the one the user named, or the one with a usual name."""
    found = columns_like(frame, role) if named is None else columns_named(frame, named)
    option = f"{role}= (--{role} on the command line)"
    if not found:
        raise DataError(
            f"{source} has no column {show(role if named is None else named)} "
            f"(found {listing(frame.columns, most=20) or 'none'}); rename one, or name it with {option}."
            + (_other_commands(frame) if named is None else "")
        )
    if len(found) > 1:
        remedy = f"name one with {option}" if len(set(found)) > 1 else "give each its own name"
        raise DataError(f"{source} has several columns that could be the {role} ({listing(found)}); {remedy}.")
    return frame[found[0]]


def _other_commands(frame: pd.DataFrame) -> str:
    """Return a sentence for each other kind of answer that a column's name suggests."""
    names = [] if columns_like(frame, "label") else list(map(folded, frame.columns))
    hints = [(what, command) for (what, command), usual in _OTHER_KINDS.items() if not set(usual).isdisjoint(names)]
    return "".join(f" For {what}, use bc.{command} (bayescrowd {command})." for what, command in hints)


def as_names(given: object) -> tuple[str, ...]:
    """Return an option that takes one name or several as a tuple."""
    return () if given is None else tuple(map(str, given)) if isinstance(given, list | tuple) else (str(given),)


def task_columns(task: TaskColumns | None) -> list[Column | None]:
    """Return the names that ``task=`` stands for; a lone None means the usual name."""
    return (list(task) or [None]) if isinstance(task, list | tuple) else [task]


def pick_votes(
    frame: pd.DataFrame, task: TaskColumns | None, worker: Column | None, label: Column | None, source: str
) -> pd.DataFrame:
    """Return just the columns ``task``, ``worker`` and ``label``, under those names."""
    if label is None:
        refuse_comparisons(frame, source)
    parts = [pick(frame, "task", name, source) for name in task_columns(task)]
    workers, labels = pick(frame, "worker", worker, source), pick(frame, "label", label, source)
    require_distinct([column.name for column in (*parts, workers, labels)], source)
    tasks = join_columns(pd.concat(parts, axis=1))
    return pd.DataFrame({"task": tasks, "worker": workers, "label": labels}, copy=False)


def require_distinct(names: Sequence[Column], source: str) -> None:
    used = pd.Index(list(names), dtype=object, tupleize_cols=False)
    if used.has_duplicates:
        raise DataError(
            f"column {show(used[used.duplicated()][0])} of {source} would play two roles; "
            "name different columns for the task, the worker and the label."
        )


def refuse_comparisons(frame: pd.DataFrame, source: str) -> None:
    if any(folded(name) in ("winner", "winnermodela") for name in frame.columns) and not columns_like(frame, "label"):
        raise DataError(f"{source} has a winner but no label; for comparisons, use bc.rank (bayescrowd rank).")
