"""Batch results from Amazon Mechanical Turk."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from bayescrowd.core import ids
from bayescrowd.core.columns import columns_named
from bayescrowd.core.ids import TEXT
from bayescrowd.io.exports import radios
from bayescrowd.io.exports.cells import combination, first_of, has, is_true, with_prefix
from bayescrowd.io.exports.export import Export
from bayescrowd.io.formats.records import flat_frame, parse_cells
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, require_distinct_names
from bayescrowd.support.errors import plural, show

Numbered = dict[str, dict[int, str]]  # From a name without its number, to each number's column.

_NUMBERED_QUESTION = re.compile(r"(q|question)[ _-]?(answer)?", re.IGNORECASE)


def read(table: Table, choices: Choices) -> Export | None:
    rows = table.rows
    if not (has(rows, "WorkerId") and with_prefix(rows, "Answer.")):
        return None
    require_distinct_names(table)
    rows, notices = _with_form_answers(rows, table.source), []
    inputs, answers = with_prefix(rows, "Input."), _answers(rows)
    assignment = first_of(rows, "AssignmentId")
    task = ["HITId"] if has(rows, "HITId") else sorted(inputs.values())
    if page := _page(inputs, answers, [*choices.named, *choices.question]):
        rows, answers, assignment = _unstacked(rows, answers, assignment, *page)
        inputs = with_prefix(rows, "Input.")
        task = sorted(inputs.values())
        n_items = len(next(iter(page[1].values())))
        notices.append(
            f"Split each page of {table.name} into {plural(n_items, 'numbered item')}, which are identified by their "
            "inputs."
        )
        if n_items == 2 and any(_NUMBERED_QUESTION.fullmatch(stem) for stem in page[1]):
            first = next(iter(next(iter(page[1].values())).values()))
            table = table.doubting(
                f"The numbered answers in {table.name} may be two questions on one pair of inputs, and not a page of "
                f"two items. To read one of them, name it with label= (--label {shlex.quote(first)})."
            )

    has_buttons = any(name.count(".") > 1 or name == "Answer.taskAnswers" for name in table.header)
    is_one_named = (choices.question or (choices.label,)) in [
        (name,) for name in answers if radios.is_button(answers[name])
    ]
    if has_buttons and not is_one_named:
        answers, buttons = radios.grouped(answers), answers
        notices += [f"Read the buttons {show(name)} as one question." for name in answers if name not in buttons]

    status = first_of(rows, "AssignmentStatus").str.lower()
    is_marked = first_of(rows, "RejectionTime", "Reject").notna() & first_of(rows, "ApprovalTime").isna()
    return Export(
        name="MTurk batch results",
        table=table,
        rows=rows,
        task=task,
        worker="WorkerId",
        questions=answers,
        inputs=list(inputs.values()),
        status=status.mask(is_marked & (status != "approved"), "rejected"),
        assignment=assignment,
        posting=first_of(rows, "HITId"),
        notices=notices,
    )


def _with_form_answers(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return the rows with the JSON that a Crowd HTML form may give spread over columns."""
    for name in columns_named(rows, "Answer.taskAnswers"):
        forms = [form if isinstance(form, list) else [form] for form in parse_cells(rows[name], source)]
        merged = [{k: v for part in form if isinstance(part, dict) for k, v in part.items()} for form in forms]
        spread = flat_frame(merged).add_prefix("Answer.").set_axis(rows.index)
        rows = pd.concat([rows.drop(columns=name), spread.drop(columns=rows.columns, errors="ignore")], axis=1)
    return rows


