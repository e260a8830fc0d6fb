"""What a group of votes, such as a worker's, shows when it is held against second opinions.

Each vote comes as its group, its label and its opinion: the class probabilities of its task, by all else that is
known. Given the opinions, a label model falls apart into one small problem per group.
"""

from typing import NamedTuple, Self, cast

import numpy as np
import scipy  # Its submodules load on first use.
from scipy.special import softmax

from bayescrowd.core.ids import number_rows
from bayescrowd.core.priors import log_polya
from bayescrowd.core.row_fit import SecondOpinions
from bayescrowd.labels.fit import LabelFit
from bayescrowd.labels.models.mace import MACE
from bayescrowd.labels.one_sided import find_rules, log_presence
from bayescrowd.support.arrays import Codes, Floats, normalise, sums
from bayescrowd.support.kernel import kernel

_PSEUDO_COUNTS = 2.0  # In each row of a confusion matrix, so that a row with few votes stays like the others.
_STRATEGY_CONCENTRATION = 2.0  # As in MACE, which has no setting for it.
_KIND_PRIOR, _LEAST_Z = (0.1, 0.88, 0.02), 0.3
_EM_STEPS, _MIXTURE_STEPS, _N_NODES, _EPSILON = 15, 100, 32, 1e-6  # Numerical settings, not part of any model.


class Rate(NamedTuple):
    """Estimated probabilities, each as sure as if it had been counted in ``n_effective`` trials."""

    value: Floats
    n_effective: Floats

    @classmethod
    def of(cls, value: Floats, chances: Floats, groups: Codes, counts: Codes | int = 1) -> Self:
        """Return rates from trials whose outcomes are known only as ``chances``. That doubt costs information."""
        information = 1 - chances * (1 - chances) / (value * (1 - value) + _EPSILON)[groups]
        return cls(value, np.bincount(groups, counts * information, len(value)).clip(0))

    @property
    def shape(self) -> tuple[Floats, Floats]:
        """The two parameters of the Beta distribution that a flat prior leads to."""
        value = self.value.clip(0, 1)
        return 1 + value * self.n_effective, 1 + (1 - value) * self.n_effective

    def below(self, threshold: float | Floats) -> Floats:
        return scipy.special.betainc(*self.shape, threshold)

    def interval(self, ci_prob: float) -> tuple[Floats, Floats]:
        """Return equal-tailed intervals, stretched to hold an estimate at the very edge."""
        low, high = scipy.special.betaincinv(*self.shape, [[(1 - ci_prob) / 2], [(1 + ci_prob) / 2]])
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def above(self, other: int) -> Floats:
        """Return the probability that each rate is higher than that at one position, where it is NaN."""
        (alpha, beta), levels = self.shape, (np.arange(400) + 0.5) / 400
        quantiles = scipy.special.betaincinv(alpha[other], beta[other], levels)
        chances = 1 - np.mean([self.below(quantile) for quantile in quantiles], axis=0)
        return np.where(np.arange(len(chances)) == other, np.nan, chances)


