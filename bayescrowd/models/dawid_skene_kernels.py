"""Compiled loops of the Dawid-Skene model. Each takes the fields of `VotesByTask` first."""

import numpy as np

from bayescrowd.arrays import Codes, Floats, kernel

_SAFE_PRODUCT = 16  # Products are cheaper than logs, and this many probabilities cannot underflow.


@kernel
def class_posterior(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    log_prevalence: Floats, log_confusion: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Return each task's class probabilities and its log-likelihood with the class summed out."""
    n_tasks = len(gold)
    probabilities = np.empty((n_tasks, n_classes))
    log_likelihood = np.empty(n_tasks)
    for task in range(n_tasks):
        peak = -np.inf
        for k in range(n_classes):
            log_joint = log_prevalence[k] if gold[task] < 0 or gold[task] == k else -np.inf
            for vote in range(offsets[task], offsets[task + 1]):
                log_joint += log_confusion[worker[vote], k, label[vote]]
            probabilities[task, k] = log_joint
            peak = max(peak, log_joint)
        total = 0.0
        for k in range(n_classes):
            probabilities[task, k] = np.exp(probabilities[task, k] - peak)
            total += probabilities[task, k]
        for k in range(n_classes):
            probabilities[task, k] /= total
        log_likelihood[task] = peak + np.log(total)
    return probabilities, log_likelihood


@kernel
def expected_counts(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    probabilities: Floats,
) -> Floats:  # fmt: skip
    """Return the expected number of votes by worker, true class and given label."""
    counts = np.zeros((n_workers, n_classes, n_classes))
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            for k in range(n_classes):
                counts[worker[vote], k, label[vote]] += probabilities[task, k]
    return counts


@kernel
def collapsed_sweeps(
    offsets: Codes, worker: Codes, label: Codes, gold: Codes, n_workers: int, n_classes: int,
    truth: Codes, class_counts: Floats, class_step: float, counts: Floats, uniforms: Floats,
) -> None:  # fmt: skip
    """Redraw each true class in turn with the parameters integrated out, once for each row of uniforms.

    ``class_counts`` and ``counts`` come in as the priors' concentrations and leave as the posterior's, given
    the final ``truth``. A task adds ``class_step`` to its class: 1, or 0 if the prevalence is fixed.
    """
    row_totals = np.zeros((n_workers, n_classes))
    for w in range(n_workers):
        for k in range(n_classes):
            for given in range(n_classes):
                row_totals[w, k] += counts[w, k, given]

    def count(task: int, sign: float) -> None:
        class_counts[truth[task]] += sign * class_step
        for vote in range(offsets[task], offsets[task + 1]):
            counts[worker[vote], truth[task], label[vote]] += sign
            row_totals[worker[vote], truth[task]] += sign

    weights, log_weights = np.empty(n_classes), np.empty(n_classes)

    def weigh_classes(first: int, end: int) -> None:
        for k in range(n_classes):
            weights[k], log_weights[k] = class_counts[k], 0.0
        same_worker, same_answer = 0.0, 0.0
        for vote in range(first, end):
            # A worker's repeated votes on a task are adjacent, and each is evidence for the next.
            w, given = worker[vote], label[vote]
            repeat = vote > first and w == worker[vote - 1]
            same_worker = same_worker + 1 if repeat else 0.0
            same_answer = same_answer + 1 if repeat and given == label[vote - 1] else 0.0
            for k in range(n_classes):
                weights[k] *= (counts[w, k, given] + same_answer) / (row_totals[w, k] + same_worker)
            if (vote - first) % _SAFE_PRODUCT == _SAFE_PRODUCT - 1:
                for k in range(n_classes):
                    weights[k], log_weights[k] = 1.0, log_weights[k] + np.log(weights[k])
        if end - first >= _SAFE_PRODUCT:
            peak = -np.inf
            for k in range(n_classes):
                peak = max(peak, log_weights[k])
            for k in range(n_classes):
                weights[k] *= np.exp(log_weights[k] - peak)

    def draw_class(uniform: float) -> int:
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
                count(task, -1.0)
                weigh_classes(offsets[task], offsets[task + 1])
                truth[task] = draw_class(uniforms[sweep, task])
                count(task, 1.0)
