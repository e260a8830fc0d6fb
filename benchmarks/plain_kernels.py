"""Twins in plain Numba of the kernels that use lanes, and the means to swap them in, for `benchmarks.own_code`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FunctionType
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from numba.extending import is_jitted

import bayescrowd
from bayescrowd.support.arrays import Codes, Floats

Swaps = dict[Any, Any]  # From our function to the one that takes its place.
Cells = tuple[Codes, Codes, Floats, int, int, bool]
VotesByTask = tuple[Codes, Codes, Codes, Codes, int, int]

MODULES = [importlib.import_module(each.name) for each in pkgutil.walk_packages(bayescrowd.__path__, "bayescrowd.")]
TWINS: Swaps = {}

# All of fastmath but the promise that numbers are finite, since a log probability may be minus infinity.
plain: Callable[[Callable[..., Any]], Any]
plain = numba.njit(nogil=True, error_model="numpy", fastmath={"afn", "arcp", "contract", "nsz", "reassoc"})


def find(name: str, within: str = "") -> Any:
    """Return what the package defines under a name, in the one module whose own name contains ``within``."""
    values = [(module.__name__, vars(module)[name]) for module in MODULES if name in vars(module)]
    found = {id(each): each for home, each in values if within in home and getattr(each, "__module__", home) == home}
    if len(found) != 1:
        raise LookupError(f"bayescrowd has {len(found)} of {name!r} in modules named *{within}*; update the benchmark.")
    return found.popitem()[1]


def with_callers(swaps: Swaps) -> Swaps:
    """Add a copy of each kernel that calls a swapped one, because compiled code keeps its callees."""
    for kernel in {each for module in MODULES for each in vars(module).values() if is_jitted(each)} - swaps.keys():
        code, scope = kernel.py_func.__code__, kernel.py_func.__globals__
        if callees := {name: swaps[f] for name in code.co_names if is_jitted(f := scope.get(name)) and f in swaps}:
            swaps = swaps | {kernel: plain(FunctionType(code, scope | callees))}
    return swaps


@contextmanager
def swapped(swaps: Swaps) -> Iterator[None]:
    """Replace functions under every name that they have in the package."""
    by_id = {id(ours): theirs for ours, theirs in swaps.items()}
    with ExitStack() as stack:
        for module in MODULES:
            for name in [name for name, value in vars(module).items() if id(value) in by_id]:
                stack.enter_context(patch.object(module, name, by_id[id(vars(module)[name])]))
        yield


def twin_of(name: str, within: str = "") -> Callable[[Callable[..., Any]], Any]:
    return lambda function: TWINS.setdefault(find(name, within), plain(function))


ABSENT = find("ABSENT", "rankings")
transposed, advantages = find("transposed"), find("advantages", "rankings")


@twin_of("add_up", "labels")
def add_up(votes: Cells, table: Floats, sums: Floats) -> None:
    offsets, cell, weight = votes[:3]
    sums[:] = 0
    for task in range(len(sums)):
        for vote in range(offsets[task], offsets[task + 1]):
            for state in range(table.shape[1]):
                sums[task, state] += table[cell[vote], state] * (weight[vote] if len(weight) else 1.0)


@twin_of("hand_out", "labels")
def hand_out(votes: Cells, rows: Floats, table: Floats) -> None:
    offsets, cell, weight = votes[:3]
    for task in range(len(rows)):
        for vote in range(offsets[task], offsets[task + 1]):
            for state in range(rows.shape[1]):
                table[cell[vote], state] += rows[task, state] * (weight[vote] if len(weight) else 1.0)


@twin_of("normalise_logs", "labels")
def normalise_logs(by_class: Floats, log_prior: Floats, gold: Codes, marginal: Floats) -> None:
    n_tasks, n_classes = by_class.shape
    for task in range(n_tasks):
        peak, total = -np.inf, 0.0
        for k in range(n_classes):
            by_class[task, k] = by_class[task, k] + log_prior[k] if gold[task] < 0 or k == gold[task] else -np.inf
            peak = max(peak, by_class[task, k])
        for k in range(n_classes):
            by_class[task, k] = np.exp(by_class[task, k] - peak)
            total += by_class[task, k]
        scale, marginal[task] = 1 / total, peak + np.log(total)
        for k in range(n_classes):
            by_class[task, k] *= scale


@twin_of("summed_rows", "labels")
def summed_rows(rows: Floats) -> Floats:
    sums = np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for column in range(len(sums)):
            sums[column] += rows[row, column]
    return sums


@twin_of("collapsed_sweeps")
def collapsed_sweeps(
    votes: VotesByTask,
    truth: Codes,
    class_counts: Floats,
    class_step: float,
    counts: Floats,
    more_wrong: Floats,
    uniforms: Floats,
) -> None:
    offsets, worker, label, gold, _, n_classes = votes
    totals, weights, log_weights = counts.sum(axis=1), np.empty(n_classes), np.empty(n_classes)
    errors = totals.copy()
    for k in range(n_classes):
        errors[:, k] -= counts[:, k, k]
        totals[:, k] += more_wrong

    def count(task: int, sign: float) -> None:
        class_counts[truth[task]] += sign * class_step
        for vote in range(offsets[task], offsets[task + 1]):
            counts[worker[vote], label[vote], truth[task]] += sign
            totals[worker[vote], truth[task]] += sign
            errors[worker[vote], truth[task]] += sign * (label[vote] != truth[task])

    def weigh_class(task: int, k: int) -> None:
        start, own = offsets[task], 1.0 if k == truth[task] else 0.0
        above, below, logs, same_worker, same_answer = class_counts[k] - class_step * own, 1.0, 0.0, 0.0, 0.0
        same_errors = 0.0
        for vote in range(start, offsets[task + 1]):
            w, given = worker[vote], label[vote]
            if vote > start and w == worker[vote - 1]:
                same_worker, same_answer = same_worker + 1, same_answer + 1 if given == label[vote - 1] else 0.0
                above *= counts[w, given, k] + (same_answer - own * (1 + 2 * same_answer))
                below *= totals[w, k] + (same_worker - own * (1 + 2 * same_worker))
            else:
                same_worker, same_answer, same_errors = 0.0, 0.0, 0.0
                above, below = above * (counts[w, given, k] - own), below * (totals[w, k] - own)
            if more_wrong[w] and given != k:
                n_errors = errors[w, k] + (same_errors - own * (1 + 2 * same_errors))
                above, below, same_errors = above * (n_errors + more_wrong[w]), below * n_errors, same_errors + 1
            if (vote - start) % 16 == 15:
                above, below, logs = 1.0, 1.0, logs + np.log(above / below)
        weights[k], log_weights[k] = above / below, logs

    def draw_class(task: int, uniform: float) -> int:
        if offsets[task + 1] - offsets[task] >= 16:
            peak = log_weights.max()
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
        class_counts[truth[task]] += class_step
    for sweep in range(len(uniforms)):
        for task in range(len(gold)):
            if gold[task] < 0:
                for k in range(n_classes):
                    weigh_class(task, k)
                chosen = draw_class(task, uniforms[sweep, task])
                if chosen != truth[task]:
                    count(task, -1.0)
                    truth[task] = chosen
                    count(task, 1.0)


@twin_of("_likelihood", "glad")
def glad_likelihood(votes: VotesByTask, ability: Floats, ease: Floats) -> tuple[Floats, Floats]:
    offsets, worker, label, gold, _, n_classes = votes
    if n_classes == 1:
        return np.zeros((len(gold), 1)), np.ones(len(worker))
    by_class, right, log_others = np.zeros((len(gold), n_classes)), np.empty(len(worker)), np.log(n_classes - 1)
    for task in range(len(gold)):
        all_wrong, product = 0.0, 1.0  # A product of the totals spares a log for each vote.
        for vote in range(offsets[task], offsets[task + 1]):
            logit = ability[worker[vote]] * ease[task]
            odds = np.exp(-abs(logit))
            right[vote] = (odds if logit < 0 else 1.0) / (1 + odds)
            by_class[task, label[vote]] += logit + log_others
            all_wrong, product = all_wrong - max(logit, 0.0) - log_others, product * (1 + odds)
            if product > 1e100:
                all_wrong, product = all_wrong - np.log(product), 1.0
        all_wrong -= np.log(product)
        for k in range(n_classes):
            by_class[task, k] += all_wrong
    return by_class, right


@twin_of("_table_of_odds", "mmce")
def odds(logits: Floats) -> Floats:
    return np.exp(transposed(logits))


@twin_of("_likelihood", "mmce")
def mmce_likelihood(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> tuple[Floats, Floats]:
    offsets, worker, label, gold, _, n_classes = votes
    by_class, scales = np.empty((len(gold), n_classes)), np.empty((len(worker), n_classes))
    for task in range(len(gold)):
        for c in range(n_classes):
            product, logs = 1.0, 0.0
            for vote in range(offsets[task], offsets[task + 1]):
                w, given, total = worker[vote], label[vote], 0.0
                for k in range(n_classes):
                    total += worker_odds[w, k, c] * task_odds[task, k, c]
                scales[vote, c] = scale = 1 / total
                product *= worker_odds[w, given, c] * task_odds[task, given, c] * scale
                if product < 1e-100:
                    product, logs = 1.0, logs + np.log(product)
            by_class[task, c] = logs + np.log(product)
    return by_class, scales


@twin_of("_surplus", "mmce")
def mmce_surplus(
    votes: VotesByTask, worker_odds: Floats, task_odds: Floats, scales: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    offsets, worker, label, gold, _, n_classes = votes
    by_worker, by_task = np.zeros(worker_odds.shape), np.zeros(task_odds.shape)
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            w, given = worker[vote], label[vote]
            for c in range(n_classes):
                weight = weights[task, c]
                share = weight * scales[vote, c]
                for k in range(n_classes):
                    expected = share * worker_odds[w, k, c] * task_odds[task, k, c]
                    by_worker[w, c, k] -= expected
                    by_task[task, c, k] -= expected
                by_worker[w, c, given] += weight
                by_task[task, c, given] += weight
    return by_worker, by_task


@twin_of("_summed_responses", "mmce")
def summed_responses(votes: VotesByTask, worker_odds: Floats, task_odds: Floats) -> Floats:
    offsets, worker, _, gold, _, n_classes = votes
    sums = np.zeros(worker_odds.shape)
    for task in range(len(gold)):
        for vote in range(offsets[task], offsets[task + 1]):
            for c in range(n_classes):
                w, total = worker[vote], 0.0
                for k in range(n_classes):
                    total += worker_odds[w, k, c] * task_odds[task, k, c]
                scale = 1 / total
                for k in range(n_classes):
                    sums[w, c, k] += worker_odds[w, k, c] * task_odds[task, k, c] * scale
    return sums


@plain
def davidson(advantage: float, tie_weight: float) -> tuple[float, float, float]:
    small = np.exp(-abs(advantage) / 2)
    favourite = 1 / (1 + small * (small + tie_weight))
    other, tie = small * small * favourite, small * tie_weight * favourite
    return (other, favourite, tie) if advantage < 0 else (favourite, other, tie)


@twin_of("outcomes", "rankings")
def outcomes(advantage: Floats, tie_weights: Floats) -> Floats:
    chances = np.empty((len(advantage), 3))
    for match in range(len(advantage)):
        chances[match, 0], chances[match, 1], chances[match, 2] = davidson(advantage[match], tie_weights[match])
    return chances


@plain
def votes_for(count: float, by_reading: float, by_habit: float) -> tuple[float, float, float]:
    if count == 0:
        return 0.0, 0.0, 0.0
    share = count / (by_reading + by_habit)
    return count * np.log(by_reading + by_habit), share * by_reading, share * by_habit


@twin_of("likelihood", "rankings")
def pair_likelihood(vector: Floats, counts: Floats, layout: tuple[Any, ...]) -> tuple[float, Floats]:
    positions, weights, tie_effect, tie_positions, offsets, reliability, left_bias, tie_bias = layout
    tie_weight = 0.0 if tie_effect == ABSENT else np.exp(vector[tie_effect])
    advantage, by_advantage = advantages(vector, positions, weights), np.empty(counts.shape[1])
    value, by_tie, gradient = 0.0, 0.0, np.zeros(len(vector))
    for w in range(len(offsets) - 1):
        reads, skips, _ = davidson(np.inf if reliability == ABSENT else vector[reliability + w], 0.0)
        lefts, rights, _ = davidson(0.0 if left_bias == ABSENT else vector[left_bias + w], 0.0)
        ties, picks, _ = davidson(-np.inf if tie_bias == ABSENT else vector[tie_bias + w], 0.0)
        n_read, n_left, n_right, n_tie = 0.0, 0.0, 0.0, 0.0
        for match in range(offsets[w], offsets[w + 1]):
            if len(tie_positions):
                tie_weight = np.exp(vector[tie_positions[:, match]].sum())
            left, right, tie = davidson(advantage[match], tie_weight)
            of_left, read_left, unread_left = votes_for(counts[0, match], reads * left, skips * picks * lefts)
            of_right, read_right, unread_right = votes_for(counts[1, match], reads * right, skips * picks * rights)
            of_tie, read_tie, unread_tie = votes_for(counts[2, match], reads * tie, skips * ties)
            value, read = value + of_left + of_right + of_tie, read_left + read_right + read_tie
            n_read, n_tie, by_tie = n_read + read, n_tie + unread_tie, by_tie + read_tie - read * tie
            n_left, n_right = n_left + unread_left, n_right + unread_right
            by_advantage[match] = (read_left - read_right - read * (left - right)) / 2
            for term in range(len(tie_positions)):
                gradient[tie_positions[term, match]] += read_tie - read * tie
        if reliability != ABSENT:
            gradient[reliability + w] = n_read * skips - (n_left + n_right + n_tie) * reads
        if left_bias != ABSENT:
            gradient[left_bias + w] = n_left * rights - n_right * lefts
        if tie_bias != ABSENT:
            gradient[tie_bias + w] = n_tie * picks - (n_left + n_right) * ties
    for term in range(len(positions)):
        for match in range(len(by_advantage)):
            gradient[positions[term, match]] += weights[term, match] * by_advantage[match]
    if tie_effect != ABSENT and not len(tie_positions):
        gradient[tie_effect] = by_tie
    return value, gradient
