"""Dawid-Skene, compiled."""

from functools import cached_property

import numpy as np

from bayescrowd.core.priors import Dirichlet
from bayescrowd.labels.fast.route import ConfusionRoute
from bayescrowd.labels.tables import VotesByTask, transposed
from bayescrowd.support.arrays import Codes, Floats, Params, draw_dirichlet, normalise
from bayescrowd.support.kernel import kernel
from bayescrowd.support.lanes import WIDTH, load, log, spread, store

_SWEEPS = 3
_SAFE_PRODUCT = 16  # Products are cheaper than logs, and this many counts cannot overflow.


class DawidSkeneRoute(ConfusionRoute):
    """Every step is conjugate: pseudo-votes plus counted votes."""

    @cached_property
    def prior(self) -> Dirichlet:
        return Dirichlet(self.model.pseudo_votes(self.data))

    @cached_property
    def may_extrapolate(self) -> bool:  # type: ignore[override]
        return bool(self.prior.pseudo_counts.all())

    def confusion(self, params: Params) -> Floats:
        return params["confusion"]

    def m_step(self, probabilities: Floats, params: Params | None = None) -> Params:
        confusion = normalise(self.prior.pseudo_counts + self.counts(probabilities))
        return {"prevalence": self.class_prior.m_step(probabilities), "confusion": confusion}

    def first_beliefs(self, start: Floats) -> Floats:
        return start  # The collapsed sweeps leave a bad start, so chains may begin further apart.

    def gibbs_step(self, truth: Codes, params: Params, rng: np.random.Generator) -> Params:
        # Labels and confusion matrices hold each other in place. Sweeps over the labels with the parameters
        # integrated out loosen that grip, and keep the posterior since the parameters are drawn afresh.
        fixed = self.class_prior.fixed
        classes = (self.class_prior.dirichlet.concentration if fixed is None else fixed).copy()
        answers = transposed(self.prior.concentration)
        uniforms = rng.random((_SWEEPS, len(truth)))
        collapsed_sweeps(self.data.by_task, truth.copy(), classes, float(fixed is None), answers, uniforms)
        prevalence = draw_dirichlet(classes, rng) if fixed is None else fixed
        return {"prevalence": prevalence, "confusion": draw_dirichlet(transposed(answers), rng)}

    def log_prior(self, params: Params) -> float:
        return self.class_prior.log_density(params["prevalence"]) + self.prior.log_density(params["confusion"])

    def draw_prior(self, rng: np.random.Generator) -> Params:
        return {"prevalence": self.class_prior.draw(rng), "confusion": draw_dirichlet(self.prior.concentration, rng)}


@kernel
def collapsed_sweeps(
    votes: VotesByTask, truth: Codes, class_counts: Floats, class_step: float, counts: Floats, uniforms: Floats
) -> None:
    """Redraw each true class in turn with the parameters integrated out, once for each row of uniforms.

    ``class_counts`` and the table ``counts`` come in as the priors' concentrations and leave as the posterior's,
    given the final ``truth``. A task adds ``class_step`` to its class: 1, or 0 if the prevalence is fixed.
    """
    offsets, worker, label, gold, n_workers, n_classes = votes
    totals, one_hot = np.zeros((n_workers, n_classes)), np.zeros((n_classes, n_classes))
    weights, log_weights = np.empty(n_classes), np.empty(n_classes)
    for k in range(n_classes):
        one_hot[k, k] = 1
        for w in range(n_workers):
            for given in range(n_classes):
                totals[w, k] += counts[w, given, k]

    def count(task: int, sign: float) -> None:
        class_counts[truth[task]] += sign * class_step
        for vote in range(offsets[task], offsets[task + 1]):
            counts[worker[vote], label[vote], truth[task]] += sign
            totals[worker[vote], truth[task]] += sign

    def weigh_classes(task: int, k: int) -> None:
        """Most tasks keep their class, so a task's own votes are discounted here rather than taken off the counts."""
        start, end, own = offsets[task], offsets[task + 1], load(one_hot, (truth[task], k))
        above, below, logs = load(class_counts, k) - class_step * own, spread(1.0), spread(0.0)
        same_worker, same_answer = 0.0, 0.0
        for vote in range(start, end):
            # A worker's repeated votes on a task are adjacent, and each is evidence for the next.
            w, given = worker[vote], label[vote]
            repeat = vote > start and w == worker[vote - 1]
            same_worker = same_worker + 1 if repeat else 0.0
            same_answer = same_answer + 1 if repeat and given == label[vote - 1] else 0.0
            above *= load(counts, (w, given, k)) + (same_answer - own * (1 + 2 * same_answer))
            below *= load(totals, (w, k)) + (same_worker - own * (1 + 2 * same_worker))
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
        total = 0.0
        for k in range(n_classes):
            total += weights[k]
        remaining, chosen = uniform * total, 0
        for k in range(n_classes - 1):
            remaining -= weights[k]
            chosen += remaining >= 0
        return chosen

    for task in range(len(gold)):
        count(task, 1.0)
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
