"""Signs that labels are really numbers, sets of tags or orders."""

import re
from collections import Counter

import numpy as np

from bayescrowd.core import ids
from bayescrowd.labels.tallies import Tallies
from bayescrowd.support.errors import show

_LONGEST_SCALE, _NEAR, _MOST_VOTES = 15, 0.6, 50_000


def other_kind(votes: Tallies) -> str | None:
    """Return a notice that names the command for such answers, if the classes seem to be of another kind."""
    if ids.is_numeric(votes.classes):
        return _of_numbers(votes) if votes.n_classes > _LONGEST_SCALE else None
    for mark, what, command in ((r"\s*>\s*", "orders of items", "rank"), (r"\s*[|;,]\s*", "sets of tags", "tag")):
        parts = [re.split(mark, str(label).strip("[]")) for label in votes.classes]
        uses = Counter(part for each in parts for part in each)
        # In 'animal > cat' and 'Yes, often' each word keeps its place; tags and items do not.
        places = Counter(part for _, part in {pair for each in parts for pair in enumerate(each)})
        several = [n for n, each in enumerate(parts) if len(each) > 1 and all(uses[x] > 1 for x in each)]
        if several and max(places.values()) > 1:
            return (
                f"The labels look like {what}, as in {show(votes.classes[several[0]])}, yet each different one is a "
                f"class here. To read their parts, use bc.{command} (bayescrowd {command})."
            )
    return None


def _of_numbers(votes: Tallies) -> str | None:
    """Numbers that only name classes are no nearer to each other on one task than on two."""
    order = np.argsort(votes.task_codes[:_MOST_VOTES], kind="stable")
    codes, is_same_task = votes.label_codes[order], np.diff(votes.task_codes[order]) == 0
    gaps = np.abs(np.diff(codes))[is_same_task & (np.diff(codes) != 0)]
    if len(gaps) < _LONGEST_SCALE or gaps.mean() > _NEAR * 1.13 * codes.std():
        return None
    return (
        f"The labels look like measurements, yet each of the {votes.n_classes:,} different ones is a class here. To "
        "average them, use bc.estimate (bayescrowd estimate)."
    )