class Confusions(NamedTuple):
    """Each group's votes by true class and given label, with a column only for each label that the group gave."""

    groups: Codes  # By column, in rising order.
    labels: Codes
    columns: Floats  # (n_columns, n_classes)
    totals: Floats  # The sums of the matrices' rows, (n_groups, n_classes).

    def pseudo_counts(self) -> tuple[Floats, Floats]:
        """Return by group what each cell on and off the diagonal gains: a few votes a row, as right as its own."""
        n_right = np.bincount(self.groups, self.columns[np.arange(len(self.labels)), self.labels], len(self.totals))
        accuracy = (n_right + 1) / (self.totals.sum(axis=1) + 2)
        return _PSEUDO_COUNTS * accuracy, _PSEUDO_COUNTS * (1 - accuracy) / max(self.totals.shape[1] - 1, 1)

    @property
    def sizes(self) -> Floats:
        """The totals with their pseudo-counts."""
        return self.totals + _PSEUDO_COUNTS

    def smoothed(self) -> Floats:
        """Return the columns as probabilities of their labels, with pseudo-counts."""
        on, off = self.pseudo_counts()
        columns = self.columns + off[self.groups, None]
        columns[np.arange(len(self.labels)), self.labels] += (on - off)[self.groups]
        columns /= self.sizes[self.groups]
        return columns

    def column_sums(self) -> Floats:
        """Return by group and label the sum of its smoothed column, even for a label that was never given."""
        (on, off), shares = self.pseudo_counts(), 1 / self.sizes
        total = (off * shares.sum(axis=1))[:, None] + (on - off)[:, None] * shares
        total[self.groups, self.labels] = self.smoothed().sum(axis=1)
        return total

    def commonest_mistakes(self) -> tuple[Codes, Codes, Floats]:
        """Return by group the true class, the given label and the count of its largest cell off the diagonal."""
        mistakes = np.where(np.arange(self.totals.shape[1]) == self.labels[:, None], 0, self.columns)
        true, count = mistakes.argmax(axis=1), mistakes.max(axis=1)
        order = np.lexsort((true, -count, self.groups))
        groups, first = np.unique(self.groups[order], return_index=True)
        column = np.full(len(self.totals), -1)  # A group without votes gets the zeros at the end.
        column[groups] = order[first]
        return np.append(true, 0)[column], np.append(self.labels, 0)[column], np.append(count, 0)[column]


def second_opinions(fit: LabelFit) -> Floats:
    """Return for each vote the class probabilities of its task, by the gold or else by all but what its voice said."""
    (votes, prevalence, confusion), is_rule = fit.crowd, find_rules(fit.data)
    confusion = np.where(is_rule[:, None, None], 1, confusion) if is_rule.any() else confusion
    opinions = fit.model.voices(votes).second_opinions(prevalence, confusion)
    if is_rule.any():  # A rule's label adds nothing to its having answered, so its own votes keep the fit's opinion.
        fitted = fit.explained.probabilities.to_numpy()
        opinions = normalise(opinions * softmax(log_presence(votes, is_rule, fitted), axis=1)[votes.task_codes])
        opinions = np.where(is_rule[votes.worker_codes, None], fitted[votes.task_codes], opinions)
    gold = votes.gold_codes[votes.task_codes]
    opinions[gold >= 0] = np.eye(votes.n_classes)[gold[gold >= 0]]
    return opinions


def track_record(groups: Codes, n_groups: int, labels: Codes, opinions: Floats) -> tuple[Confusions, Rate]:
    """Return the votes by group, true class and given label, and each group's accuracy, by Dawid-Skene's EM."""
    column, example = number_rows(groups, labels)
    owners, given = groups[example], labels[example].astype(np.int64)
    counts, opinions = sums(opinions, column), np.ascontiguousarray(opinions)
    for _ in range(_EM_STEPS):
        confusions = Confusions(owners, given, counts, sums(counts, owners, n_groups))
        counts, right = _e_step(opinions, column, given, confusions.smoothed())
    n_votes = np.bincount(groups, minlength=n_groups)
    accuracy = np.divide(np.bincount(groups, right, n_groups), n_votes, np.full(n_groups, 0.5), where=n_votes > 0)
    return confusions, Rate.of(accuracy, right, groups)


@kernel
def _e_step(opinions: Floats, of_vote: Codes, labels: Codes, columns: Floats) -> tuple[Floats, Floats]:
    """Return each column's expected votes by true class, and the chance that each vote is right."""
    counts, right = np.zeros(columns.shape), np.empty(len(opinions))
    for vote, column in enumerate(of_vote):
        opinion, chances, total = opinions[vote], columns[column], 0.0
        for k in range(len(opinion)):
            total += opinion[k] * chances[k]
        for k in range(len(opinion)):
            counts[column, k] += opinion[k] * chances[k] / total
        right[vote] = opinion[labels[column]] * chances[labels[column]] / total
    return counts, right


