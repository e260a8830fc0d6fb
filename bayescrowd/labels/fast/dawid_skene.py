"""Dawid-Skene, compiled."""

import math
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from bayescrowd.core.priors import Dirichlet
from bayescrowd.labels.confusion_prior import ConfusionPrior
from bayescrowd.labels.fast.route import ConfusionRoute
from bayescrowd.labels.tables import VotesByTask, normalise_logs, transposed
from bayescrowd.support.arrays import Codes, Floats, Params, draw_categorical, draw_dirichlet, normalise
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, exp, first, if_less, largest, load, log, spread, store, total

_SWEEPS = 3
_SAFE_PRODUCT = 16  # Products are cheaper than logs, and this many votes' counts cannot overflow.
_MOST_STEPS, _LEAST_STEP = 60, 1e-7  # Of the search for a worker's ability, which mostly takes three.
_TABULATED = 256  # The log gamma function is looked up for counts below this.
_SMALLEST = 1e-300  # Stands in for a rate of 0, as in the graph.


class DawidSkeneRoute(ConfusionRoute):
    """Given each worker's level of ability, every step is conjugate: pseudo-votes plus counted votes."""

    @cached_property
    def prior(self) -> ConfusionPrior:
        return self.model.confusion_prior(self.data)

    @cached_property
    def may_extrapolate(self) -> bool:  # type: ignore[override]
        return bool(self.prior.strength.all())

    def confusion(self, params: Params) -> Floats:
        return params["confusion"]

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        counts, prior = self.counts(probabilities), self.prior
        if prior.is_dirichlet:
            confusion = normalise(self._dirichlet.pseudo_counts + counts)
        else:
            confusion = _mode(counts, self._log_weights, prior.right, prior.strength, prior.per_error)
        return {"prevalence": self.class_prior.m_step(probabilities), "confusion": confusion}

    def first_beliefs(self, start: Floats) -> Floats:
        # The collapsed sweeps leave a bad start, so chains may begin further apart, unless abilities hold them there.
        return start if self.prior.is_dirichlet and not self.data.has_counts else super().first_beliefs(start)

    def loosened(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        """Labels and confusion matrices hold each other in place, unless the parameters are integrated out.

        Such sweeps over the labels keep the posterior, since the parameters are then drawn afresh.
        """
        if self.data.has_counts:
            return probabilities
        fixed, truth = self.class_prior.fixed, draw_categorical(probabilities, rng)
        classes = (self.class_prior.dirichlet.concentration if fixed is None else fixed).copy()
        more_wrong = self._add_prior(answers := _tally(self.data.by_task, truth), rng)
        uniforms = rng.random((_SWEEPS, len(truth)))
        collapsed_sweeps(self.data.by_task, truth, classes, float(fixed is None), answers, more_wrong, uniforms)
        return np.eye(self.data.n_classes).take(truth, axis=0)

    def gibbs_step(self, probabilities: Floats, params: Params, rng: np.random.Generator) -> Params:
        if (votes := self.data).has_counts:
            answers = votes.scatter(known := votes.draw_classes(probabilities, rng)).round()
            n_tasks = votes.total(known)
        else:
            answers = _tally(votes.by_task, truth := draw_categorical(probabilities, rng))
            n_tasks = np.bincount(truth, minlength=votes.n_classes)
        more_wrong = self._add_prior(answers, rng)
        confusion = _draw_rows(transposed(answers), more_wrong, rng)
        return {"prevalence": self.class_prior.draw(rng, n_tasks), "confusion": confusion}

    def log_prior(self, params: Params) -> float:
        confusion, prior = params["confusion"], self.prior
        if prior.is_dirichlet:
            of_workers = self._dirichlet.log_density(confusion)
        else:
            of_workers = _log_density(confusion, self._log_weights, prior.right, prior.strength, prior.per_error)
        return self.class_prior.log_density(params["prevalence"]) + of_workers

    def draw_prior(self, rng: np.random.Generator) -> Params:
        prevalence, n_classes = self.class_prior.draw(rng), self.data.n_classes
        more_wrong = self._add_prior(answers := np.zeros((self.data.n_workers, n_classes, n_classes)), rng)
        return {"prevalence": prevalence, "confusion": _draw_rows(transposed(answers), more_wrong, rng)}

    def _add_prior(self, tally: Floats, rng: np.random.Generator) -> Floats:
        """Draw the abilities given a table of votes, and make that table the posterior's concentrations.

        Return by worker how much more concentration an error rate has than the errors' shares together.
        """
        prior, right = self.prior, self.prior.right[:, 0]
        if not prior.is_dirichlet:
            chances = _levels_given_votes(tally, prior.log_shares, *self._log_gammas)
            right = prior.right[np.arange(len(tally)), draw_categorical(chances, rng)]
        return _add_concentrations(tally, right, prior.strength, prior.per_error, prior.base)

    @cached_property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(self.prior.pseudo_votes(self.data.n_classes))

    @cached_property
    def _log_weights(self) -> Floats:
        return self.prior.log_weights(self.data.n_classes)

    @cached_property
    def _log_gammas(self) -> tuple[Floats, np.ndarray, Floats]:
        """The Betas' parameters by worker, side and level; who has the commonest; and their log gammas by count."""
        _, right, strength, _, base = self.prior
        parameters = base[:, :, None] + np.stack([right, strength[:, None] - right], axis=1)
        _, examples, kinds = np.unique(parameters[:, :, :2], return_index=True, return_inverse=True, axis=0)
        commonest = np.bincount(kinds).argmax()
        table = gammaln(np.arange(_TABULATED)[:, None, None] + parameters[examples[commonest]])
        return parameters, kinds == commonest, table - table[0]


def _draw_rows(concentration: Floats, more_wrong: Floats, rng: np.random.Generator) -> Floats:
    """Draw Dirichlet rows, but with the error rate from a Beta whose second parameter is larger by ``more_wrong``."""
    if not more_wrong.any():
        return draw_dirichlet(concentration, rng)
    weights, errors = rng.standard_gamma(concentration), _hits_and_errors(concentration)[1]
    return _rows(_hits_and_errors(weights)[0], rng.standard_gamma(errors + more_wrong[:, None]), weights)


@kernel
def _hits_and_errors(matrices: Floats) -> tuple[Floats, Floats]:
    """Return each row's entry on the diagonal, and the sum of its other entries."""
    n_workers, n_classes, _ = matrices.shape
    hits, errors = np.empty((n_workers, n_classes)), np.empty((n_workers, n_classes))
    for w in range(n_workers):
        for k in range(n_classes):
            others = 0.0
            for given in range(n_classes):
                others += matrices[w, k, given] * (given != k)
            hits[w, k], errors[w, k] = matrices[w, k, k], others
    return hits, errors


@kernel
def _rows(hits: Floats, errors: Floats, weights: Floats) -> Floats:
    """Return rows with these odds of a hit, whose errors are shared as the weights off the diagonal are.

    A row without any hit or error becomes uniform.
    """
    (n_workers, n_classes), rows, sums = hits.shape, np.empty(weights.shape), _hits_and_errors(weights)[1]
    for w in range(n_workers):
        for k in range(n_classes):
            size = hits[w, k] + errors[w, k]
            scale = errors[w, k] / (sums[w, k] * size) if sums[w, k] else 0.0
            for given in range(n_classes):
                rows[w, k, given] = weights[w, k, given] * scale if size else 1 / n_classes
            if size:
                rows[w, k, k] = hits[w, k] / size
    return rows


@kernel
def _summed_logs(rates: Floats) -> Floats:
    """Return the sum of the logs in each row."""
    sums, n_columns = np.empty(len(rates)), rates.shape[1]
    for row in range(len(rates)):
        logs = spread(0.0)
        for column in range(0, n_columns, WIDTH):
            logs += first(n_columns - column, log(load(rates, (row, column)) + _SMALLEST), 0.0)
        sums[row] = total(logs)
    return sums


@kernel
def _normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Return each row's probabilities, and the log of its weights' sum."""
    log_sums = np.empty(len(log_weights))
    normalise_logs(log_weights, np.zeros(log_weights.shape[1]), np.full(len(log_weights), -1, np.int32), log_sums)
    return log_weights, log_sums


@kernel
def _log_density(confusion: Floats, log_weights: Floats, right: Floats, strength: Floats, per_error: Floats) -> float:
    (n_workers, n_classes, _), (hits, errors) = confusion.shape, _hits_and_errors(confusion)
    log_hits, log_errors, of_levels = _summed_logs(hits), _summed_logs(errors), np.empty(right.shape)
    log_spread = _summed_logs(confusion.copy().reshape(n_workers, -1)) - log_hits - (n_classes - 1) * log_errors
    for w in range(n_workers):
        for g in range(0, right.shape[1], WIDTH):
            store(of_levels, (w, g), load(log_weights, (w, g)) + load(right, (w, g)) * (log_hits[w] - log_errors[w]))
    return (_normalised(of_levels)[1] + strength * log_errors + per_error * log_spread).sum()


@kernel
def _mode(counts: Floats, log_weights: Floats, right: Floats, strength: Floats, per_error: Floats) -> Floats:
    """Return the most probable matrices given the counts.

    At the mode, a row has as many right pseudo-votes as the worker's hit rates lead one to expect. Newton's method
    finds that number, and bisects where it would leave the bracket.
    """
    (hits, errors), n_classes, n_levels = _hits_and_errors(counts), counts.shape[1], right.shape[1]

    def expected(w: int, n_right: float) -> tuple[float, float]:
        """Return the mean of the right pseudo-votes given the hit rates that ``n_right`` leads to, and its slope."""
        logs, slopes, peak = spread(0.0), spread(0.0), -np.inf
        for k in range(0, n_classes, WIDTH):
            above, below = load(hits, (w, k)) + n_right, load(errors, (w, k)) + (strength[w] - n_right)
            logs += first(n_classes - k, log(above / below), 0.0)
            slopes += first(n_classes - k, (above + below) / (above * below), 0.0)
        log_odds, mass, moment, squares = total(logs), spread(0.0), spread(0.0), spread(0.0)
        for g in range(0, n_levels, WIDTH):
            terms = load(log_weights, (w, g)) + load(right, (w, g)) * log_odds
            peak = max(peak, largest(first(n_levels - g, terms, -np.inf)))
        for g in range(0, n_levels, WIDTH):
            votes = load(right, (w, g))
            weights = first(n_levels - g, exp(load(log_weights, (w, g)) + votes * log_odds - peak), 0.0)
            mass += weights
            moment += weights * votes
            squares += weights * votes * votes
        mean = total(moment) / total(mass)
        return mean, (total(squares) / total(mass) - mean**2) * total(slopes)

    for w in range(len(counts)):
        low, high, n_hits = right[w, 0], right[w, -1], hits[w].sum()
        n_right = low + (high - low) * (n_hits + 1) / (n_hits + errors[w].sum() + 2)
        for _ in range(_MOST_STEPS * (low < high)):
            mean, slope = expected(w, n_right)
            low, high = (n_right, high) if mean > n_right else (low, n_right)
            step = (mean - n_right) / (1 - slope)
            step = step if slope < 1 and low <= n_right + step <= high else (low + high) / 2 - n_right
            n_right += step
            if abs(step) < _LEAST_STEP:
                break
        for k in range(n_classes):
            hits[w, k] += n_right
            errors[w, k] += strength[w] - n_right
    return _rows(hits, errors, counts + per_error.reshape(-1, 1, 1))


@kernel
def _tally(votes: VotesByTask, truth: Codes) -> Floats:
    """Return the number of votes by worker, given label and true class."""
    offsets, worker, label, _, n_workers, n_classes = votes
    counts = np.zeros((n_workers, n_classes, n_classes))
    for task in range(len(truth)):
        for vote in range(offsets[task], offsets[task + 1]):
            counts[worker[vote], label[vote], truth[task]] += 1
    return counts


@kernel
def _levels_given_votes(
    tally: Floats, log_shares: Floats, parameters: Floats, tabulated: np.ndarray, log_gammas: Floats
) -> Floats:
    """Return the probabilities of each worker's levels given a table of votes, with the matrices integrated out."""
    (n_workers, n_levels), n_classes, weights = log_shares.shape, tally.shape[1], log_shares.copy()
    for w in range(n_workers):
        for k in range(n_classes):
            n_votes = 0.0
            for given in range(n_classes):
                n_votes += tally[w, given, k]
            for side in range(2):
                n = int(n_votes - tally[w, k, k] if side else tally[w, k, k])
                if n and n < len(log_gammas) and tabulated[w]:
                    for g in range(0, n_levels, WIDTH):
                        store(weights, (w, g), load(weights, (w, g)) + load(log_gammas, (n, side, g)))
                elif n:
                    for g in range(n_levels):
                        weights[w, g] += math.lgamma(parameters[w, side, g] + n) - math.lgamma(parameters[w, side, g])
    return _normalised(weights)[0]


@kernel
def _add_concentrations(tally: Floats, right: Floats, strength: Floats, per_error: Floats, base: Floats) -> Floats:
    """Add the prior to a table of votes, and return by worker what the error rates have beyond the errors' shares."""
    n_workers, n_classes, _ = tally.shape
    more_wrong = np.zeros(n_workers)
    for w in range(n_workers):
        of_error, of_rate = 1 + per_error[w], base[w, 1] + strength[w] - right[w]
        if n_classes == 2:  # The only error has no share to learn, so the row is a Dirichlet.
            of_error = of_rate
        elif base[w, 0] != 1:  # On a flat base the two are equal, but for rounding.
            more_wrong[w] = of_rate - (n_classes - 1) * of_error
        for given in range(n_classes):
            for k in range(n_classes):
                tally[w, given, k] += base[w, 0] + right[w] if given == k else of_error
    return more_wrong


@kernel
def collapsed_sweeps(
    votes: VotesByTask,
    truth: Codes,
    class_counts: Floats,
    class_step: float,
    counts: Floats,
    more_wrong: Floats,
    uniforms: Floats,
) -> None:
    """Redraw each true class in turn with the parameters integrated out, once for each row of uniforms.

    The table ``counts`` holds the posterior's concentrations given ``truth``, and is kept so. ``class_counts`` comes
    in as the prior's and leaves as the posterior's. A task adds ``class_step`` to its class: 1, or 0 if the prevalence
    is fixed. A worker's error rates have ``more_wrong`` more concentration than the errors together.
    """
    offsets, worker, label, gold, n_workers, n_classes = votes
    totals, one_hot = np.zeros((n_workers, n_classes)), np.zeros((n_classes, n_classes))
    errors, weights, log_weights = np.zeros_like(totals), np.empty(n_classes), np.empty(n_classes)
    for w in range(n_workers):
        for k in range(n_classes):
            for given in range(n_classes):
                errors[w, k] += counts[w, given, k] * (given != k)
            totals[w, k] = counts[w, k, k] + errors[w, k] + more_wrong[w]
    for k in range(n_classes):
        one_hot[k, k] = 1

    def count(task: int, sign: float) -> None:
        class_counts[truth[task]] += sign * class_step
        for vote in range(offsets[task], offsets[task + 1]):
            counts[worker[vote], label[vote], truth[task]] += sign
            totals[worker[vote], truth[task]] += sign
            errors[worker[vote], truth[task]] += sign * (label[vote] != truth[task])

    def weigh_classes(task: int, k: int) -> None:
        """Most tasks keep their class, so a task's own votes are discounted here rather than taken off the counts."""
        start, end, own = offsets[task], offsets[task + 1], load(one_hot, (truth[task], k))
        above, below, logs = load(class_counts, k) - class_step * own, spread(1.0), spread(0.0)
        same_worker, same_answer, same_errors = 0.0, 0.0, spread(0.0)
        for vote in range(start, end):
            # A worker's repeated votes on a task are adjacent, and each is evidence for the next.
            w, given = worker[vote], label[vote]
            repeat = vote > start and w == worker[vote - 1]
            same_worker = same_worker + 1 if repeat else 0.0
            same_answer = same_answer + 1 if repeat and given == label[vote - 1] else 0.0
            above *= load(counts, (w, given, k)) + (same_answer - own * (1 + 2 * same_answer))
            below *= load(totals, (w, k)) + (same_worker - own * (1 + 2 * same_worker))
            if more_wrong[w]:
                right = load(one_hot, (given, k))
                n_errors = load(errors, (w, k)) - own
                if repeat:
                    same_errors += 1 - load(one_hot, (label[vote - 1], k))
                    n_errors += same_errors * (1 - 2 * own)
                else:
                    same_errors = spread(0.0)
                above *= if_less(right, spread(0.5), n_errors + more_wrong[w], spread(1.0))
                below *= if_less(right, spread(0.5), n_errors, spread(1.0))
            if (vote - start) % _SAFE_PRODUCT == _SAFE_PRODUCT - 1:
                above, below, logs = spread(1.0), spread(1.0), logs + log(above / below)
        store(weights, k, above / below)
        store(log_weights, k, logs)

    def draw_class(task: int, uniform: float) -> int:
        if offsets[task + 1] - offsets[task] >= _SAFE_PRODUCT:
            peak = -np.inf
            for k in range(n_classes):
                peak = max(peak, log_weights[k])
            for k in range(n_classes):
                weights[k] *= np.exp(log_weights[k] - peak)
        mass = 0.0
        for k in range(n_classes):
            mass += weights[k]
        remaining, chosen = uniform * mass, 0
        for k in range(n_classes - 1):
            remaining -= weights[k]
            chosen += remaining >= 0
        return chosen

    for task in range(len(gold)):
        class_counts[truth[task]] += class_step
    for sweep in range(len(uniforms)):
        for task in range(len(gold)):
            if gold[task] < 0:
                for k in range(0, n_classes, WIDTH):
                    weigh_classes(task, k)
                chosen = draw_class(task, uniforms[sweep, task])
                if chosen != truth[task]:
                    count(task, -1.0)
                    truth[task] = chosen
                    count(task, 1.0)
