"""How large the entries of an effect are, by what a fit without that effect leaves unexplained."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from bayescrowd.core.ids import number_rows
from bayescrowd.rankings.matches import SHARES
from bayescrowd.rankings.terms import Term
from bayescrowd.support.arrays import Floats, Params

SDS = 2.0 ** np.arange(-5, 2.1, 0.25)  # In logits.
LOG_PRIOR = -(np.log(SDS / 0.4) ** 2) / 2
_IMAGINED = 2.0


class Spread(NamedTuple):
    sd: float  # The posterior mean.
    clustering: float  # How many votes are worth one independent vote, since those on a task go together.
    gain: float  # In log evidence, over no effect.
    information: Floats  # On each entry, were the votes independent.


def spread_of(term: Term, route: Any, params: Params, n_sharing: int) -> Spread:
    """Return the spread of a term that is laid out by row. Each entry's residual is taken as Normal, and by itself.

    The fit has taken up the mean of every ``n_sharing`` entries, as a score is that of an item's in all categories.
    """
    pairs, left_over = route.data, 1 - 1 / max(n_sharing, 2)
    counts = pairs.shares() @ SHARES[route.ties] * pairs.counts[:, None]
    (left, right, _), n_votes = route.outcomes(params)[route.matches.of_row].T, counts.sum(axis=1)
    by_row = (counts[:, 0] - counts[:, 1] - n_votes * (left - right)) / 2
    of_row = n_votes * (left + right - (left - right) ** 2) / 4
    entries = term.positions.ravel()
    parts = (by_row[:, None] * term.weights).ravel(), (of_row[:, None] * term.weights**2).ravel()
    residuals, information = (np.bincount(entries, part, term.size) for part in parts)

    clustering = np.ones(term.size)
    if pairs.n_tasks > 1:
        cells, example = number_rows(entries, pairs.task_codes.repeat(term.weights.shape[1]))
        on_task, of_task, entry = *(np.bincount(cells, part) for part in parts), entries[example]
        share = of_task / information[entry].clip(1e-12)
        found, expected = (on_task - share * residuals[entry]) ** 2, of_task * (1 - share)
        found, expected = (np.bincount(entry, each, term.size) for each in (found, expected))
        # A little imagined information keeps it usual where an entry has few tasks, and at 1 where all have one.
        usual = (found.sum() + _IMAGINED) / (expected.sum() + _IMAGINED)
        clustering = ((found + _IMAGINED * usual) / (expected + _IMAGINED)).clip(1)

    clustering, seen = clustering[information > 0], information > 0
    variances = left_over * (clustering * information[seen] + np.outer(np.append(0, SDS), information[seen]) ** 2)
    evidence = -(residuals[seen] ** 2 / variances + np.log(variances)).sum(axis=1) / 2
    joint = evidence[1:] + LOG_PRIOR - logsumexp(LOG_PRIOR)
    sd, gain = float(f"{softmax(joint) @ SDS:.2g}"), float(logsumexp(joint) - evidence[0])
    return Spread(sd, round(float(clustering.mean()) if seen.any() else 1.0, 1), gain, information)