def kind_probabilities(
    groups: Codes,
    n_groups: int,
    labels: Codes,
    opinions: Floats,
    counts: Codes | int = 1,
    contrary: Floats | None = None,
) -> Floats:
    """Return the probabilities that each group only guesses, is honest or is adversarial, shape (3, n_groups).

    All three are `MACE` workers: one without competence, one who gives the answers they know, and one who gives
    another label instead. EM learns how common each kind is, with one pseudo-count for each. docs/models/verdicts.md
    has the equations. ``contrary`` is each vote's probability from an adversary, if other labels are not alike.
    """
    n_classes, right = opinions.shape[1], opinions[np.arange(len(labels)), labels]
    cells, shape = groups.astype(np.int64) * n_classes + labels, (n_groups, n_classes)
    wrong = (1 - right) / (n_classes - 1) if contrary is None else contrary
    (guessing, honest), (_, adversarial) = (mace_log_evidence(cells, shape, x, counts) for x in (right, wrong))
    log_evidence, shares = np.column_stack([guessing, honest, adversarial]), np.ones(3)
    for _ in range(_MIXTURE_STEPS):
        posterior = softmax(np.log(shares) + log_evidence, axis=-1)
        shares = 1 + posterior.sum(axis=0)
    return posterior.T


def mace_log_evidence(
    cells: Codes, shape: tuple[int, int], if_known: Floats, counts: Codes | int = 1
) -> tuple[Floats, Floats]:
    """Return each group's log marginal likelihood under `MACE`'s default priors, without competence and with it.

    ``cells`` index the votes into (group, label), and ``if_known`` is a vote's probability if its answer was known.
    Competence is integrated by Gauss-Jacobi quadrature, and the strategy by Cheeseman and Stutz's lower bound.
    """
    groups, size, concentration = cells // shape[1], shape[0] * shape[1], np.full(shape[1], _STRATEGY_CONCENTRATION)
    expected, strength = cast(tuple[float, float], (MACE.prior_competence, MACE.prior_strength))
    nodes, weights = scipy.special.roots_sh_jacobi(_N_NODES, 1 + strength, 1 + strength * expected)
    guesses: np.ndarray = np.bincount(cells, counts * np.ones(len(cells)), size).reshape(shape)
    without, bounds = log_polya(guesses, concentration), []
    for competence in nodes:  # They rise from near 0 in small steps, so one EM step each keeps the strategy fitted.
        strategy = normalise(guesses + concentration)
        guessed = (1 - competence) * strategy.ravel()[cells]
        likelihood = competence * if_known + guessed
        guesses = np.bincount(cells, counts * guessed / likelihood, size).reshape(shape)
        correction = log_polya(guesses, concentration) - (guesses * np.log(strategy)).sum(axis=1)
        bounds.append(np.bincount(groups, counts * np.log(likelihood), shape[0]) + correction)
    return without, scipy.special.logsumexp(bounds, axis=0, b=normalise(weights)[:, None])


def kinds_by_correlation(opinions: SecondOpinions) -> Floats:
    """Return the probabilities of guessing, honest and adversarial, from how answers go with their second opinions.

    Fisher's z of that correlation is 0 for a guesser. Honest workers' lie around the typical one, and adversaries'
    around its negative.
    """
    own, others, n_workers = opinions.own, opinions.others, len(opinions.n_checked)
    products, *squares = (np.bincount(opinions.workers, x, n_workers) for x in (own * others, own**2, others**2))
    z = np.arctanh((products / np.sqrt(np.prod(squares, axis=0) + _EPSILON**2)).clip(-0.99, 0.99))
    sizes = (opinions.n_independent - 3).clip(_EPSILON) * (squares[1] > _EPSILON)
    typical = max(np.quantile(z, 0.5, weights=np.sqrt(sizes) + _EPSILON, method="inverted_cdf"), _LEAST_Z)
    means, spreads = typical * np.array([[[0], [1], [-1]], [[0.1], [0.35], [0.35]]])
    variances = spreads**2 + 1 / (sizes + _EPSILON)
    return softmax(np.log(_KIND_PRIOR)[:, None] - ((z - means) ** 2 / variances + np.log(variances)) / 2, axis=0)
