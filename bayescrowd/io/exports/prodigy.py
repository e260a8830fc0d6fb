"""Annotations from Prodigy."""

import pandas as pd

from bayescrowd.core.ids import TEXT, UNKNOWN
from bayescrowd.io.exports.cells import NONE, combination, first_of, has, spans_refused
from bayescrowd.io.exports.export import Export
from bayescrowd.io.formats.records import parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import listing, plural

_START_TIME = r"(?:.*-)?[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9]{2}-[0-9]{2}-[0-9]{2}"  # The id of a session without a name.
_NOT_INPUTS = ("answer", "accept", "options", "tokens")


def read(table: Table, choices: Choices) -> Export | None:
    rows = table.rows
    if not (has(rows, "answer") and (has(rows, "_task_hash") or has(rows, "_input_hash"))):
        return None
    require_distinct_names(table)
    is_choice = has(rows, "accept") or has(rows, "options")
    _refuse_spans(table, is_choice)
    who, answer = first_of(rows, "_annotator_id", "_session_id"), first_of(rows, "answer").str.lower()
    if is_choice:
        labels, status = _chosen(table, answer), answer.map({"reject": "rejected", "ignore": "skipped"})
    else:  # To accept or reject the label on show is the answer itself.
        labels, status = answer.rename("answer"), answer.map({"ignore": "skipped"})
    asked = None if is_choice or choices.task or not has(rows, "label") else first_of(rows, "label")
    hashes = ("_input_hash", "_task_hash") if is_choice else ("_task_hash", "_input_hash")
    task = next(name for name in hashes if has(rows, name))

    is_session, work = who.str.fullmatch(_START_TIME, na=False), first_of(rows, "_task_hash", "_input_hash")
    # Prodigy does not put a task to one person twice, so sessions that share tasks are several people's.
    is_nameless = (is_session | who.isna()).all() and not (who.groupby(work.array).nunique() > 1).mean() > 0.5
    notices = []
    if not (is_nameless or choices.worker):
        if n_unknown := int(who.isna().sum()):
            notices.append(f"Gave {plural(n_unknown, 'annotation')} without an annotator to an unknown worker each.")
        if is_session.any():
            table = table.doubting(
                f"Ids such as {listing(who[is_session].unique(), 2)} in {table.name} are sessions, and each counts as "
                "a worker. If a person has several, give each person's annotations as a file of its own."
            )
    stamps = zip(work, who.fillna("") + first_of(rows, "_timestamp").fillna(""), strict=True)
    return Export(
        name="Prodigy annotations",
        table=table,
        rows=rows.assign(_annotator_id=who.fillna(UNKNOWN)),
        task=[task],
        worker="_annotator_id",
        worker_ids="sessions" if is_nameless else "people",
        stamps={key: stamp for key, stamp in stamps if stamp},
        questions=dict.fromkeys([str(labels.name)] if asked is None else asked.dropna().unique(), labels),
        asked=asked,
        inputs=[name for name in rows.columns if not name.startswith(("_", "config.")) and name not in _NOT_INPUTS],
        status=status.astype(TEXT),
        assignment=first_of(rows, "_timestamp"),
        notices=notices,
    )


def _refuse_spans(table: Table, is_choice: bool) -> None:
    rows, views = table.rows, first_of(table.rows, "_view_id")
    if len(drawn := views[views.str.endswith(("_manual", "relations"), na=False)]):
        raise spans_refused(table.source, drawn.iloc[0])
    may_be_drawn = not is_choice and (views.fillna("blocks") == "blocks").all()
    # Spans that are only on show get rejected now and then.
    is_all_accepted = not first_of(rows, "answer").str.lower().eq("reject").any()
    has_spans = any(name.endswith("spans") for name in rows.columns) and (has(rows, "tokens") or is_all_accepted)
    if may_be_drawn and (has(rows, "relations") or has_spans):
        raise spans_refused(table.source, "relations" if has(rows, "relations") else "spans")


def _chosen(table: Table, answer: pd.Series) -> pd.Series:
    """Return the options that each line ticks. Where several may be ticked, to accept without any is an answer."""
    chosen = parse_cells(first_of(table.rows, "accept").rename("accept"), table.source)
    options = [combination(x) if isinstance(x, list) else x if isinstance(x, str) else None for x in chosen]
    has_several = any(isinstance(x, list) and len(x) > 1 for x in chosen)
    style = first_of(table.rows, "config.choice_style").fillna("multiple" if has_several else "single")
    is_none = (style == "multiple") & answer.isin(["accept"]) & pd.Series([x == [] for x in chosen], answer.index)
    return pd.Series(options, answer.index, TEXT, name="accept").mask(is_none, NONE)
