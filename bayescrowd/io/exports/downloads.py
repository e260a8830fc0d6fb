"""Exports that overlap: which tasks, workers and answers are the same in each."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from bayescrowd.core.columns import REMARKS, folded
from bayescrowd.core.encoding import first_row
from bayescrowd.io.exports.cells import first_of
from bayescrowd.io.exports.export import GOLD, without_upload_prefixes
from bayescrowd.io.layout import Layout, short_name
from bayescrowd.support.errors import DataError, note, plural, show

# A later download knows more of an assignment, whichever file is named first.
_FINALITY = {"active": -1, "draft": -1, "rejected": 2, "approved": 3, "accepted": 3}
_FINALITY |= dict.fromkeys(("skipped", "expired", "cancelled", "discarded", GOLD), 1)
_ANSWER = ["question", "task", "worker"]


def worker_names(layouts: Sequence[Layout]) -> dict[str, str]:
    """Return the name of each worker whom some download knows only by a number."""
    pairs = pd.DataFrame(list(set().union(*(layout.aliases for layout in layouts))), columns=["number", "name"])
    return dict(pairs.drop_duplicates("number", keep=False).itertuples(index=False))


def check_task_ids(layouts: Sequence[Layout], notices: list[str]) -> None:
    """Refuse exports that give the same ids to other tasks, as separate projects do. A few may have been edited."""
    numbered = [layout for layout in layouts if layout.is_export and layout.task in (["id"], ["column"])]
    tasks = [(layout.table.name, inputs_by_id(layout)) for layout in numbered] if len(numbered) > 1 else []
    for (name, one), (other_name, other) in combinations(tasks, 2):
        is_unrelated = one.columns.intersection(other.columns).empty and bool(one.shape[1] and other.shape[1])
        one, other = one.align(other, join="inner")
        differ = ((one != other) & one.notna() & other.notna()).any(axis=1) | is_unrelated
        if not differ.any():
            continue
        ids = f"{plural(differ.sum(), 'task id')}, such as {show(differ.idxmax())}"
        cause = f"{name} and {other_name} have different inputs under {ids}"
        remedy = (
            f"If they are different tasks, set task (--task) to 'inputs', and otherwise to {show(numbered[0].task[0])}."
        )
        if differ.mean() > 0.5:
            raise DataError(f"{cause}. {remedy}")
        note(notices, f"{cause}; assumed that the inputs were edited. {remedy}")


def inputs_by_id(layout: Layout) -> pd.DataFrame:
    """Return each task's inputs, without what a server or a download adds to them."""
    names = {short_name(name): name for name in layout.inputs if folded(short_name(name)) not in REMARKS}
    ids = first_of(layout.rows, *layout.task[:1])
    is_first = (ids.notna() & ~ids.duplicated()).to_numpy()
    inputs = pd.DataFrame({short: layout.rows[name].array for short, name in names.items()}, pd.Index(ids))[is_first]
    # Each download may sign a link anew.
    return without_upload_prefixes(inputs).replace(
        r"^(https?://[^?]*)\?.*(?i:signature|sig|token)=.*", r"\1", regex=True
    )


def once_each(rows: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Return the latest row of each assignment's answer to each task."""
    keys = rows[["assignment", "posting", *_ANSWER, "updated", "label"]].reset_index(drop=True)
    if (unnamed := keys["assignment"].isna() & keys["posting"].notna()).any():  # A copy without the column of ids.
        named = keys.groupby(["posting", *_ANSWER], dropna=False)["assignment"].transform("last")
        keys["assignment"] = keys["assignment"].mask(unnamed, named.fillna(keys["posting"]))
    keys["finality"] = rows["status"].map(_FINALITY).astype(float).fillna(0).to_numpy()
    latest_last = keys[keys["assignment"].notna()].sort_values(["updated", "finality"], na_position="first")
    stale = keys.index.isin(latest_last.index[latest_last.duplicated(["assignment", *_ANSWER], keep="last")])
    if not stale.any():
        return rows
    notices.append(f"Set aside {plural(stale.sum(), 'answer')} downloaded twice ({first_row(rows, stale)}).")
    versions = latest_last.dropna(subset="label").drop_duplicates(["assignment", *_ANSWER, "updated", "label"])
    at_odds = keys.index.isin(versions.index[versions.duplicated(["assignment", *_ANSWER, "updated"], keep="last")])
    if at_odds.any():
        note(
            notices,
            f"Set aside {plural(at_odds.sum(), 'answer')} that another copy gives differently, with no time to "
            f"tell which is later ({first_row(rows, at_odds)}). If each file is another person's work, set worker "
            "(--worker) to 'files'.",
        )
    return rows[~stale]
