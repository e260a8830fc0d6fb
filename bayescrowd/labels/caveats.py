"""Signs that a fit, however well it converged, says more about its prior than about the votes."""

import numpy as np

from bayescrowd.labels.data import Votes
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataWarning, listing, plural, warn

_FEW_TASKS = 5
_FEW_KEPT = 0.25
_LEAST_LEAD = 0.1  # Of the top probability over chance, on average.


def thin_overlap(votes: Votes, probabilities: Floats) -> tuple[str, ...]:
    """Return a notice if too few tasks had a second worker, and warn if that costs a class its tasks."""
    arrays = votes.by_task
    first, last = arrays.offsets[:-1], arrays.offsets[1:] - 1
    alone = (arrays.worker[first] == arrays.worker[last]) & ~votes.is_gold
    given = arrays.label[first]
    overruled = alone & (given == arrays.label[last]) & (given != probabilities.argmax(axis=1))
    n_lost = np.bincount(given[overruled], minlength=votes.n_classes)
    n_kept = np.bincount(probabilities.argmax(axis=1), minlength=votes.n_classes)
    erased = (n_lost > n_kept) & ((n_lost >= _FEW_TASKS) | (n_kept == 0))
    if erased.any():
        notice = (
            f"The fit overrules the only worker on {plural(n_lost[erased].sum(), 'task')} and leaves few or none "
            f"labelled {listing(votes.classes[erased])}: with so little overlap between workers, it takes rare "
            "answers for errors. Use majority vote (mv), raise prior_accuracy, or give more tasks to several workers."
        )
        warn(notice, DataWarning)
        return (notice,)
    if alone.all() and overruled.any():
        notice = (
            "No task has votes from two workers, yet the prior overrules the vote on "
            f"{plural(overruled.sum(), 'task')}. Use majority vote (mv), or give some tasks to several workers."
        )
        warn(notice, DataWarning)
        return (notice,)
    if alone.all():
        return ("No task has votes from two workers, so accuracies and probabilities rest on the prior.",)
    return ()


def collapse(votes: Votes, probabilities: Floats) -> tuple[str, ...]:
    """Warn if a prior centred on random answers has left the labels undecided, or emptied a class of the majority."""
    lead, shares = probabilities.max(axis=1)[~votes.is_gold] - 1 / votes.n_classes, vote_shares(votes)
    n_kept, n_majority = (np.bincount(p.argmax(axis=1), minlength=votes.n_classes) for p in (probabilities, shares))
    emptied = (n_majority >= _FEW_TASKS) & (n_kept < _FEW_KEPT * n_majority)
    if votes.n_classes > 1 and len(lead) and lead.mean() <= _LEAST_LEAD:
        symptom = "all classes are about equally probable"
    elif emptied.any():
        symptom = f"few or no tasks are labelled {listing(votes.classes[emptied])}, against the majority's votes"
    else:
        return ()
    notice = f"The fit has collapsed under a prior that expects random answers: {symptom}. Use MMCE(), or lower gamma."
    warn(notice, DataWarning)
    return (notice,)