def _answers(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Return each question's answers. A form may give a column of true and false for each option."""
    answers = {}
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for name, column in with_prefix(rows, "Answer.").items():
        question, dot, option = name.partition(".")
        if dot and option != "label" and rows[column].dropna().str.lower().isin(("true", "false")).all():
            options[question][option] = column
        else:
            answers[name.removesuffix(".label")] = rows[column].mask(rows[column] == "{}")  # An empty field.
    for question, columns in options.items():
        if len(columns) == 1:  # A lone checkbox.
            answers[question] = rows[next(iter(columns.values()))]
            continue
        ticks = rows[list(columns.values())].apply(is_true).to_numpy(bool)
        chosen = [combination([option for option, tick in zip(columns, row, strict=True) if tick]) for row in ticks]
        answers[question] = pd.Series(chosen, rows.index, TEXT, name=f"Answer.{question}")
    return answers


def _page(inputs: dict[str, str], answers: dict[str, pd.Series], named: list[str]) -> tuple[Numbered, Numbered] | None:
    """Return the numbered inputs and questions, if a HIT is a page of items and the user named no single one."""
    for place in (-1, 0):  # A name may number its question too, before or after the item.
        questions = _numbered(answers, place)
        numbers = max((set(columns) for columns in questions.values()), key=len, default=set())
        questions = {stem: columns for stem, columns in questions.items() if set(columns) <= numbers}
        for input_place in (place, -1 - place):
            items = {s: c for s, c in _numbered(inputs, input_place).items() if numbers <= set(c)}
            if not items or not questions:
                continue
            singles = {inputs[name] for columns in items.values() for name in columns.values()}
            singles |= {
                str(n) for columns in questions.values() for q in columns.values() for n in (q, answers[q].name)
            }
            if singles.isdisjoint(named) and any(_alike(answers[q] for q in c.values()) for c in questions.values()):
                return {s: {n: inputs[name] for n, name in c.items()} for s, c in items.items()}, questions
    return None


def _numbered(names: Iterable[str], place: int) -> Numbered:
    found: Numbered = defaultdict(dict)
    for name in names:
        if numbers := list(re.finditer(r"[ _-]?([0-9]+)", name)):
            number = numbers[place]
            found[(name[: number.start()] + name[number.end() :]).strip(" _-") or "item"][int(number[1])] = name
    return {stem: columns for stem, columns in found.items() if len(columns) > 1}


def _alike(columns: Iterable[pd.Series]) -> bool:
    """Return whether columns may answer one question: those with several labels each have one in common."""
    varied = [labels for column in columns if len(labels := set(column.dropna().str.lower())) > 1]
    return len(varied) < 2 or sum(map(len, varied)) > len(set.union(*varied))


def _unstacked(
    rows: pd.DataFrame, answers: dict[str, pd.Series], assignment: pd.Series, items: Numbered, questions: Numbered
) -> tuple[pd.DataFrame, dict[str, pd.Series], pd.Series]:
    """Return rows, answers and assignments with a row for each item of each page."""
    numbered = [column for columns in items.values() for column in columns.values()]
    shared = rows.drop(columns=[*numbered, *with_prefix(rows, "Answer.").values()])
    of_page = answers.keys() - {name for columns in questions.values() for name in columns.values()}
    parts: list[pd.DataFrame] = []
    for number in sorted({number for columns in questions.values() for number in columns}):
        own = {f"Input.{stem}": rows[columns[number]] for stem, columns in items.items()}
        own |= {f"Answer.{stem}": answers[columns[number]] for stem, columns in questions.items() if number in columns}
        part = shared.assign(**own, **{"(assignment)": assignment + f"|{number}"})
        for hit in columns_named(rows, "HITId"):
            part[hit] = ids.join_columns(part[[hit]].assign(number=str(number)))
        if not parts:  # A question on the whole page is answered once.
            part = part.assign(**{f"Answer.{name}": answers[name] for name in of_page - questions.keys()})
        parts.append(part[part[list(own)].notna().any(axis=1)])  # The last page may have empty places.
    stacked = pd.concat(parts).astype(TEXT).sort_index(kind="stable")
    return stacked, {name: stacked[c] for name, c in with_prefix(stacked, "Answer.").items()}, stacked["(assignment)"]
