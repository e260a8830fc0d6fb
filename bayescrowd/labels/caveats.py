"""Signs that a fit, however well it converged, says more about its prior than about the votes."""

import numpy as np
import scipy  # Its submodules load on first use.

from bayescrowd.labels.data import Votes
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.one_sided import find_rules
from bayescrowd.labels.starts import vote_shares
from bayescrowd.support.arrays import Floats
from bayescrowd.support.errors import DataWarning, listing, plural, warn

_FEW_TASKS = 5
_FEW_KEPT = 0.25
_LITTLE_GOLD, _SOME_GOLD, _MUCH = 20, 50, 1.3
_WIDTH = 3.29  # Of a 90% interval, in standard deviations.
_TIMES_EXPECTED, _LEEWAY, _BY_LUCK = 1.5, 0.5, 0.02
_LEAST_LEAD = 0.1  # Of the top probability over chance, on average.


def thin_overlap(votes: Votes, probabilities: Floats) -> tuple[str, ...]:
    """Return a notice if too few tasks had a second worker, and warn if that costs a class its tasks."""
    if not (alone := ~votes.checked_tasks()).any():
        return ()
    tally, labels = votes.tally(), probabilities.argmax(axis=1)
    given = tally.argmax(axis=1)
    overruled = alone & (np.count_nonzero(tally, axis=1) == 1) & (given != labels)
    n_lost, n_kept = (
        np.bincount(classes, votes.over_tasks(used), votes.n_classes).astype(np.int64)
        for classes, used in ((given, overruled), (labels, np.ones(len(labels))))
    )
    erased = (n_lost > n_kept) & ((n_lost >= _FEW_TASKS) | (n_kept == 0))
    if erased.any():
        cause = (
            "it cannot read sources that give one label or abstain. The default model (auto) can."
            if find_rules(votes).any()
            else "with so little overlap between workers, it takes rare answers for errors. Add gold, or give more "
            "tasks to several workers."
        )
        notice = (
            f"The fit overrules the only worker on {plural(n_lost[erased].sum(), 'task')} and leaves few or none "
            f"labelled {listing(votes.classes[erased])}: {cause}"
        )
        warn(notice, DataWarning)
        return (notice,)
    if alone.all() and overruled.any():
        notice = (
            "No task has votes from two workers, yet the prior overrules the vote on "
            f"{plural(n_lost.sum(), 'task')}. Add gold, or give some tasks to several workers."
        )
        warn(notice, DataWarning)
        return (notice,)
    if alone.all():
        return ("No task has votes from two workers, so accuracies and probabilities rest on the prior.",)
    return ()


def without_gold(fit: LabelFit) -> tuple[str, ...]:
    """Return what was assumed of the shared errors where little gold shows them, and whether more would change much."""
    if (
        not fit.model.shared_errors
        or fit.data.is_gold.sum() >= min(_LITTLE_GOLD, fit.data.n_tasks)
        or fit.data.n_classes == 1
    ):
        return ()
    matrices, shares = fit.error_draws(), fit.crowd.prevalence
    errors = 1 - matrices.diagonal(axis1=1, axis2=2) @ shares
    if (most := np.quantile(errors, 0.95)) < 0.02:
        return ("Assumed that the workers err independently, as their votes suggest. Only gold can confirm that.",)
    usual = max(errors.mean(), 0.01)
    notice = f"Assumed that the whole crowd misreads about {usual:.0%} of the tasks, and perhaps {most:.0%}."
    widths = np.ptp(np.quantile(shares @ matrices, [0.05, 0.95], axis=0), axis=0)
    truth = fit.probabilities.to_numpy()
    with_gold = _WIDTH * np.sqrt(fit.data.mean(truth * (1 - truth)) / _SOME_GOLD)
    if fit.data.n_tasks > 2 * _SOME_GOLD and widths.mean() > _MUCH * with_gold.mean():
        notice += (
            f" {_SOME_GOLD} gold labels on random tasks would show how many, and narrow the class shares' intervals "
            f"from {100 * widths.mean():.0f} points to about {100 * with_gold.mean():.0f}."
        )
    return (notice,)


def against_gold(fit: LabelFit) -> tuple[str, ...]:
    """Return a notice if what the crowd perceives is wrong on clearly more gold tasks than its votes suggest."""
    votes = fit.data
    if not fit.model.shared_errors or not len(fit.route.layer.gold):
        return ()
    perceived = fit.perceived()[gold := fit.route.layer.gold]
    n_wrong = (perceived.argmax(axis=1) != votes.gold_codes[gold]).sum()
    expected = (1 - perceived.max(axis=1)).sum()
    if n_wrong <= _TIMES_EXPECTED * expected or scipy.special.pdtrc(n_wrong - 1, expected + _LEEWAY) > _BY_LUCK:
        return ()
    others = "" if votes.is_gold.all() else " The other tasks' probabilities allow for that."
    return (
        f"The crowd and the gold disagree on {n_wrong:,} of {plural(len(perceived), 'gold task')}, where the votes led "
        f"us to expect about {expected:.0f}.{others} Check that the gold and "
        "the workers' instructions mean the same by each class.",
    )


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
