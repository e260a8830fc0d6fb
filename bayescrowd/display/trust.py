"""Whether to trust a fit, in words for someone who is no statistician."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from bayescrowd.analysis.alpha import agreement
from bayescrowd.analysis.checks import check
from bayescrowd.analysis.overlap import CHANCE_NOTICE, can_vouch
from bayescrowd.analysis.rank_checks import STATISTICS
from bayescrowd.core.fit import Fit
from bayescrowd.core.item_fit import ItemFit
from bayescrowd.core.row_fit import RowFit
from bayescrowd.display.pages import share
from bayescrowd.labels.fit import LabelFit
from bayescrowd.rankings.fit import RankFit
from bayescrowd.support.errors import DataError, plural

# Notices that only say what was done. Any other is a reason for care.
_ROUTINE = (
    "Chose ",
    "Softened ",
    "Assumed ",
    "To stay within ",
    "Labelled with ",
    "Left out ",
    "The sides are unknown",
    "The scores are those of ",
    "The features ",
)
_CHANCE_ALPHA, _LOW_ALPHA = 0.05, 2 / 3
_FEW_COMPARISONS = 10


class Point(NamedTuple):
    """One finding: how it bears on trust, a headline and its explanation."""

    status: Literal["good", "note", "care", "problem"]
    headline: str
    detail: str


_NO_GOLD = Point(
    "note",
    "No task has a known answer.",
    "If most workers make the same mistake, nothing here can reveal it. A few dozen known answers would.",
)


def routine_notices(fit: Fit) -> list[str]:
    return [notice for notice in fit.notices if notice.startswith(_ROUTINE)]


def points(fit: Fit, progress: bool) -> list[Point]:
    """Return the findings, the gravest first."""
    own: Any = _of_labels if isinstance(fit, LabelFit) else _of_ranking if isinstance(fit, RankFit) else _of_rows
    found = [_computation(fit), *own(fit, progress)]
    found += [_caveat(notice) for notice in fit.notices if not notice.startswith(_ROUTINE)]
    return sorted(found, key=lambda point: ("problem", "care", "good", "note").index(point.status))


def _caveat(notice: str) -> Point:
    headline, *rest = re.split(r"(?<=[a-z)]\.) (?=[A-Z])", notice, maxsplit=1)
    return Point("care", headline, "".join(rest))


def _computation(fit: Fit) -> Point:
    if fit.converged:
        return Point("good", "The calculation finished properly.", "It passed its checks.")
    problems = " ".join(fit.diagnostics.problems)
    return Point("problem", "The calculation did not converge, so the numbers may be off.", problems)


def _of_labels(fit: LabelFit, progress: bool) -> Iterator[Point]:
    votes = fit.data
    n_checked = len(np.unique(votes.task_codes[votes.is_checked()]))
    yield _overlap(n_checked, votes.n_tasks)
    if n_checked and votes.n_classes > 1 and not votes.is_gold.any() and not can_vouch(fit):
        yield Point("problem", "The workers could all be guessing.", CHANCE_NOTICE)
    yield from _agreement(fit)

    if fit.explained is not fit:
        detail = "Majority vote does not estimate how certain a label is."
        yield Point("care", "The probabilities here are only shares of votes.", detail)
    elif not fit.model.shared_errors:
        detail = "This model does not allow for mistakes that all workers share. The default model does."
        yield Point("care", "The probabilities here are likely to be too high.", detail)
    n_gold, n_right = (counts.sum() for counts in votes.gold_record())
    if n_gold:
        tasks = plural(votes.is_gold.sum(), "task")
        detail = f"On {tasks} with a known answer, {share(n_right / n_gold)} of the votes were right."
        if n_right / n_gold > 1 / votes.n_classes or votes.n_classes == 1:
            yield Point("good", "Known answers support the result.", detail)
        else:
            yield Point("care", "Votes on known answers are no better than guesses.", detail)
    else:
        yield _NO_GOLD

    yield from _suitability(fit, progress)


def _overlap(n_checked: int, n_tasks: int) -> Point:
    overlap = f"{n_checked:,} of {plural(n_tasks, 'task')} had a second worker or a known answer."
    if n_checked >= n_tasks / 2:
        return Point("good", "Workers can be checked against each other.", overlap)
    return Point("care" if n_checked else "problem", "Most labels rest on one person's word.", overlap)


def _suitability(fit: Fit, progress: bool) -> Iterator[Point]:
    with suppress(DataError):  # No two votes meet, or the saved fit lacks the model's code.
        if not fit.is_posterior or fit.predicted:
            return
        if problems := " ".join(check(fit, progress=progress).problems):
            yield Point("note", "The model misses some patterns, as is usual with real votes.", problems)
        else:
            yield Point("good", "The model suits these votes.", "Votes that it simulates look like the real ones.")


def _of_rows(fit: RowFit, progress: bool) -> Iterator[Point]:
    data = fit.data
    if isinstance(fit, ItemFit):
        n_met = np.bincount(data.item_codes, data.sizes[data.vote_codes] - 1, data.n_items)
        yield from _of_items(fit, n_met, "comparisons within rankings")
    else:
        yield _overlap(int(((data.votes_by_task > 1) | data.is_gold).sum()), data.n_tasks)
        if not data.is_gold.any():
            yield _NO_GOLD
    yield from _suitability(fit, progress)


def _of_ranking(fit: RankFit, progress: bool) -> Iterator[Point]:
    pairs, unit = fit.data.modelled, "comparisons" if fit.data.gold is None else "gold comparisons"
    n_met = np.bincount(np.append(pairs.left_codes, pairs.right_codes), np.tile(pairs.counts, 2), pairs.n_items)
    yield from _of_items(fit, n_met, unit)
    yield from _agreement(fit)
    with suppress(DataError):  # No items meet twice, or the saved fit lacks the model's code.
        if fit.is_posterior:
            result = check(fit, progress=progress)
            failed = result.summary.index[~result.summary["passed"]]
            if problems := [text for name, text in zip(failed, result.problems, strict=True) if name in STATISTICS]:
                yield Point("care", "One ranking does not tell the whole story.", " ".join(problems))
            elif result.summary.index.isin(STATISTICS).any():
                yield Point("good", "One ranking suits these votes.", "No pair or worker clearly goes against it.")


def _of_items(fit: Fit, n_met: np.ndarray, unit: str) -> Iterator[Point]:
    if n_thin := int((n_met < _FEW_COMPARISONS).sum()):
        detail = f"{n_thin:,} of {plural(len(n_met), 'item')} had fewer than {_FEW_COMPARISONS} {unit}."
        yield Point("care", "Some places in the ranking rest on few comparisons.", detail)
    else:
        yield Point("good", "Every item was compared often.", f"Each had at least {n_met.min():,.0f} {unit}.")
    if not fit.is_posterior:
        detail = "Neighbouring items may well be in the wrong order. For intervals, fit with --method posterior."
        yield Point("care", "This ranking does not show how sure it is.", detail)


def _agreement(fit: LabelFit | RankFit) -> Iterator[Point]:
    try:
        measures = agreement(fit.data)
    except DataError:  # No two votes meet.
        return
    if np.isnan(alpha := measures["alpha_nominal"]):
        detail = "They therefore cannot show who pays attention."
        yield Point("care", "All the votes that can be compared are the same.", detail)
        return
    detail = (
        f"Two votes on the same question agree {share(measures['observed'])} of the time. On a scale from 0 for "
        f"chance to 1 for full agreement (Krippendorff's alpha), that is {alpha:z.2f}"
    )
    ordinal = measures.get("alpha_ordinal", alpha)
    detail += "." if round(ordinal, 2) == round(alpha, 2) else f", or {ordinal:z.2f} if near misses count for less."
    if max(alpha, ordinal) < _CHANCE_ALPHA:
        yield Point("care", "Workers agree no more than by chance.", detail)
    elif max(alpha, ordinal) < _LOW_ALPHA:
        yield Point("note", "Single votes are noisy, so an answer needs several.", detail)
    else:
        yield Point("good", "Workers largely agree.", detail)
