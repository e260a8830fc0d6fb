"""Choosing one among the questions that files ask."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bayescrowd.core.columns import columns_named, folded, pick
from bayescrowd.io import aspects
from bayescrowd.io.exports import people, wordings
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.support.errors import DataError, listing, show

_MOST_LISTED = 20


def choose(
    layouts: Sequence[Layout], choices: Choices, notices: list[str], task_table: pd.DataFrame | None = None
) -> list[Layout]:
    """Return the layouts with only the question that is to be read. In an export, ``label`` may name it too.

    Only then is it known which files have answers, and so whose they are.
    """
    wanted = list(choices.question)
    if not wanted and choices.label and any(layout.is_export for layout in layouts):
        wanted = [choices.label]
    layouts = aspects.assigned(layouts, choices, task_table)
    layouts = [_with_columns(layout, wanted) for layout in wordings.parted(layouts, wanted, notices)]
    answered = {
        name: layout
        for layout in layouts
        for name, answers in layout.questions.items()
        if name and (layout.asked is not None or answers.notna().any() or _is_meant(layout, name, wanted))
    }
    if wanted:
        chosen = [name for asked in wanted for name in _find(asked, answered)]
    elif len(answered) > 1:
        raise DataError(f"there are answers to several questions: {_listed(answered)}. {_how(answered)}")
    else:
        chosen = list(answered)
    if others := [name for name in answered if name not in chosen]:
        if unnamed := [layout for layout in layouts if "" in layout.questions]:
            raise aspects.unnamed_error(unnamed[0])
        notices.append(f"Read the answers to {listing(chosen)}, and left out those to {listing(others)}.")
    layouts = people.identified([_narrowed(layout, chosen) for layout in layouts], choices, notices)
    aspects.require_unmixed(layouts, choices, task_table)
    return layouts


def _with_columns(layout: Layout, wanted: list[str]) -> Layout:
    """Return an export in which a column that the user named is a question, whatever else it holds."""
    strangers = [
        name
        for name in wanted
        if layout.is_export
        and columns_named(layout.rows, name)
        and not any(_is_meant(layout, question, [name]) for question in layout.questions)
    ]
    if not strangers:
        return layout
    columns = {name: pick(layout.rows, "label", name, layout.table.source) for name in strangers}
    return replace(layout, questions=columns | (layout.questions if layout.asked is None else {}), asked=None)


def _is_meant(layout: Layout, question: str, wanted: Sequence[str]) -> bool:
    spellings = (*aspects.spellings(question), layout.questions[question].name)
    return not set(map(folded, spellings)).isdisjoint(map(folded, wanted))


def _find(wanted: str, answered: dict[str, Layout]) -> list[str]:
    found = [wanted] if wanted in answered else [n for n, layout in answered.items() if _is_meant(layout, n, [wanted])]
    if not answered:
        raise DataError(
            f"there is no question {show(wanted)}, since the file asks only one; leave out the option. If a column "
            "does name the questions, call it 'criterion'."
        )
    if len(found) != 1:
        cause = f"{show(wanted)} fits several questions" if found else f"there is no question {show(wanted)}"
        raise DataError(f"{cause}; the answers are to {_listed(answered)}. {_how(answered)}")
    return found


def _listed(answered: dict[str, Layout]) -> str:
    described = []
    for name, layout in list(answered.items())[:_MOST_LISTED]:
        answers = layout.questions[name]
        own = answers if layout.asked is None else answers[(layout.asked == name).to_numpy()]
        described.append(f"{show(name)} ({listing(list(own.dropna().str.strip().unique()), 2) or 'no answers'})")
    more = f" and {len(answered) - _MOST_LISTED:,} more" if len(answered) > _MOST_LISTED else ""
    return ", ".join(described) + more


def _how(answered: dict[str, Layout]) -> str:
    first, layout = shlex.quote(next(iter(answered))), next(iter(answered.values()))
    how = f"Pick one with question= (--question {first}); name several only if they are one question renamed."
    if layout.asked is None or layout.is_export or folded(layout.asked.name) not in aspects.NAMES:
        return how
    return f"{how} If the column {show(layout.asked.name)} means something else, rename it."


def _narrowed(layout: Layout, chosen: list[str]) -> Layout:
    kept = {name: answers for name, answers in layout.questions.items() if not name or name in chosen}
    return replace(layout, questions=kept)
