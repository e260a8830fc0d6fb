"""``bayescrowd inspect``."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.cli import options
from bayescrowd.cli.inputs import Files, read_either
from bayescrowd.cli.pair_options import PairOptions
from bayescrowd.cli.terminal import print_facts
from bayescrowd.cli.vote_options import VoteOptions
from bayescrowd.core.columns import as_names
from bayescrowd.io import comparison_reader
from bayescrowd.io import vote_reader as readers
from bayescrowd.io.formats.table import Table
from bayescrowd.io.layout import Choices, Layout
from bayescrowd.labels.data import Votes
from bayescrowd.rankings.data import Comparisons
from bayescrowd.rankings.winners import OUTCOMES
from bayescrowd.support.errors import listing, plural, show

_MOST_CLASSES = 30
# What the columns that layouts add stand for.
_MADE_UP = {"(row)": "the row's number", "(table)": "the table's name", "(cells)": "the cells", "(unknown)": "unknown"}
_MADE_UP |= {"(pair)": "the pair of labels", "(side)": "the rows and the columns", "(part)": "in the columns' names"}
_MADE_UP |= dict.fromkeys(("(workers)", "(labels)"), "the numbered columns")

Facts = dict[str, str]


@options.grouped
def inspect(files: Files, of_votes: VoteOptions, of_pairs: PairOptions) -> None:
    """Show how files are read, without fitting anything."""
    reading = read_either(files, of_votes, of_pairs)
    sections: list[tuple[str, Facts | list[str]]]
    data: Votes | Comparisons
    if isinstance(reading, readers.Reading):
        choices = Choices(task=as_names(of_votes.task), worker=tuple(filter(None, as_names(of_votes.worker))))
        sections = [(layout.table.source, _of_layout(layout, choices)) for layout in reading.layouts]
        data, facts = reading.votes, _of_votes(reading)
    else:
        sections = [(part.table.source, _of_part(part)) for part in reading.parts]
        data, facts = reading.pairs, _of_pairs(reading)
    aside = [notice for notice in data.notices if notice.startswith("Set aside")]
    notes = [notice for notice in data.notices if notice not in aside]
    sections += [
        (data.describe(), facts),
        ("Set aside" if aside else "Nothing was set aside.", [notice.removeprefix("Set aside ") for notice in aside]),
        *([("Notes", notes)] if notes else []),
    ]
    print_facts(sections)


def _of_table(table: Table, layout: str, roles: Facts, unused: list[str]) -> Facts:
    size = f"{plural(len(table.rows), 'row')}, {plural(len(table.header), 'column')}"
    return {"format": f"{table.format}; {size}", "layout": layout, **roles, "other columns": listing(unused) or "none"}


def _of_layout(layout: Layout, choices: Choices) -> Facts:
    tasks = list(layout.task_columns(choices).columns)
    columns: dict[str, list[Any]] = {
        "task": tasks,
        "worker": [layout.worker_column(choices).name],
        "label": list(dict.fromkeys(answers.name for answers in layout.questions.values())),
        "gold": [gold.name for name, gold in layout.gold.items() if name in layout.questions],
        "count": [counts.name for counts in (layout.n_votes, layout.n_tasks) if counts is not None],
    }
    made_up = _MADE_UP | {"(column)": listing(layout.across)}
    roles = {role: made_up.get(names[0]) or listing(names) for role, names in columns.items() if names}
    used = {name for names in columns.values() for name in names}
    in_header = [name for name in layout.table.header if name in layout.rows]
    unused = layout.inputs if layout.is_export or layout.across else in_header
    return _of_table(layout.table, layout.name, roles, [name for name in unused if name not in used])


def _of_part(part: comparison_reader.Part) -> Facts:
    roles = {role: listing(as_names(name)) for role, name in part.picked.columns.items()}
    return _of_table(part.table, part.layout, roles, list(part.picked.others.columns))


def _of_votes(reading: readers.Reading) -> Facts:
    votes = reading.votes
    counts = np.bincount(votes.label_codes, votes.votes_by_row, votes.n_classes)
    classes = [f"{show(label)} {count:,.0f}" for label, count in zip(votes.classes, counts, strict=True)]
    return {
        "votes by class": ", ".join(classes[:_MOST_CLASSES]) + ", ..." * (len(classes) > _MOST_CLASSES),
        "tasks": listing(votes.tasks, 3),
        "workers": listing(votes.workers, 3),
        "votes per task": _spread(votes.votes_by_task, votes.task_counts),
        **({} if votes.is_anonymous.any() else {"votes per worker": _spread(votes.votes_by_worker())}),
        "repeated votes": f"{votes.n_repeats():,}",
    }


def _of_pairs(reading: comparison_reader.Reading) -> Facts:
    pairs = reading.pairs
    wins = np.bincount(pairs.outcome_codes, pairs.counts, len(OUTCOMES))
    by_item = sum(np.bincount(side, pairs.counts, pairs.n_items) for side in (pairs.left_codes, pairs.right_codes))
    facts = {"items": listing(pairs.items, 5), "votes per item": _spread(np.asarray(by_item))}
    if pairs.sided:
        facts["outcomes"] = ", ".join(f"{name} {count:,.0f}" for name, count in zip(OUTCOMES, wins, strict=True))
    if pairs.n_workers:
        facts["votes per worker"] = _spread(pairs.votes_by_worker())
        n_distinct = int(replace(pairs, sided=False).questions().max()) + 1
        facts["repeated votes"] = f"{pairs.n_votes - n_distinct:,}"
    return facts


def _spread(counts: np.ndarray, weights: np.ndarray | None = None) -> str:
    least, middle, most = np.quantile(counts, [0, 0.5, 1], method="inverted_cdf", weights=weights)
    return f"{least:,.0f}" if least == most else f"{least:,.0f} to {most:,.0f}, median {middle:,.0f}"
