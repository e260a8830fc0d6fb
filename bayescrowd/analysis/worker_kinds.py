"""Whether a worker's answers follow the truth, ignore it or oppose it.

Each hypothesis is a prior on the worker's confusion matrix, and its evidence is the probability of the worker's
votes given second opinions. How common each hypothesis is in this crowd is learned from all the workers.
"""

from typing import NamedTuple

import numpy as np

from bayescrowd.core.dirichlet import log_polya
from bayescrowd.labels.crowd import sums
from bayescrowd.support.arrays import Codes, Floats, softmax, symmetric_confusion
from bayescrowd.support.kernel import kernel

# A guesser has one row for all classes. Its prior has these votes for each label, and these for a favourite.
_GUESSING = ((0.5, 0.0), (30.0, 0.0), (0.5, 20.0))
# An honest worker knows this share of the answers, and otherwise guesses evenly or falls back on a favourite.
_EVEN, _LEANING = np.array([0.3, 0.45, 0.6, 0.72, 0.84, 0.96]), np.array([0.3, 0.55, 0.8])
_STRENGTH = 40.0  # Votes a row: how closely a matrix keeps to such a hypothesis.
_UNEVEN = (4.0, 0.4)  # Or the matrix has its own pattern: these votes for a right answer and for each wrong one.
# A contrary worker's accuracy as a share of chance, and a row's strength by class: errors all over, or by a rule.
_CONTRARY = ((0.1, 20.0), (0.45, 20.0), (0.2, 0.5))
_USUAL_SHARES = (0.25, 0.45, 0.1, 0.1, 0.1)  # Guessing, even, leaning, uneven and contrary.
_IMAGINED_WORKERS = 5.0
_ROUNDS = 100


class Kinds(NamedTuple):
    """Each worker's probability of being of each kind."""

    guessing: Floats
    honest: Floats
    contrary: Floats


def worker_kinds(workers: Codes, n_workers: int, labels: Codes, opinions: Floats) -> Kinds:
    """Return the kinds' probabilities, given each vote's worker and label and others' view of its true class."""
    n_classes = opinions.shape[1]
    answers = sums(np.eye(n_classes)[labels], workers, n_workers)
    favourites = (answers - sums(opinions, workers, n_workers)).round(9).argmax(axis=1)
    of_guessing = [log_polya(answers, each + lean * np.eye(n_classes)[favourites]) for each, lean in _GUESSING]
    # The clearest tasks first, so that the unclear ones are read in their light and not the other way round.
    order = np.lexsort((labels, opinions.argmax(axis=1), -opinions.max(axis=1).round(9), workers))
    offsets = np.append(0, np.bincount(workers, minlength=n_workers).cumsum())
    of_others = _log_evidence(offsets, labels[order], opinions[order], favourites, *_priors(n_classes))
    log_evidence = np.column_stack([*of_guessing, of_others])

    sizes = [len(_GUESSING), len(_EVEN), len(_LEANING), 1, len(_CONTRARY)]
    usual = shares = np.repeat(np.divide(_USUAL_SHARES, sizes), sizes)
    for _ in range(_ROUNDS):
        posterior = softmax(np.log(shares) + log_evidence)
        shares = posterior.sum(axis=0) + _IMAGINED_WORKERS * usual
    guessing, *honest, contrary = (p.sum(axis=1) for p in np.split(posterior, np.cumsum(sizes[:-1]), axis=1))
    return Kinds(guessing, np.sum(honest, axis=0), contrary)


def _priors(n_classes: int) -> tuple[Floats, Floats]:
    """Return each hypothesis's Dirichlet concentrations, and what it adds to the column of a worker's favourite."""
    knows, leans = np.append(_EVEN, _LEANING), np.append(0 * _EVEN, 0.9 * (1 - _LEANING))
    honest = knows[:, None, None] * np.eye(n_classes) + ((1 - knows - leans) / n_classes)[:, None, None]
    share, strength = np.array(_CONTRARY).T
    contrary = n_classes * strength[:, None, None] * symmetric_confusion(share / n_classes, n_classes)
    uneven = np.where(np.eye(n_classes, dtype=bool), *_UNEVEN)
    return np.concatenate([_STRENGTH * honest, [uneven], contrary]), np.concatenate([_STRENGTH * leans, [0], 0 * share])


@kernel
def _log_evidence(
    offsets: Codes, labels: Codes, opinions: Floats, favourites: Codes, priors: Floats, leans: Floats
) -> Floats:
    """Predict each vote from the counts so far, and then count it toward the classes that may have caused it.

    This is exact where the opinions are certain.
    """
    n_priors, n_classes, _ = priors.shape
    log_evidence, causes = np.zeros((len(offsets) - 1, n_priors)), np.empty(n_classes)
    for worker in range(len(offsets) - 1):
        for prior in range(n_priors):
            counts = priors[prior].copy()
            counts[:, favourites[worker]] += leans[prior]
            totals = counts.sum(axis=1)
            for vote in range(offsets[worker], offsets[worker + 1]):
                probability = 0.0
                for c in range(n_classes):
                    causes[c] = opinions[vote, c] * counts[c, labels[vote]] / totals[c]
                    probability += causes[c]
                for c in range(n_classes):
                    counts[c, labels[vote]] += causes[c] / probability
                    totals[c] += causes[c] / probability
                log_evidence[worker, prior] += np.log(probability)
    return log_evidence
